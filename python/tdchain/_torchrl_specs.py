"""TorchRL's keys and specs, in terms of a chain's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torchrl import data

from tdchain._spec import Spec


def dotted(key: str | tuple[str, ...]) -> str:
    return key if isinstance(key, str) else ".".join(key)


def nested(key: str) -> tuple[str, ...]:
    return tuple(key.split("."))


def array_specs(composite: Any) -> Iterator[tuple[str, Any]]:
    items = composite.items(True, True) if composite is not None else ()
    return ((dotted(key), spec) for key, spec in items if not isinstance(spec, data.NonTensor))


def spec_from_torchrl(spec: Any, batch_rank: int) -> Spec:
    dtype, shape = str(spec.dtype).removeprefix("torch."), tuple(spec.shape[batch_rank:])

    def per_env(values: Any) -> Any:
        return values.expand(spec.shape).reshape(-1, *shape).double().cpu().numpy()

    if isinstance(spec, data.Bounded):
        return Spec(dtype, shape, "bounded", per_env(spec.space.low).min(0), per_env(spec.space.high).max(0))
    if isinstance(spec, data.MultiCategorical):
        return Spec(dtype, shape, "multi_categorical", n=per_env(spec.nvec).max(0))
    if isinstance(spec, data.OneHot) and not isinstance(spec, data.MultiOneHot):
        return Spec(dtype, shape, "one_hot", n=shape[-1])
    if isinstance(spec, data.Binary | data.MultiOneHot) or spec.dtype == torch.bool:
        return Spec(dtype, shape, "binary")
    if isinstance(spec, data.Categorical) and spec.n > 0:
        return Spec(dtype, shape, "categorical", n=spec.n)
    return Spec(dtype, shape)


def spec_to_torchrl(spec: Spec, batch_size: tuple[int, ...], device: Any) -> Any:
    common = {"shape": torch.Size(batch_size + spec.shape), "dtype": getattr(torch, spec.dtype), "device": device}
    if spec.kind == "one_hot":
        return data.OneHot(spec.shape[-1], **common)
    if spec.kind == "multi_categorical":
        return data.MultiCategorical(torch.tensor(np.broadcast_to(spec.n, spec.shape).copy()), **common)
    if spec.kind in ("categorical", "binary"):
        return data.Categorical(2 if spec.kind == "binary" else int(np.max(spec.n)), **common)
    if spec.kind == "unbounded":
        return data.Unbounded(**common)
    return data.Bounded(*(torch.tensor(bound).expand(common["shape"]) for bound in spec.bounds()), **common)


def drop_empty(composite: Any) -> None:
    for name, part in list(composite.items()):
        if isinstance(part, data.Composite):
            drop_empty(part)
            if not len(part.keys()):
                del composite[name]
