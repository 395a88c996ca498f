"""The entries of every transform, in order of name."""

from functools import partial

from all.entry import Entry
from all.layouts import (
    CHURN,
    DTYPES,
    EPISODES,
    EVERY_VECTOR,
    MANY_KEYS,
    MATRIX,
    NARROW,
    ODD,
    REWARDS,
    SCALAR,
    VECTORS,
    WIDE,
    Layout,
    images,
)

KEYS = "in_keys: $keys"
BOUNDED = "{type: bounded, low: -1, high: 1}"
BUTTONS = "action: {type: categorical, n: 4}"
CAMERA, BYTE_PLANES, PLANES = images("uint8", True), images("uint8", False), images("float32", False)
SMALL = [NARROW, ODD]
DOUBLES = [Layout((width,), "float64") for width in (3, 376)]

action = partial(Entry, keys="action", layouts=SMALL, phase="inverse", spec=f"action: {BOUNDED}")
reward = partial(Entry, keys="reward", layouts=REWARDS)
episode = partial(Entry, keys="reward", layouts=EPISODES)
image = partial(Entry, keys="pixels")
stored = partial(Entry, layouts=SMALL, phase="apply")
driver = partial(Entry, layouts=[ODD], extra="action reward", spec=BUTTONS, phase="env step")
passive = partial(Entry, layouts=[ODD], views="dense")

