"""Gymnasium's spaces and values, in terms of a chain's keys."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from tdchain._chain import Chain, Data, Result, lookup
from tdchain._errors import ArgumentError, LayoutError
from tdchain._spec import Spec

Space: TypeAlias = spaces.Space[Any]
FLAGS = ("terminated", "truncated", "done")
BOOKKEEPING = (*FLAGS, "reward", "step_count", "traj_count", "is_init")


def autoreset_mode(envs: VectorEnv[Any, Any, Any]) -> AutoresetMode:
    """The attribute comes first, since all vector envs of one class write their mode to the same metadata."""
    stated = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(envs, "autoreset_mode", getattr(envs.unwrapped, "autoreset_mode", stated)))


def spec_of(space: Space, key: str) -> Spec:
    dtype, shape = str(space.dtype), space.shape or ()
    if isinstance(space, spaces.Box):
        return Spec(dtype, shape, "bounded", space.low, space.high)
    if isinstance(space, spaces.MultiBinary):
        return Spec(dtype, shape, "binary")
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise LayoutError(f'"{key}" is a {type(space).__name__} space, which is no array of a fixed shape')
    n = space.n if isinstance(space, spaces.Discrete) else space.nvec
    if np.any(space.start):
        return Spec(dtype, shape, "bounded", space.start, space.start + n - 1)
    return Spec(dtype, shape, "multi_categorical" if shape else "categorical", n=n)


def space_of(spec: Spec) -> Space:
    dtype: Any = np.dtype(spec.dtype)
    if spec.kind in ("categorical", "multi_categorical") and dtype.kind in "iu":
        if not spec.shape:
            return spaces.Discrete(int(np.max(spec.n)), dtype=dtype)
        return spaces.MultiDiscrete(np.broadcast_to(spec.n, spec.shape), dtype=dtype)
    if spec.kind == "binary" and spec.shape and dtype == np.int8:
        return spaces.MultiBinary(spec.shape)
    return spaces.Box(*spec.bounds(), spec.shape, dtype)


class Layout:
    """Where a space's arrays are among a chain's keys. It is one key, or has a layout for each part."""

    def __init__(self, space: Space, key: str) -> None:
        self.space, self.key = space, key
        self.parts: dict[Any, Layout] | None = None
        self._is_scalar = isinstance(space, spaces.Discrete)
        if isinstance(space, spaces.Dict | spaces.Tuple):
            parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
            self.parts = {name: Layout(part, f"{key}.{name}" if key else str(name)) for name, part in parts}

    def leaves(self) -> Iterator["Layout"]:
        if self.parts is None:
            yield self
        else:
            for part in self.parts.values():
                yield from part.leaves()

    def specs(self) -> dict[str, Spec]:
        return {leaf.key: spec_of(leaf.space, leaf.key) for leaf in self.leaves()}

    def scatter(self, value: Any) -> Result:
        """A value of the space, or a batch of them, by dotted key."""
        if self.parts is None:
            return {self.key: np.asarray(value, self.space.dtype)}
        return {key: array for name, part in self.parts.items() for key, array in part.scatter(value[name]).items()}

    def gather(self, result: Data, env: Any = ...) -> Any:
        """A copy of the value in a chain's result, or of one env's."""
        if self.parts is None:
            array = np.array(lookup(result, self.key)[env])
            return array[()] if self._is_scalar else array
        values = {name: part.gather(result, env) for name, part in self.parts.items()}
        return tuple(values.values()) if isinstance(self.space, spaces.Tuple) else values


def _nest(leaves: Mapping[str, Space]) -> spaces.Dict:
    groups: dict[str, Any] = {}
    for key, space in leaves.items():
        name, _, rest = key.partition(".")
        groups[name] = groups.get(name, {}) | {rest: space} if rest else space
    return spaces.Dict({name: _nest(part) if isinstance(part, dict) else part for name, part in groups.items()})


def _layout(keys: str | Iterable[str], specs: Mapping[str, Spec], chain: Chain, inner: Layout | None) -> Layout:
    """The layout of one key or of several. What the chain leaves alone keeps the space that it had."""
    before = chain.input_spec
    known = {leaf.key: leaf.space for leaf in inner.leaves()} if inner else {}
    leaves = {}
    for key in [keys] if isinstance(keys, str) else keys:
        if key not in specs:
            raise ArgumentError(f'the chain has no output "{key}" (have: {", ".join(specs)})')
        leaves[key] = known[key] if key in known and specs[key] == before[key] else space_of(specs[key])
    if isinstance(keys, str):
        return Layout(leaves[keys], keys)
    if inner and inner.parts is not None and leaves.keys() == known.keys():
        return Layout(_refill(inner, leaves), inner.key)
    return Layout(_nest(leaves), "")


def _refill(layout: Layout, leaves: Mapping[str, Space]) -> Space:
    if layout.parts is None:
        return leaves[layout.key]
    parts = {name: _refill(part, leaves) for name, part in layout.parts.items()}
    return spaces.Tuple(parts.values()) if isinstance(layout.space, spaces.Tuple) else spaces.Dict(list(parts.items()))


def _default_keys(keys: list[str], inner: Layout | None) -> str | list[str]:
    """A plain array stays one, and so does what the chain has joined into one."""
    if inner and inner.parts is None and inner.key in keys:
        return inner.key
    kept = inner and inner.parts is not None and any(leaf.key in keys for leaf in inner.leaves())
    return keys[0] if len(keys) == 1 and not kept else keys


def _is_bookkeeping(key: str) -> bool:
    name = key.rpartition(".")[2]
    return name in BOOKKEEPING or name.startswith("episode_")


class PolicySide:
    """How the outputs of a bound chain divide into Gymnasium's observation and info, and the policy's actions."""

    def __init__(
        self,
        chain: Chain,
        chosen: str | Sequence[str] | None,
        observations: Layout | None = None,
        actions: Layout | None = None,
    ) -> None:
        outputs, policy = chain.output_spec, chain.action_spec
        for key in ("reward", "terminated"):
            if key not in outputs:
                raise LayoutError(f'Gymnasium needs the output "{key}" (have: {", ".join(outputs)})')
        given = {leaf.key for leaf in observations.leaves()} if observations else ()
        if chosen is None:
            chosen = _default_keys([key for key in outputs if key in given or not _is_bookkeeping(key)], observations)
        self.observations = _layout(chosen, outputs, chain, observations)
        self.actions = _layout(_default_keys(list(policy), actions), policy, chain, actions)
        shown = {"reward", *FLAGS, *(leaf.key for leaf in self.observations.leaves())}
        self.info_keys = [key for key in outputs if key not in shown]


def bind(chain: Chain, observations: Layout, actions: Layout, batch_size: tuple[int, ...]) -> None:
    """Bind `chain` to what a Gymnasium env gives and takes, unless it is bound already."""
    if chain.bound:
        return
    specs = {"reward": Spec("float64"), "terminated": Spec("bool"), "truncated": Spec("bool")}
    for layout in (observations, actions):
        for key, spec in layout.specs().items():
            if key in specs or key == "done":
                raise LayoutError(f'the observation "{key}" has a name that the chain needs for something else')
            chain.set_role(key, "action" if layout is actions else "observation")
            specs[key] = spec
    chain.bind_spec(specs, batch_size)
