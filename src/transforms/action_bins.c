/* ActionDiscretizer and ActionTokenizerTransform: a continuous action as the number of a bin. */
#include "transforms/actions.h"
#include "transforms/dims.h"

/* Float32 tells no more bins apart. */

/* The point that is `within` of the way through bin `index` of `count` equal ones. */
static tdc_value point_in_bin(tdc_value index, tdc_value within, tdc_value count,
                              tdc_interval range)
{
    tdc_value outside = tdc_or(tdc_binary(TDC_OP_LT, index, tdc_like(index, 0)),
                               tdc_binary(TDC_OP_LE, count, index));
    tdc_refuse_where(outside, "an action names a bin that does not exist");
    tdc_value width = tdc_div(tdc_sub(range.high, range.low), count);
    tdc_value x = tdc_cast(index, TDC_F64);
    x = tdc_add(tdc_mul(tdc_add(x, within), tdc_fitted(width, x)), tdc_fitted(range.low, x));
    return tdc_min(x, range.high);
}

/* ---- ActionDiscretizer ---- */

enum { MEDIAN, LOW, HIGH, RANDOM };

typedef struct grid_params {
    tdc_array num_intervals;
    const char *action_key, *out_action_key;
    int sampling;
    bool categorical;
} grid_params;

static const tdc_param grid_table[] = {
    {TDC_PARAM(ARRAY, grid_params, num_intervals), .required = true,
     .help = "How many bins: one number, or one for each element of the last dim."},
    {TDC_PARAM(KEY, grid_params, action_key), .text = "action",
     .help = "The action on the simulator's side, which needs bounds."},
    {TDC_PARAM(KEY, grid_params, out_action_key), .otherwise = "as action_key",
     .help = "The action on the policy's side."},
    {TDC_PARAM(CHOICE, grid_params, sampling),
     .choices = (const char *const[]){"median", "low", "high", "random", NULL},
     .help = "The point in a bin that stands for it."},
    {TDC_PARAM(BOOL, grid_params, categorical), .number = true,
     .help = "The policy gives indices, rather than one-hots joined along the last dim."},
};

static tdc_status check_grid(const void *arguments, tdc_error *err)
{
    const tdc_array *counts = &((const grid_params *)arguments)->num_intervals;
    if (counts->shape.rank > 1) return TDC_BAD_CONFIG(err, "num_intervals must be a flat list");
    if (tdc_all_whole(counts, 1, TDC_MAX_CLASSES)) return TDC_OK;
    return TDC_BAD_CONFIG(err, "num_intervals must be whole, from 1 to %d", TDC_MAX_CLASSES);
}

static int64_t bins_at(const grid_params *p, int64_t element)
{
    return (int64_t)p->num_intervals.values[element % tdc_shape_numel(&p->num_intervals.shape)];
}

static int64_t last_size(const tdc_shape *shape)
{
    return shape->rank ? shape->dims[shape->rank - 1] : 1;
}

static const tdc_leaf_spec *grid_spec(tdc_graph *graph, const char *key, const grid_params *p)
{
    const tdc_leaf_spec *spec = tdc_bounded_action(graph, key);
    int64_t given = tdc_shape_numel(&p->num_intervals.shape);
    if (!spec || given == 1 || given == last_size(&spec->shape)) return spec;
    tdc_graph_fail(graph, "num_intervals has %lld numbers for the shape %s", (long long)given,
                   tdc_shape_label(&spec->shape).text);
    return NULL;
}

static tdc_leaf_spec one_hots_spec(tdc_shape shape, const grid_params *p)
{
    int64_t count = last_size(&shape), total = 0;
    for (int64_t i = 0; i < count; i++) total += bins_at(p, i);
    shape.rank += !shape.rank;
    shape.dims[shape.rank - 1] = total;
    return (tdc_leaf_spec){.kind = count == 1 ? TDC_ONE_HOT : TDC_BINARY, TDC_BOOL, shape};
}

