"""What people do with rollout files in Python. Each library is imported when its row is timed."""

import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Transform = Callable[[Arrays, int], Arrays]


def files_of(path: Path) -> list[Path]:
    return [Path(folder, name) for folder, _, names in os.walk(path) for name in names] or [path]


def batch_of(arrays: Arrays) -> list[int]:
    return list(arrays["action"].shape[:2])


# ---- Formats ----


def write_safetensors(arrays: Arrays, path: Path, time_dim: int) -> None:
    from safetensors.numpy import save_file

    names = ["time" if dim == time_dim else None for dim in range(2)]
    save_file(arrays, path, {"batch_size": json.dumps(batch_of(arrays)), "names": json.dumps(names)})


def read_safetensors(path: Path) -> Arrays:
    from safetensors.numpy import load_file

    return load_file(path)


def read_npz(path: Path) -> Arrays:
    with np.load(path) as file:
        return dict(file)


def write_hdf5(arrays: Arrays, path: Path, _: int) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        for key, array in arrays.items():
            file[key.replace(".", "/")] = array


def read_hdf5(path: Path) -> Arrays:
    import h5py

    arrays: Arrays = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, item: arrays.update({name: item[()]} if isinstance(item, h5py.Dataset) else {}))
    return arrays


def write_minari(arrays: Arrays, path: Path, _: int) -> None:
    """Minari's layout: a group for each episode of the first env."""
    ends = np.flatnonzero(arrays["next.done"][0]) + 1
    members: Arrays = {}
    for number, (first, stop) in enumerate(zip([0, *ends], ends)):
        steps = {key: array[0, first:stop] for key, array in arrays.items()}
        done = steps["next.done"][:, 0]
        members |= {
            f"episode_{number}/observations": np.concatenate([steps["observation"][:1], steps["next.observation"]]),
            f"episode_{number}/actions": steps["action"],
            f"episode_{number}/rewards": steps["next.reward"][:, 0],
            f"episode_{number}/terminations": done,
            f"episode_{number}/truncations": np.zeros_like(done),
        }
    write_hdf5(members, path, 0)


def as_tensordict(arrays: Arrays) -> Any:
    import torch

    from tensordict import TensorDict

    return TensorDict(
        {tuple(key.split(".")): torch.from_numpy(array) for key, array in arrays.items()}, batch_of(arrays)
    )


def read_memmap(path: Path) -> object:
    from tensordict import TensorDict

    return TensorDict.load_memmap(path).apply(lambda leaf: leaf.clone())


def new_buffer(rows: int) -> Any:
    from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer

    logging.getLogger("torchrl").setLevel(logging.WARNING)
    return TensorDictReplayBuffer(storage=LazyTensorStorage(rows))


def write_buffer(arrays: Arrays, path: Path, _: int) -> None:
    buffer = new_buffer(batch_of(arrays)[0])
    buffer.extend(as_tensordict(arrays))
    buffer.dumps(path)


def read_buffer(path: Path) -> None:
    new_buffer(json.loads((path / "storage" / "meta.json").read_text())["shape"][0]).loads(path)


def write_csv(arrays: Arrays, path: Path, _: int) -> None:
    lines = np.prod(batch_of(arrays))
    np.savetxt(path, np.hstack([array.reshape(lines, -1) for array in arrays.values()]), "%.9g", ",")


@dataclass(frozen=True)
class Format:
    library: str
    ending: str
    write: Callable[[Arrays, Path, int], object]
    read: Callable[[Path], object]
    needs_dims: bool = True
    """The file does not say which dims are time and envs."""


FORMATS = {
    "safetensors": Format("safetensors", ".safetensors", write_safetensors, read_safetensors, needs_dims=False),
    "npz": Format("NumPy", ".npz", lambda arrays, path, _: np.savez(path, allow_pickle=False, **arrays), read_npz),
    "deflated npz": Format(
        "NumPy", ".npz", lambda arrays, path, _: np.savez_compressed(path, allow_pickle=False, **arrays), read_npz
    ),
    "HDF5": Format("h5py", ".hdf5", write_hdf5, read_hdf5),
    "Minari": Format("h5py", ".hdf5", write_minari, read_hdf5, needs_dims=False),
    "memmap": Format("tensordict", "", lambda arrays, path, _: as_tensordict(arrays).memmap(path), read_memmap),
    "replay buffer": Format("TorchRL", "", write_buffer, read_buffer),
    "csv": Format("NumPy", ".csv", write_csv, np.loadtxt),
}


def write_to_disk(form: Format, arrays: Arrays, time_dim: int, path: Path) -> None:
    form.write(arrays, path, time_dim)
    for file in files_of(path):
        with file.open("rb") as stream:
            os.fsync(stream.fileno())


# ---- Commands ----


def inspect(_: int, path: Path) -> list[object]:
    return [(a.min(), a.max(), a.mean(), a.std(), np.isfinite(a).all()) for a in read_safetensors(path).values()]


def diff(_: int, first: Path, second: Path) -> bool:
    a, b = read_safetensors(first), read_safetensors(second)
    return all(np.array_equal(a[key], b[key]) for key in a)


def episodes(time_dim: int, path: Path) -> tuple[object, ...]:
    from safetensors import safe_open

    with safe_open(path, "np") as file:
        done, reward = (np.moveaxis(file.get_tensor(key)[..., 0], time_dim, 1) for key in ("next.done", "next.reward"))
    cut = done.copy()
    cut[:, -1] = True
    ends = np.flatnonzero(cut)
    finished = done.ravel()[ends]
    lengths = np.diff(ends, prepend=-1)
    returns = np.add.reduceat(reward.ravel(), ends + 1 - lengths, dtype=np.float64)
    return tuple((x.mean(), x.std(), x.min(), x.max()) for x in (lengths[finished], returns[finished]) if x.size)


@cache
def normaliser() -> Any:
    from torchrl.envs import ObservationNorm

    return ObservationNorm(loc=1, scale=0.5, in_keys=["observation", ("next", "observation")])


def apply(arrays: Arrays, _: int) -> Arrays:
    return {key: leaf.numpy() for key, leaf in normaliser()(as_tensordict(arrays)).flatten_keys(".").items()}


def replay(arrays: Arrays, time_dim: int) -> Arrays:
    """ObservationNorm and RewardSum: the first on all steps at once, and the second a step at a time."""
    before, after = np.empty_like(arrays["next.reward"]), np.empty_like(arrays["next.reward"])
    steps = [np.moveaxis(array, time_dim, 0) for array in (before, after, arrays["next.reward"], arrays["next.done"])]
    total = np.zeros_like(steps[0][0])
    for at_root, at_next, reward, done in zip(*steps):
        at_root[...] = total
        total += reward
        at_next[...] = total
        total[done] = 0
    scaled = {key: arrays[key] * 0.5 + 1 for key in ("observation", "next.observation")}
    flags = {"done": np.zeros_like(arrays["next.done"])}
    return arrays | scaled | flags | {"episode_reward": before, "next.episode_reward": after}


def transform_file(transform: Transform, source: Path, time_dim: int, path: Path) -> None:
    write_to_disk(FORMATS["safetensors"], transform(read_safetensors(source), time_dim), time_dim, path)
