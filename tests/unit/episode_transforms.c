/* Transforms that follow episodes, in what a replay does not reach. */
#include <math.h>
#include <string.h>
#include <time.h>

#include "support/leaves.h"

#define KEYS "observation reward terminated action"

enum { MANY = 4000 };

static void moments_of(const tdc_dict *dict, const char *key, double *mean, double *variance)
{
    tdc_tensor x;
    ok(tdc_tensor_cast(tdc_dict_get(dict, key), TDC_F64, (tdc_device){0}, &x, &err));
    *mean = *variance = 0;
    for (int64_t i = 0; i < x.numel; i++) *mean += tdc_tensor_f64(&x)[i] / (double)x.numel;
    for (int64_t i = 0; i < x.numel; i++)
        *variance += pow(tdc_tensor_f64(&x)[i] - *mean, 2) / (double)x.numel;
    tdc_tensor_release(&x);
}

/* Loose enough for MANY samples. */
static void expect_moments(const tdc_dict *dict, const char *key, double mean, double variance)
{
    double got_mean, got_variance;
    moments_of(dict, key, &got_mean, &got_variance);
    assert_true(fabs(got_mean - mean) <= 0.08 * sqrt(variance) + 1e-6);
    assert_true(fabs(got_variance - variance) <= 0.12 * variance + 1e-6);
}

TEST(random_primers_follow_their_specs)
{
    rig r =
        rig_start("transforms: [{TensorDictPrimer: {random: true, primers: {normal: {shape: [2]},"
                  "flat: {type: bounded, low: 2, high: 8}, die: {type: categorical, n: 6},"
                  "hot: {type: one_hot, n: 4}, coin: {type: binary, n: 1}}}}]",
                  MANY, KEYS);
    expect_moments(r.out, "normal", 0, 1);
    expect_moments(r.out, "flat", 5, 3);
    expect_moments(r.out, "die", 2.5, 35.0 / 12);
    expect_moments(r.out, "hot", 0.25, 3.0 / 16);
    expect_moments(r.out, "coin", 0.5, 0.25);
    rig_close(&r);
}

TEST(noise_lasts_an_episode_and_follows_the_seed)
{
    rig r = rig_start("transforms: [{gSDENoise: {state_dim: 3, action_dim: 2}}]", 2, KEYS);
    assert_string_equal(spec_label(r.chain, TDC_OUTPUT_SPEC, "_eps_gSDE"),
                        "unbounded float32[2, 3]");
    const float *noise = tdc_tensor_f32(tdc_dict_get(r.out, "_eps_gSDE"));
    float first[12];
    memcpy(first, noise, sizeof first);
    step_all(r);
    reset_envs(r, LIST(1));
    assert_memory_equal(noise, first, sizeof first / 2);
    assert_memory_not_equal(noise + 6, first + 6, sizeof first / 2);

    ok(tdc_chain_seed(r.chain, 0, &err));
    reset_envs(r, TDC_ALL_ENVS);
    assert_memory_equal(noise, first, sizeof first);
    ok(tdc_chain_seed(r.chain, 1, &err));
    reset_envs(r, TDC_ALL_ENVS);
    assert_memory_not_equal(noise, first, sizeof first);
    rig_close(&r);
}

TEST(a_primed_key_that_a_step_brings_is_cleared_at_reset)
{
    rig r = rig_start(
        "transforms: [{TensorDictPrimer: {primers: {memory: {shape: [1]}}, default_value: -1}}]", 2,
        "memory");
    put(r.raw, "memory", 4, 5);
    step_all(r);
    reset_envs(r, LIST(0));
    expect(r.out, "memory", -1, 5);
    rig_close(&r);
}

