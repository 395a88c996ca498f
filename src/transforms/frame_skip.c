/* FrameSkipTransform, MaxAndSkip and MultiAction: several steps of the simulator for one. */
#include "transforms/driving.h"

/* Step until `count` steps are taken or the episode ends. Returns which of them this one is. */
static tdc_value repeat(tdc_graph *graph, int64_t count)
{
    tdc_value moves = tdc_graph_cue(graph, TDC_CUE_MOVES);
    tdc_value over = tdc_or(tdc_graph_restarting(graph), tdc_graph_ended(graph));
    tdc_value again = tdc_and(tdc_not(over), tdc_below(moves, (double)count - 1));
    tdc_state_update(tdc_graph_cue(graph, TDC_CUE_NEXT), tdc_move_if(again, TDC_MOVE_STEP, NULL));

    /* An agent's flag stops nothing, and would be lost if a later step cleared it. */
    tdc_value later = tdc_not(tdc_or(tdc_graph_restarting(graph), tdc_equals(moves, 0)));
    for (const tdc_entry *flag = tdc_graph_entries(graph); flag->key; flag++) {
        if (flag->role != TDC_FLAG || !strchr(flag->key, '.')) continue;
        tdc_value seen = tdc_state_like(flag->value, flag->key, "seen");
        seen = tdc_state_update(seen, tdc_or(flag->value, tdc_and(later, seen)));
        tdc_graph_put(graph, flag->key, seen, TDC_FLAG);
    }
    return moves;
}

/* Narrow rewards are summed in the dtype of their arithmetic, where they do not wrap. */
static void sum_rewards(tdc_graph *graph, tdc_value moves)
{
    for (const tdc_entry *reward = tdc_graph_entries(graph); reward->key; reward++) {
        if (reward->role != TDC_REWARD) continue;
        tdc_dtype dtype = tdc_value_dtype(reward->value);
        tdc_value x = tdc_dtype_is_float(dtype) ? tdc_as_float(reward->value)
                                                : tdc_cast(reward->value, TDC_I64);
        tdc_value total = tdc_state_like(x, reward->key, "total");
        total = tdc_state_update(total, tdc_where(tdc_equals(moves, 0), x, tdc_add(total, x)));
        if (tdc_dtype_is_float(dtype)) total = tdc_cast(total, dtype);
        tdc_graph_put(graph, reward->key, total, TDC_REWARD);
    }
}

/* ---- FrameSkipTransform ---- */

typedef struct skip_params {
    int64_t frame_skip;
    bool stop_on_done;
} skip_params;

static const tdc_param skip_table[] = {
    {TDC_PARAM(INT, skip_params, frame_skip), .number = 1, .help = "Steps for each action."},
    {TDC_PARAM(BOOL, skip_params, stop_on_done), .number = true,
     .help = "Stop at an episode's end; only true is accepted."},
};

static tdc_status check_skip(const void *arguments, tdc_error *err)
{
    const skip_params *p = arguments;
    TDC_TRY(tdc_check_count("frame_skip", p->frame_skip, 1, err));
    if (p->stop_on_done) return TDC_OK;
    return TDC_BAD_CONFIG(err, "stop_on_done must be true, or the end of an episode is lost");
}

static void skip(tdc_graph *graph, const void *arguments)
{
    sum_rewards(graph, repeat(graph, ((const skip_params *)arguments)->frame_skip));
}

const tdc_transform tdc_frame_skip_transform = {
    .name = "FrameSkipTransform",
    .summary = "Repeat each action and sum the rewards, stopping at an episode's end.",
    TDC_PARAMS(skip_params, skip_table),
    .check = check_skip,
    .drive = &(const tdc_drive){.forward = skip},
};

/* ---- MaxAndSkip ---- */

typedef struct max_params {
    int64_t skip;
    tdc_keys in_keys;
    bool stale_frames;
} max_params;

static const tdc_param max_table[] = {
    {TDC_PARAM(INT, max_params, skip), .number = 4, .help = "Steps for each action."},
    {TDC_PARAM(KEYS, max_params, in_keys), .text = "pixels", .help = "The frames."},
    {TDC_PARAM(BOOL, max_params, stale_frames),
     .help = "Where an episode's end cuts the steps short, show older frames as SB3 does."},
};

static tdc_status check_max(const void *arguments, tdc_error *err)
{
    return tdc_check_count("skip", ((const max_params *)arguments)->skip, 1, err);
}

static tdc_value max_of_last_two(tdc_entry frame, tdc_value moves)
{
    tdc_value before = tdc_state_like(frame.value, frame.key, "before");
    tdc_state_update(before, frame.value);
    return tdc_where(tdc_equals(moves, 0), frame.value, tdc_max(before, frame.value));
}

/* The frame of the step numbered `move`, from the last call that got so far. */
static tdc_value slot(tdc_entry frame, const char *name, tdc_value moves, int64_t move)
{
    tdc_value kept = tdc_state_like(frame.value, frame.key, name);
    tdc_value stepping = tdc_not(tdc_graph_restarting(tdc_value_graph(frame.value)));
    tdc_value now = tdc_and(stepping, tdc_equals(moves, (double)move));
    return tdc_state_update(kept, tdc_where(now, frame.value, kept));
}

static void max_and_skip(tdc_graph *graph, const void *arguments)
{
    const max_params *p = arguments;
    tdc_value moves = repeat(graph, p->skip);
    sum_rewards(graph, moves);
    for (size_t i = 0; i < p->in_keys.count; i++) {
        tdc_entry frame = tdc_graph_get(graph, p->in_keys.items[i]);
        if (!frame.value) return;
        tdc_value most = p->stale_frames ? tdc_max(slot(frame, "before", moves, p->skip - 2),
                                                   slot(frame, "last", moves, p->skip - 1))
                                         : max_of_last_two(frame, moves);
        most = tdc_where(tdc_graph_restarting(graph), frame.value, most);
        tdc_graph_put(graph, frame.key, tdc_cast(most, tdc_value_dtype(frame.value)), frame.role);
    }
}

