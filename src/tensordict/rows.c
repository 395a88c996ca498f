/* Operations that copy the rows which indices or a mask choose. */
#include "kernels/strides.h"
#include "tensordict/map.h"
#include "tensordict/on_device.h"
#include "tensordict/row_copy.h"

/* Chosen rows of the first `rank` batch dims, and what an operation does with them. */
typedef struct choice {
    int rank;
    tdc_tensor rows;
    const tdc_dict *other;
    double value;
    bool checked;
} choice;

static tdc_status pick_leaf(const tdc_mapping *mapping, const char *key, const tdc_tensor *old,
                            tdc_tensor *out, tdc_error *err)
{
    (void)key;
    const choice *c = mapping->context;
    TDC_TRY(tdc_tensor_to_fill(out, old->dtype, out->shape, old->device, err));
    return tdc_tensor_settle(tdc_rows_copy((tdc_rows){out, c->rows.shape.rank},
                                           (tdc_rows){old, c->rank, true}, &c->rows, err),
                             out);
}

tdc_status tdc_dict_map_rows(tdc_mapping mapping, int rank, const tdc_tensor *rows, tdc_dict **out,
                             tdc_error *err)
{
    mapping.leaf = pick_leaf;
    mapping.context = &(choice){rank, *rows};
    return tdc_dict_map(&mapping, out, err);
}

/* ---- By indices ---- */

static tdc_status check_indices(const tdc_tensor *indices, int rank, tdc_error *err)
{
    if (indices->dtype != TDC_BOOL && !tdc_dtype_is_float(indices->dtype) &&
        indices->shape.rank == rank)
        return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the indices must be integers of rank %d, not %s", rank,
                    tdc_type_label(indices->dtype, &indices->shape).text);
}

/* Turn each index along `dim` into the number of a row of `lead`. */
static tdc_status number_rows(const tdc_tensor *rows, const tdc_shape *lead, int dim,
                              tdc_error *err)
{
    if (tdc_tensor_is_cuda(rows)) return tdc_device_number_rows(rows, lead, dim, err);
    if (!rows->numel) return TDC_OK;
    int64_t *number = rows->data, strides[TDC_MAX_RANK], index[TDC_MAX_RANK] = {0};
    tdc_strides_dense(lead, 1, strides);
    const int64_t size = lead->dims[dim], apart = strides[dim];
    strides[dim] = 0;
    tdc_shape shape = rows->shape;
    tdc_strides_merge(&shape, (int64_t *[]){strides}, 1);
    const int outer = shape.rank ? shape.rank - 1 : 0;
    const int64_t width = shape.rank ? shape.dims[outer] : 1, step = strides[outer];
    do {
        int64_t first = tdc_index_offset(index, strides, outer);
        for (int64_t i = 0; i < width; i++, number++) {
            if (*number < 0 || *number >= size) TDC_TRY(tdc_resolve_index(size, number, err));
            *number = first + i * step + *number * apart;
        }
    } while (tdc_index_next(index, shape.dims, outer));
    return TDC_OK;
}

/* A gather over as many leading dims as `indices` has. */
static tdc_status gather(const tdc_dict *dict, int dim, const tdc_tensor *indices, tdc_dict **out,
                         tdc_error *err)
{
    tdc_shape lead = tdc_shape_part(&dict->batch_size, 0, indices->shape.rank);
    tdc_mapping mapping = tdc_mapping_of(dict);
    for (int d = 0; d < lead.rank; d++) {
        if (d != dim && indices->shape.dims[d] > lead.dims[d])
            return TDC_FAIL(err, TDC_ERR_LAYOUT,
                            "indices of the shape %s exceed the batch size %s along dim %d",
                            tdc_shape_label(&indices->shape).text, tdc_shape_label(&lead).text, d);
        mapping.batch_size.dims[d] = indices->shape.dims[d];
    }
    tdc_tensor rows;
    TDC_TRY(tdc_tensor_cast(indices, TDC_I64, indices->device, &rows, err));
    tdc_status status = number_rows(&rows, &lead, dim, err);
    if (status == TDC_OK) status = tdc_dict_map_rows(mapping, lead.rank, &rows, out, err);
    tdc_tensor_release(&rows);
    return status;
}

