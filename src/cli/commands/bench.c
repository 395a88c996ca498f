/* Times steps and resets apart; docs/cli.md explains the method.
 *
 * A step can be quicker than the clock, so steps are timed in batches with nothing between them.
 * A first pass therefore plays the rollout as a simulator would, timing each reset and noting
 * which envs each row ends. The second times the batches, and puts off the resets that fall due
 * within one until its end. A third times every call alone, to find the slowest. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../play/rollout.h"
#include "../state.h"

enum { STEPS, JSON, PROFILE, LOAD_STATE, FREEZE };
enum {
    MIN_BATCH_NS = 20000,
    PASS_NS = 250000000, /* Without --steps, a pass lasts this long */
    PASS_STEPS = 20,     /* and takes at least this many steps. */
    MAX_STEPS = 100000000,
    MAX_ROWS_BYTES = 1 << 30, /* Of a longer rollout, only the start is played. */
    CLOCK_SAMPLES = 101,
};

/* ---- Samples ---- */

typedef struct samples {
    double *values;
    size_t count, capacity;
} samples;

static tdc_status add_sample(samples *s, double value, tdc_error *err)
{
    if (s->count == s->capacity) {
        size_t capacity = 2 * s->capacity + 1024;
        double *values = realloc(s->values, capacity * sizeof *values);
        if (!values) return NO_MEMORY(err);
        *s = (samples){values, s->count, capacity};
    }
    s->values[s->count++] = value;
    return TDC_OK;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *values, size_t count)
{
    if (count == 0) return NAN;
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static int64_t now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (int64_t)t.tv_sec * 1000000000 + t.tv_nsec;
}

/* What timing nothing at all measures. */
static double clock_cost_ns(void)
{
    double costs[CLOCK_SAMPLES];
    for (int i = 0; i < CLOCK_SAMPLES; i++) {
        int64_t start = now_ns();
        costs[i] = (double)(now_ns() - start);
    }
    return median(costs, CLOCK_SAMPLES);
}

/* ---- The passes ---- */

typedef struct bench {
    rollout r;
    tdc_device device;
    int64_t wanted_steps; /* Zero leaves it to the clock. */
    int64_t row;          /* The one to step next. */
    tdc_tensor ends;      /* [rows, envs]: whether the first pass saw that row end that env. */
    tdc_tensor mask;      /* Envs to restart, on the host */
    tdc_tensor due;       /* and on the chain's device. */
    int64_t batch;        /* Steps between two readings of the clock. */
    int64_t restarted;    /* Envs, over all timed resets. */
    double clock_ns;
    samples steps, resets;
    int64_t profiled_steps;
    tdc_stage_time *stages;
    size_t num_stages;
    double worst_step_ns, worst_reset_ns;
} bench;

static tdc_status finish_work(const bench *b, tdc_error *err)
{
    return b->device.kind == TDC_CPU ? TDC_OK : tdc_device_wait(b->device, NULL, err);
}

static bool pass_is_over(const bench *b, int64_t steps, int64_t start_ns)
{
    if (b->wanted_steps) return steps >= b->wanted_steps;
    return steps >= PASS_STEPS && now_ns() - start_ns >= PASS_NS;
}

static int64_t row_after(const rollout *r, int64_t row)
{
    return row + 1 < r->steps ? row + 1 : 0;
}

static bool *ends_of(const bench *b, int64_t row)
{
    return tdc_tensor_bool(&b->ends) + row * b->r.envs;
}

static int64_t count_mask(const bench *b)
{
    const bool *mask = tdc_tensor_bool(&b->mask);
    int64_t count = 0;
    for (int64_t env = 0; env < b->r.envs; env++) count += mask[env];
    return count;
}

static tdc_status start_over(bench *b, tdc_error *err)
{
    b->row = 0;
    TDC_TRY(rollout_reset(&b->r, 0, TDC_ALL_ENVS, err));
    return finish_work(b, err);
}

static tdc_status time_reset(bench *b, const tdc_tensor *envs, int64_t count, tdc_error *err)
{
    int64_t start = now_ns();
    TDC_TRY(rollout_reset(&b->r, b->row, envs, err));
    TDC_TRY(finish_work(b, err));
    double elapsed = (double)(now_ns() - start);
    b->restarted += count;
    return add_sample(&b->resets, fmax(elapsed - b->clock_ns, 0), err);
}

static tdc_status time_resets(bench *b, tdc_error *err)
{
    const tdc_tensor *ended = tdc_chain_ended(b->r.chain);
    TDC_TRY(start_over(b, err));
    for (int64_t steps = 0, start = now_ns(); !pass_is_over(b, steps, start); steps++) {
        TDC_TRY(rollout_step(&b->r, b->row, err));
        TDC_TRY(tdc_tensor_copy(&b->mask, ended, err));
        memcpy(ends_of(b, b->row), b->mask.data, (size_t)b->r.envs);
        b->row = row_after(&b->r, b->row);
        int64_t count = count_mask(b);
        if (count) TDC_TRY(time_reset(b, ended, count, err));
    }
    return b->resets.count ? TDC_OK : time_reset(b, TDC_ALL_ENVS, b->r.envs, err);
}

