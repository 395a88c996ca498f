#!/usr/bin/env python3
"""Print the time of a step through Python, beside that of `tdchain bench` and of NumPy by hand.

The contenders take turns on one core. As in `tdchain bench`, steps are timed in batches of at
least 20 us, and the envs that end are reset between batches.
"""

import itertools
import sys
import time
from collections import defaultdict
from pathlib import Path

import compare
import peers

import tdchain
import timing

C, DEFAULT, VIEWS, NUMPY = "C", "Python", "Python, copy=False", "NumPy by hand"
SECONDS, BATCH_NS = 0.25, 20e3


def nest(flat: peers.Row) -> peers.Row:
    nested: peers.Row = {}
    for key, array in flat.items():
        *groups, name = map(sys.intern, key.split("."))  # As keys that are written in a program are.
        level = nested
        for group in groups:
            level = level.setdefault(group, {})
        level[name] = array
    return nested


def chain_ns(config: Path, rows: list[peers.Row], copy: bool) -> float:
    chain, source = tdchain.Chain(config), itertools.cycle(rows)
    chain.reset(rows[0])

    def loop(calls: int) -> float:
        batch = list(itertools.islice(source, calls))
        start = time.perf_counter_ns()
        if copy:  # The default is timed without a keyword, as it is called.
            for row in batch:
                chain.step(row)
        else:
            for row in batch:
                chain.step(row, copy=False)
        elapsed = time.perf_counter_ns() - start
        chain.reset(batch[-1], chain.ended, copy=False)
        return elapsed

    return timing.median_ns(loop, SECONDS, BATCH_NS)


def main() -> None:
    args = compare.workload_parser(__doc__).parse_args()
    timing.pin_to_one_core()
    peers.CORES = 1
    isa = compare.usable_isas(args)[0]
    times: compare.Times = defaultdict(list)
    for name in args.workloads:
        config, rows = compare.operands(args, name)[0], [nest(row) for row in peers.load_rows(args.inputs, name)]
        by_hand = peers.numpy_peer(name, args.inputs)
        for _ in range(args.runs):
            times[name, C].append(compare.bench(args, name, isa, 1)["step_ns"])
            times[name, VIEWS].append(chain_ns(config, rows, copy=False))
            times[name, DEFAULT].append(chain_ns(config, rows, copy=True))
            times[name, NUMPY].append(timing.median_ns(peers.step_loop(by_hand), SECONDS, BATCH_NS))

    table = {who: [compare.duration(times[w, who]) for w in args.workloads] for who in (C, VIEWS, DEFAULT, NUMPY)}
    for above, below in ((VIEWS, C), (NUMPY, DEFAULT)):
        table[f"{above} / {below}"] = [f"{compare.ratio(times, w, above, below):.2f}x" for w in args.workloads]
    compare.print_table(f"One step, median of {args.runs} runs", args.workloads, table)


if __name__ == "__main__":
    main()
