"""The rows of the operations on dictionaries, beside tensordict. Python has dicts instead, and so no rows."""

import ctypes as c
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from all.case import Case, Traffic
from all.layouts import MANY_KEYS, NARROW, RESET_SHARE, WIDE, Layout, array, flags, images, many_keys
from all.native import Build, Pointer
from timing import Loop, repeated

JOINED, STEPS = 8, 16
# TorchRL takes ten seconds to split the steps of 16,384 envs.
ROLLOUTS = tuple(Layout((width,), envs=(1, 64, 1024)) for width in (3, 37))
BY_KEY = (Layout((3,), keys=8, envs=(64,)), Layout((3,), keys=2000, envs=(64,)))
BY_VALUE = (
    NARROW,
    WIDE,
    Layout((37,), "float16"),
    Layout((37,), memory="strided"),
    images("uint8", True)[0],
    MANY_KEYS,
)


@dataclass(frozen=True)
class Operation:
    name: str
    """Its loop in dict_loops.c."""
    peer: Callable[[Any], object]
    layouts: tuple[Layout, ...] = BY_KEY
    moves: tuple[float, float] | None = None
    """How many times the dictionary's size it reads and writes."""
    steps: int = 1


def _set_and_remove(o: Any) -> None:
    o.dict.set(("next", "extra"), o.places).del_(("next", "extra"))