/* Start an episode in every env, and expect these moments of the steps until it is truncated. */
static void expect_horizons(rig r, double mean, double variance)
{
    tdc_dict *lengths = leaves_of(MANY, "steps");
    float *steps = tdc_tensor_f32(tdc_dict_get(lengths, "steps"));
    const bool *truncated = tdc_tensor_bool(tdc_dict_get(r.out, "truncated"));
    reset_envs(r, TDC_ALL_ENVS);
    for (int t = 0; t < 9; t++) {
        for (int env = 0; env < MANY; env++) steps[env] += (float)!truncated[env];
        step_all(r);
        assert_memory_equal(truncated, tdc_chain_ended(r.chain)->data, MANY);
    }
    expect_moments(lengths, "steps", mean, variance);
    tdc_dict_destroy(lengths);
}

TEST(horizons_are_spread_first_and_then_drawn_by_chance)
{
    rig r = rig_open("transforms: [StepCounter, {RandomTruncationTransform: {min_horizon: 6,"
                     "max_horizon: 8, prob: 0, first_episode_prob: 1}}]",
                     MANY);
    expect_horizons(r, 4.5, 63.0 / 12);
    expect_horizons(r, 7, 8.0 / 12);
    expect_horizons(r, 8, 0);
    ok(tdc_chain_seed(r.chain, 1, &err));
    expect_horizons(r, 4.5, 63.0 / 12);
    rig_close(&r);

    r = rig_start("transforms: [StepCounter, {RandomTruncationTransform: {min_horizon: 7, "
                  "max_horizon: 8, prob: 0.5}}]",
                  MANY, KEYS);
    expect_horizons(r, 7.75, 3.0 / 16);
    rig_close(&r);
}

TEST(episodes_are_numbered_when_the_simulator_resets_itself)
{
    rig r = rig_start("transforms: [{VecGymEnvTransform: {missing_obs_value: .nan}}, TrajCounter]",
                      3, KEYS);
    assert_int_equal(tdc_chain_autoreset(r.chain), TDC_AUTORESET_SAME_STEP);
    put(r.raw, "terminated", 1, 0, 1);
    step_all(r);
    expect(r.out, "traj_count", 3, 1, 4);
    expect(r.final, "traj_count", 0, 0, 2);
    reset_envs(r, LIST(1));
    expect(r.out, "traj_count", 3, 5, 4);
    rig_close(&r);

    r = rig_start("autoreset: next_step\ntransforms: [TrajCounter]", 2, KEYS);
    put(r.raw, "terminated", 0, 1);
    step_all(r);
    expect(r.out, "traj_count", 0, 1);
    put(r.raw, "terminated", 0, 0);
    step_all(r);
    expect(r.out, "traj_count", 0, 2);
    rig_close(&r);
}

TEST(memories_start_over_when_the_simulator_resets_itself)
{
    rig r = rig_start("transforms: [AutoResetTransform, {TargetReturn: {target_return: 10}},"
                      "{TimeMaxPool: {T: 3, out_keys: [peak]}}, {EndOfLifeTransform: "
                      "{eol_attribute: observation}}]",
                      2, KEYS);
    put(r.raw, "reward", 1, 2);
    step_to(r, 5, 5);
    put(r.raw, "terminated", 0, 1);
    step_to(r, 4, -3);
    expect(r.out, "target_return", 8, 10);
    expect(r.out, "peak", 5, -3);
    expect(r.out, "end-of-life", 1, 0);
    expect(r.final, "target_return", 0, 6);
    expect(r.final, "end-of-life", 0, 1);
    rig_close(&r);
}

TEST(a_live_step_gives_the_observation_beside_its_change)
{
    rig r = rig_start("transforms: [NextObservationDelta]", 1, KEYS);
    reset_at(r, 10);
    step_to(r, 10.5);
    expect(r.out, "observation", 10.5);
    expect(r.out, "delta.observation", 0.5);
    assert_false(tdc_chain_records(r.chain, "observation"));
    assert_true(tdc_chain_records(r.chain, "delta.observation"));
    rig_close(&r);
}