tdc_status tdc_dict_gather(const tdc_dict *dict, int dim, const tdc_tensor *indices, tdc_dict **out,
                           tdc_error *err)
{
    *out = NULL;
    TDC_TRY(tdc_dict_resolve_dim(dict, 0, &dim, err));
    TDC_TRY(check_indices(indices, dict->batch_size.rank, err));
    return gather(dict, dim, indices, out, err);
}

tdc_status tdc_dict_take(const tdc_dict *dict, int dim, const tdc_tensor *indices, tdc_dict **out,
                         tdc_error *err)
{
    *out = NULL;
    TDC_TRY(tdc_dict_resolve_dim(dict, 0, &dim, err));
    TDC_TRY(check_indices(indices, 1, err));
    /* The same list for every entry of the dims before `dim`. */
    tdc_memory repeated = {indices->data,
                           indices->dtype,
                           tdc_shape_part(&dict->batch_size, 0, dim + 1),
                           {dim + 1},
                           indices->device};
    repeated.shape.dims[dim] = indices->numel;
    repeated.strides.dims[dim] = indices->strides[0];
    tdc_tensor all;
    TDC_TRY(tdc_tensor_wrap(&all, &repeated, err));
    return gather(dict, dim, &all, out, err);
}

/* ---- By a mask ---- */

static tdc_status list_set_rows(const tdc_tensor *flags, tdc_tensor *rows, tdc_error *err)
{
    const uint8_t *set = flags->data;
    int64_t count = 0;
    for (int64_t i = 0; i < flags->numel; i++) count += set[i] != 0;
    TDC_TRY(tdc_tensor_uninitialised(rows, TDC_I64, TDC_SHAPE(count), err));
    /* Without a branch on the mask, which cannot be predicted. */
    for (int64_t i = 0, listed = 0, *list = rows->data; listed < count; i++) {
        list[listed] = i;
        listed += set[i] != 0;
    }
    return TDC_OK;
}

/* The rows are listed before any is written, so the mask may be one of the leaves. */
static tdc_status choose(const tdc_dict *dict, const tdc_tensor *mask, choice *c, tdc_error *err)
{
    tdc_shape lead = mask->shape;
    while (!tdc_shape_starts_with(&dict->batch_size, &lead) && lead.dims[lead.rank - 1] == 1)
        lead.rank--;
    if (!tdc_shape_starts_with(&dict->batch_size, &lead))
        return TDC_FAIL(
            err, TDC_ERR_LAYOUT, "a mask of the shape %s does not fit the batch size %s",
            tdc_shape_label(&mask->shape).text, tdc_shape_label(&dict->batch_size).text);
    c->rank = lead.rank;
    if (tdc_tensor_is_cuda(mask)) return tdc_device_list_set(mask, &c->rows, err);
    tdc_tensor flags;
    TDC_TRY(tdc_tensor_on_host(mask, TDC_BOOL, &flags, err));
    tdc_status status = list_set_rows(&flags, &c->rows, err);
    tdc_tensor_release(&flags);
    return status;
}

tdc_status tdc_dict_masked_select(const tdc_dict *dict, const tdc_tensor *mask, tdc_dict **out,
                                  tdc_error *err)
{
    *out = NULL;
    choice c = {0};
    TDC_TRY(choose(dict, mask, &c, err));
    tdc_mapping mapping = tdc_mapping_of(dict);
    tdc_status status = tdc_mapping_splice(&mapping, 0, c.rank, c.rows.shape, err);
    if (c.rank == 1) mapping.origin[0] = 0;
    if (status == TDC_OK) status = tdc_dict_map_rows(mapping, c.rank, &c.rows, out, err);
    tdc_tensor_release(&c.rows);
    return status;
}

/* Check, or once all is checked write, the chosen rows of `leaf` from the rows of `source`. */
static tdc_status scatter(const choice *c, const tdc_tensor *leaf, const tdc_tensor *source,
                          tdc_error *err)
{
    if (c->checked)
        return tdc_rows_copy((tdc_rows){leaf, c->rank, true}, (tdc_rows){source, 1}, &c->rows, err);
    tdc_shape wanted;
    TDC_TRY(tdc_device_admit(leaf, err));
    TDC_TRY(tdc_device_admit(source, err));
    TDC_TRY(tdc_shape_rebatch(&leaf->shape, c->rank, &c->rows.shape, &wanted, err));
    return tdc_tensor_check_write(leaf, &wanted, &source->shape, err);
}

