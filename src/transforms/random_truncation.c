#include "transforms/actions.h"

typedef struct params {
    int64_t min_horizon, max_horizon;
    double prob, first_episode_prob;
    const char *step_count_key, *truncated_key, *done_key;
} params;

static const tdc_param table[] = {
    {TDC_PARAM(INT, params, min_horizon), .required = true,
     .help = "The least horizon drawn, except for the first episode's, which may be 1."},
    {TDC_PARAM(INT, params, max_horizon), .required = true,
     .help = "The greatest, and the horizon of an episode that draws none."},
    {TDC_PARAM(NUMBER, params, prob), .help = "The chance that an episode draws its horizon."},
    {TDC_PARAM(NUMBER, params, first_episode_prob), .number = NAN, .otherwise = "as prob",
     .help = "That chance for the episode after the first, which always draws."},
    {TDC_PARAM(KEY, params, step_count_key), .text = "step_count",
     .help = "The output of an earlier StepCounter."},
    {TDC_PARAM(KEY, params, truncated_key), .text = "truncated",
     .help = "The flag to set; a name without dots is beside the count."},
    {TDC_PARAM(KEY, params, done_key), .text = "done", .help = "Likewise the flag to set with it."},
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    if (p->min_horizon < 1 || p->min_horizon > p->max_horizon)
        return TDC_BAD_CONFIG(err, "min_horizon must be from 1 to max_horizon");
    if (p->prob < 0 || p->prob > 1 || p->first_episode_prob < 0 || p->first_episode_prob > 1)
        return TDC_BAD_CONFIG(err, "prob and first_episode_prob must be from 0 to 1");
    return TDC_OK;
}

/* The horizon of an episode that has `earlier` ones before it. */
static tdc_value draw_horizon(tdc_value earlier, const params *p)
{
    tdc_graph *graph = tdc_value_graph(earlier);
    tdc_shape shape = tdc_value_shape(earlier);
    tdc_value first = tdc_not(earlier), one = tdc_full(graph, TDC_I64, shape, 1);
    double early = isnan(p->first_episode_prob) ? p->prob : p->first_episode_prob;
    tdc_value chance = tdc_where(tdc_binary(TDC_OP_EQ, earlier, one), tdc_number(graph, early),
                                 tdc_number(graph, p->prob));
    tdc_value draws =
        tdc_binary(TDC_OP_LT, tdc_random(graph, TDC_UNIFORM, shape, "chance"), chance);
    tdc_value least = tdc_where(first, one, tdc_number(graph, (double)p->min_horizon));
    tdc_value most = tdc_number(graph, (double)p->max_horizon);
    tdc_value drawn = tdc_random_below(tdc_add(tdc_sub(most, least), one), shape, "horizon");
    return tdc_where(tdc_or(first, draws), tdc_add(least, drawn), most);
}

static bool has_name(const tdc_entry *entry, const void *name)
{
    const char *last = tdc_last_part(entry->key);
    return last != entry->key && strcmp(last, name) == 0;
}

static tdc_entry find_count(tdc_graph *graph, const char *key)
{
    tdc_keys nested = tdc_graph_keys(graph, has_name, key);
    if (tdc_graph_find(graph, key).value) return tdc_graph_get(graph, key);
    if (nested.count) return tdc_graph_get(graph, *nested.items);
    return (tdc_entry){key, tdc_graph_fail(graph, "no key \"%s\"; put a StepCounter first", key)};
}

static void forward(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    tdc_entry count = find_count(graph, p->step_count_key);
    if (!count.value) return;
    tdc_shape shape = tdc_value_shape(count.value);
    tdc_value episodes = tdc_state(
        graph, &(tdc_state_options){count.key, "episodes", TDC_I64, shape, .follows_seed = true});
    tdc_value horizon =
        tdc_state(graph, &(tdc_state_options){count.key, "horizon", TDC_I64, shape});
    tdc_value restarting = tdc_graph_restarting(graph);
    horizon = tdc_state_update(horizon, tdc_where(restarting, draw_horizon(episodes, p), horizon));
    tdc_state_update(episodes,
                     tdc_where(restarting, tdc_add(episodes, tdc_number(graph, 1)), episodes));

    tdc_value over = tdc_and(tdc_not(restarting), tdc_binary(TDC_OP_LE, horizon, count.value));
    const char *flags[] = {p->truncated_key, p->done_key};
    for (size_t i = 0; i < TDC_COUNTOF(flags); i++)
        tdc_raise_flag(
            graph, strchr(flags[i], '.') ? flags[i] : tdc_graph_sibling(graph, count.key, flags[i]),
            over, true);
}

const tdc_transform tdc_random_truncation_transform = {
    .name = "RandomTruncationTransform",
    .summary = "Truncate episodes at random horizons, so that the envs fall out of step.",
    TDC_PARAMS(params, table),
    .check = check,
    .forward = forward,
};
