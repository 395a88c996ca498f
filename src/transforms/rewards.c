/* BinarizeReward, SignTransform, LineariseRewards and SuccessReward: rewards without memory. */
#include "transforms/builtin.h"

static tdc_value is_positive(tdc_value x)
{
    return tdc_binary(TDC_OP_LT, tdc_like(x, 0), x);
}

/* ---- BinarizeReward ---- */

static const tdc_param binarize_table[] = {TDC_KEY_PARAMS(.text = "reward")};

static tdc_value binarize(tdc_value x, const char *key, const void *params)
{
    (void)key, (void)params;
    tdc_shape shape = tdc_step_shape(x);
    if (shape.rank && shape.dims[shape.rank - 1] != 1)
        return tdc_graph_fail(tdc_value_graph(x), "a reward's last dim must be 1, but it is %lld",
                              (long long)shape.dims[shape.rank - 1]);
    return tdc_with_spec(tdc_cast(is_positive(x), TDC_I8), &(tdc_leaf_spec){.kind = TDC_BINARY});
}

const tdc_transform tdc_binarize_reward_transform = {
    .name = "BinarizeReward",
    .summary = "Turn a reward into an int8: 1 if it is positive, and otherwise 0.",
    TDC_PARAMS(tdc_key_map, binarize_table),
    .map = binarize,
    .keeps_score = true,
};

/* ---- SignTransform ---- */

static const tdc_param sign_table[] = {TDC_KEY_PARAMS(.otherwise = "none"), TDC_INVERSE_KEY_PARAMS};

static tdc_value sign(tdc_value x, const char *key, const void *params)
{
    (void)key, (void)params;
    return tdc_cast(tdc_unary(TDC_OP_SIGN, x), tdc_value_dtype(x));
}

const tdc_transform tdc_sign_transform = {
    .name = "SignTransform",
    .summary = "Keep the sign alone: -1, 0 or 1. NaN gives 0.",
    TDC_PARAMS(tdc_key_map, sign_table),
    .map = sign,
};

/* ---- LineariseRewards ---- */

typedef struct linear_params {
    tdc_key_map keys;
    tdc_array weights;
} linear_params;

static const tdc_param linear_table[] = {
    TDC_KEY_PARAMS(.required = true),
    {TDC_PARAM(ARRAY, linear_params, weights), .otherwise = "all ones",
     .help = "A weight for each objective."},
};

static tdc_status check_linear(const void *arguments, tdc_error *err)
{
    const tdc_array *weights = &((const linear_params *)arguments)->weights;
    if (weights->shape.rank > 1) return TDC_BAD_CONFIG(err, "weights must be a flat list");
    return tdc_is_finite_array(weights) ? TDC_OK : TDC_BAD_CONFIG(err, "weights must be finite");
}

static tdc_value linearise(tdc_value x, const char *key, const void *arguments)
{
    (void)key;
    const tdc_array *weights = &((const linear_params *)arguments)->weights;
    int last = tdc_value_dim(x, -1);
    if (last < 0) return NULL;
    tdc_dtype dtype = tdc_value_dtype(x);
    if (!weights->values)
        return tdc_cast(tdc_reduce(TDC_OP_ADD, x, last),
                        tdc_dtype_is_float(dtype) ? dtype : TDC_I64);
    int64_t given = tdc_shape_numel(&weights->shape), wanted = tdc_value_shape(x).dims[last];
    if (given == wanted) return tdc_weighted_sum(tdc_as_float(x), last, weights->values);
    return tdc_graph_fail(tdc_value_graph(x), "there are %lld weights for its %lld objectives",
                          (long long)given, (long long)wanted);
}

const tdc_transform tdc_linearise_rewards_transform = {
    .name = "LineariseRewards",
    .summary = "Turn a reward for each objective into their weighted sum.",
    TDC_PARAMS(linear_params, linear_table),
    .check = check_linear,
    .map = linearise,
    .keeps_score = true,
};

/* ---- SuccessReward ---- */

typedef struct success_params {
    const char *success_key, *reward_key;
    double scale;
} success_params;

static const tdc_param success_table[] = {
    {TDC_PARAM(KEY, success_params, success_key), .text = "success", .help = "Key to read."},
    {TDC_PARAM(KEY, success_params, reward_key), .text = "reward", .help = "Key to write."},
    {TDC_PARAM(NUMBER, success_params, scale), .number = 1, .help = "What a success is worth."},
};

static tdc_status check_success(const void *arguments, tdc_error *err)
{
    if (isfinite((float)((const success_params *)arguments)->scale)) return TDC_OK;
    return TDC_BAD_CONFIG(err, "scale must be finite");
}

static void reward_success(tdc_graph *graph, const void *arguments)
{
    const success_params *p = arguments;
    tdc_value success = tdc_step_only(tdc_graph_get(graph, p->success_key).value);
    tdc_graph_put(graph, p->reward_key,
                  tdc_mul(tdc_cast(success, TDC_F32), tdc_number(graph, p->scale)), TDC_REWARD);
}

const tdc_transform tdc_success_reward_transform = {
    .name = "SuccessReward",
    .summary = "Make a sparse reward of a success signal.",
    TDC_PARAMS(success_params, success_table),
    .check = check_success,
    .forward = reward_success,
    .offline = reward_success,
};
