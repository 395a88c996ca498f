/* The driver: steps, resets, rollouts, checks and simulators of every kind. */
#include <string.h>

#include "support/chains.h"
#include "support/game.h"
#include "support/scratch.h"

#define STACK "transforms: [CatFrames: {N: 2, dim: -1, in_keys: observation}, RewardSum]"
#define OUT tdc_chain_output(tdc_env_chain(game))
#define FINAL tdc_chain_final(tdc_env_chain(game))

/* The counter, with observations of shape [1]. */
static tdc_simulator vector_game(int64_t count)
{
    static tdc_field fields[4];
    tdc_simulator simulator = counter_game(count);
    memcpy(fields, simulator.fields, sizeof fields);
    fields[0] = (tdc_field)TDC_MEMBER("observation", players, observation, TDC_F32, 1);
    simulator.fields = fields;
    return simulator;
}

static void start(const char *yaml, tdc_simulator simulator)
{
    ok(game_open(yaml, simulator));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
}

static tdc_status count_up(void *context, const tdc_dict *observations, const tdc_dict *actions,
                           tdc_error *error)
{
    int64_t *calls = context;
    if (++*calls == 0) return TDC_FAIL(error, TDC_ERR_DATA, "no idea");
    const tdc_tensor *action = tdc_dict_get(actions, "action");
    for (int64_t env = 0; env < action->numel; env++)
        tdc_tensor_i64(action)[env] = (int64_t)value_at(observations, "episode_reward", env);
    return TDC_OK;
}

/* ---- Steps and resets ---- */

TEST(advancing_resets_the_ended_envs_and_keeps_their_last_outputs)
{
    start(STACK, vector_game(2));
    players[0].length = 2;
    ok(tdc_env_advance(game, NULL, &err));
    ok(tdc_env_advance(game, NULL, &err));
    expect_tensor(tdc_chain_ended(tdc_env_chain(game)), 1, 0);
    expect(OUT, "observation", 200, 200, 101, 102);
    expect(OUT, "reward", 2, 2);
    expect(FINAL, "observation", 101, 102, 0, 0);
    expect(FINAL, "episode_reward", 3, 0);
    assert_true(players[0].resets == 2 && players[1].resets == 1);
}

TEST(a_subset_steps_by_mask_or_by_list)
{
    start(STACK, vector_game(3));
    ok(tdc_env_step(game, NULL, MASK(0, 1, 1), &err));
    ok(tdc_env_step(game, NULL, LIST(2), &err));
    ok(tdc_env_step(game, NULL, MASK(0, 0, 0), &err));
    ok(tdc_env_reset(game, LIST(1), &err));
    expect(OUT, "observation", 100, 100, 200, 200, 101, 102);
    refused(tdc_env_step(game, NULL, LIST(1, 1), &err), TDC_ERR_ARGUMENT, "listed twice");
    refused(tdc_env_reset(game, MASK(1, 1), &err), TDC_ERR_ARGUMENT, "mask of 3");
    assert_int_equal(players[0].steps + players[1].steps + players[2].steps, 3);
}

TEST(actions_reach_the_simulator_through_the_inverse)
{
    start("transforms: [ClipTransform: {in_keys: [], in_keys_inv: action, low: 1, high: 2}]",
          counter_game(2));
    tdc_dict *actions;
    ok(tdc_dict_clone(tdc_chain_actions(tdc_env_chain(game)), &actions, &err));
    put(actions, "action", 0, 3);
    ok(tdc_env_step(game, actions, TDC_ALL_ENVS, &err));
    assert_true(players[0].action == 1 && players[1].action == 2);
    expect(actions, "action", 0, 3);
    ok(tdc_dict_rename(actions, "action", "torque", &err));
    refused(tdc_env_step(game, actions, TDC_ALL_ENVS, &err), TDC_ERR_LAYOUT, "torque");
    ok(tdc_env_step(game, NULL, TDC_ALL_ENVS, &err));
    assert_int_equal(players[0].steps, 2);
    tdc_dict_destroy(actions);
}

