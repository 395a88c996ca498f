#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/chains.h"

#define POOLED "VecNormV2: {decay: 1, reduce_batch_dims: true, in_keys: [observation, reward]}"
#define TRAINING                                                                                   \
    "transforms:\n"                                                                                \
    "  - RewardSum\n"                                                                              \
    "  - RewardScaling: {loc: 0, scale: 2, out_keys: scaled}\n"                                    \
    "  - ClipTransform: {high: 5, in_keys: [scaled, observation]}\n"                               \
    "  - RewardClipping: {clamp_max: 1, in_keys: bonus}\n"                                         \
    "  - ReturnNorm\n"                                                                             \
    "  - ObservationNorm: {loc: 1, scale: 1, in_keys: [bonus, observation, reward]}\n"             \
    "  - StepCounter\n"                                                                            \
    "spec: {reward: {shape: [1]}, bonus: {role: reward}, done: {dtype: bool}}\n"

static const tdc_chain_options eval = {.mode = TDC_EVAL};

TEST(frozen_statistics_apply_and_keep_their_bytes)
{
    const char *yamls[] = {"transforms: [" POOLED "]",
                           "{autoreset: next_step, transforms: [" POOLED "]}"};
    for (size_t i = 0; i < TDC_COUNTOF(yamls); i++) {
        rig r = rig_open(yamls[i], 2);
        reset_at(r, 1, 3);
        tdc_dict *before;
        ok(tdc_dict_clone(r.state, &before, &err));
        ok(tdc_chain_set_mode(r.chain, TDC_FROZEN, &err));
        step_to(r, 100, 2);
        expect(r.out, "observation", 98, 0);
        reset_at(r, 7, 8);
        expect(r.out, "observation", 5, 6);
        expect_same_bytes(r.state, before);

        ok(tdc_chain_set_mode(r.chain, TDC_TRAIN, &err));
        step_to(r, 5, 7);
        expect(r.state, "VecNormV2.observation.mean", 4);
        tdc_dict_destroy(before);
        rig_close(&r);
    }
}

TEST(a_frozen_plan_computes_no_moments_and_still_counts_steps)
{
    for (tdc_mode mode = TDC_TRAIN; mode <= TDC_EVAL; mode++) {
        rig r = rig_open_on("transforms: [RunningNorm, ReturnNorm, StepCounter]",
                            columns(1, "observation reward"), &(tdc_chain_options){.mode = mode});
        char *text;
        ok(tdc_chain_explain(r.chain, &text, &err));
        assert_int_equal(strstr(text, "moments") != NULL, mode == TDC_TRAIN);
        free(text);
        reset_at(r, 0);
        step_to(r, 1);
        expect(r.out, "step_count", 1);
        assert_int_equal(tdc_chain_mode(r.chain), mode);
        rig_close(&r);
    }
}

TEST(eval_leaves_out_what_is_train_only_in_both_directions)
{
    rig r = rig_open("transforms:\n"
                     "  - ClipTransform: {high: 1, in_keys: observation, in_keys_inv: action, "
                     "train_only: true}\n"
                     "  - Compose: {transforms: [StepCounter: {max_steps: 1}], train_only: true}\n",
                     1);
    reset_at(r, 0);
    for (int round = 0; round < 4; round++) {
        bool training = round % 2 == 0;
        ok(tdc_chain_set_mode(r.chain, training ? TDC_FROZEN : TDC_EVAL, &err));
        reset_at(r, 0);
        act(r, 5);
        step_to(r, 5);
        expect(r.raw, "action", training ? 1 : 5);
        expect(r.out, "observation", training ? 1 : 5);
        expect(r.out, "step_count", training);
        expect_tensor(tdc_chain_ended(r.chain), training);
    }
    assert_int_equal(tdc_chain_count(r.chain).plans, 9);
    rig_close(&r);
}

TEST(the_training_chain_runs_on_a_robot_without_reward_or_flags)
{
    rig r = rig_open_on(TRAINING "autoreset: same_step", columns(1, "observation"), &eval);
    reset_at(r, 0);
    step_to(r, 9);
    expect(r.out, "observation", 6);
    expect(r.out, "step_count", 1);
    assert_null(tdc_dict_get(r.out, "episode_reward"));
    refused(tdc_chain_set_mode(r.chain, TDC_TRAIN, &err), TDC_ERR_ARGUMENT, "bound in eval mode");
    rig_close(&r);
}