# fmt: off
ENTRIES = [
    stored("ActionChunkTransform", "chunk_size: 5, chunk_key: chunk", keys="action"),
    action("ActionDiscretizer", "num_intervals: 5"),
    Entry("ActionMask", "", [Layout((37,), "bool")], "action_mask", "action", "action: {type: categorical, n: 37}"),
    action("ActionNoise", "scale: 0.1", computes=True),
    action("ActionScaling", layouts=[*SMALL, WIDE, *DTYPES]),
    action("ActionTokenizerTransform", "num_bins: 256, low: -1, high: 1"),
    Entry("Assign", "key: reward, value: 'reward - 0.1 * sum(square(observation))'", extra="reward"),
    Entry("AutoResetTransform", layouts=CHURN),
    stored("BatchSizeTransform", "reshape_fn: [-1]", layouts=[ODD], views="dense"),
    reward("BinarizeReward"),
    Entry("CatFrames", f"{KEYS}, N: 4, dim: -1", [*EVERY_VECTOR, MATRIX], history=(0.75, 0.25)),
    image("CatFrames", "N: 4, dim: -3", [*BYTE_PLANES, PLANES[0]], note="planes", history=(0.75, 0.25)),
    image("CatFrames", "N: 3, dim: -1", CAMERA, note="channels", history=(2 / 3, 1 / 3)),
    stored("CatFrames", f"{KEYS}, N: 4, dim: -1", note="stored"),
    Entry("CatTensors", KEYS, [*EVERY_VECTOR, MANY_KEYS], "position velocity goal"),
    image("CenterCrop", "w: 45", BYTE_PLANES + PLANES, reads=0, views="strided"),
    action("ClipAction"),
    Entry("ClipTransform", f"{KEYS}, low: -0.5, high: 0.5", [*EVERY_VECTOR, MANY_KEYS]),
    Entry("Compose", "transforms: [ObservationNorm: {in_keys: $keys, loc: $ramp, scale: 2}, "
          "ClipTransform: {in_keys: $keys, low: 0, high: 2}, RewardSum, StepCounter]", VECTORS + CHURN, extra="reward"),
    driver("ConditionalSkip", "cond: action == 1"),
    image("Crop", "w: 45, h: 51, top: 3, left: 5", BYTE_PLANES + PLANES, reads=0, views="strided"),
    Entry("DTypeCastTransform", f"{KEYS}, dtype_in: float32, dtype_out: float16", note="to f16"),
    Entry("DTypeCastTransform", "dtype_in: float16, dtype_out: float32", DTYPES[1:], note="to f32"),
    image("DTypeCastTransform", "dtype_in: uint8, dtype_out: float32", CAMERA, note="to f32"),
    action("DelayAction", "delay: 3", history=(0.25, 0.25)),
    Entry("DelayObservation", "delay: 3", VECTORS + CHURN, history=(0.25, 0.25)),
    passive("DeviceCastTransform", "device: cpu"),
    action("DiscreteActionProjection", "num_actions_effective: 37, max_actions: 41", layouts=[Layout((37,), "bool")],
           spec="action: {type: one_hot, n: 37}"),
    action("DiscretizeAction", "bins: 5, multidiscrete: true"),
    Entry("DiscretizeObservation", "bins: 5, multidiscrete: true", SMALL, spec=f"observation: {BOUNDED}"),
    Entry("DoubleToFloat", "", [*DOUBLES, Layout((37,), "float64", "strided"), Layout((37,), "float64", "unaligned")]),
    episode("EndOfLifeTransform", "eol_attribute: lives, lives_key: lives_left", extra="lives"),
    episode("EpisodeStatistics"),
    driver("EpisodicLife", extra="action reward lives"),
    passive("ExcludeTransform", "excluded_keys: [goal]", keys="observation goal", reads=0.5),
    Entry("ExpandAs", "in_key: reward, ref_key: observation, out_key: shared", SMALL, extra="reward", views="strided"),
    Entry("FiniteTensorDictCheck", "", [*VECTORS, *DTYPES, MANY_KEYS]),
    driver("FireReset", phase="env reset"),
    action("FlattenAction", layouts=[MATRIX], views="dense"),
    passive("FlattenObservation", f"{KEYS}, first_dim: -2, last_dim: -1", layouts=[MATRIX]),
    stored("FlattenTensorDict", phase="apply inverse", views="dense"),
    driver("FrameSkipTransform", "frame_skip: 4"),
    stored("GAE", "gamma: 0.99, lmbda: 0.95", layouts=[SCALAR], keys="state_value next.state_value next.reward",
           extra="next.terminated"),
    Entry("Gather", f"{KEYS}, indices: [2, 0]", SMALL, note="list", reads=0),
    Entry("Gather", f"{KEYS}, step: 2", note="slice"),
    image("GrayScale", "", BYTE_PLANES + PLANES),
    image("GrayScale", "weights: opencv, channels_last: true", CAMERA, note="opencv"),
    episode("InitTracker"),
    reward("KLRewardTransform", "log_prob_key: own, ref_log_prob_key: theirs", extra="own theirs", layouts=[SCALAR]),
    reward("LineariseRewards", f"{KEYS}, weights: $ramp", layouts=SMALL),
    driver("MaxAndSkip", keys="pixels", layouts=CAMERA),
    driver("MultiAction", "chunk_size: 4", spec="", torchrl=""),
    stored("MultiStepTransform", "n_steps: 3, gamma: 0.99", keys="observation next.observation", extra="next.reward",
           phase="apply inverse"),
    Entry("NextObservationDelta", KEYS, VECTORS + CHURN),
    stored("NextStateReconstructor", "fill_value: 0", extra="collector.traj_ids"),
    driver("NoopResetEnv", "noops: 8, action: 0", phase="env reset"),
    Entry("ObservationNoise", "scale: 0.1", computes=True),
    Entry("ObservationNoise", "scale: 0.1, distribution: uniform", note="uniform", computes=True),
    Entry("ObservationNorm", f"{KEYS}, loc: $ramp, scale: $ramp, standard_normal: true",
          [*EVERY_VECTOR, MATRIX, MANY_KEYS]),
    image("ObservationNorm", f"{KEYS}, loc: [[[0.4]], [[0.5]], [[0.6]]], scale: 2", PLANES, note="by channel"),
    stored("ObservationNorm", f"{KEYS}, loc: $ramp, scale: $ramp", note="stored"),
    Entry("OneHot", "num_classes: 5", [Layout((1,), "int64"), Layout((37,), "int64")]),
    Entry("PermuteTransform", f"{KEYS}, dims: [-1, -2]", [MATRIX], views="strided"),
    image("PermuteTransform", f"{KEYS}, dims: [-1, -3, -2]", CAMERA, views="strided"),
    passive("PinMemoryTransform", views=""),
    stored("PolicyAgeFilter", "current_version: 7, max_policy_lag: 3", extra="policy_version", reads=0.5),
    episode("PreviousAction", extra="action"),
    stored("RandomCropTensorDict", "sub_seq_len: 7", reads=0),
    image("RandomShift", "", BYTE_PLANES + PLANES[:1]),
    Entry("Compose", "transforms: [StepCounter, RandomTruncationTransform: {min_horizon: 900000000, "
          "max_horizon: 1000000000, prob: 0.5}]", EPISODES, "reward", note="RandomTruncationTransform"),
    passive("RemoveEmptySpecs"),
    passive("RenameTransform", f"{KEYS}, out_keys: [state]"),
    action("RescaleAction", "min_action: 0, max_action: 3"),
    Entry("RescaleObservation", "min_obs: 0, max_obs: 3", spec=f"observation: {BOUNDED}"),
    image("Resize", "w: 45, h: 51", BYTE_PLANES + PLANES, note="bilinear", computes=True),
    image("Resize", "w: 45, h: 51, interpolation: bicubic", PLANES, note="bicubic", computes=True),
    image("Resize", "w: 45, h: 51, interpolation: nearest", BYTE_PLANES[:1], note="nearest", reads=45 / 64),
    image("Resize", "w: 45, h: 51, interpolation: nearest", BYTE_PLANES[1:], note="nearest", reads=45 / 480),
    image("Resize", "w: 45, h: 51, interpolation: area, channels_last: true", CAMERA, note="area", computes=True),
    reward("ReturnNorm"),
    stored("Reward2GoTransform", "gamma: 0.99, out_keys: [return]", layouts=[SCALAR], keys="next.reward",
           phase="apply inverse"),
    reward("RewardClipping", "clamp_min: -0.5, clamp_max: 0.5"),
    reward("RewardScaling", "loc: 0.5, scale: 2"),
    reward("RewardSum"),
    Entry("RunningNorm", KEYS, [*EVERY_VECTOR, MANY_KEYS]),
    passive("SelectTransform", "selected_keys: [observation]", keys="observation goal", reads=0.5),
    Entry("SignTransform", KEYS, VECTORS + DTYPES),
    stored("SliceSampler", "num_slices: 64, slice_len: 4", extra="collector.traj_ids", reads=0, computes=True),
    Entry("Split", "in_key: observation, out_keys: [head, tail], sizes: [12, 25]", [ODD]),
    passive("SqueezeTransform", f"{KEYS}, dim: -2", layouts=[Layout((1, 37))]),
    Entry("Stack", f"{KEYS}, out_key: all, dim: -2", keys="first second third", note="rows"),
    Entry("Stack", f"{KEYS}, out_key: all", SMALL, "first second third", note="columns"),
    episode("StepCounter", "max_steps: 1000000000"),
    action("StickyAction", "repeat_action_probability: 0.25", computes=True),
    Entry("SuccessReward", "scale: 2.5", [Layout((1,), "bool")], "success", "reward"),
    episode("TargetReturn", "target_return: 10"),
    episode("TensorDictPrimer", "primers: {hidden: {shape: [37]}}", history=(1, 0)),
    Entry("TerminateTransform", "stop: 'observation[0] > 2'", SMALL),
    Entry("TimeAware", "", VECTORS + CHURN),
    Entry("TimeMaxPool", f"{KEYS}, T: 4", VECTORS + DTYPES + CHURN, history=(0.75, 0.25)),
    image("TimeMaxPool", f"{KEYS}, T: 2", CAMERA, history=(0.5, 0.5)),
    episode("Timer"),
    image("ToTensorImage", "", CAMERA),
    episode("TrajCounter"),
    Entry("UnaryTransform", f"{KEYS}, out_keys: $keys, fn: 2 * tanh(x)", VECTORS + DTYPES, note="tanh", computes=True),
    Entry("UnaryTransform", f"{KEYS}, out_keys: $keys, fn: x * x + 1", note="square"),
    passive("UnsqueezeTransform", f"{KEYS}, dim: -1"),
    Entry("VecGymEnvTransform", layouts=CHURN),
    Entry("VecNorm", KEYS, [*VECTORS, DTYPES[0], *CHURN]),
    Entry("VecNormV2", f"{KEYS}, reduce_batch_dims: true", EVERY_VECTOR, note="pooled"),
    Entry("VecNormV2", KEYS, VECTORS + CHURN, note="by env"),
    episode("gSDENoise", "state_dim: 7, action_dim: 3", computes=True, history=(1, 0)),
]
# fmt: on

WITHOUT_ROWS = {
    "ObservationTransform": "abstract",
    **dict.fromkeys(
        ["ModuleTransform", "R3MTransform", "VC1Transform", "VIPRewardTransform", "VIPTransform"],
        "its time is its model's; see make bench-networks",
    ),
}
