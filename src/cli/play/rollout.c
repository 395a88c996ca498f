#include "rollout.h"

#include <stdlib.h>
#include <string.h>

#define NEXT_PREFIX "next."

/* ---- Keys ---- */

static const tdc_tensor *get_next(const rollout *r, const char *key)
{
    return tdc_dict_get(tdc_dict_group(r->input.keys, "next"), key);
}

/* The role of a key that is spelled without "next.", going by where the file has it. */
static tdc_role role_in_file(const rollout *r, const char *key)
{
    if (tdc_role_of_name(key) == TDC_FLAG) return TDC_FLAG;
    if (!get_next(r, key)) return TDC_ACTION;
    return tdc_dict_get(r->input.keys, key) ? TDC_OBSERVATION : TDC_REWARD;
}

static bool is_next(const char *key)
{
    return strncmp(key, NEXT_PREFIX, strlen(NEXT_PREFIX)) == 0;
}

bool rollout_is_action(const rollout *r, const char *key)
{
    /* The chain's `spec:` may have made an action of a key that is under `next` as well. */
    return !is_next(key) &&
           (role_in_file(r, key) == TDC_ACTION || tdc_dict_get(tdc_chain_actions(r->chain), key));
}

/* ---- Rows ---- */

/* Whether one stride leads from each env to the next, in a tensor with time first. */
static bool envs_are_evenly_spaced(const tdc_tensor *rows, int batch_rank)
{
    for (int d = 1; d + 1 < batch_rank; d++)
        if (rows->strides[d] != rows->strides[d + 1] * rows->shape.dims[d + 1]) return false;
    return true;
}

/* `recorded` with time first: a view if a chain on `device` can read that, otherwise a copy. */
static tdc_status arrange(const rollout *r, const tdc_tensor *recorded, tdc_tensor *rows,
                          tdc_error *err)
{
    tdc_device device = r->device;
    TDC_TRY(view_moved(recorded, r->input.time_dim, 0, rows, err));
    if (r->steps == 0) /* A chain is still bound to a row, to learn its outputs. */
        return tdc_tensor_zeros(rows, rows->dtype, with_steps(rows->shape, 0, 1), device, err);
    if (device.kind == TDC_CPU && envs_are_evenly_spaced(rows, r->input.batch_size.rank))
        return TDC_OK;
    tdc_tensor view = *rows;
    return tdc_tensor_clone(&view, device, rows, err);
}

static void feed_clear(rollout_feed *feed)
{
    tdc_dict_destroy(feed->dict);
    free(feed->cursors);
    *feed = (rollout_feed){0};
}

static tdc_status feed_create(rollout_feed *feed, tdc_shape envs, size_t capacity, tdc_error *err)
{
    feed_clear(feed);
    feed->cursors = calloc(capacity, sizeof *feed->cursors);
    if (!feed->cursors) return NO_MEMORY(err);
    return tdc_dict_create(envs, &feed->dict, err);
}

static tdc_status feed_add(rollout_feed *feed, const char *key, const tdc_tensor *rows,
                           tdc_error *err)
{
    tdc_tensor row;
    TDC_TRY(tdc_tensor_select(rows, 0, 0, &row, err));
    tdc_status status = tdc_dict_set(feed->dict, key, &row, err);
    if (status == TDC_OK && row.numel)
        feed->cursors[feed->count++] = (rollout_cursor){
            tdc_dict_pointer(feed->dict, key),
            row.data,
            rows->strides[0] * tdc_dtype_size(row.dtype),
        };
    tdc_tensor_release(&row);
    return status;
}

/* For actions, which the inverse writes over. */
static tdc_status feed_add_copy(rollout_feed *feed, const char *key, const tdc_tensor *rows,
                                tdc_error *err)
{
    tdc_tensor copy;
    TDC_TRY(tdc_tensor_clone(rows, rows->device, &copy, err));
    tdc_status status = feed_add(feed, key, &copy, err);
    tdc_tensor_release(&copy);
    return status;
}

