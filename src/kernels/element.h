/* The arithmetic of one element, which the CPU and CUDA back ends both compile.
 *
 * Dtypes go by short names here: `tdc_f16` is the storage of TDC_F16. Nothing is contracted into
 * fused multiply-adds, so devices agree bit for bit apart from their math libraries. */
#ifndef TDC_KERNELS_ELEMENT_H
#define TDC_KERNELS_ELEMENT_H

#include <math.h>
#include <string.h>

#include "base/math.h"
#include "kernels/draws.h"
#include "kernels/program.h"

/* X(name, dtype, storage, ...) */
#define TDC_INTEGER_DTYPES(X, ...)                                                                 \
    X(u8, TDC_U8, uint8_t, __VA_ARGS__)                                                            \
    X(i8, TDC_I8, int8_t, __VA_ARGS__)                                                             \
    X(u16, TDC_U16, uint16_t, __VA_ARGS__)                                                         \
    X(i16, TDC_I16, int16_t, __VA_ARGS__)                                                          \
    X(u32, TDC_U32, uint32_t, __VA_ARGS__)                                                         \
    X(i32, TDC_I32, int32_t, __VA_ARGS__)                                                          \
    X(u64, TDC_U64, uint64_t, __VA_ARGS__)                                                         \
    X(i64, TDC_I64, int64_t, __VA_ARGS__)

#define TDC_DTYPES(X, ...)                                                                         \
    X(b8, TDC_BOOL, uint8_t, __VA_ARGS__)                                                          \
    TDC_INTEGER_DTYPES(X, __VA_ARGS__)                                                             \
    X(f16, TDC_F16, uint16_t, __VA_ARGS__)                                                         \
    X(bf16, TDC_BF16, uint16_t, __VA_ARGS__)                                                       \
    X(f32, TDC_F32, float, __VA_ARGS__)                                                            \
    X(f64, TDC_F64, double, __VA_ARGS__)

#define TDC_STORAGE(name, dtype, storage, unused) typedef storage tdc_##name;
TDC_DTYPES(TDC_STORAGE, )

/* The dtype in which arithmetic on `dtype` is done. */
TDC_INLINE tdc_dtype tdc_compute_dtype(tdc_dtype dtype)
{
    if (dtype == TDC_BOOL || dtype == TDC_F64) return dtype;
    return dtype >= TDC_F16 ? TDC_F32 : TDC_I64;
}

/* Whether one MOVE does this cast. Any other goes by way of the compute dtype of `from`. */
TDC_INLINE bool tdc_can_move(tdc_dtype to, tdc_dtype from)
{
    return to == from || tdc_compute_dtype(to) == to || tdc_compute_dtype(from) == from;
}

/* ---- Casts ---- */

/* Moved into a float's fields, a half is 2^112 too small, whether it is normal or not. */
TDC_INLINE float tdc_f16_widen(tdc_f16 half)
{
    uint32_t magnitude = (half & 0x7fffU) << 13, sign = (half & 0x8000U) << 16;
    uint32_t scaled = tdc_bits_f32(tdc_from_bits_f32(magnitude) * 0x1p112F);
    return tdc_from_bits_f32(sign | scaled | (magnitude >= 0x0f800000U ? 0x7f800000U : 0));
}

/* Adding 0.5 leaves a subnormal half's rounded mantissa in the low bits. */
TDC_INLINE tdc_f16 tdc_f16_narrow(float x)
{
    uint32_t bits = tdc_bits_f32(x), magnitude = bits & 0x7fffffffU;
    uint32_t subnormal = tdc_bits_f32(tdc_from_bits_f32(magnitude) + 0.5F) - tdc_bits_f32(0.5F);
    uint32_t normal = (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1)) >> 13;
    uint32_t beyond = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    uint32_t finite = magnitude < 113U << 23 ? subnormal : normal;
    return (tdc_f16)((bits >> 16 & 0x8000U) | (magnitude < 143U << 23 ? finite : beyond));
}

