/* A chain's state as a dictionary, out and in. What comes in is first checked and copied to a
 * staging dictionary, so that taking it on needs no memory and finds no fault. */
#include <inttypes.h>

#include "base/error.h"
#include "chain/offline.h"
#include "chain/saved.h"
#include "tensordict/dict.h"

/* One of the tensors, other than statistics, that a whole state has. */
typedef tdc_status visitor(const char *key, const tdc_tensor *live, const tdc_dict *from,
                           tdc_dict *to, tdc_error *err);

static tdc_status visit_all(const tdc_chain *chain, visitor *visit, const tdc_dict *from,
                            tdc_dict *to, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    TDC_EACH_SLOT (slot, binding) {
        if (slot->statistic) continue;
        if (slot->link >= 0 && tdc_link_is_tap(&chain->setup.links.items[slot->link])) continue;
        tdc_status status = visit(tdc_saved_key(slot).text, slot->tensor, from, to, err);
        TDC_TRY(tdc_saved_blame(status, chain, slot, err));
    }
    TDC_EACH (port, binding->outputs) {
        TDC_TRY(visit(tdc_path_of(TDC_SAVED_OUTPUT ".%s", port->key).text,
                      tdc_dict_get(binding->output, port->key), from, to, err));
        TDC_TRY(visit(tdc_path_of(TDC_SAVED_FINAL ".%s", port->key).text,
                      tdc_dict_get(binding->final, port->key), from, to, err));
    }
    TDC_TRY(visit(TDC_SAVED_MASKS ".ended", tdc_chain_ended(chain), from, to, err));
    TDC_TRY(visit(TDC_SAVED_MASKS ".needs_reset", tdc_chain_needs_reset(chain), from, to, err));
    TDC_TRY(visit(TDC_SAVED_MASKS ".restarted", tdc_chain_restarted(chain), from, to, err));
    tdc_tensor started;
    TDC_TRY(tdc_tensor_wrap(&started, &(tdc_memory){&binding->started, TDC_BOOL}, err));
    return visit(TDC_SAVED_STARTED, &started, from, to, err);
}

/* ---- Out ---- */

static tdc_status read_one(const char *key, const tdc_tensor *live, const tdc_dict *from,
                           tdc_dict *to, tdc_error *err)
{
    (void)from;
    return tdc_saved_put(to, key, live, err);
}

static tdc_status read_state(const tdc_chain *chain, tdc_state_part part, tdc_dict *state,
                             tdc_error *err)
{
    TDC_TRY(tdc_statistics_read(chain, state, err));
    if (part == TDC_STATISTICS) return TDC_OK;
    if (chain->binding->failed)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                        "an earlier call failed, so only the statistics can be saved");
    TDC_TRY(visit_all(chain, read_one, NULL, state, err));
    TDC_TRY(tdc_saved_put_all(state, TDC_SAVED_SYNCED, chain->binding->synced, err));
    return tdc_saved_put_all(state, TDC_SAVED_OFFERED, chain->binding->offered, err);
}

static tdc_status check_part(tdc_state_part part, tdc_error *err)
{
    if (part == TDC_WHOLE_STATE || part == TDC_STATISTICS) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "%d is not a part of the state", (int)part);
}

tdc_status tdc_chain_get_state(const tdc_chain *chain, tdc_state_part part, tdc_dict **out,
                               tdc_error *err)
{
    *out = NULL;
    TDC_TRY(check_part(part, err));
    if (part == TDC_STATISTICS) chain = tdc_offline_keeper(chain);
    TDC_TRY(tdc_saved_wait(chain, err));
    TDC_TRY(tdc_saved_create(out, err));
    return tdc_dict_settle(read_state(chain, part, *out, err), out);
}

/* ---- In ---- */

typedef struct staging {
    tdc_dict *state;
    tdc_dict *synced, *offered; /* For the binding's fields of those names. */
} staging;

static void discard(const staging *staged)
{
    tdc_dict_destroy(staged->state);
    tdc_dict_destroy(staged->synced);
    tdc_dict_destroy(staged->offered);
}

/* The kernels take a ring's head for an address. */
static tdc_status check_head(const tdc_dict *staged, const char *key, tdc_error *err)
{
    const tdc_tensor *heads = tdc_dict_get(staged, key);
    const tdc_tensor *ring = tdc_dict_get(staged, tdc_path_beside(key, "frames").text);
    const int64_t *head = tdc_tensor_i64(heads);
    if (strcmp(tdc_key_name(key), "head") != 0 || !head || !ring || ring->shape.rank < 2)
        return TDC_OK;
    for (int64_t i = 0, length = ring->shape.dims[1]; i < heads->numel; i++)
        if (head[i] < 0 || head[i] >= length)
            return TDC_FAIL(err, TDC_ERR_FORMAT,
                            "the state's \"%s\" is %" PRId64 ", outside a ring of %" PRId64
                            " frames",
                            key, head[i], length);
    return TDC_OK;
}

static tdc_status stage_one(const char *key, const tdc_tensor *live, const tdc_dict *from,
                            tdc_dict *to, tdc_error *err)
{
    TDC_TRY(tdc_saved_take(to, from, key, live, err));
    return check_head(to, key, err);
}

