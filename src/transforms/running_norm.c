/* RunningNorm and ReturnNorm: the two halves of SB3's VecNormalize, and Gymnasium's wrappers. */
#include "transforms/running.h"
#include "transforms/stored.h"

enum { SB3, GYMNASIUM };
enum { VAR_PLUS_EPS, STD_PLUS_EPS, VAR_FLOOR, STD_FLOOR };

typedef struct params {
    tdc_key_map keys;
    int style, formula;
    double epsilon, initial_count, clip, gamma;
    int64_t until, pooled_dims;
} params;

static const char *const formulas[] = {"var_plus_eps", "std_plus_eps", "var_floor", "std_floor",
                                       NULL};

#define SHARED_PARAMS(clip_name)                                                                   \
    {TDC_PARAM(CHOICE, params, style), .choices = (const char *const[]){"sb3", "gymnasium", NULL}, \
     .help = "Whose behaviour to follow."},                                                        \
        {TDC_PARAM(NUMBER, params, epsilon), .number = 1e-8,                                       \
         .help = "Keeps the divisor from zero."},                                                  \
        {TDC_PARAM(CHOICE, params, formula), .choices = formulas,                                  \
         .help = "Divide by sqrt(var + eps), std + eps, sqrt(max(var, eps)) or max(std, eps)."},   \
        {TDC_PARAM(NUMBER, params, initial_count), .number = 1e-4,                                 \
         .help = "The weight of the mean 0 and variance 1 to start from."},                        \
        {TDC_PARAM(INT, params, until), .number = -1, .otherwise = "never",                        \
         .help = "Stop learning after the call that brings this many samples."},                   \
    {                                                                                              \
        .name = (clip_name), .kind = TDC_PARAM_NUMBER, .offset = offsetof(params, clip),           \
        .number = NAN, .otherwise = "10 for sb3, .inf for gymnasium",                              \
        .help = "The largest magnitude of the result."                                             \
    }

static const tdc_param observation_table[] = {
    TDC_KEY_PARAMS(.text = "observation"),
    SHARED_PARAMS("clip_obs"),
    {TDC_PARAM(INT, params, pooled_dims),
     .help = "How many leading dims, such as agents, share their statistics."},
};

static const tdc_param return_table[] = {
    TDC_KEY_PARAMS(.text = "reward"),
    SHARED_PARAMS("clip_reward"),
    {TDC_PARAM(NUMBER, params, gamma), .number = 0.99, .help = "The return's discount."},
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    if (!(p->gamma >= 0 && p->gamma <= 1)) return TDC_BAD_CONFIG(err, "gamma must be from 0 to 1");
    if (p->epsilon < 0) return TDC_BAD_CONFIG(err, "epsilon must not be negative");
    if (p->initial_count < 0 || isinf(p->initial_count))
        return TDC_BAD_CONFIG(err, "initial_count must be finite and not negative");
    if (p->until < 1 && p->until != -1) return TDC_BAD_CONFIG(err, "until must be at least 1");
    if (p->pooled_dims < 0 || p->pooled_dims > TDC_MAX_RANK)
        return TDC_BAD_CONFIG(err, "pooled_dims must be from 0 to %d", TDC_MAX_RANK);
    return p->clip <= 0 ? TDC_BAD_CONFIG(err, "the clip must be positive; .inf is none") : TDC_OK;
}

static tdc_running learn(tdc_value x, tdc_value feed, const char *key, const params *p)
{
    tdc_running_options options = {.decay = 1,
                                   .prior = p->initial_count,
                                   .pooled_dims = (int)p->pooled_dims,
                                   .until = p->until < 0 ? 0 : p->until};
    return tdc_running_update(x, feed, key, &options);
}

static tdc_value deviation(tdc_running running, const params *p)
{
    tdc_op guard = p->formula == VAR_FLOOR || p->formula == STD_FLOOR ? TDC_OP_MAX : TDC_OP_ADD;
    tdc_value epsilon = tdc_like(running.variance, p->epsilon);
    if (p->formula == STD_PLUS_EPS || p->formula == STD_FLOOR)
        return tdc_binary(guard, tdc_unary(TDC_OP_SQRT, running.variance), epsilon);
    return tdc_unary(TDC_OP_SQRT, tdc_binary(guard, running.variance, epsilon));
}

