/* The graph of one phase: a call's leaves go in, the transforms describe themselves, and the keys
 * that are left are stored. */
#include "base/error.h"
#include "chain/autoreset.h"
#include "chain/crossing.h"
#include "kernels/strides.h"

static void refuse_unknown(tdc_graph *graph, const tdc_ports *ports, const tdc_flat *flat)
{
    for (size_t i = 0; i < flat->count; i++) {
        tdc_hint hint = {.wanted = flat->sorted[i].key};
        if (tdc_ports_find(ports, hint.wanted) >= 0) continue;
        TDC_EACH (port, *ports) tdc_hint_offer(&hint, port->key);
        tdc_graph_fail(graph, "\"%s\" is not among the keys that the chain was bound to%s",
                       hint.wanted, tdc_hint_text(&hint));
    }
}

static tdc_value as_declared(tdc_value value, const tdc_port *port)
{
    if (value) value->spec = port->spec;
    return value;
}

tdc_value tdc_describe_leaf(tdc_graph *graph, const tdc_port *port, const tdc_tensor *tensor,
                            int input)
{
    if (tdc_graph_status(graph) ||
        !tdc_graph_check(graph, tdc_port_check(graph->chain, port, tensor, graph->err)))
        return NULL;
    graph->subject = port->key;
    tdc_tensor crossed = tdc_crossed(graph->chain, tensor);
    if (tdc_crosses(graph->binding, port, tensor)) tensor = &crossed;
    tdc_value value = tdc_node_memory(graph, tensor, graph->binding->batch_size.rank, input);
    graph->subject = NULL;
    return as_declared(value, port);
}

/* What a phase makes of one port, given as leaf `input` of the call or, with -1, left out. */
static tdc_value read_port(tdc_graph *graph, const tdc_port *port, const tdc_flat *flat, int input)
{
    bool reset = graph->phase == TDC_RESET;
    if (reset && port->role == TDC_FLAG) return tdc_full(graph, TDC_BOOL, port->shape, 0);
    if ((port->role == TDC_ACTION && graph->phase != TDC_INVERSE) ||
        (reset && (port->role == TDC_REWARD || input < 0)))
        return as_declared(tdc_node_absent(graph, port->dtype, port->shape), port);
    if (input < 0)
        return tdc_graph_fail(graph, "\"%s\" is missing, though the chain was bound to it",
                              port->key);
    tdc_value value = tdc_describe_leaf(graph, port, flat->sorted[input].tensor, input);
    return port->role == TDC_FLAG ? tdc_cast(value, TDC_BOOL) : value;
}

/* Both lists are sorted, so one walk pairs them. */
static void read_ports(tdc_graph *graph, const tdc_ports *ports, const tdc_flat *flat)
{
    refuse_unknown(graph, ports, flat);
    size_t next = 0;
    TDC_EACH (port, *ports) {
        if (tdc_graph_status(graph)) return;
        bool given = next < flat->count && !strcmp(flat->sorted[next].key, port->key);
        tdc_value value = read_port(graph, port, flat, given ? (int)next++ : -1);
        tdc_graph_put(graph, port->key, value, port->role);
    }
}

void tdc_describe_inputs(tdc_graph *graph, const tdc_call_keys *keys)
{
    read_ports(graph, &graph->binding->raw, keys->given);
    if (keys->final) refuse_unknown(graph, &graph->binding->raw, keys->final);
    tdc_flags_complete(graph);
}

const tdc_entry *tdc_list_actions(tdc_graph *graph)
{
    size_t count = 0;
    const tdc_entry *entries = tdc_graph_entries(graph);
    for (const tdc_entry *entry = entries; entry->key; entry++) count += entry->role == TDC_ACTION;
    tdc_entry *actions = tdc_graph_alloc(graph, count + 1, sizeof *actions), *next = actions;
    for (const tdc_entry *entry = entries; actions && entry->key; entry++)
        if (entry->role == TDC_ACTION) *next++ = *entry;
    return actions;
}