static tdc_status assign_leaf(void *context, const char *key, const tdc_member *member,
                              tdc_error *err)
{
    if (member->group) return TDC_OK;
    const choice *c = context;
    const tdc_tensor *leaf;
    TDC_TRY(tdc_dict_require(c->other, key, &leaf, err));
    return tdc_at_key(scatter(c, leaf, &member->tensor, err), key, err);
}

/* One row is made, and repeated by a stride of zero. */
static tdc_status fill_rows(const choice *c, const tdc_tensor *leaf, tdc_error *err)
{
    uint64_t element;
    tdc_element_write(leaf->dtype, &element, 0, c->value);
    tdc_tensor everywhere = {&element, leaf->dtype}, row;
    TDC_TRY(tdc_shape_rebatch(&leaf->shape, c->rank, &TDC_SHAPE(1), &everywhere.shape, err));
    tdc_tensor_refresh(&everywhere);
    if (!c->checked) {
        TDC_TRY(tdc_device_admit(leaf, err));
        return tdc_tensor_check_write(leaf, &leaf->shape, &leaf->shape, err);
    }
    TDC_TRY(tdc_tensor_clone(&everywhere, leaf->device, &row, err));
    row.shape.dims[0] = c->rows.numel;
    row.strides[0] = 0;
    tdc_tensor_refresh(&row);
    tdc_status status = scatter(c, leaf, &row, err);
    tdc_tensor_release(&row);
    return status;
}

static tdc_status fill_leaf(void *context, const char *key, const tdc_member *member,
                            tdc_error *err)
{
    return member->group ? TDC_OK : tdc_at_key(fill_rows(context, &member->tensor, err), key, err);
}

/* Visit the leaves of `walked` twice: to check them, and then to write. */
static tdc_status write_rows(const tdc_dict *walked, tdc_visitor *visit, const tdc_tensor *mask,
                             choice c, tdc_error *err)
{
    TDC_TRY(choose(c.other, mask, &c, err));
    tdc_status status = tdc_dict_each(walked, visit, &c, err);
    c.checked = true;
    if (status == TDC_OK) status = tdc_dict_each(walked, visit, &c, err);
    tdc_tensor_release(&c.rows);
    return status;
}

tdc_status tdc_dict_masked_assign(tdc_dict *dict, const tdc_tensor *mask, const tdc_dict *source,
                                  tdc_error *err)
{
    return write_rows(source, assign_leaf, mask, (choice){.other = dict}, err);
}

tdc_status tdc_dict_masked_fill(tdc_dict *dict, const tdc_tensor *mask, double value,
                                tdc_error *err)
{
    return write_rows(dict, fill_leaf, mask, (choice){.other = dict, .value = value}, err);
}

static tdc_status blend_leaf(const tdc_mapping *mapping, const char *key, const tdc_tensor *old,
                             tdc_tensor *out, tdc_error *err)
{
    const choice *c = mapping->context;
    const tdc_tensor *other = &tdc_dict_walk(c->other, key)->tensor;
    TDC_TRY(tdc_tensor_to_fill(out, tdc_dtype_promote(old->dtype, other->dtype), old->shape,
                               old->device, err));
    tdc_status status = tdc_tensor_copy(out, other, err);
    if (status == TDC_OK)
        status = tdc_rows_copy((tdc_rows){out, c->rank, true}, (tdc_rows){old, c->rank, true},
                               &c->rows, err);
    return tdc_tensor_settle(status, out);
}

tdc_status tdc_dict_where(const tdc_dict *dict, const tdc_tensor *mask, const tdc_dict *other,
                          tdc_dict **out, tdc_error *err)
{
    *out = NULL;
    choice c = {.other = other};
    TDC_TRY(tdc_dict_check_same_keys(dict, other, err));
    TDC_TRY(choose(dict, mask, &c, err));
    tdc_mapping mapping = tdc_mapping_of(dict);
    mapping.leaf = blend_leaf;
    mapping.context = &c;
    tdc_status status = tdc_dict_map(&mapping, out, err);
    tdc_tensor_release(&c.rows);
    return status;
}
