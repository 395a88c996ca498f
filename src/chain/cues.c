/* State that a chain shares with the driver and with the layers above it. */
#include "chain/cues.h"

#include "base/error.h"
#include "tensordict/tensor.h"

#define CUE_GROUP "drive"

static const tdc_state_options cues[TDC_CUE_COUNT] = {
    [TDC_CUE_NEXT] = {CUE_GROUP, "next", TDC_U8, .initial = TDC_MOVE_NONE},
    [TDC_CUE_ON_STEP] = {CUE_GROUP, "on_step", TDC_U8, .initial = TDC_MOVE_STEP},
    [TDC_CUE_ON_RESET] = {CUE_GROUP, "on_reset", TDC_U8, .initial = TDC_MOVE_RESET},
    [TDC_CUE_RESETTING] = {CUE_GROUP, "resetting", TDC_BOOL},
    [TDC_CUE_MOVES] = {CUE_GROUP, "moves", TDC_I64},
    [TDC_CUE_SAMPLE] = {CUE_GROUP, "sample", TDC_BOOL},
};

static tdc_slot *find(const tdc_binding *binding, int32_t link, const tdc_state_options *wanted)
{
    tdc_label name = tdc_label_of(".%s.%s", wanted->key, wanted->field);
    for (tdc_slot *slot = binding->slots; slot; slot = slot->hh.next)
        if (slot->link == link && strcmp(strchr(slot->path, '.'), name.text) == 0) return slot;
    return NULL;
}

const tdc_tensor *tdc_binding_cue(const tdc_binding *binding, int32_t link, tdc_cue cue)
{
    const tdc_slot *slot = find(binding, link, &cues[cue]);
    return slot ? slot->tensor : NULL;
}

const tdc_tensor *tdc_binding_random(const tdc_binding *binding, int32_t link, const char *field)
{
    const tdc_slot *slot = find(binding, link, &(tdc_state_options){CUE_GROUP, field});
    return slot ? slot->tensor : NULL;
}

tdc_value tdc_graph_cue(tdc_graph *graph, tdc_cue cue)
{
    if (!graph) return NULL;
    if (cue >= TDC_CUE_COUNT) return tdc_graph_fail(graph, "%d is not a cue", (int)cue);
    /* For its states alone, from which the driver samples. */
    if (cue == TDC_CUE_SAMPLE) tdc_random(graph, TDC_UNIFORM, (tdc_shape){0}, CUE_GROUP);
    tdc_value value = tdc_state(graph, &cues[cue]);
    if (value) find(graph->binding, graph->link, &cues[cue])->foreign = true;
    return value;
}

tdc_status tdc_binding_inherit(tdc_binding *binding, const tdc_binding *below, tdc_error *err)
{
    TDC_EACH_SLOT (from, below) {
        tdc_slot *slot = tdc_arena_copy(&binding->arena, from, 1, sizeof *from);
        if (!slot) return TDC_NO_MEMORY(err);
        TDC_TRY(tdc_dict_set(binding->state, slot->path, from->tensor, err));
        slot->tensor = tdc_dict_get(binding->state, slot->path);
        slot->last_graph = 0;
        slot->foreign = true;
        HASH_ADD_KEYPTR(hh, binding->slots, slot->path, strlen(slot->path), slot);
        if (!TDC_HASH_ADDED(slot)) return TDC_NO_MEMORY(err);
    }
    return TDC_OK;
}