static tdc_value grid_to_policy(tdc_value x, const char *key, const void *arguments)
{
    const grid_params *p = arguments;
    tdc_graph *graph = tdc_value_graph(x);
    if (!grid_spec(graph, key, p)) return NULL;
    tdc_leaf_spec spec = {.kind = TDC_CATEGORICAL, TDC_I64, tdc_value_shape(x), .n = bins_at(p, 0)};
    if (!p->categorical) {
        spec = one_hots_spec(spec.shape, p);
    } else if (spec.shape.rank) {
        int64_t numel = tdc_shape_numel(&spec.shape);
        int64_t *counts = tdc_graph_alloc(graph, (size_t)numel, sizeof *counts);
        for (int64_t i = 0; counts && i < numel; i++) counts[i] = bins_at(p, i);
        spec.kind = TDC_MULTI_CATEGORICAL;
        spec.nvec = counts;
    }
    return tdc_with_spec(x, &spec);
}

static tdc_value indices_of(tdc_value hots, tdc_shape shape, const grid_params *p)
{
    tdc_graph *graph = tdc_value_graph(hots);
    int last = tdc_value_dim(hots, -1);
    if (last < 0) return NULL;
    tdc_shape wanted = one_hots_spec(shape, p).shape;
    if (tdc_value_shape(hots).dims[last] != last_size(&wanted))
        return tdc_graph_fail(graph, "its one-hots must be %lld long together",
                              (long long)last_size(&wanted));
    int64_t count = last_size(&shape);
    if (!shape.rank) return tdc_squeeze(tdc_argmax(hots), last);
    if (tdc_shape_numel(&p->num_intervals.shape) == 1) {
        hots = tdc_replace_dims(hots, last, 1, TDC_SHAPE(count, bins_at(p, 0)));
        return tdc_squeeze(tdc_argmax(hots), last + 1);
    }
    tdc_value *parts = tdc_graph_alloc(graph, (size_t)count, sizeof(tdc_value));
    if (!parts) return NULL;
    for (int64_t i = 0, start = 0; i < count; start += bins_at(p, i++))
        parts[i] = tdc_argmax(tdc_slice(hots, last, start, bins_at(p, i), 1));
    return tdc_concat(parts, (size_t)count, last);
}

static tdc_value grid_to_simulator(tdc_value x, const char *key, const void *arguments)
{
    static const double points[] = {[MEDIAN] = 0.5, [LOW] = 0, [HIGH] = 1};
    const grid_params *p = arguments;
    tdc_graph *graph = tdc_value_graph(x);
    const tdc_leaf_spec *spec = grid_spec(graph, key, p);
    if (!spec) return NULL;
    if (!p->categorical) x = indices_of(x, spec->shape, p);
    tdc_value within = p->sampling == RANDOM
                           ? tdc_random(graph, TDC_UNIFORM, tdc_value_shape(x), key)
                           : tdc_number(graph, points[p->sampling]);
    tdc_array counts = p->num_intervals;
    if (tdc_shape_numel(&counts.shape) == 1) counts.shape.rank = 0;
    return tdc_cast(
        point_in_bin(x, within, tdc_numbers(graph, &counts), tdc_spec_interval(graph, spec)),
        spec->dtype);
}

static void discretize(tdc_graph *graph, const void *arguments)
{
    const grid_params *p = arguments;
    if (tdc_reads_stored(graph)) return; /* As in TorchRL, stored actions stay continuous. */
    tdc_map_action(graph, p->action_key, p->out_action_key,
                   (tdc_action_map){grid_to_policy, grid_to_simulator}, p);
}

const tdc_transform tdc_action_discretizer_transform = {
    .name = "ActionDiscretizer",
    .summary = "Let the policy choose among equal bins of a bounded action.",
    TDC_PARAMS(grid_params, grid_table),
    .check = check_grid,
    .forward = discretize,
    .inverse = discretize,
    .offline = discretize,
    .offline_inverse = discretize,
};

/* ---- ActionTokenizerTransform ---- */

enum { ENCODE, DECODE };

