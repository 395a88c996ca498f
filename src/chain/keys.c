/* The keys of a graph, as each transform finds and leaves them. */
#include "base/error.h"
#include "chain/offline.h"
#include "tensordict/dict.h"

typedef struct tdc_named {
    tdc_entry entry;
    tdc_value last_action; /* If the transform at `reader` has read it. */
    int32_t reader;
    UT_hash_handle hh;
} tdc_named;

static const tdc_entry no_entries[1];

static tdc_named *named(tdc_graph *graph, const char *key)
{
    tdc_named *found;
    HASH_FIND_STR(graph->keys, key, found);
    return found;
}

void tdc_graph_close(tdc_graph *graph)
{
    HASH_CLEAR(hh, graph->keys);
}

tdc_entry tdc_graph_peek(tdc_graph *graph, const char *key)
{
    tdc_named *found = tdc_graph_status(graph) ? NULL : named(graph, key);
    return found ? found->entry : (tdc_entry){.key = key};
}

tdc_entry tdc_graph_find(tdc_graph *graph, const char *key)
{
    graph->lookups++;
    return tdc_graph_peek(graph, key);
}

static bool is_being_read(const tdc_graph *graph, const tdc_named *slot)
{
    return slot->last_action && slot->reader == graph->link;
}

static tdc_entry observe_action(tdc_graph *graph, tdc_named *slot)
{
    if (!is_being_read(graph, slot)) slot->last_action = tdc_last_action_read(graph, &slot->entry);
    slot->reader = graph->link;
    return (tdc_entry){slot->entry.key, slot->last_action, TDC_OBSERVATION, slot->entry.writer};
}

static tdc_entry get(tdc_graph *graph, const char *key, bool action)
{
    tdc_entry entry = tdc_graph_find(graph, key);
    graph->subject = entry.value ? entry.key : NULL;
    if (entry.value && (graph->stored || (entry.role == TDC_ACTION) == action)) return entry;
    if (entry.value && !action) return observe_action(graph, named(graph, key));
    if (entry.value) {
        tdc_graph_fail(graph, "it is not an action, and only actions have an inverse");
    } else {
        tdc_hint hint = {.wanted = key};
        for (const tdc_entry *other = tdc_graph_entries(graph); other->key; other++)
            if (graph->stored || (other->role == TDC_ACTION) == action)
                tdc_hint_offer(&hint, other->key);
        tdc_graph_fail(graph, "no %s \"%s\"%s", action && !graph->stored ? "action" : "key", key,
                       tdc_hint_text(&hint));
    }
    return (tdc_entry){.key = key};
}

tdc_entry tdc_graph_get(tdc_graph *graph, const char *key)
{
    return get(graph, key, graph->phase == TDC_INVERSE);
}

void tdc_graph_put(tdc_graph *graph, const char *key, tdc_value value, tdc_role role)
{
    if (!value) tdc_graph_fail(graph, "no value was given for \"%s\"", key);
    if (tdc_graph_status(graph)) return;
    tdc_named *slot = named(graph, key);
    if (slot && !graph->stored && (slot->entry.role == TDC_ACTION) != (role == TDC_ACTION)) {
        tdc_graph_fail(graph,
                       role == TDC_ACTION
                           ? "\"%s\" is an output, so no action can take its name"
                           : "\"%s\" is an action, which only in_keys_inv can change",
                       key);
        return;
    }
    if (!slot) {
        if (!tdc_graph_check(graph, tdc_key_check(key, graph->err))) return;
        slot = TDC_NEW(graph->arena, tdc_named, 1);
        key = tdc_arena_text(graph->arena, key);
        if (!slot || !key) return;
        slot->entry.key = key;
        HASH_ADD_KEYPTR(hh, graph->keys, key, strlen(key), slot);
        graph->arena->failed |= !TDC_HASH_ADDED(slot);
    }
    slot->entry.value = value;
    slot->entry.role = role;
    slot->entry.writer = graph->link;
    slot->entry.carried = role == TDC_OBSERVATION && graph->link >= 0 &&
                          graph->setup->links.items[graph->link].transform->carries;
}

