/* ModuleTransform: any ONNX model, on observations and rewards or on the way of the actions. */
#include "transforms/groups.h"
#include "transforms/network.h"

typedef struct params {
    tdc_network_params network;
    tdc_keys in_keys, out_keys;
    bool inverse;
} params;

static const tdc_param table[] = {
    TDC_NETWORK_PARAMS(.help = "The ONNX file. This or module is required."),
    TDC_MODEL_ALIAS_PARAM("module"),
    {TDC_PARAM(KEYS, params, in_keys), .otherwise = "the names of its inputs",
     .help = "A key for each of the model's inputs, in order."},
    {TDC_PARAM(KEYS, params, out_keys), .otherwise = "the names of its outputs",
     .help = "Keys for its first outputs, in order; _ passes one over."},
    {TDC_PARAM(BOOL, params, inverse),
     .help = "Run it in the inverse alone: from the policy's actions, and any observations, to the "
             "simulator's actions."},
    {"no_grad", TDC_PARAM_UNUSED, .help = "There are no gradients."},
};

static bool is_passed_over(const char *key)
{
    return strcmp(key, "_") == 0;
}

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    if (!tdc_network_path(&p->network))
        return TDC_BAD_CONFIG(err, "the argument \"model\" is required");
    bool writes = !p->out_keys.given;
    for (size_t i = 0; i < p->out_keys.count; i++) {
        const char *key = p->out_keys.items[i];
        if (is_passed_over(key)) continue;
        writes = true;
        for (size_t before = 0; before < i; before++)
            if (strcmp(p->out_keys.items[before], key) == 0)
                return TDC_BAD_CONFIG(err, "out_keys has \"%s\" twice", key);
    }
    if (!writes) return TDC_BAD_CONFIG(err, "out_keys has no key");
    return tdc_network_check(&p->network, err);
}

/* The model, with its keys and their values. */
typedef struct module {
    tdc_graph *graph;
    tdc_runner *network;
    tdc_keys in, out;
    tdc_value inputs[TDC_MAX_MODEL_PORTS], outputs[TDC_MAX_MODEL_PORTS];
} module;

static bool open_module(module *m, const params *p)
{
    m->network = tdc_network_open(m->graph, &p->network, p->out_keys.count);
    if (!m->network) return false;
    const tdc_model *model = &m->network->model;
    m->in = tdc_network_input_keys(m->graph, m->network, &p->in_keys, "in_keys");
    m->out = p->out_keys.given ? p->out_keys
                               : (tdc_keys){model->names + model->num_inputs, model->num_outputs};
    return m->in.count;
}

/* ---- On observations and rewards ---- */

static void put_output(tdc_graph *graph, const char *key, tdc_value value)
{
    tdc_entry old = tdc_graph_find(graph, key);
    tdc_role role = old.value ? old.role : tdc_role_of_name(key);
    if (role == TDC_FLAG && !tdc_graph_is_offline(graph))
        tdc_graph_fail(graph, "\"%s\" is a flag, which TerminateTransform sets", key);
    if (role == TDC_ACTION && !tdc_graph_is_offline(graph))
        tdc_graph_fail(graph, "\"%s\" is an action, which takes \"inverse: true\"", key);
    if (role == TDC_REWARD) value = tdc_step_only(tdc_like_reward(value, old.value));
    tdc_graph_put(graph, key, value, role);
}

static void run_on_keys(tdc_graph *graph, const params *p)
{
    module m = {graph};
    if (!open_module(&m, p)) return;
    for (size_t i = 0; i < m.in.count; i++)
        m.inputs[i] = tdc_network_input(m.network, i, tdc_graph_get(graph, m.in.items[i]).value);
    tdc_network_run(m.network, m.inputs, m.outputs);
    for (size_t i = 0; i < m.out.count; i++)
        if (!is_passed_over(m.out.items[i])) put_output(graph, m.out.items[i], m.outputs[i]);
}

/* ---- On actions ---- */

static bool is_written(const module *m, const char *key)
{
    for (size_t i = 0; i < m->out.count; i++)
        if (strcmp(m->out.items[i], key) == 0) return true;
    return false;
}

static tdc_value simulator_action(tdc_graph *graph, const char *key)
{
    const tdc_entry *action = tdc_graph_simulator_actions(graph);
    while (action->key && strcmp(action->key, key) != 0) action++;
    return action->key ? action->value : NULL;
}

/* An inverse is given actions alone, so an observation that it reads waits in a state. */
static tdc_value last_seen(tdc_graph *graph, const char *key)
{
    const tdc_leaf_spec *spec = tdc_graph_spec(graph, key);
    return spec ? tdc_state(graph, &(tdc_state_options){key, "seen", spec->dtype, spec->shape})
                : NULL;
}

/* The policy's action for the input at `index`. What the file leaves open is as in the action that
 * the model's `output` makes. */
