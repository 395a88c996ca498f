#!/usr/bin/env python3
"""Time tensors, keys and unique_consecutive beside PyTorch and tensordict.

The two sides take turns on one core. A time is the median over the rounds, and a ratio is the
median of the ratios within each round.
"""

import argparse
import ctypes
import itertools
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import torch

import timing
from tensordict import TensorDict

ROUNDS, ROUND_SECONDS = 7, 0.02

# Makes that many calls, and returns a number on which both sides must agree.
Loop = Callable[[int], int]
Case = tuple[str, Loop, Loop]


def native(library: Path, name: str, *args: object) -> Loop:
    function = getattr(ctypes.CDLL(str(library.resolve())), name)
    function.restype = ctypes.c_int64
    typed = [ctypes.c_int64(arg) if isinstance(arg, int) else arg for arg in args]
    return lambda calls: function(*typed, ctypes.c_int64(calls))


def repeat(call: Callable[[], object], summarise: Callable[..., int]) -> Loop:
    def loop(calls: int) -> int:
        for _ in range(calls - 1):
            call()
        return summarise(call())

    return loop


def key_cases(loops: Path) -> Iterator[Case]:
    paths = list(itertools.product(["next", "last"], ["agents", "team"], ["left_arm", "right_arm"], "abcdefgh"))
    peer = TensorDict({path: torch.zeros(4) for path in paths}, [4])
    make_dict = ctypes.CDLL(str(loops.resolve())).make_dict
    make_dict.restype = ctypes.c_void_p
    keys = (ctypes.c_char_p * len(paths))(*(".".join(path).encode() for path in paths))
    ours = ctypes.c_void_p(make_dict(keys, ctypes.c_int64(len(paths))))
    for outcome, path in ("hit", paths[37]), ("miss", (*paths[37][:3], "z")):
        get = repeat(partial(peer.get, path, None), lambda found: found is not None)
        yield f"get, four levels, {outcome}", native(loops, "get", ours, ".".join(path).encode()), get
    yield "list 64 keys", native(loops, "list_keys", ours), repeat(lambda: list(peer.keys(True, True)), len)


def unique_cases(loops: Path) -> Iterator[Case]:
    torch.manual_seed(0)
    for name, data, dim in [
        ("10M, runs of 1000", torch.arange(10_000_000) // 1000, None),
        ("10M, random bits", torch.randint(2, [10_000_000]), None),
        ("200,000 x 4, dim 0", torch.randint(2, [200_000, 4]), 0),
    ]:
        ours = native(loops, "unique", ctypes.c_void_p(data.data_ptr()), len(data), data[0].numel())
        peer = partial(torch.unique_consecutive, data, return_counts=True, dim=dim)
        yield f"unique, {name}", ours, repeat(peer, lambda result: len(result[1]))


def wrap_cases(loops: Path, for_blob: Path) -> Iterator[Case]:
    memory = (ctypes.c_float * (64 * 3))(), 64, 3
    peer = native(for_blob, "for_blob", *memory)
    yield "borrow", native(loops, "borrow", *memory), peer
    yield "wrap, new tdc_memory", native(loops, "wrap", *memory), peer
    yield "wrap, reused tdc_memory", native(loops, "wrap_again", *memory), peer


def report(name: str, *sides: Loop) -> None:
    if len({side(1) for side in sides}) != 1:
        sys.exit(f"{name}: the two sides disagree")
    ours, peer = timing.take_turns([timing.clocked(side) for side in sides], ROUNDS, ROUND_SECONDS)
    times = "".join(f"{timing.duration(median(side)):>10}" for side in (ours, peer))
    print(f"{name:30}{times}{timing.median_ratio(peer, ours):>9.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loops", type=Path, help="loops.c as a shared library")
    parser.add_argument("for_blob", type=Path, help="for_blob.cpp as a shared library")
    args = parser.parse_args()
    timing.pin_to_one_core()
    torch.set_num_threads(1)
    print(f"{'':30}{'tdchain':>10}{'peer':>10}{'ratio':>10}")
    for case in itertools.chain(wrap_cases(args.loops, args.for_blob), key_cases(args.loops), unique_cases(args.loops)):
        report(*case)


if __name__ == "__main__":
    main()
