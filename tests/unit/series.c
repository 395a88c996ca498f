/* The series agree with the math library, evaluated in long double. */
#include <float.h>

#include "kernels/element.h"
#include "support/check.h"
#include "support/graphs.h"

enum { SAMPLES = 100000 };

typedef struct function {
    const char *name;
    float (*single)(float, float);
    double (*real)(double, double);
    long double (*exact)(long double);
} function;

#define FUNCTION(op, exact)                                                                        \
    {                                                                                              \
#op, tdc_##op##_f32, tdc_##op##_f64, exact                                                 \
    }
static const function functions[] = {FUNCTION(EXP, expl), FUNCTION(LOG, logl),
                                     FUNCTION(TANH, tanhl), FUNCTION(SIN, sinl),
                                     FUNCTION(COS, cosl)};

static void expect_close(const function *f, double x, double got, bool single)
{
    long double exact = f->exact(x);
    double rounded = single ? (float)exact : (double)exact;
    if (isnan(got) ? isnan(rounded) : got == rounded && !signbit(got) == !signbit(rounded)) return;
    long double unit = fmaxl(ldexpl(single ? FLT_EPSILON : DBL_EPSILON,
                                    exact != 0 && isfinite(exact) ? ilogbl(exact) : 0),
                             single ? FLT_TRUE_MIN : DBL_TRUE_MIN);
    if (exact == 0 || !(fabsl(got - exact) <= 3 * unit))
        fail_msg("%s(%a) is %a, not %a", f->name, x, got, rounded);
}

static void try_all(double x)
{
    for (const function *f = functions; f < functions + TDC_COUNTOF(functions); f++) {
        expect_close(f, x, f->real(x, 0), false);
        if (!isfinite(x) || fabs(x) <= FLT_MAX)
            expect_close(f, (float)x, f->single((float)x, 0), true);
    }
}

TEST(special_values_are_kept)
{
    static const double edges[] = {
        0,       1,       INFINITY,     NAN,   DBL_MAX, DBL_MIN, DBL_TRUE_MIN,
        FLT_MAX, FLT_MIN, FLT_TRUE_MIN, 88.72, 88.73,   103.9,   104,
        709.78,  709.79,  745.1,        745.2, 20,      1e6,     M_PI};
    for (size_t i = 0; i < TDC_COUNTOF(edges); i++) {
        try_all(edges[i]);
        try_all(-edges[i]);
    }
    assert_true(tdc_EXP_f64(0, 0) == 1 && tdc_COS_f64(0, 0) == 1 && tdc_TANH_f32(99, 0) == 1);
}

TEST(results_are_within_three_units)
{
    uint64_t seed = 1;
    for (int i = 0; i < SAMPLES; i++) {
        double mantissa = (double)random_below(&seed, 1 << 30) / (1 << 29) * (1 + 0x1p-40) - 1;
        int scale =
            i % 8 ? (int)random_below(&seed, 32) - 10 : (int)random_below(&seed, 2090) - 1070;
        try_all(ldexp(mantissa, scale));
        if (i % 8 == 0) try_all(M_PI_2 * (double)random_below(&seed, 600000));
    }
}

TEST(float_remainders_are_exact)
{
    uint64_t seed = 2;
    for (int i = 0; i < SAMPLES; i++) {
        float a = ldexpf((float)random_below(&seed, 1 << 24) - (1 << 23),
                         (int)random_below(&seed, 40) - 30);
        float b = ldexpf((float)random_below(&seed, 1 << (1 + i % 24)) + 1,
                         -(int)random_below(&seed, 24));
        assert_true(tdc_rest_f32(a, b) == fmod((double)a, (double)b));
    }
    assert_true(tdc_rest_f32(3, INFINITY) == 3 && isnan(tdc_rest_f32(3, 0)));
}

RUN_TESTS(CASE(special_values_are_kept), CASE(results_are_within_three_units),
          CASE(float_remainders_are_exact))