void tdc_graph_drop(tdc_graph *graph, const char *key)
{
    tdc_named *slot = named(graph, key);
    if (slot && slot->entry.role != TDC_ACTION && strcmp(key, "done") == 0)
        graph->dropped_done = slot->entry.value;
    /* Using up the last action does not take the next one away from the policy. */
    if (slot && !is_being_read(graph, slot)) HASH_DEL(graph->keys, slot);
}

void tdc_graph_unrecorded(tdc_graph *graph, const char *key)
{
    if (graph->binding->output)
        return; /* The first step graph speaks for all, and outlives them. */
    (void)TDC_PUSH(graph->arena, graph->binding->unrecorded, tdc_graph_text(graph, "%s", key));
}

bool tdc_chain_records(const tdc_chain *chain, const char *key)
{
    for (int32_t i = 0; chain->binding && i < chain->binding->unrecorded.count; i++)
        if (strcmp(chain->binding->unrecorded.items[i], key) == 0) return false;
    return true;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const tdc_entry *)a)->key, ((const tdc_entry *)b)->key);
}

const tdc_entry *tdc_graph_entries(tdc_graph *graph)
{
    size_t count = 0;
    tdc_entry *entries = tdc_graph_alloc(graph, HASH_COUNT(graph->keys) + 1, sizeof *entries);
    if (!entries) return no_entries;
    for (const tdc_named *slot = graph->keys; slot; slot = slot->hh.next)
        entries[count++] = slot->entry;
    qsort(entries, count, sizeof *entries, by_key);
    return entries;
}

tdc_keys tdc_graph_keys(tdc_graph *graph, tdc_entry_test *test, const void *context)
{
    size_t count = 0;
    const char **items = tdc_graph_alloc(graph, HASH_COUNT(graph->keys), sizeof *items);
    for (const tdc_entry *entry = tdc_graph_entries(graph); items && entry->key; entry++)
        if (test(entry, context)) items[count++] = entry->key;
    return (tdc_keys){items, count, true};
}

const tdc_entry *tdc_graph_simulator_actions(tdc_graph *graph)
{
    const tdc_entry *actions =
        graph->stored ? tdc_offline_actions(graph) : graph->binding->actions_before[graph->link];
    return actions ? actions : no_entries;
}

tdc_keys tdc_graph_out_keys(tdc_graph *graph, const tdc_keys *in, const tdc_keys *out)
{
    if (!out->given) return *in;
    if (out->count == in->count) return *out;
    graph->subject = NULL;
    tdc_graph_fail(graph, "%zu keys to read need as many to write, not %zu", in->count, out->count);
    return *in;
}

static void map_each(tdc_graph *graph, const tdc_keys *from, const tdc_keys *to, bool actions,
                     tdc_map *map, const void *params)
{
    for (size_t i = 0; i < from->count; i++) {
        if (!actions && tdc_mode_skips_key(graph, from->items[i], to->items[i])) continue;
        tdc_entry entry = get(graph, from->items[i], actions);
        if (!entry.value) return;
        tdc_value mapped = map(entry.value, entry.key, params);
        /* An action exists on one side of a transform under one name. */
        if (actions && !graph->stored) {
            named(graph, entry.key)->last_action = NULL;
            tdc_graph_drop(graph, entry.key);
        }
        tdc_graph_put(graph, to->items[i], mapped, entry.role);
    }
}

void tdc_graph_map(tdc_graph *graph, const tdc_key_map *keys, tdc_map *map, const void *params)
{
    tdc_keys policy = tdc_graph_out_keys(graph, &keys->in_keys_inv, &keys->out_keys_inv);
    if (graph->phase == TDC_INVERSE) {
        map_each(graph, &policy, &keys->in_keys_inv, true, map, params);
        return;
    }
    tdc_keys out = tdc_graph_out_keys(graph, &keys->in_keys, &keys->out_keys);
    map_each(graph, &keys->in_keys, &out, false, map, params);
    /* A chain that is bound without actions has no inverse to describe. */
    if (graph->binding->commands.count)
        map_each(graph, &keys->in_keys_inv, &policy, true, map, params);
}

const char *tdc_graph_sibling(tdc_graph *graph, const char *key, const char *name)
{
    return tdc_graph_text(graph, "%.*s%s", (int)(tdc_key_name(key) - key), key, name);
}
