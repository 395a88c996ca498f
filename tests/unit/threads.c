/* Results do not depend on the threads, and chains share nothing. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/chains.h"

enum { ENVS = 3001, WIDTH = 211 };

static const char yaml[] = "transforms:\n"
                           "  - VecNormV2: {in_keys: observation, reduce_batch_dims: true}\n"
                           "  - CatFrames: {in_keys: observation, N: 2, dim: -1}\n"
                           "  - StepCounter: {max_steps: 3}\n";

/* The other kinds of stage. */
static const char varied[] =
    "autoreset: same_step\n"
    "transforms:\n"
    "  - ToTensorImage\n"
    "  - GrayScale\n"
    "  - Resize: {w: 5, h: 7}\n"
    "  - RandomShift: {pad: 1}\n"
    "  - RunningNorm: {in_keys: pixels, pooled_dims: 3}\n"
    "  - TimeMaxPool: {T: 2, in_keys: pixels}\n"
    "  - Assign: {key: observation, value: 'observation[:9] - sum(observation)'}\n"
    "  - ObservationNoise: {scale: 1, in_keys: observation}\n"
    "  - VecNormV2: {in_keys: observation}\n"
    "  - TrajCounter\n"
    "  - FiniteTensorDictCheck\n";

static tdc_dict *large_keys(void)
{
    tdc_dict *raw = columns(ENVS, "reward done");
    ok(tdc_dict_zeros(raw, "observation", TDC_F32, TDC_SHAPE(ENVS, WIDTH), (tdc_device){0}, &err));
    return raw;
}

static rig open_large(const tdc_chain_options *options)
{
    return rig_open_on(yaml, large_keys(), options);
}

/* Returns NULL if every call succeeds. It asserts nothing, so any thread may run it. */
static void *play(void *context)
{
    rig *r = context;
    uint64_t seed = 5;
    float *x = tdc_tensor_f32(tdc_dict_get(r->raw, "observation"));
    bool *done = tdc_tensor_bool(tdc_dict_get(r->raw, "done"));
    for (int step = 0; step < 4; step++) {
        for (int i = 0; i < ENVS * WIDTH; i++) x[i] = (float)random_below(&seed, 1000) / 7;
        for (int i = 0; i < ENVS; i++) done[i] = random_below(&seed, 3);
        if (tdc_chain_reset(r->chain, r->raw, step ? tdc_chain_ended(r->chain) : NULL, NULL) ||
            tdc_chain_step(r->chain, r->raw, NULL))
            return r;
    }
    return NULL;
}

static void expect_like(rig *r, rig alone)
{
    assert_null(play(&alone));
    expect_same_bytes(r->out, alone.out);
    expect_same_bytes(r->final, alone.final);
    expect_same_bytes(r->state, alone.state);
    rig_close(&alone);
    rig_close(r);
}

static void expect_like_one_thread(rig *r)
{
    expect_like(r, open_large(NULL));
}

static rig open_varied(int threads)
{
    tdc_dict *raw = large_keys();
    uint64_t seed = 1;
    ok(tdc_dict_zeros(raw, "pixels", TDC_U8, TDC_SHAPE(ENVS, 9, 8, 3), (tdc_device){0}, &err));
    const tdc_tensor *pixels = tdc_dict_get(raw, "pixels");
    for (int64_t i = 0; i < pixels->numel; i++)
        ((uint8_t *)pixels->data)[i] = (uint8_t)random_below(&seed, 256);
    return rig_open_on(varied, raw, &(tdc_chain_options){.threads = threads});
}

TEST(images_draws_and_autoreset_give_the_same_bytes_too)
{
    rig r = open_varied(4);
    assert_null(play(&r));
    expect_like(&r, open_varied(1));
}

TEST(any_number_of_threads_gives_the_same_bytes)
{
    for (int threads = 2; threads < 8; threads += 3) {
        rig r = open_large(&(tdc_chain_options){.threads = threads});
        assert_null(play(&r));
        expect_like_one_thread(&r);
    }
}

static void backwards(void *context, int count, void (*task)(void *, int), void *task_context)
{
    *(int *)context += count;
    while (count--) task(task_context, count);
}

TEST(the_host_may_run_the_tasks_in_any_order)
{
    int tasks = 0;
    rig r = open_large(
        &(tdc_chain_options){.threads = 3, .parallel_for = backwards, .parallel_context = &tasks});
    assert_null(play(&r));
    assert_true(tasks > 0);
    expect_like_one_thread(&r);
}

TEST(a_small_batch_stays_on_the_callers_thread)
{
    int tasks = 0;
    tdc_chain_options options = {
        .threads = 4, .parallel_for = backwards, .parallel_context = &tasks};
    rig r = rig_open_on(yaml, columns(2, "observation reward done"), &options);
    reset_at(r, 1, 2);
    step_to(r, 3, 4);
    assert_int_equal(tasks, 0);
    rig_close(&r);
}

