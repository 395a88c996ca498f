/* ActionMask and DiscreteActionProjection: which choices a discrete action has. */
#include "transforms/actions.h"

/* ---- ActionMask ---- */

typedef struct mask_params {
    const char *action_key, *mask_key;
} mask_params;

static const tdc_param mask_table[] = {
    {TDC_PARAM(KEY, mask_params, action_key), .text = "action",
     .help = "A categorical or one-hot action."},
    {TDC_PARAM(KEY, mask_params, mask_key), .text = "action_mask",
     .help = "The observation with a flag for each choice."},
};

/* -1 if the action is no choice. */
static int64_t count_choices(const tdc_leaf_spec *spec)
{
    int64_t numel = tdc_shape_numel(&spec->shape), total = 0;
    if (spec->kind == TDC_ONE_HOT) return numel;
    if (spec->kind != TDC_CATEGORICAL && spec->kind != TDC_MULTI_CATEGORICAL) return -1;
    for (int64_t i = 0; i < numel && total < INT32_MAX; i++)
        total += (int64_t)tdc_leaf_spec_high(spec, i) + 1;
    return total;
}

static tdc_value with_mask(tdc_value action, const char *key, const void *arguments)
{
    const mask_params *p = arguments;
    tdc_graph *graph = tdc_value_graph(action);
    const tdc_leaf_spec *before = tdc_graph_spec(graph, key);
    if (!before) return NULL;
    int64_t choices = count_choices(before);
    if (choices < 0)
        return tdc_graph_fail(graph,
                              "it must be declared categorical or one_hot under spec:, but is %s",
                              tdc_leaf_spec_label(before).text);
    tdc_shape mask = tdc_value_shape(tdc_graph_get(graph, p->mask_key).value);
    if (tdc_shape_numel(&mask) != choices)
        return tdc_graph_fail(graph, "its shape is %s, but \"%s\" has %lld choices",
                              tdc_shape_label(&mask).text, key, (long long)choices);
    tdc_leaf_spec spec = *before;
    spec.mask_key = p->mask_key;
    return tdc_with_spec(action, &spec);
}

static void mask_action(tdc_graph *graph, const void *arguments)
{
    const mask_params *p = arguments;
    tdc_map_action(graph, p->action_key, NULL, (tdc_action_map){.to_policy = with_mask}, p);
}

const tdc_transform tdc_action_mask_transform = {
    .name = "ActionMask",
    .summary = "Have the action's spec sample and accept only the choices that a mask allows.",
    TDC_PARAMS(mask_params, mask_table),
    .forward = mask_action,
};

/* ---- DiscreteActionProjection ---- */

typedef struct projection_params {
    int64_t num_actions_effective, max_actions;
    const char *action_key;
    bool include_forward;
} projection_params;

static const tdc_param projection_table[] = {
    {TDC_PARAM(INT, projection_params, num_actions_effective), .required = true,
     .help = "How many choices the simulator has."},
    {TDC_PARAM(INT, projection_params, max_actions), .required = true,
     .help = "How many the policy has."},
    {TDC_PARAM(KEY, projection_params, action_key), .text = "action", .help = "A one-hot action."},
    {TDC_PARAM(BOOL, projection_params, include_forward), .number = true,
     .help = "Widen the actions of a stored batch."},
};

static tdc_status check_projection(const void *arguments, tdc_error *err)
{
    const projection_params *p = arguments;
    if (p->max_actions > TDC_MAX_CLASSES)
        return TDC_BAD_CONFIG(err, "max_actions must be at most %d", TDC_MAX_CLASSES);
    if (p->num_actions_effective >= 1 && p->num_actions_effective <= p->max_actions) return TDC_OK;
    return TDC_BAD_CONFIG(err, "num_actions_effective must be from 1 to max_actions");
}

/* Fails unless the last dim of `x` is from `least` to `most` long. */
static bool has_width(tdc_value x, int64_t least, int64_t most)
{
    int last = tdc_value_dim(x, -1);
    tdc_shape shape = tdc_value_shape(x);
    if (last >= 0 && shape.dims[last] >= least && shape.dims[last] <= most) return true;
    return tdc_graph_fail(tdc_value_graph(x), "it must be a one-hot of %lld, but has the shape %s",
                          (long long)least, tdc_shape_label(&shape).text);
}

/* A recording has the policy's wide action in the simulator's place, so that is accepted too. */
static tdc_value widen(tdc_value x, const char *key, const void *arguments)
{
    (void)key;
    const projection_params *p = arguments;
    if (!has_width(x, p->num_actions_effective, p->max_actions)) return NULL;
    tdc_dtype dtype = tdc_graph_is_offline(tdc_value_graph(x)) ? TDC_I64 : tdc_value_dtype(x);
    tdc_value wide = tdc_cast(tdc_one_hot(tdc_argmax(x), p->max_actions), dtype);
    return tdc_with_spec(wide, &(tdc_leaf_spec){.kind = TDC_ONE_HOT});
}

static tdc_value narrow(tdc_value x, const char *key, const void *arguments)
{
    const projection_params *p = arguments;
    if (!has_width(x, p->max_actions, p->max_actions)) return NULL;
    tdc_value chosen = tdc_argmax(x), count = tdc_like(x, (double)p->num_actions_effective);
    chosen = tdc_where(tdc_binary(TDC_OP_LT, chosen, count), chosen,
                       tdc_random_below(count, tdc_value_shape(chosen), key));
    tdc_graph *graph = tdc_value_graph(x);
    const tdc_leaf_spec *spec = tdc_graph_is_offline(graph) ? NULL : tdc_graph_spec(graph, key);
    if (!spec) return tdc_cast(tdc_one_hot(chosen, p->num_actions_effective), TDC_I64);
    return tdc_cast(tdc_one_hot(chosen, spec->shape.dims[spec->shape.rank - 1]), spec->dtype);
}

static void project(tdc_graph *graph, const void *arguments)
{
    const projection_params *p = arguments;
    if (tdc_reads_stored(graph) && !p->include_forward) return;
    tdc_map_action(graph, p->action_key, NULL, (tdc_action_map){widen, narrow}, p);
}

const tdc_transform tdc_discrete_action_projection_transform = {
    .name = "DiscreteActionProjection",
    .summary = "Give the policy more choices than the simulator has; the extra ones are redrawn.",
    TDC_PARAMS(projection_params, projection_table),
    .check = check_projection,
    .forward = project,
    .inverse = project,
    .offline = project,
    .offline_inverse = project,
};
