"""TorchRL's transforms. Ours have their names and arguments, so our tables say what to read from each."""

import enum
import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torchrl import envs

from tdchain import _core
from tdchain._draft import Draft
from tdchain._errors import ConfigError
from tdchain._torchrl_specs import array_specs, dotted, spec_from_torchrl

# Arguments that TorchRL does not keep under their own name, with or without an underscore in front.
_KEPT_AS: dict[str, Callable[[Any], Any]] = {
    "ActionMask.action_key": lambda t: t.in_keys[0],
    "ActionMask.mask_key": lambda t: t.in_keys[1],
    "ActionScaling.loc": lambda t: t.loc if t._explicit else None,
    "ActionScaling.scale": lambda t: t.scale if t._explicit else None,
    "ActionTokenizerTransform.in_key": lambda t: t._action_key,
    "ActionTokenizerTransform.out_key": lambda t: t._token_key,
    "CatTensors.out_key": lambda t: t.out_keys[0],
    "CatTensors.sort": lambda t: not t.in_keys,  # Those that it knows are in their final order.
    "DiscreteActionProjection.action_key": lambda t: t.in_keys_inv[0],
    "DiscreteActionProjection.include_forward": lambda t: bool(t.in_keys),
    "EndOfLifeTransform.eol_attribute": lambda t: t.eol_attribute[-1],  # Ours reads a key, not an emulator.
    "FlattenAction.action_shape": lambda t: next(iter(t._unflatten_shapes.values()), None),
    "FlattenObservation.allow_positive_dim": lambda t: max(t._first_dim, t._last_dim) >= 0,
    "NextStateReconstructor.fill_value": lambda t: None if math.isnan(t.fill_value) else t.fill_value,
    "Reward2GoTransform.out_keys": lambda t: t.out_keys_inv,
    "SelectTransform.keep_dones": lambda t: t.keep_done_keys,
    "SelectTransform.keep_rewards": lambda t: t.keep_reward_keys,
    "Stack.allow_positive_dim": lambda t: t.dim >= 0,
    "Stack.in_key_inv": lambda t: next(iter(t.in_keys_inv), None),
    "Stack.out_key": lambda t: t.out_keys[0],
    "SuccessReward.reward_key": lambda t: t.out_keys[0],
    "SuccessReward.success_key": lambda t: t.in_keys[0],
    "TensorDictPrimer.default_value": lambda t: _flat(t.default_value),
    "TensorDictPrimer.primers": lambda t: _spec_entries(t.primers),
    "TimeMaxPool.T": lambda t: t.buffer_size,
    "TrajCounter.out_key": lambda t: t.out_keys[0],
    "TrajCounter.repeats": lambda t: t.repeats or None,
    "VecNorm.new_api": lambda t: None,  # With it, the constructor gives a VecNormV2.
    "gSDENoise.shape": lambda t: t.primers["_eps_gSDE"].shape[: -2 if t.random else -1] or None,
}
_KEY_LISTS = ("in_keys", "out_keys", "in_keys_inv", "out_keys_inv")
# Arguments about where a value is kept, which make no difference to it.
_IMMATERIAL = {"lock", "shared_data", "shared_td", "single_default_value"}


def _flat(values: Any) -> Any:
    if not isinstance(values, Mapping):
        return values
    return {dotted(key): value for key, value in values.items()}


def _spec_entries(composite: Any) -> dict[str, Any]:
    """A spec in the notation of `spec:`."""
    entries: dict[str, dict[str, Any]] = {}
    for key, theirs in array_specs(composite):
        spec = spec_from_torchrl(theirs, len(composite.shape))
        entries[key] = {"type": spec.kind, "dtype": spec.dtype, "shape": spec.shape}
        if spec.kind == "bounded":
            entries[key] |= {"low": spec.low, "high": spec.high}
        elif spec.kind not in ("unbounded", "binary"):
            entries[key]["n"] = spec.n
    return entries


def _read(transform: Any, name: str) -> Any:
    if kept := _KEPT_AS.get(f"{type(transform).__name__}.{name}"):
        return kept(transform)
    # A property may go by the env, as `dim` adds its batch dims; what lies behind it is the argument as given.
    if f"_{name}" in vars(transform) or name in _KEY_LISTS:
        return vars(transform).get(f"_{name}")
    if not hasattr(transform, name):
        raise ConfigError(f"it does not keep its {name}")
    return getattr(transform, name)