TDC_INLINE tdc_bf16 tdc_bf16_narrow(float x)
{
    uint32_t bits = tdc_bits_f32(x);
    return (tdc_bf16)(x != x ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
}

/* Truncation that is defined for every input: it saturates, and NaN gives 0. The result then wraps
 * into the integer dtype that was asked for. */
TDC_INLINE int64_t tdc_truncate64(double x)
{
    if (__builtin_expect(fabs(x) < 0x1p63, 1)) return (int64_t)x;
    return x > 0 ? INT64_MAX : x < 0 ? INT64_MIN : 0;
}

TDC_INLINE int32_t tdc_truncate32(float x)
{
    float below = x < 0x1.fffffep30F ? x : 0x1.fffffep30F;
    return (int32_t)(x != x ? 0 : below > -0x1p31F ? below : -0x1p31F);
}

/* The number that an element holds, as a C value. */
#define TDC_VALUE_b8(x) ((uint8_t)((x) != 0))
#define TDC_VALUE_u8(x) (x)
#define TDC_VALUE_i8(x) (x)
#define TDC_VALUE_u16(x) (x)
#define TDC_VALUE_i16(x) (x)
#define TDC_VALUE_u32(x) (x)
#define TDC_VALUE_i32(x) (x)
#define TDC_VALUE_u64(x) (x)
#define TDC_VALUE_i64(x) (x)
#define TDC_VALUE_f16(x) tdc_f16_widen(x)
#define TDC_VALUE_bf16(x) tdc_from_bits_f32((uint32_t)(x) << 16)
#define TDC_VALUE_f32(x) (x)
#define TDC_VALUE_f64(x) (x)

/* The element that holds the C value `v`. */
#define TDC_IS_FLOAT(v) ((__typeof__(v))0.5 != 0)
#define TDC_WHOLE(type, v)                                                                         \
    (!TDC_IS_FLOAT(v)                     ? (type)(v)                                              \
     : sizeof(v) == 4 && sizeof(type) < 4 ? (type)tdc_truncate32((float)(v))                       \
                                          : (type)tdc_truncate64((double)(v)))
#define TDC_ELEMENT_b8(v) ((tdc_b8)((v) != 0))
#define TDC_ELEMENT_u8(v) TDC_WHOLE(tdc_u8, v)
#define TDC_ELEMENT_i8(v) TDC_WHOLE(tdc_i8, v)
#define TDC_ELEMENT_u16(v) TDC_WHOLE(tdc_u16, v)
#define TDC_ELEMENT_i16(v) TDC_WHOLE(tdc_i16, v)
#define TDC_ELEMENT_u32(v) TDC_WHOLE(tdc_u32, v)
#define TDC_ELEMENT_i32(v) TDC_WHOLE(tdc_i32, v)
#define TDC_ELEMENT_u64(v) TDC_WHOLE(tdc_u64, v)
#define TDC_ELEMENT_i64(v) TDC_WHOLE(tdc_i64, v)
#define TDC_ELEMENT_f16(v) tdc_f16_narrow((float)(v))
#define TDC_ELEMENT_bf16(v) tdc_bf16_narrow((float)(v))
#define TDC_ELEMENT_f32(v) ((tdc_f32)(v))
#define TDC_ELEMENT_f64(v) ((tdc_f64)(v))

#define TDC_CAST(to, from, x) TDC_ELEMENT_##to(TDC_VALUE_##from(x))

/* Any cast of one element, by dtypes known only at run time. An element travels in the first
 * bytes of a uint64_t. Integers pass through int64 and everything else through double. */
TDC_INLINE uint64_t tdc_cast_bits(tdc_dtype to, tdc_dtype from, uint64_t bits)
{
#define TDC_READ(name, dtype, storage, unused)                                                     \
    case dtype: {                                                                                  \
        storage x;                                                                                 \
        memcpy(&x, &bits, sizeof x);                                                               \
        whole = TDC_CAST(i64, name, x);                                                            \
        single = TDC_CAST(f32, name, x);                                                           \
        real = TDC_CAST(f64, name, x);                                                             \
        break;                                                                                     \
    }
#define TDC_WRITE(name, dtype, storage, unused)                                                    \
    case dtype: {                                                                                  \
        storage x = from < TDC_F16 && to < TDC_F16     ? TDC_CAST(name, i64, whole)                \
                    : from == TDC_F64 || to == TDC_F64 ? TDC_CAST(name, f64, real)                 \
                                                       : TDC_CAST(name, f32, single);              \
        memcpy(&result, &x, sizeof x);                                                             \
        break;                                                                                     \
    }
    if (to == from) return bits;
    int64_t whole = 0;
    float single = 0;
    double real = 0;
    uint64_t result = 0;
    switch (from) {
        TDC_DTYPES(TDC_READ, )
    default: break;
    }
    switch (to) {
        TDC_DTYPES(TDC_WRITE, )
    default: break;
    }
    return result;
}

/* ---- Operations: X(op, source, result, expression of a and b) ---- */

/* The math function `name` at the precision of `a`. */
#define TDC_MATH(name, a) (sizeof(a) == 4 ? name##f((float)(a)) : (__typeof__(a))name(a))
#define TDC_WRAP(a, op, b) ((int64_t)((uint64_t)(a)op(uint64_t)(b)))

#define TDC_ORDERED_OPS(X, T)                                                                      \
    X(MIN, T, T, ((a <= b) | (a != a)) ? a : b)                                                    \
    X(MAX, T, T, ((a >= b) | (a != a)) ? a : b)                                                    \
    X(EQ, T, b8, a == b)                                                                           \
    X(NE, T, b8, a != b)                                                                           \
    X(LT, T, b8, a < b)                                                                            \
    X(LE, T, b8, a <= b)

/* Python's % and //, made safe for the divisors on which C's trap. */
TDC_INLINE int64_t tdc_modulo_i64(int64_t a, int64_t b)
{
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

TDC_INLINE int64_t tdc_quotient_i64(int64_t a, int64_t b)
{
    if (b == 0 || b == -1) return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* fmod is slow. A float's product with a quotient this small is exact in double. */
TDC_INLINE double tdc_rest_f32(float a, float b)
{
    double whole = trunc((double)a / b), rest = a - whole * b;
    if (fabs(whole) < 0x1p28 && rest == rest) return copysign(rest, (double)a);
    return fmod((double)a, (double)b);
}

TDC_INLINE double tdc_rest_f64(double a, double b)
{
    return fmod(a, b);
}

/* The quotient comes from the exact remainder, so that 1 // 0.1 is 9. */
#define TDC_DEFINE_DIVISION(T)                                                                     \
    TDC_INLINE tdc_##T tdc_modulo_##T(tdc_##T a, tdc_##T b)                                        \
    {                                                                                              \
        tdc_##T rest = (tdc_##T)tdc_rest_##T(a, b);                                                \
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;                               \
    }                                                                                              \
    TDC_INLINE tdc_##T tdc_quotient_##T(tdc_##T a, tdc_##T b)                                      \
    {                                                                                              \
        if (b == 0) return a / b;                                                                  \
        double rest = tdc_rest_##T(a, b);                                                          \
        return (tdc_##T)(nearbyint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0)));        \
    }
TDC_DEFINE_DIVISION(f32)
TDC_DEFINE_DIVISION(f64)

#ifdef __CUDA_ARCH__
/* CUDA's sin and cos keep an array in local memory, which the whole kernel would pay for. */
TDC_INLINE double tdc_half_turns(double x)
{
    double turns = nearbyint(x / (2 * M_PI));
    return fma(-turns, 2.4492935982947064e-16, fma(-turns, 2 * M_PI, x)) / M_PI;
}
#define TDC_WAVE(name, x) name##pi(tdc_half_turns(x))
#else
#define TDC_WAVE(name, x) TDC_MATH(name, x)
#endif

#define TDC_IS_NEAR(angle) (TDC_MATH(fabs, angle) < TDC_NEAR_ANGLE)

#define TDC_MATH2(name, x, y)                                                                      \
    (sizeof(x) == 4 ? name##f((float)(x), (float)(y)) : name((double)(x), (double)(y)))

#define TDC_LONG_FLOAT_OPS(X, T)                                                                   \
    X(POW, T, T, TDC_MATH2(pow, a, b))                                                             \
    X(ATAN2, T, T, TDC_MATH2(atan2, a, b))                                                         \
    X(MOD, T, T, tdc_modulo_##T(a, b))                                                             \
    X(FLOOR_DIV, T, T, tdc_quotient_##T(a, b))                                                     \
    X(LOG, T, T, tdc_log_##T(a))                                                                   \
    X(SIN, T, T, TDC_IS_NEAR(a) ? tdc_sine_##T(a, 0) : TDC_WAVE(sin, a))                           \
    X(COS, T, T, TDC_IS_NEAR(a) ? tdc_sine_##T(a, 1) : TDC_WAVE(cos, a))                           \
    X(TANH, T, T, tdc_tanh_##T(a))                                                                 \
    X(ASIN, T, T, TDC_MATH(asin, a))                                                               \
    X(ACOS, T, T, TDC_MATH(acos, a))

/* Those whose code is too long to be worth unrolling on a GPU. */
#define TDC_LONG_OPS(X)                                                                            \
    TDC_LONG_FLOAT_OPS(X, f32)                                                                     \
    TDC_LONG_FLOAT_OPS(X, f64)                                                                     \
    X(MOD, i64, i64, tdc_modulo_i64(a, b))                                                         \
    X(FLOOR_DIV, i64, i64, tdc_quotient_i64(a, b))                                                 \
    X(UNIFORM, i64, f32, tdc_draw_uniform(tdc_threefry((uint64_t)b, (uint64_t)a)))                 \
    X(NORMAL, i64, f32, tdc_draw_normal(tdc_threefry((uint64_t)b, (uint64_t)a)))

#define TDC_FLOAT_OPS(X, T)                                                                        \
    TDC_ORDERED_OPS(X, T)                                                                          \
    X(ADD, T, T, a + b)                                                                            \
    X(SUB, T, T, a - b)                                                                            \
    X(MUL, T, T, (a) * (b))                                                                        \
    X(DIV, T, T, a / b)                                                                            \
    X(ABS, T, T, TDC_MATH(fabs, a))                                                                \
    X(SIGN, T, T, tdc_pick_##T(a > 0, 1, tdc_pick_##T(a < 0, -1, 0)))                              \
    X(FLOOR, T, T, TDC_MATH(floor, a))                                                             \
    X(SQRT, T, T, TDC_MATH(sqrt, a))                                                               \
    X(EXP, T, T, tdc_exp_##T(a))                                                                   \
    X(ROUND, T, T, TDC_MATH(nearbyint, a))                                                         \
    X(FINITE, T, b8, TDC_MATH(fabs, a) < INFINITY)

#define TDC_SHORT_OPS(X)                                                                           \
    TDC_FLOAT_OPS(X, f32)                                                                          \
    TDC_FLOAT_OPS(X, f64)                                                                          \
    TDC_ORDERED_OPS(X, i64)                                                                        \
    X(ADD, i64, i64, TDC_WRAP(a, +, b))                                                            \
    X(SUB, i64, i64, TDC_WRAP(a, -, b))                                                            \
    X(MUL, i64, i64, TDC_WRAP(a, *, b))                                                            \
    X(ABS, i64, i64, a < 0 ? TDC_WRAP(0, -, a) : a)                                                \
    X(SIGN, i64, i64, (a > 0) - (a < 0))                                                           \
    X(MIN, u8, u8, a < b ? a : b)                                                                  \
    X(MAX, u8, u8, a > b ? a : b)                                                                  \
    X(AND, b8, b8, (a != 0) & (b != 0))                                                            \
    X(OR, b8, b8, (a | b) != 0)                                                                    \
    X(NOT, b8, b8, a == 0)

#define TDC_OPS(X) TDC_SHORT_OPS(X) TDC_LONG_OPS(X)

#define TDC_DTYPE_OF_b8 TDC_BOOL
#define TDC_DTYPE_OF_u8 TDC_U8
#define TDC_DTYPE_OF_i64 TDC_I64
#define TDC_DTYPE_OF_f32 TDC_F32
#define TDC_DTYPE_OF_f64 TDC_F64

/* tdc_ADD_f32(a, b) and so on. An operation of one operand ignores `b`. */
#define TDC_DEFINE_OP(op, source, result, expression)                                              \
    TDC_INLINE tdc_##result tdc_##op##_##source(tdc_##source a, tdc_##source b)                    \
    {                                                                                              \
        (void)b;                                                                                   \
        return (tdc_##result)(expression);                                                         \
    }
TDC_OPS(TDC_DEFINE_OP)

/* The mean is subtracted first and on its own, so that a constant normalises to exactly zero. A
 * step that is not wanted is given its identity: 0, 1, -0.0, -inf, inf. */
#define TDC_DEFINE_AFFINE(T)                                                                       \
    TDC_INLINE tdc_##T tdc_AFFINE_##T(tdc_##T x, tdc_##T sub, tdc_##T mul, tdc_##T add,            \
                                      tdc_##T low, tdc_##T high)                                   \
    {                                                                                              \
        tdc_##T y = (x - sub) * mul + add;                                                         \
        y = low > y ? low : y;                                                                     \
        return high < y ? high : y;                                                                \
    }
TDC_DEFINE_AFFINE(f32)
TDC_DEFINE_AFFINE(f64)

/* ---- Reductions and scans ---- */

/* X(op, dtype) */
#define TDC_NUMBER_REDUCTIONS(X, T) X(ADD, T) X(MIN, T) X(MAX, T)
#define TDC_REDUCTIONS(X)                                                                          \
    TDC_NUMBER_REDUCTIONS(X, i64)                                                                  \
    TDC_NUMBER_REDUCTIONS(X, f32)                                                                  \
    TDC_NUMBER_REDUCTIONS(X, f64)                                                                  \
    X(MIN, u8) X(MAX, u8) X(AND, b8) X(OR, b8)

/* A long dense line is dealt out to one of these numbers of lanes for as long as each gets an
 * element. The lanes are then combined in order, and after them the rest. Any other line is one
 * lane. */
enum { TDC_REDUCE_LANES = 16, TDC_FEW_LANES = 4 };

TDC_INLINE int64_t tdc_reduce_lanes(int64_t inputs, int64_t inner)
{
    if (inner > 1 || inputs < 2 * (int64_t)TDC_FEW_LANES) return 1;
    return inputs < 8 * (int64_t)TDC_REDUCE_LANES ? TDC_FEW_LANES : TDC_REDUCE_LANES;
}

#define TDC_DEFINE_CARRY(T)                                                                        \
    TDC_INLINE tdc_##T tdc_carry_##T(tdc_##T x, tdc_##T carry, tdc_##T before)                     \
    {                                                                                              \
        return carry != 0 ? tdc_ADD_##T(x, tdc_MUL_##T(carry, before)) : x;                        \
    }
TDC_DEFINE_CARRY(i64)
TDC_DEFINE_CARRY(f32)
TDC_DEFINE_CARRY(f64)

/* ---- Moments ---- */

/* Samples summed as differences from one of their own, `shift`, so that little cancels. */
typedef struct tdc_sums {
    double count, shift, sum, squares;
} tdc_sums;

/* The same samples as a count, a mean and a sum of squared deviations. */
typedef struct tdc_centred {
    double count, mean, deviations;
} tdc_centred;

TDC_INLINE void tdc_sums_add(tdc_sums *sums, double x)
{
    if (!tdc_FINITE_f64(x, 0)) return;
    if (sums->count == 0) sums->shift = x;
    double difference = x - sums->shift;
    sums->count += 1;
    sums->sum += difference;
    sums->squares += difference * difference;
}

/* Chan's update. Either side may be empty. */
TDC_INLINE tdc_centred tdc_centred_merge(tdc_centred into, tdc_sums sums)
{
    double count = into.count + sums.count;
    double offset = sums.sum / (sums.count > 1 ? sums.count : 1);
    double share = sums.count / (count > 1 ? count : 1);
    double gap = sums.shift + offset - into.mean;
    double within = sums.squares - sums.sum * offset;
    tdc_centred merged = {count, into.mean + gap * share,
                          into.deviations + (within < 0 ? 0 : within) +
                              into.count * share * gap * gap};
    return merged;
}

/* ---- Running moments, a sample at a time ---- */

typedef struct tdc_weighted {
    double weight, mean, variance;
} tdc_weighted;

/* West's update, by a finite sample. */
TDC_INLINE tdc_weighted tdc_weighted_learn(tdc_weighted past, double x, tdc_learning rule)
{
    double weight = past.weight * rule.kept + rule.added, share = rule.added / weight;
    double gap = x - past.mean, shift = gap * share;
    tdc_weighted now = {weight, past.mean + shift, (past.variance + gap * shift) * (1 - share)};
    return now;
}

#define TDC_DEFINE_SCORE(T)                                                                        \
    TDC_INLINE tdc_##T tdc_score_##T(double x, double mean, double variance, double least)         \
    {                                                                                              \
        double deviation = sqrt(variance);                                                         \
        return (tdc_##T)(x - mean) / (tdc_##T)(least > deviation ? least : deviation);             \
    }
TDC_DEFINE_SCORE(f32)
TDC_DEFINE_SCORE(f64)

#endif