TEST(eval_keeps_the_score_where_there_is_one)
{
    rig r = rig_open_on(TRAINING, columns(1, "observation reward bonus done"), &eval);
    reset_at(r, 0);
    put(r.raw, "reward", 2);
    step_to(r, 0);
    expect(r.out, "episode_reward", 2);
    expect(r.out, "scaled", 4);
    ok(tdc_chain_set_mode(r.chain, TDC_TRAIN, &err));
    rig_close(&r);
}

static void refuse_robot(const char *yaml, tdc_mode mode, const char *words)
{
    tdc_chain *chain;
    tdc_dict *raw = columns(1, "observation");
    ok(tdc_chain_parse(yaml, &(tdc_chain_options){.mode = mode}, &chain, &err));
    refused(tdc_chain_bind(chain, raw, &err), TDC_ERR_LAYOUT, words);
    tdc_chain_destroy(chain);
    tdc_dict_destroy(raw);
}

TEST(only_eval_excuses_a_key_and_only_a_reward)
{
    refuse_robot("transforms: [" POOLED "]", TDC_FROZEN, "no key \"reward\"");
    refuse_robot(TRAINING, TDC_TRAIN, "spec: no key");
    refuse_robot("transforms: [RunningNorm: {in_keys: speed}]", TDC_EVAL, "no key \"speed\"");
    refuse_robot("transforms: [CatTensors: {in_keys: [observation, reward]}]", TDC_EVAL,
                 "no key \"reward\"");
}

TEST(an_output_cannot_change_shape_with_the_mode)
{
    rig r = rig_open(
        "transforms: [CatFrames: {N: 2, dim: -1, in_keys: observation, train_only: true}]", 1);
    reset_at(r, 1);
    ok(tdc_chain_set_mode(r.chain, TDC_EVAL, &err));
    refused(tdc_chain_step(r.chain, r.raw, &err), TDC_ERR_LAYOUT, "bind the chain in eval mode");
    refused(tdc_chain_set_mode(r.chain, 3, &err), TDC_ERR_ARGUMENT, "3 is not a mode");
    ok(tdc_chain_set_mode(r.chain, TDC_TRAIN, &err));
    step_to(r, 2);
    expect(r.out, "observation", 1, 2);
    rig_close(&r);
}

static tdc_status switch_to_eval_without(const char *transform)
{
    char yaml[256];
    snprintf(yaml, sizeof yaml,
             "transforms: [%s, train_only: true}]\n"
             "spec: {action: {type: bounded, low: -2, high: 2}}",
             transform);
    rig r = rig_open(yaml, 1);
    tdc_status status = tdc_chain_set_mode(r.chain, TDC_EVAL, &err);
    assert_int_equal(tdc_chain_mode(r.chain), status ? TDC_TRAIN : TDC_EVAL);
    rig_close(&r);
    return status;
}

TEST(an_action_cannot_change_its_meaning_with_the_mode)
{
    static const char *const translating[] = {
        "ActionScaling: {in_keys_inv: action",
        "RescaleAction: {min_action: 0, max_action: 1",
        "DiscretizeAction: {bins: 3",
        "ActionDiscretizer: {num_intervals: 3",
        "ObservationNorm: {loc: 1, scale: 2, in_keys: [], in_keys_inv: action",
        "RenameTransform: {in_keys_inv: action, out_keys_inv: push",
        "UnaryTransform: {in_keys_inv: action, inv_fn: tanh(x)",
    };
    for (size_t i = 0; i < TDC_COUNTOF(translating); i++)
        refused(switch_to_eval_without(translating[i]), TDC_ERR_ARGUMENT, "mean something else");
    ok(switch_to_eval_without("ActionNoise: {scale: 1"));
    ok(switch_to_eval_without("DelayAction: {delay: 2"));
    ok(switch_to_eval_without("StickyAction: {repeat_action_probability: 0.5"));
    ok(switch_to_eval_without("ClipTransform: {low: -1, high: 1, in_keys_inv: action"));
    ok(switch_to_eval_without("PreviousAction: {in_keys: action"));
}

RUN_TESTS(CASE(frozen_statistics_apply_and_keep_their_bytes),
          CASE(a_frozen_plan_computes_no_moments_and_still_counts_steps),
          CASE(eval_leaves_out_what_is_train_only_in_both_directions),
          CASE(the_training_chain_runs_on_a_robot_without_reward_or_flags),
          CASE(eval_keeps_the_score_where_there_is_one),
          CASE(only_eval_excuses_a_key_and_only_a_reward),
          CASE(an_output_cannot_change_shape_with_the_mode),
          CASE(an_action_cannot_change_its_meaning_with_the_mode))