TEST(an_agent_restarts_without_a_reset_of_its_world)
{
    tdc_simulator world = vector_game(2);
    world.lockstep = true;
    start(STACK, world);
    ok(tdc_env_step(game, NULL, TDC_ALL_ENVS, &err));
    ok(tdc_env_restart(game, LIST(1), &err));
    expect(OUT, "observation", 100, 101, 101, 101);
    expect(OUT, "episode_reward", 1, 0);
    assert_int_equal(players[1].resets, 1);
    refused(tdc_env_step(game, NULL, LIST(0), &err), TDC_ERR_ARGUMENT, "only together");
}

static tdc_status fragile_step(void *context, const tdc_env_set *envs, tdc_error *error)
{
    player *p = context;
    assert_true(envs->num_envs == 2 && !envs->mask);
    return p->steps++ ? TDC_OK : TDC_FAIL(error, TDC_ERR_IO, "the robot fell over");
}

TEST(a_simulators_failure_stops_the_env_until_a_full_reset)
{
    tdc_simulator robot = vector_game(2);
    robot.step_one = NULL, robot.step = fragile_step;
    ok(game_open(STACK, robot));
    refused(tdc_env_advance(game, NULL, &err), TDC_ERR_ARGUMENT, "reset all envs first");
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    refused(tdc_env_advance(game, NULL, &err), TDC_ERR_CALLBACK,
            "the simulator's step failed: the robot fell over");
    refused(tdc_env_reset(game, LIST(0), &err), TDC_ERR_ARGUMENT, "an earlier call failed");
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    ok(tdc_env_advance(game, NULL, NULL));
}

static int destroyed;

static void count_destruction(void *context)
{
    (void)context;
    destroyed++;
}

TEST(a_simulator_that_makes_no_sense_is_refused_and_destroyed)
{
    tdc_simulator good = counter_game(2), bad;
    good.destroy = count_destruction;
    destroyed = 0;
    bad = good, bad.step_one = NULL;
    refused(game_open(STACK, bad), TDC_ERR_ARGUMENT, "either step or step_one");
    bad = good, bad.num_envs = 0;
    refused(game_open(STACK, bad), TDC_ERR_ARGUMENT, "num_envs");
    tdc_field fields[] = {{"x", players, TDC_F32, .stride_bytes = 6}, {"x", players, TDC_F32}};
    bad = good, bad.fields = fields, bad.num_fields = 2;
    refused(game_open(STACK, bad), TDC_ERR_LAYOUT, "field \"x\": a stride of 6 bytes");
    fields[0].stride_bytes = 0;
    refused(game_open(STACK, bad), TDC_ERR_LAYOUT, "listed twice");
    refused(tdc_env_load("/no/such.yaml", &good, &game, &err), TDC_ERR_IO, "such.yaml");
    assert_int_equal(destroyed, 5);
}

/* ---- Rollouts ---- */

static tdc_dict *roll(int64_t steps)
{
    tdc_dict *rollout;
    ok(tdc_env_make_rollout(game, steps, &rollout, &err));
    ok(tdc_env_rollout(game, count_up, &(int64_t){0}, rollout, &err));
    return rollout;
}

TEST(a_rollout_has_torchrls_layout_and_the_next_goes_on_from_it)
{
    start(STACK, vector_game(1));
    players[0].length = 2;
    tdc_dict *rollout = roll(3);
    assert_string_equal(tdc_dict_dim_name(rollout, 0), "time");
    expect(rollout, "observation", 100, 100, 100, 101, 200, 200);
    expect(rollout, "action", 0, 1, 0);
    expect(rollout, "done", 0, 0, 0);
    expect(rollout, "next.observation", 100, 101, 101, 102, 200, 201);
    expect(rollout, "next.reward", 1, 2, 1);
    expect(rollout, "next.done", 0, 1, 0);
    assert_null(tdc_dict_get(rollout, "reward"));
    expect(OUT, "observation", 200, 201);

    long before = allocations();
    ok(tdc_env_rollout(game, count_up, &(int64_t){0}, rollout, &err));
    assert_int_equal(allocations(), before);
    expect(rollout, "observation", 200, 201, 300, 300, 300, 301);
    tdc_dict_destroy(rollout);
    expect(OUT, "observation", 400, 400);
    expect(OUT, "reward", 2);
}

