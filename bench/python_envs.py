#!/usr/bin/env python3
"""Print env steps per second of whole CartPole environments: python_envs.py CARTPOLE.so

Each contender does the same work on one core: running normalisation, a stack of four observations, reward
clipping and episode returns. Actions are drawn beforehand, and resets are included.
"""

import itertools
import sys
import warnings
from collections.abc import Callable
from statistics import median
from typing import Any

import compare
import gymnasium as gym
import numpy as np
import torch
from gymnasium import wrappers
from torchrl import envs as rl

import timing
from tdchain.gym import Simulator, VectorWrapper
from tdchain.torchrl import ChainTransform

SIZES = (1, 16)
SECONDS, RUNS = 0.2, 3
KEYS = {"in_keys": ["observation"]}
CHAIN = [
    {"RunningNorm": {"style": "gymnasium"}},
    {"CatFrames": {**KEYS, "N": 4, "dim": -1}},
    "RewardSum",
    {"RewardClipping": {"clamp_min": -1, "clamp_max": 1}},
]
Step = Callable[[], object]


def carts(size: int, wrap: Callable[[Any], Any] = lambda env: env) -> Any:
    return gym.vector.SyncVectorEnv([lambda: wrap(gym.make("CartPole-v1"))] * size)


def gymnasium_wrappers(size: int) -> Any:
    """Vector wrappers wherever there is one, since they are the quicker kind."""
    stacked = carts(size, lambda env: wrappers.FrameStackObservation(env, 4))
    counted = wrappers.vector.RecordEpisodeStatistics(wrappers.vector.NormalizeObservation(stacked))
    return wrappers.vector.ClipReward(counted, -1, 1)


def gymnasium_step(envs: Any) -> Step:
    envs.reset(seed=0)
    actions = itertools.cycle(np.random.default_rng(0).integers(0, 2, (256, envs.num_envs)))
    return lambda: envs.step(next(actions))


def torchrl_step(size: int, transform: Any = None) -> Step:
    env = rl.SerialEnv(size, lambda: rl.GymEnv("CartPole-v1", categorical_action_encoding=True))
    env = env if transform is None else rl.TransformedEnv(env, transform)
    state, actions = env.reset(), itertools.cycle(torch.randint(2, (256, size)))

    def step() -> None:
        nonlocal state
        _, state = env.step_and_maybe_reset(state.set("action", next(actions)))

    return step


def compose() -> Any:
    normalise = rl.VecNormV2(**KEYS, reduce_batch_dims=True)
    return rl.Compose(normalise, rl.CatFrames(N=4, dim=-1, **KEYS), rl.RewardSum(), rl.RewardClipping(-1, 1))


def mean_ns(step: Step) -> float:
    """Over batches that are long enough to hold their share of the resets."""
    return timing.median_ns(timing.repeated(step), SECONDS, 50e6)


def main() -> None:
    timing.pin_to_one_core()
    warnings.filterwarnings("ignore", module="torchrl")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    contenders: dict[str, Callable[[int], Step]] = {
        "Gymnasium, bare": lambda size: gymnasium_step(carts(size)),
        "Gymnasium, its wrappers": lambda size: gymnasium_step(gymnasium_wrappers(size)),
        "Gymnasium, tdchain": lambda size: gymnasium_step(VectorWrapper(carts(size), CHAIN)),
        "TorchRL, bare": torchrl_step,
        "TorchRL, its transforms": lambda size: torchrl_step(size, compose()),
        "TorchRL, tdchain": lambda size: torchrl_step(size, ChainTransform(CHAIN)),
        "C simulator, tdchain": lambda size: gymnasium_step(Simulator(sys.argv[1], CHAIN, size)),
    }
    table: dict[str, list[str]] = {name: [] for name in contenders}
    for size in SIZES:
        steps = [make(size) for make in contenders.values()]
        runs = [[1e9 / mean_ns(step) for step in steps] for _ in range(RUNS)]
        for cells, rates in zip(table.values(), zip(*runs)):
            cells.append(f"{size * median(rates):,.0f}")
    compare.print_table("Env steps per second", [f"{size} envs" for size in SIZES], table)


if __name__ == "__main__":
    main()
