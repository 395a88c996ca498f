/* TorchRL's VecNormV2, and the older VecNorm. */
#include "transforms/running.h"

typedef struct params {
    tdc_key_map keys;
    double decay, eps;
    bool reduce_batch_dims, stateful, new_api;
    tdc_shapes shapes;
} params;

static const tdc_param table[] = {
    TDC_KEY_PARAMS(.required = true),
    {TDC_PARAM(NUMBER, params, decay), .number = 0.9999,
     .help = "How much of a sample's weight each later sample leaves."},
    {TDC_PARAM(NUMBER, params, eps), .number = 1e-4, .help = "The least deviation divided by."},
    {TDC_PARAM(BOOL, params, reduce_batch_dims),
     .help = "Pool the statistics over the envs, rather than keep a set for each."},
    {TDC_PARAM(BOOL, params, stateful), .number = true,
     .help = "Only true is accepted: the statistics are the chain's state."},
};

static const tdc_param older_table[] = {
    TDC_KEY_PARAMS(.otherwise = "observation and reward"),
    {TDC_PARAM(NUMBER, params, decay), .number = 0.9999,
     .help = "How much of a sample's weight each later call leaves."},
    {TDC_PARAM(NUMBER, params, eps), .number = 1e-4,
     .help = "The least variance, and the least deviation, divided by."},
    {TDC_PARAM(SHAPES, params, shapes), .otherwise = "each key's own",
     .help = "For each key, the last dims that have their own statistics; the rest are pooled."},
    {TDC_PARAM(BOOL, params, new_api), .help = "Be a VecNormV2."},
};

static tdc_status check_numbers(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    if (!(p->decay >= 0 && p->decay <= 1)) return TDC_BAD_CONFIG(err, "decay must be from 0 to 1");
    return p->eps > 0 ? TDC_OK : TDC_BAD_CONFIG(err, "eps must be positive");
}

static tdc_status check(const void *arguments, tdc_error *err)
{
    if (((const params *)arguments)->stateful) return check_numbers(arguments, err);
    return TDC_BAD_CONFIG(err, "stateful must be true: the statistics are the chain's state");
}

static tdc_value standardise(tdc_value x, const char *key, tdc_running_options options,
                             double least)
{
    tdc_running running = tdc_running_update(x, tdc_like(x, true), key, &options);
    tdc_value deviation = tdc_clamp(tdc_unary(TDC_OP_SQRT, running.variance), least, INFINITY);
    return tdc_cast(tdc_running_normalise(x, running.mean, deviation), tdc_float_dtype(x));
}

static tdc_value normalise(tdc_value x, const char *key, const void *arguments)
{
    const params *p = arguments;
    if (p->reduce_batch_dims) return standardise(x, key, (tdc_running_options){p->decay}, p->eps);
    return tdc_cast(tdc_standardise(x, p->decay, p->eps, key), tdc_float_dtype(x));
}

static int pooled_dims(tdc_value x, const char *key, const params *p)
{
    size_t i = 0;
    while (i < p->shapes.count && strcmp(p->keys.in_keys.items[i], key) != 0) i++;
    if (i == p->shapes.count) return 0;
    tdc_shape shape = tdc_step_shape(x), kept = p->shapes.items[i];
    int pooled = shape.rank - kept.rank;
    if (pooled >= 0 &&
        !memcmp(shape.dims + pooled, kept.dims, (size_t)kept.rank * sizeof *kept.dims))
        return pooled;
    tdc_graph_fail(tdc_value_graph(x), "its shape %s does not end with %s",
                   tdc_shape_label(&shape).text, tdc_shape_label(&kept).text);
    return 0;
}

static tdc_value normalise_older(tdc_value x, const char *key, const void *arguments)
{
    const params *p = arguments;
    tdc_running_options options = {
        .decay = p->decay, .decay_by_call = true, .pooled_dims = pooled_dims(x, key, p)};
    return standardise(x, key, options, fmax(sqrt(p->eps), p->eps));
}

static params with_usual_keys(const void *arguments)
{
    static const char *const usual[] = {"observation", "reward"};
    params p = *(const params *)arguments;
    if (!p.keys.in_keys.given) p.keys.in_keys = (tdc_keys){usual, TDC_COUNTOF(usual), true};
    return p;
}

static tdc_status check_older(const void *arguments, tdc_error *err)
{
    params p = with_usual_keys(arguments);
    if (p.shapes.count && (p.new_api || p.shapes.count != p.keys.in_keys.count))
        return TDC_BAD_CONFIG(err, "shapes needs one shape for each key, and no new_api");
    return check_numbers(&p, err);
}

static void describe_older(tdc_graph *graph, const void *arguments)
{
    params p = with_usual_keys(arguments);
    tdc_graph_map(graph, &p.keys, p.new_api ? normalise : normalise_older, &p);
}

const tdc_transform tdc_vec_norm_transform = {
    .name = "VecNorm",
    .summary =
        "Normalise by a mean and deviation that are pooled over the envs and decay with each call.",
    TDC_PARAMS(params, older_table),
    .check = check_older,
    .forward = describe_older,
    .offline = describe_older,
};

const tdc_transform tdc_vec_norm_v2_transform = {
    .name = "VecNormV2",
    .summary = "Normalise by a decaying running mean and deviation.",
    TDC_PARAMS(params, table),
    .check = check,
    .map = normalise,
};
