#!/usr/bin/env python3
"""Time everything beside the memory floor and a peer, and print the worst first."""

import argparse
import fnmatch
import json
import os
import signal
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from all import dictionary, files, planning, python_calls, scaling, transforms
from all.case import INTERFACES, Case
from all.measure import Result, measure
from all.native import ISAS, Build
from all.report import report
from timing import pin_to_one_core

FAMILIES: list[Callable[[Build], Iterable[Case]]] = [
    transforms.cases,
    dictionary.cases,
    python_calls.cases,
    planning.cases,
    scaling.cases,
    files.cases,
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only rows whose name contains one of these; * and ? are wildcards")
    add("--build", type=Path, default=Path("build"), help="the folder that make built in")
    add("--envs", type=int, nargs="+", metavar="N", help="only rows with these numbers of envs")
    add("--large", action="store_true", help="only rows that are held to the memory floor")
    add("--via", nargs="+", choices=INTERFACES, default=INTERFACES, help="only these interfaces")
    add("--isa", nargs="+", choices=ISAS, help="instruction sets for C (default: all that this CPU has)")
    add("--no-peers", action="store_true")
    add("--seconds", type=float, default=0.015, help="for each time in the table")
    add("--part", type=int, nargs=2, default=(1, 1), metavar=("I", "N"), help="only the I-th of every N rows")
    add("--list", action="store_true", help="name the rows and time nothing")
    add("--keep", type=Path, metavar="FOLDER", help="leave the chain and input of one row there, and time nothing")
    add("--json", type=Path, metavar="FILE", help="append a line for each row as it is timed")
    add("--show", type=Path, metavar="FILE", help="print the last figures that --json left, and time nothing")
    add("--misses", action="store_true", help="print only the rows that miss an aim")
    return parser.parse_args()


def is_wanted(row: Case | Result, args: argparse.Namespace) -> bool:
    # Names are full of shapes, so a bracket is a bracket.
    patterns = [f"*{name.replace('[', '[[]')}*" for name in args.names or [""]]
    return (
        any(fnmatch.fnmatchcase(row.name, pattern) for pattern in patterns)
        and (not args.envs or row.envs in args.envs)
        and (not args.large or row.held_to_floor)
    )


def saved_results(path: Path) -> list[Result]:
    results = (Result(**json.loads(line)) for line in path.read_text().splitlines())
    return list({(result.name, result.envs): result for result in results}.values())


def measure_all(build: Build, cases: list[Case], args: argparse.Namespace) -> list[Result]:
    pin_to_one_core()
    results: list[Result] = []
    for case in cases:
        if sys.stderr.isatty():
            print(f"\r{len(results)}/{len(cases)} {case.name}\033[K", end="\r", file=sys.stderr)
        results.append(measure(build, case, args.via, args.isa or build.isas, not args.no_peers, args.seconds))
        if args.json:
            with args.json.open("a") as file:
                print(json.dumps(asdict(results[-1])), file=file)
    return results


def main() -> None:
    args = parse_arguments()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if args.show:
        return report([result for result in saved_results(args.show) if is_wanted(result, args)], args.misses)
    build = Build(args.build)
    cases = [case for family in FAMILIES for case in family(build) if is_wanted(case, args)]
    cases = [case for case in cases if case.ours.keys() & args.via][args.part[0] - 1 :: args.part[1]]
    names = "\n".join(f"{case.name}, {case.envs} envs" for case in cases)
    if not cases:
        sys.exit("no row matches; --list names them")
    elif args.list:
        print(names)
    elif args.keep:
        if len(cases) > 1 or not cases[0].keep:
            sys.exit(f"--keep takes one row, of a transform, not:\n{names}")
        args.keep.mkdir(parents=True, exist_ok=True)
        print(cases[0].keep(args.keep))
    else:
        results = measure_all(build, cases, args)
        report(results, args.misses)
        sys.exit(any(result.failures for result in results))


if __name__ == "__main__":
    main()
