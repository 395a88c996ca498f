"""The shapes that transforms are timed on, and seeded data in those shapes."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from all.case import ENVS
from all.native import aligned

RESET_SHARE = 0.3
STRUCT_PADDING = 5


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    dtype: str = "float32"
    memory: Literal["", "strided", "columns", "unaligned"] = ""
    """Strided is a field of an array of structs; in columns the env is the fastest dim."""
    resets: bool = False
    keys: int = 1
    envs: tuple[int, ...] = ENVS

    def __str__(self) -> str:
        dtype = np.dtype(self.dtype)
        name = f"{dtype.kind}{8 * dtype.itemsize}[{','.join(map(str, self.shape))}]"
        notes = self.memory, f"{RESET_SHARE:.0%} resets" * self.resets, f"{self.keys} keys" * (self.keys > 1)
        return " ".join(filter(None, (name, *notes)))

    def elements(self, rows: int) -> int:
        return rows * math.prod(self.shape) * self.keys

    def is_large(self, rows: int) -> bool:
        return rows >= ENVS[-1] or self.elements(rows) >= 1 << 18


def many_keys(count: int) -> list[str]:
    return [f"group{i // 50}.leaf{i % 50}" for i in range(count)]


def images(dtype: str, channels_last: bool) -> list[Layout]:
    sizes = {(64, 64): (1, 64, 1024), (480, 640): (1, 8)}
    return [Layout((*size, 3) if channels_last else (3, *size), dtype, envs=envs) for size, envs in sizes.items()]


NARROW, ODD, WIDE = Layout((3,)), Layout((37,)), Layout((376,))
VECTORS = [NARROW, WIDE]
DTYPES = [Layout((37,), "float64"), Layout((37,), "float16")]
SCATTERED = [Layout((3,), memory="strided"), *(Layout((37,), memory=m) for m in ("strided", "columns", "unaligned"))]
CHURN = [Layout((3,), resets=True), Layout((37,), resets=True)]
MANY_KEYS = Layout((3,), keys=2000, envs=(1, 64))
EVERY_VECTOR = [*VECTORS, ODD, *DTYPES, *SCATTERED, *CHURN]
MATRIX = Layout((5, 7))
SCALAR = Layout((1,))
EPISODES = [SCALAR, Layout((1,), resets=True)]
REWARDS = [*EPISODES, Layout((1,), "float64"), Layout((1,), memory="strided")]


@cache
def _pool() -> np.ndarray:
    """Its length is a prime, so that no two rows come out alike."""
    return np.random.default_rng(0).random(262139, np.float32)


def uniform(shape: tuple[int, ...]) -> np.ndarray:
    return np.resize(_pool(), shape)


def array(batch: tuple[int, ...], layout: Layout, classes: int = 4) -> np.ndarray:
    """Floats from -1 to 1, any bytes, other integers below `classes`, or even odds."""
    dtype, shape = np.dtype(layout.dtype), (*batch, *layout.shape)
    pool = _pool()[: math.prod(shape)]
    spread = 2 * pool - 1 if dtype.kind == "f" else pool * {"bool": 2, "uint8": 256}.get(layout.dtype, classes) // 1
    values = np.resize(spread.astype(dtype), shape)
    width = math.prod(layout.shape)
    stride = width + STRUCT_PADDING * (layout.memory == "strided")
    block = aligned(math.prod(batch) * stride * dtype.itemsize, dtype.itemsize * (layout.memory == "unaligned"))
    rows = block.view(dtype).reshape(stride, -1).T if layout.memory == "columns" else block.view(dtype)
    result = rows.reshape(-1, stride)[:, :width].reshape(shape)
    result[...] = values
    return result


def flags(batch: tuple[int, ...], share: float) -> np.ndarray:
    """Unless the share is zero, at least one is set."""
    draws = uniform((*batch, 1))
    return (draws < share) | (draws == draws.min() if share else False)
