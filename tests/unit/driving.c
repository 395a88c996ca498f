/* Transforms that drive the simulator. */
#include <stdlib.h>
#include <string.h>

#include "support/game.h"
#include "support/scratch.h"

#define CHAIN(...) "transforms: [" __VA_ARGS__ "]"
#define reset_all() ok(tdc_env_reset(game, TDC_ALL_ENVS, &err))
#define step_all() ok(tdc_env_step(game, NULL, TDC_ALL_ENVS, &err))
#define advance() ok(tdc_env_advance(game, NULL, &err))

static void start(const char *yaml, tdc_simulator simulator)
{
    ok(game_open(yaml, simulator));
    reset_all();
}

/* ---- Frame skip ---- */

TEST(frame_skip_stops_at_each_envs_own_end)
{
    start(CHAIN("FrameSkipTransform: {frame_skip: 4}"), counter_game(2));
    players[1].length = 2;
    ((int64_t *)game_action("action"))[0] = 3;
    step_all();
    assert_int_equal(players[0].steps, 4);
    assert_int_equal(players[0].action_sum, 12);
    assert_is(shown("reward", 0), 10);
    assert_is(shown("done", 0), 0);
    assert_int_equal(players[1].steps, 2);
    assert_is(shown("reward", 1), 3);
    assert_is(shown("done", 1), 1);
    assert_is(last_shown("observation", 1), 102);
}

TEST(the_order_of_clip_and_skip_changes_the_score)
{
#define CLIP "RewardClipping: {clamp_min: -1, clamp_max: 1}"
#define SKIP "FrameSkipTransform: {frame_skip: 4}"
    start(CHAIN(CLIP ", " SKIP), counter_game(1));
    step_all();
    assert_is(shown("reward", 0), 4);
    start(CHAIN(SKIP ", " CLIP), counter_game(1));
    step_all();
    assert_is(shown("reward", 0), 1);
}

TEST(transforms_before_a_skip_see_every_step_and_those_after_it_one)
{
    start(CHAIN("StepCounter: {step_count_key: frames, max_steps: 6}, " SKIP ", StepCounter"),
          counter_game(1));
    step_all();
    assert_is(shown("frames", 0), 4);
    assert_is(shown("step_count", 0), 1);
    step_all();
    assert_is(shown("frames", 0), 6);
    assert_is(shown("step_count", 0), 2);
    assert_is(shown("truncated", 0), 1);
    assert_is(shown("reward", 0), 5 + 6);
}

TEST(skips_nest_and_leave_other_envs_alone)
{
    start(CHAIN("FrameSkipTransform: {frame_skip: 2}, FrameSkipTransform: {frame_skip: 3}"),
          counter_game(3));
    players[2].length = 3;
    int64_t listed[] = {2, 0};
    tdc_tensor envs;
    ok(tdc_tensor_wrap(&envs, &(tdc_memory){listed, TDC_I64, TDC_SHAPE(2)}, &err));
    ok(tdc_env_step(game, NULL, &envs, &err));
    assert_is(shown("reward", 0), 21);
    assert_is(shown("observation", 1), 100);
    assert_int_equal(players[1].steps, 0);
    assert_is(shown("reward", 2), 6);
}

static void flicker(void *context, int64_t env)
{
    player *p = (player *)context + env;
    p->truncated = ++p->frame == 2;
}

TEST(a_skip_keeps_an_agents_flag_that_lasts_one_step)
{
    tdc_simulator simulator = counter_game(1);
    const tdc_field fields[] = {{"agents.done", &players->truncated, TDC_BOOL}};
    simulator.fields = fields, simulator.num_fields = 1, simulator.num_specs = 0;
    simulator.step_one = flicker;
    start(CHAIN(SKIP), simulator);
    step_all();
    assert_int_equal(players[0].frame, 4);
    assert_is(shown("agents.done", 0), 1);
    step_all();
    assert_is(shown("agents.done", 0), 0);
}

