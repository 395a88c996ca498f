#!/usr/bin/env python3
"""Record the answers of Stable-Baselines3's VecNormalize as cases for RunningNorm and ReturnNorm.

An SB3 env restarts within its step, while `replay` steps and then resets. So VecNormalize is shown
each step's own observations, the final ones included, and the first observations of new episodes
then go through its statistics and its `normalize_obs`, as they do in its own `reset`.
"""

import json
from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import oracle
from cases import FLOAT, SB3_PREFIX, save_replay

CASES_DIR = Path(__file__).resolve().parent.parent / "conformance"

# name: (input, arguments of RunningNorm, arguments of ReturnNorm); None leaves a transform out.
OBSERVATION = {"in_keys": ["observation"]}
CASES = {
    "defaults": ("vector", OBSERVATION, {}),
    "one-env": ("single", OBSERVATION, {}),
    "cartpole": ("cartpole", OBSERVATION, {}),
    "pendulum-rewards": ("pendulum", None, {"gamma": 0.9}),
    "clipped": ("vector", OBSERVATION | {"clip_obs": 1.25}, {"gamma": 0.5, "clip_reward": 0.75}),
    "epsilon": ("vector", OBSERVATION | {"epsilon": 0.5}, {"epsilon": 0.5}),
    "two-keys": ("robot", {"in_keys": ["position", "velocity"]}, None),
    "constant-features": ("flat-feature", OBSERVATION, None),
}


class Playback(VecEnv):
    """Plays a recording with the batch size [envs, time], and restarts nothing."""

    def __init__(self, recording, keys):
        self.rows, self.keys, self.cursor = recording.unbind(1), keys, 0
        boxes = {key: spaces.Box(-np.inf, np.inf, recording[key].shape[2:]) for key in keys}
        super().__init__(len(recording), spaces.Dict(boxes), spaces.Discrete(1))

    def reset(self):
        return {key: self.rows[self.cursor][key].numpy() for key in self.keys}

    def step_wait(self):
        after = self.rows[self.cursor]["next"]
        self.cursor += 1
        observations = {key: after[key].numpy() for key in self.keys}
        return observations, after["reward"].numpy()[:, 0], after["done"].numpy()[:, 0], [{}] * self.num_envs

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    def _unused(self, *args, **kwargs):
        pass

    step_async = close = set_attr = env_method = env_is_wrapped = _unused


def restart(env, carried, done):
    """`carried`, with the first observation of a new episode where `done`."""
    fresh = env.venv.reset()
    if env.norm_obs and done.any():
        for key, statistics in env.obs_rms.items():
            statistics.update(fresh[key][done])
    for key, value in env.normalize_obs(fresh).items():
        carried[key][done] = value[done]
    return carried


def play(recording, running, returns):
    """The normalised values under their keys, as [envs, time, ...]."""
    keys = (running or OBSERVATION)["in_keys"]
    options = {name: value for name, value in ((running or {}) | (returns or {})).items() if name != "in_keys"}
    env = VecNormalize(Playback(recording, keys), norm_obs=bool(running), norm_reward=returns is not None, **options)
    rows, observations, done = [], env.reset(), np.zeros(env.num_envs, bool)
    for _ in env.venv.rows:
        row = restart(env, {key: value.copy() for key, value in observations.items()}, done)
        observations, reward, done, _ = env.step(None)
        row |= {("next", key): value for key, value in observations.items()}
        rows.append(row if returns is None else row | {("next", "reward"): reward[:, None]})
    return {key: torch.tensor(np.stack([row[key] for row in rows], 1)) for key in rows[0]}


def main():
    for name, (source, running, returns) in CASES.items():
        recording = oracle.load(CASES_DIR / "inputs" / f"{source}.safetensors")
        expected = oracle.run("replay", "transforms: []", recording)  # All that VecNormalize leaves alone.
        batched = recording if recording.ndim == 2 else recording[None]
        for key, value in play(batched, running, returns).items():
            expected[key] = value.reshape(expected[key].shape)
        items = {"RunningNorm": running, "ReturnNorm": returns}
        lines = [f"  - {kind}: {json.dumps(args)}\n" for kind, args in items.items() if args is not None]
        chain = "transforms:\n" + "".join(lines).replace('"', "")
        save_replay(CASES_DIR / f"{SB3_PREFIX}{name}", chain, f"../inputs/{source}.safetensors", expected, FLOAT)
    print(f"{len(CASES)} written")


if __name__ == "__main__":
    main()
