#!/usr/bin/env python3
"""Time one peer's step of one workload on the GPU, on the data that gpu.c uses, and print nanoseconds."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from peers import Row, first_state, jax_step, load_rows, torch_step

from timing import Loop

SAMPLES = 5


def by_clock(run: Callable[[], object], calls: int, wait: Callable[[], object] = lambda: None) -> float:
    start = time.perf_counter_ns()
    for _ in range(calls):
        run()
    wait()
    return time.perf_counter_ns() - start


def by_events(run: Callable[[], object], calls: int) -> float:
    import torch

    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(calls):
        run()
    end.record()
    end.synchronize()
    return 1e6 * start.elapsed_time(end)


def captured(run: Callable[[], object]) -> Callable[[], object]:
    """A replay of `run`, which is first compiled and warmed up on a stream of its own."""
    import torch

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            run()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        run()
    return graph.replay


def torch_sampler(name: str, given: Row, device: str, compiled: bool) -> Loop:
    import torch

    state, row = ({k: torch.from_numpy(v).to(device) for k, v in d.items()} for d in (first_state(name, given), given))
    step = torch_step(name)

    def eager() -> object:
        new, out = step(state, row)
        state.update(new)
        return out

    def in_place() -> object:
        """A graph keeps its addresses, so the state has to stay where it is."""
        new, out = step(state, row)
        for key, value in new.items():
            if value is not state[key]:
                state[key].copy_(value)
        return out

    run = torch.compile(in_place, fullgraph=True) if compiled else eager
    if device == "cpu":
        return lambda calls: by_clock(run, calls)
    replay = captured(run) if compiled else run
    return lambda calls: by_events(replay, calls)


def jax_sampler(name: str, given: Row, device: str) -> Loop:
    """JAX has no events, so this waits for the last result. Without a GPU it fails."""
    os.environ["JAX_PLATFORMS"] = device
    import jax

    step = jax_step(name)
    state, row = jax.tree.map(jax.numpy.array, (first_state(name, given), given))

    def run() -> None:
        state.update(step(state, row)[0])

    return lambda calls: by_clock(run, calls, lambda: jax.block_until_ready(state))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["eager", "torch.compile", "jax"])
    parser.add_argument("inputs", type=Path)
    parser.add_argument("workload")
    parser.add_argument("envs", type=int)
    parser.add_argument("calls", type=int)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu only tries this script out")
    args = parser.parse_args()
    row = {k: v[np.arange(args.envs) % len(v)] for k, v in load_rows(args.inputs, args.workload)[0].items()}
    if args.peer == "jax":
        sample = jax_sampler(args.workload, row, args.device)
    else:
        sample = torch_sampler(args.workload, row, args.device, args.peer != "eager")
    sample(args.calls)
    print(statistics.median(sample(args.calls) for _ in range(SAMPLES)) / args.calls)


if __name__ == "__main__":
    main()
