"""A chain as a TorchRL transform."""

from collections.abc import Collection, Mapping
from typing import Any, Self

import torch
from torchrl.envs import Transform

from tdchain._chain import Chain, Data, Result, Role, as_chain, leaves
from tdchain._config import Config
from tdchain._errors import ArgumentError
from tdchain._spec import Spec
from tdchain._torchrl_specs import array_specs, dotted, drop_empty, nested, spec_from_torchrl, spec_to_torchrl
from tensordict import TensorDictBase

__all__ = ["ChainTransform"]

_ROLES: dict[str, Role] = {
    "full_observation_spec": "observation",
    "full_reward_spec": "reward",
    "full_done_spec": "flag",
}


def _tensors(tensordict: TensorDictBase, keys: Collection[str] | None = None) -> Result:
    items = ((dotted(key), value) for key, value in tensordict.items(True, True))
    return {key: value for key, value in items if torch.is_tensor(value) and (keys is None or key in keys)}


def _write(tensordict: TensorDictBase, given: Data, result: Data) -> TensorDictBase:
    """Put what a chain made of `given` in its place."""
    made = dict(leaves(result))
    if dropped := given.keys() - made.keys():
        tensordict = tensordict.exclude(*map(nested, dropped))
        tensordict.filter_empty_()
    for key, value in made.items():
        tensordict.set(nested(key), torch.as_tensor(value))
    return tensordict


class ChainTransform(Transform):  # type: ignore[misc]
    """Takes the place of a `Compose`, in a `TransformedEnv` or in a replay buffer.

    Two transforms around the same `Chain`, one in an env and one in a buffer, share its statistics.
    """

    def __init__(self, chain: Chain | Config) -> None:
        super().__init__()
        self.chain = as_chain(chain)
        self._inputs: dict[str, Spec] = {}  # The chain's, once the transform is in an env.
        self._actions: dict[str, Spec] = {}

    def clone(self) -> Self:
        """The clone starts from the same statistics, and has episodes of its own."""
        clone = super().clone()
        clone.chain, clone._inputs, clone._actions = self.chain.unbound_copy(), {}, {}
        return clone

    def get_extra_state(self) -> Result:
        """The statistics, for `state_dict`."""
        try:
            return {key: torch.from_numpy(array) for key, array in leaves(self.chain.statistics())}
        except ArgumentError:  # It has not run yet.
            return {}

    def set_extra_state(self, state: Data) -> None:
        if state:
            self.chain.load_statistics(state)

    # ---- In an env ----

    def _bind(self) -> None:
        if self._inputs:
            return
        env = self.parent
        if not self.chain.bound:
            groups = [(role, env.output_spec[name]) for name, role in _ROLES.items()]
            groups.append(("action", env.full_action_spec))
            specs = {}
            for role, composite in groups:
                for key, spec in array_specs(composite):
                    self.chain.set_role(key, role)
                    specs[key] = spec_from_torchrl(spec, len(env.batch_size))
            self.chain.autoreset = "disabled"
            self.chain.bind_spec(specs, tuple(env.batch_size))
        self._inputs, self._actions = self.chain.input_spec, self.chain.action_spec

    def _rewrite(self, composite: Any, specs: Mapping[str, Spec]) -> Any:
        """`composite` with exactly these arrays. Those that the chain leaves alone keep their spec."""
        composite = composite.clone()
        before = dict(array_specs(composite))
        for key in before.keys() - specs.keys():
            del composite[nested(key)]
        drop_empty(composite)
        for key, spec in specs.items():
            if key not in before or spec != self._inputs[key]:
                composite[nested(key)] = spec_to_torchrl(spec, tuple(composite.shape), composite.device)
        return composite

    def transform_output_spec(self, output_spec: Any) -> Any:
        self._bind()
        output_spec, outputs = output_spec.clone(), self.chain.output_spec
        for name, role in _ROLES.items():
            chosen = {key: spec for key, spec in outputs.items() if self.chain.role(key) == role}
            output_spec[name] = self._rewrite(output_spec[name], chosen)
        return output_spec

    def transform_input_spec(self, input_spec: Any) -> Any:
        self._bind()
        input_spec = input_spec.clone()
        input_spec["full_action_spec"] = self._rewrite(input_spec["full_action_spec"], self._actions)
        return input_spec

    def _reset(self, tensordict: TensorDictBase, tensordict_reset: TensorDictBase) -> TensorDictBase:
        self._bind()
        envs = None
        for key in self.parent.reset_keys:
            if (mask := tensordict.get(key, None)) is not None:
                rows = mask.reshape(*tensordict.batch_size, -1).any(-1)
                envs = rows if envs is None else envs | rows
        given = _tensors(tensordict_reset, self._inputs)
        return _write(tensordict_reset, given, self.chain.reset(given, envs))

    def _step(self, tensordict: TensorDictBase, next_tensordict: TensorDictBase) -> TensorDictBase:
        given = _tensors(next_tensordict, self._inputs)
        return _write(next_tensordict, given, self.chain.step(given, tensordict.get("_step", None)))

    def _inv_call(self, tensordict: TensorDictBase) -> TensorDictBase:
        if self.parent is None:
            return self._apply_stored(tensordict, inverse=True)
        self._bind()
        given = _tensors(tensordict, self._actions)
        return (
            _write(tensordict, given, self.chain.inverse(given, tensordict.get("_step", None))) if given else tensordict
        )

    # ---- In a replay buffer ----

    def forward(self, tensordict: TensorDictBase) -> TensorDictBase:
        return self._apply_stored(tensordict, inverse=False)

    def _apply_stored(self, tensordict: TensorDictBase, inverse: bool) -> TensorDictBase:
        given, names = _tensors(tensordict), tensordict.names
        time_dim = names.index("time") if "time" in names else -1
        result = self.chain.apply(
            given, batch_dims=tensordict.batch_dims, time_dim=time_dim, inverse=inverse, copy=False
        )
        return _write(tensordict, given, result)
