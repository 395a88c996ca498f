/* Refusing data. A check is pointwise work like any other: it leaves the number of its message in
 * a buffer of the chain's, where the first to arrive stays until it is reported. */
#include "chain/crossing.h"

static int32_t number_message(tdc_graph *graph, const char *message)
{
    tdc_binding *binding = graph->binding;
    tdc_error full;
    /* A copy fails in its stead, to name the place, transform and key. */
    tdc_graph located = *graph;
    located.err = &full;
    tdc_graph_fail(&located, "%s", message);
    for (int32_t i = 0; i < binding->refusals.count; i++)
        if (strcmp(binding->refusals.items[i], full.message) == 0) return i + 1;
    const char *text = tdc_arena_text(&binding->arena, full.message);
    graph->arena->failed |= !text || TDC_PUSH(&binding->arena, binding->refusals, text) < 0;
    return binding->refusals.count;
}

static tdc_store *record_of(tdc_graph *graph)
{
    tdc_binding *binding = graph->binding;
    if (graph->checks) return &graph->updates.items[graph->checks - 1];
    if (!binding->refused.dtype &&
        !tdc_graph_check(graph,
                         tdc_tensor_zeros(&binding->refused, TDC_I64, TDC_SHAPE(binding->rows),
                                          graph->setup->options.device, graph->err)))
        return NULL;
    tdc_value refused = tdc_node_memory(graph, &binding->refused, 1, -1);
    graph->checks = 1 + TDC_PUSH(graph->arena, graph->updates, (tdc_store){refused, refused});
    return graph->checks ? record_of(graph) : NULL;
}

void tdc_refuse_where(tdc_value bad, const char *message)
{
    /* A triage takes envs down lanes that they are not in. */
    if (!bad || tdc_value_is_absent(bad) || bad->graph->job == TDC_TRIAGE) return;
    tdc_graph *graph = bad->graph;
    bad = tdc_cast(bad, TDC_BOOL);
    if (!bad || (bad->kind == TDC_NODE_FULL && !bad->bits)) return;
    tdc_value any =
        tdc_reduce(TDC_OP_OR, tdc_reshape(bad, TDC_SHAPE(tdc_shape_numel(&bad->shape))), 0);
    tdc_store *record = tdc_graph_status(graph) ? NULL : record_of(graph);
    if (!record || tdc_graph_status(graph)) return;
    tdc_value first = tdc_and(tdc_reshape(any, (tdc_shape){0}), tdc_not(record->value));
    record->value =
        tdc_where(first, tdc_number(graph, number_message(graph, message)), record->value);
}

/* `numbers` is the record, or its copy on the host. */
static tdc_status report(tdc_binding *binding, const int64_t *numbers, tdc_error *err)
{
    /* All are zero if the first is, and each is like the next. */
    size_t others = (size_t)(binding->rows - 1) * sizeof *numbers;
    if (!binding->rows || (!numbers[0] && memcmp(numbers, numbers + 1, others) == 0)) return TDC_OK;
    int64_t env = 0;
    while (!numbers[env]) env++;
    const char *message = binding->refusals.items[numbers[env] - 1];
    binding->failed = true;
    binding->started = false;
    TDC_TRY(tdc_state_fill(&binding->refused, 0, err));
    return TDC_FAIL(err, TDC_ERR_DATA, "%s (env %lld)", message, (long long)env);
}

tdc_status tdc_checks_report(tdc_chain *chain, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    if (binding->rehearsing || tdc_tensor_is_cuda(&binding->refused)) return TDC_OK;
    return report(binding, binding->refused.data, err);
}

tdc_status tdc_chain_wait(tdc_chain *chain, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    TDC_TRY(tdc_crossing_wait(chain, err));
    if (!binding || !tdc_tensor_is_cuda(&binding->refused)) return TDC_OK;
    tdc_tensor copy;
    TDC_TRY(tdc_tensor_clone(&binding->refused, (tdc_device){0}, &copy, err));
    tdc_status status = report(binding, copy.data, err);
    tdc_tensor_release(&copy);
    return status;
}
