#include "transforms/actions.h"

typedef struct one_action {
    const char *key;
    tdc_action_map map;
    const void *params;
} one_action;

static tdc_value either_way(tdc_value x, const char *key, const void *context)
{
    (void)key;
    const one_action *a = context;
    bool inverse = tdc_graph_is_inverse(tdc_value_graph(x));
    return (inverse ? a->map.to_simulator : a->map.to_policy)(x, a->key, a->params);
}

void tdc_map_action(tdc_graph *graph, const char *simulator_key, const char *policy_key,
                    tdc_action_map map, const void *params)
{
    tdc_keys simulator = {&simulator_key, 1, true}, policy = {&policy_key, 1, policy_key != NULL};
    tdc_key_map keys = tdc_reads_stored(graph)
                           ? (tdc_key_map){.in_keys = simulator, .out_keys = policy}
                           : (tdc_key_map){.in_keys_inv = simulator, .out_keys_inv = policy};
    tdc_graph_map(graph, &keys, either_way, &(one_action){simulator_key, map, params});
}

void tdc_map_actions(tdc_graph *graph, const tdc_key_map *keys, tdc_action_map map,
                     const void *params)
{
    bool stored = tdc_reads_stored(graph);
    const tdc_keys *from = stored && keys->in_keys.given ? &keys->in_keys : &keys->in_keys_inv;
    tdc_keys to = tdc_graph_out_keys(graph, from, stored ? &keys->out_keys : &keys->out_keys_inv);
    for (size_t i = 0; i < to.count; i++)
        tdc_map_action(graph, from->items[i], to.items[i], map, params);
}

tdc_interval tdc_spec_interval(tdc_graph *graph, const tdc_leaf_spec *spec)
{
    return (tdc_interval){tdc_space_bound(graph, spec, tdc_leaf_spec_low, TDC_F64),
                          tdc_space_bound(graph, spec, tdc_leaf_spec_high, TDC_F64)};
}

const tdc_leaf_spec *tdc_bounded_action(tdc_graph *graph, const char *key)
{
    const tdc_leaf_spec *spec = tdc_graph_spec(graph, key);
    bool bounded = spec && spec->kind == TDC_BOUNDED;
    for (int64_t i = 0; bounded && i < tdc_shape_numel(&spec->shape); i++) {
        double width = tdc_leaf_spec_high(spec, i) - tdc_leaf_spec_low(spec, i);
        bounded = isfinite(width) && width > 0;
    }
    if (bounded) return spec;
    tdc_graph_fail(graph,
                   "it needs a finite low below a finite high, but is %s; declare them as "
                   "spec: {%s: {type: bounded, low: ..., high: ...}}",
                   spec ? tdc_leaf_spec_label(spec).text : "not declared", key);
    return NULL;
}

tdc_value tdc_argmax(tdc_value x)
{
    int last = tdc_value_dim(x, -1);
    if (last < 0) return NULL;
    int64_t size = tdc_value_shape(x).dims[last];
    /* One-hots can stay bytes throughout. Places count down, so that a row of zeros gives 0. */
    if (tdc_value_dtype(x) == TDC_BOOL && size <= UINT8_MAX) {
        tdc_value left =
            tdc_slice(tdc_cast(tdc_iota(tdc_value_graph(x), size + 1), TDC_U8), 0, size, size, -1);
        left = tdc_reduce(TDC_OP_MAX, tdc_cast(tdc_where(x, left, tdc_like(x, 0)), TDC_U8), last);
        return tdc_where(left, tdc_sub(tdc_like(x, (double)size), left), tdc_like(x, 0));
    }
    tdc_value greatest = tdc_binary(TDC_OP_EQ, x, tdc_reduce(TDC_OP_MAX, x, last));
    tdc_value places =
        tdc_where(greatest, tdc_iota(tdc_value_graph(x), size), tdc_like(x, (double)size - 1));
    return tdc_reduce(TDC_OP_MIN, places, last);
}

tdc_value tdc_random_below(tdc_value count, tdc_shape shape, const char *key)
{
    tdc_value share = tdc_random(tdc_value_graph(count), TDC_UNIFORM, shape, key);
    return tdc_cast(tdc_mul(tdc_cast(share, TDC_F64), count), TDC_I64);
}
