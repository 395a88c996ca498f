#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "disk.h"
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

/* ---- Dense arrays ---- */

/* `steps` itself if it can be written as it is, or else a copy in the sink's buffer. */
static tdc_status make_dense(sink *k, const tdc_tensor *steps, const char **bytes, tdc_error *err)
{
    *bytes = steps->data;
    if (steps->contiguous && !tdc_tensor_is_cuda(steps)) return TDC_OK;
    int64_t size = (int64_t)tdc_tensor_size_bytes(steps);
    if (k->dense.numel < size) {
        tdc_tensor_release(&k->dense);
        TDC_TRY(tdc_tensor_zeros(&k->dense, TDC_U8, TDC_SHAPE(size), (tdc_device){0}, err));
    }
    tdc_tensor dense;
    *bytes = k->dense.data;
    TDC_TRY(tdc_tensor_wrap(&dense, &(tdc_memory){k->dense.data, steps->dtype, steps->shape}, err));
    return tdc_tensor_copy(&dense, steps, err);
}

tdc_status sink_place(sink *k, const tdc_dict *window, size_t index, int file, tdc_error *err)
{
    const tdc_tensor *steps = tdc_dict_get(window, k->flat->sorted[index].key);
    if (!steps->numel) return TDC_OK;
    const char *bytes;
    TDC_TRY(make_dense(k, steps, &bytes, err));

    /* Each index of the dims before time has a piece of its own, unless the window is all. */
    int time_dim = k->options.time_dim;
    int64_t count = sink_steps_of(k, window), pieces = 1;
    for (int d = 0; d < time_dim && count < k->options.steps; d++) pieces *= steps->shape.dims[d];
    int64_t piece_bytes = (int64_t)tdc_tensor_size_bytes(steps) / pieces;
    for (int64_t i = 0; i < pieces; i++) {
        int64_t offset = piece_bytes / count * (i * k->options.steps + k->written);
        TDC_TRY(
            write_at(file, bytes + i * piece_bytes, piece_bytes, k->offsets[index] + offset, err));
    }
    return TDC_OK;
}

tdc_status sink_place_all(sink *k, const tdc_dict *window, int file, tdc_error *err)
{
    for (size_t i = 0; i < k->flat->count; i++) TDC_TRY(sink_place(k, window, i, file, err));
    return TDC_OK;
}
