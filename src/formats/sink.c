#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format.h"
#include "interrupt.h"

static tdc_status open_output(sink *k, tdc_error *err)
{
    const format *chosen;
    TDC_TRY(format_of_output(&k->options, &chosen, err));
    k->format = chosen;
    if (chosen->is_folder) return TDC_OK;
    TDC_TRY(tdc_output_open(&k->output, k->options.path, err));
    k->opened = true;
    return TDC_OK;
}

tdc_status sink_open(sink *k, const sink_options *options, tdc_error *err)
{
    *k = (sink){*options};
    if (options->time_dim == NO_TIME) k->options.steps = 1;
    return about(options->path, open_output(k, err), err);
}

static tdc_status begin(sink *k, const tdc_dict *window, tdc_error *err)
{
    const sink_options *o = &k->options;
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(window, &flat, err));
    TDC_TRY(tdc_dict_create(with_steps(*tdc_dict_batch_size(window), o->time_dim, o->steps),
                            &k->keys, err));
    for (const tdc_leaf *leaf = flat->sorted; leaf < flat->sorted + flat->count; leaf++)
        TDC_TRY(declare_leaf(k->keys, leaf->key, leaf->tensor->dtype,
                             with_steps(leaf->tensor->shape, o->time_dim, o->steps), err));
    TDC_TRY(tdc_dict_flat(k->keys, &k->flat, err));
    k->offsets = calloc(flat->count + 1, sizeof *k->offsets);
    if (!k->offsets) return NO_MEMORY(err);
    return k->format->begin(k, err);
}

static tdc_status check_window(const sink *k, const tdc_dict *window, int64_t count, tdc_error *err)
{
    for (const tdc_leaf *leaf = k->flat->sorted; leaf < k->flat->sorted + k->flat->count; leaf++) {
        const tdc_tensor *given = tdc_dict_get(window, leaf->key);
        tdc_shape shape = with_steps(leaf->tensor->shape, k->options.time_dim, count);
        if (!given || given->dtype != leaf->tensor->dtype ||
            !tdc_shape_equal(&given->shape, &shape))
            return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" changes at step %" PRId64, leaf->key,
                            k->written);
    }
    return TDC_OK;
}

int64_t sink_steps_of(const sink *k, const tdc_dict *window)
{
    int time_dim = k->options.time_dim;
    return time_dim == NO_TIME ? 1 : tdc_dict_batch_size(window)->dims[time_dim];
}

static tdc_status append(sink *k, const tdc_dict *window, tdc_error *err)
{
    int64_t count = sink_steps_of(k, window);
    TDC_TRY(interrupt_check(err));
    if (!k->keys) TDC_TRY(begin(k, window, err));
    TDC_TRY(check_window(k, window, count, err));
    TDC_TRY(k->format->append(k, window, err));
    k->written += count;
    return TDC_OK;
}

tdc_status sink_append(sink *k, const tdc_dict *window, tdc_error *err)
{
    return about(k->options.path, append(k, window, err), err);
}

tdc_status sink_close(sink *k, tdc_status status, tdc_error *err)
{
    if (!k->format) return status;
    bool failed_before = status != TDC_OK;
    if (status == TDC_OK && (!k->keys || k->written != k->options.steps))
        status = TDC_FAIL(err, TDC_ERR_ARGUMENT, "%" PRId64 " of %" PRId64 " steps were written",
                          k->written, k->options.steps);
    if (status == TDC_OK) status = interrupt_check(err);
    sink_unmap(k);
    if (k->format->finish) status = k->format->finish(k, status, err);
    if (k->opened) status = tdc_output_close(&k->output, status, err);
    if (!failed_before) about(k->options.path, status, err);
    tdc_dict_destroy(k->keys);
    tdc_tensor_release(&k->dense);
    free(k->offsets);
    *k = (sink){0};
    return status;
}

tdc_status sink_save(const char *path, const tdc_dict *dict, const tdc_metadata *metadata,
                     tdc_error *err)
{
    sink k;
    const tdc_shape *batch = tdc_dict_batch_size(dict);
    sink_options options = {path, .metadata = *metadata, .time_dim = batch->rank - 1};
    for (int d = 0; d < batch->rank; d++)
        if (metadata->names[d] && strcmp(metadata->names[d], "time") == 0) options.time_dim = d;
    if (batch->rank) options.steps = batch->dims[options.time_dim];
    tdc_status status = sink_open(&k, &options, err);
    if (status == TDC_OK) status = sink_append(&k, dict, err);
    return sink_close(&k, status, err);
}
