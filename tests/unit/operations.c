/* Pointwise operations, reductions, gathers and scans on hand-written numbers. */
#include <math.h>

#include "support/formula.h"

#define LISTED(...) __VA_ARGS__
#define check(f, dtype, shape, in, out)                                                            \
    check_formula(formula_open(f, dtype, shape), NUMBERS(LISTED in), NUMBERS(LISTED out), __LINE__)

static void check_formula(rig r, const double *in, size_t inputs, const double *out, size_t outputs,
                          int line)
{
    put_numbers(tdc_dict_get(r.raw, "x"), in, inputs);
    ok(tdc_chain_reset(r.chain, r.raw, TDC_ALL_ENVS, &err));
    expect_numbers(tdc_dict_get(r.out, "y"), out, outputs, __FILE__, line);
    rig_close(&r);
}

static tdc_op op;
static int dim;

static tdc_value column(tdc_value x, int64_t index)
{
    return tdc_slice(x, 0, index, 1, 1);
}

FORMULA(unary, tdc_unary(op, x))
FORMULA(binary, tdc_binary(op, column(x, 0), column(x, 1)))

TEST(functions_of_one_operand_have_their_textbook_values)
{
    op = TDC_OP_ABS;
    check(unary, TDC_F32, TDC_SHAPE(2), (-1.5, 2), (1.5, 2));
    check(unary, TDC_I8, TDC_SHAPE(2), (-128, 3), (128, 3));
    op = TDC_OP_SIGN;
    check(unary, TDC_F32, TDC_SHAPE(4), (-1e-40, 0, INFINITY, NAN), (-1, 0, 1, 0));
    check(unary, TDC_I8, TDC_SHAPE(3), (-128, 0, 3), (-1, 0, 1));
    op = TDC_OP_FLOOR;
    check(unary, TDC_F64, TDC_SHAPE(2), (-1.5, 2.5), (-2, 2));
    check(unary, TDC_I64, TDC_SHAPE(1), (16777217), (16777217));
    op = TDC_OP_LOG;
    check(unary, TDC_F32, TDC_SHAPE(3), (M_E, 0, -1), (1, -INFINITY, NAN));
    op = TDC_OP_SIN;
    check(unary, TDC_F32, TDC_SHAPE(1), (M_PI / 6), (0.5));
    op = TDC_OP_COS;
    check(unary, TDC_F64, TDC_SHAPE(1), (M_PI / 3), (0.5));
    op = TDC_OP_TANH;
    check(unary, TDC_I32, TDC_SHAPE(2), (1, -99), (0.76159, -1));
    op = TDC_OP_ASIN;
    check(unary, TDC_F32, TDC_SHAPE(2), (1, 2), (M_PI_2, NAN));
    op = TDC_OP_ACOS;
    check(unary, TDC_F32, TDC_SHAPE(1), (-1), (M_PI));
}

TEST(powers_and_angles_are_floats)
{
    op = TDC_OP_POW;
    check(binary, TDC_I32, TDC_SHAPE(2, 2), (-2, 3, 2, -1), (-8, 0.5));
    op = TDC_OP_ATAN2;
    check(binary, TDC_F64, TDC_SHAPE(2, 2), (1, 0, 0, -1), (M_PI_2, M_PI));
}

TEST(division_follows_python_and_never_traps)
{
    op = TDC_OP_MOD;
    check(binary, TDC_I64, TDC_SHAPE(4, 2), (-7, 3, 7, -3, 5, 0, -0x1p63, -1), (2, -2, 0, 0));
    check(binary, TDC_F64, TDC_SHAPE(3, 2), (-7.5, 2, 1, 0.1, 1, 0), (0.5, 0.1, NAN));
    op = TDC_OP_FLOOR_DIV;
    check(binary, TDC_I64, TDC_SHAPE(4, 2), (-7, 3, 7, -1, 5, 0, -0x1p63, -1),
          (-3, -7, 0, -0x1p63));
    check(binary, TDC_F64, TDC_SHAPE(3, 2), (-7.5, 2, 1, 0.1, 1, 0), (-4, 9, INFINITY));
}

FORMULA(brighter, tdc_cast(tdc_max(column(x, 0), column(x, 1)), TDC_U8))
FORMULA(doubled_max, tdc_mul(tdc_max(x, tdc_number(graph, 9)), tdc_number(graph, 2)))
FORMULA(beyond_a_byte, tdc_where(x, x, tdc_number(graph, 300)))

TEST(bytes_are_picked_without_widening_but_add_up_as_int64)
{
    check(brighter, TDC_U8, TDC_SHAPE(2, 2), (1, 200, 255, 0), (200, 255));
    check(doubled_max, TDC_U8, TDC_SHAPE(2), (1, 200), (18, 400));
    check(beyond_a_byte, TDC_U8, TDC_SHAPE(2), (0, 200), (300, 200));
}

FORMULA(reduced, tdc_reduce(op, x, dim))
FORMULA(triangle, tdc_reduce(TDC_OP_ADD, tdc_add(tdc_iota(graph, 100003), x), 0))

