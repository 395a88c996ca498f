#include "support/graphs.h"

#include <string.h>

enum { MOST_VALUES = 48, MOST_ELEMENTS = 6000 };

typedef struct graph_params {
    int64_t seed;
    bool libm;
} graph_params;

typedef struct maker {
    tdc_graph *graph;
    uint64_t seed;
    bool libm;
    int count, num_states;
    tdc_value values[MOST_VALUES], states[MOST_VALUES];
} maker;

static int64_t below(maker *m, int64_t bound)
{
    return (int64_t)random_below(&m->seed, (uint64_t)bound);
}

tdc_dtype random_dtype(uint64_t *seed)
{
    return random_below(seed, 2) ? TDC_F32
                                 : (tdc_dtype)(1 + random_below(seed, TDC_DTYPE_COUNT - 1));
}

tdc_shape random_shape(uint64_t *seed)
{
    static const int64_t widths[] = {1, 2, 3, 4, 7, 8, 17, 33, 70, 1031};
    tdc_shape shape = {.rank = 1 + (int32_t)random_below(seed, 3)};
    for (int d = 0; d < shape.rank; d++) shape.dims[d] = 1 + (int64_t)random_below(seed, 4);
    shape.dims[random_below(seed, (uint64_t)shape.rank)] =
        widths[random_below(seed, TDC_COUNTOF(widths) - (shape.rank > 1))];
    return shape;
}

static int64_t numel(tdc_value x)
{
    tdc_shape shape = tdc_value_shape(x);
    return tdc_shape_numel(&shape);
}

/* Mostly a recent value, so that expressions grow deep. */
static tdc_value any_value(maker *m)
{
    return m->values[m->count - 1 - below(m, below(m, 3) ? 2 : m->count)];
}

/* Some value's elements, repeated as far as need be. */
static tdc_value any_shaped(maker *m, tdc_shape shape)
{
    tdc_value y = any_value(m);
    int64_t has = numel(y), wanted = tdc_shape_numel(&shape);
    if (has == wanted) return tdc_reshape(y, shape);
    tdc_value index =
        tdc_binary(TDC_OP_MOD, tdc_iota(m->graph, wanted), tdc_number(m->graph, (double)has));
    y = tdc_reshape(y, TDC_SHAPE(has));
    return tdc_reshape(
        has > wanted ? tdc_slice(y, 0, has - wanted, wanted, 1) : tdc_gather(y, 0, index), shape);
}

/* Something that broadcasts to `x`. */
static tdc_value any_operand(maker *m, tdc_value x)
{
    tdc_shape shape = tdc_value_shape(x);
    switch (below(m, 6)) {
    case 0: return tdc_number(m->graph, (double)(below(m, 9) - 4) / 2);
    case 1: return tdc_cast(tdc_iota(m->graph, shape.dims[shape.rank - 1]), TDC_F32);
    case 2: shape.dims[below(m, shape.rank)] = 1; return any_shaped(m, shape);
    default: return any_shaped(m, shape);
    }
}

static tdc_value pointwise(maker *m, tdc_value x)
{
    tdc_value y = any_operand(m, x), z = any_operand(m, x);
    tdc_op op = (tdc_op)below(m, TDC_OP_COUNT);
    if (!m->libm && (op >= TDC_OP_EXP || op == TDC_OP_POW || op == TDC_OP_ATAN2)) op = TDC_OP_SUB;
    switch (below(m, 8)) {
    case 0: return tdc_cast(x, random_dtype(&m->seed));
    case 1: return tdc_clamp(tdc_add(tdc_mul(tdc_sub(x, y), z), y), 0, 40);
    case 2: return tdc_where(tdc_binary(TDC_OP_LT, x, y), z, x);
    case 3: return tdc_max(tdc_cast(x, TDC_U8), tdc_cast(y, TDC_U8));
    default: return op < TDC_OP_NOT ? tdc_binary(op, x, y) : tdc_unary(op, x);
    }
}

static tdc_value view(maker *m, tdc_value x, int dim)
{
    tdc_shape shape = tdc_value_shape(x);
    int64_t size = shape.dims[dim], count = 1 + below(m, size);
    switch (below(m, 6)) {
    case 0: return tdc_move_dim(x, dim, (int)below(m, shape.rank));
    case 1: return tdc_slice(x, dim, size - 1, count, -1);
    case 2: return tdc_slice(x, dim, 0, (size + 1) / 2, 2);
    case 3: return tdc_broadcast(tdc_slice(x, dim, count - 1, 1, 1), shape);
    case 4: return tdc_reshape(x, TDC_SHAPE(numel(x) / size, size));
    default: return tdc_concat((tdc_value[]){x, any_shaped(m, shape)}, 2, dim);
    }
}