static tdc_value policy_action(const module *m, size_t index, size_t output)
{
    const tdc_model *model = &m->network->model;
    const tdc_model_port *port = &model->ports[index];
    tdc_value action = simulator_action(m->graph, m->out.items[output]);
    tdc_shape like = tdc_value_shape(action), shape = like;
    int made = model->ports[model->num_inputs + output].shape.rank;
    int outer = made && made <= like.rank ? like.rank + 1 - made : 0;
    if (port->shape.rank) shape.rank = outer;
    for (int d = 1; d < port->shape.rank; d++, shape.rank++) {
        bool is_free = port->shape.dims[d] < 0;
        if (shape.rank == TDC_MAX_RANK || (is_free && outer + port->shape.rank != like.rank + 1))
            return tdc_graph_fail(m->graph,
                                  "the input \"%s\" of %s is %s, which gives the policy's "
                                  "action no shape",
                                  model->names[index], model->path, tdc_port_label(port).text);
        if (!is_free) shape.dims[shape.rank] = port->shape.dims[d];
    }
    return tdc_with_spec(
        action, &(tdc_leaf_spec){.kind = TDC_UNBOUNDED, .dtype = port->dtype, .shape = shape});
}

/* The outputs become the simulator's actions. Going forward this only checks them. */
static void make_actions(module *m)
{
    tdc_network_run(m->network, m->inputs, m->outputs);
    for (size_t i = 0; i < m->out.count && m->outputs[i]; i++) {
        tdc_value like = simulator_action(m->graph, m->out.items[i]);
        tdc_shape made = tdc_value_shape(m->outputs[i]), shape = tdc_value_shape(like);
        if (like && tdc_shape_numel(&made) != tdc_shape_numel(&shape))
            tdc_graph_fail(m->graph, "%s makes the shape %s, but the action \"%s\" has %s",
                           m->network->model.path, tdc_shape_label(&made).text, m->out.items[i],
                           tdc_shape_label(&shape).text);
        m->outputs[i] =
            like ? tdc_reshape(tdc_cast(m->outputs[i], tdc_value_dtype(like)), shape) : NULL;
    }
}

/* Put the policy's actions in place of the simulator's. */
static void declare_actions(tdc_graph *graph, const params *p)
{
    module m = {graph};
    if (!tdc_has_actions(graph) || !open_module(&m, p)) return;
    size_t first = 0;
    for (size_t i = m.out.count; i-- > 0;) {
        if (is_passed_over(m.out.items[i])) continue;
        if (!simulator_action(graph, m.out.items[i]))
            tdc_graph_fail(graph, "the simulator has no action \"%s\" to write", m.out.items[i]);
        first = i;
    }
    tdc_value declared[TDC_MAX_MODEL_PORTS] = {0};
    for (size_t i = 0; i < m.in.count; i++) {
        tdc_entry entry = tdc_graph_find(graph, m.in.items[i]);
        if (!entry.value || is_written(&m, entry.key))
            entry.value = declared[i] = policy_action(&m, i, first);
        else if (entry.role != TDC_ACTION)
            tdc_state_update(last_seen(graph, entry.key), tdc_graph_get(graph, entry.key).value);
        m.inputs[i] = tdc_network_input(m.network, i, entry.value);
    }
    make_actions(&m);
    for (size_t i = 0; i < m.out.count; i++) tdc_graph_drop(graph, m.out.items[i]);
    for (size_t i = 0; i < m.in.count; i++)
        if (declared[i]) tdc_graph_put(graph, m.in.items[i], declared[i], TDC_ACTION);
}

static void inverse(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    module m = {graph};
    if (!p->inverse || !open_module(&m, p)) return;
    for (size_t i = 0; i < m.in.count; i++) {
        const char *key = m.in.items[i];
        tdc_value action = tdc_graph_find(graph, key).value;
        m.inputs[i] = tdc_network_input(m.network, i, action ? action : last_seen(graph, key));
    }
    make_actions(&m);
    for (size_t i = 0; i < m.in.count; i++)
        if (!simulator_action(graph, m.in.items[i])) tdc_graph_drop(graph, m.in.items[i]);
    for (size_t i = 0; i < m.out.count; i++)
        if (m.outputs[i]) tdc_graph_put(graph, m.out.items[i], m.outputs[i], TDC_ACTION);
}

/* ---- The phases ---- */

static void forward(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    (p->inverse ? declare_actions : run_on_keys)(graph, p);
}

static void stored(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    if (p->inverse == tdc_graph_is_inverse(graph)) run_on_keys(graph, p);
}

const tdc_transform tdc_module_transform = {
    .name = "ModuleTransform",
    .summary = "Run an ONNX model on keys.",
    TDC_PARAMS(params, table),
    .check = check,
    .forward = forward,
    .inverse = inverse,
    .offline = stored,
    .offline_inverse = stored,
};
