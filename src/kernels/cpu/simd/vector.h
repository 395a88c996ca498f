/* Vectors of the instruction set being compiled, and the few operations on them that the
 * compiler's own vector types do not spell well. */
#ifndef TDC_KERNELS_CPU_SIMD_VECTOR_H
#define TDC_KERNELS_CPU_SIMD_VECTOR_H

#include "kernels/cpu/kernels.h"
#include "kernels/element.h"

/* The tests set the width themselves, to run the widest kernels on a CPU that lacks them. */
#ifndef VECTOR_BYTES
#if defined __AVX512F__
#define VECTOR_BYTES 64
#elif defined __AVX2__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif
#endif

#if VECTOR_BYTES == 64
#define X86(name) _mm512_##name
#elif VECTOR_BYTES == 32
#define X86(name) _mm256_##name
#endif

#define UNROLLED _Pragma("GCC unroll 16")

/* The loop that follows may be vectorised, whatever its pointers are. gcc must be kept from
 * unrolling a short one completely first, after which it would not dare to. */
#ifdef __clang__
#define SIMD_LOOP _Pragma("clang loop vectorize(assume_safety)")
#define CHUNK_LOOP SIMD_LOOP
#else
#define SIMD_LOOP _Pragma("GCC ivdep")
#define CHUNK_LOOP                                                                                 \
    SIMD_LOOP                                                                                      \
    _Pragma("GCC unroll 2")
#endif

/* Set a constant `count` of `T` at `to` to `element`, an expression of `k`. */
#define STORE_CHUNK(T, to, count, element)                                                         \
    do {                                                                                           \
        CHUNK_LOOP                                                                                 \
        for (int64_t k = 0; k < (count); k++) ((loose_##T *)(to))[k] = (element);                  \
    } while (0)

enum { FLOATS = VECTOR_BYTES / 4, DOUBLES = VECTOR_BYTES / 8 };

/* Elements in memory that may be anyone's, and need not be aligned. */
#define LOOSE __attribute__((aligned(1), may_alias))
#define DECLARE_LOOSE(name, dtype, storage, unused) typedef storage LOOSE loose_##name;
TDC_DTYPES(DECLARE_LOOSE, )

typedef float __attribute__((vector_size(VECTOR_BYTES))) LOOSE floats;
typedef double __attribute__((vector_size(VECTOR_BYTES))) LOOSE doubles;
typedef int32_t __attribute__((vector_size(VECTOR_BYTES))) LOOSE ints;
typedef int64_t __attribute__((vector_size(VECTOR_BYTES))) LOOSE longs;
typedef long long __attribute__((vector_size(VECTOR_BYTES))) x86_bits;

/* Four floats from `base + offsets[stride * j]` in each quarter j of 16 bytes. */
INLINE floats load_quads(const char *base, const int32_t *offsets, int64_t stride)
{
#define QUAD(j) _mm_loadu_ps((const float *)(base + offsets[stride * (j)]))
#if VECTOR_BYTES == 64
    __m512 quads = _mm512_insertf32x4(_mm512_castps128_ps512(QUAD(0)), QUAD(1), 1);
    quads = _mm512_insertf32x4(quads, QUAD(2), 2);
    return _mm512_insertf32x4(quads, QUAD(3), 3);
#elif VECTOR_BYTES == 32
    return _mm256_insertf128_ps(_mm256_castps128_ps256(QUAD(0)), QUAD(1), 1);
#else
    (void)stride;
    return *(const floats *)(base + offsets[0]);
#endif
}

/* In each quarter: a0 + a1, a2 + a3, b0 + b1, b2 + b3. */
INLINE floats add_pairs(floats a, floats b)
{
#ifdef X86
    return X86(shuffle_ps)(a, b, 0x88) + X86(shuffle_ps)(a, b, 0xdd);
#else
    return (floats){a[0], a[2], b[0], b[2]} + (floats){a[1], a[3], b[1], b[3]};
#endif
}

/* A pixel of three bytes in the low bytes of each lane. It reads up to four bytes past them. */
INLINE ints load_pixels(const char *bytes)
{
    ints lanes = {0};
#ifdef X86
    UNROLLED
    for (int i = 0; i < FLOATS; i++) lanes[i] = 0x03020100 + 0x03030303 * (i % 4);
    floats quads = load_quads(bytes, (const int32_t[]){0, 12, 24, 36}, 1);
    return (ints)X86(shuffle_epi8)((x86_bits)quads, (x86_bits)lanes);
#else
    UNROLLED
    for (int64_t i = 0; i < FLOATS; i++) lanes[i] = *(const loose_i32 *)(bytes + 3 * i);
    return lanes;
#endif
}

/* A vector's worth of narrower elements. */
INLINE floats floats_from_bytes(const char *bytes)
{
#if VECTOR_BYTES == 64
    ints lanes = (ints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)bytes));
#elif VECTOR_BYTES == 32
    ints lanes = (ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)bytes));
#else
    const uint8_t *b = (const uint8_t *)bytes;
    ints lanes = {b[0], b[1], b[2], b[3]};
#endif
    return __builtin_convertvector(lanes, floats);
}

INLINE doubles doubles_from_floats(const char *bytes)
{
#if VECTOR_BYTES == 64
    return _mm512_cvtps_pd(_mm256_loadu_ps((const float *)bytes));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps((const float *)bytes));
#else
    return (doubles){((const loose_f32 *)bytes)[0], ((const loose_f32 *)bytes)[1]};
#endif
}

INLINE bool any_set(longs mask)
{
#if VECTOR_BYTES == 64
    return _mm512_test_epi64_mask((x86_bits)mask, (x86_bits)mask);
#elif VECTOR_BYTES == 32
    return !_mm256_testz_si256((x86_bits)mask, (x86_bits)mask);
#else
    return mask[0] | mask[1];
#endif
}

/* a * b + c, rounded once where that is the faster way. */
INLINE doubles multiply_add(doubles a, doubles b, doubles c)
{
#ifdef X86
    return X86(fmadd_pd)(a, b, c);
#else
    return a * b + c;
#endif
}

#endif
