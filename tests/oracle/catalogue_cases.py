"""The `cat-` cases: the rest of TorchRL's catalogue."""

from __future__ import annotations

from cases import FLOAT, HALF, RESIZE, STATS, Case, case
from core_cases import BOUNDS, OBS


def catalogue_cases() -> list[Case]:
    both = "in_keys: [observation, next.observation]"
    bins = "num_intervals: 5, out_action_key: bins"
    return [
        # Rewards
        case("cat-binarize-reward", "special", "BinarizeReward"),
        case(
            "cat-sign",
            "vector",
            "RewardSum",
            "SignTransform: {in_keys: [reward, observation], out_keys: [reward, direction]}",
            tol=FLOAT,
        ),
        case(
            "cat-linearise",
            "objectives",
            "LineariseRewards: {in_keys: [reward], weights: [1, 0.5, 2]}",
            "RewardSum",
            tol=FLOAT,
        ),
        case(
            "cat-linearise-unweighted",
            "objectives",
            "LineariseRewards: {in_keys: [reward], out_keys: [total]}",
            tol=FLOAT,
        ),
        case("cat-target-return", "vector", "TargetReturn: {target_return: 10}", tol=FLOAT),
        case(
            "cat-target-return-constant",
            "time-major",
            "TargetReturn: {target_return: -2.5, mode: constant, out_keys: [goal]}",
        ),
        case("cat-success-reward", "game", "SuccessReward: {scale: 2.5}", "RewardSum"),
        # Shapes and images
        case("cat-center-crop", "pixels", "ToTensorImage", "CenterCrop: {w: 6, h: 7}", tol=FLOAT),
        case(
            "cat-crop",
            "pixels",
            "PermuteTransform: {dims: [-1, -3, -2], in_keys: [pixels]}",
            "Crop: {w: 4, h: 9, top: 2, left: 3, out_keys: [patch]}",
        ),
        case(
            "cat-resize-bicubic",
            "pixels-single",
            "ToTensorImage",
            "Resize: {w: 5, h: 10, interpolation: bicubic}",
            tol=RESIZE,
        ),
        case(
            "cat-resize-uint8",
            "pixels-single",
            "PermuteTransform: {dims: [-1, -3, -2], in_keys: [pixels]}",
            "Resize: {w: 4, h: 5}",
        ),
        case("cat-flatten-observation", "pixels", "FlattenObservation: {first_dim: -3, last_dim: -2}"),
        case("cat-squeeze", "team", "SqueezeTransform: {dim: -1, in_keys: [agents.info.energy, state]}"),
        case(
            "cat-unsqueeze-positive",
            "grid",
            f"UnsqueezeTransform: {{dim: 0, allow_positive_dim: true, {OBS}, out_keys: [row]}}",
        ),
        case("cat-stack", "objectives", "Stack: {in_keys: [right.arm, left.arm], out_key: arms, dim: -2}"),
        case("cat-expand-as", "team", "ExpandAs: {in_key: done, ref_key: agents.observation, out_key: agents.over}"),
        case("cat-dtype-cast", "special", "DTypeCastTransform: {dtype_in: float32, dtype_out: bfloat16}"),
        case(
            "cat-dtype-cast-keys",
            "vector",
            f"DTypeCastTransform: {{dtype_in: torch.float32, dtype_out: torch.int64, {OBS}, out_keys: [whole]}}",
            f"DTypeCastTransform: {{dtype_in: float32, dtype_out: float16, {OBS}}}",
        ),
        # Keys
        case(
            "cat-exclude", "team", "ExcludeTransform: {excluded_keys: [state, agents.info.energy]}", "RemoveEmptySpecs"
        ),
        case("cat-select", "robot", "SelectTransform: {selected_keys: [velocity]}", "StepCounter"),
        case(
            "cat-rename",
            "team",
            "RenameTransform: {in_keys: [state, agents.info.energy], out_keys: [world.state, energy]}",
        ),
        case(
            "cat-rename-copy",
            "vector",
            f"RenameTransform: {{{OBS}, out_keys: [raw], create_copy: true}}",
            f"ClipTransform: {{{OBS}, low: 0}}",
            "FiniteTensorDictCheck",
        ),
        case(
            "cat-primer",
            "vector",
            "TensorDictPrimer: {primers: {hidden: {shape: [2, 3]}, memory.cell: {type: bounded, low: -1, high: 1, shape: [2]}}, default_value: 0.5}",
        ),
        case(
            "cat-primer-dtypes",
            "single",
            "TensorDictPrimer: {primers: {slot: {type: categorical, n: 4, shape: [1]}, h: {shape: [2], dtype: float64}}, default_value: {slot: 3.0, h: -1.5}}",
        ),
        # State
        case("cat-time-max-pool-pixels", "pixels", "TimeMaxPool: {in_keys: [pixels], T: 2}"),
        case("cat-time-max-pool-negative", "vector", "TimeMaxPool: {T: 3, out_keys: [peak]}"),
        case("cat-traj-counter", "vector", "StepCounter: {max_steps: 5}", "TrajCounter"),
        case("cat-traj-counter-grid", "grid", "TrajCounter: {out_key: episode}"),
        case("cat-vecnorm-single", "single", "VecNorm: {decay: 0.99, eps: 1e-2}", tol=STATS),
        case("cat-vecnorm-batched", "vector", f"VecNorm: {{{OBS}, out_keys: [normed]}}", tol=STATS),
        case("cat-next-observation-delta", "vector", "NextObservationDelta", tol=HALF),
        case("cat-end-of-life", "game", "EndOfLifeTransform: {eol_attribute: lives, lives_key: lives_left}"),
        case("cat-action-mask", "game", "ActionMask", spec="action: {type: categorical, n: 4}"),
        case(
            "cat-action-untouched-in-replay",
            "pendulum",
            "ActionScaling",
            spec="action: {type: bounded, low: -2, high: 2}",
        ),
        # Whole pipelines
        case(
            "cat-chain-console",
            "console",
            "RenameTransform: {in_keys: [pixels], out_keys: [pixels_int]}",
            "ToTensorImage: {in_keys: [pixels_int], out_keys: [pixels]}",
            "Crop: {w: 160, top: 34}",
            "GrayScale",
            "Resize: {w: 42, h: 42}",
            "CatFrames: {N: 2, dim: -3}",
            "RewardSum",
            "StepCounter: {max_steps: 4500}",
            "SignTransform: {in_keys: [reward]}",
            "ExcludeTransform: {excluded_keys: [pixels_int]}",
            tol=RESIZE,
        ),
        case(
            "cat-chain-decision-transformer",
            "pendulum",
            "RewardScaling: {loc: 0, scale: 0.01}",
            "TargetReturn: {target_return: -2, out_keys: [return_to_go]}",
            "DoubleToFloat",
            f"ObservationNorm: {{{OBS}, loc: 0.1, scale: 2, standard_normal: true}}",
            "UnsqueezeTransform: {dim: -2, in_keys: [observation, return_to_go], out_keys: [obs_cat, return_cat]}",
            "CatFrames: {N: 4, dim: -2, in_keys: [obs_cat, return_cat], padding: constant}",
            "RewardSum",
            tol=FLOAT,
        ),
        # Offline
        case(
            "cat-apply-elementwise",
            "time-major",
            f"ObservationNorm: {{{both}, loc: 1, scale: 0.5}}",
            "RewardClipping: {clamp_min: -1, clamp_max: 1, in_keys: [next.reward]}",
            "CatTensors: {in_keys: [observation, action], out_key: critic_input, del_keys: false}",
            tol=FLOAT,
        ),
        case(
            "cat-apply-images",
            "pixels",
            "ToTensorImage: {in_keys: [pixels, next.pixels]}",
            "GrayScale: {in_keys: [pixels, next.pixels]}",
            "Resize: {w: 5, h: 6, in_keys: [pixels, next.pixels]}",
            tol=RESIZE,
        ),
        case("cat-apply-double-to-float", "robot", "DoubleToFloat"),
        case("cat-apply-cat-frames", "vector", f"CatFrames: {{N: 3, dim: -1, {both}}}"),
        case(
            "cat-apply-cat-frames-time-major",
            "time-major",
            f"CatFrames: {{N: 4, dim: -1, {OBS}, padding: constant, padding_value: 9}}",
        ),
        case("cat-apply-reward-sum", "vector", "RewardSum: {in_keys: [next.reward]}", tol=FLOAT),
        case("cat-apply-vecnorm", "vector", f"VecNorm: {{{OBS}}}", tol=STATS),
        case(
            "cat-apply-action-chunk",
            "vector",
            "ActionChunkTransform: {chunk_size: 3, action_key: action, chunk_key: chunk, pad_key: padded}",
        ),
        case(
            "cat-apply-action-scaling",
            "policy",
            "ActionScaling: {standard_normal: false}",
            "FlattenAction: {in_keys_inv: [joints]}",
            spec=BOUNDS,
            tol=FLOAT,
        ),
        case("cat-apply-next-state", "single", "NextStateReconstructor: {keys: [observation], traj_key: null}"),
        case(
            "cat-apply-delta-and-age",
            "stored",
            f"NextObservationDelta: {{{OBS}}}",
            "PolicyAgeFilter: {current_version: 7, max_policy_lag: 3}",
            tol=FLOAT,
        ),
        # Inverse
        case(
            "cat-inverse-order",
            "policy",
            "ClipTransform: {in_keys_inv: [action], low: -1, high: 1}",
            "ObservationNorm: {in_keys: [], in_keys_inv: [action], loc: 0.5, scale: 2, standard_normal: true}",
            "DoubleToFloat: {in_keys: [], in_keys_inv: [flat]}",
            tol=FLOAT,
        ),
        case(
            "cat-inverse-shapes",
            "policy",
            "UnsqueezeTransform: {dim: -1, in_keys_inv: [command]}",
            "SqueezeTransform: {dim: -1, in_keys_inv: [command]}",
            "RenameTransform: {in_keys: [], out_keys: [], in_keys_inv: [command], out_keys_inv: [action]}",
            "Stack: {in_keys: [a, b], out_key: ab, in_key_inv: joints, out_keys_inv: [left.arm, right.arm], dim: -2}",
        ),
        case("cat-inverse-action-scaling", "policy", "ActionScaling", spec=BOUNDS, tol=FLOAT),
        case("cat-inverse-discretizer", "policy", f"ActionDiscretizer: {{{bins}}}", spec=BOUNDS, tol=FLOAT),
        case(
            "cat-inverse-discretizer-one-hot",
            "policy",
            "ActionDiscretizer: {num_intervals: 4, out_action_key: hot_bins, categorical: false, sampling: high}",
            spec=BOUNDS,
            tol=FLOAT,
        ),
        case(
            "cat-inverse-projection",
            "policy",
            "DiscreteActionProjection: {num_actions_effective: 4, max_actions: 6, action_key: choice}",
        ),
        case(
            "cat-inverse-flatten-action", "policy", "FlattenAction: {in_keys_inv: [flat]}", spec="flat: {shape: [3, 2]}"
        ),
        case(
            "cat-inverse-reward-to-go",
            "vector",
            "Reward2GoTransform: {gamma: 0.9, out_keys: [return_to_go]}",
            tol=FLOAT,
        ),
        case("cat-inverse-reward-to-go-time-major", "time-major", "Reward2GoTransform", tol=FLOAT),
        case(
            "cat-inverse-multi-step",
            "vector",
            "FlattenTensorDict",
            "MultiStepTransform: {n_steps: 3, gamma: 0.9}",
            tol=FLOAT,
        ),
        # Errors
        case("cat-error-not-finite", "special", "FiniteTensorDictCheck", error="finite"),
        case(
            "cat-error-weights", "objectives", "LineariseRewards: {in_keys: [reward], weights: [1, 2]}", error="weights"
        ),
        case("cat-error-reward-to-go-in-replay", "vector", "Reward2GoTransform", error="Reward2GoTransform"),
        case("cat-apply-error-env-only", "vector", "StepCounter", error="StepCounter"),
        case(
            "cat-apply-error-missing-key",
            "vector",
            "RewardScaling: {loc: 0, scale: 2, in_keys: [next.bonus]}",
            error="bonus",
        ),
    ]
