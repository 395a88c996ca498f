/* KLRewardTransform: a penalty for straying from a reference policy. */
#include "transforms/network.h"
#include "transforms/stored.h"

enum { REWARD, PENALTY, REFERENCE, NUM_OUT_KEYS };

typedef struct params {
    tdc_network_params network;
    tdc_keys model_keys, in_keys, out_keys;
    const char *log_prob_key, *ref_log_prob_key;
    double coef;
    bool add_to_reward;
} params;

static const tdc_param table[] = {
    TDC_NETWORK_PARAMS(.help = "An ONNX file whose first output is the reference log-probability."),
    TDC_MODEL_ALIAS_PARAM("ref_model"),
    {TDC_PARAM(KEYS, params, model_keys), .otherwise = "the names of its inputs",
     .help = "A key for each of its inputs. Observations are those that the action was chosen on."},
    {TDC_PARAM(KEY, params, ref_log_prob_key),
     .help = "The key of the reference log-probability, in place of a model."},
    {TDC_PARAM(KEY, params, log_prob_key), .text = "log_probs.full",
     .help = "The key of the policy's log-probability of its action."},
    {TDC_PARAM(NUMBER, params, coef), .number = 1, .help = "The weight of the penalty."},
    {TDC_PARAM(KEYS, params, in_keys), .text = "reward", .help = "The reward."},
    {TDC_PARAM(KEYS, params, out_keys), .otherwise = "as in_keys, kl_penalty, ref_log_probs",
     .help = "Keys for the new reward and, optionally, the difference and the reference."},
    {TDC_PARAM(BOOL, params, add_to_reward), .number = true,
     .help = "Write the new reward, and not just the other two."},
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    if (!tdc_network_path(&p->network) == !p->ref_log_prob_key)
        return TDC_BAD_CONFIG(err, "give either model or ref_log_prob_key");
    if (p->model_keys.given && p->ref_log_prob_key)
        return TDC_BAD_CONFIG(err, "model_keys needs a model");
    if (p->in_keys.count != 1) return TDC_BAD_CONFIG(err, "in_keys has one key");
    if (p->out_keys.given && p->out_keys.count != 1 && p->out_keys.count != NUM_OUT_KEYS)
        return TDC_BAD_CONFIG(err, "out_keys has one key, or three");
    if (!isfinite(p->coef)) return TDC_BAD_CONFIG(err, "coef must be finite");
    return tdc_network_check(&p->network, err);
}

/* What the policy saw of `key`, or did. Stored steps have that outside "next". */
static tdc_value when_chosen(tdc_graph *graph, const char *key)
{
    tdc_role role = tdc_graph_find(graph, key).role;
    tdc_value now = tdc_graph_get(graph, key).value;
    if (!now || role != TDC_OBSERVATION || tdc_graph_is_offline(graph)) return now;
    tdc_value before = tdc_state(
        graph, &(tdc_state_options){key, "before", tdc_value_dtype(now), tdc_value_shape(now)});
    tdc_state_update(before, now);
    return before;
}

static tdc_value ask_model(tdc_graph *graph, const params *p)
{
    tdc_runner *network = tdc_network_open(graph, &p->network, 1);
    if (!network) return NULL;
    tdc_value inputs[TDC_MAX_MODEL_PORTS] = {0}, log_prob;
    tdc_keys keys = tdc_network_input_keys(graph, network, &p->model_keys, "model_keys");
    for (size_t i = 0; i < keys.count; i++)
        inputs[i] = tdc_network_input(network, i, when_chosen(graph, keys.items[i]));
    tdc_network_run(network, inputs, &log_prob);
    return log_prob;
}

/* `x` in the shape of the reward or, as in TorchRL, with a last dim of 1 for the reward's. */
static tdc_value beside_reward(tdc_value x, tdc_value reward)
{
    tdc_shape shape = tdc_value_shape(x), wanted = tdc_value_shape(reward);
    if (tdc_shape_numel(&shape) == tdc_shape_numel(&wanted)) return tdc_reshape(x, wanted);
    if (!x || shape.rank + 1 == wanted.rank) return tdc_unsqueeze(x, shape.rank);
    return tdc_graph_fail(
        tdc_value_graph(x),
        "the log-probability has the shape %s, and the reward %s; sum it over the "
        "action's dims",
        tdc_shape_label(&shape).text, tdc_shape_label(&wanted).text);
}

static const char *after_step(tdc_graph *graph, const char *key)
{
    return tdc_graph_is_offline(graph) && !tdc_under_next(key) ? tdc_next_key(graph, key) : key;
}

static void describe(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    tdc_value reference =
        p->ref_log_prob_key ? tdc_graph_get(graph, p->ref_log_prob_key).value : ask_model(graph, p);
    tdc_entry reward = tdc_graph_get(graph, after_step(graph, *p->in_keys.items));
    tdc_value own = tdc_graph_get(graph, p->log_prob_key).value;
    tdc_shape shape = tdc_value_shape(own), other = tdc_value_shape(reference);
    if (tdc_shape_numel(&shape) != tdc_shape_numel(&other))
        tdc_graph_fail(graph, "it has the shape %s, but the reference log-probability has %s",
                       tdc_shape_label(&shape).text, tdc_shape_label(&other).text);
    if (!own || !reference || !reward.value) return;

    own = beside_reward(tdc_as_float(own), reward.value);
    tdc_value values[NUM_OUT_KEYS];
    values[REFERENCE] = tdc_reshape(tdc_as_float(reference), tdc_value_shape(own));
    values[PENALTY] = tdc_sub(own, values[REFERENCE]);
    values[REWARD] =
        tdc_cast(tdc_sub(reward.value, tdc_mul(values[PENALTY], tdc_number(graph, p->coef))),
                 tdc_float_dtype(reward.value));
    const char *keys[] = {*p->in_keys.items, "kl_penalty", "ref_log_probs"};
    for (size_t i = p->add_to_reward ? REWARD : PENALTY; i < NUM_OUT_KEYS; i++)
        tdc_graph_put(graph,
                      after_step(graph, i < p->out_keys.count ? p->out_keys.items[i] : keys[i]),
                      tdc_step_only(values[i]), i == REWARD ? reward.role : TDC_OBSERVATION);
}

const tdc_transform tdc_kl_reward_transform = {
    .name = "KLRewardTransform",
    .summary = "Take from the reward coef times the policy's log-probability less a reference's.",
    TDC_PARAMS(params, table),
    .check = check,
    .forward = describe,
    .offline = describe,
    .keeps_score = true,
};