OPERATIONS = [
    Operation("build", lambda o: o.type(o.leaves, o.dict.batch_size)),
    Operation("get", lambda o: o.dict.get(o.keys[0])),
    Operation("set_and_remove", _set_and_remove),
    Operation("rename_and_back", lambda o: o.dict.rename_key_(o.keys[0], "moved").rename_key_("moved", o.keys[0])),
    Operation("list_after_edit", lambda o: (_set_and_remove(o), list(o.dict.keys(True, True)))),  # type: ignore[func-returns-value]
    Operation("describe", lambda o: repr(o.dict)),
    Operation("share", lambda o: o.dict.copy()),
    Operation("select", lambda o: o.dict.select(*o.keys)),
    Operation("exclude", lambda o: o.dict.exclude(*o.keys)),
    Operation("update", lambda o: o.dict.update(o.twin)),
    Operation("flatten_keys", lambda o: o.dict.flatten_keys("/")),
    Operation("unflatten_keys", lambda o: o.dict["next"].unflatten_keys("_")),
    Operation("step_mdp", lambda o: o.torchrl.envs.step_mdp(o.dict)),
    Operation("index", lambda o: o.dict[-1]),
    Operation("slice", lambda o: o.dict[::2]),
    Operation("reshape", lambda o: o.dict.reshape(-1)),
    Operation("permute", lambda o: o.dict.permute(1, 0)),
    Operation("squeeze", lambda o: o.dict.squeeze(1)),
    Operation("unsqueeze", lambda o: o.dict.unsqueeze(0)),
    Operation("expand", lambda o: o.dict.expand(len(o.dict), 5)),
    Operation("split", lambda o: o.dict.split(len(o.dict) // 2)),
    Operation("unbind", lambda o: o.dict.unbind(1)),
    Operation("to", lambda o: o.dict.to("cpu")),
    Operation("clone", lambda o: o.dict.clone(), BY_VALUE, (1, 1)),
    Operation("set_in_place", lambda o: o.dict.set_(o.keys[0], o.twin[o.keys[0]]), BY_VALUE[:-1], (1, 1)),
    Operation("update_in_place", lambda o: o.dict.update_(o.twin), BY_VALUE, (1, 1)),
    Operation("cat", lambda o: o.torch.cat(o.joined, 0), BY_VALUE, (2, JOINED)),
    Operation("stack", lambda o: o.torch.stack(o.joined, 0), BY_VALUE, (2, JOINED)),
    Operation("stack_last", lambda o: o.torch.stack(o.joined, -1), BY_VALUE, (2, JOINED)),
    Operation("take", lambda o: o.dict[o.list], BY_VALUE, (1, 1)),
    Operation("gather", lambda o: o.dict.gather(0, o.places), BY_VALUE, (1, 1)),
    Operation("masked_select", lambda o: o.dict[o.mask], BY_VALUE, (RESET_SHARE, RESET_SHARE)),
    Operation("masked_assign", lambda o: o.dict.__setitem__(o.mask, o.chosen), BY_VALUE, (RESET_SHARE, RESET_SHARE)),
    Operation("masked_fill", lambda o: o.dict.masked_fill_(o.mask, 1), BY_VALUE, (0, RESET_SHARE)),
    Operation("where", lambda o: o.dict.where(o.mask, o.twin), BY_VALUE, (1, 1)),
    Operation("split_trajectories", lambda o: o.split_trajectories(o.dict), ROLLOUTS, (1, 1.3), STEPS),
    Operation("trajectory_lengths", lambda o: o.done.nonzero()[:, 0].diff(), (NARROW,), steps=STEPS),
    Operation("unique_consecutive", lambda o: o.done.unique_consecutive(return_counts=True), (NARROW,), steps=STEPS),
]


class Operands(c.Structure):
    _fields_ = (*((name, Pointer) for name in ("dict", "twin", "chosen", "choices", "keys")), ("num_keys", c.c_size_t))


class Data:
    """The arrays of an operation's operands, for either side."""

    def __init__(self, operation: Operation, layout: Layout, envs: int) -> None:
        batch = (envs, operation.steps)
        keys = [
            f"next.{key.replace('.', '_') if operation.name == 'unflatten_keys' else key}"
            for key in many_keys(layout.keys)
        ]
        mask, order = flags(batch, RESET_SHARE)[..., 0], np.random.default_rng(0).permutation(envs)
        chosen = (int(mask.sum()),)
        self.keys = keys[::2]
        self.dicts = {
            name: ({key: array(size, layout) for key in keys}, size)
            for name, size in {"dict": batch, "twin": batch, "chosen": chosen}.items()
        }
        self.dicts["choices"] = {"mask": mask, "list": order, "places": order[:, None]}, (envs,)
        if operation.steps > 1:
            self.dicts["dict"][0]["next.done"] = flags(batch, 0.02)


def _in_c(build: Build, operation: Operation, layout: Layout, envs: int, stack: ExitStack) -> Loop:
    data = Data(operation, layout, envs)
    keys = (c.c_char_p * len(data.keys))(*(key.encode() for key in data.keys))
    stack.callback(len, keys)
    dicts = (build.dict(stack, *pair) for pair in data.dicts.values())
    return build.loop(f"dict_{operation.name}", c.byref(Operands(*dicts, c.addressof(keys), len(keys))))


def _in_tensordict(operation: Operation, layout: Layout, envs: int, _: ExitStack) -> Loop:
    import torch
    import torchrl
    from torchrl.collectors.utils import split_trajectories

    from all.torchrl_peers import as_tensordict

    data = Data(operation, layout, envs)
    o = SimpleNamespace(**{name: as_tensordict(*pair) for name, pair in data.dicts.items()})
    vars(o).update(o.choices.items(), torch=torch, torchrl=torchrl, split_trajectories=split_trajectories)
    o.keys, o.type = [tuple(key.split(".")) for key in data.keys], type(o.dict)
    o.leaves, o.joined = dict(o.dict.items(True, True)), [o.dict, o.twin] * (JOINED // 2)
    if operation.steps > 1:
        o.done = o.dict["next", "done"].flatten()
    return repeated(lambda: operation.peer(o))


def _floor(build: Build, moves: tuple[float, float], size: int, stack: ExitStack) -> Loop:
    return build.floor(stack, Traffic(moves[0] * size, moves[1] * size))


def case(build: Build, operation: Operation, layout: Layout, envs: int) -> Case:
    row = Case(f"dict {operation.name} {layout}", envs, {"c": partial(_in_c, build, operation, layout, envs)})
    row.peer = "tensordict", partial(_in_tensordict, operation, layout, envs)
    if operation.moves:
        size = layout.elements(envs) * operation.steps * np.dtype(layout.dtype).itemsize
        row.floor = partial(_floor, build, operation.moves, size)
        row.held_to_floor = layout.is_large(envs) and layout.keys == 1  # Small leaves are bound by their keys.
    return row


def cases(build: Build) -> Iterator[Case]:
    for operation in OPERATIONS:
        for layout in operation.layouts:
            for envs in layout.envs:
                yield case(build, operation, layout, envs)
