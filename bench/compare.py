#!/usr/bin/env python3
"""Print tdchain's step time beside the hand-written C, the memory floor and, if asked, the peers.

The contenders take turns, pinned to the same core. A time is the median over the runs, and a
ratio is the median of the ratios within each run.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import median

import timing

HERE = Path(__file__).resolve().parent
WORKLOADS = ["tiny", "vector", "pixels", "nested"]
CORES = sorted(os.sched_getaffinity(0))
BY_HAND, FLOOR, TWO_THREADS, RESET = "by_hand", "memory_floor", "two threads", "reset"

# (workload, contender) -> nanoseconds, one for each run
Times = dict[tuple[str, str], list[float]]


def launch(command: Iterable[object], cores: int = 1, isa: str | None = None) -> subprocess.CompletedProcess[str]:
    pinned = ["taskset", "-c", ",".join(map(str, CORES[:cores])), *map(str, command)]
    env = os.environ | ({"TDCHAIN_ISA": isa} if isa else {})
    return subprocess.run(pinned, env=env, capture_output=True, text=True)


def json_lines(result: subprocess.CompletedProcess[str]) -> list[str]:
    if result.returncode:
        sys.exit(f"{' '.join(result.args)} failed:\n{result.stderr}")
    return [line for line in result.stdout.splitlines() if line.startswith("{")]


def add_peers(times: Times, command: list[object]) -> None:
    for row in map(json.loads, json_lines(launch(command))):
        times[row["workload"], row["peer"]].append(row["step_ns"])


def operands(args: argparse.Namespace, workload: str) -> list[Path]:
    return [HERE / "workloads" / f"{workload}.yaml", args.inputs / f"{workload}.safetensors"]


def usable_isas(args: argparse.Namespace) -> list[str]:
    """Best first. The baseline counts only where there is nothing above it."""
    probe = [args.tool, "check", *operands(args, "tiny")]
    return [isa for isa in ("avx512", "avx2") if "TDCHAIN_ISA" not in launch(probe, isa=isa).stderr] or ["baseline"]


def bench(args: argparse.Namespace, workload: str, isa: str, threads: int) -> dict[str, float]:
    command = [args.tool, "--threads", threads, "bench", *operands(args, workload), "--json"]
    return json.loads(json_lines(launch(command, threads, isa))[0])


def measure(args: argparse.Namespace, isas: list[str]) -> Times:
    times: Times = defaultdict(list)
    for _ in range(args.runs):
        add_peers(times, [args.by_hand])
        for workload in args.workloads:
            results = {isa: bench(args, workload, isa, 1) for isa in isas}
            if len(CORES) > 1:
                results[TWO_THREADS] = bench(args, workload, isas[0], 2)
            for name, result in results.items():
                times[workload, name].append(result["step_ns"])
            times[workload, RESET].append(results[isas[0]]["reset_ns"])
    return times


def duration(samples: list[float]) -> str:
    return timing.duration(median(samples))


def ratio(times: Times, workload: str, above: str, below: str) -> float:
    return timing.median_ratio(times[workload, above], times[workload, below])


def print_table(title: str, workloads: list[str], rows: dict[str, list[str]]) -> None:
    print(f"\n{title:<32}" + "".join(f"{name:>12}" for name in workloads))
    for label, cells in rows.items():
        print(f"  {label:<30}" + "".join(f"{cell:>12}" for cell in cells))


def report(times: Times, workloads: list[str], isas: list[str]) -> None:
    def durations(name: str) -> list[str]:
        return [duration(times[w, name]) for w in workloads]

    def ratios(above: str, below: str, style: str = "{:.2f}x") -> list[str]:
        return [style.format(ratio(times, w, above, below)) for w in workloads]

    rows = {f"tdchain, {isa}": durations(isa) for isa in isas}
    rows |= {"C by hand": durations(BY_HAND), "memory floor": durations(FLOOR)}
    print_table("One step on one core", workloads, rows)

    rows = {f"{isa} / C by hand": ratios(isa, BY_HAND) for isa in isas}
    rows |= {f"{isa} / memory floor": ratios(isa, FLOOR) for isa in isas}
    print_table("Ratio (lower is faster)", workloads, rows)

    rows = {"reset of about 1% of the envs": durations(RESET), "as a share of a step": ratios(RESET, isas[0], "{:.0%}")}
    for cells in rows.values():  # With fewer envs, one reset is more than 1% of them.
        cells[:] = [cell if w == "vector" else "-" for w, cell in zip(workloads, cells)]
    if len(CORES) > 1:
        rows |= {"step on two threads": durations(TWO_THREADS), "speed-up over one": ratios(isas[0], TWO_THREADS)}
    print_table(f"tdchain, {isas[0]}", workloads, rows)


def report_peers(args: argparse.Namespace, own: Times, isa: str) -> None:
    times: Times = defaultdict(list)
    add_peers(times, [sys.executable, HERE / "peers.py", args.inputs, "--workloads", ",".join(args.workloads)])
    rows = {}
    for peer in dict.fromkeys(name for _, name in times):
        rows[peer] = [duration(times[w, peer]) for w in args.workloads]
        rows[f"  {peer} / tdchain"] = [f"{times[w, peer][0] / median(own[w, isa]):.1f}x" for w in args.workloads]
    print_table("Peers, one run on one core", args.workloads, rows)


def workload_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tool", type=Path, required=True, help="the tdchain command")
    parser.add_argument("--inputs", type=Path, required=True, help="the folder that make_inputs.py filled")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=5, metavar="N")
    return parser


def main() -> None:
    parser = workload_parser(__doc__)
    parser.add_argument("--by-hand", type=Path, required=True, help="by_hand.c, compiled")
    parser.add_argument("--peers", action="store_true", help="also run peers.py")
    args = parser.parse_args()
    isas = usable_isas(args)
    times = measure(args, isas)
    print(f"Medians of {args.runs} alternating runs.")
    report(times, args.workloads, isas)
    if args.peers:
        report_peers(args, times, isas[0])


if __name__ == "__main__":
    main()
