/* Casts, operations, views and moments that the built-in transforms do not reach. */
#include "support/twins.h"
#include "tdchain/transform.h"

static twins open_custom(const tdc_transform *custom, int64_t envs)
{
    twins t = twins_open("transforms: [Custom]", envs, custom);
    t.special = true;
    return t;
}

static void add_every_dtype(twins *t, tdc_shape shape)
{
    for (tdc_dtype dtype = TDC_BOOL; dtype < TDC_DTYPE_COUNT; dtype++)
        twins_input(t, tdc_dtype_name(dtype), dtype, shape, dtype % 3 ? 1 : 2);
}

static tdc_value input(tdc_graph *graph, tdc_dtype dtype)
{
    return tdc_graph_get(graph, tdc_dtype_name(dtype)).value;
}

static void output(tdc_graph *graph, int number, tdc_value value)
{
    tdc_graph_put(graph, tdc_graph_text(graph, "out%d", number), value, TDC_OBSERVATION);
}

static void describe_casts(tdc_graph *graph, const void *params)
{
    (void)params;
    int count = 0;
    for (tdc_dtype from = TDC_BOOL; from < TDC_DTYPE_COUNT; from++)
        for (tdc_dtype to = TDC_BOOL; to < TDC_DTYPE_COUNT; to++)
            output(graph, count++, tdc_cast(input(graph, from), to));
}

TEST(every_cast_agrees)
{
    static const tdc_transform custom = {.name = "Custom", .forward = describe_casts};
    twins t = open_custom(&custom, 9);
    add_every_dtype(&t, TDC_SHAPE(23));
    twins_play(&t, 1, 0);
    twins_close(&t);
}

/* Which expression to describe, since every phase must describe the same. */
static uint64_t expression_seed;

static tdc_value random_operation(uint64_t *seed, tdc_value x, tdc_value y, tdc_value z)
{
    tdc_graph *graph = tdc_value_graph(x);
    uint64_t op = random_below(seed, TDC_OP_COUNT + 6);
    /* Each device has its own libm, whose last bit a later comparison could turn into anything. */
    if (op == TDC_OP_POW || op == TDC_OP_ATAN2 ||
        (op >= TDC_OP_SIN && op < TDC_OP_COUNT && op != TDC_OP_TANH))
        op = TDC_OP_SUB;
    if (op < TDC_OP_NOT) return tdc_binary((tdc_op)op, x, y);
    if (op < TDC_OP_COUNT) return tdc_unary((tdc_op)op, x);
    switch (op - TDC_OP_COUNT) {
    case 0: return tdc_cast(x, (tdc_dtype)(1 + random_below(seed, TDC_DTYPE_COUNT - 1)));
    case 1: return tdc_clamp(tdc_add(tdc_mul(tdc_sub(x, y), z), tdc_number(graph, 0.5)), -3, 40);
    case 2: return tdc_move_dim(x, 0, 2);
    case 3: return tdc_mul(tdc_slice(x, 1, 1, 1, 1), y);
    default: return tdc_where(tdc_binary(TDC_OP_LT, x, z), y, z);
    }
}

static void describe_expression(tdc_graph *graph, const void *params)
{
    (void)params;
    uint64_t seed = expression_seed;
    tdc_value values[40];
    const int first = 4, count = TDC_COUNTOF(values);
    values[0] = input(graph, TDC_F32);
    for (int i = 1; i < first; i++)
        values[i] = input(graph, (tdc_dtype)(1 + random_below(&seed, TDC_DTYPE_COUNT - 1)));
    for (int i = first; i < count; i++) {
        tdc_value x = values[i - 1 - (int)random_below(&seed, 2)];
        tdc_value y = values[i - 1 - (int)random_below(&seed, (uint64_t)first)];
        values[i] = random_operation(&seed, x, y, values[random_below(&seed, (uint64_t)i)]);
        if (i % 9 == 3) output(graph, i, values[i]);
    }
}

TEST(random_expressions_agree)
{
    static const tdc_transform custom = {.name = "Custom", .forward = describe_expression};
    for (expression_seed = 0; expression_seed < 40; expression_seed++) {
        twins t = open_custom(&custom, 1 + (int64_t)expression_seed % 7);
        int64_t side = 2 + (int64_t)expression_seed % 4;
        add_every_dtype(&t, TDC_SHAPE(side, side, side));
        twins_play(&t, 1, 0);
        twins_close(&t);
    }
}

static void describe_sums(tdc_graph *graph, const void *params)
{
    (void)params;
    int count = 0;
    tdc_value feed = tdc_graph_get(graph, "feed").value;
    for (tdc_dtype dtype = TDC_F32; dtype <= TDC_F64; dtype++) {
        tdc_value x = tdc_clamp(input(graph, dtype), -20, 20);
        output(graph, count++, tdc_unary(TDC_OP_EXP, x));
        for (int dims = 0; dims <= 2; dims++) {
            tdc_moments pool = tdc_pool(x, feed, dims);
            tdc_value parts[] = {pool.count, pool.mean, pool.variance, pool.skipped};
            for (size_t i = 0; i < TDC_COUNTOF(parts); i++) output(graph, count++, parts[i]);
        }
        for (int dim = 0; dim < 2; dim++) output(graph, count++, tdc_weighted_sum(x, dim, NULL));
    }
}

TEST(moments_skip_what_is_not_fed_or_finite)
{
    static const tdc_transform custom = {.name = "Custom", .forward = describe_sums};
    twins t = open_custom(&custom, 700);
    twins_input(&t, "float32", TDC_F32, TDC_SHAPE(3, 7), 1);
    twins_input(&t, "float64", TDC_F64, TDC_SHAPE(5, 2), 1);
    twins_input(&t, "feed", TDC_BOOL, SCALAR, 1);
    twins_play(&t, 1, 1e-5);
    twins_close(&t);
}

RUN_TESTS(CASE(every_cast_agrees), CASE(random_expressions_agree),
          CASE(moments_skip_what_is_not_fed_or_finite))
