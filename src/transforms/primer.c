/* TensorDictPrimer and gSDENoise: keys that an episode starts with. */
#include "transforms/actions.h"

typedef struct params {
    tdc_leaf_specs primers;
    bool random;
    tdc_by_key default_value;
    const char *reset_key;
} params;

#define COMMON_PARAMS(type)                                                                        \
    {TDC_PARAM(KEY, type, reset_key), .text = "_reset", .help = TDC_RESET_KEY_HELP},               \
        {"expand_specs", TDC_PARAM_UNUSED, .help = "A spec never has batch dims."},                \
    {                                                                                              \
        "call_before_env_reset", TDC_PARAM_UNUSED, .help = "The simulator never sees these keys."  \
    }

static const tdc_param primer_table[] = {
    {TDC_PARAM(SPECS, params, primers), .required = true,
     .help = "The keys to add, with fields as under spec:."},
    {TDC_PARAM(BOOL, params, random), .help = "Draw each episode's values from the specs."},
    {TDC_PARAM(BY_KEY, params, default_value), .otherwise = "0",
     .help = "What they hold otherwise."},
    COMMON_PARAMS(params),
};

/* NaN if `defaults` leaves this key out. */
static double default_for(const tdc_by_key *defaults, const char *key)
{
    for (size_t i = 0; i < defaults->keys.count; i++)
        if (strcmp(defaults->keys.items[i], key) == 0) return defaults->numbers[i];
    return defaults->keys.given ? NAN : defaults->all;
}

static bool is_normal(const tdc_leaf_spec *spec)
{
    return spec->kind == TDC_UNBOUNDED && tdc_dtype_is_float(spec->dtype);
}

static bool can_draw(const tdc_leaf_spec *spec)
{
    for (int64_t i = 0; i < (spec->lows || spec->highs ? tdc_shape_numel(&spec->shape) : 1); i++)
        if (!isfinite(tdc_leaf_spec_high(spec, i) - tdc_leaf_spec_low(spec, i)))
            return is_normal(spec);
    return true;
}

static tdc_status check_primer(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    const tdc_by_key *defaults = &p->default_value;
    if (p->random && (defaults->keys.given || defaults->all != 0))
        return TDC_BAD_CONFIG(err, "give random or default_value, not both");
    for (size_t i = 0; i < p->primers.count; i++) {
        const tdc_leaf_spec *spec = &p->primers.items[i];
        if (isnan(default_for(defaults, spec->key)))
            return TDC_BAD_CONFIG(err, "default_value lacks \"%s\"", spec->key);
        if (p->random && !can_draw(spec))
            return TDC_BAD_CONFIG(err,
                                  "to be random, \"%s\" must be an unbounded float or have "
                                  "finite bounds",
                                  spec->key);
    }
    if (defaults->keys.count > p->primers.count)
        return TDC_BAD_CONFIG(err, "default_value has keys that are not among the primers");
    return tdc_check_reset_key(p->reset_key, err);
}

static tdc_value draw(tdc_value like, const tdc_leaf_spec *spec)
{
    tdc_graph *graph = tdc_value_graph(like);
    tdc_shape shape = tdc_value_shape(like);
    if (!like || is_normal(spec)) return tdc_random(graph, TDC_NORMAL, shape, spec->key);
    if (spec->kind == TDC_ONE_HOT) {
        int64_t count = shape.dims[shape.rank - 1];
        shape.dims[shape.rank - 1] = 1;
        return tdc_one_hot(tdc_random_below(tdc_like(like, (double)count), shape, spec->key),
                           count);
    }
    tdc_interval range = tdc_spec_interval(graph, spec);
    tdc_value width = tdc_sub(range.high, range.low);
    tdc_value offset = tdc_dtype_is_float(spec->dtype)
                           ? tdc_mul(tdc_random(graph, TDC_UNIFORM, shape, spec->key), width)
                           : tdc_random_below(tdc_add(width, tdc_like(like, 1)), shape, spec->key);
    return tdc_add(range.low, offset);
}

static bool holds(const tdc_leaf_spec *spec, double value)
{
    if (spec->kind == TDC_ONE_HOT) return false;
    for (int64_t i = 0; i < (spec->lows || spec->highs ? tdc_shape_numel(&spec->shape) : 1); i++)
        if (value < tdc_leaf_spec_low(spec, i) || value > tdc_leaf_spec_high(spec, i)) return false;
    return spec->kind < TDC_CATEGORICAL || value == floor(value);
}

