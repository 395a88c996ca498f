"""Chains around Gymnasium's environments, and C simulators as Gymnasium's. docs/python.md has the rules."""

from collections.abc import Sequence
from typing import Any, SupportsFloat, TypeAlias

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from tdchain import _spaces
from tdchain._chain import Autoreset, Chain, Data, FilePath, Result, as_chain, lookup
from tdchain._config import Config
from tdchain._env import Env
from tdchain._errors import ArgumentError, SimulatorError

__all__ = ["Simulator", "VectorWrapper", "Wrapper"]

Info: TypeAlias = dict[str, Any]
Mask: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = str | Sequence[str] | None

_AUTORESET: dict[AutoresetMode, Autoreset] = {
    AutoresetMode.DISABLED: "disabled",
    AutoresetMode.NEXT_STEP: "next_step",
    AutoresetMode.SAME_STEP: "same_step",
}


def _layouts(observations: _spaces.Space, actions: _spaces.Space, key: str) -> tuple[_spaces.Layout, _spaces.Layout]:
    at_root = isinstance(observations, gymnasium.spaces.Dict)
    return _spaces.Layout(observations, "" if at_root else key), _spaces.Layout(actions, "action")


class Wrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """One env behind `chain`.

    A plain observation goes in as `key`, and the entries of a Dict under their own names. `observation` names the
    output, or lists the outputs, that the policy sees; the others go into the info.
    """

    def __init__(
        self, env: gymnasium.Env[Any, Any], chain: Chain | Config, *, key: str = "observation", observation: Keys = None
    ) -> None:
        self.chain = as_chain(chain)
        gymnasium.utils.RecordConstructorArgs.__init__(self, chain=self.chain.yaml, key=key, observation=observation)
        gymnasium.Wrapper.__init__(self, env)
        self._observations, self._actions = _layouts(env.observation_space, env.action_space, key)
        if self.chain.autoreset != "disabled":
            self.chain.autoreset = "disabled"
        _spaces.bind(self.chain, self._observations, self._actions, ())
        self._policy = _spaces.PolicySide(self.chain, observation, self._observations, self._actions)
        self.observation_space, self.action_space = self._policy.observations.space, self._policy.actions.space

    def _info(self, result: Data, info: Info) -> Info:
        return info | {key: lookup(result, key).copy()[()] for key in self._policy.info_keys}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self.chain.seed(seed)
        self.chain.reset(self._observations.scatter(observation), copy=False)
        result = self.chain.output(copy=False)
        return self._policy.observations.gather(result), self._info(result, info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        command = self.chain.inverse(self._policy.actions.scatter(action), copy=False)
        observation, reward, terminated, truncated, info = self.env.step(self._actions.gather(command))
        data = self._observations.scatter(observation) | _outcome(reward, terminated, truncated, ())
        result = self.chain.step(data, copy=False)
        outcome = float(result["reward"]), bool(result["terminated"]), bool(result["truncated"])
        return self._policy.observations.gather(result), *outcome, self._info(result, info)


def _outcome(reward: Any, terminated: Any, truncated: Any, shape: tuple[int, ...]) -> Result:
    return {
        "reward": np.asarray(reward, np.float64).reshape(shape),
        "terminated": np.asarray(terminated, np.bool_).reshape(shape),
        "truncated": np.asarray(truncated, np.bool_).reshape(shape),
    }


def _any(mask: Mask) -> bool:
    return 1 in mask.tobytes()  # A tenth of the cost of any() on a small batch.


def _overlay(base: Info, top: Info, rows: Mask) -> Info:
    """A vector info that has `top`'s entries for `rows` and `base`'s for the other envs."""
    merged = {}
    both = base | top
    for key, value in both.items():
        if key.startswith("_") and key[1:] in both:
            continue
        below = base.get(f"_{key}", key in base) & ~rows
        above = top.get(f"_{key}", key in top) & rows
        if isinstance(value, dict):
            value = _overlay(base.get(key, {}), top.get(key, {}), rows)
        elif key in base and key in top and np.shape(value)[:1] == rows.shape:
            value = np.where(rows.reshape(-1, *[1] * (np.ndim(value) - 1)), value, base[key])
        merged[key], merged[f"_{key}"] = value, below | above
    return merged


class _Episodes(VectorEnv[Any, Any, Any]):
    """Gymnasium's view of a chain's episodes.

    The chain follows the envs that restart by themselves. What is left to do here is to restart those in
    `chain.needs_reset`, at the moment that the autoreset mode calls for.
    """

    chain: Chain

    def _advance(self, actions: Data, envs: Mask | None) -> tuple[Result, Info]:
        """Step the simulator, and the chain for `envs`. The result is a view."""
        raise NotImplementedError

    def _restart(self, envs: Mask | None, seed: Any = None, options: dict[str, Any] | None = None) -> Info:
        """Reset the simulator and the chain."""
        raise NotImplementedError

    def _present(self, policy: _spaces.PolicySide, mode: AutoresetMode) -> None:
        if self.chain.device.startswith("cuda"):
            raise ArgumentError("Gymnasium takes NumPy arrays, so the chain must be on the CPU")
        self._policy, self._mode = policy, mode
        self._due: Mask | None = None  # The envs for which the next step is a filler of our making.
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self.metadata = self.metadata | {"autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = policy.observations.space, policy.actions.space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _with_outputs(self, info: Info, result: Data, rows: Mask) -> Info:
        info = dict(info)
        for key in self._policy.info_keys:
            info[key], info[f"_{key}"] = lookup(result, key).copy(), rows.copy()
        return info

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        envs = options.get("reset_mask") if options else None
        info = self._restart(envs, seed, options)
        self._due = None if envs is None or self._due is None else self._due & ~envs
        result = self.chain.output(copy=False)
        rows = self._everywhere if envs is None else envs
        return self._policy.observations.gather(result), self._with_outputs(info, result, rows)

    def step(self, actions: Any) -> tuple[Any, NDArray[Any], Mask, Mask, Info]:
        due, self._due = self._due, None
        result, info = self._advance(self._policy.actions.scatter(actions), None if due is None else ~due)
        reward = result["reward"].copy().reshape(self.num_envs)
        if due is not None and _any(due):
            info = _overlay(info, self._restart(due), due)
            reward[due] = 0
        terminated = result["terminated"].flatten()
        truncated = result["truncated"].flatten() if "truncated" in result else ~self._everywhere
        if self._mode is AutoresetMode.NEXT_STEP and _any(due := self.chain.needs_reset):
            self._due = due
        elif self._mode is AutoresetMode.SAME_STEP and _any(ended := self.chain.ended):
            info = self._finish(ended, info)
        info = self._with_outputs(info, result, self._everywhere)
        return self._policy.observations.gather(result), reward, terminated, truncated, info

    def _finish(self, ended: Mask, info: Info) -> Info:
        """End episodes as SAME_STEP has it: their last observations and infos move into the info."""
        last = info.get("final_info", {})
        info = {key: value for key, value in info.items() if key.lstrip("_") not in ("final_obs", "final_info")}
        if _any(due := self.chain.needs_reset):
            last, info = _overlay(last, info, due), _overlay(info, self._restart(due), due)
        final = self.chain.final(copy=False)
        observations = np.full(self.num_envs, None, object)
        for env in np.flatnonzero(ended):
            observations[env] = self._policy.observations.gather(final, env)
        last = self._with_outputs(last, final, ended)
        return info | {"final_obs": observations, "_final_obs": ended, "final_info": last, "_final_info": ended.copy()}


class VectorWrapper(_Episodes, gymnasium.vector.VectorWrapper[Any, Any, Any]):
    """A vector env behind `chain`, in whichever autoreset mode the env has. The rest is as for `Wrapper`."""

    def __init__(
        self,
        envs: VectorEnv[Any, Any, Any],
        chain: Chain | Config,
        *,
        key: str = "observation",
        observation: Keys = None,
    ) -> None:
        gymnasium.vector.VectorWrapper.__init__(self, envs)
        self.chain = as_chain(chain)
        mode = _spaces.autoreset_mode(envs)
        if self.chain.autoreset != _AUTORESET[mode]:
            self.chain.autoreset = _AUTORESET[mode]
        self._observations, self._actions = _layouts(envs.single_observation_space, envs.single_action_space, key)
        _spaces.bind(self.chain, self._observations, self._actions, (self.num_envs,))
        self._present(_spaces.PolicySide(self.chain, observation, self._observations, self._actions), mode)
        self._seen: Result = {}  # The env's latest observations.

    def _advance(self, actions: Data, envs: Mask | None) -> tuple[Result, Info]:
        commands = self._actions.gather(self.chain.inverse(actions, copy=False))
        observations, reward, terminated, truncated, info = self.env.step(commands)
        self._seen = self._observations.scatter(observations)
        data = self._seen | _outcome(reward, terminated, truncated, (self.num_envs,))
        final = self._final(info["final_obs"], data["terminated"] | data["truncated"]) if "final_obs" in info else None
        return self.chain.step(data, envs, final=final, copy=False), info

    def _final(self, observations: Any, done: Mask) -> Result:
        final = {key: np.empty_like(array) for key, array in self._seen.items()}
        for env in np.flatnonzero(done):
            for key, array in self._observations.scatter(observations[env]).items():
                final[key][env] = array
        return final

    def _restart(self, envs: Mask | None, seed: Any = None, options: dict[str, Any] | None = None) -> Info:
        # A vector env that does not know reset_mask resets every env, and says nothing.
        others = {} if envs is None else {key: array[~envs].tobytes() for key, array in self._seen.items()}
        options = options if envs is None else (options or {}) | {"reset_mask": envs}
        observations, info = self.env.reset(seed=seed, options=options)
        self._seen = self._observations.scatter(observations)
        if envs is not None and any(self._seen[key][~envs].tobytes() != before for key, before in others.items()):
            raise SimulatorError(
                f"{self.env} changed envs that were not in reset_mask. A partial reset, which a step limit in the "
                "chain also needs, takes a vector env that honours the mask, such as SyncVectorEnv."
            )
        if seed is not None and envs is None:
            self.chain.seed(seed if np.ndim(seed) == 0 else seed[0] or 0)
        self.chain.reset(self._seen, envs, copy=False)
        return info


class Simulator(_Episodes):
    """The C simulator in the shared object `library`, behind `chain`, as a vector env.

    `options` go to its constructor. It runs in NEXT_STEP mode unless `autoreset_mode` says otherwise, or the chain's
    `autoreset:` says that the simulator restarts its envs by itself.
    """

    def __init__(
        self,
        library: FilePath,
        chain: Chain | Config = (),
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str | None = None,
        observation: Keys = None,
        **options: Any,
    ) -> None:
        self.chain, self.num_envs = as_chain(chain), num_envs
        own = self.chain.autoreset
        default = AutoresetMode.SAME_STEP if own == "same_step" else AutoresetMode.NEXT_STEP
        mode = AutoresetMode(autoreset_mode or default)
        if own not in ("disabled", _AUTORESET[mode]):
            raise ArgumentError(f"a simulator with autoreset: {own} cannot run in {mode}")
        self.driver = Env(library, self.chain, num_envs, **options)
        self._present(_spaces.PolicySide(self.chain, observation), mode)

    def _advance(self, actions: Data, envs: Mask | None) -> tuple[Result, Info]:
        return self.driver.step(actions, envs, copy=False), {}

    def _restart(self, envs: Mask | None, seed: Any = None, options: dict[str, Any] | None = None) -> Info:
        if options and options.keys() - {"reset_mask"}:
            raise ArgumentError(f"a C simulator's reset takes no option but reset_mask, not {', '.join(options)}")
        if seed is not None:
            VectorEnv.reset(self, seed=seed)
            self.driver.seed(seed)
        self.driver.reset(envs, copy=False)
        return {}
