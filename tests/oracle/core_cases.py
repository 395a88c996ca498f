"""The `core-` cases: the core transforms, and the notation of a chain."""

from __future__ import annotations

from cases import BFLOAT, FLOAT, HALF, RESIZE, STATS, Case, case

OBS = "in_keys: [observation]"
HYDRA = """\
# Hydra's notation, in block style.
transforms:
  - _target_: torchrl.envs.transforms.ObservationNorm
    in_keys:
      - observation
    loc: -5e-1      # a number, although YAML 1.1 says string
    scale: 2.5E+0
    standard_normal: true
  - {_target_: torchrl.envs.transforms.StepCounter, max_steps: 6}
  - _target_: torchrl.envs.RewardSum
  - InitTracker: {}
"""
BLOCK = """\
transforms:
- ClipTransform:
    in_keys: ["observation"]
    out_keys: 'clipped'
    low: -1
    high: null

- StepCounter:
- Compose:
    transforms:
    - RewardScaling: {loc: 0, scale: 1e-1}
    - Compose: {transforms: [RewardSum, InitTracker]}
"""
BOUNDS = "action: {type: bounded, low: [-2, 0, 1], high: [2, 0.5, 4], shape: [3]}"
TRACKERS = ("InitTracker", "StepCounter: {max_steps: 4}", "RewardSum")
FRAMES = f"CatFrames: {{N: 3, dim: -1, {OBS}}}"


