/* NoopResetEnv, FireReset and EpisodicLife: resets that take steps. */
#include "transforms/driving.h"

enum { MAX_TRIES = 10 };

/* Replace every action by `action` while the call is a reset. */
static void play_in_reset(tdc_graph *graph, tdc_value action)
{
    tdc_value resetting = tdc_graph_cue(graph, TDC_CUE_RESETTING);
    tdc_keys keys = tdc_keys_or_all(graph, &(tdc_keys){0}, TDC_ACTION);
    for (size_t i = 0; i < keys.count; i++) {
        tdc_value chosen = tdc_graph_get(graph, keys.items[i]).value;
        if (!chosen) return;
        tdc_dtype dtype = tdc_value_dtype(chosen);
        tdc_value own = tdc_broadcast(tdc_cast(action, dtype), tdc_value_shape(chosen));
        tdc_graph_put(graph, keys.items[i], tdc_cast(tdc_where(resetting, own, chosen), dtype),
                      TDC_ACTION);
    }
}

/* Within a reset: start over at an episode's end, and otherwise step while there is `more`. */
static tdc_value go_on(tdc_graph *graph, tdc_value resetting, tdc_value more)
{
    return tdc_move_if(tdc_and(resetting, tdc_graph_ended(graph)), TDC_MOVE_RESET,
                       tdc_move_if(tdc_and(resetting, more), TDC_MOVE_STEP, NULL));
}

static tdc_value counter(tdc_graph *graph, const char *name)
{
    return tdc_state(graph, &(tdc_state_options){"reset", name, TDC_I64});
}

/* ---- NoopResetEnv ---- */

typedef struct noop_params {
    int64_t noops;
    bool random;
    tdc_array action;
} noop_params;

static const tdc_param noop_table[] = {
    {TDC_PARAM(INT, noop_params, noops), .number = 30, .help = "How many steps to take."},
    {TDC_PARAM(BOOL, noop_params, random), .number = true,
     .help = "Draw that number from 0 to noops - 1, or with an action from 1 to noops."},
    {TDC_PARAM(ARRAY, noop_params, action), .otherwise = "random actions",
     .help = "The action to play, as in Gymnasium and SB3."},
};

static tdc_status check_noop(const void *arguments, tdc_error *err)
{
    return tdc_check_count("noops", ((const noop_params *)arguments)->noops, 1, err);
}

static bool noop_samples(const noop_params *p)
{
    return !p->action.values;
}

static tdc_value noop_count(tdc_graph *graph, const noop_params *p)
{
    tdc_value noops = tdc_number(graph, (double)p->noops);
    if (!p->random) return noops;
    tdc_value share = tdc_cast(tdc_random(graph, TDC_UNIFORM, (tdc_shape){0}, "reset"), TDC_F64);
    tdc_value drawn = tdc_cast(tdc_mul(share, noops), TDC_I64);
    return tdc_add(drawn, tdc_number(graph, !noop_samples(p)));
}

/* If an episode ends among the steps, TorchRL counts afresh, and in the end gives up. Gymnasium and
 * SB3 take the rest of them in the next episode. */
static void noop_forward(tdc_graph *graph, const void *arguments)
{
    const noop_params *p = arguments;
    tdc_value resetting = tdc_graph_cue(graph, TDC_CUE_RESETTING);
    tdc_value first = tdc_equals(tdc_graph_cue(graph, TDC_CUE_MOVES), 0);
    tdc_value left = counter(graph, "left"), fresh = noop_count(graph, p);
    if (!noop_samples(p)) fresh = tdc_where(first, fresh, left);
    left = tdc_state_update(
        left, tdc_where(tdc_graph_restarting(graph), fresh, tdc_sub(left, resetting)));
    tdc_value next = go_on(graph, resetting, tdc_not(tdc_below(left, 1)));
    if (noop_samples(p)) {
        tdc_value tries = counter(graph, "tries");
        tries = tdc_state_update(
            tries, tdc_where(first, tdc_number(graph, 0), tdc_add(tries, tdc_graph_ended(graph))));
        tdc_state_update(tdc_graph_cue(graph, TDC_CUE_SAMPLE), tdc_equals(next, TDC_MOVE_STEP));
        next = tdc_move_if(tdc_equals(tries, MAX_TRIES), TDC_MOVE_GIVE_UP, next);
    }
    tdc_state_update(tdc_graph_cue(graph, TDC_CUE_NEXT), next);
}

static void noop_inverse(tdc_graph *graph, const void *arguments)
{
    const noop_params *p = arguments;
    if (!noop_samples(p)) play_in_reset(graph, tdc_numbers(graph, &p->action));
}

const tdc_transform tdc_noop_reset_transform = {
    .name = "NoopResetEnv",
    .summary = "Begin each episode after a number of steps that the policy does not see.",
    TDC_PARAMS(noop_params, noop_table),
    .check = check_noop,
    .drive = &(const tdc_drive){noop_forward, noop_inverse},
};

