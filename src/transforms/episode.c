/* StepCounter and InitTracker: where each env stands in its episode. */
#include "transforms/builtin.h"

static size_t group_length(const char *key)
{
    return (size_t)(tdc_last_part(key) - key);
}

/* Whether the key `inner` lies in a group below that of `outer`. */
static bool lies_below(const char *inner, const char *outer)
{
    size_t length = group_length(outer);
    return group_length(inner) > length && strncmp(inner, outer, length) == 0;
}

/* A group's `done`, and every `done` of the simulator. */
typedef void visitor(tdc_graph *graph, tdc_entry done, const tdc_keys *all, const void *params);

/* Visit the outermost groups that have flags, or the root if none has. */
static void each_done_group(tdc_graph *graph, visitor *visit, const void *params)
{
    tdc_keys all = tdc_graph_keys(graph, tdc_is_done, NULL);
    if (all.count == 0)
        visit(graph, (tdc_entry){"done", tdc_full(graph, TDC_BOOL, TDC_SHAPE(1), 0)}, &all, params);
    for (size_t i = 0; i < all.count; i++) {
        bool outermost = true;
        for (size_t j = 0; j < all.count && outermost; j++)
            outermost = !lies_below(all.items[i], all.items[j]);
        if (outermost) visit(graph, tdc_graph_get(graph, all.items[i]), &all, params);
    }
}

/* ---- StepCounter ---- */

typedef struct counter_params {
    double max_steps;
    const char *truncated_key, *step_count_key;
    bool update_done;
} counter_params;

static const tdc_param counter_table[] = {
    {TDC_PARAM(NUMBER, counter_params, max_steps), .number = INFINITY,
     .help = "Truncate an episode at this many steps."},
    {TDC_PARAM(KEY, counter_params, truncated_key), .text = "truncated",
     .help = "The flag to set then."},
    {TDC_PARAM(KEY, counter_params, step_count_key), .text = "step_count", .help = "Key to write."},
    {TDC_PARAM(BOOL, counter_params, update_done), .number = true, .help = "Set done then too."},
};

static tdc_status check_counter(const void *arguments, tdc_error *err)
{
    double limit = ((const counter_params *)arguments)->max_steps;
    if (limit >= 1 && limit == floor(limit)) return TDC_OK;
    return TDC_BAD_CONFIG(err, "max_steps must be a whole number of at least 1, not %g", limit);
}

static void count_steps(tdc_graph *graph, tdc_entry done, const tdc_keys *all,
                        const void *arguments)
{
    const counter_params *p = arguments;
    const char *key = tdc_graph_sibling(graph, done.key, p->step_count_key);
    tdc_value count =
        tdc_state(graph, &(tdc_state_options){key, "count", TDC_I64, tdc_value_shape(done.value)});
    tdc_value restarting = tdc_graph_restarting(graph);
    count = tdc_state_update(
        count, tdc_where(restarting, tdc_number(graph, 0), tdc_add(count, tdc_number(graph, 1))));
    tdc_graph_put(graph, key, count, TDC_OBSERVATION);
    if (p->max_steps == INFINITY) return;

    tdc_value over = tdc_binary(TDC_OP_LE, tdc_number(graph, p->max_steps), count);
    tdc_value truncated =
        tdc_raise_flag(graph, tdc_graph_sibling(graph, done.key, p->truncated_key), over, true);
    if (p->update_done) done.value = tdc_raise_flag(graph, done.key, truncated, true);
    for (size_t i = 0; i < all->count; i++) {
        const char *inner = all->items[i];
        if (!lies_below(inner, done.key)) continue;
        tdc_raise_flag(graph, tdc_graph_sibling(graph, inner, p->truncated_key), truncated, false);
        if (p->update_done) tdc_raise_flag(graph, inner, done.value, false);
    }
}

static void step_counter(tdc_graph *graph, const void *params)
{
    each_done_group(graph, count_steps, params);
}

const tdc_transform tdc_step_counter_transform = {
    .name = "StepCounter",
    .summary = "Count each episode's steps, and truncate it at a limit.",
    TDC_PARAMS(counter_params, counter_table),
    .check = check_counter,
    .forward = step_counter,
    .carries = true,
};

/* ---- InitTracker ---- */

typedef struct init_params {
    const char *init_key;
} init_params;

static const tdc_param init_table[] = {
    {TDC_PARAM(KEY, init_params, init_key), .text = "is_init", .help = "Key to write."},
};

static void mark_start(tdc_graph *graph, tdc_entry done, const tdc_keys *all, const void *arguments)
{
    (void)all;
    const init_params *p = arguments;
    tdc_graph_put(graph, tdc_graph_sibling(graph, done.key, p->init_key),
                  tdc_align(tdc_graph_restarting(graph), done.value), TDC_OBSERVATION);
}

static void init_tracker(tdc_graph *graph, const void *params)
{
    each_done_group(graph, mark_start, params);
}

const tdc_transform tdc_init_tracker_transform = {
    .name = "InitTracker",
    .summary = "Mark each episode's first observation.",
    TDC_PARAMS(init_params, init_table),
    .forward = init_tracker,
};
