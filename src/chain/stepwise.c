/* Whether a plan for stored steps treats each step alone. Time is the first dim of every value that
 * comes from the batch, and whatever is not known to leave that dim as it is counts against. */
#include "chain/offline.h"

static bool keeps_first_dim(const tdc_axes *axes, int rank)
{
    for (int d = 1; d < rank; d++)
        if (axes->source[d] == 0 && axes->step[d]) return false;
    return axes->source[0] == 0 && axes->step[0] == 1 && axes->start[0] == 0;
}

/* For a node that is computed from the batch. */
static bool keeps_time(tdc_value node, int64_t steps)
{
    if (!node->shape.rank || node->shape.dims[0] != steps) return false;
    switch (node->kind) {
    case TDC_NODE_MEMORY:
    case TDC_NODE_MAP:
    case TDC_NODE_RESHAPE: return true;
    case TDC_NODE_VIEW: return keeps_first_dim(&node->axes, node->shape.rank);
    case TDC_NODE_CONCAT:
    case TDC_NODE_FILTER:
    case TDC_NODE_REDUCE:
    case TDC_NODE_GATHER: return node->along.dim != 0;
    default: return false;
    }
}

/* For any other. An array that is as long as time may count the steps. */
static bool is_timeless(tdc_value node, int64_t steps)
{
    if (node->kind == TDC_NODE_BATCH) return false;
    return node->kind != TDC_NODE_ARRAY || tdc_shape_numel(&node->shape) % steps != 0;
}

bool tdc_graph_is_stepwise(const tdc_graph *graph)
{
    int64_t steps = graph->stored->steps;
    if (steps < 2 || graph->updates.count || graph->calls.count) return false;
    bool *timed = calloc((size_t)graph->nodes.count + 1, sizeof *timed), alone = timed;
    for (int32_t id = 0; alone && id < graph->nodes.count; id++) {
        tdc_value node = graph->nodes.items[id];
        timed[id] = node->kind == TDC_NODE_MEMORY && node->memory.buffer.kind == TDC_BUFFER_INPUT;
        for (int32_t i = 0; i < node->num_args; i++) timed[id] |= timed[node->args[i]->id];
        alone = (timed[id] ? keeps_time : is_timeless)(node, steps);
    }
    free(timed);
    return alone;
}
