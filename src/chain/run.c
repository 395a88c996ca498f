/* Step, reset and inverse. In a steady loop each compares a layout id and runs a plan. */
#include "chain/crossing.h"
#include "tensordict/dict.h"
#include "tensordict/tensor.h"

/* Have the plan for `dict` first in its list, and give the leaves that it reads. */
static inline tdc_status prepare(tdc_chain *chain, tdc_phase phase, const tdc_dict *dict,
                                 const tdc_tensor *envs, const tdc_leaf **leaves, tdc_error *err)
{
    const tdc_flat *flat = tdc_dict_cached(dict);
    if (!flat || !tdc_layout_equal(flat->layout, chain->binding->layouts[phase])) {
        TDC_TRY(tdc_plan_select(chain, (int)phase, dict, NULL, err));
        flat = tdc_dict_cached(dict);
        if (chain->binding->crossing)
            return tdc_crossing_send(chain, phase, &(tdc_call_keys){flat}, envs, leaves, err);
    }
    *leaves = flat->sorted;
    return TDC_OK;
}

tdc_status tdc_chain_select(tdc_chain *chain, const tdc_tensor *envs, uint8_t *mask, tdc_error *err)
{
    const tdc_binding *binding = chain->binding;
    bool flags = envs->dtype == TDC_BOOL || envs->dtype == TDC_U8;
    if (!envs->contiguous || (flags ? envs->numel != binding->rows : envs->dtype != TDC_I64))
        return TDC_FAIL(
            err, TDC_ERR_ARGUMENT,
            "envs are chosen by a contiguous bool mask of %lld or int64 list, not by %s%s",
            (long long)binding->rows, envs->contiguous ? "" : "a strided ",
            tdc_type_label(envs->dtype, &envs->shape).text);
    if (binding->crossing && !tdc_tensor_is_cuda(envs))
        return tdc_crossing_mark(chain, mask, envs, err);
    if (!tdc_device_equal(envs->device, binding->ended.device))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the chosen envs are on %s, but the chain is on %s",
                        tdc_device_label(envs->device).text,
                        tdc_device_label(binding->ended.device).text);
    return chain->backend->mark(chain->engine, mask, binding->rows, envs, err);
}

/* Turn `envs` into a mask that no plan writes, or NULL for all. */
static tdc_status select_envs(tdc_chain *chain, tdc_phase phase, const tdc_tensor *envs,
                              const uint8_t **mask, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    *mask = envs ? envs->data : NULL;
    if (!envs || (envs == &binding->ended && phase != TDC_STEP)) return TDC_OK;
    *mask = binding->selected.data;
    return tdc_chain_select(chain, envs, binding->selected.data, err);
}

static tdc_status point_views(tdc_binding *binding, const tdc_plan *plan, const tdc_leaf *leaves,
                              bool partial, tdc_error *err)
{
    TDC_EACH (view, plan->views) {
        tdc_outlet *outlet = &binding->outlets[view->output];
        void *data = leaves[view->input].tensor->data, *before = outlet->tensor->data;
        if (partial && before != data && before != outlet->own && !binding->rehearsing)
            return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                            "\"%s\" is output as a view (view_untouched), so a call for some envs "
                            "needs the buffer of the call before",
                            leaves[view->input].key);
    }
    TDC_EACH (view, plan->views)
        tdc_binding_point(binding, &binding->outlets[view->output],
                          leaves[view->input].tensor->data);
    return TDC_OK;
}

static tdc_status follow_up(tdc_chain *chain, const tdc_plan *plan, tdc_error *err)
{
    return plan->waits ? tdc_crossing_wait(chain, err) : tdc_checks_report(chain, err);
}

__attribute__((always_inline)) static inline tdc_status
run(tdc_chain *chain, tdc_plan *plan, const tdc_leaf *leaves, const uint8_t *mask, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    if (plan->epoch != binding->epoch) {
        plan->epoch = binding->epoch;
        chain->backend->rebind(plan->executable);
    }
    tdc_status status = chain->backend->run(plan->executable, leaves, mask, err);
    if (plan->followed_up && status == TDC_OK) status = follow_up(chain, plan, err);
    if (status > TDC_ERR_NOMEM) {
        binding->failed = true;
        binding->started = false;
    }
    return status;
}

