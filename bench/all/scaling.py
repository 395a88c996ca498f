"""The rows that compare a job with one of a tenth of the size."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from all import dictionary, planning, transforms
from all.case import Case
from all.entry import Entry, Workload
from all.layouts import ODD, SCALAR, Layout
from all.native import Build
from timing import Loop

Job = Callable[[int, ExitStack], Loop]
KEYS = "in_keys: $keys"
BY_KEY = [
    Entry("ClipTransform", f"{KEYS}, low: 0"),
    Entry("ObservationNorm", f"{KEYS}, loc: $ramp, scale: 2"),
    Entry("CatTensors", KEYS),
    Entry("RunningNorm", KEYS),
    Entry("CatFrames", f"{KEYS}, N: 2, dim: -1"),
    Entry("SelectTransform", "selected_keys: $keys"),
    Entry("FiniteTensorDictCheck"),
]
GAE = Entry("GAE", "gamma: 0.99, lmbda: 0.95", keys="state_value next.state_value next.reward", phase="apply")
FRAMES = Entry("CatFrames", f"{KEYS}, N: 4, dim: -1")


def _keyed(entry: Entry, keys: int) -> Workload:
    return Workload(entry, Layout((3,), keys=keys), 64)


def _plan(build: Build, work: Workload, stack: ExitStack) -> Loop:
    return build.loop("plan", work.yaml(), build.dict(stack, work.data(), work.batch))


def _load_state(build: Build, work: Workload, stack: ExitStack) -> Loop:
    chain, _ = transforms.started(build, work, stack, work.data())
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "state")
    build.call("tdc_chain_save_state", chain, 0, path)
    return build.loop("load_state", chain, path)


def _jobs(build: Build) -> Iterator[tuple[str, str, int, Job]]:
    """What is done, what it grows by, the larger count, and the job."""

    def on(action: Callable[[Build, Workload, ExitStack], Loop], work: Callable[[int], Workload]) -> Job:
        return lambda count, stack: action(build, work(count), stack)

    def on_dict(operation: dictionary.Operation) -> Job:
        return lambda count, stack: dictionary.case(build, operation, Layout((3,), keys=count), 64).ours["c"](stack)

    def stored(entry: Entry, layout: Layout) -> Job:
        return on(transforms.in_c, lambda count: Workload(replace(entry, phase="apply"), layout, 4, steps=count))

    for entry in BY_KEY:
        yield f"plan {entry.name}", "keys", 2000, on(_plan, partial(_keyed, entry))
        yield f"step {entry.name}", "keys", 2000, on(transforms.in_c, partial(_keyed, entry))
    for entry in BY_KEY[3], FRAMES:
        yield f"load the state of {entry.name}", "keys", 2000, on(_load_state, partial(_keyed, entry))
        for verb, action in ("plan", _plan), ("step", transforms.in_c), ("load the state of", _load_state):
            yield f"{verb} {entry.name}", "envs", 16384, on(action, partial(Workload, entry, ODD))
    yield "plan", "transforms", 500, lambda count, stack: planning.in_c(build, count, 64, stack)
    yield "apply GAE", "steps", 100_000, stored(GAE, SCALAR)
    yield "apply CatFrames", "steps", 100_000, stored(FRAMES, Layout((3,)))
    for operation in dictionary.OPERATIONS:
        if operation.name in ("build", "select", "exclude", "update", "list_after_edit", "clone", "stack"):
            yield f"dict {operation.name}", "keys", 2000, on_dict(operation)


def cases(build: Build) -> Iterator[Case]:
    for name, unit, count, job in _jobs(build):
        envs = {"envs": count, "steps": 4}.get(unit, 64)
        yield Case(f"scale: {name}, {count} {unit}", envs, {"c": partial(job, count)}, tenth=partial(job, count // 10))
