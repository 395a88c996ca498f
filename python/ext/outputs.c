/* Where a chain's outputs are written, and how they are handed over. */
#include "chain.h"

static const tdc_flat *flat_of(const tdc_dict *dict)
{
    const tdc_flat *flat;
    tdc_error err;
    return succeeded(tdc_dict_flat(dict, &flat, &err), &err) ? flat : NULL;
}

/* ---- out= ---- */

static bool check_leaf(const tdc_dict *outputs, const tdc_leaf *leaf)
{
    const tdc_tensor *wanted, *given = leaf->tensor;
    tdc_error err;
    if (tdc_dict_require(outputs, leaf->key, &wanted, &err) != TDC_OK)
        return refuse(err.status, "out: %s", err.message);
    if (given->contiguous && given->dtype == wanted->dtype &&
        tdc_shape_equal(&given->shape, &wanted->shape) &&
        tdc_device_equal(given->device, wanted->device))
        return true;
    return refuse(TDC_ERR_LAYOUT, "out: \"%s\" must be a contiguous %s%s on %s, not a %s%s%s on %s",
                  leaf->key, tdc_dtype_name(wanted->dtype), tdc_shape_label(&wanted->shape).text,
                  tdc_device_label(wanted->device).text, given->contiguous ? "" : "strided ",
                  tdc_dtype_name(given->dtype), tdc_shape_label(&given->shape).text,
                  tdc_device_label(given->device).text);
}

bool outputs_check(const chain_object *self, const input *out)
{
    const tdc_flat *flat = flat_of(out->dict);
    for (size_t i = 0; flat && i < flat->count; i++)
        if (!check_leaf(tdc_chain_output(self->chain), &flat->leaves[i])) return false;
    return flat;
}

typedef struct extent {
    intptr_t first, end;
    const char *key;
} extent;

static extent extent_of(const tdc_leaf *leaf)
{
    const tdc_tensor *tensor = leaf->tensor;
    int64_t size = tdc_dtype_size(tensor->dtype);
    extent e = {(intptr_t)tensor->data, (intptr_t)tensor->data + size, leaf->key};
    for (int d = 0; d < tensor->shape.rank; d++) {
        int64_t reach = (tensor->shape.dims[d] - 1) * tensor->strides[d] * size;
        *(reach < 0 ? &e.first : &e.end) += reach;
    }
    return e;
}

static int by_start(const void *left, const void *right)
{
    const extent *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static int unless_overlapping(const void *left, const void *right)
{
    const extent *a = left, *b = right;
    return (a->first >= b->end) - (a->end <= b->first);
}

static bool check_input_apart(const input *in, const extent *written, size_t count)
{
    const tdc_flat *read = flat_of(in->dict);
    for (size_t i = 0; read && i < read->count; i++) {
        extent e = extent_of(&read->leaves[i]);
        const extent *hit = bsearch(&e, written, count, sizeof e, unless_overlapping);
        if (hit && read->leaves[i].tensor->numel)
            return refuse(TDC_ERR_ARGUMENT, "out: \"%s\" overlaps the input \"%s\"", hit->key,
                          e.key);
    }
    return read;
}

/* Sort the extents, and join those that overlap, as the fields of one array of structs do. */
static size_t list_extents(const tdc_flat *flat, extent *extents)
{
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < flat->count; i++)
        if (flat->leaves[i].tensor->numel) extents[count++] = extent_of(&flat->leaves[i]);
    qsort(extents, count, sizeof *extents, by_start);
    for (size_t i = 0; i < count; i++)
        if (!kept || extents[i].first >= extents[kept - 1].end)
            extents[kept++] = extents[i];
        else if (extents[i].end > extents[kept - 1].end)
            extents[kept - 1].end = extents[i].end;
    return kept;
}

/* Either input may be NULL. */
bool outputs_check_apart(const input *out, const input *data, const input *final)
{
    const tdc_flat *flat = flat_of(out->dict);
    if (!flat) return false;
    extent *written = PyMem_Malloc(flat->count * sizeof *written);
    if (!written) return PyErr_NoMemory();
    size_t count = list_extents(flat, written);
    bool ok = (!data || check_input_apart(data, written, count)) &&
              (!final || check_input_apart(final, written, count));
    PyMem_Free(written);
    return ok;
}

static tdc_status move_leaves(tdc_chain *chain, const tdc_dict *to, bool carry, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(tdc_chain_output(chain), &flat, err));
    for (const tdc_leaf *leaf = flat->leaves; leaf < flat->leaves + flat->count; leaf++) {
        const tdc_tensor *target = to ? tdc_dict_get(to, leaf->key) : NULL, before = *leaf->tensor;
        if (target && target->data == before.data) continue;
        TDC_TRY(tdc_chain_redirect(chain, leaf->key, target ? target->data : NULL, err));
        if (carry && leaf->tensor->data != before.data)
            TDC_TRY(tdc_tensor_copy(leaf->tensor, &before, err));
    }
    return TDC_OK;
}

/* Have the outputs written to `to`, and the rest to the chain's own buffers. With `carry`, their
 * values go along. The caller releases the destination that is left. */
bool outputs_move(chain_object *self, input *to, bool carry)
{
    if (to == self->destination) return true;
    tdc_error err;
    tdc_status status = move_leaves(self->chain, to ? to->dict : NULL, carry, &err);
    if (status != TDC_OK) {
        /* Only copying can fail, and no output may be left in an array that is given back. */
        to = self->destination;
        (void)!move_leaves(self->chain, to ? to->dict : NULL, false, NULL);
    }
    self->destination = to;
    return succeeded(status, &err);
}

bool outputs_bring_home(chain_object *self)
{
    input *left = self->destination;
    if (!outputs_move(self, NULL, true)) return false;
    if (left) input_release(left);
    return true;
}

/* ---- Results ---- */

PyObject *chain_give(chain_object *self, result_id id, bool copy)
{
    result *r = &self->results[id];
    return copy ? result_make(r, array_copy, self->array_type) : result_view(r, self->array_type);
}

PyObject *chain_result(chain_object *self, PyObject *args)
{
    int id, copy;
    if (!PyArg_ParseTuple(args, "ip", &id, &copy) || !chain_require_bound(self)) return NULL;
    if (id < 0 || id >= NUM_RESULTS) return PyErr_Format(PyExc_IndexError, "no result %d", id);
    return id == FINAL || outputs_bring_home(self) ? chain_give(self, (result_id)id, copy) : NULL;
}

PyObject *chain_mask(chain_object *self, PyObject *args)
{
    int id;
    if (!PyArg_ParseTuple(args, "i", &id) || !chain_require_bound(self)) return NULL;
    const tdc_tensor *mask = id == 0   ? tdc_chain_ended(self->chain)
                             : id == 1 ? tdc_chain_needs_reset(self->chain)
                                       : tdc_chain_restarted(self->chain);
    return array_copy(mask, self->array_type);
}
