/* Recordings: a replay gives the live bytes, and failures lose nothing that was written. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/game.h"
#include "support/scratch.h"
#include "tdchain/taps.h"
#include "tdchain/zstd_codec.h"

enum { ENVS = 5, STEPS = 120 };

#define FLOATS "DTypeCastTransform: {dtype_in: uint8, dtype_out: float32, in_keys: [pixels]}, "
#define RANDOM                                                                                     \
    FLOATS                                                                                         \
    "ObservationNoise: {in_keys: [pixels], scale: 1}, RunningNorm: {in_keys: [pixels]}, "          \
    "StickyAction: {repeat_action_probability: 0.3}, RewardSum, StepCounter: {max_steps: 11}"
#define PLAIN "seed: 7\ntransforms: [" RANDOM "]"
#define DRIVEN                                                                                     \
    "seed: 3\ntransforms: [NoopResetEnv: {noops: 4}, FrameSkipTransform: {frame_skip: 3}, " RANDOM \
    "]"

static tdc_recorder *recorder;
static tdc_recording *recording;
static tdc_replay *replay;
static uint64_t live[STEPS + 1]; /* The digest after each step, and at the end. */

/* Of the whole state, which has the outputs too. */
static uint64_t digest(const tdc_chain *chain)
{
    tdc_dict *state;
    const tdc_flat *flat;
    uint64_t hash = 0;
    ok(tdc_chain_get_state(chain, TDC_WHOLE_STATE, &state, &err));
    ok(tdc_dict_flat(state, &flat, &err));
    for (const tdc_leaf *leaf = flat->sorted; leaf < flat->sorted + flat->count; leaf++)
        for (size_t i = 0; i < tdc_tensor_size_bytes(leaf->tensor); i++)
            hash = (hash ^ ((uint8_t *)leaf->tensor->data)[i]) * 0x100000001b3U;
    tdc_dict_destroy(state);
    return hash;
}

static void finish(void)
{
    tdc_replay_destroy(replay);
    tdc_recording_close(recording);
    game_close();
    replay = NULL;
    recording = NULL;
}

static void start(const char *yaml, tdc_simulator simulator, tdc_record_options options)
{
    ok(game_open(yaml, simulator));
    ok(tdc_env_record(game, "run", &options, &recorder, &err));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
}

static void play(int from, int to, bool partial)
{
    uint64_t seed = (uint64_t)from;
    bool chosen[ENVS];
    tdc_tensor mask;
    ok(tdc_tensor_wrap(&mask, &(tdc_memory){chosen, TDC_BOOL, TDC_SHAPE(ENVS)}, &err));
    for (int t = from; t < to; t++) {
        for (int env = 0; env < ENVS; env++) {
            ((int64_t *)game_action("action"))[env] = (int64_t)random_below(&seed, 4);
            chosen[env] = random_below(&seed, 2);
        }
        ok(tdc_env_step(game, NULL, partial ? &mask : TDC_ALL_ENVS, &err));
        live[t] = digest(tdc_env_chain(game));
        ok(tdc_env_reset(game, tdc_chain_needs_reset(tdc_env_chain(game)), &err));
    }
    live[STEPS] = digest(tdc_env_chain(game));
}

/* With the recorded chain if `yaml` is NULL. */
static tdc_status open_replay(const char *yaml)
{
    tdc_chain *chain;
    finish();
    TDC_TRY(tdc_recording_open("run", tdc_zstd_codec(), &recording, &err));
    TDC_TRY(yaml ? tdc_chain_parse(yaml, NULL, &chain, &err)
                 : tdc_recording_chain(recording, NULL, &chain, &err));
    return tdc_replay_create(recording, chain, &replay, &err);
}

static void expect_steps(const char *yaml, int from, int to, bool finished)
{
    ok(open_replay(yaml));
    assert_int_equal(tdc_recording_describe(recording)->steps, to - from);
    assert_int_equal(tdc_recording_describe(recording)->finished, finished);
    const tdc_chain *chain = tdc_env_chain(tdc_replay_env(replay));
    for (int t = from; t < to; t++) {
        ok(tdc_replay_step(replay, &err));
        assert_int_equal(digest(chain), live[t]);
    }
    refused(tdc_replay_step(replay, &err), TDC_ERR_ARGUMENT, "the recording has ended");
    if (finished) assert_int_equal(digest(chain), live[STEPS]);
    finish();
}

