"""Timing a case, and holding it to the aims."""

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from all.case import Case, Maker
from all.native import Build, use_isa
from timing import median_ns

LEAST_GAIN, MOST_OVER_FLOOR, MOST_GROWTH = 2, 2, 12


@dataclass
class Result:
    name: str
    envs: int
    held_to_floor: bool
    peer: str
    ns: dict[str, float] = field(default_factory=dict)
    """By instruction set for C, by interface for the others, and under "floor" and "peer"."""
    most_ns: float | None = None
    growth: dict[str, float] = field(default_factory=dict)
    """Of time and memory, from a tenth of the size."""
    failures: list[str] = field(default_factory=list)

    def judged(self) -> dict[str, float]:
        """Our times. The baseline counts only where there is nothing above it."""
        ignored = {"floor", "peer"} | ({"baseline"} if self.ns.keys() & {"avx2", "avx512"} else set())
        return {way: ns for way, ns in self.ns.items() if way not in ignored}

    def shortfalls(self) -> dict[str, float]:
        """For each aim and way, the factor by which it is missed. One or less meets it."""
        factors = {f"growth:{what}": growth / MOST_GROWTH for what, growth in self.growth.items()}
        for way, ns in self.judged().items():
            if "peer" in self.ns:
                factors[f"peer:{way}"] = LEAST_GAIN * ns / self.ns["peer"]
            if self.held_to_floor and "floor" in self.ns:
                factors[f"floor:{way}"] = ns / (MOST_OVER_FLOOR * self.ns["floor"])
            if self.most_ns:
                factors[f"limit:{way}"] = ns / self.most_ns
        return factors


def _resident_bytes(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition(field)[2].split()[0])


def peak_bytes(make: Maker) -> int:
    """The most by which setting a job up and running it once raises the resident memory."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Starts the high-water mark anew.
    before = _resident_bytes("VmRSS:")
    with ExitStack() as stack:
        make(stack)(1)
        return max(_resident_bytes("VmHWM:") - before, 1)


def measure(
    build: Build, case: Case, interfaces: Sequence[str], isas: Sequence[str], peers: bool, seconds: float
) -> Result:
    result = Result(case.name, case.envs, case.held_to_floor, case.peer[0] if case.peer and peers else "")
    result.most_ns = case.most_ns

    def time(way: str, make: Maker, isa: str) -> None:
        with ExitStack() as stack:
            use_isa(stack, isa)
            try:
                result.ns[way] = median_ns(make(stack), seconds)
            except Exception as error:  # One broken row must not cost the minutes that the others took.
                result.failures.append(f"{way}: {type(error).__name__}: {error}")

    for interface, make in case.ours.items():
        if interface == "c" and interface in interfaces:
            for isa in isas[:1] if case.best_isa_only else isas:
                time(isa, make, isa)
        elif interface in interfaces:
            time(interface, make, isas[0])
    if case.floor:
        time("floor", case.floor, isas[0])
    if case.peer and peers:
        time("peer", case.peer[1], isas[0])
    if case.tenth and isas[0] in result.ns:
        time("tenth", case.tenth, isas[0])
        result.growth["time"] = result.ns[isas[0]] / result.ns.pop("tenth")
        result.growth["memory"] = peak_bytes(case.ours["c"]) / peak_bytes(case.tenth)
    return result
