"""NumPy, OpenCV and Gymnasium, for the transforms that TorchRL lacks or cannot run on a batch.

Each function takes the input and returns the call to time. Where no env ends they do not even look at the
flags, and elsewhere they reset their state alone, which is in their favour.
"""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from all.case import Maker
from all.entry import Workload
from all.layouts import Layout, array
from all.native import Arrays
from timing import Loop, repeated

Call = Callable[[], object]
Peer = Callable[[Arrays], Call]
SAME_STEP = ("AutoResetTransform", "VecGymEnvTransform")
RANDOM = np.random.default_rng(0)


def of(key: str, function: Callable[[Any], object]) -> Peer:
    return lambda data: lambda: function(data[key])


def clearing(call: Call, data: Arrays, state: Iterable[np.ndarray]) -> Call:
    """`call`, and then zeros in the state of the envs that end."""
    done = data["done"][:, 0]

    def with_reset() -> None:
        call()
        ended = done.nonzero()
        for part in state:
            part[ended] = 0

    return with_reset if done.any() else call


def previous_action(data: Arrays) -> Call:
    shown = data["action"].copy()
    return clearing(lambda: np.copyto(shown, data["action"]), data, [shown])


def delay(key: str) -> Peer:
    def peer(data: Arrays) -> Call:
        queue = deque(np.zeros_like(data[key]) for _ in range(3))

        def call() -> object:
            queue.append(data[key].copy())
            return queue.popleft()

        return clearing(call, data, queue)

    return peer


def running_moments(shape: tuple[int, ...]) -> Any:
    from gymnasium.wrappers.utils import RunningMeanStd

    return RunningMeanStd(shape=shape)  # type: ignore[no-untyped-call]


def running_norm(data: Arrays) -> Call:
    pairs = [(x, running_moments(x.shape[1:])) for key, x in data.items() if key != "done"]

    def call() -> None:
        for x, stats in pairs:
            stats.update(x)
            np.clip((x - stats.mean) / np.sqrt(stats.var + 1e-8), -10, 10).astype(np.float32)

    return call


def return_norm(data: Arrays) -> Call:
    reward, done, stats = data["reward"][:, 0], data["done"][:, 0], running_moments(())
    returns = np.zeros(len(reward))

    def call() -> object:
        returns[:] = returns * 0.99 + reward
        stats.update(returns)
        returns[done] = 0
        return np.clip(reward / np.sqrt(stats.var + 1e-8), -10, 10)

    return call


def episode_statistics(data: Arrays) -> Call:
    reward, done = data["reward"], data["done"]
    total, length = np.zeros(reward.shape), np.zeros(reward.shape, int)

    def call() -> object:
        total[:] += reward
        length[:] += 1
        return np.where(done, total, 0), np.where(done, length, 0)

    return clearing(call, data, [total, length])


def sticky_action(data: Arrays) -> Call:
    action, last = data["action"], data["action"].copy()
    return lambda: np.copyto(last, np.where(RANDOM.random((len(action), 1)) < 0.25, last, action))


def time_aware(data: Arrays) -> Call:
    x = data["observation"]
    time = np.zeros((len(x), 1), x.dtype)
    return clearing(lambda: np.concatenate([x, np.add(time, 1, out=time)], 1), data, [time])


def same_step(data: Arrays) -> Call:
    x, done = data["observation"], data["done"][:, 0]
    final = x.copy()

    def call() -> object:
        final[done] = x[done]
        return x.copy()

    return call