static tdc_status add_leaf(rollout *r, const tdc_leaf *leaf, bool binding, tdc_error *err)
{
    bool at_root = !is_next(leaf->key);
    const char *key = at_root ? leaf->key : leaf->key + strlen(NEXT_PREFIX);
    tdc_role role = role_in_file(r, key);
    if (at_root && role == TDC_FLAG) return TDC_OK; /* An episode starts with its flags false. */
    if (binding) TDC_TRY(tdc_chain_set_role(r->chain, key, role, err));

    tdc_tensor rows;
    TDC_TRY(arrange(r, leaf->tensor, &rows, err));
    tdc_status status = feed_add(at_root ? &r->reset : &r->step, key, &rows, err);
    if (status == TDC_OK && role == TDC_ACTION) status = feed_add_copy(&r->step, key, &rows, err);
    tdc_tensor_release(&rows);
    return status;
}

static tdc_status load_action(const rollout *r, const tdc_leaf *action, int64_t row, tdc_error *err)
{
    const tdc_tensor *recorded;
    tdc_tensor one;
    TDC_TRY(tdc_dict_require(r->window, action->key, &recorded, err));
    TDC_TRY(tdc_tensor_select(recorded, r->input.time_dim, row, &one, err));
    tdc_status status = tdc_tensor_copy(action->tensor, &one, err);
    tdc_tensor_release(&one);
    if (status != TDC_OK) tdc_error_prefix(err, "the policy's \"%s\"", action->key);
    return status;
}

tdc_status rollout_act(const rollout *r, int64_t row, tdc_error *err)
{
    if (!tdc_chain_reads_actions(r->chain)) return TDC_OK;
    const tdc_dict *actions = tdc_chain_actions(r->chain);
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(actions, &flat, err));
    for (size_t i = 0; i < flat->count; i++) TDC_TRY(load_action(r, &flat->sorted[i], row, err));
    rollout_row(&r->step, row);
    return tdc_chain_inverse(r->chain, actions, r->step.dict, TDC_ALL_ENVS, err);
}

/* ---- The file ---- */

static tdc_status prepare_feeds(rollout *r, bool binding, tdc_error *err)
{
    const tdc_shape *batch = &r->input.batch_size;
    tdc_shape envs = {0};
    for (int d = 0; d < batch->rank; d++)
        if (d != r->input.time_dim) envs.dims[envs.rank++] = batch->dims[d];

    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(r->window, &flat, err));
    TDC_TRY(feed_create(&r->step, envs, flat->count, err));
    TDC_TRY(feed_create(&r->reset, envs, flat->count, err));
    for (size_t i = 0; i < flat->count; i++) TDC_TRY(add_leaf(r, &flat->sorted[i], binding, err));
    return TDC_OK;
}

tdc_status rollout_load(rollout *r, int64_t first, int64_t count, tdc_error *err)
{
    bool binding = !r->window;
    r->first = first;
    r->steps = count;
    TDC_TRY(source_read(&r->input, first, count, &r->window, err));
    tdc_status status = prepare_feeds(r, binding, err);
    if (status != TDC_OK) tdc_error_prefix(err, "%s", r->input.path);
    return status;
}

tdc_status rollout_open(rollout *r, const cli_call *call, tdc_error *err)
{
    *r = (rollout){0};
    TDC_TRY(cli_load_chain(call, &r->chain, err));
    r->device = tdc_chain_simulator_device(r->chain);
    /* A rollout has every first observation at its root, however its simulator gave them. */
    TDC_TRY(tdc_chain_set_autoreset(r->chain, TDC_AUTORESET_DISABLED, err));
    TDC_TRY(source_open(&r->input, call->operands[1], &call->input, err));
    TDC_TRY(source_require_time(&r->input, err));
    if (!tdc_dict_group(r->input.keys, "next"))
        return TDC_FAIL(
            err, TDC_ERR_FORMAT,
            "%s: no keys under \"next\"; a rollout keeps the result of each step there, "
            "such as next.observation and next.done (see --rename)",
            r->input.path);
    r->envs = r->input.envs;
    TDC_TRY(rollout_load(r, 0, source_window(&r->input, 0), err));
    TDC_TRY(tdc_chain_bind(r->chain, r->step.dict, err));
    return cli_start_as_recorded(call, r->chain, err);
}

void rollout_close(rollout *r)
{
    tdc_chain_destroy(r->chain);
    feed_clear(&r->step);
    feed_clear(&r->reset);
    source_close(&r->input);
}
