"""The rows of what only Python has: its ways of taking and giving arrays, beside the same clip by hand."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from all.case import Case
from all.entry import Entry, Workload
from all.layouts import MANY_KEYS, ODD
from all.native import Build
from timing import Loop, repeated

CHAIN = Entry(
    "Compose",
    "transforms: [ObservationNorm: {in_keys: $keys, loc: 0.5, scale: 2}, "
    "ClipTransform: {in_keys: $keys, low: 0, high: 1}]",
)
Way = Callable[[Any, Any], Callable[[], object]]


def _into(chain: Any, data: Any) -> Callable[[], object]:
    outs = [chain.step(data), chain.step(data)]
    return lambda: (outs.reverse(), chain.step(data, out=outs[0]))  # type: ignore[func-returns-value]


WAYS: dict[str, Way] = {
    "new arrays": lambda chain, data: lambda: chain.step(data),
    "copy=False": lambda chain, data: lambda: chain.step(data, copy=False),
    "out=": _into,
}


def _data(work: Workload, library: str) -> dict[str, Any]:
    if library == "NumPy":
        return work.data()
    import torch

    torch.set_num_threads(1)
    return {key: torch.from_numpy(value) for key, value in work.data().items()}


def _ours(build: Build, work: Workload, library: str, way: Way, _: ExitStack) -> Loop:
    data, chain = _data(work, library), build.package.Chain(work.yaml())
    chain.reset(data)
    return repeated(way(chain, data))


def _by_hand(work: Workload, library: str, _: ExitStack) -> Loop:
    data, keys = _data(work, library), work.keys
    return repeated(lambda: {key: (data[key] * 2 + 0.5).clip(0, 1) for key in keys})


def cases(build: Build) -> Iterator[Case]:
    for layout in ODD, MANY_KEYS:
        for work in (Workload(CHAIN, layout, envs) for envs in layout.envs):
            for library in "NumPy", "PyTorch":
                for name, way in WAYS.items():
                    ours = partial(_ours, build, work, library, way)
                    peer = library, partial(_by_hand, work, library)
                    yield Case(f"Python step on {library}, {name}, {layout}", work.envs, {"python": ours}, peer)
