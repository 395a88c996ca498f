/* One segment of a chain on stored steps. The rows are the envs, and time is the first dim of every
 * value, so that work along time stays within a row. */
#include "base/error.h"
#include "chain/offline.h"
#include "kernels/strides.h"
#include "tdchain/dict_ops.h"
#include "tensordict/dict.h"
#include "tensordict/tensor.h"

enum { MAX_PLANS = 32 };

/* A key that the segment sets: to a leaf of the batch, or else to a tensor that the plan writes. */
typedef struct result {
    const char *key;
    int32_t input;
    tdc_tensor tensor; /* The memory of the last call, which serves again once it is given up. */
} result;

typedef struct tdc_offline_plan {
    tdc_segment segment;
    tdc_plan *plan;
    tdc_stored stored;
    TDC_VECTOR(result) results;
    TDC_VECTOR(const char *) dropped;
    /* For each leaf: what the plan is given, and its copy if it cannot be read where it is. */
    tdc_leaf *leaves;
    tdc_tensor *copies;
    size_t num_leaves;
    tdc_tensor refused; /* Stands in for the binding's, since it has a row for each env. */
    struct tdc_offline_plan *next;
} offline_plan;

static void destroy(const tdc_offline *offline, offline_plan *list)
{
    for (offline_plan *p = list; p; p = list) {
        list = p->next;
        TDC_EACH (r, p->results) tdc_tensor_release(&r->tensor);
        for (size_t i = 0; p->copies && i < p->num_leaves; i++) tdc_tensor_release(&p->copies[i]);
        tdc_tensor_release(&p->refused);
        tdc_plan_destroy(&offline->view, p->plan);
        free(p);
    }
}

void tdc_offline_drop_plans(tdc_offline *offline)
{
    destroy(offline, offline->plans);
    offline->plans = NULL;
}

/* ---- Describing ---- */

static bool has_even_envs(const tdc_tensor *tensor, const tdc_binding *binding)
{
    return tdc_strides_reshape(&binding->batch_size, tensor->strides, &TDC_SHAPE(binding->rows),
                               &(int64_t){0});
}

static void read_leaf(offline_plan *p, const tdc_leaf *leaf, int input)
{
    tdc_graph *graph = &p->plan->graph;
    const tdc_tensor *tensor = leaf->tensor;
    int rank = graph->binding->batch_size.rank;
    const tdc_declaration *declared = tdc_offline_declaration(graph->setup, leaf->key);
    tdc_port port = {
        leaf->key, declared && declared->has_role ? declared->role : tdc_role_of_name(leaf->key),
        tensor->dtype, tdc_shape_part(&tensor->shape, rank, tensor->shape.rank - rank)};
    if (!has_even_envs(tensor, graph->binding)) {
        tdc_graph_check(graph, tdc_tensor_zeros(&p->copies[input], tensor->dtype, tensor->shape,
                                                tensor->device, graph->err));
        tensor = &p->copies[input];
    }
    tdc_graph_put(graph, port.key, tdc_describe_leaf(graph, &port, tensor, input), port.role);
    (void)TDC_PUSH(graph->arena, graph->binding->raw, port);
}

static void describe_link(tdc_graph *graph, int32_t index)
{
    const tdc_link *link = &graph->setup->links.items[index];
    const tdc_transform *transform = link->transform;
    bool inverse = graph->phase == TDC_INVERSE;
    tdc_describe *describe = inverse ? transform->offline_inverse : transform->offline;
    bool live_only =
        inverse ? transform->inverse != NULL : transform->forward && !transform->offline_inverse;
    graph->link = index;
    graph->subject = NULL;
    if (tdc_graph_status(graph) || tdc_mode_skips_link(graph)) return;
    if (describe)
        describe(graph, link->params);
    else if (live_only || transform->drive)
        tdc_graph_fail(graph, "it needs a live environment, and cannot work on stored steps");
    else if (transform->map)
        tdc_graph_map(graph, link->params, transform->map, link->params);
}

static void describe_links(tdc_graph *graph, const tdc_segment *segment)
{
    graph->link = segment->first;
    if (segment->describe)
        segment->describe(graph, graph->setup->links.items[segment->first].params);
    for (int32_t i = 0; !segment->describe && i < segment->count; i++)
        describe_link(graph, segment->first + (segment->inverse ? segment->count - 1 - i : i));
}

/* A tensor for `value` with no memory yet. */
static tdc_tensor lay_out(const offline_plan *p, tdc_value value)
{
    tdc_graph *graph = value->graph;
    const tdc_shape *envs = &graph->binding->batch_size;
    tdc_tensor tensor = {.dtype = value->dtype, .device = graph->setup->options.device};
    if (!value->shape.rank || value->shape.dims[0] != p->stored.steps)
        tdc_graph_fail(graph, "the shape %s does not start with the %lld steps",
                       tdc_shape_label(&value->shape).text, (long long)p->stored.steps);
    else if (!tdc_shape_join(envs, &value->shape, &tensor.shape))
        tdc_graph_fail(graph, "it would have more than %d dims", TDC_MAX_RANK);
    if (tdc_graph_status(graph)) return (tdc_tensor){0};
    tdc_strides_dense(&tensor.shape, 1, tensor.strides);
    if (p->segment.time_major) {
        int64_t step = tensor.strides[envs->rank];
        tdc_strides_dense(envs, step, tensor.strides);
        tensor.strides[envs->rank] = step * graph->binding->rows;
    }
    tdc_tensor_refresh(&tensor);
    return tensor;
}

