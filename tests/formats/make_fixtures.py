"""Write tests/fixtures/formats with the libraries whose files tdchain reads."""

import os
import shutil
import warnings
from pathlib import Path

import gymnasium as gym
import h5py
import minari
import numpy as np
import torch
from minari.data_collector import EpisodeBuffer
from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer

from tensordict import TensorDict

OUT = Path(__file__).resolve().parents[1] / "fixtures" / "formats"


def rollout(steps):
    """Env e sees 100 e + t at step t."""
    seen = (100 * torch.arange(2.0)[:, None] + torch.tensor(steps))[..., None]
    following = {"observation": seen + 1, "reward": seen / 2, "done": seen % 100 == 1}
    return TensorDict({"observation": seen, "next": following}, [2, len(steps)])


def write_torchrl():
    extras = {"a b/c": torch.ones(2, 3, dtype=torch.bfloat16), "empty": torch.zeros(2, 3, 0), "note": "text"}
    rollout([0, 1, 2]).update(extras).memmap(OUT / "memmap")
    for name, capacity, ndim, parts in (
        ("buffer-part", 8, 1, [rollout([0, 1, 2])[0]]),
        ("buffer-ring", 4, 1, [rollout([0, 1, 2])[0], rollout([3, 4, 5])[0]]),
        ("buffer-envs", 8, 2, [rollout([0, 1, 2]), rollout([3, 4, 5])]),
        ("buffer-trajectories", 3, 1, [rollout([0, 1]), rollout([2, 3])]),
    ):
        storage = LazyTensorStorage(capacity, ndim=ndim)
        buffer = TensorDictReplayBuffer(storage=storage)
        for part in parts:
            buffer.extend(part)
        buffer.dumps(OUT / name)
        (OUT / name / "prefetch.pkl").unlink()


def write_numpy():
    grid = np.arange(6).reshape(3, 2)
    arrays = {"fortran": np.asfortranarray(grid, "f4"), "big": grid.astype(">i4"), "half": grid.astype(">f2")}
    np.savez_compressed(OUT / "orders.npz", **arrays, name="text", **{"a/b": grid > 2})
    np.savez(OUT / "objects.npz", infos=np.array([{}], dtype=object))
    steps = {"rewards": [10.0, 20.0], "terminals": [0.0, 1.0], "actions": [7, 8]}
    np.savez(OUT / "one-more.npz", observations=[0, 1, 2], **steps)
    np.savez(OUT / "two-more.npz", observations=[0, 1, 2, 3], **steps)
    np.savez(OUT / "paired.npz", observations=[0, 1], next_observations=[1, 5], **steps)
    np.savez(OUT / "envs.npz", observations=np.arange(8).reshape(2, 4), rewards=grid.T, dones=grid.T == 2)


def write_hdf5():
    with h5py.File(OUT / "d4rl.hdf5", "w") as file:
        file.create_dataset(
            "observations", data=np.array([[0], [1], [50], [51], [90], [91]], ">f4"), compression="gzip"
        )
        file["actions"] = np.arange(6, dtype="f2")
        file["rewards"] = np.arange(10.0, 70, 10)
        file["terminals"] = np.arange(6) == 1
        file["timeouts"] = np.array([0.0, 0, 0, 1, 0, 0])
        file["infos/qpos"] = np.arange(6, dtype="u1")
        file["metadata/weights"] = np.zeros(2)
    with h5py.File(OUT / "storage.hdf5", "w", userblock_size=512) as file:
        file["plain"] = np.arange(3, dtype="<f4")
        file["big"] = np.arange(3, dtype=">f4")
        file.create_dataset("packed", data=np.arange(3), compression="gzip")
        file.create_dataset("unwritten", (3,), "f4", fillvalue=7)
    with h5py.File(OUT / "link.hdf5", "w") as file:
        file["rewards"] = h5py.ExternalLink("d4rl.hdf5", "rewards")
    with h5py.File(OUT / "external.hdf5", "w") as file:
        file.create_dataset("rewards", (4,), "u1", external=[("d4rl.hdf5", 0, 4)])
    with h5py.File(OUT / "virtual.hdf5", "w") as file:
        layout = h5py.VirtualLayout((6,), "f8")
        layout[:] = h5py.VirtualSource("d4rl.hdf5", "rewards", (6,))
        file.create_virtual_dataset("rewards", layout)


def write_minari():
    """The second episode has no flag, and JPEG frames of one length."""
    os.environ["MINARI_DATASETS_PATH"] = str(OUT)
    ramp = np.arange(32 * 32 * 3, dtype=np.uint8).reshape(32, 32, 3)
    episodes = [
        EpisodeBuffer(
            observations={"pixels": np.stack(frames), "x": np.arange(len(frames), dtype="f4")[:, None] + 10 * i},
            actions=np.ones(len(frames) - 1, int),
            rewards=[1.0 + i] * (len(frames) - 1),
            terminations=ends,
            truncations=[False] * len(ends),
        )
        for i, (frames, ends) in enumerate(
            (([ramp, 0 * ramp, ramp // 2], [False, True]), ([0 * ramp + 9] * 2, [False]))
        )
    ]
    space = gym.spaces.Dict(pixels=gym.spaces.Box(0, 255, ramp.shape, np.uint8), x=gym.spaces.Box(0, 99, (1,)))
    with warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers(
            "minari-v0", episodes, observation_space=space, action_space=gym.spaces.Discrete(2)
        )


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    write_torchrl()
    write_numpy()
    write_hdf5()
    write_minari()