static tdc_value clipped(tdc_value x, const params *p)
{
    double limit = !isnan(p->clip) ? p->clip : p->style == SB3 ? 10 : INFINITY;
    return tdc_clamp(x, -limit, limit);
}

static tdc_value normalise_observation(tdc_value x, const char *key, const void *p)
{
    tdc_running running = learn(x, tdc_like(x, true), key, p);
    return tdc_cast(clipped(tdc_running_normalise(x, running.mean, deviation(running, p)), p),
                    TDC_F32);
}

/* The flag `name` beside the reward `key`, or else at the root, in the reward's shape. */
static tdc_value flag_for(tdc_value reward, const char *key, const char *name)
{
    tdc_graph *graph = tdc_value_graph(reward);
    tdc_value flag = tdc_graph_find(graph, tdc_graph_sibling(graph, key, name)).value;
    if (!flag) flag = tdc_graph_find(graph, name).value;
    return tdc_align(flag ? flag : tdc_number(graph, false), reward);
}

static tdc_value live_return(tdc_value reward, const char *key, const params *p)
{
    tdc_graph *graph = tdc_value_graph(reward);
    tdc_value zero = tdc_number(graph, 0), restarting = tdc_graph_restarting(graph);
    tdc_value before =
        tdc_state(graph, &(tdc_state_options){key, "return", TDC_F64, tdc_value_shape(reward)});

    /* SB3 forgets a return after its episode's last reward, and Gymnasium just before. */
    tdc_value carried = tdc_mul(before, tdc_number(graph, p->gamma)), forget = restarting;
    if (p->style == GYMNASIUM)
        carried = tdc_where(flag_for(reward, key, "terminated"), zero, carried);
    else
        forget = tdc_or(forget, flag_for(reward, key, "done"));
    tdc_value discounted = tdc_add(carried, reward);
    /* A reward that is not finite is skipped, rather than spoil the rest of its episode. */
    tdc_value kept = tdc_where(tdc_unary(TDC_OP_FINITE, discounted), discounted, carried);
    /* Gymnasium's wrapper is not told of a filler's restart, and carries on through it. */
    if (p->style == SB3 || !tdc_graph_is_filler(graph))
        tdc_state_update(before, tdc_where(forget, zero, kept));
    return discounted;
}

/* The same along stored steps, starting from zero. */
static tdc_value stored_return(tdc_value reward, const char *key, const params *p)
{
    tdc_value follows = tdc_shifted(tdc_not(flag_for(reward, key, "done")), false, false);
    if (p->style == GYMNASIUM)
        follows = tdc_and(follows, tdc_not(flag_for(reward, key, "terminated")));
    tdc_value x = tdc_cast(reward, TDC_F64), finite = tdc_unary(TDC_OP_FINITE, x);
    tdc_value carry = tdc_mul(tdc_cast(follows, TDC_F64), tdc_like(x, p->gamma));
    return tdc_where(finite, tdc_scan(tdc_where(finite, x, tdc_like(x, 0)), carry, 0, false), x);
}

static tdc_value normalise_reward(tdc_value reward, const char *key, const void *arguments)
{
    const params *p = arguments;
    tdc_graph *graph = tdc_value_graph(reward);
    tdc_value restarting = tdc_graph_restarting(graph);
    tdc_value discounted =
        (tdc_graph_is_offline(graph) ? stored_return : live_return)(reward, key, p);
    tdc_running running = learn(discounted, tdc_not(restarting), key, p);
    tdc_value x = tdc_as_float(reward);
    tdc_value gain = tdc_div(tdc_number(graph, 1), deviation(running, p));
    return tdc_cast(clipped(tdc_mul(x, tdc_cast(gain, tdc_value_dtype(x))), p),
                    p->style == SB3 ? TDC_F32 : tdc_float_dtype(reward));
}

const tdc_transform tdc_running_norm_transform = {
    .name = "RunningNorm",
    .summary = "Normalise to float32 by the mean and variance of all envs so far.",
    TDC_PARAMS(params, observation_table),
    .check = check,
    .map = normalise_observation,
};

const tdc_transform tdc_return_norm_transform = {
    .name = "ReturnNorm",
    .summary = "Scale rewards by the deviation of the discounted return.",
    TDC_PARAMS(params, return_table),
    .check = check,
    .map = normalise_reward,
    .keeps_score = true,
};
