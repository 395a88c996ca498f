"""How the Python benchmarks time a call and print the time."""

import os
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import TypeVar

T = TypeVar("T")

Loop = Callable[[int], float]
"""Makes that many calls, and returns the nanoseconds that they took."""

# Long beside the cost of entering a loop, and short beside the scheduler's time slice.
BATCH_NS = 200e3


def pin_to_one_core() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def clocked(run: Callable[[int], object]) -> Loop:
    """The loop of `run`, which makes as many calls as it is told."""

    def loop(calls: int) -> float:
        start = time.perf_counter_ns()
        run(calls)
        return time.perf_counter_ns() - start

    return loop


def repeated(call: Callable[[], object]) -> Loop:
    def run(calls: int) -> None:
        for _ in range(calls):
            call()

    return clocked(run)


def prepared(prepare: Callable[[], T], call: Callable[[T], object]) -> Loop:
    """The loop of a call that uses up its argument. Making the argument is not timed."""

    def once() -> int:
        argument = prepare()
        start = time.perf_counter_ns()
        call(argument)
        return time.perf_counter_ns() - start

    return lambda calls: sum(once() for _ in range(calls))


def median_ns(loop: Loop, seconds: float, batch_ns: float = BATCH_NS) -> float:
    """The time of a call: the median of at least three batches, after one call to warm up."""
    loop(1)
    calls, samples = 1, list[float]()
    end = time.perf_counter() + seconds
    while len(samples) < 3 or time.perf_counter() < end:
        elapsed = loop(calls)
        if elapsed < batch_ns:
            calls, samples = calls * 2, []
        else:
            samples.append(elapsed / calls)
    return median(samples)


def take_turns(loops: Sequence[Loop], rounds: int, seconds: float) -> list[list[float]]:
    """For each loop, its time of a call in each round."""
    times = [[median_ns(loop, seconds) for loop in loops] for _ in range(rounds)]
    return [list(column) for column in zip(*times)]


def median_ratio(above: Sequence[float], below: Sequence[float]) -> float:
    """Of times that were taken in turns, so that the machine's drift cancels."""
    return median(a / b for a, b in zip(above, below))


def duration(ns: float) -> str:
    for scale, unit in (1e9, "s"), (1e6, "ms"), (1e3, "us"):
        if ns >= 0.9995 * scale:
            return f"{ns / scale:.3g} {unit}"
    return f"{ns:.3g} ns"
