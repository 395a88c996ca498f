/* Rounding never swaps two numbers, so bounds that are rounded as the data is still hold. */
#include "chain/ranges.h"

#include <float.h>

#include "kernels/element.h"

static const tdc_range everything = {-INFINITY, INFINITY};

static tdc_range in_dtype(tdc_range x, tdc_dtype dtype)
{
    return tdc_leaf_spec_range(&(tdc_leaf_spec){.dtype = dtype, .low = x.low, .high = x.high}, 0);
}

tdc_range tdc_range_of(tdc_dtype dtype)
{
    return in_dtype(everything, dtype);
}

tdc_range tdc_range_cast(tdc_range x, tdc_dtype dtype)
{
    tdc_range all = tdc_range_of(dtype);
    if (!(x.low <= x.high)) return all;
    if (tdc_dtype_is_float(dtype)) return in_dtype(x, dtype);
    if (dtype == TDC_BOOL) return all;
    x = (tdc_range){trunc(x.low), trunc(x.high)};
    bool wraps = x.low < all.low || x.high > all.high || x.high >= 0x1p63 || x.low <= -0x1p63;
    if (wraps) return all;
    return (tdc_range){x.low < -TDC_EXACT ? all.low : fmin(x.low, TDC_EXACT),
                       x.high > TDC_EXACT ? all.high : fmax(x.high, -TDC_EXACT)};
}

/* For an operation that is monotonic in each operand. A corner that is NaN does not count. */
static tdc_range corners(double (*op)(double, double), const tdc_range *x)
{
    tdc_range range = {NAN, NAN};
    for (int i = 0; i < 4; i++) {
        double y = op(i & 1 ? x[0].high : x[0].low, i & 2 ? x[1].high : x[1].low);
        range = tdc_range_hull(range, (tdc_range){y, y});
    }
    return range;
}

static double precision(tdc_dtype dtype)
{
    return dtype == TDC_F64 ? DBL_EPSILON : FLT_EPSILON;
}

/* Math libraries differ in the last places, and some flush tiny results to zero. */
static tdc_range exponential(tdc_range x, tdc_dtype dtype)
{
    double slack = 4 * precision(dtype), low = exp(x.low) * (1 - slack);
    return (tdc_range){low < FLT_MIN ? 0 : fmin(low, FLT_MAX),
                       fmax(exp(x.high) * (1 + slack), FLT_MIN)};
}

static tdc_range widened(double low, double high, double slack)
{
    return (tdc_range){low * (low < 0 ? 1 + slack : 1 - slack),
                       high * (high < 0 ? 1 - slack : 1 + slack)};
}

/* With room for the last places of a math library. */
static tdc_range loosened(double low, double high, tdc_dtype dtype)
{
    return widened(low, high, 8 * precision(dtype));
}

static tdc_range power(const tdc_range *x, tdc_dtype dtype)
{
    if (!(x[0].low > 0))
        return x[0].low == 0 && x[1].low >= 0 ? (tdc_range){0, INFINITY} : everything;
    tdc_range y = corners(tdc_POW_f64, x);
    return loosened(y.low < FLT_MIN ? 0 : fmin(y.low, FLT_MAX), fmax(y.high, FLT_MIN), dtype);
}

/* Rounding can bring a float's remainder all the way to its divisor. */
static tdc_range modulo(tdc_range by, tdc_dtype dtype)
{
    double short_by = dtype == TDC_I64;
    return (tdc_range){fmin(by.low + short_by, 0), fmax(by.high - short_by, 0)};
}

static tdc_range unrounded(int op, tdc_dtype dtype, const tdc_range *x)
{
    switch (op) {
    case TDC_OP_ADD: return corners(tdc_ADD_f64, x);
    case TDC_OP_SUB: return corners(tdc_SUB_f64, x);
    case TDC_OP_MUL: return corners(tdc_MUL_f64, x);
    case TDC_OP_DIV: return x[1].low > 0 || x[1].high < 0 ? corners(tdc_DIV_f64, x) : everything;
    case TDC_OP_SQRT: return (tdc_range){sqrt(fmax(x->low, 0)), sqrt(x->high)};
    case TDC_OP_EXP: return exponential(*x, dtype);
    case TDC_OP_ROUND: return (tdc_range){nearbyint(x->low), nearbyint(x->high)};
    case TDC_OP_FLOOR: return (tdc_range){floor(x->low), floor(x->high)};
    case TDC_OP_SIGN: return (tdc_range){x->low < 0 ? -1 : 0, x->high > 0};
    case TDC_OP_ABS: return (tdc_range){fmax(fmax(x->low, -x->high), 0), fmax(-x->low, x->high)};
    case TDC_OP_POW: return power(x, dtype);
    case TDC_OP_MOD: return modulo(x[1], dtype);
    case TDC_OP_FLOOR_DIV:
        return (x[1].low > 0 || x[1].high < 0) && isfinite(x->high - x->low)
                   ? corners(tdc_FLOOR_DIV_f64, x)
                   : everything;
    case TDC_OP_LOG: return loosened(log(fmax(x->low, 0)), log(x->high), dtype);
    case TDC_OP_SIN:
    case TDC_OP_COS:
    case TDC_OP_TANH: return (tdc_range){-1, 1};
    case TDC_OP_ATAN2: return loosened(-M_PI, M_PI, dtype);
    case TDC_OP_ASIN: return loosened(-M_PI_2, M_PI_2, dtype);
    case TDC_OP_ACOS: return loosened(0, M_PI, dtype);
    case TDC_OP_UNIFORM: return (tdc_range){0, 1 - 0x1p-24};
    case TDC_OP_MOVE: return *x;
    default: return everything;
    }
}

tdc_range tdc_range_apply(int op, tdc_dtype dtype, const tdc_range *x)
{
    switch (op) { /* These pick an operand, and so neither round nor wrap. */
    case TDC_OP_MIN: return corners(tdc_MIN_f64, x);
    case TDC_OP_MAX: return corners(tdc_MAX_f64, x);
    case TDC_OP_WHERE: return tdc_range_hull(x[1], x[2]);
    default: return tdc_range_cast(unrounded(op, dtype, x), dtype);
    }
}

tdc_range tdc_range_sum(tdc_range x, int64_t count, tdc_dtype dtype)
{
    double n = (double)count, slack = dtype == TDC_I64 ? 0 : n * precision(dtype);
    return tdc_range_cast(widened(n * x.low, n * x.high, slack), dtype);
}

tdc_range tdc_range_dot(const tdc_range *x, int64_t stride, const double *weights, int64_t count,
                        tdc_dtype dtype)
{
    tdc_range sum = {0, 0}, size = {0, 0};
    for (int64_t i = 0; i < count; i++, x += stride) {
        double weight = weights[i];
        if (weight == 0) continue;
        double low = weight * (weight > 0 ? x->low : x->high);
        double high = weight * (weight > 0 ? x->high : x->low);
        sum = (tdc_range){sum.low + low, sum.high + high};
        size = (tdc_range){size.low + fabs(low), size.high + fabs(high)};
    }
    /* A partial sum may overflow where the whole would not. */
    double largest = dtype == TDC_F64 ? DBL_MAX / 2 : FLT_MAX / 2;
    double slack = (double)(count + 2) * precision(dtype);
    sum.low = size.low < largest ? sum.low - slack * size.low : -INFINITY;
    sum.high = size.high < largest ? sum.high + slack * size.high : INFINITY;
    return tdc_range_cast(sum, dtype);
}
