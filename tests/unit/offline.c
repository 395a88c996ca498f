/* Running a chain on stored steps: layouts, memory, statistics and refusals. */
#include "support/stored.h"

#define DOUBLING "ObservationNorm: {in_keys: observation, loc: 0, scale: 2}"

TEST(untouched_keys_are_shared_and_the_batch_is_left_alone)
{
    tdc_chain *chain = chain_of(DOUBLING);
    tdc_dict *batch = two_episodes(), *out = applied(chain, batch);
    expect(out, "observation", 10, 12, 14, 2, 4);
    expect(batch, "observation", 5, 6, 7, 1, 2);
    assert_ptr_equal(tdc_dict_get(out, "action")->data, tdc_dict_get(batch, "action")->data);
    destroy_all(chain, batch, out);
}

TEST(a_layout_is_planned_once_and_results_outlive_later_calls_and_the_chain)
{
    tdc_chain *chain = chain_of(DOUBLING);
    tdc_dict *batch = two_episodes(), *other = steps_of(TDC_SHAPE(2, 1), "observation");
    tdc_dict *first = applied(chain, batch);
    tdc_dict_destroy(applied(chain, other));
    put(batch, "observation", 1, 1, 1, 1, 1);
    tdc_dict *second = applied(chain, batch);
    tdc_dict_destroy(applied(chain, other));
    assert_int_equal(tdc_chain_count(chain).plans, 2);
    tdc_chain_destroy(chain);
    expect(first, "observation", 10, 12, 14, 2, 4);
    expect(second, "observation", 2, 2, 2, 2, 2);
    destroy_all(NULL, batch, other, first, second);
}

TEST(any_number_of_layouts_may_come_and_go)
{
    tdc_chain *chain = chain_of("{CatFrames: {N: 2, dim: -1, in_keys: observation}}, RewardSum");
    for (int64_t i = 0; i < 80; i++) {
        tdc_dict *batch = steps_of(TDC_SHAPE(i % 2, i / 2), "observation next.reward next.done");
        tdc_dict *out = applied(chain, batch);
        assert_int_equal(tdc_dict_get(out, "observation")->numel, 2 * (i % 2) * (i / 2));
        destroy_all(NULL, batch, out);
    }
    tdc_chain_destroy(chain);
}

static bool is_stepwise(const char *transforms, bool inverse)
{
    tdc_chain *chain = chain_of(transforms);
    tdc_dict *batch =
        steps_of(TDC_SHAPE(2, 5), "observation next.observation action next.reward next.done");
    bool stepwise = tdc_chain_applies_stepwise(chain, batch, inverse);
    destroy_all(chain, batch);
    return stepwise;
}

TEST(only_what_treats_each_step_alone_may_go_piece_by_piece)
{
    assert_true(is_stepwise(DOUBLING ", CatTensors: {in_keys: [observation, action]}", false));
    assert_true(is_stepwise("Reward2GoTransform", false));
    assert_false(is_stepwise("Reward2GoTransform", true));
    static const char *const others[] = {
        "RewardSum",
        "RunningNorm",
        "CatFrames: {N: 2, dim: -1, in_keys: observation}",
        "ActionChunkTransform: {chunk_size: 2}",
        "NextStateReconstructor",
        "ObservationNoise: {scale: 1}",
        "RandomCropTensorDict: {sub_seq_len: 2}",
    };
    for (size_t i = 0; i < TDC_COUNTOF(others); i++) assert_false(is_stepwise(others[i], false));
}

TEST(time_is_the_dim_of_that_name)
{
    tdc_chain *chain = chain_of("RewardSum");
    tdc_dict *batch = steps_of(TDC_SHAPE(2, 2, 2), "next.reward next.done");
    put(batch, "next.reward", 1, 2, 3, 4, 5, 6, 7, 8);
    ok(tdc_dict_name_dim(batch, 1, "time", &err));
    tdc_dict *middle = applied(chain, batch);
    expect(middle, "next.episode_reward", 1, 2, 4, 6, 5, 6, 12, 14);
    ok(tdc_dict_name_dim(batch, 1, NULL, &err));
    ok(tdc_dict_name_dim(batch, 0, "time", &err));
    tdc_dict *first = applied(chain, batch);
    expect(first, "next.episode_reward", 1, 2, 3, 4, 6, 8, 10, 12);
    assert_true(tdc_dict_get(first, "next.episode_reward")->contiguous);
    assert_int_equal(tdc_dict_find_dim(first, "time"), 0);
    destroy_all(chain, batch, middle, first);
}

