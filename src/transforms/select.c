/* ExcludeTransform, SelectTransform and RemoveEmptySpecs: which keys go on. */
#include "transforms/groups.h"

typedef struct params {
    tdc_keys keys;
    bool inverse, keep_rewards, keep_dones;
} params;

/* The first of the sorted entries that is not before `key`. */
static size_t first_from(const tdc_entry *entries, size_t count, const char *key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (strcmp(entries[middle].key, key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* For each entry, whether it is one of `keys` or lies within one. NULL after a failure. */
static const bool *find_listed(tdc_graph *graph, const tdc_entry *entries, const tdc_keys *keys)
{
    size_t count = 0;
    while (entries[count].key) count++;
    bool *listed = tdc_graph_alloc(graph, count, sizeof *listed);
    for (size_t k = 0; listed && k < keys->count; k++) {
        const char *key = keys->items[k];
        for (size_t i = first_from(entries, count, key);
             i < count && strncmp(entries[i].key, key, strlen(key)) == 0; i++)
            listed[i] |= tdc_key_within(entries[i].key, key);
    }
    return listed;
}

/* Drop the listed keys or, with `spared`, the others that it does not vouch for. Live and going
 * forward, the simulator's actions stay whatever is asked. */
static void drop_keys(tdc_graph *graph, const params *p, tdc_entry_test *spared)
{
    bool any_role = tdc_graph_is_inverse(graph) || tdc_graph_is_offline(graph);
    const tdc_entry *entries = tdc_graph_entries(graph);
    const bool *listed = find_listed(graph, entries, &p->keys);
    for (size_t i = 0; listed && entries[i].key; i++) {
        bool goes = spared ? !listed[i] && !spared(&entries[i], p) : listed[i];
        if (goes && (any_role || entries[i].role != TDC_ACTION))
            tdc_graph_drop(graph, entries[i].key);
    }
}

static const tdc_param exclude_table[] = {
    {"excluded_keys", TDC_PARAM_KEYS, offsetof(params, keys),
     .help = "Keys or groups to drop. Those that do not exist are ignored."},
    {TDC_PARAM(BOOL, params, inverse), .help = "Drop them in the inverse instead."},
};

static void exclude(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    if (p->inverse == tdc_graph_is_inverse(graph)) drop_keys(graph, p, NULL);
}

const tdc_transform tdc_exclude_transform = {
    .name = "ExcludeTransform",
    .summary = "Drop some keys.",
    TDC_PARAMS(params, exclude_table),
    .forward = exclude,
    .inverse = exclude,
    .offline = exclude,
    .offline_inverse = exclude,
};

static const tdc_param select_table[] = {
    {"selected_keys", TDC_PARAM_KEYS, offsetof(params, keys),
     .help = "Keys or groups to keep. Those that do not exist are ignored."},
    {TDC_PARAM(BOOL, params, keep_rewards), .number = true, .help = "Keep the rewards too."},
    {TDC_PARAM(BOOL, params, keep_dones), .number = true, .help = "Keep the done flags too."},
};

static bool stays_unlisted(const tdc_entry *entry, const void *arguments)
{
    const params *p = arguments;
    /* On stored steps TorchRL knows no roles, and goes by these two names. */
    bool stored = tdc_graph_is_offline(tdc_value_graph(entry->value));
    bool reward = stored ? strcmp(entry->key, "reward") == 0 : entry->role == TDC_REWARD;
    bool flag = stored ? strcmp(entry->key, "done") == 0 : entry->role == TDC_FLAG;
    return (!stored && entry->carried) || (p->keep_rewards && reward) || (p->keep_dones && flag);
}

static void select_keys(tdc_graph *graph, const void *p)
{
    drop_keys(graph, p, stays_unlisted);
}

const tdc_transform tdc_select_transform = {
    .name = "SelectTransform",
    .summary = "Drop all but some keys, and the counts, sums, targets and primers made so far.",
    TDC_PARAMS(params, select_table),
    .forward = select_keys,
    .offline = select_keys,
};

const tdc_transform tdc_remove_empty_specs_transform = {
    .name = "RemoveEmptySpecs",
    .summary = "Drop empty groups, which every chain does with or without this.",
};