TEST(an_early_end_shows_the_last_two_frames_that_were_played)
{
    start(CHAIN("MaxAndSkip: {in_keys: observation}"), counter_game(2));
    players[0].length = 2, players[1].length = 1;
    advance();
    assert_is(last_shown("observation", 0), 102);
    assert_is(last_shown("observation", 1), 101);
    assert_is(shown("observation", 0), 200);
}

TEST(a_chunk_is_played_in_order_until_the_episode_ends)
{
    start(CHAIN("MultiAction: {chunk_size: 3, stack_observations: true, action_key: action, "
                "chunk_key: chunk}"),
          counter_game(2));
    assert_is(shown("observation", 2), 100);
    players[1].length = 2;
    memcpy(game_action("chunk"), (int64_t[]){1, 2, 3, 3, 1, 2}, 6 * sizeof(int64_t));
    step_all();
    const double rewards[] = {1, 2, 3, 1, 2, 0}, observations[] = {101, 102, 103, 101, 102, 102};
    for (int i = 0; i < 6; i++) {
        assert_is(shown("reward", i), rewards[i]);
        assert_is(shown("observation", i), observations[i]);
    }
    assert_true(players[0].action == 3 && players[0].action_sum == 6);
    assert_true(players[1].action == 1 && players[1].action_sum == 4);
}

TEST(a_skipped_env_keeps_its_observation_and_earns_nothing)
{
    start(CHAIN("StepCounter: {step_count_key: inner}, ConditionalSkip: {cond: wait}, StepCounter"),
          counter_game(2));
    step_all();
    bool *wait = game_action("wait");
    wait[1] = true;
    step_all();
    assert_int_equal(players[1].steps, 1);
    assert_is(shown("reward", 0), 2);
    assert_is(shown("reward", 1), 0);
    assert_is(shown("observation", 1), 101);
    assert_is(shown("inner", 1), 1);
    assert_is(shown("step_count", 1), 2);
    wait[0] = true;
    step_all();
    assert_int_equal(players[0].steps + players[1].steps, 3);
    refused(game_open(CHAIN("ConditionalSkip: {cond: terminated}"), counter_game(1)),
            TDC_ERR_LAYOUT, "\"terminated\" exists already");
}

TEST(an_expression_of_the_actions_may_say_which_envs_skip)
{
    start(CHAIN("ConditionalSkip: {cond: action == 0}"), counter_game(2));
    ((int64_t *)game_action("action"))[1] = 2;
    step_all();
    assert_true(players[0].steps == 0 && players[1].steps == 1);
}

/* ---- No-ops ---- */

TEST(noops_are_hidden_from_later_transforms)
{
    start(CHAIN("NoopResetEnv: {noops: 5, random: false, action: 2}, RewardSum, StepCounter"),
          counter_game(1));
    assert_int_equal(players[0].action_sum, 10);
    assert_is(shown("observation", 0), 105);
    step_all();
    assert_int_equal(players[0].action, 0);
    assert_is(shown("episode_reward", 0), 6);
    assert_is(shown("step_count", 0), 1);
}

/* How often each number of no-ops comes up in 500 resets of each player. */
static void count_noops(const char *yaml, int64_t counts[5])
{
    memset(counts, 0, 5 * sizeof *counts);
    ok(game_open(yaml, counter_game(MAX_PLAYERS)));
    for (int i = 0; i < 500; i++) {
        reset_all();
        for (int env = 0; env < MAX_PLAYERS; env++) {
            assert_in_range(players[env].frame, 0, 4);
            assert_in_range(players[env].action, 0, 3);
            counts[players[env].frame]++;
        }
    }
}

TEST(noops_are_uniform_over_the_range_of_each_peer)
{
    int64_t counts[5];
    count_noops(CHAIN("NoopResetEnv: {noops: 4}"), counts);
    assert_int_equal(counts[4], 0);
    for (int k = 0; k < 4; k++) assert_in_range(counts[k], 900, 1100);
    assert_in_range(100 * players[0].action_sum / players[0].steps, 135, 165);
    count_noops(CHAIN("NoopResetEnv: {noops: 4, action: 0}"), counts);
    assert_int_equal(counts[0], 0);
    for (int k = 1; k < 5; k++) assert_in_range(counts[k], 900, 1100);
}

