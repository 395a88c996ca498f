/* A tap is a transform that copies every key into its state and changes none. */
#include "tdchain/taps.h"

#include <stdio.h>

#include "base/error.h"
#include "chain/saved.h"

static void keep_keys(tdc_graph *graph, const void *params)
{
    (void)params;
    for (const tdc_entry *entry = tdc_graph_entries(graph); entry->key; entry++) {
        if (entry->role == TDC_ACTION) continue;
        tdc_value value = entry->value;
        tdc_state_options copy = {entry->key, &TDC_TAP_SUFFIX[1], value->dtype, value->shape};
        tdc_state_update(tdc_state(graph, &copy), value);
    }
}

static const tdc_transform tap_transform = {
    .name = "Tap",
    .summary = "Keep a copy of every key.",
    .forward = keep_keys,
};

/* By the name's address, as an env's layers have copies of the tables. */
bool tdc_link_is_tap(const tdc_link *link)
{
    return link->transform->name == tap_transform.name;
}

tdc_status tdc_chain_add_taps(tdc_chain *chain, tdc_error *err)
{
    tdc_setup *setup;
    TDC_TRY(tdc_chain_setup(chain, &setup, err));
    if (tdc_chain_tap(chain, 0, &(tdc_tap){0}))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the chain already has taps");
    int32_t count = 2 * setup->links.count + 1;
    tdc_link *links = TDC_NEW(&setup->arena, tdc_link, count);
    if (!links) return TDC_NO_MEMORY(err);
    for (int32_t i = 0; i < count; i += 2) {
        char id[24];
        snprintf(id, sizeof id, "Tap#%d", i / 2);
        links[i] = (tdc_link){&tap_transform, .id = tdc_arena_text(&setup->arena, id)};
        if (!links[i].id) return TDC_NO_MEMORY(err);
        if (i + 1 < count) links[i + 1] = setup->links.items[i / 2];
    }
    setup->links.items = links;
    setup->links.count = setup->links.capacity = count;
    return TDC_OK;
}

bool tdc_chain_tap(const tdc_chain *chain, size_t index, tdc_tap *tap)
{
    const tdc_dict *state = tdc_chain_state(chain);
    TDC_EACH (link, chain->setup.links) {
        if (!tdc_link_is_tap(link) || index-- > 0) continue;
        *tap = (tdc_tap){.values = state ? tdc_dict_group(state, link->id) : NULL};
        if (link > chain->setup.links.items)
            *tap = (tdc_tap){link[-1].transform->name, link[-1].id, link[-1].at, tap->values};
        return true;
    }
    return false;
}
