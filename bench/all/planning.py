"""The rows of parsing and planning a chain."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np

from all.case import ENVS, Case
from all.layouts import ODD, SCALAR, array, flags
from all.native import Build
from timing import Loop, repeated

MOST_NS = 1e6

# Each reads what the one before wrote, and every kind of state is among them.
ROUND = [
    "ObservationNorm: {in_keys: observation, loc: 0.5, scale: 2}",
    "ClipTransform: {in_keys: observation, low: -5, high: 5}",
    "RewardScaling: {loc: 0, scale: 0.5}",
    "VecNormV2: {in_keys: observation, reduce_batch_dims: true}",
    "RewardSum: {out_keys: return_@}",
    "CatFrames: {in_keys: observation, out_keys: frames_@, N: 2, dim: -1}",
    "StepCounter: {step_count_key: steps_@, max_steps: 1000}",
    "Assign: {key: reward, value: reward - 0.1 * sum(square(observation))}",
    "RewardClipping: {clamp_min: -1, clamp_max: 1}",
    "ClipTransform: {in_keys_inv: action, low: -1, high: 1}",
]


def long_chain(transforms: int) -> str:
    items = itertools.islice(itertools.cycle(ROUND), transforms)
    return "transforms:\n" + "".join(f"  - {item.replace('@', str(i))}\n" for i, item in enumerate(items))


def long_chain_data(envs: int) -> dict[str, np.ndarray]:
    batch = (envs,)
    return {
        "observation": array(batch, ODD),
        "action": array(batch, ODD),
        "reward": array(batch, SCALAR),
        "done": flags(batch, 0),
    }


def in_c(build: Build, transforms: int, envs: int, stack: ExitStack) -> Loop:
    return build.loop("plan", long_chain(transforms), build.dict(stack, long_chain_data(envs), (envs,)))


def _in_python(build: Build, transforms: int, envs: int, _: ExitStack) -> Loop:
    yaml, data = long_chain(transforms), long_chain_data(envs)
    return repeated(lambda: build.package.Chain(yaml).bind(data))


def cases(build: Build) -> Iterator[Case]:
    for envs in ENVS:
        ours = {"c": partial(in_c, build, 50, envs), "python": partial(_in_python, build, 50, envs)}
        yield Case("plan 50 transforms", envs, dict(ours), most_ns=MOST_NS)