TEST(the_callers_buffer_is_written_again_after_a_rollout)
{
    float own[2];
    ok(game_open(STACK, vector_game(1)));
    ok(tdc_chain_redirect(tdc_env_chain(game), "observation", own, &err));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    tdc_dict_destroy(roll(2));
    assert_is(own[1], 102);
    ok(tdc_env_advance(game, NULL, &err));
    assert_is(own[1], 103);
}

TEST(a_failed_policy_or_a_wrong_rollout_leaves_the_envs_sound)
{
    tdc_dict *rollout;
    start(STACK, vector_game(1));
    ok(tdc_env_make_rollout(game, 5, &rollout, &err));
    refused(tdc_env_rollout(game, count_up, &(int64_t){-3}, rollout, &err), TDC_ERR_CALLBACK,
            "the policy failed: no idea");
    ok(tdc_dict_zeros(rollout, "next.reward", TDC_F64, TDC_SHAPE(5, 1), (tdc_device){0}, &err));
    refused(tdc_env_rollout(game, count_up, &(int64_t){0}, rollout, &err), TDC_ERR_LAYOUT,
            "\"reward\" must be a contiguous float32[5, 1]");
    tdc_dict_destroy(rollout);
    expect(OUT, "observation", 101, 102);
    ok(tdc_env_advance(game, NULL, &err));
}

static tdc_status refuse_third_step(void *context, const tdc_event *event, tdc_error *error)
{
    if (event->kind != TDC_EVENT_STEP || ++*(int *)context != 3) return TDC_OK;
    return TDC_FAIL(error, TDC_ERR_DATA, "the disk is full");
}

TEST(a_rollout_that_fails_within_a_row_stops_the_env)
{
    tdc_dict *rollout;
    int steps = 0;
    start(STACK, vector_game(1));
    tdc_env_watch(game, refuse_third_step, &steps);
    ok(tdc_env_make_rollout(game, 5, &rollout, &err));
    refused(tdc_env_rollout(game, count_up, &(int64_t){0}, rollout, &err), TDC_ERR_CALLBACK,
            "the disk is full");
    tdc_dict_destroy(rollout);
    refused(tdc_env_advance(game, NULL, &err), TDC_ERR_ARGUMENT, "reset all envs");
}

/* ---- The three reset conventions ---- */

static tdc_simulator by_hand;
static player lasts[MAX_PLAYERS];

static void step_and_reset(void *context, int64_t env)
{
    by_hand.step_one(context, env);
    lasts[env] = players[env];
    if (players[env].terminated) by_hand.reset_one(context, env);
}

static void reset_or_step(void *context, int64_t env)
{
    (players[env].frame == players[env].length ? by_hand.reset_one : by_hand.step_one)(context,
                                                                                       env);
    players[env].terminated = players[env].frame == players[env].length;
}

#define LIMITED                                                                                    \
    "transforms: [CatFrames: {N: 2, dim: -1, in_keys: observation}, RewardSum, StepCounter: "      \
    "{max_steps: 4}]"

static tdc_dict *roll_with(const char *yaml, tdc_single_callback *step, void *final)
{
    tdc_simulator simulator = by_hand = vector_game(3);
    if (step) simulator.step_one = step;
    ((tdc_field *)simulator.fields)[0].final = final;
    players[0].length = 1, players[1].length = 3, players[2].length = 9;
    start(yaml, simulator);
    return roll(10);
}

TEST(every_convention_gives_the_same_rollout)
{
    tdc_dict *disabled = roll_with(LIMITED, NULL, NULL);
    tdc_dict *next = roll_with("autoreset: next_step\n" LIMITED, reset_or_step, NULL);
    tdc_dict *same =
        roll_with("autoreset: same_step\n" LIMITED, step_and_reset, &lasts->observation);
    expect_same_bytes(next, disabled);
    expect_same_bytes(same, disabled);
    expect_same_bytes(tdc_dict_group(same, "next"), tdc_dict_group(disabled, "next"));
    tdc_dict_destroy(disabled);
    tdc_dict_destroy(next);
    tdc_dict_destroy(same);
}

