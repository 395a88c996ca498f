#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../cli.h"
#include "../progress.h"

enum { OUTPUT, TO, KEYS, ENVS, STEPS };

typedef struct range {
    int64_t first, stop;
} range;

typedef struct job {
    source input;
    sink output;
    range steps;
    tdc_tensor envs; /* Their numbers, if only some are wanted. */
    tdc_dict *window;
    progress bar;
} job;

/* ---- Choosing ---- */

/* A number that may count from the end; an empty text leaves `*bound` as it is. */
static const char *read_bound(const char *text, int64_t size, int64_t *bound)
{
    char *end;
    int64_t number = strtoll(text, &end, 10);
    if (end > text) *bound = number < 0 ? number + size : number;
    return end;
}

/* N, or Python's FIRST:STOP. */
static tdc_status read_range(const char *what, const char *text, int64_t size, range *r,
                             tdc_error *err)
{
    *r = (range){0, size};
    const char *end = read_bound(text, size, &r->first);
    if (*end == ':')
        end = read_bound(end + 1, size, &r->stop);
    else if (r->first < size)
        r->stop = r->first + 1;
    if (*end)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--%s takes N or FIRST:STOP, not \"%s\"", what,
                        text);
    if (r->first < 0 && strchr(text, ':')) r->first = 0;
    if (r->stop > size) r->stop = size;
    if (r->first >= 0 && r->first < r->stop) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--%s %s chooses none of the %" PRId64 " %s", what, text,
                    size, what);
}

static tdc_status choose_envs(job *j, const cli_value *list, tdc_error *err)
{
    range ranges[CLI_MAX_ITEMS];
    int64_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        TDC_TRY(read_range("envs", list->items[i], j->input.envs, &ranges[i], err));
        count += ranges[i].stop - ranges[i].first;
    }
    TDC_TRY(tdc_tensor_zeros(&j->envs, TDC_I64, TDC_SHAPE(count), (tdc_device){0}, err));
    int64_t *number = j->envs.data;
    for (size_t i = 0; i < list->count; i++)
        for (int64_t env = ranges[i].first; env < ranges[i].stop; env++) *number++ = env;
    return TDC_OK;
}

/* Put `*made`, the result of a call that gave `status`, in the window's place. */
static tdc_status replace(job *j, tdc_status status, tdc_dict **made)
{
    tdc_dict_destroy(j->window);
    j->window = *made;
    return status;
}

/* The chosen envs lie along one dim, which is after time only if all of the input's are. */
static tdc_status take_envs(job *j, int64_t count, tdc_error *err)
{
    tdc_dict *made;
    tdc_shape order = TDC_SHAPE(j->input.time_dim);
    for (int d = 0; d < j->input.batch_size.rank; d++)
        if (d != j->input.time_dim) order.dims[order.rank++] = d;
    TDC_TRY(replace(j, tdc_dict_permute(j->window, order, &made, err), &made));
    TDC_TRY(replace(j, tdc_dict_reshape(j->window, TDC_SHAPE(count, j->input.envs), &made, err),
                    &made));
    TDC_TRY(replace(j, tdc_dict_take(j->window, 1, &j->envs, &made, err), &made));
    if (j->input.time_dim == 0) return TDC_OK;
    return replace(j, tdc_dict_permute(j->window, TDC_SHAPE(1, 0), &made, err), &made);
}

/* ---- The command ---- */

static tdc_status set_up(job *j, const cli_call *call, tdc_error *err)
{
    const cli_value *values = call->values;
    source *in = &j->input;
    TDC_TRY(source_open(in, call->operands[0], &call->input, err));
    if (in->time_dim != NO_TIME || values[STEPS].text || values[ENVS].text)
        TDC_TRY(source_require_time(in, err));
    if (values[KEYS].text) TDC_TRY(source_select(in, values[KEYS].items, values[KEYS].count, err));
    j->steps = (range){0, in->steps};
    if (values[STEPS].text)
        TDC_TRY(read_range("steps", values[STEPS].text, in->steps, &j->steps, err));
    sink_options options = {values[OUTPUT].text,
                            values[TO].text,
                            in->metadata,
                            in->time_dim,
                            j->steps.stop - j->steps.first,
                            .first_step = j->steps.first,
                            .no_default = true};
    if (values[ENVS].text) {
        TDC_TRY(choose_envs(j, &values[ENVS], err));
        options.env_numbers = j->envs.data;
        options.time_dim = in->time_dim > 0;
        memset(options.metadata.names, 0, sizeof options.metadata.names);
        options.metadata.names[options.time_dim] = "time";
    }
    return sink_open(&j->output, &options, err);
}

static tdc_status copy(job *j, tdc_error *err)
{
    int64_t first = j->steps.first;
    j->bar = progress_start(j->steps.stop - first);
    do {
        const tdc_dict *window;
        tdc_dict *made;
        int64_t count = source_window(&j->input, first);
        if (count > j->steps.stop - first) count = j->steps.stop - first;
        TDC_TRY(source_read(&j->input, first, count, &window, err));
        TDC_TRY(replace(j, tdc_dict_share(window, &made, err), &made));
        if (j->envs.numel) TDC_TRY(take_envs(j, count, err));
        TDC_TRY(sink_append(&j->output, j->window, err));
        first += count;
        progress_show(&j->bar, first - j->steps.first);
    } while (first < j->steps.stop);
    return TDC_OK;
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    job j = {0};
    tdc_status status = set_up(&j, call, err);
    if (status == TDC_OK) status = copy(&j, err);
    status = sink_close(&j.output, status, err);
    progress_end(&j.bar);
    tdc_dict_destroy(j.window);
    tdc_tensor_release(&j.envs);
    source_close(&j.input);
    return status;
}

const cli_command convert_command = {
    .name = "convert",
    .summary = "Write an input, or a part of it, in another format.",
    .details = "The ending of OUT gives the format: .safetensors, .npz, .csv, or a slash for a\n"
               "tensordict memmap directory. A RANGE is N, or FIRST:STOP as in Python.",
    .operands = {"INPUT"},
    .options =
        {
            [OUTPUT] = {"output", 'o', "OUT", .required = true, .output = true,
                        .help = "The file or directory to write."},
            [TO] = {"to", .value = "FORMAT",
                    .help = "safetensors, memmap, npz or csv, whatever the ending."},
            [KEYS] = {"keys", .value = "KEY,...", .list = true,
                      .help = "Only these keys or groups."},
            [ENVS] = {"envs", .value = "RANGE,...", .list = true, .help = "Only these envs."},
            [STEPS] = {"steps", .value = "RANGE", .help = "Only these steps."},
        },
    .reads_input = true,
    .run = run,
};