def core_cases() -> list[Case]:
    widths = "in_keys: [w1, w7, w17, w33, w67]"
    gray = ("ToTensorImage", "GrayScale")
    return [
        # Notation and layouts
        case("core-empty", "vector"),
        case("core-yaml-hydra", "vector", text=HYDRA, tol=FLOAT),
        case("core-yaml-block", "vector", text=BLOCK, tol=FLOAT),
        case("core-layout-single", "single", *TRACKERS, FRAMES, tol=FLOAT),
        case("core-layout-time-major", "time-major", *TRACKERS, FRAMES, tol=FLOAT),
        case("core-layout-grid", "grid", *TRACKERS, FRAMES, tol=FLOAT),
        case("core-layout-one-step", "one-step", *TRACKERS, FRAMES, tol=FLOAT),
        case("core-layout-unnamed", "unnamed", *TRACKERS, FRAMES, tol=FLOAT),
        case("core-root-read-at-reset-only", "jumpy", "StepCounter: {max_steps: 3}", FRAMES),
        # Element-wise
        case(
            "core-obsnorm-standard",
            "vector",
            f"ObservationNorm: {{{OBS}, loc: [0.1, -0.2, 0.3, 1, -2], scale: [1, 2, 0.5, 4, 0.25], standard_normal: true}}",
            tol=FLOAT,
        ),
        case(
            "core-obsnorm-tails",
            "widths",
            f"ObservationNorm: {{{widths}, loc: 0.25, scale: 1.7}}",
            f"ClipTransform: {{{widths}, low: -1.5, high: 2}}",
            tol=FLOAT,
        ),
        case(
            "core-obsnorm-nested",
            "team",
            "ObservationNorm: {in_keys: [[agents, observation]], out_keys: [agents.normed], loc: [[0], [1], [2]], scale: [1, 2, 3, 4]}",
            tol=FLOAT,
        ),
        case(
            "core-obsnorm-special",
            "special",
            f"ObservationNorm: {{{OBS}, loc: 1, scale: 2, standard_normal: true}}",
            tol=FLOAT,
        ),
        case(
            "core-obsnorm-integers",
            "mixed",
            "ObservationNorm: {in_keys: [byte, long], loc: 127.5, scale: 127.5, standard_normal: true}",
            tol=FLOAT,
        ),
        case("core-obsnorm-float16", "mixed", "ObservationNorm: {in_keys: [half], loc: 0.5, scale: 1.5}", tol=HALF),
        case(
            "core-obsnorm-bfloat16",
            "mixed",
            "ObservationNorm: {in_keys: [brain], loc: 0.5, scale: 1.5, standard_normal: true}",
            tol=BFLOAT,
        ),
        case("core-clip-special", "special", "ClipTransform: {in_keys: [observation, reward], low: -1, high: 1.5}"),
        case(
            "core-clip-one-sided",
            "vector",
            "ClipTransform: {in_keys: [observation, reward], out_keys: [capped, reward], high: 0.25}",
        ),
        case(
            "core-reward-scaling",
            "vector",
            "RewardScaling: {loc: 0.5, scale: 4, standard_normal: true, out_keys: [scaled]}",
            "RewardSum",
            tol=FLOAT,
        ),
        case("core-reward-clipping", "special", "RewardClipping: {clamp_min: -0.5, clamp_max: 1}"),
        case("core-double-to-float", "robot", "DoubleToFloat"),
        case("core-double-to-float-keys", "robot", "DoubleToFloat: {in_keys: [position], out_keys: [position32]}"),
        # Episode bookkeeping
        case(
            "core-reward-sum-order",
            "vector",
            "RewardSum: {in_keys: [reward], out_keys: [raw_return]}",
            "RewardClipping: {clamp_min: -1, clamp_max: 1}",
            "RewardSum",
            tol=FLOAT,
        ),
        case("core-reward-sum-special", "special", "RewardSum", tol=FLOAT),
        case("core-reward-sum-two-rewards", "objectives", "RewardSum", tol=FLOAT),
        case("core-step-counter", "vector", "StepCounter"),
        case("core-step-counter-limit-1", "vector", "StepCounter: {max_steps: 1}", "InitTracker"),
        case(
            "core-step-counter-keys",
            "vector",
            "StepCounter: {max_steps: 3, truncated_key: timeout, step_count_key: clock}",
        ),
        case("core-step-counter-no-done", "vector", "StepCounter: {max_steps: 3, update_done: false}"),
        case("core-step-counter-adds-truncated", "no-truncated", "StepCounter: {max_steps: 4}"),
        case("core-init-tracker", "vector", "InitTracker: {init_key: first}"),
        case("core-nested-done", "team", *TRACKERS, tol=FLOAT),
        # Concatenation
        case("core-cat-tensors-sorted", "widths", "CatTensors: {in_keys: [w7, w1, w67, w17]}"),
        case(
            "core-cat-tensors-unsorted",
            "robot",
            "CatTensors: {in_keys: [velocity, touch, position], out_key: obs.all, sort: false, del_keys: false}",
        ),
        case(
            "core-cat-tensors-nested",
            "team",
            "CatTensors: {in_keys: [agents.observation, agents.info.energy], out_key: agents.observation}",
        ),
        case("core-cat-tensors-default-keys", "single", "CatTensors"),
        case("core-cat-frames-same", "vector", f"CatFrames: {{N: 4, dim: -1, {OBS}}}"),
        case(
            "core-cat-frames-constant",
            "vector",
            f"CatFrames: {{N: 3, dim: -1, {OBS}, out_keys: [history], padding: constant, padding_value: -7}}",
        ),
        case(
            "core-cat-frames-dtypes", "mixed", "CatFrames: {N: 2, dim: -1, in_keys: [half, brain, byte, ticks, flag]}"
        ),
        case(
            "core-cat-frames-nested",
            "team",
            "CatFrames: {N: 2, dim: -2, in_keys: [agents.observation], reset_key: _reset}",
        ),
        # Running statistics
        case("core-vecnorm2-defaults", "single", f"VecNormV2: {{{OBS}}}", tol=STATS),
        case(
            "core-vecnorm2-reward",
            "single",
            "VecNormV2: {in_keys: [observation, reward], out_keys: [normed, normed_reward], decay: 0.9}",
            tol=STATS,
        ),
        case("core-vecnorm2-no-decay", "single", f"VecNormV2: {{{OBS}, decay: 1.0, eps: 1e-1}}", tol=STATS),
        case("core-vecnorm2-per-env", "vector", "VecNormV2: {in_keys: [observation, reward], decay: 0.95}", tol=STATS),
        case(
            "core-vecnorm2-shared",
            "vector",
            "VecNormV2: {in_keys: [observation, reward], decay: 0.99, reduce_batch_dims: true}",
            tol=STATS,
        ),
        case(
            "core-vecnorm2-shared-grid", "grid", f"VecNormV2: {{{OBS}, decay: 1, reduce_batch_dims: true}}", tol=STATS
        ),
        case(
            "core-vecnorm2-flat-feature",
            "flat-feature",
            "VecNormV2: {in_keys: [observation, noise], decay: 0.5, eps: 1e-2}",
            tol=STATS,
        ),
        case("core-vecnorm2-uint8", "mixed", "VecNormV2: {in_keys: [byte], decay: 0.9}", tol=STATS),
        # Images
        case("core-to-tensor-image", "pixels", "ToTensorImage", tol=FLOAT),
        case(
            "core-to-tensor-image-options",
            "pixels-single",
            "ToTensorImage: {from_int: false, dtype: torch.float16, out_keys: [raw]}",
            "ToTensorImage: {in_keys: [camera.depth], unsqueeze: true}",
        ),
        case("core-grayscale", "pixels", *gray, tol=FLOAT),
        case("core-grayscale-uint8", "pixels-single", "ToTensorImage: {from_int: false, dtype: uint8}", "GrayScale"),
        case("core-resize-down", "pixels", "ToTensorImage", "Resize: {w: 4, h: 5}", tol=RESIZE),
        case(
            "core-resize-up", "pixels-single", "ToTensorImage", "Resize: {w: 13, h: 17, out_keys: [large]}", tol=RESIZE
        ),
        case("core-resize-mixed", "pixels", *gray, "Resize: {w: 12}", tol=RESIZE),
        case(
            "core-resize-nearest", "pixels", "ToTensorImage", "Resize: {w: 7, h: 5, interpolation: nearest}", tol=FLOAT
        ),
        # Whole pipelines
        case(
            "core-chain-console",
            "console",
            *gray,
            "Resize: {w: 84, h: 84}",
            "CatFrames: {N: 4, dim: -3}",
            "RewardSum",
            "StepCounter: {max_steps: 4500}",
            "RewardClipping: {clamp_min: -1, clamp_max: 1}",
            "DoubleToFloat",
            tol=RESIZE,
        ),
        case(
            "core-chain-pixels",
            "pixels",
            "ToTensorImage",
            "Resize: {w: 6, h: 7}",
            "GrayScale",
            "CatFrames: {N: 3, dim: -3, padding: constant}",
            "ObservationNorm: {in_keys: [pixels], loc: 0.5, scale: 0.5, standard_normal: true}",
            *TRACKERS,
            tol=RESIZE,
        ),
        case(
            "core-chain-control",
            "robot",
            "CatTensors: {in_keys: [position, velocity], out_key: observation}",
            f"VecNormV2: {{{OBS}, decay: 0.99999, eps: 1e-2}}",
            f"ClipTransform: {{{OBS}, low: -10, high: 10}}",
            "RewardSum",
            "StepCounter: {max_steps: 6}",
            f"DoubleToFloat: {{{OBS}}}",
            tol=STATS,
        ),
        case("core-gym-cartpole", "cartpole", "RewardSum", "StepCounter: {max_steps: 15}", "InitTracker", FRAMES),
        case(
            "core-gym-pendulum",
            "pendulum",
            "InitTracker",
            "StepCounter: {max_steps: 200}",
            "DoubleToFloat",
            "RewardScaling: {loc: 0, scale: 0.1}",
            "RewardSum",
            f"ObservationNorm: {{{OBS}, loc: [0, 0, 0], scale: [1, 1, 8], standard_normal: true}}",
            tol=FLOAT,
        ),
        case(
            "core-gym-acrobot",
            "acrobot",
            f"VecNormV2: {{{OBS}, decay: 0.99, eps: 1e-2, reduce_batch_dims: true}}",
            f"ClipTransform: {{{OBS}, low: -2, high: 2}}",
            FRAMES,
            "RewardSum",
            tol=STATS,
        ),
        # Errors
        case(
            "core-error-missing-key",
            "vector",
            "ObservationNorm: {in_keys: [velocity], loc: 0, scale: 1}",
            error="velocity",
        ),
        case(
            "core-error-missing-reward",
            "team",
            "RewardClipping: {clamp_min: -1, clamp_max: 1, in_keys: [agents.bonus]}",
            error="bonus",
        ),
        case(
            "core-error-deleted-key",
            "robot",
            "CatTensors: {in_keys: [position, velocity]}",
            "CatFrames: {N: 2, dim: -1, in_keys: [position]}",
            error="position",
        ),
        case("core-error-unknown-transform", "vector", "StepCountr", error="StepCountr"),
        case("core-error-unknown-argument", "vector", "StepCounter: {limit_steps: 5}", error="limit_steps"),
        case(
            "core-error-shape",
            "vector",
            f"ObservationNorm: {{{OBS}, loc: [0, 0, 0], scale: [1, 1, 1]}}",
            error="observation",
        ),
        case("core-error-channels", "pixels", "GrayScale", error="pixels"),
    ]
