#!/usr/bin/env python3
"""Time one step of each workload in the tools a user would pick instead.

peers.py INPUT_DIR [--peers torchrl,jax,...] [--workloads tiny,...] prints a JSON line per result.
Set the core count from outside, with taskset. Peers time a step only, never a reset.
"""

import argparse
import itertools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

import timing

HERE = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
MAX_STEPS = {"tiny": 500, "vector": 1000, "pixels": 4500, "nested": 200}
Row = dict[str, Any]
Step = Callable[[Row, Row], tuple[Row, Row]]
Stepper = Callable[[int], Any]


def load_rows(inputs: Path, name: str) -> list[Row]:
    """What the simulator emits at each step."""
    tensors = load_file(inputs / f"{name}.safetensors")
    data = {k.removeprefix("next."): v for k, v in tensors.items() if k.startswith("next.")}
    return [{k: v[t] for k, v in data.items()} for t in range(len(data["done"]))]


def first_state(name: str, row: Row) -> Row:
    envs = len(row["done"])
    state: Row = {"total": np.zeros((envs, 1), np.float32), "steps": np.zeros((envs, 1), np.int32)}
    if name == "tiny":
        state["loc"] = np.array([0.1, -0.2, 0.0, 0.3], np.float32)
        state["scale"] = np.array([1.5, 0.7, 0.2, 2.0], np.float32)
    if name == "vector":
        state |= {k: np.zeros(n, np.float32) for k, n in (("mean", 100), ("square", 100), ("n", 1))}
    if name == "pixels":
        state["frames"] = np.zeros((envs, 4, 84, 84), np.float32)
    return state


def array_step(name: str, xp: Any, to_float: Callable[[Any], Any], shrink: Callable[[Any], Any]) -> Step:
    """The workload written by hand on an array library: (state, row) -> (state, outputs)."""

    def step(state: Row, row: Row) -> tuple[Row, Row]:
        state, out, reward = dict(state), {}, row["reward"]
        if name == "tiny":
            out["observation"] = xp.clip((row["observation"] - state["loc"]) / state["scale"], -5, 5)
            reward = reward * 0.1
        elif name == "vector":
            x = xp.concatenate([to_float(row[k]) for k in sorted(row) if "." in k], -1)
            state["n"] = state["n"] + 1
            state["mean"] = state["mean"] + (x.mean(0) - state["mean"]) / state["n"]
            state["square"] = state["square"] + ((x * x).mean(0) - state["square"]) / state["n"]
            scale = xp.clip(xp.sqrt(state["square"] - state["mean"] ** 2), 1e-4, None)
            out["observation"] = xp.clip((x - state["mean"]) / scale, -5, 5)
        elif name == "pixels":
            state["frames"] = xp.concatenate([state["frames"][:, 1:], shrink(row["pixels"])], 1)
            reward = xp.clip(reward, -1, 1)
        else:
            out = {k: xp.clip((v - 0.25) / 1.5, -2, 2) for k, v in row.items() if "." in k}
            reward = reward * 0.1
        state["total"], state["steps"] = state["total"] + reward, state["steps"] + 1
        out["reward"], out["truncated"] = reward, state["steps"] >= MAX_STEPS[name]
        out["done"] = row["done"] | out["truncated"]
        return state, out

    return step


def grey(x: Any) -> Any:
    return (0.2989 * x[..., 0] + 0.587 * x[..., 1] + 0.114 * x[..., 2])[:, None] / 255


def stepper(step: Step, state: Row, rows: list[Row]) -> Stepper:
    def run(t: int) -> object:
        nonlocal state
        state, out = step(state, rows[t % len(rows)])
        return state, out

    return run


def numpy_peer(name: str, inputs: Path) -> Stepper:
    """NumPy, with OpenCV's uint8 kernels for images."""
    import cv2

    cv2.setNumThreads(CORES)
    rows = load_rows(inputs, name)

    def shrink(frames: np.ndarray) -> np.ndarray:
        small = [
            cv2.resize(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY), (84, 84), interpolation=cv2.INTER_AREA) for f in frames
        ]
        return np.stack(small)[:, None] * np.float32(1 / 255)

    step = array_step(name, np, lambda x: x.astype(np.float32), shrink)
    return stepper(step, first_state(name, rows[0]), rows)


def jax_step(name: str) -> Step:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def shrink(x: Any) -> Any:
        return jax.image.resize(grey(x.astype(jnp.float32)), (len(x), 1, 84, 84), "bilinear")

    return jax.jit(array_step(name, jnp, lambda x: x.astype(jnp.float32), shrink), donate_argnums=0)


def torch_step(name: str) -> Step:
    import torch

    def shrink(x: Any) -> Any:
        return torch.nn.functional.interpolate(grey(x.float()), (84, 84), mode="bilinear", antialias=True)

    return array_step(name, torch, lambda x: x.float(), shrink)


def jax_peer(name: str, inputs: Path) -> Stepper:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    rows = load_rows(inputs, name)
    run = stepper(jax_step(name), *jax.tree.map(jnp.array, (first_state(name, rows[0]), rows)))
    return lambda t: run(t)[0]["steps"].block_until_ready()


def compiled_peer(name: str, inputs: Path) -> Stepper:
    import torch

    torch.set_num_threads(CORES)
    rows = load_rows(inputs, name)

    def tensors(row: Row) -> Row:
        return {k: torch.from_numpy(v) for k, v in row.items()}

    step = torch.compile(torch_step(name), fullgraph=True)
    return stepper(step, tensors(first_state(name, rows[0])), [tensors(r) for r in rows])


def torchrl_peer(name: str, inputs: Path) -> Stepper:
    """The workload's YAML chain in TorchRL: the transforms' step alone, without the env around it."""
    import torch
    import yaml
    from torchrl.envs import TransformedEnv

    sys.path.insert(0, str(HERE.parent / "tests" / "oracle"))
    import oracle

    torch.set_num_threads(CORES)
    torch.set_grad_enabled(False)
    data = oracle.load(inputs / f"{name}.safetensors").permute(1, 0)
    data.names = None
    base = oracle.Playback(data, {})
    config = yaml.load((HERE / "workloads" / f"{name}.yaml").read_text(), oracle.Loader)
    env = TransformedEnv(base, oracle.build(config["transforms"], base.batch_size, stock=True))
    previous, rows = env.reset(), [row["next"].clone() for row in base.rows]
    return lambda t: env.transform._step(previous, rows[t % len(rows)].copy())


def step_loop(run: Stepper) -> timing.Loop:
    return timing.prepared(itertools.count().__next__, run)


PEERS = {"torchrl": torchrl_peer, "numpy": numpy_peer, "jax": jax_peer, "torch.compile": compiled_peer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--workloads", default=",".join(MAX_STEPS))
    parser.add_argument("--seconds", type=float, default=1.0)
    args = parser.parse_args()
    for name in args.workloads.split(","):
        for peer in args.peers.split(","):
            step_ns = timing.median_ns(step_loop(PEERS[peer](name, args.inputs)), args.seconds)
            print(json.dumps({"workload": name, "peer": peer, "cores": CORES, "step_ns": step_ns}), flush=True)


if __name__ == "__main__":
    main()
