/* Training, freezing and evaluation, and what the last leaves out. */
#include "base/error.h"
#include "chain/binding.h"

tdc_status tdc_chain_set_mode(tdc_chain *chain, tdc_mode mode, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    if (mode > TDC_EVAL) return TDC_FAIL(err, TDC_ERR_ARGUMENT, "%d is not a mode", (int)mode);
    if (mode == chain->setup.options.mode) return TDC_OK;
    if (binding && binding->abridged)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                        "the chain was bound in eval mode without some of its transforms; bind it "
                        "in another mode to switch between them");
    if (mode == TDC_EVAL && binding && binding->translator) {
        tdc_error_set(err, TDC_ERR_ARGUMENT,
                      "%s: it is train_only, but the policy's actions would mean something else "
                      "without it; take train_only away, or bind the chain in eval mode",
                      binding->translator->transform->name);
        tdc_error_locate(err, binding->translator->at);
        return TDC_ERR_ARGUMENT;
    }
    chain->setup.options.mode = mode;
    if (binding) memset(binding->layouts, 0, sizeof binding->layouts);
    return TDC_OK;
}

tdc_mode tdc_chain_mode(const tdc_chain *chain)
{
    return chain->setup.options.mode;
}

/* Whether the policy's side of an action is the simulator's, at most with narrower bounds. Noise
 * and delays leave it so, as they work in the inverse alone. */
static bool is_same_action(tdc_value policy, tdc_value simulator)
{
    if (!policy || policy->dtype != simulator->dtype) return false;
    while (policy != simulator) {
        tdc_value made = policy->kind == TDC_NODE_ABSENT ? policy->would_be : NULL;
        if (!made || made->kind != TDC_NODE_MAP) return false;
        if (made->op != TDC_OP_MIN && made->op != TDC_OP_MAX && made->op != TDC_OP_MOVE)
            return false;
        policy = made->args[0];
    }
    return true;
}

void tdc_mode_watch_actions(tdc_graph *graph, const tdc_entry *actions)
{
    for (; actions->key && !tdc_graph_status(graph); actions++)
        if (!is_same_action(tdc_graph_peek(graph, actions->key).value, actions->value))
            graph->binding->translator = &graph->setup->links.items[graph->link];
}

static tdc_role declared_role(const tdc_setup *setup, const char *key)
{
    TDC_EACH (declared, setup->declarations)
        if (declared->has_role && strcmp(declared->key, key) == 0) return declared->role;
    return tdc_role_of_name(key);
}

bool tdc_mode_excuses(const tdc_setup *setup, const char *key)
{
    tdc_role role = declared_role(setup, key);
    return setup->options.mode == TDC_EVAL && (role == TDC_REWARD || role == TDC_FLAG);
}

static bool is_unscored(const tdc_graph *graph)
{
    if (graph->setup->options.mode != TDC_EVAL) return false;
    TDC_EACH (port, graph->binding->raw)
        if (port->role == TDC_REWARD) return false;
    return true;
}

static bool leave_out(tdc_graph *graph, const char *note)
{
    graph->binding->abridged |= graph->binding->mode == TDC_EVAL;
    tdc_graph_note(graph, note);
    return true;
}

bool tdc_mode_skips_link(tdc_graph *graph)
{
    const tdc_link *link = &graph->setup->links.items[graph->link];
    if (link->train_only && graph->setup->options.mode == TDC_EVAL)
        return leave_out(graph, "left out, as it is train_only");
    /* One that maps its keys leaves out only those that are missing. */
    return link->transform->keeps_score && !link->transform->map && is_unscored(graph) &&
           leave_out(graph, "left out, as there is no reward");
}

bool tdc_mode_skips_key(tdc_graph *graph, const char *from, const char *to)
{
    if (!is_unscored(graph) || tdc_graph_peek(graph, from).value) return false;
    bool score = graph->setup->links.items[graph->link].transform->keeps_score ||
                 declared_role(graph->setup, from) == TDC_REWARD;
    TDC_EACH (key, graph->forgone) score |= strcmp(*key, from) == 0;
    if (!score) return false;
    (void)TDC_PUSH(graph->arena, graph->forgone, to);
    return leave_out(graph, tdc_graph_text(graph, "%s is left out, as there is no reward", from));
}
