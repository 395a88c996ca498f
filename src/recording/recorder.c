/* Turning what happens to an env into events, and ending a chunk between two calls. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/math.h"
#include "env/env.h"
#include "recording/draft.h"
#include "tdchain/state.h"

/* A chunk is small enough to stay in the cache, unless that makes the copy of the simulator's
 * buffers at its start a large part of it. */
enum { DEFAULT_STEPS = 4096, LEAST_BYTES = 3 << 19, MOST_BYTES = 64 << 20, STARTS_IN_CHUNK = 32 };

struct tdc_recorder {
    tdc_chain *chain; /* NULL once it is destroyed. */
    tdc_env *env;     /* NULL in the caller's own loop. */
    const tdc_dict *raw;
    tdc_record_options options;
    tdc_mode mode;
    tdc_dict *mask; /* One leaf, which is pointed at each event's. */
    tdc_chunk_draft draft;
    int64_t chunks, chunk_bytes;
    tdc_error failure; /* The first. Nothing is recorded after it. */
    bool reported;
    char folder[PATH_MAX];
};

/* ---- Events ---- */

static tdc_status cut(tdc_recorder *r, bool last, tdc_error *err)
{
    if (!r->draft.notes.count && !last) return TDC_OK;
    return tdc_draft_save(&r->draft, r->folder, r->chunks++, last, &r->options, err);
}

static tdc_status cut_if_full(tdc_recorder *r, bool stepping, tdc_error *err)
{
    bool full = (int64_t)r->draft.size_bytes >= r->chunk_bytes ||
                (stepping && r->draft.tables[TDC_ACTIONS].used >= r->options.chunk_steps);
    return full ? cut(r, false, err) : TDC_OK;
}

static tdc_status add_note(tdc_recorder *r, tdc_note note, tdc_error *err)
{
    r->draft.size_bytes += sizeof note;
    return TDC_PUSH(&r->draft.arena, r->draft.notes, note) < 0 ? TDC_NO_MEMORY(err) : TDC_OK;
}

static tdc_status note_mode(tdc_recorder *r, tdc_error *err)
{
    if (r->mode == tdc_chain_mode(r->chain)) return TDC_OK;
    r->mode = tdc_chain_mode(r->chain);
    return add_note(r, (tdc_note){TDC_NOTE_MODE, .value = r->mode}, err);
}

static tdc_status note_state(tdc_recorder *r, tdc_error *err)
{
    /* A chain that has failed has no whole state, and the reset that it needs starts afresh. */
    tdc_state_part part = r->chain->binding->failed ? TDC_STATISTICS : TDC_WHOLE_STATE;
    TDC_TRY(cut(r, false, err));
    TDC_TRY(tdc_chain_get_state(r->chain, part, &r->draft.state, err));
    TDC_TRY(note_mode(r, err));
    return add_note(r, (tdc_note){TDC_NOTE_STATE, .value = part}, err);
}

/* Append the event's mask, and find its copy on the host. */
static tdc_status add_mask(tdc_recorder *r, const uint8_t **mask, tdc_error *err)
{
    const tdc_table *masks = &r->draft.tables[TDC_MASKS];
    *tdc_dict_pointer(r->mask, TDC_MASK_KEY) = (void *)*mask;
    TDC_TRY(tdc_draft_add_batch(&r->draft, TDC_MASKS, r->mask, err));
    *mask = (uint8_t *)tdc_column_row(masks->columns.items, masks->used - 1);
    return TDC_OK;
}

static tdc_status add_data(tdc_chunk_draft *draft, const tdc_event *event, const uint8_t *mask,
                           tdc_error *err)
{
    switch (event->kind) {
    case TDC_EVENT_STEP: return tdc_draft_add_batch(draft, TDC_ACTIONS, event->data, err);
    case TDC_EVENT_RESTART:
    case TDC_EVENT_SIMULATOR_RESET: return tdc_draft_add_resets(draft, event->data, mask, err);
    case TDC_EVENT_SIMULATOR_STEP:
        TDC_TRY(tdc_draft_add_batch(draft, TDC_STEPS, event->data, err));
        return tdc_draft_add_batch(draft, TDC_FINALS, event->final, err);
    default: return TDC_OK;
    }
}

