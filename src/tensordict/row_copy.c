#include "tensordict/row_copy.h"

#include <string.h>

#include "kernels/strides.h"
#include "tensordict/on_device.h"

/* Where the rows of a tensor are. */
typedef struct walk {
    tdc_tensor row; /* The layout of each, at the data of the first. */
    tdc_shape lead;
    int64_t strides[TDC_MAX_RANK]; /* In bytes. */
    const int64_t *numbers;        /* The ones to visit; NULL for all in turn. */
} walk;

static walk walk_of(tdc_rows rows, const tdc_tensor *list)
{
    walk w = {*rows.tensor, tdc_shape_part(&rows.tensor->shape, 0, rows.rank),
              .numbers = rows.listed ? list->data : NULL};
    for (int d = 0; d < rows.rank; d++)
        w.strides[d] = w.row.strides[d] * tdc_dtype_size(w.row.dtype);
    tdc_strides_merge(&w.lead, (int64_t *[]){w.strides}, 1);
    tdc_tensor_drop_dims(&w.row, 0, rows.rank);
    return w;
}

static char *row_data(const walk *w, int64_t i)
{
    int64_t number = w->numbers ? w->numbers[i] : i, offset = 0;
    for (int d = w->lead.rank - 1; d > 0; number /= w->lead.dims[d--])
        offset += number % w->lead.dims[d] * w->strides[d];
    return (char *)w->row.data + offset + number * w->strides[0];
}

/* A row of `piece` to twice `piece` bytes goes as its two ends, with no call. Zero is for any. */
__attribute__((always_inline)) static inline void
copy_even_rows(const walk *to, const walk *from, int64_t count, size_t bytes, size_t piece)
{
    char *const target = to->row.data, *const source = from->row.data;
    const int64_t *const targets = to->numbers, *const sources = from->numbers;
    const int64_t to_stride = to->strides[0], from_stride = from->strides[0];
    for (int64_t i = 0; i < count; i++) {
        char *at = target + (targets ? targets[i] : i) * to_stride;
        int64_t number = sources ? sources[i] : i;
        if (number < 0) {
            memset(at, 0, bytes);
            continue;
        }
        const char *row = source + number * from_stride;
        memmove(at, row, piece ? piece : bytes);
        memmove(at + bytes - piece, row + bytes - piece, piece);
    }
}

static void copy_by_size(const walk *to, const walk *from, int64_t count, size_t bytes)
{
    if (bytes > 32)
        copy_even_rows(to, from, count, bytes, 0);
    else if (bytes > 16)
        copy_even_rows(to, from, count, bytes, 16);
    else if (bytes > 8)
        copy_even_rows(to, from, count, bytes, 8);
    else if (bytes >= 4)
        copy_even_rows(to, from, count, bytes, 4);
    else if (bytes > 1)
        copy_even_rows(to, from, count, bytes, 2);
    else
        copy_even_rows(to, from, count, bytes, 1);
}

static tdc_status copy_on_host(walk to, walk from, int64_t count, tdc_error *err)
{
    tdc_tensor target = to.row, source = from.row;
    size_t bytes = tdc_tensor_size_bytes(&target);
    bool plain = target.contiguous && source.contiguous && target.dtype == source.dtype;
    if (!bytes) return TDC_OK;
    if (plain && to.lead.rank <= 1 && from.lead.rank <= 1) {
        copy_by_size(&to, &from, count, bytes);
        return TDC_OK;
    }
    for (int64_t i = 0; i < count; i++) {
        target.data = row_data(&to, i);
        if (from.numbers && from.numbers[i] < 0) {
            memset(target.data, 0, bytes);
            continue;
        }
        source.data = row_data(&from, i);
        if (plain)
            memmove(target.data, source.data, bytes);
        else
            TDC_TRY(tdc_tensor_copy(&target, &source, err));
    }
    return TDC_OK;
}

static tdc_status copy_in_place(tdc_rows to, tdc_rows from, const tdc_tensor *list, tdc_error *err)
{
    walk target = walk_of(to, list), source = walk_of(from, list);
    if (!tdc_tensor_is_cuda(list)) return copy_on_host(target, source, list->numel, err);
    return tdc_device_copy_rows(to.tensor, target.numbers, from.tensor, source.numbers, list->numel,
                                target.row.numel, err);
}

/* The list and the source are first brought to the device of `to`. A source that is all used is
 * cast there in one go. */
tdc_status tdc_rows_copy(tdc_rows to, tdc_rows from, const tdc_tensor *list, tdc_error *err)
{
    tdc_device device = to.tensor->device;
    tdc_dtype dtype = from.listed ? from.tensor->dtype : to.tensor->dtype;
    tdc_tensor numbers, source = {0};
    TDC_TRY(tdc_tensor_dense(list, TDC_I64, device, &numbers, err));
    tdc_status status = TDC_OK;
    if (!tdc_device_equal(from.tensor->device, device) || from.tensor->dtype != dtype) {
        status = tdc_tensor_cast(from.tensor, dtype, device, &source, err);
        from.tensor = &source;
    }
    if (status == TDC_OK) status = copy_in_place(to, from, &numbers, err);
    tdc_tensor_release(&numbers);
    tdc_tensor_release(&source);
    return status;
}
