/* MultiStepTransform: transitions that span several steps. */
#include "tdchain/dict_ops.h"
#include "transforms/stored.h"

typedef struct params {
    int64_t n_steps;
    double gamma;
    tdc_keys reward_keys, done_keys;
    const char *done_key, *mask_key;
} params;

static const tdc_param table[] = {
    {TDC_PARAM(INT, params, n_steps), .required = true,
     .help = "The most steps to span. As many are held back for the next call."},
    {TDC_PARAM(NUMBER, params, gamma), .required = true, .help = "The discount."},
    {TDC_PARAM(KEYS, params, reward_keys), .text = "reward", .help = "Rewards under next to sum."},
    {TDC_PARAM(KEY, params, done_key), .text = "done", .help = TDC_DONE_KEY_HELP},
    {TDC_PARAM(KEYS, params, done_keys), .otherwise = "done, terminated and truncated",
     .help = "Keys under next that stay with their own step."},
    {TDC_PARAM(KEY, params, mask_key), .text = "mask",
     .help = "If it is there: false on steps that are padding."},
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    TDC_TRY(tdc_check_count("n_steps", p->n_steps, 1, err));
    return p->gamma >= 0 && p->gamma <= 1 ? TDC_OK
                                          : TDC_BAD_CONFIG(err, "gamma must be from 0 to 1");
}

static bool is_listed(const tdc_keys *keys, const char *key)
{
    for (size_t i = 0; i < keys->count; i++)
        if (strcmp(keys->items[i], key) == 0) return true;
    return false;
}

static bool comes_from_later(const tdc_entry *entry, const void *arguments)
{
    static const char *const flags[] = {"done", "terminated", "truncated"};
    const params *p = arguments;
    tdc_keys staying = p->done_keys.given ? p->done_keys : (tdc_keys){flags, TDC_COUNTOF(flags)};
    const char *name = tdc_under_next(entry->key);
    return name && !is_listed(&p->reward_keys, name) && !is_listed(&staying, name);
}

static void sum_reward(tdc_graph *graph, const params *p, const char *name, tdc_windows ahead)
{
    const char *key = tdc_next_key(graph, name);
    tdc_value reward = tdc_graph_get(graph, key).value;
    tdc_value terms = tdc_take_steps(tdc_as_float(reward), ahead.index);
    double *discounts = tdc_graph_alloc(graph, (size_t)p->n_steps, sizeof *discounts);
    for (int64_t i = 0; discounts && i < p->n_steps; i++) discounts[i] = pow(p->gamma, (double)i);
    tdc_value total =
        tdc_weighted_sum(tdc_masked(terms, ahead.padded, tdc_number(graph, 0)), 1, discounts);
    total = tdc_reshape(tdc_cast(total, tdc_float_dtype(reward)), tdc_value_shape(reward));
    const char *original =
        tdc_graph_text(graph, "next.original_%s", p->reward_keys.count > 1 ? name : "reward");
    tdc_graph_put(graph, original, reward, TDC_REWARD);
    tdc_graph_put(graph, key, total, TDC_REWARD);
}

static void span_steps(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    tdc_windows ahead =
        tdc_episode_windows(tdc_next_flag(graph, p->done_key, true), p->n_steps, true);
    tdc_value last = tdc_one_per_step(tdc_slice(ahead.index, 1, p->n_steps - 1, 1, 1));
    tdc_keys moved = tdc_graph_keys(graph, comes_from_later, p);
    for (size_t i = 0; i < moved.count; i++) {
        tdc_entry entry = tdc_graph_get(graph, moved.items[i]);
        tdc_graph_put(graph, entry.key, tdc_take_steps(entry.value, last), entry.role);
    }
    for (size_t i = 0; i < p->reward_keys.count; i++)
        sum_reward(graph, p, p->reward_keys.items[i], ahead);

    tdc_value further = tdc_sub(last, tdc_iota(graph, tdc_graph_steps(graph)));
    tdc_value spanned = tdc_add(further, tdc_number(graph, 1));
    tdc_value nonterminal = tdc_cast(further, TDC_BOOL);
    if (tdc_graph_find(graph, p->mask_key).value)
        nonterminal =
            tdc_and(nonterminal, tdc_one_per_step(tdc_graph_get(graph, p->mask_key).value));
    tdc_graph_put(graph, "steps_to_next_obs", spanned, TDC_OBSERVATION);
    tdc_graph_put(graph, "nonterminal", nonterminal, TDC_OBSERVATION);
    tdc_graph_put(graph, "gamma",
                  tdc_binary(TDC_OP_POW, tdc_number(graph, p->gamma), tdc_as_float(spanned)),
                  TDC_OBSERVATION);
}

/* The last steps have not yet seen all that follows them. */
static tdc_status span_all_but_last(tdc_batch_call *call, const tdc_dict *steps, int64_t count,
                                    tdc_dict **out, tdc_error *err)
{
    tdc_dict *last = NULL, *spanned = NULL;
    tdc_status status = tdc_dict_slice(steps, -1, -count, INT64_MAX, 1, &last, err);
    if (status == TDC_OK) status = tdc_batch_hold(call, last, err);
    if (status == TDC_OK) status = tdc_batch_describe(call, steps, span_steps, &spanned, err);
    if (status == TDC_OK) status = tdc_dict_slice(spanned, -1, 0, -count, 1, out, err);
    tdc_dict_destroy(last);
    tdc_dict_destroy(spanned);
    return status;
}

static tdc_status rebatch(tdc_batch_call *call, const tdc_dict *batch, const void *arguments,
                          tdc_dict **out, tdc_error *err)
{
    if (!tdc_batch_is_inverse(call)) return TDC_OK;
    const tdc_dict *parts[] = {tdc_batch_held(call), batch};
    tdc_dict *joined = NULL;
    tdc_status status = parts[0] ? tdc_dict_cat(parts, 2, -1, &joined, err) : TDC_OK;
    if (status == TDC_OK)
        status = span_all_but_last(call, joined ? joined : batch,
                                   ((const params *)arguments)->n_steps, out, err);
    else
        tdc_error_prefix(err, "after the steps held back from the last batch");
    tdc_dict_destroy(joined);
    return status;
}

const tdc_transform tdc_multi_step_transform = {
    .name = "MultiStepTransform",
    .summary = "In the inverse of stored steps, make transitions that span up to n steps.",
    TDC_PARAMS(params, table),
    .check = check,
    .rebatch = rebatch,
};