/* Restart the envs that the batch from `row` on has ended. */
static tdc_status catch_up(bench *b, int64_t row, tdc_error *err)
{
    bool *mask = tdc_tensor_bool(&b->mask);
    TDC_TRY(tdc_tensor_copy(&b->mask, tdc_chain_ended(b->r.chain), err));
    for (int64_t i = 1; i < b->batch; i++, row = row_after(&b->r, row))
        for (int64_t env = 0; env < b->r.envs; env++) mask[env] |= ends_of(b, row)[env];
    TDC_TRY(tdc_tensor_copy(&b->due, &b->mask, err));
    TDC_TRY(rollout_reset(&b->r, b->row, &b->due, err));
    return finish_work(b, err);
}

static tdc_status time_batch(bench *b, int64_t *elapsed_ns, tdc_error *err)
{
    const rollout r = b->r; /* A copy that no call can change stays in registers. */
    int64_t first = b->row, row = first, start = now_ns();
    for (int64_t left = b->batch; left > 0; left--, row = row_after(&r, row))
        TDC_TRY(rollout_step(&r, row, err));
    TDC_TRY(finish_work(b, err));
    *elapsed_ns = now_ns() - start;
    b->row = row;
    return catch_up(b, first, err);
}

static tdc_status time_steps(bench *b, tdc_error *err)
{
    TDC_TRY(start_over(b, err));
    b->batch = 1;
    for (int64_t start = now_ns(); !pass_is_over(b, (int64_t)b->steps.count * b->batch, start);) {
        int64_t elapsed;
        TDC_TRY(time_batch(b, &elapsed, err));
        TDC_TRY(add_sample(&b->steps, (double)elapsed / (double)b->batch, err));
        if (elapsed >= MIN_BATCH_NS) continue;
        /* Too short to trust: begin again with longer batches. */
        b->batch += (b->batch + 3) / 4;
        b->steps.count = 0;
        start = now_ns();
    }
    return TDC_OK;
}

static tdc_status keep_worst(const bench *b, int64_t start_ns, double *worst_ns, tdc_error *err)
{
    TDC_TRY(finish_work(b, err));
    *worst_ns = fmax(*worst_ns, (double)(now_ns() - start_ns) - b->clock_ns);
    return TDC_OK;
}

/* This comes last, when the pages of the rollout have been read in. */
static tdc_status time_worst(bench *b, tdc_error *err)
{
    const tdc_tensor *envs = TDC_ALL_ENVS;
    b->row = 0;
    for (int64_t steps = 0, start = now_ns(); !pass_is_over(b, steps, start); steps++) {
        int64_t before = now_ns();
        TDC_TRY(rollout_reset(&b->r, b->row, envs, err));
        TDC_TRY(keep_worst(b, before, &b->worst_reset_ns, err));
        before = now_ns();
        TDC_TRY(rollout_step(&b->r, b->row, err));
        TDC_TRY(keep_worst(b, before, &b->worst_step_ns, err));
        b->row = row_after(&b->r, b->row);
        envs = tdc_chain_ended(b->r.chain);
    }
    return TDC_OK;
}

static tdc_status time_stages(bench *b, tdc_error *err)
{
    tdc_chain *chain = b->r.chain;
    TDC_TRY(start_over(b, err));
    TDC_TRY(tdc_chain_set_profiling(chain, true, err));
    for (int64_t start = now_ns(); !pass_is_over(b, b->profiled_steps, start);
         b->profiled_steps++) {
        TDC_TRY(rollout_step(&b->r, b->row, err));
        b->row = row_after(&b->r, b->row);
        TDC_TRY(rollout_reset(&b->r, b->row, tdc_chain_ended(chain), err));
    }
    b->num_stages = tdc_chain_profile(chain, NULL, 0);
    b->stages = calloc(b->num_stages + 1, sizeof *b->stages);
    if (!b->stages) return NO_MEMORY(err);
    tdc_chain_profile(chain, b->stages, b->num_stages);
    return TDC_OK;
}

/* ---- The command ---- */

static void report_stages(const bench *b, bool json)
{
    double total_ns = 0;
    for (size_t i = 0; i < b->num_stages; i++) total_ns += (double)b->stages[i].total_ns;
    fputs(json ? ", \"stages\": [" : "\n ns per step  share  phase    stage    transforms\n",
          stdout);
    for (const tdc_stage_time *s = b->stages; s < b->stages + b->num_stages; s++) {
        double ns = (double)s->total_ns / (double)b->profiled_steps;
        if (json)
            printf("%s{\"phase\": \"%s\", \"primitive\": \"%s\", \"transforms\": \"%s\", \"ns\": "
                   "%.1f}",
                   s > b->stages ? ", " : "", s->phase, s->primitive, s->transforms, ns);
        else
            printf("%12.1f %5.1f%%  %-8s %-8s %s\n", ns, 100 * (double)s->total_ns / total_ns,
                   s->phase, s->primitive, s->transforms);
    }
    if (json) putchar(']');
}