static tdc_status record(tdc_recorder *r, const tdc_event *event, tdc_error *err)
{
    bool needs_final =
        event->kind == TDC_EVENT_SIMULATOR_STEP && r->draft.tables[TDC_FINALS].columns.count;
    if (!r->chain || event->kind > TDC_EVENT_SIMULATOR_STEP || !event->data ||
        (needs_final && !event->final))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "an event lacks its chain, its kind or its data");
    const tdc_chain_options *options = &r->chain->setup.options;
    TDC_TRY(tdc_device_wait(options->device, options->stream, err));
    if (event->kind <= TDC_EVENT_STEP) {
        TDC_TRY(cut_if_full(r, event->kind == TDC_EVENT_STEP, err));
        TDC_TRY(note_mode(r, err));
    }
    if (!r->draft.tables[TDC_START].used)
        TDC_TRY(tdc_draft_add_batch(&r->draft, TDC_START, r->raw, err));
    const uint8_t *mask = event->envs.mask;
    if (mask) TDC_TRY(add_mask(r, &mask, err));
    TDC_TRY(add_note(r, (tdc_note){event->kind, mask != NULL, (int64_t)event->seed}, err));
    return add_data(&r->draft, event, mask, err);
}

/* ---- Failures ---- */

static tdc_status report(tdc_recorder *r, tdc_error *err)
{
    r->reported = r->failure.status != TDC_OK;
    if (err && r->reported) *err = r->failure;
    return r->failure.status;
}

tdc_status tdc_recorder_note(tdc_recorder *r, const tdc_event *event, tdc_error *err)
{
    if (r->reported) return TDC_OK;
    if (r->failure.status == TDC_OK) r->failure.status = record(r, event, &r->failure);
    /* Failing in the middle of a call would stop the env, so the next call does. */
    return event->kind <= TDC_EVENT_STEP ? report(r, err) : TDC_OK;
}

static tdc_status watch(void *recorder, const tdc_event *event, tdc_error *err)
{
    return tdc_recorder_note(recorder, event, err);
}

static void on_edit(void *recorder, tdc_edit edit)
{
    tdc_recorder *r = recorder;
    if (edit == TDC_EDIT_DESTROY) r->chain = NULL, r->env = NULL;
    if (!r->chain || r->failure.status != TDC_OK) return;
    tdc_note seeded = {TDC_NOTE_CHAIN_SEED, .value = (int64_t)r->chain->setup.options.seed};
    r->failure.status =
        edit == TDC_EDIT_SEED ? add_note(r, seeded, &r->failure) : note_state(r, &r->failure);
}

tdc_status tdc_recorder_flush(tdc_recorder *r, tdc_error *err)
{
    if (r->failure.status == TDC_OK) r->failure.status = cut(r, false, &r->failure);
    return report(r, err);
}

/* ---- A recorder's life ---- */

static tdc_status add_columns(tdc_recorder *r, int table, const tdc_dict *batch, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(batch, &flat, err));
    for (const tdc_leaf *leaf = flat->sorted; leaf < flat->sorted + flat->count; leaf++)
        TDC_TRY(tdc_table_add(&r->draft.arena, r->draft.tables, table, leaf->key,
                              leaf->tensor->dtype, &leaf->tensor->shape, err));
    return TDC_OK;
}

static tdc_status add_port(tdc_recorder *r, const tdc_port *port, tdc_error *err)
{
    const tdc_tensor *leaf;
    tdc_chunk_draft *d = &r->draft;
    TDC_TRY(tdc_dict_require(r->raw, port->key, &leaf, err));
    r->chunk_bytes += STARTS_IN_CHUNK * (int64_t)tdc_tensor_size_bytes(leaf);
    TDC_TRY(
        tdc_table_add(&d->arena, d->tables, TDC_START, port->key, leaf->dtype, &leaf->shape, err));
    if (port->role == TDC_ACTION) return TDC_OK;
    TDC_TRY(
        tdc_table_add(&d->arena, d->tables, TDC_STEPS, port->key, leaf->dtype, &leaf->shape, err));
    if (port->role != TDC_OBSERVATION) return TDC_OK;
    return tdc_table_add(&d->arena, d->tables, TDC_RESETS, port->key, port->dtype, &port->shape,
                         err);
}

