/* The tensors are halved until the pieces fit the cache, and so are read in the order of memory. */
#include "contrast.h"

#include <math.h>
#include <string.h>

/* A part of both tensors, and the index of its first element among all steps. */
typedef struct piece {
    tdc_tensor sides[2];
    tdc_shape origin;
} piece;

static bool are_close(const contrast *c, long double a, long double b)
{
    if (a == b || (isnan(a) && isnan(b))) return true;
    return isfinite(a) && isfinite(b) && fabsl(a - b) <= c->atol + c->rtol * fabsl(b);
}

/* The first element from `i` on that doubles do not show to agree, with room for their rounding. */
static int64_t skip_close(const contrast *c, int64_t i)
{
    const numbers *a = &c->values[0], *b = &c->values[1];
    if (numbers_are_wide(a) || numbers_are_wide(b)) return i;
    const double *x = a->data, *y = b->data, atol = 0.999 * c->atol, rtol = 0.999 * c->rtol;
    while (i < a->count && fabs(x[i] - y[i]) - rtol * fabs(y[i]) <= atol) i++;
    return i;
}

static int64_t step_at(const contrast *c, const tdc_shape *index)
{
    return c->time_dim == NO_TIME ? 0 : index->dims[c->time_dim];
}

static void note(const contrast *c, const piece *p, const tdc_shape *whole, int64_t offset,
                 differences *found)
{
    tdc_shape index = shape_index(&p->sides[0].shape, offset);
    for (int d = 0; d < index.rank; d++) index.dims[d] += p->origin.dims[d];
    if (found->count && step_at(c, &index) >= found->step) return;
    found->step = step_at(c, &index);
    found->env = 0;
    for (int d = 0; d < c->batch_rank; d++)
        if (d != c->time_dim) found->env = found->env * whole->dims[d] + index.dims[d];
    found->index = shape_after(&index, c->batch_rank);
    for (int side = 0; side < 2; side++)
        found->values[side] = numbers_exact(&c->values[side], offset);
}

static tdc_status compare_numbers(contrast *c, const piece *p, const tdc_shape *whole,
                                  differences *found, tdc_error *err)
{
    numbers *a = &c->values[0], *b = &c->values[1];
    TDC_TRY(numbers_read(a, &p->sides[0], err));
    TDC_TRY(numbers_read(b, &p->sides[1], err));
    if (a->dtype == b->dtype && memcmp(a->data, b->data, (size_t)a->count * sizeof(double)) == 0)
        return TDC_OK;
    for (int64_t i = 0; (i = skip_close(c, i)) < a->count; i++) {
        long double x = numbers_exact(a, i), y = numbers_exact(b, i);
        if (are_close(c, x, y)) continue;
        if (!found->count || step_at(c, &p->origin) < found->step) note(c, p, whole, i, found);
        found->count++;
        long double gap = isnan(x - y) ? INFINITY : fabsl(x - y);
        if (gap > found->largest) found->largest = gap;
    }
    return TDC_OK;
}

static tdc_status compare(contrast *c, const piece *p, const tdc_shape *whole, differences *found,
                          tdc_error *err)
{
    const tdc_tensor *a = &p->sides[0], *b = &p->sides[1];
    if (!a->numel || (a->contiguous && b->contiguous && a->dtype == b->dtype &&
                      memcmp(a->data, b->data, tdc_tensor_size_bytes(a)) == 0))
        return TDC_OK;
    if (a->numel <= PIECE_ELEMENTS) return compare_numbers(c, p, whole, found, err);
    tdc_tensor halves[2][2];
    TDC_TRY(view_halves(a, halves[0], err));
    TDC_TRY(view_halves(b, halves[1], err));
    piece first = {{halves[0][0], halves[1][0]}, p->origin};
    piece second = {{halves[0][1], halves[1][1]}, p->origin};
    int dim = first_long_dim(&a->shape);
    second.origin.dims[dim] += first.sides[0].shape.dims[dim];
    TDC_TRY(compare(c, &first, whole, found, err));
    return compare(c, &second, whole, found, err);
}

tdc_status contrast_add(contrast *c, const tdc_tensor *a, const tdc_tensor *b, int64_t first,
                        differences *found, tdc_error *err)
{
    piece all = {{*a, *b}, with_steps((tdc_shape){a->shape.rank}, c->time_dim, first)};
    return compare(c, &all, &a->shape, found, err);
}

void contrast_free(contrast *c)
{
    numbers_free(&c->values[0]);
    numbers_free(&c->values[1]);
}