/* Fresh memory, unless nobody else holds the last. Faulting in new pages costs more than most
 * transforms do. */
static tdc_status provide(tdc_tensor *tensor, tdc_error *err)
{
    if (tdc_tensor_is_sole_owner(tensor)) return TDC_OK;
    tdc_tensor fresh, old = *tensor;
    TDC_TRY(tdc_tensor_to_fill(&fresh, old.dtype, old.shape, old.device, err));
    tensor->data = fresh.data;
    tensor->owner = fresh.owner;
    tdc_tensor_release(&old);
    return TDC_OK;
}

static void store_results(offline_plan *p, const tdc_flat *flat)
{
    tdc_graph *graph = &p->plan->graph;
    for (const tdc_entry *entry = tdc_graph_entries(graph); entry->key; entry++) {
        tdc_value value = entry->value;
        bool is_leaf = value->kind == TDC_NODE_MEMORY && !value->memory.slot;
        result r = {entry->key, is_leaf ? value->memory.buffer.input : -1};
        if (r.input >= 0 && strcmp(flat->sorted[r.input].key, r.key) == 0) continue;
        graph->link = entry->writer;
        graph->subject = entry->key;
        if (r.input < 0) r.tensor = lay_out(p, value);
        (void)TDC_PUSH(graph->arena, p->results, r);
    }
    graph->link = -1;
    graph->subject = NULL;
    /* Only now have the tensors the addresses that the plan keeps. */
    TDC_EACH (r, p->results)
        if (r->input < 0 && !tdc_graph_status(graph) &&
            tdc_graph_check(graph, provide(&r->tensor, graph->err)))
            tdc_describe_store(graph, &r->tensor, tdc_graph_peek(graph, r->key).value);
    for (size_t i = 0; i < flat->count; i++)
        if (!tdc_graph_peek(graph, flat->sorted[i].key).value)
            (void)TDC_PUSH(graph->arena, p->dropped,
                           tdc_graph_text(graph, "%s", flat->sorted[i].key));
}

static bool reads_input(const tdc_program *program, size_t input)
{
    for (const tdc_buffer *b = program->buffers; b < program->buffers + program->num_buffers; b++)
        if (b->kind == TDC_BUFFER_INPUT && b->input == (int32_t)input) return true;
    return false;
}

static tdc_status build(tdc_offline *offline, offline_plan *p, const tdc_dict *batch,
                        const tdc_flat *flat, tdc_error *err)
{
    tdc_binding *binding = &offline->binding;
    const tdc_shape *size = tdc_dict_batch_size(batch);
    binding->batch_size = tdc_shape_part(size, 0, size->rank - 1);
    binding->rows = tdc_shape_numel(&binding->batch_size);
    binding->raw = (tdc_ports){0};
    p->stored = (tdc_stored){batch, size->dims[size->rank - 1]};
    p->plan = tdc_plan_start(&offline->view, p->segment.inverse ? TDC_INVERSE : TDC_STEP, err);
    if (!p->plan) return TDC_NO_MEMORY(err);
    p->plan->layout = flat->layout;

    tdc_graph *graph = &p->plan->graph;
    graph->stored = &p->stored;
    p->num_leaves = flat->count;
    p->leaves = TDC_NEW(graph->arena, tdc_leaf, flat->count);
    p->copies = TDC_NEW(graph->arena, tdc_tensor, flat->count);
    for (size_t i = 0; i < flat->count && !tdc_graph_status(graph); i++)
        read_leaf(p, &flat->sorted[i], (int)i);
    describe_links(graph, &p->segment);
    store_results(p, flat);
    TDC_TRY(tdc_plan_compile(&offline->view, p->plan, err));
    for (size_t i = 0; i < flat->count; i++)
        if (!reads_input(&p->plan->program, i)) tdc_tensor_release(&p->copies[i]);
    return TDC_OK;
}

/* ---- The cache ---- */

static tdc_status make_plan(tdc_offline *offline, const tdc_segment *segment, const tdc_dict *batch,
                            const tdc_flat *flat, offline_plan **out, tdc_error *err)
{
    tdc_binding *binding = &offline->binding;
    offline_plan *p = calloc(1, sizeof *p);
    if (!p) return TDC_NO_MEMORY(err);
    p->segment = *segment;
    size_t known = HASH_COUNT(binding->slots);
    binding->refused = (tdc_tensor){0};
    tdc_status status = build(offline, p, batch, flat, err);
    p->refused = binding->refused;
    tdc_slot *added = binding->slots;
    while (known--) added = added->hh.next;
    if (status == TDC_OK) status = tdc_offline_load(offline, added, err);
    if (status != TDC_OK) {
        destroy(offline, p);
        tdc_offline_drop_slots(offline, added);
        return status;
    }
    binding->counters.plans++;
    binding->counters.lookups += p->plan->graph.lookups;
    binding->counters.stages += p->plan->program.num_stages;
    *out = p;
    return TDC_OK;
}

