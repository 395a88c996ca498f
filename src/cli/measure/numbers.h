/* The elements of any tensor as plain numbers, and their statistics. */
#ifndef TDC_CLI_NUMBERS_H
#define TDC_CLI_NUMBERS_H

#include "../../formats/tensors.h"

enum { PIECE_ELEMENTS = 1 << 12 }; /* So many numbers stay in the cache. */

/* A buffer that is used again. All zeros is an empty one. */
typedef struct numbers {
    void *data;
    int64_t count, capacity;
    tdc_dtype dtype; /* Of the tensor that was read. */
} numbers;

/* Read `tensor`, of any strides and device, in row-major order. NULL gives no numbers. */
tdc_status numbers_read(numbers *n, const tdc_tensor *tensor, tdc_error *err);

/* Likewise, but whatever the dtype, `data` is then doubles. */
tdc_status numbers_read_doubles(numbers *n, const tdc_tensor *tensor, tdc_error *err);
void numbers_free(numbers *n);

/* A long double holds every 64-bit integer too. */
static inline long double numbers_exact(const numbers *n, int64_t i)
{
    if (n->dtype == TDC_I64) return ((const int64_t *)n->data)[i];
    if (n->dtype == TDC_U64) return ((const uint64_t *)n->data)[i];
    return ((const double *)n->data)[i];
}

/* Whether they are held as 64-bit integers, and not as doubles. */
static inline bool numbers_are_wide(const numbers *n)
{
    return n->dtype == TDC_I64 || n->dtype == TDC_U64;
}

static inline double numbers_at(const numbers *n, int64_t i)
{
    return numbers_are_wide(n) ? (double)numbers_exact(n, i) : ((const double *)n->data)[i];
}

/* The part of one env, whose number runs over the first `batch_rank` dims. Do not release it. */
tdc_status view_env(const tdc_tensor *tensor, int batch_rank, int64_t env, tdc_tensor *view,
                    tdc_error *err);

/* Cut a tensor of several elements in two, along the first dim that is longer than 1. */
int first_long_dim(const tdc_shape *shape);
tdc_status view_halves(const tdc_tensor *tensor, tdc_tensor halves[2], tdc_error *err);

/* `shape` without its first `count` dims. */
tdc_shape shape_after(const tdc_shape *shape, int count);

/* The indices of the element of `shape` at the row-major `offset`. */
tdc_shape shape_index(const tdc_shape *shape, int64_t offset);

/* All zeros has seen nothing. The range and the moments are those of the finite values. */
typedef struct summary {
    int64_t finite, nan, infinite;
    double low, high, mean, squares;
} summary;

void summary_add_one(summary *s, double value);
void summary_add(summary *s, const numbers *n);

/* Add a tensor of any size, through a `scratch` that stays small. */
tdc_status summary_add_tensor(summary *s, const tdc_tensor *tensor, numbers *scratch,
                              tdc_error *err);
double summary_deviation(const summary *s);

#endif