static void close_and_expect(const char *yaml, int from)
{
    ok(tdc_recorder_close(recorder, &err));
    expect_steps(yaml, from, STEPS, true);
}

/* ---- The same bytes ---- */

TEST(partial_steps_and_random_transforms_replay)
{
    start(PLAIN, arcade_game(ENVS), (tdc_record_options){7, .sync = true});
    play(0, STEPS, true);
    close_and_expect(NULL, 0);
}

TEST(frame_skip_and_noops_replay_from_a_compressed_recording)
{
    start(DRIVEN, arcade_game(ENVS), (tdc_record_options){16, tdc_zstd_codec()});
    play(0, STEPS / 2, false);
    play(STEPS / 2, STEPS, true);
    close_and_expect(NULL, 0);
    refused(tdc_recording_open("run", NULL, &recording, &err), TDC_ERR_FORMAT,
            "compressed with zstd");
    ok(open_replay(PLAIN));
    refused(tdc_replay_step(replay, &err), TDC_ERR_DATA,
            "run: step 0: the chain does not step and reset");
    finish();
}

TEST(a_recording_may_begin_in_mid_episode_and_outlive_its_env)
{
    ok(game_open(DRIVEN, arcade_game(ENVS)));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    play(0, 25, false);
    ok(tdc_env_record(game, "run", NULL, &recorder, &err));
    play(25, STEPS, false);
    game_close();
    close_and_expect(NULL, 25);

    ok(open_replay("transforms: [NoopResetEnv: {noops: 4}, FrameSkipTransform: {frame_skip: 3}]"));
    ok(tdc_replay_step(replay, &err));
    finish();
}

TEST(seeds_modes_merges_and_restored_checkpoints_replay)
{
    tdc_dict *delta;
    start(DRIVEN, arcade_game(ENVS), (tdc_record_options){0});
    tdc_chain *chain = tdc_env_chain(game);
    play(0, 20, false);
    ok(tdc_env_save(game, "checkpoint", &err));
    ok(tdc_chain_set_mode(chain, TDC_FROZEN, &err));
    play(20, 40, false);
    ok(tdc_env_seed(game, UINT64_MAX, &err));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    play(40, 60, false);
    ok(tdc_env_restore(game, "checkpoint", &err));
    ok(tdc_chain_set_mode(chain, TDC_TRAIN, &err));
    play(60, 80, false);
    ok(tdc_chain_seed(chain, 5, &err));
    ok(tdc_env_restart(game, TDC_ALL_ENVS, &err));
    play(80, 100, false);
    ok(tdc_chain_get_delta(chain, &delta, &err));
    ok(tdc_chain_merge(chain, (const tdc_dict *[]){delta, delta}, 2, &err));
    tdc_dict_destroy(delta);
    play(100, STEPS, false);
    close_and_expect(NULL, 0);
}

static player finals[MAX_PLAYERS];

/* Counts to three, and then resets itself. */
static void step_and_reset(void *context, int64_t env)
{
    player *p = (player *)context + env;
    finals[env].observation = p->observation = (float)(100 * p->episode + ++p->frame);
    p->terminated = p->frame == 3;
    if (p->terminated) p->frame = 0, p->observation = (float)(100 * ++p->episode);
}

static tdc_status idle(void *context, const tdc_dict *seen, const tdc_dict *actions, tdc_error *e)
{
    (void)context, (void)seen, (void)actions, (void)e;
    return TDC_OK;
}

static void expect_equal_files(const tdc_dict *a, const tdc_dict *b)
{
    static char first[1 << 14], second[1 << 14];
    ok(tdc_dict_save(a, NULL, "a", &err));
    ok(tdc_dict_save(b, NULL, "b", &err));
    size_t size = scratch_read("a", first, sizeof first);
    assert_int_equal(scratch_read("b", second, sizeof second), size);
    assert_memory_equal(first, second, size);
}

