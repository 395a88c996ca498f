/* ActionChunkTransform and NextStateReconstructor: what later steps of an episode hold. */
#include "transforms/stored.h"

/* ---- ActionChunkTransform ---- */

typedef struct chunk_params {
    int64_t chunk_size, time_dim;
    const char *action_key, *chunk_key, *pad_key, *done_key;
} chunk_params;

static const tdc_param chunk_table[] = {
    {TDC_PARAM(INT, chunk_params, chunk_size), .required = true, .help = "Actions in a chunk."},
    {TDC_PARAM(KEY, chunk_params, action_key), .text = "action", .help = "Key to read."},
    {TDC_PARAM(KEY, chunk_params, chunk_key), .text = "vla_action.chunk", .help = "Key to write."},
    {TDC_PARAM(KEY, chunk_params, pad_key), .text = "action_is_pad",
     .help = "Key to write: true where the episode's last action is repeated."},
    {TDC_PARAM(INT, chunk_params, time_dim), .number = -2,
     .help = "Only -2 is accepted: chunks run along the batch's time dim."},
    {TDC_PARAM(KEY, chunk_params, done_key), .text = "done", .help = TDC_DONE_KEY_HELP},
};

static tdc_status check_chunk(const void *arguments, tdc_error *err)
{
    const chunk_params *p = arguments;
    TDC_TRY(tdc_check_count("chunk_size", p->chunk_size, 1, err));
    if (p->time_dim == -2) return TDC_OK;
    return TDC_BAD_CONFIG(err, "time_dim must be -2; to choose a batch dim, name it \"time\"");
}

static void chunk_actions(tdc_graph *graph, const void *arguments)
{
    const chunk_params *p = arguments;
    tdc_value done = tdc_next_flag(graph, p->done_key, strcmp(p->done_key, "done") != 0);
    tdc_windows ahead = tdc_episode_windows(done, p->chunk_size, true);
    tdc_value action = tdc_graph_get(graph, p->action_key).value;
    tdc_graph_put(graph, p->chunk_key, tdc_take_steps(action, ahead.index), TDC_OBSERVATION);
    tdc_graph_put(graph, p->pad_key, ahead.padded, TDC_OBSERVATION);
}

const tdc_transform tdc_action_chunk_transform = {
    .name = "ActionChunkTransform",
    .summary = "Give each stored step the actions of its episode from there on, as a chunk.",
    TDC_PARAMS(chunk_params, chunk_table),
    .check = check_chunk,
    .offline = chunk_actions,
};

/* ---- NextStateReconstructor ---- */

typedef struct next_params {
    tdc_keys keys;
    const char *traj_key, *done_key, *step_count_key;
    double fill_value;
    bool strict;
} next_params;

static const tdc_param next_table[] = {
    {TDC_PARAM(KEYS, next_params, keys), .text = "observation",
     .help = "Keys to rebuild under next."},
    {TDC_PARAM(KEY, next_params, traj_key), .otherwise = "collector.traj_ids, if it is there",
     .help = "An id that stays the same within a trajectory."},
    {TDC_PARAM(KEY, next_params, done_key), .otherwise = "next.done, if it is there",
     .help = "A flag on a trajectory's last step."},
    {TDC_PARAM(KEY, next_params, step_count_key), .otherwise = "none",
     .help = "A count that goes up by one within a trajectory."},
    {TDC_PARAM(NUMBER, next_params, fill_value), .number = NAN,
     .help = "The value where the following step is not stored."},
    {TDC_PARAM(BOOL, next_params, strict), .number = true,
     .help = "Refuse a batch that lacks one of the three keys that is named, or all of them."},
};

/* The first element of each step of the key `named`, or else of `usual`; NULL if there is none. */
static tdc_value marker(tdc_graph *graph, const next_params *p, const char *named,
                        const char *usual)
{
    const char *key = named ? named : usual;
    if (!key || !((named && p->strict) || tdc_graph_find(graph, key).value)) return NULL;
    tdc_value x = tdc_graph_get(graph, key).value;
    tdc_shape each = tdc_step_shape(x);
    x = tdc_reshape(x, TDC_SHAPE(tdc_graph_steps(graph), tdc_shape_numel(&each)));
    return tdc_one_per_step(tdc_slice(x, 1, 0, 1, 1));
}

/* Whether the step after each is not the next of its trajectory. */
static tdc_value find_breaks(tdc_graph *graph, const next_params *p)
{
    tdc_value id = marker(graph, p, p->traj_key, "collector.traj_ids");
    tdc_value count = marker(graph, p, p->step_count_key, NULL);
    tdc_value done = marker(graph, p, p->done_key, "next.done");
    if (!done) done = tdc_one_per_step(tdc_next_flag(graph, "done", p->strict && !id && !count));
    tdc_value never = tdc_every_step(tdc_full(graph, TDC_BOOL, (tdc_shape){0}, false));
    tdc_value breaks = tdc_or(done, tdc_shifted(never, true, true));
    if (id) breaks = tdc_or(breaks, tdc_binary(TDC_OP_NE, tdc_shifted(id, true, 0), id));
    if (!count) return breaks;
    return tdc_or(breaks, tdc_binary(TDC_OP_NE, tdc_shifted(count, true, 0),
                                     tdc_add(count, tdc_number(graph, 1))));
}

static void reconstruct(tdc_graph *graph, const void *arguments)
{
    const next_params *p = arguments;
    tdc_value breaks = find_breaks(graph, p);
    for (size_t i = 0; i < p->keys.count; i++) {
        tdc_entry now = tdc_graph_get(graph, p->keys.items[i]);
        tdc_dtype dtype = tdc_value_dtype(now.value);
        if (!tdc_dtype_is_float(dtype) && !isfinite(p->fill_value))
            tdc_graph_fail(graph, "it is %s, so it needs a finite fill_value",
                           tdc_dtype_name(dtype));
        tdc_value later = tdc_shifted(now.value, true, 0);
        tdc_graph_put(graph, tdc_next_key(graph, now.key),
                      tdc_masked(later, breaks, tdc_number(graph, p->fill_value)), now.role);
    }
}

const tdc_transform tdc_next_state_transform = {
    .name = "NextStateReconstructor",
    .summary = "Rebuild keys under next from the stored step that follows.",
    TDC_PARAMS(next_params, next_table),
    .offline = reconstruct,
};
