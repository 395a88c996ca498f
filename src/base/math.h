/* Integer arithmetic on sizes, and the bits of a float. */
#ifndef TDC_BASE_MATH_H
#define TDC_BASE_MATH_H

#include <stdint.h>
#include <string.h>

/* Marks a function that host code and CUDA kernels both compile. */
#ifdef __CUDACC__
#define TDC_INLINE static inline __host__ __device__
#else
#define TDC_INLINE static inline
#endif

#define TDC_DEFINE_BITS(name, T, U)                                                                \
    TDC_INLINE U tdc_bits_##name(T x)                                                              \
    {                                                                                              \
        U bits;                                                                                    \
        memcpy(&bits, &x, sizeof bits);                                                            \
        return bits;                                                                               \
    }                                                                                              \
    TDC_INLINE T tdc_from_bits_##name(U bits)                                                      \
    {                                                                                              \
        T x;                                                                                       \
        memcpy(&x, &bits, sizeof x);                                                               \
        return x;                                                                                  \
    }
TDC_DEFINE_BITS(f32, float, uint32_t)
TDC_DEFINE_BITS(f64, double, uint64_t)

TDC_INLINE int64_t tdc_least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

TDC_INLINE int64_t tdc_most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

TDC_INLINE int64_t tdc_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

TDC_INLINE int64_t tdc_round_up(int64_t a, int64_t multiple)
{
    return tdc_ceil_div(a, multiple) * multiple;
}

#endif