static bool same_segment(const tdc_segment *a, const tdc_segment *b)
{
    return a->first == b->first && a->count == b->count && a->inverse == b->inverse &&
           a->time_major == b->time_major && a->describe == b->describe;
}

/* Put the plan first in the list. */
static tdc_status select_plan(tdc_offline *offline, const tdc_segment *segment,
                              const tdc_dict *batch, const tdc_flat *flat, tdc_error *err)
{
    offline_plan **link = &offline->plans, *p;
    for (int place = 1; (p = *link); link = &p->next, place++) {
        if (tdc_layout_equal(p->plan->layout, flat->layout) && same_segment(&p->segment, segment) &&
            p->plan->mode == offline->view.setup.options.mode)
            break;
        if (place < MAX_PLANS) continue;
        destroy(offline, p);
        p = *link = NULL;
        break;
    }
    if (p)
        *link = p->next;
    else
        TDC_TRY(make_plan(offline, segment, batch, flat, &p, err));
    p->next = offline->plans;
    offline->plans = p;
    return TDC_OK;
}

tdc_status tdc_offline_describe(tdc_offline *offline, const tdc_segment *segment,
                                const tdc_dict *batch, const tdc_graph **graph, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(batch, &flat, err));
    TDC_TRY(select_plan(offline, segment, batch, flat, err));
    *graph = &offline->plans->plan->graph;
    return TDC_OK;
}

/* ---- Running ---- */

/* Remove a leaf, and the groups that it leaves empty, whose names may be wanted for leaves. */
static void remove_leaf(tdc_dict *dict, const char *key)
{
    char path[TDC_MAX_KEY_BYTES + 1];
    memcpy(path, key, strlen(key) + 1);
    tdc_dict_remove(dict, path);
    for (char *dot; (dot = strrchr(path, '.'));) {
        *dot = '\0';
        if (!tdc_dict_next(tdc_dict_group(dict, path), NULL)) tdc_dict_remove(dict, path);
    }
}

static tdc_status assemble(offline_plan *p, const tdc_dict *batch, const tdc_flat *flat,
                           tdc_dict **out, tdc_error *err)
{
    TDC_TRY(tdc_dict_share(batch, out, err));
    TDC_EACH (key, p->dropped) remove_leaf(*out, *key);
    TDC_EACH (r, p->results) {
        if (r->input < 0) TDC_TRY(provide(&r->tensor, err));
        TDC_TRY(tdc_dict_set(*out, r->key,
                             r->input < 0 ? &r->tensor : flat->sorted[r->input].tensor, err));
    }
    return TDC_OK;
}

static tdc_status execute(tdc_chain *chain, offline_plan *p, const tdc_flat *flat, tdc_error *err)
{
    for (size_t i = 0; i < flat->count; i++) {
        p->leaves[i] = flat->sorted[i];
        if (!p->copies[i].data) continue;
        TDC_TRY(tdc_tensor_copy(&p->copies[i], p->leaves[i].tensor, err));
        p->leaves[i].tensor = &p->copies[i];
    }
    chain->binding->refused = p->refused;
    chain->binding->rows = p->plan->program.rows;
    chain->backend->rebind(p->plan->executable);
    TDC_TRY(chain->backend->run(p->plan->executable, p->leaves, NULL, err));
    if (p->plan->graph.checks) TDC_TRY(tdc_checks_report(chain, err));
    return tdc_chain_wait(chain, err);
}

tdc_status tdc_offline_run(tdc_offline *offline, const tdc_segment *segment, const tdc_dict *batch,
                           tdc_dict **out, tdc_error *err)
{
    *out = NULL;
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(batch, &flat, err));
    TDC_TRY(select_plan(offline, segment, batch, flat, err));
    /* The result comes first, so that a lack of memory changes no statistics. */
    tdc_status status = assemble(offline->plans, batch, flat, out, err);
    if (status == TDC_OK) status = execute(&offline->view, offline->plans, flat, err);
    return tdc_dict_settle(status, out);
}

/* ---- What a description may ask ---- */

bool tdc_graph_is_offline(const tdc_graph *graph)
{
    return graph && graph->stored;
}

int64_t tdc_graph_steps(const tdc_graph *graph)
{
    return tdc_graph_is_offline(graph) ? graph->stored->steps : 1;
}

tdc_shape tdc_step_shape(tdc_value x)
{
    if (!x || !x->graph->stored || !x->shape.rank) return tdc_value_shape(x);
    return tdc_shape_part(&x->shape, 1, x->shape.rank - 1);
}

tdc_value tdc_every_step(tdc_value x)
{
    if (!x || !x->graph->stored) return x;
    x = tdc_unsqueeze(x, 0);
    tdc_shape shape = tdc_value_shape(x);
    shape.dims[0] = tdc_graph_steps(tdc_value_graph(x));
    return tdc_broadcast(x, shape);
}
