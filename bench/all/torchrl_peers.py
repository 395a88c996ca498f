"""TorchRL's side of a transform's row: the transform's own method, with no env or Compose around it."""

import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
import yaml
from torchrl.data import SliceSampler, TensorStorage, UniformActionTokenizer
from torchrl.data.replay_buffers import ReplayBuffer
from torchrl.envs import TransformedEnv
from torchrl.envs import transforms as tr
from torchrl.objectives.value import GAE

from all.entry import Workload
from all.native import Arrays
from tensordict import TensorDict
from timing import Loop, prepared, repeated

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "oracle"))
import oracle

torch.set_num_threads(1)
torch.set_grad_enabled(False)
warnings.simplefilter("ignore")

OBSERVATION = ["observation"]

# Those that take Python objects where YAML has text.
BY_HAND: dict[str, Callable[[], Any]] = {
    "ActionTokenizerTransform": lambda: tr.ActionTokenizerTransform(UniformActionTokenizer(256, low=-1.0, high=1.0)),
    "BatchSizeTransform": lambda: tr.BatchSizeTransform(reshape_fn=lambda data: data.reshape(-1)),
    "ConditionalSkip": lambda: tr.ConditionalSkip(lambda data: data["action"] == 1),
    "GAE": lambda: GAE(gamma=0.99, lmbda=0.95, value_network=None),
    "TerminateTransform": lambda: tr.TerminateTransform(lambda data: data["observation"][..., :1] > 2),
    "UnaryTransform square": lambda: tr.UnaryTransform(OBSERVATION, OBSERVATION, fn=lambda x: x * x + 1),
    "UnaryTransform tanh": lambda: tr.UnaryTransform(OBSERVATION, OBSERVATION, fn=lambda x: 2 * x.tanh()),
}


def as_tensordict(arrays: Arrays, batch_size: tuple[int, ...]) -> Any:
    return TensorDict({oracle.parse_key(key): torch.from_numpy(value) for key, value in arrays.items()}, batch_size)


class Idle(oracle.Playback):  # type: ignore[misc]
    """Shows the same step for ever."""

    def _step(self, data: Any) -> Any:
        return self.rows[0]["next"].copy()


def _idle_env(work: Workload, declared: dict[str, Any]) -> Any:
    data = as_tensordict(work.data(), work.batch)
    recording = data.exclude("reward", "done")
    recording["next"] = data.exclude("action")
    if "reward" not in data.keys():
        recording["next", "reward"] = torch.zeros(work.envs, 1)
    if "action" not in data.keys():
        recording["action"] = torch.zeros(work.envs, 1)
    return Idle(recording.unsqueeze(-1), declared)


def _copying(call: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda data: call(data).apply(lambda x: x.clone(memory_format=torch.contiguous_format))


def _live(work: Workload, transform: Any, declared: dict[str, Any], stack: ExitStack) -> Loop:
    entry, base = work.entry, _idle_env(work, declared)
    env = TransformedEnv(base, transform, auto_unwrap=False)
    stack.callback(env.close)  # The transform has only a weak reference to it.
    before, step = env.rand_action(env.reset()), as_tensordict(work.data(), work.batch).exclude("action")
    finish = _copying if entry.views and not work.as_view else lambda call: call
    if entry.name == "MultiAction":
        before["action"] = torch.zeros(work.envs, 4, 3)
    if entry.phase == "env step":
        return prepared(before.copy, env._step)
    if entry.phase == "inverse":
        return prepared(before.select(*env.action_keys).copy, finish(transform._inv_call))
    if not work.layout.resets:
        return prepared(step.copy, finish(lambda data: transform._step(before, data)))
    request = before.copy().set("_reset", step["done"].clone())
    fresh = step.exclude("reward").update(base.full_done_spec.zero())
    return prepared(
        lambda: (step.copy(), request.copy(), fresh.copy()),
        lambda given: (transform._step(before, given[0]), transform._reset(*given[1:])),
    )


def _slices(batch: Any) -> Loop:
    sampler = SliceSampler(slice_len=4, traj_key=("collector", "traj_ids"))
    return repeated(ReplayBuffer(storage=TensorStorage(batch.reshape(-1)), sampler=sampler, batch_size=256).sample)


def loop(work: Workload, stack: ExitStack) -> Loop:
    config = yaml.load(work.yaml(for_torchrl=True), oracle.Loader)
    if work.entry.name == "SliceSampler":
        return _slices(as_tensordict(work.data(), work.batch))
    if work.entry.title in BY_HAND:
        transform = BY_HAND[work.entry.title]()
    else:
        transform = oracle.build(config["transforms"], torch.Size(work.batch), stock=True)[0]
        transform.reset_parent()
    if not work.stored:
        return _live(work, transform, config["spec"], stack)
    batch = as_tensordict(work.data(), work.batch)
    batch.names = [None, "time"]
    if work.entry.name == "NextStateReconstructor":
        batch = batch.reshape(-1)
    return prepared(batch.copy, transform.inv if work.entry.phase == "apply inverse" else transform)
