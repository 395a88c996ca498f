/* What transforms remember between calls. */
#include "chain/offline.h"
#include "chain/tally.h"
#include "kernels/strides.h"
#include "tensordict/tensor.h"

tdc_status tdc_state_fill(const tdc_tensor *tensor, double number, tdc_error *err)
{
    tdc_memory memory = {&number, TDC_F64, tensor->shape, .strides.rank = tensor->shape.rank};
    tdc_tensor everywhere;
    TDC_TRY(tdc_tensor_wrap(&everywhere, &memory, err));
    return tdc_tensor_copy(tensor, &everywhere, err);
}

static tdc_slot *add_slot(tdc_graph *graph, const char *path, const tdc_state_options *options,
                          const tdc_shape *shape)
{
    tdc_binding *binding = graph->binding;
    if (!tdc_graph_check(graph, tdc_dict_zeros(binding->state, path, options->dtype, *shape,
                                               graph->setup->options.device, graph->err)))
        return NULL;
    const tdc_tensor *tensor = tdc_dict_get(binding->state, path);
    if (options->initial != 0 &&
        !tdc_graph_check(graph, tdc_state_fill(tensor, options->initial, graph->err)))
        return NULL;

    tdc_slot *slot = TDC_NEW(&binding->arena, tdc_slot, 1);
    path = tdc_arena_text(&binding->arena, path);
    if (slot && path) {
        *slot = (tdc_slot){.path = path, .link = graph->link, .tensor = tensor};
        slot->shared = options->shared;
        slot->statistic = options->statistic;
        slot->follows_seed = options->follows_seed;
        slot->initial = options->initial;
        slot->fading = options->fading;
        HASH_ADD_KEYPTR(hh, binding->slots, path, strlen(path), slot);
        if (TDC_HASH_ADDED(slot)) return slot;
    }
    graph->arena->failed = true;
    return NULL;
}

/* A transform's state goes by its id, or else by its name, numbered if another transform of that
 * name keeps the same state for the same key. */
static tdc_slot *slot_for(tdc_graph *graph, const tdc_state_options *options,
                          const tdc_shape *shape)
{
    const tdc_link *link = graph->link < 0 ? NULL : &graph->setup->links.items[graph->link];
    const char *id = !link ? "autoreset" : link->id ? link->id : link->transform->name;
    for (int nth = 1;; nth++) {
        const char *number = nth > 1 ? tdc_graph_text(graph, "#%d", nth) : "";
        const char *path = TDC_JOIN(graph, id, number, ".", options->key, ".", options->field);
        if (tdc_graph_status(graph)) return NULL;
        tdc_slot *slot;
        HASH_FIND_STR(graph->binding->slots, path, slot);
        if (!slot) return add_slot(graph, path, options, shape);
        if (slot->link == graph->link) return slot;
    }
}

tdc_value tdc_state(tdc_graph *graph, const tdc_state_options *options)
{
    if (!graph || tdc_graph_status(graph)) return NULL;
    tdc_shape rows = {.rank = !options->shared, .dims = {graph->binding->rows}}, shape;
    if (!tdc_shape_join(&rows, &options->shape, &shape))
        return tdc_graph_fail(graph, "its state would have more than %d dims", TDC_MAX_RANK);
    tdc_state_options named = *options;
    if (graph->stored) named.key = tdc_offline_state_key(graph, options);
    tdc_slot *slot = named.key ? slot_for(graph, &named, &shape) : NULL;
    if (!slot) return NULL;
    bool only_read = graph->stored && graph->setup->options.mode != TDC_TRAIN;
    if (slot->last_graph == graph->binding->graphs && !only_read)
        return tdc_graph_fail(graph, "the key is listed twice");
    if (slot->tensor->dtype != options->dtype || !tdc_shape_equal(&slot->tensor->shape, &shape))
        return tdc_graph_fail(graph, "the state \"%s\" differs between phases", slot->path);
    /* The lanes of a triage share one value, so that the planner sees who reads it and when. */
    bool known = slot->last_graph >= graph->serial;
    slot->last_graph = graph->binding->graphs;
    if (known) return slot->value;

    tdc_value state = slot->value = tdc_node_memory(graph, slot->tensor, rows.rank, -1);
    if (!state) return NULL;
    state->memory.slot = slot;
    if (options->shared) {
        state->shared = state->memory.buffer.shared = true;
        state->memory.access.row_stride = 0;
    }
    return state;
}

/* Whether this graph leaves `state` as it is. */
static bool is_held(const tdc_graph *graph, tdc_value state)
{
    const tdc_slot *slot = state->memory.slot;
    if (slot->statistic && graph->setup->options.mode != TDC_TRAIN) return true;
    /* A final observation gives way to the first one, which the restart counts. */
    if (!state->shared)
        return graph->job == TDC_FINISH && (slot->statistic || slot->draws) && slot->reset_updates;
    if (graph->job == TDC_TRIAGE) return graph->phase == TDC_RESET;
    return graph->setup->autoreset && graph->job != TDC_RESET && graph->job != TDC_INVERSE;
}

/* What `state` will hold after the updates so far. */
static tdc_value latest(const tdc_graph *graph, tdc_value state)
{
    TDC_EACH (update, graph->updates)
        if (update->to == state) return update->value;
    return state;
}

tdc_value tdc_state_update(tdc_value state, tdc_value next)
{
    if (!state || !next) return NULL;
    tdc_graph *graph = state->graph;
    if (state->kind != TDC_NODE_MEMORY || !state->memory.slot)
        return tdc_graph_fail(graph, "only a value from tdc_state can be updated");
    next = tdc_broadcast(tdc_cast(next, state->dtype), state->shape);
    if (!next || next == state || tdc_value_is_absent(next)) return next;
    if (state->shared && !next->shared)
        return tdc_graph_fail(graph, "a shared state cannot take a value that differs by env");
    state->memory.slot->reset_updates |= graph->phase == TDC_RESET;
    if (is_held(graph, state)) return latest(graph, state);
    if (graph->job == TDC_TRIAGE && !state->shared) return next;
    return TDC_PUSH(graph->arena, graph->updates, (tdc_store){state, next}) < 0 ? NULL : next;
}