TEST(same_step_autoreset_gives_the_live_rollout)
{
    tdc_field fields[4];
    tdc_simulator simulator = counter_game(ENVS);
    simulator.fields = memcpy(fields, simulator.fields, sizeof fields);
    simulator.step_one = step_and_reset;
    fields[0].final = &finals->observation;
    start("autoreset: same_step\ntransforms: [RunningNorm: {in_keys: [observation]}, StepCounter]",
          simulator, (tdc_record_options){4});
    tdc_dict *first, *second, *moves;
    ok(tdc_env_make_rollout(game, 10, &first, &err));
    ok(tdc_env_make_rollout(game, 10, &second, &err));
    ok(tdc_env_rollout(game, idle, NULL, first, &err));
    ok(tdc_recorder_close(recorder, &err));
    ok(open_replay(NULL));
    ok(tdc_replay_rollout(replay, second, &err));
    expect_equal_files(first, second);

    ok(tdc_recording_read(recording, 2, &moves, &err));
    assert_int_equal(tdc_dict_batch_size(moves)->dims[0], 2);
    assert_is(value_at(moves, "observation", 0), 102);
    assert_is(value_at(moves, "next.observation", 0), 103);
    assert_is(value_at(moves, "observation", ENVS), 200);
    tdc_dict_destroy(moves);
    tdc_dict_destroy(first);
    tdc_dict_destroy(second);
    finish();
}

TEST(next_step_autoreset_replays_without_a_reset_callback)
{
    tdc_simulator simulator = arcade_game(ENVS);
    simulator.reset_one = NULL;
    start("autoreset: next_step\n" PLAIN, simulator, (tdc_record_options){9});
    play(0, STEPS, false);
    close_and_expect(NULL, 0);
}

/* The only env's `key` at `move`. */
static double moved(int64_t move, const char *key)
{
    tdc_dict *moves;
    ok(tdc_recording_read(recording, move, &moves, &err));
    double value = value_at(moves, key, 0);
    tdc_dict_destroy(moves);
    return value;
}

TEST(a_reset_without_a_flag_is_a_truncation_whichever_chunk_has_it)
{
    start("transforms: [StepCounter: {max_steps: 3}]", counter_game(1), (tdc_record_options){0});
    for (int t = 0; t < 7; t++) {
        ok(tdc_env_step(game, NULL, TDC_ALL_ENVS, &err));
        if (t > 3) ok(tdc_recorder_flush(recorder, &err));
        ok(tdc_env_reset(game, tdc_chain_ended(tdc_env_chain(game)), &err));
    }
    ok(tdc_recorder_close(recorder, &err));
    ok(open_replay(NULL));
    for (int t = 0; t < 7; t++) {
        assert_is(moved(t, "next.truncated"), (t % 3 == 2));
        assert_is(moved(t, "next.terminated"), 0);
    }
    finish();
}

TEST(under_next_step_the_move_after_an_end_is_no_step)
{
    tdc_simulator simulator = counter_game(1);
    simulator.step_one = step_and_reset;
    simulator.reset_one = NULL;
    start("autoreset: next_step\ntransforms: []", simulator, (tdc_record_options){3});
    for (int t = 0; t < 7; t++) ok(tdc_env_step(game, NULL, TDC_ALL_ENVS, &err));
    ok(tdc_recorder_close(recorder, &err));
    ok(open_replay(NULL));
    for (int t = 0; t < 7; t++) assert_is(moved(t, "_step"), (t != 3 && t != 6));
    finish();
}

TEST(a_partial_move_shows_who_stepped_and_pays_no_one_else)
{
    tdc_simulator simulator = counter_game(2);
    players[0].length = 1;
    start("transforms: [FrameSkipTransform: {frame_skip: 2}]", simulator, (tdc_record_options){0});
    ok(tdc_env_advance(game, NULL, &err));
    ok(tdc_recorder_close(recorder, &err));
    ok(open_replay(NULL));
    tdc_dict *moves;
    ok(tdc_recording_read(recording, 0, &moves, &err));
    const double stepped[] = {1, 1, 0, 1}, rewards[] = {1, 1, 0, 2}, seen[] = {101, 101, 101, 102};
    for (int i = 0; i < 4; i++) {
        assert_is(value_at(moves, "_step", i), stepped[i]);
        assert_is(value_at(moves, "next.reward", i), rewards[i]);
        assert_is(value_at(moves, "next.observation", i), seen[i]);
        assert_is(value_at(moves, "next.terminated", i), i == 0);
    }
    tdc_dict_destroy(moves);
    finish();
}

