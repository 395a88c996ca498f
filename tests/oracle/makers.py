"""Makers of seeded fields, rollouts and tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import torch

import oracle
from tensordict import TensorDict

F16, BF16, F64, U8 = torch.float16, torch.bfloat16, torch.float64, torch.uint8


# Draws one value for each index of the given leading dims.
Field = Callable[[np.random.Generator, tuple[int, ...]], torch.Tensor]


def normal(*shape: int, mean: float = 0.0, std: float = 1.0, dtype: torch.dtype = torch.float32) -> Field:
    return lambda rng, lead: torch.tensor(rng.normal(mean, std, lead + shape)).to(dtype)


def uniform(*shape: int, low: float = -1.0, high: float = 1.0, dtype: torch.dtype = torch.float32) -> Field:
    return lambda rng, lead: torch.tensor(rng.uniform(low, high, lead + shape)).to(dtype)


def integers(*shape: int, low: int = 0, high: int, dtype: torch.dtype = torch.int64) -> Field:
    return lambda rng, lead: torch.tensor(rng.integers(low, high, lead + shape)).to(dtype)


def flags(*shape: int, chance: float = 0.5) -> Field:
    return lambda rng, lead: torch.tensor(rng.random(lead + shape) < chance)


def constant(*values: float) -> Field:
    return lambda rng, lead: torch.tensor(values).repeat(*lead, 1)


def one_hot(*shape: int, n: int, used: int | None = None) -> Field:
    """One-hot rows of length `n` (concatenated over `shape`) that pick among the first `used`."""
    pick = integers(*shape, high=used or n)
    return lambda rng, lead: torch.eye(n, dtype=torch.bool)[pick(rng, lead)].reshape(*lead, -1)


def image(height: int, width: int, channels: int = 3) -> Field:
    return integers(height, width, channels, high=256, dtype=torch.uint8)


def sprites(height: int, width: int) -> Field:
    """Flat rectangles on a dark background, like a console game."""

    def draw(rng: np.random.Generator, lead: tuple[int, ...]) -> torch.Tensor:
        frames = np.full((*lead, height, width, 3), 20, np.uint8)
        for frame in frames.reshape(-1, height, width, 3):
            for y, x, h, w in rng.integers(0, [height, width, 40, 40], (60, 4)):
                frame[y : y + h + 1, x : x + w + 1] = rng.integers(0, 256, 3)
        return torch.tensor(frames)

    return draw


def spiked(field: Field, values: Sequence[float] = (np.nan, np.inf, -np.inf, 0.0, -0.0), chance: float = 0.2) -> Field:
    """`field` with some elements replaced by special values."""

    def draw(rng: np.random.Generator, lead: tuple[int, ...]) -> torch.Tensor:
        data = field(rng, lead)
        special = torch.tensor(rng.choice(values, data.shape)).to(data.dtype)
        return torch.where(torch.tensor(rng.random(data.shape) < chance), special, data)

    return draw


def rollout(
    seed: int,
    batch: tuple[int, ...],
    obs: dict[str, Field],
    *,
    actions: dict[str, Field] | None = None,
    rewards: dict[str, Field] | None = None,
    ends: float | list[str] = 0.2,
    group: tuple[str, int] | None = None,
    continuous: bool = True,
) -> TensorDict:
    """A random recording with time as the last dim.

    `ends` is the chance that a step ends its episode, or one string per env with a character per
    step: `x` terminated, `t` truncated, `b` both, `.` neither. `group` adds done flags for that many
    members under that name. Unless `continuous`, root rows do not repeat the previous `next`.
    """
    rng, time = np.random.default_rng(seed), len(batch) - 1
    if isinstance(ends, float):
        marks = rng.choice(list(".xt"), batch, p=[1 - ends, 0.6 * ends, 0.4 * ends])
    else:
        marks = np.array([list(row) for row in ends]).reshape(batch)
    terminated, truncated = (torch.tensor(np.isin(marks, [m, "b"]))[..., None] for m in "xt")
    ended = {"done": terminated | truncated, "terminated": terminated, "truncated": truncated}
    restart = ended["done"][..., 0].roll(1, time) | (not continuous)
    restart[..., 0] = True

    def carry(after: torch.Tensor, fresh: torch.Tensor) -> torch.Tensor:
        root = after.roll(1, time)
        root[restart] = fresh[restart]
        return root

    if group:  # Members may finish early; all of them finish with the env.
        name, size = group
        early = flags(size, 1, chance=0.15)(rng, batch)
        ended[f"{name}.terminated"] = early | terminated[..., None]
        ended[f"{name}.truncated"] = truncated[..., None].expand_as(early).clone()
        ended[f"{name}.done"] = early | ended["done"][..., None]
    data = {}
    for key, after in ended.items():
        data[key], data[f"next.{key}"] = carry(after, torch.zeros_like(after)), after
    for key, field in obs.items():
        after = field(rng, batch)
        data[key], data[f"next.{key}"] = carry(after, field(rng, batch)), after
    for key, field in (actions or {"action": uniform(2)}).items():
        data[key] = field(rng, batch)
    for key, field in (rewards or {"reward": normal(1, mean=0.3, std=1.5)}).items():
        data[f"next.{key}"] = field(rng, batch)
    names = [["time"], ["env", "time"], ["worker", "env", "time"]][time]
    return TensorDict({oracle.parse_key(k): v for k, v in data.items()}, batch, names=names)


def table(seed: int, batch: tuple[int, ...], fields: dict[str, Field]) -> TensorDict:
    """Plain batched data without the episode layout."""
    rng = np.random.default_rng(seed)
    return TensorDict({oracle.parse_key(k): field(rng, batch) for k, field in fields.items()}, batch)


def time_major(data: TensorDict) -> TensorDict:
    return data.permute(1, 0)


def unnamed(data: TensorDict) -> TensorDict:
    data.names = None
    return data


def recorded(env_id: str, seed: int, envs: int, steps: int, limit: int) -> TensorDict | None:
    """Random play in a Gymnasium env. None without Gymnasium: the existing file is then kept."""
    try:
        import gymnasium
    except ImportError:
        return None
    rows = []
    for index in range(envs):
        env = gymnasium.make(env_id, max_episode_steps=limit + index)
        env.action_space.seed(seed + index)
        obs, _ = env.reset(seed=seed + index)
        for _ in range(steps):
            action = env.action_space.sample()
            after, reward, terminated, truncated, _ = env.step(action)
            ended = {"done": terminated or truncated, "terminated": terminated, "truncated": truncated}
            row = {"observation": obs, "action": action} | {k: [False] for k in ended}
            row["next"] = {"observation": after, "reward": np.float32([reward])}
            row["next"] |= {k: [bool(v)] for k, v in ended.items()}
            rows.append(TensorDict(tensors(row)))
            obs = env.reset()[0] if ended["done"] else after
    return torch.stack(rows).reshape(envs, steps).refine_names("env", "time")


def tensors(values: dict) -> dict:
    return {k: tensors(v) if isinstance(v, dict) else torch.tensor(v) for k, v in values.items()}