tdc_tally_states tdc_state_tally(tdc_graph *graph, const tdc_state_options *options)
{
    const double initial[TDC_TALLY_FIELDS] = {
        [TDC_TALLY_WEIGHT] = options->initial, [TDC_TALLY_VARIANCE] = options->initial > 0};
    tdc_value states[TDC_TALLY_FIELDS];
    for (int i = 0; i < TDC_TALLY_FIELDS; i++)
        states[i] =
            tdc_state(graph, &(tdc_state_options){options->key, tdc_tally_fields[i].name,
                                                  tdc_tally_fields[i].dtype, options->shape,
                                                  initial[i], options->shared, .statistic = true,
                                                  .fading = options->fading});
    return (tdc_tally_states){states[0], states[1], states[2], states[3], states[4]};
}

tdc_value tdc_standardise(tdc_value x, double decay, double least, const char *key)
{
    if (!x) return NULL;
    tdc_graph *graph = x->graph;
    if (!(decay >= 0 && decay <= 1)) return tdc_graph_fail(graph, "a decay is from 0 to 1");
    tdc_tally_states tally = tdc_state_tally(
        graph, &(tdc_state_options){key, .shape = tdc_step_shape(x), .fading = 1 - decay});
    x = tdc_cast(x, x->dtype == TDC_F64 ? TDC_F64 : TDC_F32);
    if (tdc_graph_status(graph)) return NULL;
    tdc_value args[] = {x, tally.count, tally.skipped, tally.weight, tally.mean, tally.variance};
    bool present = !tdc_value_is_absent(x);
    for (size_t i = 1; present && i < TDC_COUNTOF(args); i++)
        args[i]->memory.slot->reset_updates |= graph->phase == TDC_RESET;

    bool learns = !is_held(graph, tally.mean);
    tdc_node node = {.kind = TDC_NODE_STANDARDISE,
                     .dtype = x->dtype,
                     .shape = x->shape,
                     .args = args,
                     .num_args = TDC_COUNTOF(args)};
    node.standardise.rule = (tdc_learning){decay < 1 ? 1 - decay : 1, decay, least};
    node.standardise.learns = learns;
    node.standardise.keeps = learns && graph->job != TDC_TRIAGE;
    tdc_value score = tdc_node_add(graph, node);
    if (score && present && node.standardise.keeps)
        (void)TDC_PUSH(graph->arena, graph->calls, score);
    return score;
}

/* `count` copies of `x` along a new first dim. */
static tdc_value repeated(tdc_value x, int64_t count)
{
    x = tdc_unsqueeze(x, 0);
    tdc_shape shape = tdc_value_shape(x);
    shape.dims[0] = count;
    return tdc_broadcast(x, shape);
}

static tdc_value copy_of(tdc_value x)
{
    return tdc_node_add(x->graph, (tdc_node){.kind = TDC_NODE_MAP,
                                             .dtype = x->dtype,
                                             .shape = x->shape,
                                             .op = TDC_OP_MOVE,
                                             TDC_NODE_ARGS(x)});
}

/* The oldest `shown` of the last `length` frames, which is one or all. */
static tdc_value remember(tdc_value frame, tdc_value padding, int64_t length, int64_t shown,
                          const char *key)
{
    if (!frame || !padding) return NULL;
    tdc_graph *graph = frame->graph;
    if (length < 1) return tdc_graph_fail(graph, "a history has at least one frame");
    if (length == 1) return tdc_unsqueeze(frame, 0);

    padding = tdc_broadcast(tdc_cast(padding, frame->dtype), frame->shape);
    tdc_value older = repeated(padding, length - 1);
    tdc_value ring =
        tdc_state(graph, &(tdc_state_options){key, "frames", frame->dtype, tdc_value_shape(older)});
    tdc_value head = tdc_state(graph, &(tdc_state_options){key, "head", TDC_I64});
    if (!ring || !head) return NULL;
    bool looking = graph->job == TDC_TRIAGE; /* The history advances in the plan after. */

    if (graph->phase != TDC_RESET) {
        tdc_node node = {
            .kind = TDC_NODE_HISTORY,
            .dtype = frame->dtype,
            .shape = ring->shape,
            TDC_NODE_ARGS(frame, looking ? copy_of(ring) : ring, looking ? copy_of(head) : head)};
        node.shape.dims[0] = shown;
        return tdc_node_add(graph, node);
    }
    /* Without a first frame there is still an old episode to forget. */
    bool absent = tdc_value_is_absent(frame);
    if (tdc_value_is_absent(padding)) older = tdc_full(graph, frame->dtype, ring->shape, 0);
    tdc_value stack = tdc_concat((tdc_value[]){older, tdc_unsqueeze(frame, 0)}, 2, 0);
    tdc_state_update(ring, absent ? older : tdc_slice(stack, 0, 1, length - 1, 1));
    tdc_state_update(head, tdc_number(graph, 0));
    return tdc_slice(stack, 0, 0, shown, 1);
}

tdc_value tdc_history(tdc_value frame, tdc_value padding, int64_t length, const char *key)
{
    return remember(frame, padding, length, length, key);
}

tdc_value tdc_delayed(tdc_value frame, tdc_value padding, int64_t delay, const char *key)
{
    return tdc_reshape(remember(frame, padding, delay + 1, 1, key), tdc_value_shape(frame));
}