TEST(taps_do_not_change_a_run_that_was_joined_in_mid_episode)
{
    ok(game_open(DRIVEN, arcade_game(ENVS)));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    play(0, 25, false);
    ok(tdc_env_record(game, "run", NULL, &recorder, &err));
    play(25, STEPS, false);
    ok(tdc_recorder_close(recorder, &err));
    tdc_chain *chain;
    ok(tdc_recording_open("run", NULL, &recording, &err));
    ok(tdc_recording_chain(recording, NULL, &chain, &err));
    ok(tdc_chain_add_taps(chain, &err));
    ok(tdc_replay_create(recording, chain, &replay, &err));
    for (int t = 25; t < STEPS; t++) ok(tdc_replay_step(replay, &err));
    ok(tdc_replay_catch_up(replay, &err));
    for (int env = 0; env < ENVS; env++)
        assert_float_equal(value_at(tdc_chain_output(chain), "pixels", env), shown("pixels", env),
                           1e-5);
    finish();
}

/* ---- Where the chain comes from ---- */

TEST(a_loop_of_ones_own_records_a_chain_from_c_which_has_no_text)
{
    tdc_chain *chain;
    tdc_dict *raw;
    float score[ENVS] = {0};
    ok(tdc_chain_create(NULL, &chain, &err));
    ok(tdc_chain_add(chain, "StepCounter", TDC_ARGS(TDC_NUMBER_ARG("max_steps", 7)), &err));
    ok(tdc_dict_create(TDC_SHAPE(ENVS), &raw, &err));
    ok(tdc_dict_wrap(raw, "score", &(tdc_memory){score, TDC_F32, TDC_SHAPE(ENVS)}, &err));
    refused(tdc_chain_record(chain, raw, NULL, "run", NULL, &recorder, &err), TDC_ERR_ARGUMENT,
            "bind the chain");
    ok(tdc_chain_bind(chain, raw, &err));
    ok(tdc_chain_record(chain, raw, NULL, "run", &(tdc_record_options){9}, &recorder, &err));
    ok(tdc_recorder_note(recorder, &(tdc_event){TDC_EVENT_RESTART, .data = raw}, &err));
    ok(tdc_chain_reset(chain, raw, TDC_ALL_ENVS, &err));
    const tdc_tensor *ended = tdc_chain_ended(chain);
    for (int t = 0; t < STEPS; t++) {
        ok(tdc_recorder_note(recorder,
                             &(tdc_event){TDC_EVENT_STEP, .data = tdc_chain_actions(chain)}, &err));
        score[t % ENVS] += (float)t;
        ok(tdc_recorder_note(recorder, &(tdc_event){TDC_EVENT_SIMULATOR_STEP, .data = raw}, &err));
        ok(tdc_chain_step(chain, raw, &err));
        live[t] = digest(chain);
        score[0] /= 2;
        ok(tdc_recorder_note(recorder, &(tdc_event){TDC_EVENT_RESTART, {ENVS, ended->data}, raw},
                             &err));
        ok(tdc_chain_reset(chain, raw, ended, &err));
    }
    live[STEPS] = digest(chain);
    close_and_expect("transforms: [StepCounter: {max_steps: 7}]", 0);
    refused(open_replay(NULL), TDC_ERR_CONFIG, "built or changed in C");
    tdc_chain_destroy(chain);
    tdc_dict_destroy(raw);
    finish();
}

TEST(arrays_from_files_go_into_the_recording)
{
    tdc_dict *file;
    ok(tdc_dict_create((tdc_shape){0}, &file, &err));
    ok(tdc_dict_wrap(file, "mean", &(tdc_memory){&(float){0.3F}, TDC_F32}, &err));
    ok(tdc_dict_wrap(file, "std", &(tdc_memory){&(float){7}, TDC_F32}, &err));
    ok(tdc_dict_save(file, NULL, "numbers", &err));
    tdc_dict_destroy(file);
    start("transforms: [ObservationNorm: {in_keys: [observation], loc: {file: numbers, key: mean}, "
          "scale: {file: numbers, key: std}}]",
          counter_game(ENVS), (tdc_record_options){0});
    assert_int_equal(unlink("numbers"), 0);
    play(0, STEPS, false);
    close_and_expect(NULL, 0);
}

/* ---- Failures ---- */

