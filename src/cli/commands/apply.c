#include <inttypes.h>
#include <string.h>

#include "../progress.h"
#include "../state.h"

enum { OUTPUT, INVERSE, SAVE_STATE, LOAD_STATE, FREEZE };

enum { LEAST_WINDOW_STEPS = 11 };

typedef struct job {
    tdc_chain *chain;
    source input;
    tdc_dict *batch, *result;
    sink output;
    progress bar;
} job;

static tdc_status load(job *j, const cli_call *call, int64_t first, int64_t count, tdc_error *err)
{
    const tdc_dict *steps;
    /* Once the last result is given up, the next one takes its memory. */
    tdc_dict_destroy(j->result);
    tdc_dict_destroy(j->batch);
    j->result = j->batch = NULL;
    TDC_TRY(source_read(&j->input, first, count, &steps, err));
    TDC_TRY(tdc_dict_to(steps, call->chain.device, &j->batch, err));
    int dim = j->input.time_dim;
    const char *name = dim == NO_TIME ? NULL : j->input.metadata.names[dim];
    return name && strcmp(name, "time") == 0 ? tdc_dict_name_dim(j->batch, dim, name, err) : TDC_OK;
}

static tdc_status transform(job *j, const cli_call *call, tdc_error *err)
{
    if (call->values[INVERSE].text)
        return tdc_chain_apply_inverse(j->chain, j->batch, &j->result, err);
    return tdc_chain_apply(j->chain, j->batch, &j->result, err);
}

static tdc_status apply_to_all(job *j, const cli_call *call, tdc_error *err)
{
    TDC_TRY(load(j, call, 0, j->input.steps, err));
    TDC_TRY(transform(j, call, err));
    tdc_metadata metadata = j->input.metadata;
    if (tdc_dict_batch_size(j->result)->rank != j->input.batch_size.rank)
        memset(metadata.names, 0, sizeof metadata.names);
    return sink_save(call->values[OUTPUT].text, j->result, &metadata, err);
}

/* The first window is loaded. */
static tdc_status apply_to_windows(job *j, const cli_call *call, int64_t count, tdc_error *err)
{
    const source *in = &j->input;
    sink_options options = {call->values[OUTPUT].text, NULL, in->metadata, in->time_dim, in->steps};
    TDC_TRY(sink_open(&j->output, &options, err));
    j->bar = progress_start(in->steps);
    for (int64_t first = 0; first < in->steps; first += count) {
        if (count > in->steps - first) count = in->steps - first;
        if (first) TDC_TRY(load(j, call, first, count, err));
        tdc_status status = transform(j, call, err);
        if (status != TDC_OK) tdc_error_prefix(err, "in the steps from %" PRId64, first);
        TDC_TRY(status);
        TDC_TRY(sink_append(&j->output, j->result, err));
        progress_show(&j->bar, first + count);
    }
    return TDC_OK;
}

static tdc_status apply(job *j, const cli_call *call, tdc_error *err)
{
    source *in = &j->input;
    TDC_TRY(source_require_batch(in, err));
    if (in->time_dim != NO_TIME) TDC_TRY(source_require_time(in, err));
    int64_t count = source_steps_in_window(in, in->step_bytes);
    if (count < LEAST_WINDOW_STEPS) count = LEAST_WINDOW_STEPS;
    if (count >= in->steps) return apply_to_all(j, call, err);
    TDC_TRY(load(j, call, 0, count, err));
    if (!tdc_chain_applies_stepwise(j->chain, j->batch, call->values[INVERSE].text))
        return apply_to_all(j, call, err);
    return sink_close(&j->output, apply_to_windows(j, call, count, err), err);
}

static tdc_status work(job *j, const cli_call *call, tdc_error *err)
{
    const cli_value *values = call->values;
    TDC_TRY(cli_load_chain(call, &j->chain, err));
    TDC_TRY(source_open(&j->input, call->operands[1], &call->input, err));
    TDC_TRY(cli_load_state(j->chain, TDC_STATISTICS, &values[LOAD_STATE], &values[FREEZE], err));
    TDC_TRY(apply(j, call, err));
    if (!values[SAVE_STATE].text) return TDC_OK;
    return tdc_chain_save_state(j->chain, TDC_STATISTICS, values[SAVE_STATE].text, err);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    job j = {0};
    tdc_status status = work(&j, call, err);
    tdc_dict_destroy(j.result);
    tdc_dict_destroy(j.batch);
    progress_end(&j.bar);
    source_close(&j.input);
    tdc_chain_destroy(j.chain);
    return status;
}

const cli_command apply_command = {
    .name = "apply",
    .summary = "Run a chain once on stored steps, as a replay buffer would.",
    .details = "The chain spells the keys of INPUT in full (next.reward).\n"
               "OUT appears whole or not at all.",
    .operands = {"CHAIN.yaml", "INPUT"},
    .options =
        {
            [OUTPUT] = {"output", 'o', "OUT", .required = true, .output = true,
                        .help = "The file to write."},
            [INVERSE] = {"inverse", .help = "Run the inverses, last transform first."},
            [SAVE_STATE] = {"save-state", .value = "FILE", .output = true, .state = true,
                            .help = "Save the chain's statistics at the end."},
            [LOAD_STATE] = CLI_LOAD_STATE,
            [FREEZE] = CLI_FREEZE,
        },
    .loads_chain = true,
    .reads_input = true,
    .run = run,
};
