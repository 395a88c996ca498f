#include "transforms/actions.h"

enum { GYMNASIUM, SB3 };

typedef struct params {
    tdc_key_map keys;
    double repeat_action_probability;
    tdc_array repeat_action_duration;
    int style;
} params;

static const tdc_param table[] = {
    {TDC_PARAM(NUMBER, params, repeat_action_probability), .required = true,
     .help = "The chance that a step starts a repeat."},
    {TDC_PARAM(ARRAY, params, repeat_action_duration), .text = "1",
     .help = "How many steps a repeat lasts, or [least, most] to draw that."},
    {TDC_PARAM(CHOICE, params, style), .choices = (const char *const[]){"gymnasium", "sb3", NULL},
     .help = "An episode's first step never repeats, or with sb3 may repeat action 0."},
    TDC_ACTION_KEY_PARAMS,
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    const tdc_array *steps = &p->repeat_action_duration;
    if (!(p->repeat_action_probability >= 0 && p->repeat_action_probability < 1))
        return TDC_BAD_CONFIG(err, "repeat_action_probability must be at least 0 and below 1");
    bool range = tdc_shape_equal(&steps->shape, &TDC_SHAPE(2));
    if ((range || !steps->shape.rank) && tdc_all_whole(steps, 1, TDC_MAX_COUNT) &&
        steps->values[0] <= steps->values[range])
        return TDC_OK;
    return TDC_BAD_CONFIG(
        err, "repeat_action_duration must be a whole number from 1 to %d, or two in order",
        TDC_MAX_COUNT);
}

/* How many more steps the repeat in progress lasts, or -1 where there is nothing to repeat yet. */
static tdc_value steps_left(tdc_graph *graph)
{
    return tdc_state(graph, &(tdc_state_options){"repeat", "steps_left", TDC_I64});
}

/* Whether this step repeats. All of an env's actions do so together. */
static tdc_value decide(tdc_graph *graph, const params *p)
{
    const tdc_array *steps = &p->repeat_action_duration;
    double least = steps->values[0], choices = steps->values[steps->shape.rank] - least + 1;
    tdc_value zero = tdc_number(graph, 0), one = tdc_number(graph, 1), left = steps_left(graph);
    tdc_value extra = tdc_random_below(tdc_number(graph, choices), (tdc_shape){0}, "duration");
    tdc_value duration = tdc_add(extra, tdc_number(graph, least));
    tdc_value chance = tdc_number(graph, p->repeat_action_probability);
    tdc_value draw = tdc_random(graph, TDC_UNIFORM, (tdc_shape){0}, "start");
    tdc_value starts =
        tdc_and(tdc_binary(TDC_OP_EQ, left, zero), tdc_binary(TDC_OP_LT, draw, chance));
    tdc_value lasts = tdc_where(starts, duration, left);
    tdc_state_update(left, tdc_max(tdc_sub(lasts, one), zero));
    return tdc_binary(TDC_OP_LT, zero, lasts);
}

typedef struct step {
    const tdc_key_map *keys;
    tdc_value repeats; /* NULL going forward, where a reset forgets the last action. */
} step;

static tdc_value stick(tdc_value x, const char *key, const void *context)
{
    const step *s = context;
    tdc_graph *graph = tdc_value_graph(x);
    const tdc_leaf_spec *space = tdc_space_of(x, key, s->keys);
    if (!space) return NULL;
    tdc_value last =
        tdc_state(graph, &(tdc_state_options){space->key, "executed", space->dtype, space->shape});
    if (s->repeats) return tdc_state_update(last, tdc_where(s->repeats, last, x));
    tdc_state_update(last, tdc_where(tdc_graph_restarting(graph), tdc_number(graph, 0), last));
    return x;
}

static void forward(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    tdc_value left = steps_left(graph), at_first = tdc_number(graph, p->style == SB3 ? 0 : -1);
    tdc_state_update(left, tdc_where(tdc_graph_restarting(graph), at_first, left));
    tdc_graph_map(graph, &p->keys, stick, &(step){&p->keys});
}

static void inverse(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    tdc_graph_map(graph, &p->keys, stick, &(step){&p->keys, decide(graph, p)});
}

const tdc_transform tdc_sticky_action_transform = {
    .name = "StickyAction",
    .summary = "Now and then, execute the last action again in place of the policy's.",
    TDC_PARAMS(params, table),
    .check = check,
    .forward = forward,
    .inverse = inverse,
};
