/* Splitting a batch of steps into padded trajectories. */
#include "base/math.h"
#include "tdchain/runs.h"
#include "tensordict/map.h"
#include "tensordict/on_device.h"

/* What tells where trajectories end. */
typedef struct marker {
    const tdc_tensor *values;
    bool are_ids;
    int64_t row; /* The steps along the time dim. */
} marker;

static const tdc_trajectory_options defaults;

static tdc_status find_marker(const tdc_dict *dict, const tdc_trajectory_options *options,
                              marker *m, tdc_error *err)
{
    const char *key = options->id_key ? options->id_key : options->done_key;
    const tdc_shape *batch_size = &dict->batch_size;
    if (!key) key = "next.done";
    if (batch_size->rank == 0)
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "the batch size has no dim for time");
    *m = (marker){NULL, options->id_key != NULL, batch_size->dims[batch_size->rank - 1]};
    TDC_TRY(tdc_dict_require(dict, key, &m->values, err));
    if (m->values->numel == tdc_shape_numel(batch_size)) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" has the shape %s, not one value per step of %s",
                    key, tdc_shape_label(&m->values->shape).text, tdc_shape_label(batch_size).text);
}

/* An int64 for each step, which changes exactly where a trajectory starts. */
static tdc_status number_steps(const marker *m, tdc_tensor *ids, tdc_error *err)
{
    tdc_tensor done = {0};
    if (m->are_ids) {
        TDC_TRY(tdc_tensor_unique_consecutive(m->values, TDC_FLAT, NULL, ids, NULL, err));
    } else {
        TDC_TRY(tdc_tensor_zeros(ids, TDC_I64, m->values->shape, (tdc_device){0}, err));
        TDC_TRY(tdc_tensor_on_host(m->values, TDC_BOOL, &done, err));
    }
    const uint8_t *ended = done.data;
    int64_t *id = ids->data, row = m->row;
    for (int64_t first = 0, ends = 0; first < ids->numel; first += row, ends++)
        for (int64_t step = first; step < first + row; step++) {
            id[step] += ends;
            ends += ended && ended[step];
        }
    tdc_tensor_release(&done);
    return TDC_OK;
}

/* What is made on the way, to be released in one place. */
typedef struct scratch {
    tdc_tensor ids, lengths, rows, mask;
    tdc_device_runs runs; /* In place of `lengths`, for a marker on a GPU. */
} scratch;

static void release(scratch *s)
{
    tdc_tensor_release(&s->ids);
    tdc_tensor_release(&s->lengths);
    tdc_tensor_release(&s->rows);
    tdc_tensor_release(&s->mask);
    tdc_device_runs_release(&s->runs);
}

static tdc_status measure(const tdc_dict *dict, const tdc_trajectory_options *options, scratch *s,
                          tdc_error *err)
{
    marker m;
    TDC_TRY(find_marker(dict, options, &m, err));
    if (!tdc_tensor_is_cuda(m.values)) {
        TDC_TRY(number_steps(&m, &s->ids, err));
        return tdc_tensor_unique_consecutive(&s->ids, TDC_FLAT, NULL, NULL, &s->lengths, err);
    }
    TDC_TRY(tdc_tensor_dense(m.values, m.values->dtype, m.values->device, &s->ids, err));
    tdc_tensor_set_dense_shape(&s->ids, TDC_SHAPE(s->ids.numel));
    return tdc_device_find_runs(&s->ids, !m.are_ids, m.row, &s->runs, err);
}

tdc_status tdc_dict_trajectory_lengths(const tdc_dict *dict, const tdc_trajectory_options *options,
                                       tdc_tensor *lengths, tdc_error *err)
{
    scratch s = {0};
    *lengths = (tdc_tensor){0};
    tdc_status status = measure(dict, options ? options : &defaults, &s, err);
    if (status == TDC_OK)
        status = tdc_tensor_on_host(s.lengths.dtype ? &s.lengths : &s.runs.lengths, TDC_I64,
                                    lengths, err);
    release(&s);
    return status;
}

/* Say which step goes in each slot, with -1 for padding. */
static tdc_status lay_out(scratch *s, tdc_error *err)
{
    if (!s->lengths.dtype) return tdc_device_pad_runs(&s->runs, &s->rows, &s->mask, err);
    const int64_t *lengths = s->lengths.data;
    int64_t longest = 0, step = 0;
    for (int64_t i = 0; i < s->lengths.numel; i++) longest = tdc_most(longest, lengths[i]);
    tdc_shape shape = TDC_SHAPE(s->lengths.numel, longest);
    TDC_TRY(tdc_tensor_uninitialised(&s->rows, TDC_I64, shape, err));
    TDC_TRY(tdc_tensor_uninitialised(&s->mask, TDC_BOOL, shape, err));
    int64_t *row = s->rows.data;
    bool *real = s->mask.data;
    for (int64_t i = 0; i < s->lengths.numel; i++)
        for (int64_t t = 0; t < longest; t++) {
            *real++ = t < lengths[i];
            *row++ = t < lengths[i] ? step++ : -1;
        }
    return TDC_OK;
}

static tdc_status split(const tdc_dict *dict, tdc_trajectory_options options, scratch *s,
                        tdc_dict **out, tdc_error *err)
{
    int rank = dict->batch_size.rank;
    const char *mask_key = options.mask_key ? options.mask_key : "mask";
    if (tdc_dict_has(dict, mask_key))
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" is taken; choose another mask_key", mask_key);
    TDC_TRY(measure(dict, &options, s, err));
    TDC_TRY(lay_out(s, err));
    tdc_mapping mapping = tdc_mapping_of(dict);
    TDC_TRY(tdc_mapping_splice(&mapping, 0, rank, s->rows.shape, err));
    mapping.origin[1] = rank - 1;
    TDC_TRY(tdc_dict_map_rows(mapping, rank, &s->rows, out, err));
    return tdc_dict_set(*out, mask_key, &s->mask, err);
}

tdc_status tdc_dict_split_trajectories(const tdc_dict *dict, const tdc_trajectory_options *options,
                                       tdc_dict **out, tdc_error *err)
{
    *out = NULL;
    scratch s = {0};
    tdc_status status = split(dict, options ? *options : defaults, &s, out, err);
    release(&s);
    return tdc_dict_settle(status, out);
}
