/* Every built-in transform that can be live on its own stays within the specs that it reports. */
#include <stdio.h>
#include <string.h>

#include "support/leaves.h"
#include "tdchain/transform.h"

enum { ENVS = 37, STEPS = 12 };

static const char leaves[] =
    "observation:float32:3 wide:float64:2x1 pixels:uint8:3x6x5 screen:uint8:6x5x3 lives:int64 "
    "step_count:int64:1 success:bool:1 action_mask:bool:4 reward goals.reward:float32:2 terminated "
    "truncated action:float32:2x2 pad.action:int64 hot.action:bool:3";

static const char declarations[] =
    "spec: {observation: {type: bounded, low: [-3, 0.1, 5], high: [2, 0.7, 900]},"
    "lives: {type: categorical, n: 4}, step_count: {type: bounded, low: 0, high: 9},"
    "reward: {type: bounded, low: -2, high: 0.3},"
    "action: {type: bounded, low: [-0.3, 1], high: [0.7, 4]},"
    "pad.action: {type: categorical, n: 4}, hot.action: {type: one_hot, n: 3}}";

/* A transform that has no row here is run without arguments. */
static const char *const arguments[][2] = {
    {"ActionDiscretizer", "num_intervals: [3, 7], sampling: high"},
    {"ActionMask", "action_key: pad.action"},
    {"ActionNoise", "scale: 0.3"},
    {"ActionTokenizerTransform", "num_bins: 5, low: -1, high: 3"},
    {"Assign", "key: norm, value: 'sum(abs(observation)) - lives'"},
    {"BatchSizeTransform", "reshape_fn: [-1]"},
    {"CatFrames", "N: 3, dim: -1, in_keys: [observation], padding: constant, padding_value: -9"},
    {"CenterCrop", "w: 7, h: 2"},
    {"ClipTransform", "low: 0.2, high: 1, in_keys: [observation, lives], in_keys_inv: [action]"},
    {"Compose", "transforms: [InitTracker]"},
    {"Crop", "w: 2, h: 3, top: 1, left: -1, in_keys: [pixels, wide]"},
    {"DTypeCastTransform", "dtype_in: float32, dtype_out: float16"},
    {"DelayAction", "delay: 2"},
    {"DelayObservation", "delay: 2"},
    {"DeviceCastTransform", "device: cpu"},
    {"DiscreteActionProjection",
     "num_actions_effective: 3, max_actions: 5, action_key: hot.action"},
    {"DiscretizeAction", "bins: 3"},
    {"DiscretizeObservation", "bins: 3"},
    {"ExcludeTransform", "excluded_keys: [goals]"},
    {"ExpandAs", "in_key: reward, ref_key: pixels, out_key: spread"},
    {"FlattenObservation", "first_dim: -3, last_dim: -2"},
    {"Gather", "in_keys: [observation], indices: [2, 0]"},
    {"KLRewardTransform", "log_prob_key: lives, ref_log_prob_key: step_count, coef: 0.3"},
    {"LineariseRewards", "in_keys: [observation], weights: [0.1, -3, 0.7]"},
    {"ObservationNoise", "scale: 0.3"},
    {"ObservationNorm", "in_keys: [observation], loc: 0.3, scale: [-0.7, 3, 0.1]"},
    {"OneHot", "in_keys: [lives]"},
    {"PermuteTransform", "dims: [-1, -2], in_keys: [pixels], in_keys_inv: [action]"},
    {"RandomTruncationTransform", "min_horizon: 2, max_horizon: 6, prob: 0.5"},
    {"RenameTransform", "in_keys: [goals, lives], out_keys: [aims, left]"},
    {"RescaleAction", "min_action: -1, max_action: 1"},
    {"RescaleObservation", "min_obs: -1, max_obs: 1"},
    {"Resize", "w: 4, h: 7"},
    {"RewardClipping", "clamp_min: -1"},
    {"RewardScaling", "loc: 0.1, scale: 0.3"},
    {"SelectTransform", "selected_keys: [lives]"},
    {"SignTransform", "in_keys: [observation, pixels, lives, success]"},
    {"Split", "in_key: observation, out_keys: [a, b], sizes: [1, 2]"},
    {"SqueezeTransform", "dim: -1, in_keys: [wide, observation]"},
    {"Stack", "in_keys: [success, step_count], out_key: both"},
    {"StickyAction", "repeat_action_probability: 0.5"},
    {"SuccessReward", "scale: -0.1"},
    {"TargetReturn", "target_return: 0.7"},
    {"TensorDictPrimer",
     "random: true, primers: {h: {type: bounded, low: [0.1, -7], high: 0.3, shape: [2], dtype: "
     "float16},"
     "hot.one: {type: one_hot, n: 3}, dice: {type: categorical, n: [2, 6], shape: [2]}}"},
    {"TerminateTransform", "stop: 'observation[0] > 1'"},
    {"TimeMaxPool", "T: 3, in_keys: [observation, pixels, lives, success]"},
    {"ToTensorImage", "in_keys: [screen]"},
    {"UnaryTransform", "in_keys: [observation], fn: 'tanh(x) * 3'"},
    {"UnsqueezeTransform", "dim: -2, in_keys: [observation], in_keys_inv: [hot.action]"},
    {"VecNormV2", "in_keys: [observation, lives]"},
    {"gSDENoise", "state_dim: 3, action_dim: 2"},
};