TEST(frozen_live_statistics_serve_a_batch_and_its_next_keys)
{
    rig live = rig_open("transforms: [RunningNorm, StepCounter]", 2);
    reset_at(live, 1000, 3000);
    tdc_dict *state, *batch = steps_of(TDC_SHAPE(2), "observation next.observation");
    put(batch, "observation", 2000, 3000);
    put(batch, "next.observation", 3000, 0);
    ok(tdc_chain_get_state(live.chain, TDC_STATISTICS, &state, &err));
    tdc_chain *chain = chain_of("RunningNorm: {in_keys: [observation, next.observation]}");
    ok(tdc_chain_set_state(chain, TDC_STATISTICS, state, &err));
    ok(tdc_chain_set_mode(chain, TDC_FROZEN, &err));
    tdc_dict *out = applied(chain, batch);
    expect(out, "observation", 0.0001, 1);
    expect(out, "next.observation", 1, -1.9997);
    destroy_all(chain, batch, state, out);
    rig_close(&live);
}

TEST(a_bound_chain_shares_its_statistics_and_steps_on)
{
    rig r =
        rig_open("transforms: [{VecNormV2: {in_keys: observation, decay: 1, "
                 "reduce_batch_dims: true}}, {CatFrames: {N: 2, dim: -1, in_keys: observation}}]",
                 1);
    reset_at(r, 1);
    tdc_dict *batch = steps_of(TDC_SHAPE(2), "observation next.done");
    put(batch, "observation", 3, 3);
    tdc_dict_destroy(applied(r.chain, batch));
    step_to(r, 1);
    expect(r.out, "observation", 0, -1);
    tdc_dict_destroy(batch);
    rig_close(&r);
}

TEST(what_is_learnt_offline_starts_the_live_run)
{
    tdc_chain *chain =
        chain_of("VecNormV2: {in_keys: observation, decay: 1, reduce_batch_dims: true}");
    tdc_dict *batch = steps_of(TDC_SHAPE(2, 2), "observation"), *raw = columns(1, "observation");
    put(batch, "observation", 1, 1, 5, 5);
    tdc_dict *out = applied(chain, batch);
    expect(out, "observation", -1, -1, 1, 1);
    ok(tdc_chain_set_mode(chain, TDC_FROZEN, &err));
    put(raw, "observation", 7);
    ok(tdc_chain_reset(chain, raw, TDC_ALL_ENVS, &err));
    expect(tdc_chain_output(chain), "observation", 2);
    destroy_all(chain, batch, raw, out);
}

TEST(return_norm_learns_from_stored_steps_as_from_live_ones)
{
    rig live = rig_open("transforms: [{ReturnNorm: {gamma: 0.5}}]", 1);
    reset_at(live, 0);
    for (int t = 0; t < 5; t++) {
        put(live.raw, "reward", 1 << t);
        put(live.raw, "terminated", t == 2);
        step_to(live, 0);
    }
    tdc_chain *chain = chain_of("ReturnNorm: {gamma: 0.5, in_keys: next.reward}");
    tdc_dict *batch = two_episodes(), *out = applied(chain, batch);
    assert_float_equal(tdc_tensor_f32(tdc_dict_get(out, "next.reward"))[4],
                       *tdc_tensor_f32(tdc_dict_get(live.out, "reward")), 1e-5);
    destroy_all(chain, batch, out);
    rig_close(&live);
}

TEST(noise_differs_by_env_and_call_and_follows_the_seed)
{
    tdc_chain *chain = chain_of("TensorDictPrimer: {random: true, primers: {noise: {shape: [1]}}}");
    tdc_dict *batch = steps_of(TDC_SHAPE(2, 1), "observation");
    tdc_dict *first = applied(chain, batch), *second = applied(chain, batch);
    ok(tdc_chain_seed(chain, 0, &err));
    tdc_dict *again = applied(chain, batch);
    const float *noise = tdc_tensor_f32(tdc_dict_get(first, "noise"));
    const float *later = tdc_tensor_f32(tdc_dict_get(second, "noise"));
    assert_true(noise[0] != noise[1] && noise[0] != later[0] && noise[1] != later[0]);
    expect_same_bytes(first, again);
    destroy_all(chain, batch, first, second, again);
}