TEST(two_chains_run_at_once)
{
    rig a = open_large(&(tdc_chain_options){.threads = 2}), b = open_large(NULL);
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, NULL, play, &a), 0);
    assert_null(play(&b));
    assert_int_equal(pthread_join(thread, &result), 0);
    assert_null(result);
    expect_like_one_thread(&a);
    expect_like_one_thread(&b);
}

/* Reads `raw` in every way, the first of which builds its index, and lives a chain's whole life. */
static void *read_shared(void *raw)
{
    tdc_dict *shared = NULL, *state = NULL;
    tdc_chain *chain = NULL;
    char *text = NULL;
    bool failed =
        !tdc_dict_get(raw, "agents.speed") || tdc_dict_share(raw, &shared, NULL) ||
        !tdc_dict_get(tdc_dict_group(raw, "agents"), "speed") ||
        tdc_dict_describe(raw, &text, NULL) || tdc_chain_parse(yaml, NULL, &chain, NULL) ||
        tdc_chain_reset(chain, raw, TDC_ALL_ENVS, NULL) || tdc_chain_step(chain, raw, NULL) ||
        tdc_chain_get_state(chain, TDC_WHOLE_STATE, &state, NULL);
    free(text);
    tdc_dict_destroy(state);
    tdc_dict_destroy(shared);
    tdc_chain_destroy(chain);
    return failed ? raw : NULL;
}

TEST(several_threads_and_their_chains_read_one_dictionary)
{
    for (int round = 0; round < 20; round++) {
        tdc_dict *raw = columns(3, "observation reward done agents.speed");
        pthread_t threads[4];
        for (size_t i = 0; i < TDC_COUNTOF(threads); i++)
            assert_int_equal(pthread_create(&threads[i], NULL, read_shared, raw), 0);
        for (size_t i = 0; i < TDC_COUNTOF(threads); i++) {
            void *result;
            assert_int_equal(pthread_join(threads[i], &result), 0);
            assert_null(result);
        }
        tdc_dict_destroy(raw);
    }
}

/* A child plays `r` and then destroys it, and `other` too unless that is NULL. */
static void play_in_child(rig *r, rig *other)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(600);
        bool failed = play(r);
        rig_close(r);
        if (other) rig_close(other);
        _exit(failed);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(a_child_of_fork_keeps_stepping)
{
    rig r = open_large(&(tdc_chain_options){.threads = 3});
    assert_null(play(&r));
    play_in_child(&r, NULL);
    rig_close(&r);
}

typedef struct stepper {
    rig r;
    atomic_int steps;
    atomic_bool stop;
} stepper;

static void *step_until_stopped(void *context)
{
    stepper *s = context;
    while (!s->stop && tdc_chain_step(s->r.chain, s->r.raw, NULL) == TDC_OK) s->steps++;
    s->steps++;
    return s->stop ? NULL : s;
}

/* The other thread does nothing but step, so a fork finds its chain and its pool at work. */
TEST(a_fork_may_come_in_the_middle_of_another_threads_step)
{
    const tdc_chain_options options = {.threads = 3};
    rig own = open_large(&options);
    stepper other = {open_large(&options)};
    pthread_t thread;
    void *result;
    assert_null(play(&other.r));
    assert_int_equal(pthread_create(&thread, NULL, step_until_stopped, &other), 0);
    while (!other.steps) sched_yield();
    play_in_child(&own, &other.r);
    play_in_child(&other.r, &own);
    other.stop = true;
    assert_int_equal(pthread_join(thread, &result), 0);
    assert_null(result);
    rig_close(&other.r);
    rig_close(&own);
}

TEST(a_wrong_count_or_instruction_set_is_refused)
{
    tdc_chain *chain;
    refused(tdc_chain_create(&(tdc_chain_options){.threads = -1}, &chain, &err), TDC_ERR_ARGUMENT,
            "threads");
    setenv("TDCHAIN_ISA", "mmx", 1);
    refused(tdc_chain_create(NULL, &chain, &err), TDC_ERR_DEVICE, "TDCHAIN_ISA");
    unsetenv("TDCHAIN_ISA");
}

RUN_TESTS(CASE(images_draws_and_autoreset_give_the_same_bytes_too),
          CASE(any_number_of_threads_gives_the_same_bytes),
          CASE(the_host_may_run_the_tasks_in_any_order),
          CASE(a_small_batch_stays_on_the_callers_thread), CASE(two_chains_run_at_once),
          CASE(several_threads_and_their_chains_read_one_dictionary),
          CASE(a_child_of_fork_keeps_stepping),
          CASE(a_fork_may_come_in_the_middle_of_another_threads_step),
          CASE(a_wrong_count_or_instruction_set_is_refused))