static tdc_status lay_out(tdc_recorder *r, const tdc_binding *bottom, const tdc_dict *final,
                          tdc_error *err)
{
    r->draft.envs = bottom->rows;
    r->draft.chosen = TDC_NEW(&r->draft.arena, int64_t, bottom->rows + 1);
    if (!r->draft.chosen) return TDC_NO_MEMORY(err);
    TDC_TRY(tdc_dict_create(bottom->batch_size, &r->mask, err));
    TDC_TRY(tdc_dict_zeros(r->mask, TDC_MASK_KEY, TDC_U8, bottom->batch_size,
                           r->chain->setup.options.device, err));
    TDC_TRY(add_columns(r, TDC_MASKS, r->mask, err));
    TDC_TRY(add_columns(r, TDC_ACTIONS, tdc_chain_actions(r->chain), err));
    if (final) TDC_TRY(add_columns(r, TDC_FINALS, final, err));
    TDC_EACH (port, bottom->raw) TDC_TRY(add_port(r, port, err));
    r->chunk_bytes =
        r->chunk_bytes < LEAST_BYTES ? LEAST_BYTES : tdc_least(r->chunk_bytes, MOST_BYTES);
    return TDC_OK;
}

static tdc_status start(tdc_recorder *r, const tdc_dict *final, const char *path, tdc_error *err)
{
    const tdc_chain *bottom = r->env ? r->env->bottom->chain : r->chain;
    if (!r->chain->binding)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "bind the chain before recording it");
    if (r->chain->on_edit || (r->env && r->env->watcher))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "it is being recorded or watched already");
    if (r->options.chunk_steps < 0)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "chunk_steps is negative");
    if (!r->options.chunk_steps) r->options.chunk_steps = DEFAULT_STEPS;
    r->mode = r->chain->binding->mode;
    TDC_TRY(lay_out(r, bottom->binding, final, err));
    TDC_TRY(note_state(r, err));
    /* Of two recorders with one path, only one can make the directory. */
    if (mkdir(path, ACCESSPERMS))
        return errno == EEXIST
                   ? TDC_FAIL(err, TDC_ERR_IO,
                              "%s exists already, and a recording replaces nothing", path)
                   : TDC_FAIL(err, TDC_ERR_IO, "%s: cannot write: %m", path);
    tdc_status status =
        realpath(path, r->folder)
            ? tdc_header_save(r->folder, r->draft.tables, r->chain, bottom, &r->options, err)
            : (tdc_status)TDC_FAIL(err, TDC_ERR_IO, "%s: cannot write: %m", path);
    if (status != TDC_OK) rmdir(path);
    return status;
}

static void destroy(tdc_recorder *r)
{
    tdc_draft_free(&r->draft);
    tdc_dict_destroy(r->mask);
    free(r);
}

static tdc_status create(tdc_env *env, tdc_chain *chain, const tdc_chain_inputs *inputs,
                         const char *path, const tdc_record_options *options, tdc_recorder **out,
                         tdc_error *err)
{
    *out = NULL;
    tdc_recorder *r = malloc(sizeof *r);
    if (!r) return TDC_NO_MEMORY(err);
    *r = (tdc_recorder){chain, env, inputs->step};
    if (options) r->options = *options;
    tdc_status status = start(r, inputs->final, path, err);
    if (status != TDC_OK) {
        destroy(r);
        return status;
    }
    chain->on_edit = on_edit;
    chain->listener = *out = r;
    if (env) tdc_env_watch(env, watch, r);
    return TDC_OK;
}

tdc_status tdc_env_record(tdc_env *env, const char *path, const tdc_record_options *options,
                          tdc_recorder **out, tdc_error *err)
{
    return create(env, env->chain, &(tdc_chain_inputs){env->raw, .final = env->final}, path,
                  options, out, err);
}

tdc_status tdc_chain_record(tdc_chain *chain, const tdc_dict *raw, const tdc_dict *final,
                            const char *path, const tdc_record_options *options, tdc_recorder **out,
                            tdc_error *err)
{
    return create(NULL, chain, &(tdc_chain_inputs){raw, .final = final}, path, options, out, err);
}

tdc_status tdc_recorder_close(tdc_recorder *r, tdc_error *err)
{
    if (!r) return TDC_OK;
    if (r->chain) r->chain->on_edit = NULL;
    if (r->env && r->env->watcher_context == r) tdc_env_watch(r->env, NULL, NULL);
    if (r->failure.status == TDC_OK) r->failure.status = cut(r, true, &r->failure);
    tdc_status status = report(r, err);
    destroy(r);
    return status;
}