/* What is left over in one of our groups comes from another chain. Other keys are the caller's. */
static tdc_status check_all_taken(const tdc_dict *state, const tdc_dict *staged, tdc_error *err)
{
    static const char *const groups[] = {TDC_SAVED_STATISTICS, TDC_SAVED_ENV_STATISTICS,
                                         TDC_SAVED_MEMORY, TDC_SAVED_OUTPUT};
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(state, &flat, err));
    for (const tdc_leaf *leaf = flat->sorted; leaf < flat->sorted + flat->count; leaf++)
        for (size_t i = 0; i < TDC_COUNTOF(groups); i++)
            if (tdc_key_within(leaf->key, groups[i]) && !tdc_dict_get(staged, leaf->key))
                return TDC_FAIL(err, TDC_ERR_LAYOUT,
                                "the state has \"%s\", which the chain has not; only statistics "
                                "load into an edited chain",
                                leaf->key);
    return TDC_OK;
}

/* Stage the statistics under `group`, if there is such a group. */
static tdc_status stage_mark(const tdc_chain *chain, const tdc_dict *state, const char *group,
                             tdc_dict **mark, tdc_error *err)
{
    if (!tdc_dict_has(state, group)) return TDC_OK;
    TDC_TRY(tdc_dict_create((tdc_shape){0}, mark, err));
    return tdc_at_key(
        tdc_statistics_fit(chain, tdc_dict_group(state, group), TDC_FIT_RESUME, *mark, err), group,
        err);
}

static tdc_status stage_whole(const tdc_chain *chain, const tdc_dict *state, staging *staged,
                              tdc_error *err)
{
    if (!chain->binding)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "bind the chain before giving it a whole state");
    if (!tdc_dict_has(state, TDC_SAVED_STARTED))
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "the state holds statistics alone, not a whole run");
    TDC_TRY(tdc_statistics_fit(chain, state, TDC_FIT_RESUME, staged->state, err));
    TDC_TRY(visit_all(chain, stage_one, state, staged->state, err));
    TDC_TRY(check_all_taken(state, staged->state, err));
    TDC_TRY(stage_mark(chain, state, TDC_SAVED_SYNCED, &staged->synced, err));
    return stage_mark(chain, state, TDC_SAVED_OFFERED, &staged->offered, err);
}

static tdc_status stage(const tdc_chain *chain, tdc_state_part part, const tdc_dict *state,
                        staging *staged, tdc_error *err)
{
    TDC_TRY(check_part(part, err));
    TDC_TRY(tdc_saved_check_version(state, err));
    TDC_TRY(tdc_saved_create(&staged->state, err));
    if (part == TDC_WHOLE_STATE) return stage_whole(chain, state, staged, err);
    if (!chain->binding) {
        TDC_TRY(tdc_saved_put_all(staged->state, TDC_SAVED_STATISTICS,
                                  tdc_dict_group(state, TDC_SAVED_STATISTICS), err));
        return tdc_saved_put_all(staged->state, TDC_SAVED_ENV_STATISTICS,
                                 tdc_dict_group(state, TDC_SAVED_ENV_STATISTICS), err);
    }
    /* Statistics that are given are a past that other chains may share. */
    TDC_TRY(tdc_dict_create((tdc_shape){0}, &staged->synced, err));
    return tdc_statistics_fit(chain, state, TDC_FIT_ADAPT, staged->synced, err);
}

tdc_status tdc_chain_check_state(const tdc_chain *chain, tdc_state_part part, const tdc_dict *state,
                                 tdc_error *err)
{
    staging staged = {0};
    tdc_status status = stage(chain, part, state, &staged, err);
    discard(&staged);
    return status;
}

static tdc_status write_one(const char *key, const tdc_tensor *live, const tdc_dict *from,
                            tdc_dict *to, tdc_error *err)
{
    (void)to;
    return tdc_tensor_copy(live, tdc_dict_get(from, key), err);
}

static tdc_status write_whole(tdc_chain *chain, const tdc_dict *staged, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    /* The chain never writes to an input, which a view points into. */
    for (tdc_outlet *outlet = binding->outlets; outlet < binding->outlets + binding->outputs.count;
         outlet++)
        if (outlet->viewed) tdc_binding_point(binding, outlet, outlet->own);
    TDC_TRY(tdc_statistics_write(chain, staged, err));
    TDC_TRY(visit_all(chain, write_one, staged, NULL, err));
    binding->failed = false;
    return TDC_OK;
}

static void swap(tdc_dict **a, tdc_dict **b)
{
    tdc_dict *first = *a;
    *a = *b;
    *b = first;
}

static tdc_status commit(tdc_chain *chain, tdc_state_part part, staging *staged, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    if (!binding) {
        tdc_offline_forget(chain->offline);
        swap(&chain->early_statistics, &staged->state);
        return TDC_OK;
    }
    TDC_TRY(tdc_saved_wait(chain, err));
    swap(&binding->synced, &staged->synced);
    swap(&binding->offered, &staged->offered);
    tdc_status status = part == TDC_STATISTICS ? tdc_statistics_write(chain, binding->synced, err)
                                               : write_whole(chain, staged->state, err);
    if (status != TDC_OK) binding->failed = true, binding->started = false;
    return status;
}

tdc_status tdc_chain_set_state(tdc_chain *chain, tdc_state_part part, const tdc_dict *state,
                               tdc_error *err)
{
    staging staged = {0};
    tdc_status status = stage(chain, part, state, &staged, err);
    if (status == TDC_OK) status = commit(chain, part, &staged, err);
    discard(&staged);
    return tdc_chain_edited(chain, TDC_EDIT_STATE, status);
}