static void report(bench *b, const cli_call *call)
{
    double step_ns = median(b->steps.values, b->steps.count);
    double reset_ns = median(b->resets.values, b->resets.count);
    double envs_per_reset = (double)b->restarted / (double)b->resets.count;
    int64_t steps = (int64_t)b->steps.count * b->batch;
    if (call->values[JSON].text) {
        printf("{\"step_ns\": %.1f, \"reset_ns\": %.1f, \"envs\": %" PRId64 ", \"steps\": %" PRId64
               ", \"batch\": %" PRId64 ", \"resets\": %zu, \"envs_per_reset\": %.2f, "
               "\"worst_step_ns\": %.1f, \"worst_reset_ns\": %.1f",
               step_ns, reset_ns, b->r.envs, steps, b->batch, b->resets.count, envs_per_reset,
               b->worst_step_ns, b->worst_reset_ns);
        if (b->stages) report_stages(b, true);
        puts("}");
        return;
    }
    printf("step_ns  %12.1f  median of %zu batches of %" PRId64 ", on %" PRId64 " envs\n", step_ns,
           b->steps.count, b->batch, b->r.envs);
    printf("reset_ns %12.1f  median of %zu resets, of %.1f envs on average\n", reset_ns,
           b->resets.count, envs_per_reset);
    printf("worst_ns %12.1f  the slowest step; the slowest reset took %.1f\n", b->worst_step_ns,
           b->worst_reset_ns);
    if (b->stages) report_stages(b, false);
}

static tdc_status measure(bench *b, const cli_call *call, tdc_error *err)
{
    TDC_TRY(rollout_open(&b->r, call, err));
    TDC_TRY(cli_load_state(b->r.chain, TDC_STATISTICS, &call->values[LOAD_STATE],
                           &call->values[FREEZE], err));
    if (b->r.input.steps == 0 || b->r.envs == 0)
        return TDC_FAIL(err, TDC_ERR_DATA, "%s: nothing to time, as the batch_size is %s",
                        call->operands[1], tdc_shape_label(&b->r.input.batch_size).text);
    int64_t most = 1 + MAX_ROWS_BYTES / (b->r.input.step_bytes + 1);
    TDC_TRY(rollout_load(&b->r, 0, b->r.input.steps < most ? b->r.input.steps : most, err));
    tdc_shape envs = tdc_chain_ended(b->r.chain)->shape;
    tdc_device host = {0};
    TDC_TRY(tdc_tensor_zeros(&b->ends, TDC_BOOL, TDC_SHAPE(b->r.steps, b->r.envs), host, err));
    TDC_TRY(tdc_tensor_zeros(&b->mask, TDC_BOOL, envs, host, err));
    TDC_TRY(tdc_tensor_zeros(&b->due, TDC_BOOL, envs, b->device, err));
    TDC_TRY(
        tdc_chain_prepare(b->r.chain, &(tdc_chain_inputs){b->r.step.dict, b->r.reset.dict}, err));
    TDC_TRY(time_resets(b, err));
    TDC_TRY(time_steps(b, err));
    TDC_TRY(time_worst(b, err));
    /* On CUDA, this is where data is refused. It may copy, so it stays out of the timings. */
    TDC_TRY(tdc_chain_wait(b->r.chain, err));
    return call->values[PROFILE].text ? time_stages(b, err) : TDC_OK;
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    bench b = {
        .device = call->chain.device,
        .wanted_steps = call->values[STEPS].number,
        .clock_ns = clock_cost_ns(),
    };
    tdc_status status = measure(&b, call, err);
    if (status == TDC_OK) report(&b, call);
    rollout_close(&b.r);
    tdc_tensor_release(&b.ends);
    tdc_tensor_release(&b.mask);
    tdc_tensor_release(&b.due);
    free(b.stages);
    free(b.steps.values);
    free(b.resets.values);
    return status;
}

const cli_command bench_command = {
    .name = "bench",
    .summary = "Time a chain's step and reset on a recorded rollout.",
    .details =
        "The rows of INPUT are played in turn, over and over. step_ns is the median time of\n"
        "one step of all envs, without resets. reset_ns is the median over the resets that\n"
        "restart at least one env. The slowest step and reset are shown as well.",
    .operands = {"CHAIN.yaml", "INPUT"},
    .options =
        {
            [STEPS] = {"steps", .value = "N", .most = MAX_STEPS,
                       .help = "Time at least N steps (default: a quarter of a second's worth)."},
            [JSON] = {"json", .help = "Print one JSON object."},
            [PROFILE] = {"profile", .help = "Also time each stage of the plan, on the CPU."},
            [LOAD_STATE] = CLI_LOAD_STATE,
            [FREEZE] = CLI_FREEZE,
        },
    .loads_chain = true,
    .reads_input = true,
    .run = run,
};
