#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "columns.h"
#include "interrupt.h"

/* A window stays in the cache if it can. Where envs come before time, it grows until each env's
 * piece of it is worth a system call, and with many keys until each is worth looking up. */
enum {
    WINDOW_BYTES = 1 << 20,
    PIECE_BYTES = 256 << 10,
    KEY_BYTES = 16 << 10,
    MAX_WINDOW_BYTES = 48 << 20
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* ---- Opening ---- */

static int64_t step_bytes_of(const source *s, const column *c)
{
    tdc_shape step = with_steps(c->shape, s->time_dim, 1);
    return tdc_shape_numel(&step) * tdc_dtype_size(c->dtype);
}

static tdc_status declare_keys(source *s, tdc_error *err)
{
    TDC_TRY(tdc_dict_create(s->batch_size, &s->keys, err));
    for (const column *c = s->columns; c < s->columns + s->num_columns; c++) {
        if (tdc_dict_get(s->keys, c->key))
            return BAD_FILE(err, "two keys are called \"%s\"", c->key);
        TDC_TRY(declare_leaf(s->keys, c->key, c->dtype, c->shape, err));
        if (__builtin_add_overflow(s->step_bytes, step_bytes_of(s, c), &s->step_bytes))
            return BAD_FILE(err, "the size of a step overflows");
    }
    tdc_shape envs = with_steps(s->batch_size, s->time_dim, 1);
    s->envs = tdc_shape_numel(&envs);
    s->steps = s->time_dim == NO_TIME ? 1 : s->batch_size.dims[s->time_dim];
    return TDC_OK;
}

static tdc_status open_input(source *s, const source_options *options, tdc_error *err)
{
    TDC_TRY(format_of_input(s->path, &s->format, err));
    TDC_TRY(s->format->open(s, err));
    TDC_TRY(columns_plan(s, options, err));
    return declare_keys(s, err);
}

tdc_status source_open(source *s, const char *path, const source_options *options, tdc_error *err)
{
    *s = (source){path, .options = options};
    tdc_status status = open_input(s, options, err);
    if (status == TDC_OK) return TDC_OK;
    size_t length = strlen(path);
    bool named = strncmp(err->message, path, length) == 0 && err->message[length] == ':';
    return named ? status : about(path, status, err);
}

tdc_status source_select(source *s, const char *const *keys, size_t count, tdc_error *err)
{
    const tdc_tensor *nearest;
    for (size_t i = 0; i < count; i++)
        if (!tdc_dict_has(s->keys, keys[i]))
            return about(s->path, tdc_dict_require(s->keys, keys[i], &nearest, err), err);
    size_t kept = 0;
    for (const column *c = s->columns; c < s->columns + s->num_columns; c++) {
        size_t i = 0;
        while (i < count && !after_group(c->key, keys[i])) i++;
        if (i < count) {
            s->columns[kept++] = *c;
            continue;
        }
        s->step_bytes -= step_bytes_of(s, c);
        tdc_dict_remove(s->keys, c->key);
        free(c->key);
    }
    s->num_columns = kept;
    return TDC_OK;
}

void source_close(source *s)
{
    tdc_dict_destroy(s->window);
    if (s->format && s->format->close) s->format->close(s);
    for (size_t i = 0; i < s->num_columns; i++) free(s->columns[i].key);
    free(s->columns);
    free(s->flags);
    tdc_dict_destroy(s->keys);
    tdc_dict_destroy(s->arrays);
    tdc_metadata_destroy(s->loaded);
    *s = (source){0};
}

tdc_status source_require_batch(const source *s, tdc_error *err)
{
    if (!s->metadata.no_batch_size) return TDC_OK;
    return BAD_FILE(err,
                    "%s: the file has no batch_size to tell time and envs from features; pass "
                    "--batch-dims 1 for [steps], or 2 for [envs, steps] or [steps, envs]",
                    s->path);
}

tdc_status source_require_time(const source *s, tdc_error *err)
{
    TDC_TRY(source_require_batch(s, err));
    if (s->time_dim == NO_TIME)
        return BAD_FILE(
            err, "%s: the batch_size is [], and a rollout needs a time dim; pass --batch-dims",
            s->path);
    if (!s->time_is_unknown) return TDC_OK;
    return BAD_FILE(
        err, "%s: the file does not say which dim of the batch size %s is time; pass --time-dim",
        s->path, tdc_shape_label(&s->batch_size).text);
}

/* ---- Reading ---- */

static int64_t within_extent(const source *s, int64_t first, int64_t count)
{
    return count && s->format->extent ? least(count, s->format->extent(s, first)) : count;
}

int64_t source_steps_in_window(const source *s, int64_t step_bytes)
{
    int64_t bytes = WINDOW_BYTES;
    if (s->time_dim > 0 && s->envs > 1)
        bytes = least(s->envs, MAX_WINDOW_BYTES / PIECE_BYTES) * PIECE_BYTES;
    int64_t for_keys = least((int64_t)s->num_columns * KEY_BYTES, MAX_WINDOW_BYTES);
    if (for_keys > bytes) bytes = for_keys;
    return step_bytes ? least(1 + bytes / step_bytes, s->steps) : s->steps;
}

int64_t source_window(const source *s, int64_t first)
{
    int64_t count = least(source_steps_in_window(s, s->step_bytes), s->steps - first);
    return within_extent(s, first, count);
}

static tdc_status fetch_into(source *s, const char *array, int64_t first, const tdc_tensor *slot,
                             tdc_error *err)
{
    tdc_tensor piece = {0};
    tdc_status status =
        s->format->fetch(s, array, first, slot->shape.dims[s->time_dim], &piece, err);
    if (status == TDC_OK) status = tdc_tensor_copy(slot, &piece, err);
    tdc_tensor_release(&piece);
    return status;
}

tdc_status source_fetch(source *s, const char *array, int64_t first, int64_t count,
                        tdc_tensor *steps, tdc_error *err)
{
    const tdc_tensor *whole = tdc_dict_get(s->arrays, array);
    if (!s->format->fetch) return view_steps(whole, s->time_dim, first, count, steps, err);
    if (count && within_extent(s, first, count) == count)
        return s->format->fetch(s, array, first, count, steps, err);
    TDC_TRY(tdc_tensor_zeros(steps, whole->dtype, with_steps(whole->shape, s->time_dim, count),
                             (tdc_device){0}, err));
    for (int64_t done = 0, length; done < count; done += length) {
        tdc_tensor slot;
        length = within_extent(s, first + done, count - done);
        TDC_TRY(view_steps(steps, s->time_dim, done, length, &slot, err));
        TDC_TRY(fetch_into(s, array, first + done, &slot, err));
    }
    return TDC_OK;
}

static tdc_status read_column(source *s, const column *c, int64_t first, int64_t count,
                              tdc_error *err)
{
    tdc_tensor steps = {0};
    tdc_status status = c->derive ? c->derive(s, c, first, count, &steps, err)
                                  : source_fetch(s, c->array, first, count, &steps, err);
    if (status == TDC_OK) return move_leaf(s->window, c->key, &steps, err);
    tdc_tensor_release(&steps);
    tdc_error_prefix(err, "\"%s\"", c->array);
    return status;
}

static tdc_status read_window(source *s, int64_t first, int64_t count, tdc_error *err)
{
    if (first < 0 || count < 0 || count > s->steps - first)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "there are only %" PRId64 " steps", s->steps);
    TDC_TRY(interrupt_check(err));
    tdc_dict_destroy(s->window);
    TDC_TRY(tdc_dict_create(with_steps(s->batch_size, s->time_dim, count), &s->window, err));
    for (size_t i = 0; i < s->num_columns; i++)
        TDC_TRY(read_column(s, &s->columns[i], first, count, err));
    return TDC_OK;
}

tdc_status source_read(source *s, int64_t first, int64_t count, const tdc_dict **window,
                       tdc_error *err)
{
    TDC_TRY(about(s->path, read_window(s, first, count, err), err));
    *window = s->window;
    return TDC_OK;
}