TEST(a_reward_made_of_success_is_not_counted_at_reset)
{
    rig r = rig_start("transforms: [SuccessReward, {VecNorm: {in_keys: [reward]}}]", 2,
                      "success:bool:1");
    put(r.raw, "success", 0, 1);
    step_all(r);
    expect(r.state, "VecNorm.reward.count", 2);
    expect(r.out, "reward", -1, 1);
    rig_close(&r);
}

TEST(the_older_norm_floors_the_variance_and_does_not_cancel)
{
    rig r = rig_open("transforms: [{VecNorm: {in_keys: [observation], decay: 1}}]", 1);
    reset_at(r, 10000);
    step_to(r, 10001);
    step_to(r, 10002);
    expect(r.out, "observation", 1.22474);
    rig_close(&r);

    r = rig_open("transforms: [{VecNorm: {in_keys: [observation], eps: 0.01}}]", 2);
    reset_at(r, -0.01, 0.01);
    expect(r.out, "observation", -0.1, 0.1);
    reset_envs(r, MASK(0, 0));
    expect(r.state, "VecNorm.observation.weight", 2);
    rig_close(&r);
}

TEST(the_older_norm_pools_the_dims_that_its_shapes_leave_out)
{
    rig r = rig_open_on("transforms: [{VecNorm: {in_keys: [observation], shapes: [[1]]}}]",
                        leaves_of(1, "observation:float32:2x1"), NULL);
    reset_at(r, 1, 5);
    expect(r.out, "observation", -1, 1);
    rig_close(&r);
    refused(try_chain("transforms: [{VecNorm: {shapes: [[2], []]}}]", KEYS), TDC_ERR_LAYOUT,
            "does not end with [2]");
    refused(try_chain("transforms: [{VecNorm: {shapes: [[1]]}}]", KEYS), TDC_ERR_CONFIG,
            "one shape for each key");
}

TEST(a_value_that_is_not_finite_is_named)
{
    rig r = rig_start("transforms: [FiniteTensorDictCheck]", 2, KEYS);
    put(r.raw, "reward", 0, INFINITY);
    reset_envs(r, TDC_ALL_ENVS);
    refused(tdc_chain_step(r.chain, r.raw, &err), TDC_ERR_DATA, "\"reward\" is not finite");
    rig_close(&r);
}

static float first_of(rig r, const char *key)
{
    return *tdc_tensor_f32(tdc_dict_get(r.out, key));
}

/* A sleep lasts at least as long as asked, however busy the machine is. */
TEST(the_timer_tells_the_policy_from_the_simulator)
{
    const struct timespec millisecond = {0, 1000000};
    rig r = rig_start("transforms: [Timer]", 1, KEYS);
    expect(r.out, "time_reset", 0);
    nanosleep(&millisecond, NULL);
    act(r, 0);
    nanosleep(&millisecond, NULL);
    step_all(r);
    assert_true(first_of(r, "time_policy") > 9e-4F && first_of(r, "time_step") > 9e-4F);
    expect(r.out, "time_reset", 0);
    nanosleep(&millisecond, NULL);
    reset_envs(r, TDC_ALL_ENVS);
    assert_true(first_of(r, "time_reset") > 9e-4F);
    expect(r.out, "time_policy", 0);
    expect(r.out, "time_step", 0);
    rig_close(&r);
}

