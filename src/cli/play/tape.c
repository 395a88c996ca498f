#include "tape.h"

#include <stdlib.h>
#include <string.h>

static tdc_status add_tracks(tape_group *group, const tdc_leaf *leaves, size_t count,
                             int64_t capacity, int64_t gap_bytes, tdc_error *err)
{
    group->tracks = calloc(count + 1, sizeof *group->tracks);
    if (!group->tracks) return NO_MEMORY(err);
    for (const tdc_leaf *leaf = leaves; leaf < leaves + count; leaf++) {
        tape_track *track = &group->tracks[group->count++];
        *track = (tape_track){leaf->key, leaf->tensor};
        if (leaf->tensor->shape.rank == TDC_MAX_RANK)
            return TDC_FAIL(err, TDC_ERR_LAYOUT,
                            "the output \"%s\" has %d dims, the limit, and none is left for time",
                            leaf->key, TDC_MAX_RANK);
        tdc_shape shape =
            TDC_SHAPE(capacity, (int64_t)tdc_tensor_size_bytes(leaf->tensor) + gap_bytes);
        TDC_TRY(tdc_tensor_zeros(&track->bytes, TDC_U8, shape, (tdc_device){0}, err));
    }
    return TDC_OK;
}

tdc_status tape_create(tape *t, const rollout *r, tdc_error *err)
{
    const tdc_flat *root, *next;
    *t = (tape){0};
    TDC_TRY(tdc_dict_flat(tdc_chain_reset_output(r->chain), &root, err));
    TDC_TRY(tdc_dict_flat(tdc_chain_output(r->chain), &next, err));
    int64_t step_bytes = 0;
    for (size_t i = 0; i < next->count; i++)
        step_bytes += 2 * (int64_t)tdc_tensor_size_bytes(next->sorted[i].tensor);
    t->capacity = source_steps_in_window(&r->input, step_bytes);
    /* Where envs come before time, the rows are read across. A power of two apart, they would all
     * want the same few places in the cache. */
    int64_t gap_bytes = r->input.time_dim > 0 && r->envs > 1 ? 64 : 0;
    TDC_TRY(add_tracks(&t->root, root->sorted, root->count, t->capacity, gap_bytes, err));
    TDC_TRY(add_tracks(&t->next, next->sorted, next->count, t->capacity, gap_bytes, err));
    return add_tracks(&t->ended, &(tdc_leaf){"ended", tdc_chain_ended(r->chain)}, 1, t->capacity, 0,
                      err);
}

static void destroy_group(tape_group *group)
{
    for (size_t i = 0; i < group->count; i++) tdc_tensor_release(&group->tracks[i].bytes);
    free(group->tracks);
}

void tape_destroy(tape *t)
{
    destroy_group(&t->root);
    destroy_group(&t->next);
    destroy_group(&t->ended);
    tdc_dict_destroy(t->view);
}

void tape_rewind(tape *t)
{
    t->root.row = t->next.row = t->ended.row = 0;
}

tdc_status tape_record(tape_group *group, tdc_error *err)
{
    for (const tape_track *track = group->tracks; track < group->tracks + group->count; track++) {
        const tdc_tensor *output = track->output;
        if (!output->numel) continue;
        char *row = (char *)track->bytes.data + group->row * track->bytes.shape.dims[1];
        if (!tdc_tensor_is_cuda(output)) {
            memcpy(row, output->data, tdc_tensor_size_bytes(output));
            continue;
        }
        tdc_tensor slot;
        TDC_TRY(tdc_tensor_wrap(&slot, &(tdc_memory){row, output->dtype, output->shape}, err));
        TDC_TRY(tdc_tensor_copy(&slot, output, err));
    }
    group->row++;
    return TDC_OK;
}

int64_t tape_count_ends(const tape *t)
{
    const tape_track *track = t->ended.tracks;
    const bool *ended = track->bytes.data;
    int64_t count = 0;
    for (int64_t i = 0; i < t->ended.row * track->output->numel; i++) count += ended[i];
    return count;
}

static void insert(tdc_shape *shape, int dim, int64_t value)
{
    for (int d = shape->rank++; d > dim; d--) shape->dims[d] = shape->dims[d - 1];
    shape->dims[dim] = value;
}

static tdc_status view_group(const tape_group *group, int time_dim, tdc_dict *view, tdc_error *err)
{
    for (const tape_track *track = group->tracks; track < group->tracks + group->count; track++) {
        const tdc_tensor *output = track->output;
        tdc_memory memory = {track->bytes.data, output->dtype, output->shape, output->shape};
        memcpy(memory.strides.dims, output->strides, sizeof memory.strides.dims);
        insert(&memory.shape, time_dim, tdc_dict_batch_size(view)->dims[time_dim]);
        insert(&memory.strides, time_dim,
               track->bytes.shape.dims[1] / tdc_dtype_size(output->dtype));
        TDC_TRY(tdc_dict_wrap(view, track->key, &memory, err));
    }
    return TDC_OK;
}

tdc_status tape_view(tape *t, const rollout *r, int64_t first, int64_t count,
                     const tdc_dict **steps, tdc_error *err)
{
    int time_dim = r->input.time_dim;
    tdc_shape batch_size = with_steps(r->input.batch_size, time_dim, count);
    tdc_dict *next;
    tdc_dict_destroy(t->view);
    TDC_TRY(tdc_dict_create(batch_size, &t->view, err));
    TDC_TRY(tdc_dict_add_group(t->view, "next", batch_size, &next, err));
    TDC_TRY(view_group(&t->next, time_dim, next, err));
    for (size_t i = 0; i < t->next.count; i++)
        if (!tdc_chain_records(r->chain, t->next.tracks[i].key))
            tdc_dict_remove(next, t->next.tracks[i].key);
    TDC_TRY(view_group(&t->root, time_dim, t->view, err));

    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(r->window, &flat, err));
    for (const tdc_leaf *leaf = flat->sorted; leaf < flat->sorted + flat->count; leaf++) {
        if (!rollout_is_action(r, leaf->key) || tdc_dict_get(t->view, leaf->key)) continue;
        tdc_tensor actions;
        TDC_TRY(view_steps(leaf->tensor, time_dim, first, count, &actions, err));
        TDC_TRY(tdc_dict_set(t->view, leaf->key, &actions, err));
    }
    *steps = t->view;
    return TDC_OK;
}
