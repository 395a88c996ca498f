/* DelayObservation, DelayAction and PreviousAction: values from earlier steps. */
#include "transforms/spaces.h"

typedef struct params {
    tdc_key_map keys;
    int64_t delay;
} params;

#define DELAY_PARAM                                                                                \
    {                                                                                              \
        TDC_PARAM(INT, params, delay), .required = true, .help = "By how many steps."              \
    }

static const tdc_param observation_table[] = {DELAY_PARAM, TDC_KEY_PARAMS(.text = "observation")};
static const tdc_param action_table[] = {DELAY_PARAM, TDC_ACTION_KEY_PARAMS};

static tdc_status check(const void *arguments, tdc_error *err)
{
    return tdc_check_count("delay", ((const params *)arguments)->delay, 0, err);
}

/* Zero, moved inside the bounds; for a one-hot, its first class. */
static double rest(const tdc_leaf_spec *space, int64_t element)
{
    if (space->kind == TDC_ONE_HOT) return element % space->shape.dims[space->shape.rank - 1] == 0;
    return fmin(fmax(0, tdc_leaf_spec_low(space, element)), tdc_leaf_spec_high(space, element));
}

/* An action's history advances in the inverse, and is cleared going forward, by a reset. */
static tdc_value delay(tdc_value x, const char *key, const void *arguments)
{
    const params *p = arguments;
    const tdc_leaf_spec *space = tdc_space_of(x, key, &p->keys);
    if (!space) return NULL;
    x = tdc_cast(x, space->dtype);
    tdc_value padding = tdc_space_bound(tdc_value_graph(x), space, rest, space->dtype);
    tdc_value oldest = tdc_delayed(x, padding, p->delay, space->key);
    return p->keys.in_keys_inv.count && tdc_value_is_absent(x) ? x : oldest;
}

const tdc_transform tdc_delay_observation_transform = {
    .name = "DelayObservation",
    .summary = "Show observations late, and until then zeros moved inside their bounds.",
    TDC_PARAMS(params, observation_table),
    .check = check,
    .map = delay,
};

const tdc_transform tdc_delay_action_transform = {
    .name = "DelayAction",
    .summary = "Pass actions on late, and until then zeros moved inside their bounds.",
    TDC_PARAMS(params, action_table),
    .check = check,
    .map = delay,
};

static const tdc_param previous_table[] = {
    {TDC_PARAM(KEYS, tdc_key_map, in_keys), .otherwise = "every action",
     .help = "Actions to show."},
    {TDC_PARAM(KEYS, tdc_key_map, out_keys), .otherwise = "previous_<name> beside each",
     .help = "Keys to write."},
};

static void show_previous(tdc_graph *graph, const void *arguments)
{
    const tdc_key_map *p = arguments;
    tdc_keys in = tdc_keys_or_all(graph, &p->in_keys, TDC_ACTION);
    if (in.count == 0) tdc_graph_fail(graph, "there is no action to show");
    tdc_keys out = tdc_graph_out_keys(graph, &in, &p->out_keys);
    for (size_t i = 0; i < in.count; i++) {
        tdc_value action = tdc_graph_get(graph, in.items[i]).value;
        if (tdc_graph_find(graph, in.items[i]).role != TDC_ACTION)
            tdc_graph_fail(graph, "it is not an action");
        const char *key = out.items[i];
        if (!p->out_keys.given) key = tdc_prefixed_key(graph, "previous_", key);
        tdc_graph_put(graph, key, action, TDC_OBSERVATION);
    }
}

const tdc_transform tdc_previous_action_transform = {
    .name = "PreviousAction",
    .summary = "Show the last action as an observation, which is zero after a reset.",
    TDC_PARAMS(tdc_key_map, previous_table),
    .forward = show_previous,
};