TEST(a_rollout_does_not_start_with_the_flags_of_the_episode_before)
{
    tdc_simulator simulator = by_hand = vector_game(1);
    simulator.step_one = step_and_reset;
    players[0].length = 1;
    start("autoreset: same_step\n" STACK, simulator);
    ok(tdc_env_advance(game, NULL, &err));
    tdc_dict *rollout = roll(2);
    expect(rollout, "done", 0, 0);
    tdc_dict_destroy(rollout);
}

TEST(a_simulator_that_only_resets_itself_takes_a_step_to_do_so)
{
    tdc_simulator simulator = by_hand = vector_game(1);
    simulator.reset_one = NULL, simulator.step_one = reset_or_step;
    players[0].length = 1;
    start("autoreset: next_step\n" STACK, simulator);
    ok(tdc_env_advance(game, NULL, &err));
    expect(OUT, "observation", 0, 1);
    ok(tdc_env_advance(game, NULL, &err));
    expect(OUT, "observation", 100, 100);
    expect_tensor(tdc_chain_restarted(tdc_env_chain(game)), 1);
    tdc_dict *rollout;
    refused(tdc_env_make_rollout(game, 2, &rollout, &err), TDC_ERR_ARGUMENT, "a reset callback");
}

/* ---- Checks and checkpoints ---- */

TEST(a_check_says_where_the_data_leaves_its_spec)
{
    tdc_simulator simulator = counter_game(2);
    players[0].length = 3;
    ok(game_open("transforms: []\nspec: {reward: {type: bounded, low: 1, high: 5}}", simulator));
    ok(tdc_env_check(game, 5, 1, &err));
    assert_true(players[1].action_sum > 0);
    refused(tdc_env_check(game, 9, 1, &err), TDC_ERR_DATA, "step 6: after the simulator's step");
    assert_true(strstr(err.message, "\"reward\"") && strstr(err.message, "env 1"));
    ok(game_open("transforms: []\nspec: {observation: {type: bounded, low: 0, high: 99}}",
                 counter_game(1)));
    refused(tdc_env_check(game, 9, 1, &err), TDC_ERR_DATA, "after the simulator's reset");
}

TEST(a_checkpoint_of_another_env_changes_nothing)
{
    start(STACK, vector_game(2));
    ok(tdc_env_save(game, "run", &err));
    ok(tdc_chain_save_state(tdc_env_chain(game), TDC_WHOLE_STATE, "chain", &err));
    start(STACK, vector_game(3));
    ok(tdc_env_advance(game, NULL, &err));
    refused(tdc_env_restore(game, "run", &err), TDC_ERR_LAYOUT, "but was saved as int64[2]");
    refused(tdc_env_restore(game, "chain", &err), TDC_ERR_LAYOUT, "no simulator's");
    ok(tdc_env_advance(game, NULL, &err));
    assert_is(shown("observation", 1), 102);
}

/* ---- Watching ---- */

static player recording[4000][MAX_PLAYERS];
static size_t recorded, replayed;

static tdc_status record(void *context, const tdc_event *event, tdc_error *error)
{
    (void)context, (void)error;
    if (event->kind < TDC_EVENT_SIMULATOR_RESET) return TDC_OK;
    assert_true(event->data == tdc_env_raw(game) && recorded < TDC_COUNTOF(recording));
    memcpy(recording[recorded++], players, sizeof players);
    return TDC_OK;
}

static tdc_status play_back(void *context, const tdc_env_set *envs, tdc_error *error)
{
    (void)envs, (void)error;
    memcpy(context, recording[replayed++], sizeof players);
    return TDC_OK;
}

static tdc_dict *watched_run(tdc_simulator simulator, tdc_watcher *watcher)
{
    ok(game_open("transforms: [NoopResetEnv: {noops: 5}, MaxAndSkip, EpisodicLife, RewardSum]",
                 simulator));
    tdc_env_watch(game, watcher, NULL);
    ok(tdc_env_seed(game, 3, &err));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    return roll(50);
}

TEST(what_a_watcher_hears_replays_bit_for_bit)
{
    tdc_dict *live = watched_run(arcade_game(4), record);
    tdc_simulator tape = arcade_game(4);
    tape.reset_one = tape.step_one = NULL;
    tape.reset = tape.step = play_back;
    tdc_dict *again = watched_run(tape, NULL);
    assert_true(recorded > 200 && replayed == recorded);
    expect_same_bytes(again, live);
    tdc_dict_destroy(live);
    tdc_dict_destroy(again);
}

