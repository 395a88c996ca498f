#!/usr/bin/env python3
"""Record the answers of Gymnasium's observation wrappers as cases, by playing recordings through them."""

from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from gymnasium import wrappers

import oracle
from cases import FLOAT, GYMNASIUM_PREFIX, save_replay

CASES_DIR = Path(__file__).resolve().parent.parent / "conformance"
EXACT, ONE_LEVEL = (0, 0), (0, 1)
LIMITS = np.float32([1, 1, 8])
BOUNDS = "spec:\n  observation: {type: bounded, low: [-1, -1, -8], high: [1, 1, 8]}\n"
AREA = "Resize: {{w: {}, interpolation: area, channels_last: true}}"
TO_FLOAT = "DTypeCastTransform: {dtype_in: uint8, dtype_out: float32}"  # Integers would have to be equal.

# name: (transforms, wrapper, tolerance)
ON_PENDULUM = {
    "rescale": (
        ["RescaleObservation: {min_obs: -3, max_obs: 5}"],
        partial(wrappers.RescaleObservation, min_obs=-3.0, max_obs=5.0),
        FLOAT,
    ),
    "discretize": (
        ["DiscretizeObservation: {bins: [10, 7, 30]}"],
        partial(wrappers.DiscretizeObservation, bins=(10, 7, 30)),
        EXACT,
    ),
    "one-hot": (
        ["DiscretizeObservation: {bins: [3, 3, 5], multidiscrete: true}", "OneHot: {dtype: int64}"],
        lambda env: wrappers.FlattenObservation(wrappers.DiscretizeObservation(env, (3, 3, 5), True)),
        EXACT,
    ),
    "delay": (["DelayObservation: {delay: 3}"], partial(wrappers.DelayObservation, delay=3), EXACT),
    "time-aware": (
        ["TimeAware: {normalize_time: true, max_steps: 200}"],
        lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 200), normalize_time=True),
        EXACT,
    ),
    "frame-stack": (
        ["CatFrames: {N: 3, dim: -2, new_dim: true, in_keys: observation}"],
        partial(wrappers.FrameStackObservation, stack_size=3),
        EXACT,
    ),
}
ON_PIXELS = {
    "grey": (
        ["GrayScale: {weights: gymnasium, channels_last: true, keep_dim: false}"],
        wrappers.GrayscaleObservation,
        EXACT,
    ),
    **{
        f"area-{name}": (
            [AREA.format(list(size)), TO_FLOAT],
            lambda env, size=size: wrappers.DtypeObservation(wrappers.ResizeObservation(env, size), np.float32),
            ONE_LEVEL,
        )
        for name, size in {"down": (7, 5), "mixed": (4, 17)}.items()
    },
}


class Playback(gym.Env):
    """One env's rows of a recording."""

    def __init__(self, rows, key, space):
        self.rows, self.key, self.cursor = rows, key, 0
        self.observation_space, self.action_space = space, gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return self.rows[self.cursor][self.key].numpy(), {}

    def step(self, action):
        after = self.rows[self.cursor]["next"]
        self.cursor += 1
        return after[self.key].numpy(), 0.0, bool(after["done"]), False, {}


def play(env, steps):
    """The observations before and after each step."""
    pairs, after, done = [], None, True
    for _ in range(steps):
        before = env.reset()[0] if done else after
        after, _, done, _, _ = env.step(0)
        pairs.append([np.array(before), np.array(after)])
    return pairs


def record(source, key, space, spec, cases):
    recording = oracle.load(CASES_DIR / "inputs" / f"{source}.safetensors")
    for name, (transforms, wrap, tolerance) in cases.items():
        expected = oracle.run("replay", "transforms: []", recording)  # All that the wrapper leaves alone.
        pairs = np.array([play(wrap(Playback(rows, key, space)), len(rows)) for rows in recording])
        expected[key], expected["next", key] = (side.contiguous() for side in torch.tensor(pairs).unbind(2))
        chain = "transforms:\n" + "".join(f"  - {item}\n" for item in transforms) + spec
        folder = CASES_DIR / f"{GYMNASIUM_PREFIX}{name}"
        save_replay(folder, chain, f"../inputs/{source}.safetensors", expected, tolerance)


if __name__ == "__main__":
    record("pendulum", "observation", gym.spaces.Box(-LIMITS, LIMITS), BOUNDS, ON_PENDULUM)
    record("pixels", "pixels", gym.spaces.Box(0, 255, (11, 14, 3), np.uint8), "", ON_PIXELS)