static int64_t history_of_first_env(int64_t envs, uint64_t seed)
{
    ok(game_open(CHAIN("NoopResetEnv"), arcade_game(envs)));
    ok(tdc_env_seed(game, seed, &err));
    reset_all();
    for (int i = 0; i < 200; i++) advance();
    return players[0].steps * 1009 + players[0].hash;
}

TEST(an_envs_draws_depend_on_the_seed_and_not_on_the_batch)
{
    int64_t alone = history_of_first_env(1, 5);
    assert_int_equal(history_of_first_env(MAX_PLAYERS, 5), alone);
    assert_int_not_equal(history_of_first_env(1, 6), alone);
    start("seed: 5\n" CHAIN("NoopResetEnv"), arcade_game(1));
    for (int i = 0; i < 200; i++) advance();
    assert_int_equal(players[0].steps * 1009 + players[0].hash, alone);
}

TEST(random_noops_give_up_on_episodes_that_are_too_short)
{
    ok(game_open(CHAIN("NoopResetEnv: {noops: 3, random: false}"), counter_game(2)));
    players[1].length = 2;
    refused(tdc_env_reset(game, TDC_ALL_ENVS, &err), TDC_ERR_DATA,
            "NoopResetEnv: gave up on env 1");
    assert_int_equal(players[1].resets, 10);
    players[1].length = 0;
    reset_all();
    assert_int_equal(players[1].frame, 3);
}

/* ---- Gymnasium and SB3 ---- */

typedef struct recorded {
    int pixel, frame, calls; /* Before the step. */
    int next_pixel, reward, terminated, truncated;
} recorded;

#include "atari_cases.inc"

#define NOOPS "NoopResetEnv: {noops: 3, random: false, action: 0}, "
#define SB3_STACK NOOPS "MaxAndSkip: {stale_frames: true}, EpisodicLife, FireReset"

static void agree(const char *yaml, const recorded *runs, bool on_last_frames)
{
    start(yaml, arcade_game(RECORDED_ENVS));
    for (int step = 0; step < RECORDED_STEPS; step++) {
        for (int env = 0; env < RECORDED_ENVS; env++) {
            const recorded *r = &runs[env * RECORDED_STEPS + step];
            assert_int_equal(players[env].steps + players[env].resets, r->calls);
            assert_int_equal(players[env].frame, r->frame);
            assert_is(shown("pixels", env), r->pixel);
            ((int64_t *)game_action("action"))[env] = (step * 7 + env) % 4;
        }
        step_all();
        for (int env = 0; env < RECORDED_ENVS; env++) {
            const recorded *r = &runs[env * RECORDED_STEPS + step];
            if (on_last_frames || !(r->terminated || r->truncated))
                assert_is(shown("pixels", env), r->next_pixel);
            assert_is(shown("reward", env), r->reward);
            assert_is(shown("terminated", env), r->terminated);
            assert_is(shown("truncated", env), r->truncated);
        }
        ok(tdc_env_reset(game, tdc_chain_ended(tdc_env_chain(game)), &err));
    }
}

TEST(the_atari_wrappers_agree_with_sb3)
{
    agree(CHAIN(SB3_STACK), sb3_stack, true);
}

TEST(the_atari_wrappers_agree_with_gymnasium)
{
    agree(CHAIN("MaxAndSkip: {skip: 3, stale_frames: true}"), gymnasium_max_and_skip, true);
    agree(CHAIN(NOOPS "MaxAndSkip"), gymnasium_preprocessing, false);
}

/* ---- Layers are one chain ---- */

#define LAYERED                                                                                    \
    CHAIN("VecNormV2: {in_keys: lives, out_keys: scaled, reduce_batch_dims: true}, NoopResetEnv, " \
          "MaxAndSkip, RewardSum, EpisodicLife, FireReset, ConditionalSkip: {cond: wait}, "        \
          "RewardSum: {out_keys: life_reward}")

