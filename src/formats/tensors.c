#include "tensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

tdc_status declare_leaf(tdc_dict *dict, const char *key, tdc_dtype dtype, tdc_shape shape,
                        tdc_error *err)
{
    static const int64_t zero;
    tdc_memory memory = {(void *)&zero, dtype, shape, .strides = {shape.rank}};
    return tdc_dict_wrap(dict, key, &memory, err);
}

tdc_status move_leaf(tdc_dict *dict, const char *key, tdc_tensor *tensor, tdc_error *err)
{
    tdc_status status = tdc_dict_set(dict, key, tensor, err);
    tdc_tensor_release(tensor);
    return status;
}

tdc_shape with_steps(tdc_shape shape, int time_dim, int64_t count)
{
    if (time_dim != NO_TIME) shape.dims[time_dim] = count;
    return shape;
}

tdc_status view_steps(const tdc_tensor *tensor, int time_dim, int64_t first, int64_t count,
                      tdc_tensor *view, tdc_error *err)
{
    tdc_memory memory = {tensor->data, tensor->dtype, with_steps(tensor->shape, time_dim, count),
                         tensor->shape};
    memcpy(memory.strides.dims, tensor->strides, sizeof memory.strides.dims);
    if (first && tensor->numel)
        memory.data =
            (char *)memory.data + first * tensor->strides[time_dim] * tdc_dtype_size(tensor->dtype);
    return tdc_tensor_wrap(view, &memory, err);
}

static void move_dim(int64_t *dims, int from, int to)
{
    int64_t moved = dims[from];
    for (int step = from < to ? 1 : -1; from != to; from += step) dims[from] = dims[from + step];
    dims[to] = moved;
}

tdc_status view_moved(const tdc_tensor *tensor, int from, int to, tdc_tensor *view, tdc_error *err)
{
    tdc_memory memory = {tensor->data, tensor->dtype, tensor->shape, tensor->shape};
    memcpy(memory.strides.dims, tensor->strides, sizeof memory.strides.dims);
    if (from != to) {
        move_dim(memory.shape.dims, from, to);
        move_dim(memory.strides.dims, from, to);
    }
    return tdc_tensor_wrap(view, &memory, err);
}

tdc_status size_of_array(tdc_dtype dtype, const tdc_shape *shape, int64_t *bytes, tdc_error *err)
{
    /* As if no dim were empty, like the strides, and with room for the sum of all their spans. */
    int64_t extent = (int64_t)tdc_dtype_size(dtype) * TDC_MAX_RANK;
    for (int d = 0; d < shape->rank; d++)
        if (shape->dims[d] < 0 ||
            (shape->dims[d] && __builtin_mul_overflow(extent, shape->dims[d], &extent)))
            return BAD_FILE(err, "the shape %s is impossible", tdc_shape_label(shape).text);
    *bytes = tdc_shape_numel(shape) * tdc_dtype_size(dtype);
    return TDC_OK;
}

tdc_status check_bools(tdc_dtype dtype, const void *data, int64_t count, tdc_error *err)
{
    const uint8_t *bytes = data;
    int64_t i = 0;
    if (dtype != TDC_BOOL) return TDC_OK;
    for (uint64_t word; i + (int64_t)sizeof word <= count; i += (int64_t)sizeof word) {
        memcpy(&word, bytes + i, sizeof word);
        if (word & ~UINT64_C(0x0101010101010101)) break;
    }
    for (; i < count; i++)
        if (bytes[i] > 1)
            return BAD_FILE(err, "it holds the byte %d, but a bool is 0 or 1", bytes[i]);
    return TDC_OK;
}

tdc_tensor part_of_bytes(const tdc_tensor *bytes, int64_t first, int64_t count)
{
    tdc_tensor part = *bytes;
    part.data = (char *)part.data + first;
    part.numel = part.shape.dims[0] = count;
    return part;
}

static void release_held(void *held)
{
    tdc_tensor_release(held);
    free(held);
}

tdc_status add_mapped(tdc_dict *dict, const char *key, const tdc_tensor *bytes, tdc_memory layout,
                      tdc_error *err)
{
    int64_t size;
    TDC_TRY(size_of_array(layout.dtype, &layout.shape, &size, err));
    if (bytes->numel != size)
        return BAD_FILE(err,
                        "the data is %s: %s %s takes %" PRId64 " bytes, and there are %" PRId64,
                        bytes->numel < size ? "cut off" : "too long", tdc_dtype_name(layout.dtype),
                        tdc_shape_label(&layout.shape).text, size, bytes->numel);
    TDC_TRY(check_bools(layout.dtype, bytes->data, size, err));
    if (tdc_dict_has(dict, key)) return BAD_FILE(err, "two keys are called \"%s\"", key);
    if (!size) return declare_leaf(dict, key, layout.dtype, layout.shape, err);
    tdc_tensor *held = malloc(sizeof *held);
    if (!held) return NO_MEMORY(err);
    *held = tdc_tensor_retain(bytes);
    layout.data = bytes->data;
    layout.deleter = release_held;
    layout.context = held;
    tdc_status status = tdc_dict_wrap(dict, key, &layout, err);
    if (status != TDC_OK) release_held(held);
    return status;
}

bool has_ending(const char *text, const char *ending)
{
    size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}

void slashes_to_dots(char *key)
{
    while ((key = strchr(key, '/'))) *key = '.';
}

const char *after_group(const char *key, const char *group)
{
    size_t length = strlen(group);
    return strncmp(key, group, length) == 0 && (!key[length] || key[length] == '.') ? key + length
                                                                                    : NULL;
}
