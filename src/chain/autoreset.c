/* What a chain remembers of a simulator that resets itself. */
#include "chain/autoreset.h"

/* Whether the last step ended an episode, which makes the next a filler. */
static tdc_value episode_over(tdc_graph *graph)
{
    return tdc_state(graph, &(tdc_state_options){"episode", "over", TDC_BOOL});
}

static tdc_value last_seen(tdc_graph *graph, const tdc_port *port)
{
    return tdc_state(graph, &(tdc_state_options){port->key, "last", port->dtype, port->shape});
}

bool tdc_graph_is_filler(const tdc_graph *graph)
{
    return graph->setup->autoreset == TDC_AUTORESET_NEXT_STEP && graph->phase == TDC_RESET &&
           graph->job != TDC_RESET;
}

tdc_value tdc_autoreset_restarting(tdc_graph *graph)
{
    bool next_step = graph->setup->autoreset == TDC_AUTORESET_NEXT_STEP;
    return next_step ? episode_over(graph) : tdc_graph_ended(graph);
}

void tdc_autoreset_remember(tdc_graph *graph)
{
    if (graph->setup->autoreset == TDC_AUTORESET_NEXT_STEP)
        tdc_state_update(episode_over(graph), tdc_graph_ended(graph));
    if (graph->setup->autoreset != TDC_AUTORESET_SAME_STEP) return;
    TDC_EACH (port, graph->binding->raw)
        if (port->role == TDC_OBSERVATION)
            tdc_state_update(last_seen(graph, port), tdc_graph_peek(graph, port->key).value);
}

tdc_value tdc_autoreset_final(tdc_graph *graph, const tdc_port *port, const tdc_call_keys *keys)
{
    for (size_t i = 0; keys->final && i < keys->final->count; i++)
        if (strcmp(keys->final->sorted[i].key, port->key) == 0)
            return tdc_describe_leaf(graph, port, keys->final->sorted[i].tensor,
                                     (int)(keys->given->count + i));
    return last_seen(graph, port);
}
