/* A long run with resets, saves and loads: memory stays flat, and the statistics stay with sums
 * that the simulator keeps in long double. SOAK_STEPS is the number of env steps in each case. */
#include <dirent.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/scratch.h"

enum { MOST_ENVS = 8191, FEATURES = 4, ROUNDS = 100, WARM_ROUNDS = 10 };

/* What the allocator's rounding and the kernel's counting of pages may add. */
enum { HEAP_SLACK_BYTES = 32 << 10, RESIDENT_SLACK_BYTES = 2 << 20 };

static const char yaml[] =
    "transforms:\n"
    "  - VecNormV2: {id: own, in_keys: observation, out_keys: own, decay: 0.9999}\n"
    "  - VecNormV2: {id: all, in_keys: observation, decay: 1, reduce_batch_dims: true}\n"
    "  - CatFrames: {in_keys: observation, N: 3, dim: -1}\n"
    "  - RewardSum\n"
    "  - ReturnNorm: {id: returns, gamma: 0.99, initial_count: 0}\n"
    "  - StepCounter: {max_steps: 200}\n"
    "  - TrajCounter: {id: episodes}\n";

/* ---- The reference ---- */

/* Weighted sums of the differences from the first sample. */
typedef struct sums {
    long double first, weight, sum, squares;
} sums;

static void add(sums *s, long double x, long double decay)
{
    if (!isfinite(x)) return;
    if (s->weight == 0) s->first = x;
    x -= s->first;
    *s = (sums){s->first, s->weight * decay + 1, s->sum * decay + x, s->squares * decay + x * x};
}

static struct {
    bool paused; /* During steps that a load will undo. */
    sums all[FEATURES], own[FEATURES], returns;
    long double discounted[MOST_ENVS];
    int64_t steps, episodes;
    int length[MOST_ENVS];
} seen;

/* ---- The simulator ---- */

static struct walker {
    float observation[FEATURES], reward;
    bool terminated;
    uint64_t seed;
    int64_t age;
} walkers[MOST_ENVS];

static float uniform(struct walker *w)
{
    return (float)random_below(&w->seed, 1 << 24) / (1 << 24);
}

/* Noise far from zero, a constant, a drift, and a heavy tail with holes in it. */
static void observe(struct walker *w)
{
    float u = uniform(w), *x = w->observation;
    x[0] = 1e4F + u / 10;
    x[1] = 1000.1F;
    x[2] = (float)w->age++ / 1000 - u;
    x[3] = u < 1e-3F ? NAN : 1 / (1.0001F - u);
    for (int i = 0; i < FEATURES && !seen.paused; i++) {
        add(&seen.all[i], x[i], 1);
        if (w == walkers) add(&seen.own[i], x[i], 0.9999);
    }
}

static void reset(void *context, int64_t env)
{
    (void)context;
    observe(&walkers[env]);
    if (seen.paused) return;
    seen.episodes++;
    seen.discounted[env] = seen.length[env] = 0;
}

static void step(void *context, int64_t env)
{
    (void)context;
    struct walker *w = &walkers[env];
    observe(w);
    w->reward = uniform(w);
    w->terminated = w->reward < 0.01F;
    if (seen.paused) return;
    seen.steps++;
    seen.length[env]++;
    seen.discounted[env] = seen.discounted[env] * 0.99 + w->reward;
    add(&seen.returns, seen.discounted[env], 1);
}

static tdc_env *open_env(int64_t envs, int threads)
{
    memset(walkers, 0, sizeof walkers);
    for (int64_t env = 0; env < envs; env++) walkers[env].seed = (uint64_t)env * 0x1234567 + 1;
    const tdc_field fields[] = {TDC_MEMBER("observation", walkers, observation, TDC_F32, FEATURES),
                                TDC_MEMBER("reward", walkers, reward, TDC_F32, 1),
                                TDC_MEMBER("terminated", walkers, terminated, TDC_BOOL, 1)};
    tdc_simulator simulator = {.num_envs = envs,
                               TDC_FIELDS(fields),
                               .reset_one = reset,
                               .step_one = step,
                               .state = walkers,
                               .state_bytes = (size_t)envs * sizeof *walkers};
    tdc_chain *chain;
    tdc_env *env;
    ok(tdc_chain_parse(yaml, &(tdc_chain_options){.threads = threads}, &chain, &err));
    ok(tdc_env_create(chain, &simulator, &env, &err));
    return env;
}

/* ---- Checks ---- */

static const void *data_of(const tdc_dict *dict, const char *prefix, const char *field)
{
    const tdc_tensor *tensor;
    char key[64];
    snprintf(key, sizeof key, "%s%s", prefix, field);
    ok(tdc_dict_require(dict, key, &tensor, &err));
    return tensor->data;
}