def random_shift(data: Arrays) -> Call:
    x = data["pixels"]

    def call() -> object:
        padded = np.pad(x, [(0, 0), (0, 0), (4, 4), (4, 4)], "edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, x.shape[2:], (2, 3))
        top, left = RANDOM.integers(9, size=(2, len(x)))
        return windows[np.arange(len(x)), :, top, left]

    return call


def undiscretize(data: Arrays) -> Call:
    bins, centres = array(data["action"].shape, Layout((), "int64")), np.linspace(-0.8, 0.8, 5, dtype=np.float32)
    return lambda: centres[bins]


def opencv(function: Callable[[Any, np.ndarray], object]) -> Peer:
    def peer(data: Arrays) -> Call:
        import cv2

        cv2.setNumThreads(1)
        return lambda: [function(cv2, frame) for frame in data["pixels"]]

    return peer


def atari_wrapper(name: str, resets: bool, **options: object) -> Peer:
    """Stable-Baselines3's wrapper around each of as many idle envs."""

    def peer(data: Arrays) -> Call:
        import gymnasium
        from stable_baselines3.common import atari_wrappers

        frames = next(iter(data.values()))

        class Idle(gymnasium.Env[Any, Any]):
            observation_space = gymnasium.spaces.Box(0, 1, frames.shape[1:], frames.dtype.type)

            def __init__(self, frame: np.ndarray) -> None:
                self.frame, self.ale, self.np_random = frame, self, RANDOM

            def lives(self) -> int:
                return 3

            def get_action_meanings(self) -> list[str]:
                return ["NOOP", "FIRE", "LEFT", "RIGHT"]

            def reset(self, **_: Any) -> Any:
                return self.frame, {}

            def step(self, action: Any) -> Any:
                return self.frame, 0.0, False, False, {}

        envs = [getattr(atari_wrappers, name)(Idle(frame), **options) for frame in frames]
        return lambda: np.stack([(env.reset() if resets else env.step(0))[0] for env in envs])

    return peer


def _normal(x: np.ndarray) -> np.ndarray:
    return x + 0.1 * RANDOM.standard_normal(x.shape, np.float32)


EDGES, IDENTITY = np.linspace(-0.6, 0.6, 4), np.eye(5, dtype=np.float32)

PEERS: dict[str, dict[str, Peer]] = {
    "NumPy": {
        "ActionNoise": of("action", _normal),
        "Assign": lambda d: lambda: d["reward"] - 0.1 * np.square(d["observation"]).sum(1, keepdims=True),
        "AutoResetTransform": same_step,
        "ClipAction": of("action", lambda x: x.clip(-1, 1)),
        "DelayAction": delay("action"),
        "DelayObservation": delay("observation"),
        "DiscretizeAction": undiscretize,
        "DiscretizeObservation": of("observation", lambda x: np.digitize(x, EDGES)),
        "EpisodeStatistics": episode_statistics,
        "Gather list": of("observation", lambda x: x[:, [2, 0]]),
        "Gather slice": of("observation", lambda x: x[:, ::2].copy()),
        "KLRewardTransform": lambda d: lambda: (kl := d["own"] - d["theirs"], d["reward"] - kl, d["theirs"].copy()),
        "ObservationNoise": of("observation", _normal),
        "ObservationNoise uniform": of("observation", lambda x: x + (0.2 * RANDOM.random(x.shape, np.float32) - 0.1)),
        "OneHot": of("observation", lambda x: IDENTITY.take(x, 0).reshape(len(x), -1)),
        "PinMemoryTransform": of("observation", np.copy),  # TorchRL's needs a GPU.
        "PreviousAction": previous_action,
        "RandomShift": random_shift,
        "RescaleAction": of("action", lambda x: x * (2 / 3) - 1),
        "RescaleObservation": of("observation", lambda x: x * 1.5 + 1.5),
        "Split": of("observation", lambda x: [part.copy() for part in np.split(x, [12], 1)]),
        "StickyAction": sticky_action,
        "TimeAware": time_aware,
        "VecGymEnvTransform": same_step,
    },
    "Gymnasium": {"ReturnNorm": return_norm, "RunningNorm": running_norm},
    "OpenCV": {
        "GrayScale opencv": opencv(lambda cv2, frame: cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)),
        "Resize area": opencv(lambda cv2, frame: cv2.resize(frame, (51, 45), interpolation=cv2.INTER_AREA)),
    },
    "SB3": {
        "EpisodicLife": atari_wrapper("EpisodicLifeEnv", False),
        "FireReset": atari_wrapper("FireResetEnv", True),
        "MaxAndSkip": atari_wrapper("MaxAndSkipEnv", False),
        "NoopResetEnv": atari_wrapper("NoopResetEnv", True, noop_max=8),
    },
}


def find(work: Workload) -> tuple[str, Maker] | None:
    def make(peer: Peer, _: ExitStack) -> Loop:
        return repeated(peer(work.data()))

    for library, peers in PEERS.items():
        if work.entry.title in peers:
            return library, partial(make, peers[work.entry.title])
    return None
