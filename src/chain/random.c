/* Random numbers. Each is a pure function of two states of its env: a stream, which follows from
 * the seed, and a place in that stream. */
#include "chain/offline.h"
#include "kernels/derive.h"

/* The phases of a call draw from places this far apart, so a triage sees what each will get. */
#define PHASE_DISTANCE 0x1p60

static tdc_status fill_streams(const tdc_slot *slot, const tdc_chain_options *options,
                               tdc_error *err)
{
    uint64_t key = tdc_derive_text(options->seed, slot->path);
    tdc_tensor streams;
    TDC_TRY(tdc_tensor_zeros(&streams, TDC_I64, slot->tensor->shape, (tdc_device){0}, err));
    for (int64_t env = 0; env < streams.numel; env++)
        ((uint64_t *)streams.data)[env] =
            tdc_derive(key, (uint64_t)options->first_env + (uint64_t)env);
    tdc_status status = tdc_tensor_copy(slot->tensor, &streams, err);
    tdc_tensor_release(&streams);
    return status;
}

static tdc_status restart_streams(const tdc_binding *binding, const tdc_chain_options *options,
                                  tdc_error *err)
{
    TDC_TRY(tdc_device_wait(options->device, options->stream, err));
    TDC_EACH_SLOT (slot, binding) {
        if (slot->streams) TDC_TRY(fill_streams(slot, options, err));
        if (slot->follows_seed) TDC_TRY(tdc_state_fill(slot->tensor, 0, err));
    }
    return TDC_OK;
}

tdc_status tdc_chain_seed(tdc_chain *chain, uint64_t seed, tdc_error *err)
{
    tdc_chain_options *options = &chain->setup.options;
    options->seed = seed;
    if (chain->offline) {
        TDC_EACH (carry, chain->offline->carries) carry->draws = 0;
        TDC_TRY(restart_streams(&chain->offline->binding, options, err));
    }
    if (!chain->binding) return TDC_OK;
    return tdc_chain_edited(chain, TDC_EDIT_SEED, restart_streams(chain->binding, options, err));
}

tdc_value tdc_random(tdc_graph *graph, tdc_distribution distribution, tdc_shape shape,
                     const char *key)
{
    if (distribution > TDC_NORMAL)
        return tdc_graph_fail(graph, "%d is not a distribution", (int)distribution);
    /* Stored steps have no lasting envs, so theirs take turns in one stream. */
    bool stored = tdc_graph_is_offline(graph);
    if (stored) key = tdc_graph_text(graph, "stored.%s", key);
    tdc_value stream =
        tdc_state(graph, &(tdc_state_options){key, "stream", TDC_I64, .shared = stored});
    tdc_value draws = tdc_state(
        graph, &(tdc_state_options){key, "draws", TDC_I64, .shared = stored, .follows_seed = true});
    tdc_value streams = tdc_broadcast(stream, shape);
    if (!streams || !draws) return NULL;
    tdc_slot *slot = stream->memory.slot;
    if (!slot->streams &&
        !tdc_graph_check(graph, fill_streams(slot, &graph->setup->options, graph->err)))
        return NULL;
    slot->streams = draws->memory.slot->draws = true;

    int64_t count = tdc_shape_numel(&shape);
    tdc_value offsets = tdc_reshape(tdc_iota(graph, count), shape);
    tdc_value first = graph->phase == TDC_STEP
                          ? draws
                          : tdc_add(draws, tdc_number(graph, (int)graph->phase * PHASE_DISTANCE));
    if (stored) {
        tdc_value env = tdc_rank(tdc_number(graph, true)).before;
        first = tdc_add(first, tdc_mul(env, tdc_number(graph, (double)count)));
        count *= graph->binding->rows;
    }
    tdc_value args[] = {tdc_add(first, offsets), streams};
    tdc_state_update(draws, tdc_add(draws, tdc_number(graph, (double)count)));
    if (!args[0]) return NULL;
    return tdc_node_map(distribution == TDC_NORMAL ? TDC_OP_NORMAL : TDC_OP_UNIFORM, TDC_F32, args,
                        2);
}