TEST(wrong_arguments_are_refused_when_read)
{
    static const char *const cases[][2] = {
        {"transforms: [{TensorDictPrimer: {primers: [h]}}]", "primers: expected a map"},
        {"transforms: [{TensorDictPrimer: {primers: {h: {shap: [2]}}}}]",
         "h: unknown field \"shap\""},
        {"transforms: [{TensorDictPrimer: {primers: {h: {role: reward}}}}]", "given a role"},
        {"transforms: [{TensorDictPrimer: {primers: {h: {}}, default_value: {g: 1}}}]",
         "default_value lacks \"h\""},
        {"transforms: [{TensorDictPrimer: {primers: {h: {}}, default_value: {h: 1, g: 1}}}]",
         "not among the primers"},
        {"transforms: [{TensorDictPrimer: {primers: {h: {}}, default_value: 1, random: true}}]",
         "not both"},
        {"transforms: [{TensorDictPrimer: {primers: {h: {type: bounded, low: 0, high: .inf}}, "
         "random: true}}]",
         "finite bounds"},
        {"transforms: [{RandomTruncationTransform: {min_horizon: 3, max_horizon: 2}}]",
         "from 1 to max_horizon"},
        {"transforms: [{RandomTruncationTransform: {min_horizon: 1, max_horizon: 2, prob: 2}}]",
         "from 0 to 1"},
        {"transforms: [{NextObservationDelta: {delta_dtype: int8}}]",
         "delta_dtype must be a float"},
        {"transforms: [{NextObservationDelta: {excluded_dtypes: [float65]}}]", "unknown dtype"},
        {"transforms: [{TimeMaxPool: {T: 0}}]", "T must be at least 1"},
        {"transforms: [{Timer: {out_keys: [a]}}]", "three keys"},
        {"autoreset: next_step\ntransforms: [AutoResetTransform]", "another reset convention"},
        {"transforms: [AutoResetTransform]\nautoreset: next_step", "another reset convention"},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++)
        refused(try_chain(cases[i][0], KEYS), TDC_ERR_CONFIG, cases[i][1]);
}

TEST(wrong_keys_and_shapes_are_refused_when_bound)
{
    static const char *const cases[][2] = {
        {"transforms: [{RandomTruncationTransform: {min_horizon: 1, max_horizon: 2}}]",
         "put a StepCounter first"},
        {"transforms: [EndOfLifeTransform]", "EndOfLifeTransform: no key \"lives\""},
        {"transforms: [BinarizeReward]",
         "BinarizeReward: \"reward\": a reward's last dim must be 1"},
        {"transforms: [{LineariseRewards: {in_keys: [reward], weights: [1]}}]",
         "1 weights for its 2 objectives"},
        {"transforms: [{TensorDictPrimer: {primers: {observation: {shape: [3]}}}}]",
         "\"observation\": the shape [1]"},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++)
        refused(try_chain(cases[i][0], "observation reward:float32:2 done"), TDC_ERR_LAYOUT,
                cases[i][1]);
}

TEST(integer_objectives_sum_exactly)
{
    rig r = rig_open_on("transforms: [{LineariseRewards: {in_keys: [reward]}}]",
                        leaves_of(1, "observation reward:int64:3"), NULL);
    ok(tdc_chain_reset(r.chain, r.raw, TDC_ALL_ENVS, &err));
    put(r.raw, "reward", 0x1p53, 1, -0x1p53);
    ok(tdc_chain_step(r.chain, r.raw, &err));
    expect(r.out, "reward", 1);
    rig_close(&r);
}

RUN_TESTS(CASE(integer_objectives_sum_exactly), CASE(random_primers_follow_their_specs),
          CASE(noise_lasts_an_episode_and_follows_the_seed),
          CASE(a_primed_key_that_a_step_brings_is_cleared_at_reset),
          CASE(horizons_are_spread_first_and_then_drawn_by_chance),
          CASE(episodes_are_numbered_when_the_simulator_resets_itself),
          CASE(memories_start_over_when_the_simulator_resets_itself),
          CASE(a_live_step_gives_the_observation_beside_its_change),
          CASE(a_reward_made_of_success_is_not_counted_at_reset),
          CASE(the_older_norm_floors_the_variance_and_does_not_cancel),
          CASE(the_older_norm_pools_the_dims_that_its_shapes_leave_out),
          CASE(a_value_that_is_not_finite_is_named),
          CASE(the_timer_tells_the_policy_from_the_simulator),
          CASE(wrong_arguments_are_refused_when_read),
          CASE(wrong_keys_and_shapes_are_refused_when_bound))