/* ---- FireReset ---- */

typedef struct fire_params {
    tdc_array actions;
} fire_params;

static const tdc_param fire_table[] = {
    {TDC_PARAM(ARRAY, fire_params, actions), .otherwise = "[1, 2], as in SB3",
     .help = "The actions to play, in turn."},
};

static tdc_array fire_actions(const fire_params *p)
{
    static const double standard[] = {1, 2};
    return p->actions.values ? p->actions : (tdc_array){TDC_SHAPE(2), standard};
}

static tdc_status check_fire(const void *params, tdc_error *err)
{
    tdc_shape shape = fire_actions(params).shape;
    if (shape.rank == 1 && shape.dims[0] > 0) return TDC_OK;
    return TDC_BAD_CONFIG(err, "actions must be a list of one or more numbers");
}

static void fire_forward(tdc_graph *graph, const void *params)
{
    tdc_value resetting = tdc_graph_cue(graph, TDC_CUE_RESETTING);
    tdc_value first = tdc_equals(tdc_graph_cue(graph, TDC_CUE_MOVES), 0);
    tdc_value played = counter(graph, "played"), stepping = tdc_not(tdc_graph_restarting(graph));
    played =
        tdc_state_update(played, tdc_where(first, tdc_number(graph, 0), tdc_add(played, stepping)));
    tdc_value more = tdc_below(played, (double)fire_actions(params).shape.dims[0]);
    tdc_state_update(tdc_graph_cue(graph, TDC_CUE_NEXT), go_on(graph, resetting, more));
}

static void fire_inverse(tdc_graph *graph, const void *params)
{
    tdc_array actions = fire_actions(params);
    tdc_value played = counter(graph, "played"), action = tdc_number(graph, actions.values[0]);
    for (int64_t i = 1; i < actions.shape.dims[0]; i++)
        action =
            tdc_where(tdc_equals(played, (double)i), tdc_number(graph, actions.values[i]), action);
    play_in_reset(graph, action);
}

const tdc_transform tdc_fire_reset_transform = {
    .name = "FireReset",
    .summary = "Begin each episode with the actions that start a game.",
    TDC_PARAMS(fire_params, fire_table),
    .check = check_fire,
    .drive = &(const tdc_drive){fire_forward, fire_inverse},
};

/* ---- EpisodicLife ---- */

typedef struct life_params {
    const char *lives_key;
    double action;
} life_params;

static const tdc_param life_table[] = {
    {TDC_PARAM(KEY, life_params, lives_key), .text = "lives", .help = "The lives that are left."},
    {TDC_PARAM(NUMBER, life_params, action), .help = "The action that goes on with the game."},
};

static tdc_value life_lost(tdc_graph *graph, const char *key)
{
    tdc_value lives = tdc_reshape(tdc_graph_get(graph, key).value, (tdc_shape){0});
    tdc_value before = tdc_state_like(lives, key, "before");
    tdc_state_update(before, lives);
    /* The last life is left to the simulator, which may take some frames to end the game. */
    return tdc_and(tdc_binary(TDC_OP_LT, lives, before),
                   tdc_binary(TDC_OP_LT, tdc_number(graph, 0), lives));
}

static void life_forward(tdc_graph *graph, const void *arguments)
{
    const life_params *p = arguments;
    tdc_value resetting = tdc_graph_cue(graph, TDC_CUE_RESETTING);
    tdc_value playing = tdc_not(tdc_or(resetting, tdc_graph_restarting(graph)));
    tdc_value game_over = tdc_graph_ended(graph), on_reset = tdc_graph_cue(graph, TDC_CUE_ON_RESET);
    tdc_value move = tdc_move_if(game_over, TDC_MOVE_RESET, tdc_number(graph, TDC_MOVE_STEP));
    tdc_state_update(on_reset, tdc_where(playing, move, on_reset));
    tdc_state_update(tdc_graph_cue(graph, TDC_CUE_NEXT),
                     go_on(graph, resetting, tdc_number(graph, false)));

    tdc_value lost = tdc_and(playing, life_lost(graph, p->lives_key));
    static const char *const flags[] = {"done", "terminated"};
    for (size_t i = 0; i < TDC_COUNTOF(flags); i++)
        tdc_graph_put(graph, flags[i], tdc_or(tdc_graph_get(graph, flags[i]).value, lost),
                      TDC_FLAG);
}

static void life_inverse(tdc_graph *graph, const void *arguments)
{
    play_in_reset(graph, tdc_number(graph, ((const life_params *)arguments)->action));
}

const tdc_transform tdc_episodic_life_transform = {
    .name = "EpisodicLife",
    .summary = "End an episode when a life is lost, and reset the game only when it is over.",
    TDC_PARAMS(life_params, life_table),
    .drive = &(const tdc_drive){life_forward, life_inverse},
};
