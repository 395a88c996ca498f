#include "transforms/running.h"

#include <float.h>

static tdc_shape sample_shape(tdc_value x, int pooled_dims)
{
    tdc_shape whole = tdc_step_shape(x), shape = {0};
    if (pooled_dims > whole.rank)
        tdc_graph_fail(tdc_value_graph(x), "the shape %s has no %d dims to pool",
                       tdc_shape_label(&whole).text, pooled_dims);
    for (int d = pooled_dims; d < whole.rank; d++) shape.dims[shape.rank++] = whole.dims[d];
    return shape;
}

static tdc_tally_states states_of(tdc_value x, const char *key, const tdc_running_options *options)
{
    tdc_graph *graph = tdc_value_graph(x);
    double envs =
        x && options->decay_by_call ? (double)tdc_shape_numel(tdc_graph_batch_size(graph)) : 1;
    double fading = 1 - pow(options->decay, 1 / fmax(envs, 1));
    tdc_shape shape = sample_shape(x, options->pooled_dims);
    return tdc_state_tally(graph,
                           &(tdc_state_options){key, .shape = shape, .initial = options->prior,
                                                .shared = true, .fading = fading});
}

tdc_running tdc_running_update(tdc_value x, tdc_value feed, const char *key,
                               const tdc_running_options *options)
{
    tdc_graph *graph = tdc_value_graph(x);
    tdc_tally_states past = states_of(x, key, options);
    tdc_value count = past.count, skipped = past.skipped, weight = past.weight;
    tdc_value mean = past.mean, variance = past.variance;
    tdc_moments batch = tdc_pool(x, feed, options->pooled_dims);
    if (options->until) {
        tdc_value learning = tdc_binary(TDC_OP_LT, count, tdc_like(x, (double)options->until));
        batch.count = tdc_mul(batch.count, learning);
        batch.skipped = tdc_mul(batch.skipped, learning);
    }
    tdc_state_update(count, tdc_add(count, tdc_cast(batch.count, TDC_I64)));
    tdc_state_update(skipped, tdc_add(skipped, tdc_cast(batch.skipped, TDC_I64)));

    /* With decay, n samples weigh 1 - decay^n together and leave decay^n of what came before. */
    tdc_value one = tdc_number(graph, 1), added = tdc_cast(batch.count, TDC_F64), kept = weight;
    if (options->decay_by_call) {
        kept = tdc_where(added, tdc_mul(weight, tdc_number(graph, options->decay)), weight);
    } else if (options->decay < 1) {
        tdc_value rate = tdc_number(graph, fmax(log(options->decay), -1e3));
        added = tdc_sub(one, tdc_unary(TDC_OP_EXP, tdc_mul(added, rate)));
        kept = tdc_mul(weight, tdc_sub(one, added));
    }
    weight = tdc_state_update(weight, tdc_add(kept, added));
    tdc_value share = tdc_div(added, tdc_clamp(weight, DBL_MIN, INFINITY));

    /* Two sets of centred moments merge without any difference of large terms. */
    tdc_value gap = tdc_sub(batch.mean, mean), shift = tdc_mul(gap, share);
    tdc_value spread = tdc_mul(tdc_add(variance, tdc_mul(gap, shift)), tdc_sub(one, share));
    spread = tdc_add(spread, tdc_mul(batch.variance, share));
    mean = tdc_state_update(mean, tdc_add(mean, shift));
    return (tdc_running){mean, tdc_state_update(variance, spread)};
}

tdc_value tdc_running_normalise(tdc_value x, tdc_value mean, tdc_value deviation)
{
    x = tdc_as_float(x);
    tdc_dtype dtype = tdc_value_dtype(x);
    /* The statistics are rounded once, and what that takes from the mean is added back. */
    tdc_value gain = tdc_div(tdc_like(x, 1), deviation), centre = tdc_cast(mean, dtype);
    tdc_value y = tdc_mul(tdc_sub(x, centre), tdc_cast(gain, dtype));
    if (dtype == TDC_F64) return y;
    return tdc_add(y, tdc_cast(tdc_mul(tdc_sub(centre, mean), gain), dtype));
}
