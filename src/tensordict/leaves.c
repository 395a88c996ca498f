/* Operations that copy whole leaves. */
#include "tensordict/map.h"

/* The context is the device to move to, or NULL to clone. */
static tdc_status copy_leaf(const tdc_mapping *mapping, const char *key, const tdc_tensor *old,
                            tdc_tensor *out, tdc_error *err)
{
    (void)key;
    const tdc_device *device = mapping->context;
    if (!device || !tdc_device_equal(*device, old->device))
        return tdc_tensor_clone(old, device ? *device : old->device, out, err);
    *out = tdc_tensor_retain(old);
    return TDC_OK;
}

static tdc_status copy_leaves(const tdc_dict *dict, const tdc_device *device, tdc_dict **out,
                              tdc_error *err)
{
    tdc_mapping mapping = tdc_mapping_of(dict);
    mapping.leaf = copy_leaf;
    mapping.context = device;
    return tdc_dict_map(&mapping, out, err);
}

tdc_status tdc_dict_clone(const tdc_dict *dict, tdc_dict **out, tdc_error *err)
{
    return copy_leaves(dict, NULL, out, err);
}

tdc_status tdc_dict_to(const tdc_dict *dict, tdc_device device, tdc_dict **out, tdc_error *err)
{
    return copy_leaves(dict, &device, out, err);
}

tdc_status tdc_dict_set_in_place(tdc_dict *dict, const char *key, const tdc_tensor *tensor,
                                 tdc_error *err)
{
    const tdc_tensor *leaf;
    TDC_TRY(tdc_dict_require(dict, key, &leaf, err));
    if (!tensor) return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the tensor for \"%s\" is NULL", key);
    return tdc_at_key(tdc_tensor_copy(leaf, tensor, err), key, err);
}

typedef struct overwrite {
    tdc_dict *dict;
    bool checked;
    size_t offered, matched;
} overwrite;

static tdc_status overwrite_leaf(void *context, const char *key, const tdc_member *member,
                                 tdc_error *err)
{
    overwrite *job = context;
    if (member->group) return TDC_OK;
    job->offered++;
    if (!tdc_dict_has(job->dict, key)) return TDC_OK;
    job->matched++;
    if (job->checked) return tdc_dict_set_in_place(job->dict, key, &member->tensor, err);
    const tdc_tensor *leaf;
    TDC_TRY(tdc_dict_require(job->dict, key, &leaf, err));
    return tdc_at_key(tdc_tensor_check_write(leaf, &leaf->shape, &member->tensor.shape, err), key,
                      err);
}

tdc_status tdc_dict_update_in_place(tdc_dict *dict, const tdc_dict *source, tdc_error *err)
{
    overwrite job = {dict};
    TDC_TRY(tdc_dict_each(source, overwrite_leaf, &job, err));
    if (job.offered && !job.matched)
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "the dictionary has none of the source's keys");
    job.checked = true;
    return tdc_dict_each(source, overwrite_leaf, &job, err);
}

typedef struct joining {
    const tdc_dict *const *dicts;
    size_t count;
    int dim;
    bool stacks;
} joining;

static tdc_status copy_parts(const joining *job, const char *key, const tdc_tensor *whole,
                             tdc_error *err)
{
    int64_t start = 0;
    for (size_t i = 0; i < job->count; i++) {
        int64_t size = job->stacks ? 1 : job->dicts[i]->batch_size.dims[job->dim];
        tdc_tensor slot = tdc_tensor_narrow(whole, job->dim, start, size);
        if (job->stacks) tdc_tensor_drop_dims(&slot, job->dim, 1);
        TDC_TRY(tdc_tensor_copy(&slot, &tdc_dict_walk(job->dicts[i], key)->tensor, err));
        start += size;
    }
    return TDC_OK;
}

static tdc_status join_leaf(const tdc_mapping *mapping, const char *key, const tdc_tensor *old,
                            tdc_tensor *out, tdc_error *err)
{
    const joining *job = mapping->context;
    tdc_dtype dtype = old->dtype;
    for (size_t i = 1; i < job->count; i++)
        dtype = tdc_dtype_promote(dtype, tdc_dict_walk(job->dicts[i], key)->tensor.dtype);
    TDC_TRY(tdc_tensor_to_fill(out, dtype, out->shape, old->device, err));
    return tdc_tensor_settle(copy_parts(job, key, out, err), out);
}

/* Check that `next` fits the first dictionary, and add its share of the joined dim to `*size`. */
static tdc_status admit(const joining *job, const tdc_dict *next, int64_t *size, tdc_error *err)
{
    const tdc_dict *first = job->dicts[0];
    tdc_shape wanted = first->batch_size;
    if (!job->stacks) wanted.dims[job->dim] = next->batch_size.dims[job->dim];
    if (!tdc_shape_equal(&wanted, &next->batch_size) ||
        __builtin_add_overflow(*size, job->stacks ? 1 : wanted.dims[job->dim], size))
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "cannot join the batch sizes %s and %s along dim %d",
                        tdc_shape_label(&first->batch_size).text,
                        tdc_shape_label(&next->batch_size).text, job->dim);
    return tdc_dict_check_same_keys(first, next, err);
}

static tdc_status join(joining job, tdc_dict **out, tdc_error *err)
{
    *out = NULL;
    if (job.count == 0) return TDC_FAIL(err, TDC_ERR_ARGUMENT, "there are no dictionaries to join");
    TDC_TRY(tdc_dict_resolve_dim(job.dicts[0], job.stacks, &job.dim, err));
    int64_t size = 0;
    for (size_t i = 0; i < job.count; i++) TDC_TRY(admit(&job, job.dicts[i], &size, err));
    tdc_mapping mapping = tdc_mapping_of(job.dicts[0]);
    if (job.stacks) TDC_TRY(tdc_mapping_splice(&mapping, job.dim, 0, TDC_SHAPE(size), err));
    mapping.batch_size.dims[job.dim] = size;
    mapping.leaf = join_leaf;
    mapping.context = &job;
    return tdc_dict_map(&mapping, out, err);
}

tdc_status tdc_dict_cat(const tdc_dict *const *dicts, size_t count, int dim, tdc_dict **out,
                        tdc_error *err)
{
    return join((joining){dicts, count, dim, .stacks = false}, out, err);
}

tdc_status tdc_dict_stack(const tdc_dict *const *dicts, size_t count, int dim, tdc_dict **out,
                          tdc_error *err)
{
    return join((joining){dicts, count, dim, .stacks = true}, out, err);
}