def _plain(name: str, value: Any) -> Any:
    if torch.nn.parameter.is_lazy(value):
        raise ConfigError(f"its {name} has not been initialised")
    if callable(value):
        raise ConfigError(f"its {name} is Python code")
    if isinstance(value, enum.Enum):
        return value.name.lower().replace("_", "-")
    if isinstance(value, torch.dtype | torch.device):
        return str(value).removeprefix("torch.")
    if "keys" in name and not isinstance(value, str | bool):
        return [dotted(key) for key in value]
    if "key" in name and not isinstance(value, bool):
        return dotted(value)
    if isinstance(value, Mapping):
        return {key: _plain(name, item) for key, item in value.items()}
    return [_plain(name, item) for item in value] if isinstance(value, list | tuple) else value


def _arguments(transform: Any) -> dict[str, Any]:
    try:
        defaults = _core._parameters(type(transform).__name__)
    except ConfigError:
        raise ConfigError("tdchain has no such transform") from None
    arguments = {}
    for name, theirs in list(inspect.signature(type(transform).__init__).parameters.items())[1:]:
        if defaults.get(name) is not None:
            if (value := _read(transform, name)) is not None:
                arguments[name] = _plain(name, value)
        elif name in defaults or name in _IMMATERIAL or theirs.kind in (theirs.VAR_POSITIONAL, theirs.VAR_KEYWORD):
            continue
        elif _read(transform, name) not in (theirs.default, []):
            raise ConfigError(f"tdchain has nothing for its {name}")

    def says_nothing(name: str) -> bool:
        if name not in _KEY_LISTS or "in_keys" not in arguments:
            return False
        default = defaults[name]
        return arguments[name] == (arguments.get(default.removeprefix("as ")) if default else [])

    return {name: value for name, value in arguments.items() if name == "in_keys" or not says_nothing(name)}


def _add_statistics(draft: Draft, norm: Any) -> None:
    """The loc and scale that TorchRL reports become the mean and the deviation."""
    name = type(norm).__name__
    draft.note_frozen(norm, norm.frozen)
    if (norm._loc if name == "VecNormV2" else norm._td) is None:
        if draft.wants_state:
            raise ConfigError("it has no statistics yet; run it first, or give no path for the state")
        return
    try:
        loc, scale = norm.loc, norm.scale
    except TypeError:  # VecNorm makes a key's sums when it first sees the key.
        raise ConfigError("it has not seen all of its keys yet") from None
    for key in norm.in_keys:
        mean, variance, per_env = loc[key], scale[key].double() ** 2, False
        if name == "VecNorm":
            *group, last = [key] if isinstance(key, str) else key
            count = weight = norm._td.get((*group, f"{last}_count")).reshape(())
        else:
            count, per_env = norm._count[key].double(), not norm.reduce_batch_dims
            weight = count if norm.decay == 1 else 1 - norm.decay**count
        if not count.any():  # TorchRL reports 0 / 0.
            mean = variance = torch.zeros_like(mean)
        if per_env:
            mean, variance = (x.reshape(-1, *x.shape[loc.ndim :]) for x in (mean, variance))
        draft.add_moments(name, dotted(key), mean, variance, count, weight, per_env)


def _members(transform: Any) -> Iterator[Any]:
    if type(transform) is envs.Compose:
        for member in transform:
            yield from _members(member)
    else:
        yield transform


def _simulator_spec(transform: Any) -> dict[str, Any]:
    """The spec of the actions, by whose bounds and counts some transforms go."""
    env = getattr(transform, "container", None)
    return _spec_entries(env.base_env.full_action_spec) if isinstance(env, envs.TransformedEnv) else {}


def from_torchrl(draft: Draft, source: Any) -> None:
    transform = source.transform if isinstance(source, envs.TransformedEnv) else source
    if spec := _simulator_spec(transform):
        draft.settings["spec"] = spec
    for member in filter(draft.wants, _members(transform)):
        with draft.blaming(member):
            if not isinstance(member, envs.Transform) or not type(member).__module__.startswith("torchrl."):
                raise ConfigError("it is none of TorchRL's own transforms")
            draft.add(type(member).__name__, **_arguments(member))
            if isinstance(member, envs.VecNorm | envs.VecNormV2):
                _add_statistics(draft, member)
