/* The casts that compilers make a poor loop of with AVX2. Each `TO_from_FROM_chunk` converts a
 * fixed number of elements, or returns false to leave unusual ones to the definition. */
#ifndef TDC_KERNELS_CPU_SIMD_CASTS_H
#define TDC_KERNELS_CPU_SIMD_CASTS_H

#include "kernels/cpu/simd/vector.h"

/* X(to, from, elements in a chunk). AVX-512 has instructions for the 64-bit integers. */
#define NARROW_CASTS(X)                                                                            \
    X(u8, f32, 32) X(f32, f16, 16) X(f16, f32, 16) X(f32, u8, 16) X(f32, b8, 16) X(i64, b8, 16)
#if VECTOR_BYTES == 32
#define BY_HAND(X) NARROW_CASTS(X) X(i64, f32, 8) X(i64, f64, 8) X(f32, i64, 8) X(f64, i64, 8)
#elif defined __AVX2__
#define BY_HAND(X) NARROW_CASTS(X)
#else
#define BY_HAND(X)
#endif

#ifdef __AVX2__

#define LOAD(type, from) (*(const type##_u *)(from))
#define STORE(type, to) (*(type##_u *)(to))

/* x86 turns NaN and overflow into INT32_MIN, whose low byte is right unless the overflow is upward.
 */
INLINE __m256i low_bytes(const char *from)
{
    __m256 x = _mm256_min_ps(_mm256_set1_ps(0x1.fffffep30F), LOAD(__m256, from));
    return _mm256_and_si256(_mm256_cvttps_epi32(x), _mm256_set1_epi32(0xff));
}

INLINE bool u8_from_f32_chunk(char *to, const char *x)
{
    __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(low_bytes(x), low_bytes(x + 32)),
                                        _mm256_packs_epi32(low_bytes(x + 64), low_bytes(x + 96)));
    STORE(__m256i, to) =
        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    return true;
}

INLINE bool f32_from_f16_chunk(char *to, const char *from)
{
    for (int64_t i = 0; i < 16; i += 8)
        STORE(__m256, to + 4 * i) = _mm256_cvtph_ps(LOAD(__m128i, from + 2 * i));
    return true;
}

/* A NaN must lose its payload, as it does on every other device. */
INLINE bool f16_from_f32_chunk(char *to, const char *from)
{
    __m256 a = LOAD(__m256, from), b = LOAD(__m256, from + 32);
    STORE(__m128i, to) = _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);
    STORE(__m128i, to + 16) = _mm256_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT);
    return !_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}

INLINE bool floats_of_bytes(char *to, __m128i bytes)
{
    STORE(__m256, to) = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes));
    STORE(__m256, to + 32) = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_srli_si128(bytes, 8)));
    return true;
}

INLINE bool f32_from_u8_chunk(char *to, const char *from)
{
    return floats_of_bytes(to, LOAD(__m128i, from));
}

INLINE bool f32_from_b8_chunk(char *to, const char *from)
{
    return floats_of_bytes(to, _mm_min_epu8(LOAD(__m128i, from), _mm_set1_epi8(1)));
}

INLINE bool i64_from_b8_chunk(char *to, const char *from)
{
    __m128i bits = _mm_min_epu8(LOAD(__m128i, from), _mm_set1_epi8(1));
    for (int64_t i = 0; i < 4; i++, bits = _mm_srli_si128(bits, 4))
        STORE(__m256i, to + 32 * i) = _mm256_cvtepu8_epi64(bits);
    return true;
}

/* ---- 64-bit integers, by way of 32 bits where they fit ---- */

INLINE bool store_widened(char *to, __m128i low, __m128i high)
{
    STORE(__m256i, to) = _mm256_cvtepi32_epi64(low);
    STORE(__m256i, to + 32) = _mm256_cvtepi32_epi64(high);
    return !_mm_movemask_epi8(_mm_cmpeq_epi32(_mm_min_epi32(low, high), _mm_set1_epi32(INT32_MIN)));
}

INLINE bool i64_from_f32_chunk(char *to, const char *from)
{
    return store_widened(to, _mm_cvttps_epi32(LOAD(__m128, from)),
                         _mm_cvttps_epi32(LOAD(__m128, from + 16)));
}

INLINE bool i64_from_f64_chunk(char *to, const char *from)
{
    return store_widened(to, _mm256_cvttpd_epi32(LOAD(__m256d, from)),
                         _mm256_cvttpd_epi32(LOAD(__m256d, from + 32)));
}

INLINE bool load_narrowed(const char *from, __m256i *narrow)
{
    __m256 a = LOAD(__m256, from), b = LOAD(__m256, from + 32);
    __m256i low = (__m256i)_mm256_shuffle_ps(a, b, 0x88),
            high = (__m256i)_mm256_shuffle_ps(a, b, 0xdd);
    __m256i lost = _mm256_xor_si256(high, _mm256_srai_epi32(low, 31));
    *narrow = _mm256_permute4x64_epi64(low, 0xd8);
    return _mm256_testz_si256(lost, lost);
}

INLINE bool f32_from_i64_chunk(char *to, const char *from)
{
    __m256i narrow;
    bool fits = load_narrowed(from, &narrow);
    STORE(__m256, to) = _mm256_cvtepi32_ps(narrow);
    return fits;
}

INLINE bool f64_from_i64_chunk(char *to, const char *from)
{
    __m256i narrow;
    bool fits = load_narrowed(from, &narrow);
    STORE(__m256d, to) = _mm256_cvtepi32_pd(_mm256_castsi256_si128(narrow));
    STORE(__m256d, to + 32) = _mm256_cvtepi32_pd(_mm256_extracti128_si256(narrow, 1));
    return fits;
}

#endif
#endif