static tdc_value along(maker *m, tdc_value x, int dim)
{
    static const tdc_op reductions[] = {TDC_OP_ADD, TDC_OP_MIN, TDC_OP_MAX, TDC_OP_AND, TDC_OP_OR};
    tdc_value carry = any_operand(m, x), index = any_shaped(m, TDC_SHAPE(1 + below(m, 9)));
    switch (below(m, 4)) {
    case 0: return tdc_reduce(reductions[below(m, TDC_COUNTOF(reductions))], x, dim);
    case 1: return tdc_gather(x, dim, tdc_cast(index, TDC_I8));
    case 2: return tdc_scan(x, carry, dim, below(m, 2));
    default: return tdc_weighted_sum(tdc_cast(x, TDC_U8), dim, NULL); /* Exact in any order. */
    }
}

static tdc_status copy_batch(void *context, const tdc_host_batch *batch, tdc_error *error)
{
    (void)context;
    size_t rows = (size_t)batch->inputs->shape.dims[0];
    size_t bytes = tdc_tensor_size_bytes(batch->inputs) / rows;
    for (size_t row = 0; row < rows; row++)
        if (!batch->envs || tdc_tensor_bool(batch->envs)[row])
            memcpy((char *)batch->outputs->data + row * bytes,
                   (const char *)batch->inputs->data + row * bytes, bytes);
    (void)error;
    return TDC_OK;
}

static tdc_value across(maker *m, tdc_value x)
{
    tdc_value flag = any_shaped(m, (tdc_shape){0}), copy;
    switch (below(m, 4)) {
    case 0: return tdc_pool(x, flag, 0).count;
    case 1: return tdc_add(x, tdc_rank(flag).total);
    case 2: return tdc_add(x, tdc_rank(flag).before);
    default:
        tdc_host(m->graph,
                 &(tdc_host_options){copy_batch, .inputs = &x, 1, &x, 1, m->count % 4 != 0}, &copy);
        return copy;
    }
}

static tdc_value remembered(maker *m, tdc_value x)
{
    const char *key = tdc_graph_text(m->graph, "kept%d", m->count);
    tdc_shape shape = tdc_value_shape(x);
    int64_t choice = below(m, 4);
    if (choice == 0) return tdc_random(m->graph, (tdc_distribution)below(m, 2), shape, key);
    if (choice == 1 && shape.rank < 4) return tdc_history(x, x, 3, key);
    tdc_state_options options = {key, "value", tdc_value_dtype(x), shape, 1};
    return m->states[m->num_states++] = tdc_state(m->graph, &options);
}

static tdc_value any_operation(maker *m)
{
    tdc_value x = any_value(m);
    if (!x) return NULL;
    if (numel(x) > MOST_ELEMENTS) x = m->values[0];
    int dim = (int)below(m, tdc_value_shape(x).rank);
    int64_t choice = below(m, 20);
    if (choice < 10) return pointwise(m, x);
    if (choice < 14) return view(m, x, dim);
    if (choice < 17) return along(m, x, dim);
    return choice < 19 ? remembered(m, x) : across(m, x);
}

static void describe(tdc_graph *graph, const void *params)
{
    const graph_params *p = params;
    maker m = {graph, (uint64_t)p->seed, p->libm};
    for (const tdc_entry *entry = tdc_graph_entries(graph); entry->key; entry++)
        if (entry->role == TDC_OBSERVATION) m.values[m.count++] = entry->value;
    for (; m.count < MOST_VALUES; m.count++) {
        tdc_value x = m.values[m.count] = any_operation(&m);
        if (below(&m, 6) == 0 || m.count == MOST_VALUES - 1)
            tdc_graph_put(graph, tdc_graph_text(graph, "out%d", m.count), x, TDC_OBSERVATION);
    }
    /* Each state takes a value from anywhere, its own past and that of the others included. */
    for (int i = 0; i < m.num_states; i++) {
        m.count = 2 + (int)below(&m, MOST_VALUES - 1);
        tdc_value own = m.states[i], next = any_shaped(&m, tdc_value_shape(own));
        tdc_state_update(own, below(&m, 2) ? next : tdc_add(own, next));
    }
}

static const tdc_param table[] = {
    {TDC_PARAM(INT, graph_params, seed), .help = "Which graph."},
    {TDC_PARAM(BOOL, graph_params, libm), .help = "Use the math library too."},
};

const tdc_transform random_graph = {
    .name = "RandomGraph", TDC_PARAMS(graph_params, table), .forward = describe};
