#include "numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Reading ---- */

/* `exact` keeps 64-bit integers as they are. */
static tdc_status read_as(numbers *n, const tdc_tensor *tensor, bool exact, tdc_error *err)
{
    n->count = 0;
    if (!tensor || !tensor->numel) return TDC_OK;
    if (tensor->numel > n->capacity) {
        void *data = reallocarray(n->data, (size_t)tensor->numel, sizeof(double));
        if (!data) return NO_MEMORY(err);
        *n = (numbers){data, .capacity = tensor->numel};
    }
    n->dtype = exact ? tensor->dtype : TDC_F64;
    tdc_dtype held = numbers_are_wide(n) ? n->dtype : TDC_F64;
    tdc_tensor dense;
    TDC_TRY(tdc_tensor_wrap(&dense, &(tdc_memory){n->data, held, tensor->shape}, err));
    TDC_TRY(tdc_tensor_copy(&dense, tensor, err));
    n->count = tensor->numel;
    return TDC_OK;
}

tdc_status numbers_read(numbers *n, const tdc_tensor *tensor, tdc_error *err)
{
    return read_as(n, tensor, true, err);
}

tdc_status numbers_read_doubles(numbers *n, const tdc_tensor *tensor, tdc_error *err)
{
    return read_as(n, tensor, false, err);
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

int first_long_dim(const tdc_shape *shape)
{
    int dim = 0;
    while (shape->dims[dim] == 1) dim++;
    return dim;
}

tdc_status view_halves(const tdc_tensor *tensor, tdc_tensor halves[2], tdc_error *err)
{
    int dim = first_long_dim(&tensor->shape);
    int64_t size = tensor->shape.dims[dim];
    TDC_TRY(view_steps(tensor, dim, 0, size / 2, &halves[0], err));
    return view_steps(tensor, dim, size / 2, size - size / 2, &halves[1], err);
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
    s->low = s->finite && s->low < part->low ? s->low : part->low;
    s->high = s->finite && s->high > part->high ? s->high : part->high;
    double before = (double)s->finite, shift = part->mean - s->mean;
    s->finite += part->finite;
    double move = shift * ((double)part->finite / (double)s->finite);
    s->mean += move;
    s->squares += part->squares + before * move * shift;
}

/* For values that may be NaN or infinite, or whose sum a double cannot hold. */
static void add_with_care(summary *s, const numbers *n)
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

/* Independent lanes, which a compiler turns into vectors. */
enum { LANES = 8 };

static void add_doubles(summary *s, const double *x, int64_t count)
{
    int64_t whole = count - count % LANES;
    double sums[LANES] = {0}, squares[LANES] = {0}, lows[LANES], highs[LANES];
    for (int l = 0; l < LANES; l++) lows[l] = highs[l] = x[0];
    for (int64_t i = 0; i < whole; i += LANES)
#pragma GCC unroll 8
        for (int l = 0; l < LANES; l++) {
            sums[l] += x[i + l];
            lows[l] = lows[l] < x[i + l] ? lows[l] : x[i + l];
            highs[l] = highs[l] > x[i + l] ? highs[l] : x[i + l];
        }
    summary part = {whole, .low = x[0], .high = x[0]};
    for (int l = 0; l < LANES; l++) {
        part.mean += sums[l];
        part.low = fmin(part.low, lows[l]);
        part.high = fmax(part.high, highs[l]);
    }
    if (!isfinite(part.mean) || !whole) whole = part.finite = 0;
    /* Rounding must not move the mean of equal values. */
    if (whole) part.mean = fmax(part.low, fmin(part.mean / (double)whole, part.high));
    for (int64_t i = 0; i < whole; i += LANES)
#pragma GCC unroll 8
        for (int l = 0; l < LANES; l++)
            squares[l] += (x[i + l] - part.mean) * (x[i + l] - part.mean);
    for (int l = 0; l < LANES; l++) part.squares += squares[l];
    merge(s, &part);
    add_with_care(s, &(numbers){(void *)(x + whole), count - whole, .dtype = TDC_F64});
}

void summary_add(summary *s, const numbers *n)
{
    if (n->count < LANES || numbers_are_wide(n))
        add_with_care(s, n);
    else
        add_doubles(s, n->data, n->count);
}

void summary_add_one(summary *s, double value)
{
    merge(s, &(summary){isfinite(value) != 0, isnan(value) != 0, isinf(value) != 0, value, value,
                        value});
}

tdc_status summary_add_tensor(summary *s, const tdc_tensor *tensor, numbers *scratch,
                              tdc_error *err)
{
    if (tensor->numel <= PIECE_ELEMENTS) {
        TDC_TRY(numbers_read_doubles(scratch, tensor, err));
        summary_add(s, scratch);
        return TDC_OK;
    }
    tdc_tensor halves[2];
    TDC_TRY(view_halves(tensor, halves, err));
    TDC_TRY(summary_add_tensor(s, &halves[0], scratch, err));
    return summary_add_tensor(s, &halves[1], scratch, err);
}

double summary_deviation(const summary *s)
{
    return s->finite ? sqrt(s->squares / (double)s->finite) : 0;
}
