#include <string.h>

#include "../state.h"

enum { OUTPUT, INVERSE, SAVE_STATE, LOAD_STATE, FREEZE };

typedef struct job {
    tdc_chain *chain;
    source input;
    tdc_dict *file, *batch, *result;
} job;

static tdc_status transform(job *j, const cli_call *call, tdc_error *err)
{
    const tdc_dict *steps;
    TDC_TRY(source_require_batch(&j->input, err));
    if (j->input.time_dim != NO_TIME) TDC_TRY(source_require_time(&j->input, err));
    TDC_TRY(source_read(&j->input, 0, j->input.steps, &steps, err));
    TDC_TRY(tdc_dict_share(steps, &j->file, err));
    if (j->input.time_dim != NO_TIME && j->input.metadata.names[j->input.time_dim] &&
        strcmp(j->input.metadata.names[j->input.time_dim], "time") == 0)
        TDC_TRY(tdc_dict_name_dim(j->file, j->input.time_dim, "time", err));
    TDC_TRY(tdc_dict_to(j->file, call->chain.device, &j->batch, err));
    if (call->values[INVERSE].text)
        return tdc_chain_apply_inverse(j->chain, j->batch, &j->result, err);
    return tdc_chain_apply(j->chain, j->batch, &j->result, err);
}

static tdc_status save(const job *j, const char *path, tdc_error *err)
{
    tdc_metadata metadata = j->input.metadata;
    if (tdc_dict_batch_size(j->result)->rank != tdc_dict_batch_size(j->file)->rank)
        memset(metadata.names, 0, sizeof metadata.names);
    return sink_save(path, j->result, &metadata, err);
}

static tdc_status work(job *j, const cli_call *call, tdc_error *err)
{
    const cli_value *values = call->values;
    TDC_TRY(cli_load_chain(call, &j->chain, err));
    TDC_TRY(source_open(&j->input, call->operands[1], &call->input, err));
    TDC_TRY(cli_load_state(j->chain, TDC_STATISTICS, &values[LOAD_STATE], &values[FREEZE], err));
    TDC_TRY(transform(j, call, err));
    TDC_TRY(save(j, values[OUTPUT].text, err));
    if (!values[SAVE_STATE].text) return TDC_OK;
    return tdc_chain_save_state(j->chain, TDC_STATISTICS, values[SAVE_STATE].text, err);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    job j = {0};
    tdc_status status = work(&j, call, err);
    tdc_dict_destroy(j.result);
    tdc_dict_destroy(j.batch);
    tdc_dict_destroy(j.file);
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
