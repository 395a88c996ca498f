/* Gymnasium's DiscretizeObservation and DiscretizeAction: equal bins over the spec's bounds. */
#include "transforms/spaces.h"

/* Up to here, float64 holds an index and the whole part of its quotients exactly. */
#define MAX_CELLS 0x1p50

typedef struct params {
    tdc_key_map keys;
    tdc_array bins;
    bool multidiscrete;
} params;

#define BIN_PARAMS                                                                                 \
    {TDC_PARAM(ARRAY, params, bins), .required = true, .help = "How many, for all or for each."},  \
    {                                                                                              \
        TDC_PARAM(BOOL, params, multidiscrete),                                                    \
            .help = "An index for each element, not one in which the first weighs most."           \
    }

static const tdc_param observation_table[] = {BIN_PARAMS, TDC_KEY_PARAMS(.text = "observation")};
static const tdc_param action_table[] = {BIN_PARAMS, TDC_ACTION_KEY_PARAMS};

static tdc_status check(const void *arguments, tdc_error *err)
{
    if (tdc_all_whole(&((const params *)arguments)->bins, 1, TDC_MAX_CLASSES)) return TDC_OK;
    return TDC_BAD_CONFIG(err, "bins must be whole numbers from 1 to %d", TDC_MAX_CLASSES);
}

typedef struct grid {
    const tdc_leaf_spec *space;
    const double *bins, *places; /* What an element's index is worth in the combined one. */
    double cells;
} grid;

static bool lay_out(tdc_graph *graph, const params *p, grid *g)
{
    double *places = tdc_space_numbers(graph, g->space);
    g->bins = tdc_space_spread(graph, g->space, &p->bins, "bins");
    if (!places || !g->bins) return false;
    g->places = places;
    g->cells = 1;
    for (int64_t i = tdc_shape_numel(&g->space->shape) - 1; i >= 0; i--) {
        double width = tdc_leaf_spec_high(g->space, i) - tdc_leaf_spec_low(g->space, i);
        if (!isfinite(width) || width == 0)
            return tdc_graph_fail(
                graph, "element %lld needs distinct, finite bounds under spec:", (long long)i);
        places[i] = g->cells;
        g->cells *= g->bins[i];
    }
    if (p->multidiscrete || g->cells <= MAX_CELLS) return true;
    return tdc_graph_fail(graph, "%g cells are too many for one index; set multidiscrete",
                          g->cells);
}

/* Edge k of the bins is at low + k * step, in the arithmetic of NumPy's linspace. */
typedef struct ruler {
    tdc_value low, step, last;
} ruler;

static ruler ruler_of(tdc_graph *graph, const grid *g, tdc_dtype dtype)
{
    tdc_value low = tdc_space_bound(graph, g->space, tdc_leaf_spec_low, dtype);
    tdc_value high = tdc_space_bound(graph, g->space, tdc_leaf_spec_high, dtype);
    tdc_value bins = tdc_space_constant(graph, g->space, g->bins, dtype);
    return (ruler){low, tdc_div(tdc_sub(high, low), bins), tdc_sub(bins, tdc_number(graph, 1))};
}

static tdc_value edge(ruler r, tdc_value k)
{
    return tdc_add(tdc_mul(k, r.step), r.low);
}

static tdc_value within(ruler r, tdc_value k)
{
    return tdc_min(tdc_max(k, tdc_like(k, 0)), r.last);
}

/* The nearest edge is found by division, and then decides itself which side a value is on. */
static tdc_value bin_of(tdc_value x, const grid *g)
{
    x = tdc_as_float(x);
    ruler r = ruler_of(tdc_value_graph(x), g, tdc_value_dtype(x));
    tdc_value k = tdc_unary(TDC_OP_ROUND, tdc_div(tdc_sub(x, r.low), r.step));
    return tdc_cast(within(r, tdc_sub(k, tdc_binary(TDC_OP_LT, x, edge(r, k)))), TDC_I64);
}

static tdc_value to_indices(tdc_value x, const grid *g, const params *p)
{
    tdc_graph *graph = tdc_value_graph(x);
    int64_t count = tdc_shape_numel(&g->space->shape);
    tdc_value bins = bin_of(x, g);
    if (p->multidiscrete) {
        int64_t *nvec = tdc_graph_alloc(graph, (size_t)count, sizeof *nvec);
        for (int64_t i = 0; nvec && i < count; i++) nvec[i] = (int64_t)g->bins[i];
        return tdc_with_spec(bins, &(tdc_leaf_spec){.kind = TDC_MULTI_CATEGORICAL, .nvec = nvec});
    }
    bins = tdc_space_reshape(bins, g->space, TDC_SHAPE(count));
    tdc_shape shape = tdc_value_shape(bins);
    tdc_value index = tdc_weighted_sum(bins, --shape.rank, g->places);
    index = tdc_cast(tdc_reshape(index, shape), TDC_I64);
    return tdc_with_spec(index, &(tdc_leaf_spec){.kind = TDC_CATEGORICAL, .n = (int64_t)g->cells});
}

static tdc_value to_centres(tdc_value index, const grid *g, const params *p)
{
    tdc_graph *graph = tdc_value_graph(index);
    tdc_value k = tdc_cast(index, TDC_F64);
    if (!p->multidiscrete) {
        tdc_value bins = tdc_space_constant(graph, g->space, g->bins, TDC_F64);
        tdc_value places = tdc_space_constant(graph, g->space, g->places, TDC_F64);
        for (int d = 0; d < g->space->shape.rank; d++)
            k = tdc_unsqueeze(k, tdc_value_shape(k).rank);
        k = tdc_unary(TDC_OP_FLOOR, tdc_div(tdc_clamp(k, 0, g->cells - 1), places));
        k = tdc_sub(k, tdc_mul(tdc_unary(TDC_OP_FLOOR, tdc_div(k, bins)), bins));
    }
    ruler r = ruler_of(graph, g, TDC_F64);
    return tdc_cast(edge(r, tdc_add(within(r, k), tdc_number(graph, 0.5))), g->space->dtype);
}

static tdc_value discretize(tdc_value x, const char *key, const void *arguments)
{
    const params *p = arguments;
    tdc_graph *graph = tdc_value_graph(x);
    grid g = {tdc_space_of(x, key, &p->keys)};
    if (!lay_out(graph, p, &g)) return NULL;
    return (tdc_graph_is_inverse(graph) ? to_centres : to_indices)(x, &g, p);
}

const tdc_transform tdc_discretize_observation_transform = {
    .name = "DiscretizeObservation",
    .summary = "Replace a bounded observation by the index of its bin. A value on an edge goes up.",
    TDC_PARAMS(params, observation_table),
    .check = check,
    .map = discretize,
};

const tdc_transform tdc_discretize_action_transform = {
    .name = "DiscretizeAction",
    .summary = "Have the policy choose a bin, and give the simulator its centre.",
    TDC_PARAMS(params, action_table),
    .check = check,
    .map = discretize,
};
