#!/usr/bin/env python3
"""Time reward-to-go and GAE on a million stored steps, beside each of TorchRL's forms, on one core."""

import argparse
from collections.abc import Callable
from functools import partial

import torch
from torchrl.objectives.value import functional

import tdchain
import timing

GAMMA, LMBDA = 0.99, 0.95
LONGEST_LOOP = 10_000  # TorchRL's loop takes microseconds a step, so seconds beyond this.

Steps = dict[str, torch.Tensor]


def make_steps(envs: int, length: int, episode: int) -> Steps:
    torch.manual_seed(0)
    steps = {key: torch.randn(envs, length, 1) for key in ("next.reward", "state_value", "next.state_value")}
    steps["next.done"] = torch.rand(envs, length, 1) < 1 / episode
    steps["next.done"][:, -1] = True
    steps["next.terminated"] = steps["next.done"] & (torch.rand(envs, length, 1) < 0.5)
    return steps


def torchrl_forms(job: str, steps: Steps) -> dict[str, Callable[[], torch.Tensor]]:
    reward, done = steps["next.reward"], steps["next.done"]
    if job == "GAE":
        rest = (GAMMA, LMBDA, steps["state_value"], steps["next.state_value"], reward, done, steps["next.terminated"])
        forms = {"vectorised": lambda: functional.vec_generalized_advantage_estimate(*rest)[0]}
    else:
        # With no values and a lambda of 1, the advantage is the reward to go.
        zero = torch.zeros_like(reward)
        rest = (GAMMA, 1.0, zero, zero, reward, done, done)
        forms = {"vectorised": lambda: functional.reward2go(reward, done, GAMMA)}
    if reward.shape[1] <= LONGEST_LOOP:
        forms["loop"] = lambda: functional.generalized_advantage_estimate(*rest)[0]
    return forms


def milliseconds(work: Callable[[], object]) -> float:
    """A form that takes seconds runs once."""
    loop = timing.repeated(work)
    first_ns = loop(1)
    return (first_ns if first_ns > 2e9 else timing.median_ns(loop, 0.4)) / 1e6


def compare(job: str, steps: Steps) -> str:
    transform, inverse, key = {
        "GAE": ({"GAE": {"gamma": GAMMA, "lmbda": LMBDA}}, False, "advantage"),
        "reward-to-go": ({"Reward2GoTransform": {"gamma": GAMMA, "out_keys": "to_go"}}, True, "to_go"),
    }[job]
    ours = partial(tdchain.Chain([transform]).apply, steps, batch_dims=2, inverse=inverse, copy=False)
    own = milliseconds(ours)
    forms = torchrl_forms(job, steps)
    torch.testing.assert_close(ours()[key], list(forms.values())[-1](), rtol=1e-3, atol=1e-3)
    theirs = {name: milliseconds(form) for name, form in forms.items()}
    listed = ", ".join(f"{name} {ms:.1f}" for name, ms in theirs.items())
    return f"tdchain {own:.2f} ms, TorchRL {listed}: {min(theirs.values()) / own:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, nargs="+", default=[1, 64, 1000, 8192])
    parser.add_argument("--episode", type=int, default=200, help="the mean length of an episode")
    args = parser.parse_args()
    timing.pin_to_one_core()
    torch.set_num_threads(1)
    for envs in args.envs:
        length = 1_000_000 // envs
        steps = make_steps(envs, length, args.episode)
        for job in ("reward-to-go", "GAE"):
            print(f"{job:12} {envs:5} x {length:<8}", compare(job, steps), flush=True)


if __name__ == "__main__":
    main()