TEST(a_recording_replaces_nothing)
{
    tdc_recorder *second;
    start(PLAIN, arcade_game(ENVS), (tdc_record_options){0});
    refused(tdc_env_record(game, "other", NULL, &second, &err), TDC_ERR_ARGUMENT, "already");
    play(0, STEPS, false);
    ok(tdc_recorder_close(recorder, &err));
    refused(tdc_env_record(game, "run", NULL, &second, &err), TDC_ERR_IO, "run exists already");
    assert_null(second);
    assert_int_equal(scratch_count(), 1);
    expect_steps(NULL, 0, STEPS, true);
}

TEST(finished_chunks_replay_after_a_kill)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        start(DRIVEN, arcade_game(ENVS), (tdc_record_options){10});
        play(0, 35, false);
        raise(SIGKILL);
    }
    assert_true(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    ok(game_open(DRIVEN, arcade_game(ENVS)));
    ok(tdc_env_reset(game, TDC_ALL_ENVS, &err));
    play(0, 35, false);
    expect_steps(NULL, 0, 30, false);
}

TEST(a_chunk_that_finds_no_room_fails_one_call_and_the_close)
{
    struct rlimit roomy;
    start(PLAIN, arcade_game(ENVS), (tdc_record_options){10});
    play(0, 20, false);
    getrlimit(RLIMIT_FSIZE, &roomy);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, roomy.rlim_max});
    tdc_status status = tdc_env_advance(game, NULL, &err);
    setrlimit(RLIMIT_FSIZE, &roomy);
    refused(status, TDC_ERR_CALLBACK, "00000001.safetensors: cannot write");
    play(20, 50, false);
    refused(tdc_recorder_close(recorder, &err), TDC_ERR_IO, "00000001.safetensors: cannot write");
    assert_true(chdir("run") == 0 && scratch_count() == 2 && chdir("..") == 0);
    expect_steps(NULL, 0, 10, false);
}

static tdc_status record_and_replay(void)
{
    static int attempt;
    char folder[20];
    snprintf(folder, sizeof folder, "%d", attempt++);
    rename("run", folder);
    tdc_dict *moves = NULL;
    tdc_status status = game_open("transforms: []", counter_game(2));
    recorder = NULL;
    if (!status)
        status = tdc_env_record(game, "run", &(tdc_record_options){.codec = tdc_zstd_codec()},
                                &recorder, &err);
    /* The recorder's failure comes back as its own at the close. */
    if (!status && !tdc_env_reset(game, TDC_ALL_ENVS, &err))
        status = tdc_env_advance(game, NULL, &err);
    tdc_status closed = tdc_recorder_close(recorder, &err);
    if (closed) status = closed;
    if (!status) status = open_replay(NULL);
    if (!status) status = tdc_replay_step(replay, &err);
    if (!status) status = tdc_recording_read(recording, 0, &moves, &err);
    tdc_dict_destroy(moves);
    finish();
    return status;
}

TEST(any_allocation_may_fail)
{
    check_allocation_failures(record_and_replay);
}

RUN_TESTS(SCRATCH_CASE(partial_steps_and_random_transforms_replay),
          SCRATCH_CASE(frame_skip_and_noops_replay_from_a_compressed_recording),
          SCRATCH_CASE(a_recording_may_begin_in_mid_episode_and_outlive_its_env),
          SCRATCH_CASE(seeds_modes_merges_and_restored_checkpoints_replay),
          SCRATCH_CASE(same_step_autoreset_gives_the_live_rollout),
          SCRATCH_CASE(next_step_autoreset_replays_without_a_reset_callback),
          SCRATCH_CASE(a_reset_without_a_flag_is_a_truncation_whichever_chunk_has_it),
          SCRATCH_CASE(under_next_step_the_move_after_an_end_is_no_step),
          SCRATCH_CASE(a_partial_move_shows_who_stepped_and_pays_no_one_else),
          SCRATCH_CASE(taps_do_not_change_a_run_that_was_joined_in_mid_episode),
          SCRATCH_CASE(a_loop_of_ones_own_records_a_chain_from_c_which_has_no_text),
          SCRATCH_CASE(arrays_from_files_go_into_the_recording),
          SCRATCH_CASE(a_recording_replaces_nothing),
          SCRATCH_CASE(finished_chunks_replay_after_a_kill),
          SCRATCH_CASE(a_chunk_that_finds_no_room_fails_one_call_and_the_close),
          SCRATCH_CASE(any_allocation_may_fail))