/* ---- Simulator types ---- */

typedef struct options {
    int64_t length;
} options;

static void set_episode(void *context, uint64_t seed)
{
    ((player *)context)->episode = (int64_t)seed;
}

static tdc_status make_counter(const tdc_simulator_request *request, tdc_simulator *simulator,
                               tdc_error *error)
{
    if (request->num_envs > MAX_PLAYERS) return TDC_FAIL(error, TDC_ERR_ARGUMENT, "too many");
    *simulator = vector_game(request->num_envs);
    simulator->seed = set_episode;
    players[0].length = ((const options *)request->params)->length;
    return TDC_OK;
}

static tdc_status open_counter(int64_t envs, const tdc_arg *args, size_t count)
{
    static const tdc_param table[] = {{TDC_PARAM(INT, options, length), .number = 7}};
    static const tdc_simulator_type type = {"Counter", TDC_PARAMS(options, table), make_counter};
    tdc_chain *chain;
    game_close();
    TDC_TRY(tdc_chain_parse(STACK, NULL, &chain, &err));
    return tdc_env_open(chain, &type, envs, args, count, &game, &err);
}

TEST(a_type_is_made_with_keyword_options)
{
    refused(open_counter(1, TDC_ARGS(TDC_TEXT_ARG("id", "a"))), TDC_ERR_CONFIG,
            "unknown argument \"id\"");
    ok(open_counter(2, NULL, 0));
    assert_int_equal(players[0].length, 7);
    ok(open_counter(1, TDC_ARGS(TDC_NUMBER_ARG("length", 3))));
    assert_int_equal(players[0].length, 3);
    ok(tdc_env_seed(game, 4, &err));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    expect(OUT, "observation", 500, 500);
    refused(open_counter(1, TDC_ARGS(TDC_NUMBER_ARG("lenght", 3))), TDC_ERR_CONFIG,
            "did you mean \"length\"");
    refused(open_counter(99, NULL, 0), TDC_ERR_ARGUMENT, "Counter: too many");
}

static tdc_status use_everything(tdc_dict **rollout)
{
    TDC_TRY(open_counter(2, NULL, 0));
    TDC_TRY(tdc_env_check(game, 2, 0, &err));
    TDC_TRY(tdc_env_make_rollout(game, 2, rollout, &err));
    return tdc_env_rollout(game, count_up, &(int64_t){0}, *rollout, &err);
}

static tdc_status scenario(void)
{
    tdc_dict *rollout = NULL;
    tdc_status status = use_everything(&rollout);
    tdc_dict_destroy(rollout);
    game_close();
    return status;
}

TEST(any_allocation_may_fail)
{
    check_allocation_failures(scenario);
}

RUN_TESTS(CASE(advancing_resets_the_ended_envs_and_keeps_their_last_outputs),
          CASE(a_subset_steps_by_mask_or_by_list),
          CASE(actions_reach_the_simulator_through_the_inverse),
          CASE(an_agent_restarts_without_a_reset_of_its_world),
          CASE(a_simulators_failure_stops_the_env_until_a_full_reset),
          CASE(a_simulator_that_makes_no_sense_is_refused_and_destroyed),
          CASE(a_rollout_has_torchrls_layout_and_the_next_goes_on_from_it),
          CASE(the_callers_buffer_is_written_again_after_a_rollout),
          CASE(a_failed_policy_or_a_wrong_rollout_leaves_the_envs_sound),
          CASE(a_rollout_that_fails_within_a_row_stops_the_env),
          CASE(every_convention_gives_the_same_rollout),
          CASE(a_rollout_does_not_start_with_the_flags_of_the_episode_before),
          CASE(a_simulator_that_only_resets_itself_takes_a_step_to_do_so),
          CASE(a_check_says_where_the_data_leaves_its_spec),
          SCRATCH_CASE(a_checkpoint_of_another_env_changes_nothing),
          CASE(what_a_watcher_hears_replays_bit_for_bit), CASE(a_type_is_made_with_keyword_options),
          CASE(any_allocation_may_fail))