typedef struct token_params {
    int64_t num_bins;
    tdc_array low, high;
    const char *in_key, *out_key;
    int mode;
} token_params;

static const tdc_param token_table[] = {
    {TDC_PARAM(INT, token_params, num_bins), .required = true,
     .help = "How many tokens there are."},
    {TDC_PARAM(ARRAY, token_params, low), .required = true, .help = "Where the first bin starts."},
    {TDC_PARAM(ARRAY, token_params, high), .required = true, .help = "Where the last bin ends."},
    {TDC_PARAM(KEY, token_params, in_key), .text = "action", .help = "The continuous action."},
    {TDC_PARAM(KEY, token_params, out_key), .text = "vla_action.tokens", .help = "Its tokens."},
    {TDC_PARAM(CHOICE, token_params, mode),
     .choices = (const char *const[]){"encode", "decode", NULL},
     .help = "Whether the tokens are on the policy's side or on the simulator's."},
};

static tdc_status check_tokens(const void *arguments, tdc_error *err)
{
    const token_params *p = arguments;
    if (p->num_bins < 1 || p->num_bins > TDC_MAX_CLASSES)
        return TDC_BAD_CONFIG(err, "num_bins must be from 1 to %d", TDC_MAX_CLASSES);
    if (!tdc_shape_equal(&p->low.shape, &p->high.shape))
        return TDC_BAD_CONFIG(err, "low and high must have the same shape");
    if (!tdc_is_finite_array(&p->low) || !tdc_is_finite_array(&p->high))
        return TDC_BAD_CONFIG(err, "low and high must be finite");
    for (int64_t i = 0; i < tdc_shape_numel(&p->low.shape); i++)
        if ((float)p->low.values[i] >= (float)p->high.values[i])
            return TDC_BAD_CONFIG(err, "low must be below high");
    return TDC_OK;
}

/* TorchRL holds it in float32, which decides on which side of an edge a value falls. */
static tdc_interval token_range(tdc_graph *graph, const token_params *p)
{
    return (tdc_interval){tdc_cast(tdc_numbers(graph, &p->low), TDC_F32),
                          tdc_cast(tdc_numbers(graph, &p->high), TDC_F32)};
}

static tdc_value encode(tdc_value x, const char *key, const void *arguments)
{
    (void)key;
    const token_params *p = arguments;
    tdc_interval range = token_range(tdc_value_graph(x), p);
    x = tdc_as_float(x);
    x = tdc_div(tdc_sub(x, tdc_fitted(range.low, x)), tdc_sub(range.high, range.low));
    x = tdc_clamp(tdc_mul(x, tdc_like(x, (double)p->num_bins)), 0, (double)p->num_bins - 1);
    return tdc_with_spec(tdc_cast(x, TDC_I64),
                         &(tdc_leaf_spec){.kind = TDC_CATEGORICAL, .n = p->num_bins});
}

static tdc_value decode(tdc_value x, const char *key, const void *arguments)
{
    (void)key;
    const token_params *p = arguments;
    tdc_interval range = token_range(tdc_value_graph(x), p);
    x = point_in_bin(x, tdc_like(x, 0.5), tdc_like(x, (double)p->num_bins), range);
    return tdc_max(tdc_cast(x, TDC_F32), range.low);
}

static void tokenize(tdc_graph *graph, const void *arguments)
{
    const token_params *p = arguments;
    if (p->mode == ENCODE)
        tdc_map_action(graph, p->in_key, p->out_key, (tdc_action_map){encode, decode}, p);
    else
        tdc_map_action(graph, p->out_key, p->in_key, (tdc_action_map){decode, encode}, p);
}

const tdc_transform tdc_action_tokenizer_transform = {
    .name = "ActionTokenizerTransform",
    .summary = "Turn each element of an action into the token of its bin, and back.",
    TDC_PARAMS(token_params, token_table),
    .check = check_tokens,
    .forward = tokenize,
    .inverse = tokenize,
    .offline = tokenize,
    .offline_inverse = tokenize,
};