static bool is_offline_only(const tdc_transform *t)
{
    return (t->offline || t->offline_inverse || t->rebatch) && !t->map && !t->forward &&
           !t->inverse;
}

void tdc_describe_link(tdc_graph *graph, int32_t index)
{
    tdc_binding *binding = graph->binding;
    const tdc_link *link = &graph->setup->links.items[index];
    const tdc_transform *transform = link->transform;
    bool inverse = graph->phase == TDC_INVERSE;
    const tdc_entry *actions = NULL;
    if (!binding->output && binding->commands.count && (transform->inverse || link->train_only))
        actions = binding->actions_before[index] = tdc_list_actions(graph);
    tdc_describe *describe = inverse ? transform->inverse : transform->forward;
    graph->link = index;
    if (!tdc_graph_status(graph) && !tdc_mode_skips_link(graph)) {
        if (transform->drive)
            tdc_graph_fail(graph, "it drives the simulator, so it runs only in a tdc_env; the "
                                  "command's --skip leaves it out");
        if (is_offline_only(transform))
            tdc_graph_fail(graph, "it works only on stored steps (tdchain apply), not live");
        if (describe) describe(graph, link->params);
        if (transform->map) tdc_graph_map(graph, link->params, transform->map, link->params);
    }
    if (actions && link->train_only) tdc_mode_watch_actions(graph, actions);
    if (inverse) tdc_last_action_keep(graph);
    graph->link = -1;
    graph->subject = NULL;
}

void tdc_describe_store(tdc_graph *graph, const tdc_tensor *tensor, tdc_value value)
{
    tdc_value to = tdc_node_memory(graph, tensor, graph->binding->batch_size.rank, -1);
    (void)TDC_PUSH(graph->arena, graph->outputs, (tdc_store){to, value});
}

static void store_commands(tdc_graph *graph)
{
    TDC_EACH (command, graph->binding->commands) {
        const tdc_port *port = command->port;
        graph->subject = port->key;
        tdc_value value = tdc_graph_peek(graph, port->key).value;
        if (!value) tdc_graph_fail(graph, "the inverse does not arrive at this action");
        tdc_describe_store(graph, &command->tensor,
                           tdc_reshape(tdc_cast(value, port->dtype), port->shape));
    }
}

int32_t tdc_value_input(tdc_value value)
{
    if (value->kind == TDC_NODE_RESHAPE) value = value->args[0];
    if (value->kind != TDC_NODE_MEMORY || value->memory.buffer.kind != TDC_BUFFER_INPUT) return -1;
    const tdc_access *access = &value->memory.access;
    bool dense =
        tdc_strides_are_dense(&value->shape, tdc_dtype_size(value->dtype), access->strides);
    return dense && access->row_stride == value->memory.buffer.row_bytes
               ? value->memory.buffer.input
               : -1;
}

/* Whether the job leaves this output as it finds it. */
static bool leaves_alone(const tdc_graph *graph, const tdc_port *port, const tdc_outlet *outlet,
                         tdc_value value)
{
    bool transition = port->role == TDC_REWARD || port->role == TDC_FLAG;
    switch (graph->job) {
    case TDC_RESET: return port->role == TDC_REWARD || tdc_value_is_absent(value);
    case TDC_FINISH: return outlet->viewed || (!transition && outlet->alias);
    case TDC_RESTART:
        return outlet->viewed || (graph->setup->autoreset == TDC_AUTORESET_SAME_STEP &&
                                  (transition || tdc_value_is_absent(value)));
    default: return tdc_value_is_absent(value);
    }
}