static tdc_status not_started(const tdc_chain *chain, tdc_error *err)
{
    bool failed = chain->binding && chain->binding->failed;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                    failed ? "an earlier call failed; reset all envs to go on"
                           : "reset the chain before its first step");
}

tdc_status tdc_chain_reset(tdc_chain *chain, const tdc_dict *raw, const tdc_tensor *envs,
                           tdc_error *err)
{
    if (!chain->binding) TDC_TRY(tdc_chain_bind(chain, raw, err));
    tdc_binding *binding = chain->binding;
    if (binding->failed && envs) return not_started(chain, err);
    const tdc_leaf *leaves;
    const uint8_t *mask;
    TDC_TRY(prepare(chain, TDC_RESET, raw, envs, &leaves, err));
    TDC_TRY(select_envs(chain, TDC_RESET, envs, &mask, err));
    TDC_TRY(point_views(binding, binding->plans[TDC_RESET], leaves, mask, err));
    TDC_TRY(run(chain, binding->plans[TDC_RESET], leaves, mask, err));
    binding->started = true;
    binding->failed = false;
    return TDC_OK;
}

/* Select the plans of a step, and give the leaves of both its dictionaries as one list. */
static tdc_status gather(tdc_chain *chain, const tdc_dict *raw, const tdc_dict *final,
                         const tdc_leaf **leaves, tdc_error *err)
{
    TDC_TRY(tdc_plan_select_step(chain, raw, final, err));
    const tdc_flat *given = tdc_dict_cached(raw), *last = final ? tdc_dict_cached(final) : NULL;
    if (chain->binding->crossing)
        return tdc_crossing_send(chain, TDC_STEP, &(tdc_call_keys){given, last}, NULL, leaves, err);
    *leaves = given->sorted;
    if (!last || !last->count) return TDC_OK;
    tdc_leaf *both = chain->binding->leaves;
    memcpy(both, given->sorted, given->count * sizeof *both);
    memcpy(both + given->count, last->sorted, last->count * sizeof *both);
    *leaves = both;
    return TDC_OK;
}

/* See autoreset.h. The triage makes the masks, so the host never reads one. */
static tdc_status step_automatic(tdc_chain *chain, const tdc_dict *raw, const tdc_dict *final,
                                 const tdc_tensor *envs, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    tdc_plan *const *plans = binding->plans;
    const tdc_leaf *leaves;
    const uint8_t *mask;
    TDC_TRY(gather(chain, raw, final, &leaves, err));
    TDC_TRY(select_envs(chain, TDC_STEP, envs, &mask, err));
    TDC_TRY(point_views(binding, plans[TDC_STEP], leaves, mask, err));
    uint8_t *stepping = binding->stepping.data, *restarted = binding->restarted.data;
    uint8_t *ended = binding->ended.data, *needs_reset = binding->needs_reset.data;
    uint8_t *const masks[] = {stepping, restarted, ended, needs_reset};
    for (size_t i = 0; envs && i < TDC_COUNTOF(masks); i++)
        TDC_TRY(chain->backend->mark(chain->engine, masks[i], binding->rows, NULL, err));

    TDC_TRY(run(chain, plans[TDC_TRIAGE], leaves, mask, err));
    TDC_TRY(run(chain, plans[TDC_STEP], leaves, stepping, err));
    if (plans[TDC_FINISH]) TDC_TRY(run(chain, plans[TDC_FINISH], leaves, restarted, err));
    TDC_TRY(run(chain, binding->keep_final, NULL, plans[TDC_FINISH] ? needs_reset : ended, err));
    return run(chain, plans[TDC_RESTART], leaves, restarted, err);
}

tdc_status tdc_chain_run_every_plan(tdc_chain *chain, const tdc_dict *raw, const tdc_dict *final,
                                    const uint8_t *mask, tdc_error *err)
{
    static const int jobs[] = {TDC_TRIAGE, TDC_STEP, TDC_FINISH, TDC_RESTART};
    tdc_binding *binding = chain->binding;
    const tdc_leaf *leaves;
    TDC_TRY(gather(chain, raw, final, &leaves, err));
    for (size_t i = 0; i < TDC_COUNTOF(jobs); i++)
        if (binding->plans[jobs[i]])
            TDC_TRY(run(chain, binding->plans[jobs[i]], leaves, mask, err));
    return run(chain, binding->keep_final, NULL, mask, err);
}