static double play(int steps)
{
    double digest = 0;
    for (int step = 0; step < steps; step++) {
        for (int env = 0; env < 4; env++) ((bool *)game_action("wait"))[env] = step % 4 == env;
        advance();
        for (int env = 0; env < 4; env++)
            digest = digest / 2 + shown("pixels", env) + shown("scaled", env) +
                     shown("episode_reward", env) + shown("life_reward", env);
    }
    return digest;
}

TEST(a_checkpoint_holds_every_layer)
{
    ok(game_open(LAYERED, arcade_game(4)));
    ok(tdc_env_seed(game, 9, &err));
    reset_all();
    play(17);
    ok(tdc_env_save(game, "run", &err));
    double unbroken = play(40);
    ok(game_open(LAYERED, arcade_game(4)));
    ok(tdc_env_restore(game, "run", &err));
    assert_true(play(40) == unbroken);
}

TEST(statistics_and_mode_reach_every_layer)
{
    start(LAYERED, arcade_game(4));
    play(20);
    ok(tdc_chain_save_state(tdc_env_chain(game), TDC_STATISTICS, "trained", &err));

    tdc_chain *chain;
    tdc_simulator one = arcade_game(1);
    game_close();
    ok(tdc_chain_parse(LAYERED, NULL, &chain, &err));
    ok(tdc_chain_load_state(chain, TDC_STATISTICS, "trained", &err));
    ok(tdc_env_create(chain, &one, &game, &err));
    ok(tdc_chain_set_mode(chain, TDC_FROZEN, &err));
    reset_all();
    for (int step = 0; step < 20; step++) advance();
    ok(tdc_chain_save_state(chain, TDC_STATISTICS, "deployed", &err));
    char before[4096], after[4096];
    size_t size = scratch_read("trained", before, sizeof before);
    assert_int_equal(scratch_read("deployed", after, sizeof after), size);
    assert_memory_equal(before, after, size);
}

TEST(eval_mode_forgets_what_a_train_only_transform_had_asked_for)
{
    start(CHAIN("EpisodicLife: {train_only: true}"), arcade_game(1));
    step_all();
    ok(tdc_chain_set_mode(tdc_env_chain(game), TDC_EVAL, &err));
    reset_all();
    assert_int_equal(players[0].resets, 2);

    start(CHAIN("ConditionalSkip: {cond: rest, train_only: true}"), counter_game(1));
    *(bool *)game_action("rest") = true;
    step_all();
    ok(tdc_chain_set_mode(tdc_env_chain(game), TDC_EVAL, &err));
    step_all();
    assert_int_equal(players[0].steps, 1);
}

TEST(the_chain_reports_the_simulators_keys_and_bounds_that_hold)
{
    start(LAYERED, arcade_game(4));
    tdc_spec *input, *output;
    char *text;
    ok(tdc_chain_spec(tdc_env_chain(game), TDC_INPUT_SPEC, &input, &err));
    ok(tdc_chain_spec(tdc_env_chain(game), TDC_OUTPUT_SPEC, &output, &err));
    assert_int_equal(tdc_spec_count(input), 6);
    for (int step = 0; step < 50; step++) {
        step_all();
        ok(tdc_spec_contains(output, tdc_chain_output(tdc_env_chain(game)), NULL, &err));
        ok(tdc_env_reset(game, tdc_chain_ended(tdc_env_chain(game)), &err));
    }
    ok(tdc_chain_explain(tdc_env_chain(game), &text, &err));
    assert_non_null(strstr(text, "moments"));
    free(text);
    tdc_spec_destroy(input);
    tdc_spec_destroy(output);
}

TEST(driving_allocates_nothing)
{
    ok(game_open(LAYERED, arcade_game(4)));
    long before = allocations();
    reset_all();
    play(100);
    assert_int_equal(allocations(), before);
}

static tdc_status make_layers(void)
{
    tdc_status status = game_open(CHAIN("RewardSum, NoopResetEnv, " SKIP), counter_game(2));
    game_close();
    return status;
}

TEST(any_allocation_of_the_layers_may_fail)
{
    check_allocation_failures(make_layers);
}