/* `first` for the rest of the episode. */
static tdc_value carried(tdc_value first, const tdc_leaf_spec *spec)
{
    tdc_graph *graph = tdc_value_graph(first);
    if (!first || tdc_graph_is_offline(graph)) return first;
    tdc_value held =
        tdc_state(graph, &(tdc_state_options){spec->key, "value", spec->dtype, spec->shape});
    return tdc_state_update(held, tdc_where(tdc_graph_restarting(graph), first, held));
}

static void prime_key(tdc_graph *graph, const tdc_leaf_spec *spec, const params *p)
{
    double fill = default_for(&p->default_value, spec->key);
    tdc_value value = tdc_every_step(tdc_full(graph, spec->dtype, spec->shape, fill));
    if (p->random) value = tdc_cast(draw(value, spec), spec->dtype);

    if (!tdc_graph_is_offline(graph) && tdc_graph_find(graph, spec->key).value) {
        tdc_value given = tdc_reshape(tdc_graph_get(graph, spec->key).value, spec->shape);
        value = tdc_cast(tdc_where(tdc_graph_restarting(graph), value, given), spec->dtype);
    } else if (p->random || holds(spec, fill)) {
        value = tdc_with_spec(p->random ? carried(value, spec) : value, spec);
    }
    tdc_graph_put(graph, spec->key, value, TDC_OBSERVATION);
}

static void prime(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    for (size_t i = 0; i < p->primers.count; i++) prime_key(graph, &p->primers.items[i], p);
}

const tdc_transform tdc_primer_transform = {
    .name = "TensorDictPrimer",
    .summary = "Add keys that are set at reset and carried on, unless the step brings them.",
    TDC_PARAMS(params, primer_table),
    .check = check_primer,
    .forward = prime,
    .carries = true,
    .offline = prime,
};

/* ---- gSDENoise ---- */

typedef struct noise_params {
    int64_t state_dim, action_dim;
    tdc_shape shape;
    const char *reset_key;
} noise_params;

static const tdc_param noise_table[] = {
    {TDC_PARAM(INT, noise_params, state_dim), .otherwise = "none, and then the noise is one zero",
     .help = "The size of the policy's features."},
    {TDC_PARAM(INT, noise_params, action_dim), .otherwise = "likewise",
     .help = "The size of an action."},
    {TDC_PARAM(SHAPE, noise_params, shape), .otherwise = "the batch size",
     .help = "The batch size, followed by any dims that each env's noise starts with."},
    COMMON_PARAMS(noise_params),
};

static tdc_status check_noise(const void *arguments, tdc_error *err)
{
    const noise_params *p = arguments;
    TDC_TRY(tdc_check_count("state_dim", p->state_dim, 0, err));
    TDC_TRY(tdc_check_count("action_dim", p->action_dim, 0, err));
    if (p->shape.rank > TDC_MAX_RANK - 2)
        return TDC_BAD_CONFIG(err, "shape may have at most %d dims", TDC_MAX_RANK - 2);
    return tdc_check_reset_key(p->reset_key, err);
}

/* As in TorchRL, a shape that does not start with the batch size is one env's. */
static int batch_dims_in(const tdc_shape *shape, const tdc_shape *batch)
{
    for (int d = 0; d < batch->rank; d++)
        if (d >= shape->rank || shape->dims[d] != batch->dims[d]) return 0;
    return batch->rank;
}

static void prime_noise(tdc_graph *graph, const void *arguments)
{
    const noise_params *p = arguments;
    bool sized = p->state_dim && p->action_dim;
    tdc_leaf_spec spec = {"_eps_gSDE", TDC_UNBOUNDED, TDC_F32, .low = -INFINITY, .high = INFINITY};
    tdc_shape *shape = &spec.shape;
    for (int d = batch_dims_in(&p->shape, tdc_graph_batch_size(graph)); d < p->shape.rank; d++)
        shape->dims[shape->rank++] = p->shape.dims[d];
    if (sized) shape->dims[shape->rank++] = p->action_dim;
    shape->dims[shape->rank++] = sized ? p->state_dim : 1;
    prime_key(graph, &spec, &(params){.random = sized});
}

const tdc_transform tdc_gsde_noise_transform = {
    .name = "gSDENoise",
    .summary = "Add _eps_gSDE, a standard normal matrix that is drawn anew for each episode.",
    TDC_PARAMS(noise_params, noise_table),
    .check = check_noise,
    .forward = prime_noise,
    .carries = true,
    .offline = prime_noise,
};
