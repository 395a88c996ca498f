/* What needs the whole batch at once: a ranking, and the caller's own code with its resources. */
#include "chain/binding.h"

typedef struct tdc_resource {
    int32_t link;
    tdc_status (*create)(const void *params, void **out, tdc_error *err);
    void (*destroy)(void *resource);
    void *made;
} tdc_resource;

/* Add the stage `model`, and its outputs to `outputs`. They differ by env whatever the inputs do.
 */
static tdc_value add_batch(tdc_graph *graph, tdc_node model, tdc_value *outputs)
{
    size_t count = (size_t)model.batch.num_outputs;
    model.kind = TDC_NODE_BATCH;
    model.dtype = TDC_BOOL;
    model.batch.like = tdc_arena_copy(graph->arena, model.batch.like, count, sizeof(tdc_value));
    tdc_value stage = tdc_node_add(graph, model);
    if (!stage) return NULL;
    stage->shared = false;
    for (int32_t i = 0; i < model.batch.num_outputs; i++) {
        tdc_value like = model.batch.like[i];
        if (!like) return tdc_graph_fail(graph, "an operand is NULL");
        outputs[i] = tdc_node_add(graph, (tdc_node){.kind = TDC_NODE_RESULT,
                                                    .dtype = like->dtype,
                                                    .shape = like->shape,
                                                    .shared = !model.batch.host && like->shared,
                                                    .output = i,
                                                    TDC_NODE_ARGS(stage)});
    }
    return stage;
}

tdc_ranking tdc_rank(tdc_value flag)
{
    flag = tdc_reshape(tdc_cast(flag, TDC_BOOL), (tdc_shape){0});
    if (flag && flag->graph->triage) tdc_triage_pool(&(tdc_value){flag}, &flag);
    if (!flag) return (tdc_ranking){0};
    if (flag->kind == TDC_NODE_FULL && !flag->bits)
        return (tdc_ranking){tdc_cast(flag, TDC_I64), tdc_cast(flag, TDC_I64)};
    tdc_value like[] = {tdc_full(flag->graph, TDC_I64, flag->shape, 0),
                        tdc_node_absent(flag->graph, TDC_I64, flag->shape)};
    tdc_value outputs[2] = {0};
    add_batch(flag->graph, (tdc_node){.batch = {NULL, 2, like}, TDC_NODE_ARGS(flag)}, outputs);
    return (tdc_ranking){outputs[0], outputs[1]};
}

void tdc_host(tdc_graph *graph, const tdc_host_options *options, tdc_value *outputs)
{
    for (size_t i = 0; i < options->num_outputs; i++) outputs[i] = NULL;
    size_t count = options->num_inputs + options->num_outputs;
    if (!options->call || count < 1 || count > TDC_MAX_OPERANDS)
        tdc_graph_fail(graph, "host code needs a function, and 1 to %d inputs and outputs",
                       TDC_MAX_OPERANDS);
    for (size_t i = 0; i < count; i++) {
        tdc_value x =
            i < options->num_inputs ? options->inputs[i] : options->like[i - options->num_inputs];
        if (tdc_value_shape(x).rank == TDC_MAX_RANK)
            tdc_graph_fail(graph, "a batch for host code would have more than %d dims",
                           TDC_MAX_RANK);
    }
    tdc_host_options *kept = tdc_graph_alloc(graph, 1, sizeof *kept);
    if (!kept) return;
    *kept = *options;
    tdc_node model = {.batch = {kept, (int32_t)options->num_outputs, options->like},
                      .args = (tdc_value *)options->inputs,
                      .num_args = (int32_t)options->num_inputs};
    tdc_value stage = add_batch(graph, model, outputs);
    /* A triage runs only what its statistics need. */
    if (stage && !options->pure && !tdc_value_is_absent(stage) && graph->job != TDC_TRIAGE)
        (void)TDC_PUSH(graph->arena, graph->calls, stage);
}

void *tdc_graph_resource(tdc_graph *graph,
                         tdc_status (*create)(const void *params, void **out, tdc_error *err),
                         void (*destroy)(void *resource))
{
    if (!graph || tdc_graph_status(graph)) return NULL;
    tdc_binding *binding = graph->binding;
    TDC_EACH (known, binding->resources)
        if ((*known)->link == graph->link && (*known)->create == create) return (*known)->made;

    /* It is listed first, so that nothing can fail once it exists. */
    tdc_resource *resource = TDC_NEW(&binding->arena, tdc_resource, 1);
    graph->arena->failed |=
        !resource || TDC_PUSH(&binding->arena, binding->resources, resource) < 0;
    void *made = NULL;
    if (!resource || tdc_graph_status(graph) ||
        !tdc_graph_check(graph,
                         create(graph->setup->links.items[graph->link].params, &made, graph->err)))
        return NULL;
    *resource = (tdc_resource){graph->link, create, destroy, made};
    return made;
}

void tdc_binding_release_resources(tdc_binding *binding)
{
    for (int32_t i = binding->resources.count - 1; i >= 0; i--) {
        const tdc_resource *resource = binding->resources.items[i];
        if (resource->destroy) resource->destroy(resource->made);
    }
}