__attribute__((always_inline)) static inline tdc_status step(tdc_chain *chain, const tdc_dict *raw,
                                                             const tdc_tensor *envs, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    if (!binding || !binding->started) return not_started(chain, err);
    if (chain->setup.autoreset) return step_automatic(chain, raw, NULL, envs, err);
    const tdc_leaf *leaves;
    const uint8_t *mask = NULL;
    TDC_TRY(prepare(chain, TDC_STEP, raw, envs, &leaves, err));
    tdc_plan *plan = binding->plans[TDC_STEP];
    if (envs) TDC_TRY(select_envs(chain, TDC_STEP, envs, &mask, err));
    if (plan->views.count) TDC_TRY(point_views(binding, plan, leaves, mask, err));
    if (envs)
        TDC_TRY(chain->backend->mark(chain->engine, binding->ended.data, binding->rows, NULL, err));
    TDC_TRY(run(chain, plan, leaves, mask, err));
    return run(chain, binding->keep_final, NULL, binding->ended.data, err);
}

tdc_status tdc_chain_step(tdc_chain *chain, const tdc_dict *raw, tdc_error *err)
{
    return step(chain, raw, TDC_ALL_ENVS, err);
}

tdc_status tdc_chain_step_some(tdc_chain *chain, const tdc_dict *raw, const tdc_tensor *envs,
                               tdc_error *err)
{
    return step(chain, raw, envs, err);
}

tdc_status tdc_chain_step_final(tdc_chain *chain, const tdc_dict *raw, const tdc_dict *final,
                                const tdc_tensor *envs, tdc_error *err)
{
    if (!final || !chain->binding || !chain->binding->started)
        return tdc_chain_step_some(chain, raw, envs, err);
    return step_automatic(chain, raw, final, envs, err);
}

/* Find the simulator's action buffers among the leaves of `raw`, once for each layout. */
static tdc_status find_commands(tdc_chain *chain, const tdc_flat *flat, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    binding->commands_layout = (tdc_layout_id){0};
    size_t leaf = 0;
    TDC_EACH (command, binding->commands) {
        const char *key = command->port->key;
        while (leaf < flat->count && strcmp(flat->sorted[leaf].key, key) < 0) leaf++;
        if (leaf == flat->count || strcmp(flat->sorted[leaf].key, key) != 0)
            return TDC_FAIL(err, TDC_ERR_LAYOUT, "there is no \"%s\" for the inverse to write",
                            key);
        tdc_tensor given = *flat->sorted[leaf].tensor;
        TDC_TRY(tdc_port_check(chain, command->port, &given, err));
        if (tdc_crosses(binding, command->port, &given)) given = tdc_crossed(chain, &given);
        if (!tdc_tensor_same_layout(&given, &command->tensor))
            return TDC_FAIL(err, TDC_ERR_LAYOUT,
                            "\"%s\" has other strides than the chain was bound to", key);
        command->leaf = leaf;
    }
    binding->commands_layout = flat->layout;
    return TDC_OK;
}

tdc_status tdc_chain_inverse(tdc_chain *chain, const tdc_dict *actions, tdc_dict *raw,
                             const tdc_tensor *envs, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    if (!binding || !binding->commands.count)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the chain has not been bound to any action");
    const tdc_flat *flat;
    const tdc_leaf *leaves;
    const uint8_t *mask;
    TDC_TRY(tdc_dict_flat(raw, &flat, err));
    if (!tdc_layout_equal(flat->layout, binding->commands_layout))
        TDC_TRY(find_commands(chain, flat, err));
    TDC_TRY(prepare(chain, TDC_INVERSE, actions, envs, &leaves, err));
    TDC_TRY(select_envs(chain, TDC_INVERSE, envs, &mask, err));

    tdc_plan *plan = binding->plans[TDC_INVERSE];
    TDC_EACH (command, binding->commands) {
        void *data = flat->sorted[command->leaf].tensor->data;
        binding->epoch += command->tensor.data != data;
        command->tensor.data = data;
    }
    if (!binding->host_simulator) return run(chain, plan, leaves, mask, err);
    TDC_TRY(tdc_crossing_lend(chain, flat, mask, err));
    TDC_TRY(run(chain, plan, leaves, mask, err));
    return tdc_crossing_return(chain, flat, err);
}