static void store_output(tdc_plan *plan, int32_t index)
{
    tdc_graph *graph = &plan->graph;
    tdc_binding *binding = graph->binding;
    const tdc_port *port = &binding->outputs.items[index];
    tdc_outlet *outlet = &binding->outlets[index];
    tdc_value value = tdc_graph_peek(graph, port->key).value;
    tdc_value zeros = tdc_full(graph, port->dtype, port->shape, 0);
    graph->subject = port->key;
    if (!value && plan->mode != binding->mode && !outlet->viewed) value = zeros;
    if (!value) return;
    if (graph->job == TDC_FINISH)
        tdc_describe_store(graph, tdc_dict_get(binding->final, port->key), value);
    if (leaves_alone(graph, port, outlet, value)) return;
    /* A filler is no transition, and has nothing that a reset has not. */
    if (graph->job == TDC_RESTART && (port->role == TDC_REWARD || tdc_value_is_absent(value)))
        value = zeros;

    if (graph->job == TDC_RESET && !binding->plans[TDC_RESET]) {
        if (!tdc_graph_check(
                graph, tdc_dict_set(binding->reset_output, port->key, outlet->tensor, graph->err)))
            return;
        outlet->alias = (tdc_tensor *)tdc_dict_get(binding->reset_output, port->key);
    }
    if (!outlet->viewed)
        tdc_describe_store(graph, outlet->tensor, value);
    else if (tdc_value_input(value) < 0)
        tdc_graph_fail(graph, "it is output as a view, so its input must stay contiguous");
    else
        (void)TDC_PUSH(graph->arena, plan->views, (tdc_view){index, tdc_value_input(value)});
}

static void check_output(tdc_plan *plan, const tdc_entry *entry)
{
    tdc_graph *graph = &plan->graph;
    const tdc_ports *outputs = &graph->binding->outputs;
    tdc_value value = entry->value;
    int32_t index = tdc_ports_find(outputs, entry->key);
    if (index >= 0 && outputs->items[index].dtype == value->dtype &&
        tdc_shape_equal(&outputs->items[index].shape, &value->shape))
        return;
    graph->subject = entry->key;
    tdc_graph_fail(
        graph,
        plan->mode == graph->binding->mode
            ? "step and reset do not agree on this output"
            : "this output differs without the train_only transforms; bind the chain in eval mode");
}

static void store_outputs(tdc_plan *plan)
{
    tdc_graph *graph = &plan->graph;
    if (!graph->binding->output) tdc_binding_add_outputs(graph);
    for (const tdc_entry *entry = tdc_graph_entries(graph); entry->key; entry++)
        if (entry->role != TDC_ACTION && !tdc_value_is_absent(entry->value))
            check_output(plan, entry);
    for (int32_t i = 0; i < graph->binding->outputs.count; i++) store_output(plan, i);
    graph->subject = NULL;
}

static void describe_inverse(tdc_graph *graph, const tdc_call_keys *keys)
{
    read_ports(graph, &graph->binding->policy, keys->given);
    for (int32_t i = graph->setup->links.count - 1; i >= 0; i--) tdc_describe_link(graph, i);
    store_commands(graph);
}

static void describe_forward(tdc_plan *plan, const tdc_call_keys *keys)
{
    tdc_graph *graph = &plan->graph;
    tdc_binding *binding = graph->binding;
    tdc_describe_inputs(graph, keys);
    bool automatic = graph->setup->autoreset;
    tdc_value restarts = automatic ? tdc_graph_ended(graph) : NULL;
    if (graph->job != TDC_FINISH) tdc_autoreset_remember(graph);
    TDC_EACH (port, binding->raw)
        if (graph->job == TDC_FINISH && port->role == TDC_OBSERVATION)
            tdc_graph_put(graph, port->key, tdc_autoreset_final(graph, port, keys), port->role);

    for (int32_t i = 0; i < graph->setup->links.count; i++) tdc_describe_link(graph, i);
    store_outputs(plan);
    if (graph->job != TDC_STEP) return;
    tdc_value ended = tdc_graph_ended(graph);
    tdc_describe_store(graph, &binding->ended, automatic ? tdc_or(ended, restarts) : ended);
    if (automatic)
        tdc_describe_store(graph, &binding->needs_reset, tdc_and(ended, tdc_not(restarts)));
}

void tdc_plan_describe(tdc_plan *plan, const tdc_call_keys *keys)
{
    switch (plan->graph.job) {
    case TDC_INVERSE: describe_inverse(&plan->graph, keys); break;
    case TDC_TRIAGE: tdc_triage_describe(&plan->graph, keys); break;
    default: describe_forward(plan, keys);
    }
}
