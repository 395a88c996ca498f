"""The normalisers of SB3, Gymnasium and rsl_rl, and the wrappers around them."""

import math
from typing import Any, NamedTuple

import numpy as np

from tdchain._draft import Draft
from tdchain._errors import ConfigError

NO_COUNTERPART = "it is not converted; docs/wrappers.md has the transforms to write in its place"


class Layout(NamedTuple):
    """What these libraries leave open and a chain must know."""

    key: str
    reward_shape: tuple[int, ...]


def _own_name(part: object, library: str) -> str | None:
    """None for a subclass from elsewhere, which may compute anything."""
    return type(part).__name__ if type(part).__module__.partition(".")[0] == library else None


def _unwrap(outer: Any, attribute: str) -> tuple[Any, list[Any]]:
    """What lies inside all wrappers, and these from the innermost on."""
    wrappers: list[Any] = []
    while attribute in getattr(outer, "__dict__", ()):
        wrappers.insert(0, outer)
        outer = getattr(outer, attribute)
    return outer, wrappers


def _add_observation_moments(draft: Draft, key: str, rms: Any) -> None:
    draft.add_moments("RunningNorm", key, rms.mean, rms.var, rms.count, rms.count)


def _add_return_moments(draft: Draft, layout: Layout, rms: Any) -> None:
    draft.add_moments("ReturnNorm", "reward", np.full(layout.reward_shape, rms.mean), rms.var, rms.count, rms.count)


def _check_members(draft: Draft, envs: Any, call: Any) -> None:
    """The wrappers of a vector env's members count as the simulator, which has no place for statistics."""
    for name, attribute in ("NormalizeObservation", "obs_rms"), ("NormalizeReward", "return_rms"):
        if any(call("has_wrapper_attr", attribute)):
            if name in draft.skip:
                draft.left_out.append(name)
            else:
                draft.problems.append(f"{name}: it is inside {type(envs).__name__}; convert one of the envs there")


# ---- Stable-Baselines3 ----


def _vec_normalize(draft: Draft, norm: Any, layout: Layout) -> None:
    if norm.norm_obs:
        by_key = norm.obs_rms if isinstance(norm.obs_rms, dict) else {layout.key: norm.obs_rms}
        draft.add("RunningNorm", in_keys=list(by_key), clip_obs=norm.clip_obs, epsilon=norm.epsilon)
        for key, rms in by_key.items():
            _add_observation_moments(draft, key, rms)
    if norm.norm_reward:
        draft.add("ReturnNorm", gamma=norm.gamma, clip_reward=norm.clip_reward, epsilon=norm.epsilon)
        _add_return_moments(draft, layout, norm.ret_rms)
    draft.note_frozen(norm, not norm.training)


def from_sb3(draft: Draft, source: Any, layout: Layout) -> None:
    draft.settings["autoreset"] = "same_step"
    envs, wrappers = _unwrap(source, "venv")
    if not wrappers:
        draft.problems.append(f"{type(source).__name__}: it is no VecNormalize, nor a wrapper around one")
    elif _own_name(envs, "stable_baselines3") in ("DummyVecEnv", "SubprocVecEnv"):
        _check_members(draft, envs, envs.env_method)
    for wrapper in filter(draft.wants, wrappers):
        with draft.blaming(wrapper):
            match _own_name(wrapper, "stable_baselines3"):
                case "VecNormalize":
                    _vec_normalize(draft, wrapper, layout)
                case "VecMonitor":
                    draft.add("EpisodeStatistics")
                case _:
                    raise ConfigError(NO_COUNTERPART)


# ---- Gymnasium ----


def _gymnasium_wrapper(draft: Draft, wrapper: Any, layout: Layout) -> None:
    match _own_name(wrapper, "gymnasium"):
        case "NormalizeObservation":
            draft.add("RunningNorm", in_keys=[layout.key], style="gymnasium", epsilon=wrapper.epsilon)
            _add_observation_moments(draft, layout.key, wrapper.obs_rms)
            draft.note_frozen(wrapper, not wrapper.update_running_mean)
        case "NormalizeReward":
            draft.add("ReturnNorm", style="gymnasium", gamma=wrapper.gamma, epsilon=wrapper.epsilon)
            _add_return_moments(draft, layout, wrapper.return_rms)
            draft.note_frozen(wrapper, not wrapper.update_running_mean)
        case "TimeLimit":
            draft.add("StepCounter", max_steps=wrapper._max_episode_steps)
        case "RecordEpisodeStatistics":
            draft.add("EpisodeStatistics", stats_key=wrapper._stats_key)
        case "OrderEnforcing" | "PassiveEnvChecker":  # gymnasium.make adds these, and they change no value.
            pass
        case _:
            raise ConfigError(NO_COUNTERPART)


def from_gymnasium(draft: Draft, source: Any, layout: Layout) -> None:
    from gymnasium import vector

    from tdchain._spaces import autoreset_mode

    _, wrappers = _unwrap(source, "env")
    if isinstance(source, vector.VectorEnv):
        draft.settings["autoreset"] = autoreset_mode(source).name.lower()
        if isinstance(source.unwrapped, vector.SyncVectorEnv | vector.AsyncVectorEnv):
            _check_members(draft, source.unwrapped, source.unwrapped.call)
    for wrapper in filter(draft.wants, wrappers):
        with draft.blaming(wrapper):
            _gymnasium_wrapper(draft, wrapper, layout)


# ---- rsl_rl ----


def from_rsl_rl(draft: Draft, norm: Any, layout: Layout) -> None:
    with draft.blaming(norm):
        match _own_name(norm, "rsl_rl"):
            case "EmpiricalNormalization":
                options = {"formula": "std_plus_eps", "epsilon": norm.eps, "clip_obs": math.inf, "initial_count": 0}
                if norm.until is not None:
                    options["until"] = math.ceil(norm.until)
                draft.add("RunningNorm", in_keys=[layout.key], **options)
                draft.add_moments("RunningNorm", layout.key, norm.mean, norm.std.double() ** 2, norm.count, norm.count)
                draft.note_frozen(norm, not norm.training)
            case "EmpiricalDiscountedVariationNormalization":
                if norm.training:
                    raise ConfigError("its return runs on across episodes, as ReturnNorm's does not; call eval() first")
                draft.add("RewardScaling", loc=0, scale=norm.emp_norm.std.item() or 1, standard_normal=True)
            case _:
                raise ConfigError("it is none of rsl_rl's own normalisers")