const tdc_transform tdc_max_and_skip_transform = {
    .name = "MaxAndSkip",
    .summary = "Skip frames, and show the maximum of the last two.",
    TDC_PARAMS(max_params, max_table),
    .check = check_max,
    .drive = &(const tdc_drive){.forward = max_and_skip},
};

/* ---- MultiAction ---- */

typedef struct multi_params {
    int64_t chunk_size, dim;
    bool stack_rewards, stack_observations;
    const char *action_key, *chunk_key;
} multi_params;

static const tdc_param multi_table[] = {
    {TDC_PARAM(INT, multi_params, chunk_size), .required = true, .help = "Actions in a chunk."},
    {TDC_PARAM(INT, multi_params, dim), .number = 1,
     .help = "The chunk's dim; only 1, the first after the batch, is accepted."},
    {TDC_PARAM(BOOL, multi_params, stack_rewards), .number = true,
     .help = "Give every step's reward, and 0 past an episode's end; otherwise the last."},
    {TDC_PARAM(BOOL, multi_params, stack_observations),
     .help = "Give every step's observations, the last repeated past an episode's end."},
    {TDC_PARAM(KEY, multi_params, action_key), .otherwise = "every action",
     .help = "The action on the simulator's side."},
    {TDC_PARAM(KEY, multi_params, chunk_key), .otherwise = "as action_key",
     .help = "The chunk on the policy's side."},
};

static tdc_status check_multi(const void *arguments, tdc_error *err)
{
    const multi_params *p = arguments;
    TDC_TRY(tdc_check_count("chunk_size", p->chunk_size, 1, err));
    if (p->dim != 1) return TDC_BAD_CONFIG(err, "dim must be 1, the first after the batch");
    if (p->chunk_key && !p->action_key) return TDC_BAD_CONFIG(err, "chunk_key needs action_key");
    return TDC_OK;
}

static tdc_value chunk_of(tdc_value x, int64_t size)
{
    x = tdc_unsqueeze(x, 0);
    tdc_shape shape = tdc_value_shape(x);
    shape.dims[0] = size;
    return tdc_broadcast(x, shape);
}

typedef struct playing {
    int64_t size;
    tdc_value moves; /* NULL going forward, where only the chunk's shape matters. */
} playing;

static tdc_value map_chunk(tdc_value x, const char *key, const void *context)
{
    (void)key;
    const playing *play = context;
    if (!play->moves) return chunk_of(x, play->size);
    tdc_shape chunk = tdc_value_shape(x), one = {.rank = chunk.rank - 1};
    memcpy(one.dims, chunk.dims + 1, (size_t)one.rank * sizeof *one.dims);
    return tdc_reshape(tdc_gather(x, 0, tdc_reshape(play->moves, TDC_SHAPE(1))), one);
}

static void map_actions(tdc_graph *graph, const multi_params *p, tdc_value moves)
{
    tdc_key_map keys = {.out_keys_inv = {&p->chunk_key, 1, p->chunk_key != NULL}};
    tdc_keys named = {&p->action_key, 1, p->action_key != NULL};
    keys.in_keys_inv = tdc_keys_or_all(graph, &named, TDC_ACTION);
    tdc_graph_map(graph, &keys, map_chunk, &(playing){p->chunk_size, moves});
}

static void stack(tdc_graph *graph, const tdc_entry *entry, tdc_value moves, const tdc_array *steps)
{
    tdc_value x = chunk_of(entry->value, steps->shape.dims[0]);
    tdc_value step = tdc_align(tdc_cast(tdc_numbers(graph, steps), TDC_I64), x);
    tdc_value stacked = tdc_state_like(x, entry->key, "stack");
    tdc_value past =
        tdc_and(tdc_not(tdc_graph_restarting(graph)), tdc_binary(TDC_OP_LT, step, moves));
    if (entry->role == TDC_REWARD)
        x = tdc_where(tdc_binary(TDC_OP_EQ, step, moves), x, tdc_number(graph, 0));
    tdc_graph_put(graph, entry->key, tdc_state_update(stacked, tdc_where(past, stacked, x)),
                  entry->role);
}

static void multi_forward(tdc_graph *graph, const void *arguments)
{
    const multi_params *p = arguments;
    double *numbers = tdc_graph_alloc(graph, (size_t)p->chunk_size, sizeof *numbers);
    if (!numbers) return;
    for (int64_t i = 0; i < p->chunk_size; i++) numbers[i] = (double)i;
    tdc_value moves = repeat(graph, p->chunk_size);
    for (const tdc_entry *entry = tdc_graph_entries(graph); entry->key; entry++)
        if (entry->role == TDC_REWARD ? p->stack_rewards
                                      : entry->role == TDC_OBSERVATION && p->stack_observations)
            stack(graph, entry, moves, &(tdc_array){TDC_SHAPE(p->chunk_size), numbers});
    map_actions(graph, p, NULL);
}

static void multi_inverse(tdc_graph *graph, const void *params)
{
    map_actions(graph, params, tdc_graph_cue(graph, TDC_CUE_MOVES));
}

const tdc_transform tdc_multi_action_transform = {
    .name = "MultiAction",
    .summary = "Play a chunk of actions, one step each, stopping at an episode's end.",
    TDC_PARAMS(multi_params, multi_table),
    .check = check_multi,
    .drive = &(const tdc_drive){multi_forward, multi_inverse},
};