/* ---- Refusals ---- */

TEST(driving_is_refused_by_name_without_callbacks)
{
    tdc_chain *chain;
    ok(game_open(CHAIN(), counter_game(1)));
    ok(tdc_chain_parse(CHAIN(SKIP), NULL, &chain, &err));
    refused(tdc_chain_bind(chain, tdc_env_raw(game), &err), TDC_ERR_LAYOUT,
            "FrameSkipTransform: it drives the simulator");
    tdc_chain_destroy(chain);
}

TEST(driving_is_refused_where_envs_cannot_move_alone)
{
    tdc_simulator world = counter_game(2);
    refused(game_open("autoreset: next_step\n" CHAIN(SKIP), world), TDC_ERR_CONFIG,
            "FrameSkipTransform: it steps and resets each env on its own, but under autoreset");
    world.lockstep = true;
    refused(game_open(CHAIN("FireReset"), world), TDC_ERR_CONFIG, "step only together");
}

TEST(bad_arguments_are_named)
{
    static const char *const cases[][2] = {
        {CHAIN("FrameSkipTransform: {frame_skip: 0}"), "frame_skip must be at least 1"},
        {CHAIN("FrameSkipTransform: {stop_on_done: false}"), "stop_on_done must be true"},
        {CHAIN("MaxAndSkip: {skip: 0}"), "skip must be at least 1"},
        {CHAIN("NoopResetEnv: {noops: 0}"), "noops must be at least 1"},
        {CHAIN("FireReset: {actions: 1}"), "actions must be a list"},
        {CHAIN("MultiAction: {chunk_size: 70000}"), "at most 65536"},
        {CHAIN("SelectTransform: {selected_keys: observation, keep_dones: false}, FireReset"),
         "FireReset: \"done\" was dropped or renamed before it"},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++)
        refused(game_open(cases[i][0], counter_game(1)), TDC_ERR_CONFIG, cases[i][1]);
    refused(game_open(CHAIN("EpisodicLife"), counter_game(1)), TDC_ERR_LAYOUT, "no key \"lives\"");
    tdc_simulator unspecified = counter_game(1);
    unspecified.num_specs = 0;
    refused(game_open(CHAIN("NoopResetEnv"), unspecified), TDC_ERR_CONFIG,
            "NoopResetEnv: random actions need a spec");
}

RUN_TESTS(CASE(frame_skip_stops_at_each_envs_own_end),
          CASE(the_order_of_clip_and_skip_changes_the_score),
          CASE(transforms_before_a_skip_see_every_step_and_those_after_it_one),
          CASE(skips_nest_and_leave_other_envs_alone),
          CASE(a_skip_keeps_an_agents_flag_that_lasts_one_step),
          CASE(an_early_end_shows_the_last_two_frames_that_were_played),
          CASE(a_chunk_is_played_in_order_until_the_episode_ends),
          CASE(a_skipped_env_keeps_its_observation_and_earns_nothing),
          CASE(an_expression_of_the_actions_may_say_which_envs_skip),
          CASE(noops_are_hidden_from_later_transforms),
          CASE(noops_are_uniform_over_the_range_of_each_peer),
          CASE(an_envs_draws_depend_on_the_seed_and_not_on_the_batch),
          CASE(random_noops_give_up_on_episodes_that_are_too_short),
          CASE(the_atari_wrappers_agree_with_sb3), CASE(the_atari_wrappers_agree_with_gymnasium),
          SCRATCH_CASE(a_checkpoint_holds_every_layer),
          SCRATCH_CASE(statistics_and_mode_reach_every_layer),
          CASE(eval_mode_forgets_what_a_train_only_transform_had_asked_for),
          CASE(the_chain_reports_the_simulators_keys_and_bounds_that_hold),
          CASE(driving_allocates_nothing), CASE(any_allocation_of_the_layers_may_fail),
          CASE(driving_is_refused_by_name_without_callbacks),
          CASE(driving_is_refused_where_envs_cannot_move_alone), CASE(bad_arguments_are_named))
