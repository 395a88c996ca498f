/* exp, log, tanh, sin and cos in plain arithmetic. Unlike a math library's they vectorise, and give
 * the same bits on every instruction set and device. They are within three units in the last place.
 */
#ifndef TDC_KERNELS_SERIES_H
#define TDC_KERNELS_SERIES_H

#include <math.h>

#include "base/math.h"

/* c + x * rest, with the terms that only a double needs under TDC_FINER. */
#define TDC_TERM(T, c, x, rest) ((T)(c) + (x) * (rest))
#define TDC_FINER(T, c, x, rest) (sizeof(T) == 8 ? TDC_TERM(T, c, x, rest) : (T)(c))

/* log(2) and pi/2 in parts, whose products with a small integer are exact but for the last. */
#define TDC_LN2_HIGH 0x1.62e4p-1
#define TDC_LN2_LOW 0x1.7f7d1cf79abcap-20
#define TDC_QUARTER_HIGH 0x1.921fb544p0
#define TDC_QUARTER_MIDDLE 0x1.0b4611a6p-34
#define TDC_QUARTER_LOW 0x1.3198a2e037073p-69

/* tdc_sine_f32 and tdc_sine_f64 take angles below this. */
#define TDC_NEAR_ANGLE 1e6F

/* `U` holds the bits of the float type `T`, of which `fraction` follow an exponent with `bias`. */
#define TDC_DEFINE_SERIES(name, T, U, fraction, bias)                                              \
    /* Choosing by bits keeps compilers from making branches, which they then vectorise badly. */  \
    TDC_INLINE T tdc_pick_##name(U first, T a, T b)                                                \
    {                                                                                              \
        return tdc_from_bits_##name((tdc_bits_##name(a) & (0 - first)) |                           \
                                    (tdc_bits_##name(b) & (first - 1)));                           \
    }                                                                                              \
    TDC_INLINE T tdc_toward_zero_##name(T x, T most)                                               \
    {                                                                                              \
        return tdc_pick_##name(x > most, most, tdc_pick_##name(x < -most, -most, x));              \
    }                                                                                              \
    /* Adding this rounds a small number to an integer, which it leaves in the low bits. */        \
    TDC_INLINE T tdc_rounder_##name(void)                                                          \
    {                                                                                              \
        return (T)((U)3 << ((fraction)-1));                                                        \
    }                                                                                              \
    /* Two to the power of `n`, rounded to an integer. */                                          \
    TDC_INLINE T tdc_power_##name(T n)                                                             \
    {                                                                                              \
        return tdc_from_bits_##name((tdc_bits_##name(n + tdc_rounder_##name()) + (bias))           \
                                    << (fraction));                                                \
    }                                                                                              \
    TDC_INLINE T tdc_whole_##name(T x)                                                             \
    {                                                                                              \
        return x + tdc_rounder_##name() - tdc_rounder_##name();                                    \
    }                                                                                              \
    /* exp(x) / 2^n - 1, for the `n` that makes it least. */                                       \
    TDC_INLINE T tdc_exp_rest_##name(T x, T n)                                                     \
    {                                                                                              \
        T r = x - n * (T)TDC_LN2_HIGH - n * (T)TDC_LN2_LOW;                                        \
        T sum = TDC_TERM(T, 1.0 / 39916800, r,                                                     \
                         TDC_TERM(T, 1.0 / 479001600, r, (T)(1.0 / 6227020800)));                  \
        sum = TDC_TERM(T, 1.0 / 40320, r,                                                          \
                       TDC_TERM(T, 1.0 / 362880, r, TDC_TERM(T, 1.0 / 3628800, r, sum)));          \
        sum = TDC_TERM(T, 1.0 / 120, r,                                                            \
                       TDC_TERM(T, 1.0 / 720, r, TDC_FINER(T, 1.0 / 5040, r, sum)));               \
        return r +                                                                                 \
               r * r *                                                                             \
                   TDC_TERM(T, 0.5, r, TDC_TERM(T, 1.0 / 6, r, TDC_TERM(T, 1.0 / 24, r, sum)));    \
    }                                                                                              \
    /* Scaling in two halves rounds once, and reaches zero and infinity by itself. */              \
    TDC_INLINE T tdc_exp_##name(T x)                                                               \
    {                                                                                              \
        x = tdc_toward_zero_##name(x, (bias));                                                     \
        T n = tdc_whole_##name(x * (T)M_LOG2E), half = tdc_whole_##name(n * (T)0.5);               \
        return (1 + tdc_exp_rest_##name(x, n)) * tdc_power_##name(half) *                          \
               tdc_power_##name(n - half);                                                         \
    }                                                                                              \
    TDC_INLINE T tdc_tanh_##name(T x)                                                              \
    {                                                                                              \
        const U sign = tdc_bits_##name(x) & tdc_bits_##name((T)-0.0);                              \
        T twice = 2 * tdc_from_bits_##name(tdc_bits_##name(tdc_toward_zero_##name(x, 20)) ^ sign); \
        T n = tdc_whole_##name(twice * (T)M_LOG2E), power = tdc_power_##name(n);                   \
        T grown = (power - 1) + power * tdc_exp_rest_##name(twice, n);                             \
        return tdc_from_bits_##name(tdc_bits_##name(grown / (grown + 2)) | sign);                  \
    }                                                                                              \
    /* Of x / 2^less, for a normal x above 0: its exponent, and atanh's series for a mantissa      \
     * near 1. */                                                                                  \
    TDC_INLINE T tdc_normal_log_##name(T x, T less)                                                \
    {                                                                                              \
        const U root_half = tdc_bits_##name((T)M_SQRT1_2), one = tdc_bits_##name(1);               \
        U bits = tdc_bits_##name(x) + (one - root_half);                                           \
        T n = tdc_from_bits_##name(tdc_bits_##name(tdc_rounder_##name()) + (bits >> (fraction))) - \
              (tdc_rounder_##name() + (bias)) - less;                                              \
        T f = tdc_from_bits_##name((bits & (((U)1 << (fraction)) - 1)) + root_half) - 1;           \
        T s = f / (2 + f), q = s * s;                                                              \
        T sum = TDC_TERM(T, 2.0 / 17, q, TDC_TERM(T, 2.0 / 19, q, (T)(2.0 / 21)));                 \
        sum = TDC_TERM(T, 2.0 / 11, q, TDC_TERM(T, 2.0 / 13, q, TDC_TERM(T, 2.0 / 15, q, sum)));   \
        sum = TDC_TERM(T, 2.0 / 5, q, TDC_TERM(T, 2.0 / 7, q, TDC_FINER(T, 2.0 / 9, q, sum)));     \
        T tail = s * (f - q * TDC_TERM(T, 2.0 / 3, q, sum));                                       \
        return n * (T)TDC_LN2_HIGH + (f - (tail - n * (T)TDC_LN2_LOW));                            \
    }                                                                                              \
    TDC_INLINE T tdc_log_##name(T x)                                                               \
    {                                                                                              \
        T less = tdc_pick_##name(x < 1, fraction, 0);                                              \
        T y = tdc_normal_log_##name(x * tdc_power_##name(less), less);                             \
        y = tdc_pick_##name(x > 0, y, tdc_pick_##name(x == 0, -(T)INFINITY, (T)NAN));              \
        return tdc_pick_##name(x == (T)INFINITY, x, y);                                            \
    }                                                                                              \
    /* The sine of `x` and so many more quarter turns. */                                          \
    TDC_INLINE T tdc_sine_##name(T x, U quarters)                                                  \
    {                                                                                              \
        const T whole = tdc_whole_##name(x * (T)M_2_PI);                                           \
        const double n = whole;                                                                    \
        const T r = (T)(x - n * TDC_QUARTER_HIGH - n * TDC_QUARTER_MIDDLE - n * TDC_QUARTER_LOW),  \
                q = -r * r;                                                                        \
        T odd = TDC_TERM(T, 1.0 / 6227020800, q,                                                   \
                         TDC_TERM(T, 1.0 / 1307674368000, q, (T)(1.0 / 355687428096000)));         \
        odd = TDC_TERM(T, 1.0 / 5040, q,                                                           \
                       TDC_FINER(T, 1.0 / 362880, q, TDC_TERM(T, 1.0 / 39916800, q, odd)));        \
        odd = r * TDC_TERM(T, 1, q, TDC_TERM(T, 1.0 / 6, q, TDC_TERM(T, 1.0 / 120, q, odd)));      \
        T even = TDC_TERM(T, 1.0 / 479001600, q,                                                   \
                          TDC_TERM(T, 1.0 / 87178291200, q, (T)(1.0 / 20922789888000)));           \
        even = TDC_TERM(T, 1.0 / 720, q,                                                           \
                        TDC_TERM(T, 1.0 / 40320, q, TDC_FINER(T, 1.0 / 3628800, q, even)));        \
        even = TDC_TERM(T, 1, q, TDC_TERM(T, 0.5, q, TDC_TERM(T, 1.0 / 24, q, even)));             \
        quarters += tdc_bits_##name(whole + tdc_rounder_##name());                                 \
        const U sign = quarters >> 1 << (8 * sizeof(U) - 1);                                       \
        return tdc_from_bits_##name(tdc_bits_##name(tdc_pick_##name(quarters & 1, even, odd)) ^    \
                                    sign);                                                         \
    }

TDC_DEFINE_SERIES(f32, float, uint32_t, 23, 127)
TDC_DEFINE_SERIES(f64, double, uint64_t, 52, 1023)

#endif
