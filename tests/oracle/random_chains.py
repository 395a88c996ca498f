#!/usr/bin/env python3
"""Compare tools with the oracle on seeded random chains, shapes, dtypes, layouts and resets."""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import torch
from random_catalogue import Catalogue

import check
import oracle
from cases import save_replay
from random_case import Chain, draw_case


class OracleRaised(Exception):
    pass


def chain_text(items):
    return "transforms:" + ("".join(f"\n  - {json.dumps(item)}" for item in items) or " []") + "\n"


def disagreement(tools, items, data, tolerance, folder):
    """Write the case to `folder`, and return how the first tool to fail it does so, or None."""
    text = chain_text(items)
    try:
        expected = oracle.run("replay", text, data)
    except Exception as error:
        raise OracleRaised(oracle.describe(error)) from error
    save_replay(folder, text, "input.safetensors", expected, tolerance)
    (folder / "input.safetensors").write_bytes(oracle.encode(data))
    for tool in tools:
        with tempfile.TemporaryDirectory() as scratch:
            if problem := check.run_case(shlex.split(tool), folder, Path(scratch, "out.safetensors"), 120):
                return f"{tool}: {problem}"
    return None


def shrink(items, still_fails):
    """`items` without the transforms that the disagreement does not need."""
    for index in reversed(range(len(items))):
        fewer = items[:index] + items[index + 1 :]
        try:
            items = fewer if still_fails(fewer) else items
        except OracleRaised:
            continue
    return items


def try_seed(seed, tools, keep):
    # One chain in four keeps to the most used transforms, which fuse the most.
    items, data, tolerance = draw_case(seed, Catalogue if seed % 4 else Chain)
    with tempfile.TemporaryDirectory() as scratch:

        def problem(candidate):
            return disagreement(tools, candidate, data, tolerance, Path(scratch))

        try:
            if not problem(items):
                return "agreed"
        except OracleRaised as error:
            print(f"SKIP seed {seed}, as the oracle raises: {str(error).splitlines()[0][:200]}", flush=True)
            return "skipped"
        items = shrink(items, problem)
        print(f"FAIL seed {seed}: {problem(items)}\n{chain_text(items)}", flush=True)
        shutil.copytree(scratch, keep / f"seed-{seed}", dirs_exist_ok=True)
        return "disagreed"


def main(try_seed, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tool", action="append", required=True, help="a command to test; may be repeated")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--keep", type=Path, default=Path("build/disagreements"), help="where failing cases go")
    args = parser.parse_args()
    torch.set_num_threads(1)
    tally = Counter(try_seed(seed, args.tool, args.keep) for seed in range(args.first, args.first + args.count))
    print(", ".join(f"{tally[outcome]} {outcome}" for outcome in ("agreed", "disagreed", "skipped")))
    # TorchRL refuses a few valid chains, but a run that mostly skips has tested nothing.
    return 0 if not tally["disagreed"] and tally["agreed"] > tally["skipped"] else 1


if __name__ == "__main__":
    sys.exit(main(try_seed, __doc__))