/* The mean's error in deviations, or the variance's as a share of itself. A constant allows none.
 */
static double error_of(const tdc_dict *state, const char *prefix, int i, const sums *s)
{
    long double offset = s->sum / s->weight, variance = s->squares / s->weight - offset * offset;
    long double in_mean = ((const double *)data_of(state, prefix, "mean"))[i] - s->first - offset;
    long double in_variance = ((const double *)data_of(state, prefix, "variance"))[i] - variance;
    if (in_mean == 0 && in_variance == 0) return 0;
    long double error = fmaxl(fabsl(in_mean) / sqrtl(variance), fabsl(in_variance) / variance);
    return isnan(in_mean + in_variance) ? INFINITY : (double)error;
}

static double check_statistics(const tdc_chain *chain, int64_t envs)
{
    const tdc_dict *state = tdc_chain_state(chain);
    const int64_t *counts = data_of(state, "all.observation.", "count");
    const int64_t *skipped = data_of(state, "all.observation.", "skipped");
    const int64_t *lengths = data_of(tdc_chain_output(chain), "", "step_count");
    double worst = error_of(state, "returns.reward.", 0, &seen.returns);
    for (int i = 0; i < FEATURES; i++) {
        worst = fmax(worst, error_of(state, "all.observation.", i, &seen.all[i]));
        worst = fmax(worst, error_of(state, "own.observation.", i, &seen.own[i]));
        assert_int_equal(counts[i], (int64_t)seen.all[i].weight);
        assert_int_equal(counts[i] + skipped[i], seen.steps + seen.episodes);
    }
    assert_int_equal(*(const int64_t *)data_of(state, "episodes.traj_count.", "taken"),
                     seen.episodes);
    for (int64_t env = 0; env < envs; env++) assert_int_equal(lengths[env], seen.length[env]);
    return worst;
}

typedef struct usage {
    long heap_bytes, resident_bytes;
    int files;
} usage;

static usage measure(void)
{
    struct mallinfo2 heap = mallinfo2();
    usage now = {(long)(heap.uordblks + heap.hblkhd)};
    char pages[128] = "";
    scratch_read("/proc/self/statm", pages, sizeof pages - 1);
    now.resident_bytes = strtol(strchr(pages, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
    DIR *files = opendir("/proc/self/fd");
    while (files && readdir(files)) now.files++;
    if (files) closedir(files);
    return now;
}

/* ---- The run ---- */

/* Save, stray, and come back: in the same env or, as after a crash, in a new one. */
static tdc_env *checkpoint(tdc_env *env, bool anew, int64_t envs, int threads)
{
    ok(tdc_env_save(env, "checkpoint", &err));
    seen.paused = true;
    for (int t = 0; t < 3; t++) ok(tdc_env_advance(env, NULL, &err));
    seen.paused = false;
    if (anew) {
        tdc_env_destroy(env);
        env = open_env(envs, threads);
    }
    ok(tdc_env_restore(env, "checkpoint", &err));
    return env;
}

static void soak(int64_t envs, int threads)
{
    const char *wanted = getenv("SOAK_STEPS");
    int64_t steps = wanted ? (int64_t)strtod(wanted, NULL) : 0;
    assert_true(steps >= ROUNDS);
    memset(&seen, 0, sizeof seen);
    tdc_env *env = open_env(envs, threads);
    ok(tdc_env_reset(env, TDC_ALL_ENVS, &err));
    usage warm = {0};
    double worst = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        while (seen.steps < steps / ROUNDS * round) ok(tdc_env_advance(env, NULL, &err));
        env = checkpoint(env, round % 2, envs, threads);
        worst = fmax(worst, check_statistics(tdc_env_chain(env), envs));
        if (round == WARM_ROUNDS) warm = measure();
    }
    usage last = measure();
    print_message("%lld steps, %lld episodes: error %.1e, heap %+ld bytes, resident %+ld bytes\n",
                  (long long)seen.steps, (long long)seen.episodes, worst,
                  last.heap_bytes - warm.heap_bytes, last.resident_bytes - warm.resident_bytes);
    assert_true(last.heap_bytes <= warm.heap_bytes + HEAP_SLACK_BYTES);
    assert_true(last.resident_bytes <= warm.resident_bytes + RESIDENT_SLACK_BYTES);
    assert_int_equal(last.files, warm.files);
    tdc_env_destroy(env);
    /* A hundredth of what chance moves the mean of a hundred million samples by. */
    assert_true(worst < 1e-6);
}

/* Each sample is an update of its own, so rounding has the most chances to pile up. */
TEST(one_env)
{
    soak(1, 1);
}

TEST(many_envs_on_two_threads)
{
    soak(MOST_ENVS, 2);
}

RUN_TESTS(SCRATCH_CASE(one_env), SCRATCH_CASE(many_envs_on_two_threads))