TEST(what_cannot_work_offline_is_refused_by_name)
{
    static const char *const cases[][2] = {
        {"InitTracker", "InitTracker: it needs a live environment"},
        {"FrameSkipTransform", "FrameSkipTransform: it needs a live environment"},
        {"VecNormV2: {in_keys: observation}", "pooled over the envs"},
        {"RewardClipping: {clamp_max: 1}", "RewardClipping: no key \"reward\""},
        {"CatFrames: {N: 2, dim: -2, in_keys: observation}", "dim -2 is not a dim"},
        {"GAE: {gamma: 1, lmbda: 1}", "GAE: no key \"state_value\""},
        {"RandomCropTensorDict: {sub_seq_len: 6}", "RandomCropTensorDict: the batch size [5]"},
        {"PolicyAgeFilter: {current_version: 1, max_policy_lag: 0, strict: true}",
         "policy_version"},
    };
    tdc_dict *batch = two_episodes(), *out;
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++) {
        tdc_chain *chain = chain_of(cases[i][0]);
        refused(tdc_chain_apply(chain, batch, &out, &err), TDC_ERR_LAYOUT, cases[i][1]);
        assert_null(out);
        tdc_chain_destroy(chain);
    }
    tdc_dict_destroy(batch);
}

TEST(what_works_only_offline_is_refused_live)
{
    static const char *const cases[] = {
        "Reward2GoTransform",
        "MultiStepTransform: {n_steps: 1, gamma: 1}",
        "GAE: {gamma: 1, lmbda: 1}",
        "SliceSampler: {num_slices: 1, slice_len: 1}",
        "RandomCropTensorDict: {sub_seq_len: 1}",
        "ActionChunkTransform: {chunk_size: 1}",
        "NextStateReconstructor",
        "PolicyAgeFilter: {current_version: 1, max_policy_lag: 0}",
        "FlattenTensorDict",
        "CatFrames: {N: 2, dim: -1, in_keys: observation, future: true}"};
    tdc_dict *raw = columns(1, "observation reward done");
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++) {
        tdc_chain *chain = chain_of(cases[i]);
        refused(tdc_chain_bind(chain, raw, &err), TDC_ERR_LAYOUT, "stored steps");
        tdc_chain_destroy(chain);
    }
    tdc_dict_destroy(raw);
}

static tdc_dict *shared_batch;

static tdc_status write_then_sample(void)
{
    tdc_chain *chain;
    tdc_dict *results[3] = {0};
    TDC_TRY(
        tdc_chain_parse("transforms: [RunningNorm, {SliceSampler: {num_slices: 2, slice_len: 2}},"
                        " {RandomCropTensorDict: {sub_seq_len: 3}}, ActionScaling,"
                        " {MultiStepTransform: {n_steps: 2, gamma: 1}}, Reward2GoTransform]\n"
                        "spec: {action: {type: bounded, low: 0, high: 4}}",
                        NULL, &chain, &err));
    tdc_status status = TDC_OK;
    for (int i = 0; i < 3 && status == TDC_OK; i++)
        status = (i < 2 ? tdc_chain_apply_inverse : tdc_chain_apply)(chain, shared_batch,
                                                                     &results[i], &err);
    destroy_all(chain, results[0], results[1], results[2]);
    return status;
}

TEST(any_allocation_may_fail)
{
    shared_batch = two_episodes();
    check_allocation_failures(write_then_sample);
    tdc_dict_destroy(shared_batch);
}

RUN_TESTS(CASE(untouched_keys_are_shared_and_the_batch_is_left_alone),
          CASE(a_layout_is_planned_once_and_results_outlive_later_calls_and_the_chain),
          CASE(any_number_of_layouts_may_come_and_go), CASE(time_is_the_dim_of_that_name),
          CASE(only_what_treats_each_step_alone_may_go_piece_by_piece),
          CASE(frozen_live_statistics_serve_a_batch_and_its_next_keys),
          CASE(a_bound_chain_shares_its_statistics_and_steps_on),
          CASE(what_is_learnt_offline_starts_the_live_run),
          CASE(return_norm_learns_from_stored_steps_as_from_live_ones),
          CASE(noise_differs_by_env_and_call_and_follows_the_seed),
          CASE(what_cannot_work_offline_is_refused_by_name),
          CASE(what_works_only_offline_is_refused_live), CASE(any_allocation_may_fail))
