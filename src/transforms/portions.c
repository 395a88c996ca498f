#include "transforms/portions.h"

#include "tdchain/dict_ops.h"

/* A portion has one index of each batch dim before `dim`, up to `length` of that, and all of the
 * rest. So it is a view, and most portions have one layout and share a plan. */
typedef struct portions {
    tdc_shape size;
    int dim;
    int64_t length, along; /* The second is how many there are along `dim`. */
    tdc_dict *made;        /* The leaves that the description writes, for the whole batch. */
} portions;

static tdc_status take(const portions *p, const tdc_dict *whole, int64_t number, tdc_dict **out,
                       tdc_error *err)
{
    int64_t start = number % p->along * p->length, outer = number / p->along;
    TDC_TRY(tdc_dict_slice(whole, p->dim, start, start + p->length, 1, out, err));
    for (int d = p->dim - 1; d >= 0; outer /= p->size.dims[d--]) {
        tdc_dict *wider = *out;
        start = outer % p->size.dims[d];
        tdc_status status = tdc_dict_slice(wider, d, start, start + 1, 1, out, err);
        tdc_dict_destroy(wider);
        TDC_TRY(status);
    }
    return TDC_OK;
}

/* Remove from `dict` what `like` lacks, and the leaves that it has as groups or the reverse. */
static void prune(tdc_dict *dict, const tdc_dict *like)
{
    for (const char *name = tdc_dict_next(dict, NULL), *next; name; name = next) {
        next = tdc_dict_next(dict, name);
        tdc_dict *group = tdc_dict_group(dict, name), *other = tdc_dict_group(like, name);
        if (group && other)
            prune(group, other);
        else if (group || !tdc_dict_get(like, name))
            tdc_dict_remove(dict, name);
    }
}

/* Give `out`, which is the batch, the keys that `before` has become in `after`. */
static tdc_status lay_out(portions *p, const tdc_dict *before, const tdc_dict *after, tdc_dict *out,
                          tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(after, &flat, err));
    TDC_TRY(tdc_dict_create(p->size, &p->made, err));
    prune(out, after);
    for (const tdc_leaf *leaf = flat->leaves; leaf < flat->leaves + flat->count; leaf++) {
        const tdc_tensor *old = tdc_dict_get(before, leaf->key), *new = leaf->tensor;
        if (old && old->data == new->data) continue;
        tdc_shape shape = new->shape;
        for (int d = 0; d < p->size.rank; d++) shape.dims[d] = p->size.dims[d];
        TDC_TRY(tdc_dict_zeros(p->made, leaf->key, new->dtype, shape, new->device, err));
        TDC_TRY(tdc_dict_set(out, leaf->key, tdc_dict_get(p->made, leaf->key), err));
    }
    return TDC_OK;
}

static tdc_status work_on(portions *p, int64_t number, tdc_batch_call *call, const tdc_dict *batch,
                          tdc_describe *describe, tdc_dict *out, tdc_error *err)
{
    tdc_dict *before = NULL, *after = NULL, *home = NULL;
    tdc_status status = take(p, batch, number, &before, err);
    if (status == TDC_OK) status = tdc_batch_describe(call, before, describe, &after, err);
    if (status == TDC_OK && !p->made) status = lay_out(p, before, after, out, err);
    if (status == TDC_OK) status = take(p, p->made, number, &home, err);
    if (status == TDC_OK) status = tdc_dict_update_in_place(home, after, err);
    tdc_dict_destroy(before);
    tdc_dict_destroy(after);
    tdc_dict_destroy(home);
    return status;
}

tdc_status tdc_describe_in_portions(tdc_batch_call *call, const tdc_dict *batch, int64_t most,
                                    tdc_describe *describe, tdc_dict **out, tdc_error *err)
{
    portions p = {*tdc_dict_batch_size(batch)};
    int64_t steps = tdc_shape_numel(&p.size), inner = 1;
    if (steps <= most) return tdc_batch_describe(call, batch, describe, out, err);
    for (p.dim = p.size.rank - 1; inner * p.size.dims[p.dim] <= most; p.dim--)
        inner *= p.size.dims[p.dim];
    p.length = most / inner;
    p.along = (p.size.dims[p.dim] + p.length - 1) / p.length;

    int64_t count = steps / (inner * p.size.dims[p.dim]) * p.along;
    tdc_status status = tdc_dict_share(batch, out, err);
    for (int64_t number = 0; number < count && status == TDC_OK; number++)
        status = work_on(&p, number, call, batch, describe, *out, err);
    tdc_dict_destroy(p.made);
    return status;
}
