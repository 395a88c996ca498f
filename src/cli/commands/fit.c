#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../formats/recording.h"
#include "../play/playback.h"
#include "frozen.h"

enum { OUTPUT };

/* NAME.yaml keeps its statistics in NAME.statistics.safetensors. */
static tdc_status name_statistics(const char *output, char path[PATH_MAX], tdc_error *err)
{
    const char *dot = strrchr(output, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? dot - output : (ptrdiff_t)strlen(output));
    if (snprintf(path, PATH_MAX, "%.*s.statistics.safetensors", stem, output) < PATH_MAX)
        return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the output's path is too long");
}

static tdc_status folder_of(const char *path, char folder[PATH_MAX], tdc_error *err)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    if (realpath(dirname(copy), folder)) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_IO, "%s: %s", path, strerror(errno));
}

static tdc_status require_statistics(const tdc_chain *chain, const char *path, tdc_error *err)
{
    tdc_dict *state;
    TDC_TRY(tdc_chain_get_state(chain, TDC_STATISTICS, &state, err));
    const tdc_flat *flat;
    tdc_status status = tdc_dict_flat(state, &flat, err);
    if (status == TDC_OK && flat->count == 1) /* The version alone. */
        status = TDC_FAIL(err, TDC_ERR_CONFIG,
                          "%s: no transform learns statistics; add one such as RunningNorm", path);
    tdc_dict_destroy(state);
    return status;
}

static tdc_status refuse_input(const cli_call *call, const char *statistics, tdc_error *err)
{
    char input[PATH_MAX], output[PATH_MAX];
    if (!realpath(call->operands[1], input) || !realpath(statistics, output) ||
        strcmp(input, output) != 0)
        return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the statistics %s would replace the input", statistics);
}

/* The statistics come last, so that any earlier failure leaves both files as they were. */
static tdc_status fit(playback *p, const cli_call *call, const char *statistics, tdc_output *output,
                      tdc_error *err)
{
    const char *chain = call->operands[0], *slash = strrchr(statistics, '/');
    char from[PATH_MAX], to[PATH_MAX];
    if (is_recording(chain))
        return BAD_FILE(err, "%s: fit rewrites a YAML file, so name one as the chain", chain);
    TDC_TRY(playback_open_rollout(p, call, err));
    TDC_TRY(require_statistics(p->chain, chain, err));
    if (!p->envs || !p->steps)
        return BAD_FILE(err, "%s: there are no steps to learn from", call->operands[1]);
    TDC_TRY(folder_of(chain, from, err));
    TDC_TRY(folder_of(statistics, to, err));
    TDC_TRY(frozen_write(chain, slash ? slash + 1 : statistics, strcmp(from, to) ? from : NULL,
                         output, err));
    TDC_TRY(tdc_chain_set_mode(p->chain, TDC_TRAIN, err));
    TDC_TRY(playback_run(p, NULL, NULL, err));
    return tdc_chain_save_state(p->chain, TDC_STATISTICS, statistics, err);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    const char *path = call->values[OUTPUT].text;
    char statistics[PATH_MAX];
    tdc_output output;
    playback p = {0};
    TDC_TRY(name_statistics(path, statistics, err));
    TDC_TRY(refuse_input(call, statistics, err));
    TDC_TRY(about(path, tdc_output_open(&output, path, err), err));
    tdc_status status = tdc_output_close(&output, fit(&p, call, statistics, &output, err), err);
    if (status == TDC_OK) printf("wrote %s and %s\n", path, statistics);
    playback_close(&p);
    return status;
}

const cli_command fit_command = {
    .name = "fit",
    .summary = "Learn a chain's statistics from a rollout, and write it as a frozen chain.",
    .details = "NAME.yaml refers to NAME.statistics.safetensors, which is written beside it.",
    .operands = {"CHAIN.yaml", "INPUT"},
    .options = {[OUTPUT] = {"output", 'o', "NAME.yaml", .required = true, .output = true,
                            .help = "The chain to write."}},
    .loads_chain = true,
    .reads_input = true,
    .run = run,
};