static const char *arguments_of(const char *name)
{
    for (size_t i = 0; i < TDC_COUNTOF(arguments); i++)
        if (strcmp(arguments[i][0], name) == 0) return arguments[i][1];
    return "";
}

static bool runs_live_alone(const tdc_transform *t)
{
    bool stored_only = (t->offline || t->offline_inverse || t->rebatch) && !t->map && !t->forward;
    /* Those that need a model are checked in tests/networks. */
    bool needs_model =
        t->num_params && t->params->kind == TDC_PARAM_PATH && !*arguments_of(t->name);
    return !t->drive && !stored_only && !needs_model &&
           strcmp(t->name, "ObservationTransform") != 0;
}

/* The inverse takes whatever the action spec allows. */
static void check_actions(rig r, const tdc_spec *policy, uint64_t step)
{
    tdc_dict *actions;
    ok(tdc_spec_zero(policy, TDC_SHAPE(ENVS), (tdc_device){0}, &actions, &err));
    ok(tdc_spec_sample(policy, actions, NULL, (tdc_draw){2, step}, &err));
    ok(tdc_chain_inverse(r.chain, actions, r.raw, TDC_ALL_ENVS, &err));
    tdc_dict_destroy(actions);
}

static tdc_status play(rig r, tdc_spec *const specs[])
{
    const tdc_tensor *restarting = TDC_ALL_ENVS;
    for (uint64_t step = 0; step < STEPS; step++) {
        ok(tdc_spec_sample(specs[TDC_INPUT_SPEC], r.raw, NULL, (tdc_draw){0, step}, &err));
        TDC_TRY(tdc_chain_reset(r.chain, r.raw, restarting, &err));
        /* Rewards have not been written before the first step. */
        if (step) TDC_TRY(tdc_spec_contains(specs[TDC_OUTPUT_SPEC], r.out, NULL, &err));
        check_actions(r, specs[TDC_ACTION_SPEC], step);
        ok(tdc_spec_sample(specs[TDC_INPUT_SPEC], r.raw, NULL, (tdc_draw){1, step}, &err));
        TDC_TRY(tdc_chain_step(r.chain, r.raw, &err));
        TDC_TRY(tdc_spec_contains(specs[TDC_OUTPUT_SPEC], r.out, NULL, &err));
        restarting = tdc_chain_needs_reset(r.chain);
    }
    return TDC_OK;
}

static void check_transform(const char *name, const char *autoreset)
{
    char yaml[1024];
    snprintf(yaml, sizeof yaml, "%s\nautoreset: %s\ntransforms: [{%s: {%s}}]", declarations,
             autoreset, name, arguments_of(name));
    rig r = rig_open_on(yaml, leaves_of(ENVS, leaves), NULL);
    tdc_spec *specs[TDC_ACTION_SPEC + 1];
    for (tdc_spec_side side = 0; side <= TDC_ACTION_SPEC; side++)
        ok(tdc_chain_spec(r.chain, side, &specs[side], &err));
    if (play(r, specs) != TDC_OK) fail_msg("%s, autoreset %s: %s", name, autoreset, err.message);
    for (tdc_spec_side side = 0; side <= TDC_ACTION_SPEC; side++) tdc_spec_destroy(specs[side]);
    rig_close(&r);
}

TEST(outputs_lie_within_their_specs_under_each_reset_convention)
{
    const tdc_transform *transform;
    for (size_t i = 0; (transform = tdc_transform_at(i)); i++) {
        if (!runs_live_alone(transform)) continue;
        check_transform(transform->name, "same_step");
        if (transform->autoreset) continue;
        check_transform(transform->name, "disabled");
        check_transform(transform->name, "next_step");
    }
}

RUN_TESTS(CASE(outputs_lie_within_their_specs_under_each_reset_convention))