TEST(reductions_work_along_any_dim)
{
    op = TDC_OP_ADD, dim = 0;
    check(reduced, TDC_F32, TDC_SHAPE(1, 2, 3), (1, 2, 3, 4, 5, 6), (5, 7, 9));
    check(reduced, TDC_BOOL, TDC_SHAPE(1, 3), (1, 0, 1), (2));
    op = TDC_OP_MAX, dim = 1;
    check(reduced, TDC_F32, TDC_SHAPE(1, 2, 3), (1, NAN, 3, -4, -5, -6), (NAN, -4));
    op = TDC_OP_MIN;
    check(reduced, TDC_U8, TDC_SHAPE(1, 2, 2), (200, 7, 9, 255), (7, 9));
    op = TDC_OP_AND;
    check(reduced, TDC_I32, TDC_SHAPE(1, 2, 2), (256, 7, 0, 1), (1, 0));
    op = TDC_OP_OR;
    check(reduced, TDC_I32, TDC_SHAPE(1, 2, 2), (256, 0, 0, 0), (1, 0));
}

TEST(long_sums_of_integers_are_exact)
{
    check(triangle, TDC_I32, TDC_SHAPE(2), (0, 1), (5000250003, 5000350006));
}

FORMULA(by_constants,
        tdc_gather(x, dim, tdc_numbers(graph, &(tdc_array){TDC_SHAPE(3), (double[]){1, -5, 9}})))
FORMULA(reversed,
        tdc_gather(x, 0, tdc_numbers(graph, &(tdc_array){TDC_SHAPE(3), (double[]){2, 1, 0}})))
FORMULA(by_itself, tdc_gather(x, 0, x))

TEST(gathers_take_the_nearest_end_for_an_index_out_of_range)
{
    dim = 0;
    check(by_constants, TDC_I16, TDC_SHAPE(1, 3, 2), (1, 2, 3, 4, 5, 6), (3, 4, 1, 2, 5, 6));
    dim = 1;
    check(by_constants, TDC_F64, TDC_SHAPE(1, 2, 3), (1, 2, 3, 4, 5, 6), (2, 1, 3, 5, 4, 6));
    check(reversed, TDC_F32, TDC_SHAPE(1, 3), (1, 2, 3), (3, 2, 1));
    check(by_itself, TDC_I8, TDC_SHAPE(2, 3), (2, 0, 1, 7, -1, 1), (1, 2, 0, 1, 7, -1));
}

FORMULA(discounted, tdc_scan(x, tdc_number(graph, 0.5), dim, true))
FORMULA(cut, tdc_scan(column(x, 0), column(x, 1), 1, false))

TEST(scans_run_either_way_and_carry_nothing_across_a_zero)
{
    dim = 0;
    check(discounted, TDC_F32, TDC_SHAPE(5, 2), (1, 2, 3, 4, 5, 6, 7, 8, 9, 10),
          (2, 2, 5, 4, 8, 6, 11, 8, 14, 10));
    check(discounted, TDC_I32, TDC_SHAPE(1, 3, 2), (1, 2, 2, 4, 4, 8), (3, 6, 4, 8, 4, 8));
    check(cut, TDC_F64, TDC_SHAPE(1, 2, 4), (1, NAN, 3, 4, 9, 1, 0, 2), (1, NAN, 3, 10));
    check(cut, TDC_I64, TDC_SHAPE(1, 2, 3), (1, 1, 1, 1, 1, 0), (1, 2, 1));
}

static tdc_value two_calls_ago(tdc_graph *graph, tdc_value x)
{
    tdc_value newer = tdc_state(graph, &(tdc_state_options){"x", "newer", TDC_F32});
    tdc_value older = tdc_state(graph, &(tdc_state_options){"x", "older", TDC_F32});
    tdc_state_update(newer, x);
    tdc_state_update(older, newer);
    return older;
}

TEST(a_state_can_take_the_value_of_another_that_changes)
{
    rig r = formula_open(two_calls_ago, TDC_F32, TDC_SHAPE(1));
    for (int call = 1; call <= 4; call++) {
        put(r.raw, "x", call);
        ok(tdc_chain_reset(r.chain, r.raw, TDC_ALL_ENVS, &err));
        expect(r.out, "y", call > 2 ? call - 2 : 0);
    }
    rig_close(&r);
}

static void expect_refusal(formula *f, tdc_shape shape, const char *words)
{
    tdc_chain_options options = formula_options(f);
    rig r = {.raw = formula_input(TDC_F32, shape)};
    ok(tdc_chain_parse("transforms: [Formula]", &options, &r.chain, &err));
    refused(tdc_chain_bind(r.chain, r.raw, &err), TDC_ERR_LAYOUT, words);
    rig_close(&r);
}

TEST(wrong_operands_are_refused_when_planned)
{
    expect_refusal(by_itself, TDC_SHAPE(1, 3), "an index is a vector of integers, not float32");
    op = TDC_OP_SUB, dim = 0;
    expect_refusal(reduced, TDC_SHAPE(1, 3), "is not a reduction");
    op = TDC_OP_MAX;
    expect_refusal(reduced, TDC_SHAPE(1, 0), "has no extreme");
    expect_refusal(by_constants, TDC_SHAPE(1, 0), "has no entry to take");
}

RUN_TESTS(CASE(functions_of_one_operand_have_their_textbook_values),
          CASE(powers_and_angles_are_floats), CASE(division_follows_python_and_never_traps),
          CASE(bytes_are_picked_without_widening_but_add_up_as_int64),
          CASE(reductions_work_along_any_dim), CASE(long_sums_of_integers_are_exact),
          CASE(gathers_take_the_nearest_end_for_an_index_out_of_range),
          CASE(scans_run_either_way_and_carry_nothing_across_a_zero),
          CASE(a_state_can_take_the_value_of_another_that_changes),
          CASE(wrong_operands_are_refused_when_planned))
