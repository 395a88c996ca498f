#include "numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE_ELEMENTS = 1 << 15 };

/* ---- Reading ---- */

tdc_status numbers_read(numbers *n, const tdc_tensor *tensor, tdc_error *err)
{
    n->count = 0;
    if (!tensor || !tensor->numel) return TDC_OK;
    if (tensor->numel > n->capacity) {
        void *data = reallocarray(n->data, (size_t)tensor->numel, sizeof(double));
        if (!data) return NO_MEMORY(err);
        *n = (numbers){data, .capacity = tensor->numel};
    }
    n->dtype = tensor->dtype;
    tdc_dtype held = n->dtype == TDC_I64 || n->dtype == TDC_U64 ? n->dtype : TDC_F64;
    tdc_tensor dense;
    TDC_TRY(tdc_tensor_wrap(&dense, &(tdc_memory){n->data, held, tensor->shape}, err));
    TDC_TRY(tdc_tensor_copy(&dense, tensor, err));
    n->count = tensor->numel;
    return TDC_OK;
}

tdc_status view_env(const tdc_tensor *tensor, int batch_rank, int64_t env, tdc_tensor *view,
                    tdc_error *err)
{
    tdc_shape batch = tensor->shape;
    batch.rank = batch_rank;
    tdc_shape index = shape_index(&batch, env);
    *view = *tensor;
    for (int d = 0; d < batch_rank; d++) {
        tdc_tensor whole = *view;
        whole.owner = NULL;
        TDC_TRY(tdc_tensor_select(&whole, 0, index.dims[d], view, err));
    }
    return TDC_OK;
}

void numbers_free(numbers *n)
{
    free(n->data);
    *n = (numbers){0};
}

tdc_shape shape_after(const tdc_shape *shape, int count)
{
    tdc_shape rest = {shape->rank - count};
    memcpy(rest.dims, shape->dims + count, (size_t)rest.rank * sizeof *rest.dims);
    return rest;
}

tdc_shape shape_index(const tdc_shape *shape, int64_t offset)
{
    tdc_shape index = {shape->rank};
    for (int d = shape->rank - 1; d >= 0; d--) {
        index.dims[d] = offset % shape->dims[d];
        offset /= shape->dims[d];
    }
    return index;
}

/* ---- Statistics ---- */

/* Chan's update, which keeps the spread of values that lie far from zero. */
static void merge(summary *s, const summary *part)
{
    s->nan += part->nan;
    s->infinite += part->infinite;
    if (!part->finite) return;
    s->low = s->finite ? fmin(s->low, part->low) : part->low;
    s->high = s->finite ? fmax(s->high, part->high) : part->high;
    double before = (double)s->finite, shift = part->mean - s->mean;
    s->finite += part->finite;
    double move = shift * ((double)part->finite / (double)s->finite);
    s->mean += move;
    s->squares += part->squares + before * move * shift;
}

void summary_add(summary *s, const numbers *n)
{
    summary part = {.low = INFINITY, .high = -INFINITY};
    long double sum = 0;
    for (int64_t i = 0; i < n->count; i++) {
        double x = numbers_at(n, i);
        if (!isfinite(x)) {
            ++*(isnan(x) ? &part.nan : &part.infinite);
            continue;
        }
        part.low = x < part.low ? x : part.low;
        part.high = x > part.high ? x : part.high;
        sum += x;
    }
    part.finite = n->count - part.nan - part.infinite;
    if (part.finite) part.mean = (double)(sum / part.finite);
    for (int64_t i = 0; i < n->count; i++) {
        double distance = numbers_at(n, i) - part.mean;
        if (isfinite(distance)) part.squares += distance * distance;
    }
    merge(s, &part);
}

void summary_add_one(summary *s, double value)
{
    summary_add(s, &(numbers){&value, 1, .dtype = TDC_F64});
}

tdc_status summary_add_tensor(summary *s, const tdc_tensor *tensor, numbers *scratch,
                              tdc_error *err)
{
    if (tensor->numel <= PIECE_ELEMENTS) {
        TDC_TRY(numbers_read(scratch, tensor, err));
        summary_add(s, scratch);
        return TDC_OK;
    }
    int dim = 0;
    while (tensor->shape.dims[dim] == 1) dim++;
    int64_t size = tensor->shape.dims[dim];
    tdc_tensor half;
    TDC_TRY(view_steps(tensor, dim, 0, size / 2, &half, err));
    TDC_TRY(summary_add_tensor(s, &half, scratch, err));
    TDC_TRY(view_steps(tensor, dim, size / 2, size - size / 2, &half, err));
    return summary_add_tensor(s, &half, scratch, err);
}

double summary_deviation(const summary *s)
{
    return s->finite ? sqrt(s->squares / (double)s->finite) : 0;
}
