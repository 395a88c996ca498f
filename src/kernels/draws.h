/* The float32 draws of transforms. They need no wide multiplication and no math library, so they
 * vectorise, and every device gives the same bits. */
#ifndef TDC_KERNELS_DRAWS_H
#define TDC_KERNELS_DRAWS_H

#include <math.h>

#include "kernels/series.h"

typedef struct tdc_draw_bits {
    uint32_t low, high;
} tdc_draw_bits;

TDC_INLINE tdc_draw_bits tdc_threefry_mix(tdc_draw_bits x, int turn)
{
    x.low += x.high;
    x.high = (x.high << turn | x.high >> (32 - turn)) ^ x.low;
    return x;
}

TDC_INLINE tdc_draw_bits tdc_threefry_start(tdc_draw_bits counter, tdc_draw_bits key)
{
    tdc_draw_bits x = {counter.low + key.low, counter.high + key.high};
    return x;
}

/* The `nth` set of four rounds, from 1, and the two words of the key that follow it. */
TDC_INLINE tdc_draw_bits tdc_threefry_rounds(tdc_draw_bits x, tdc_draw_bits key, uint32_t nth)
{
    const uint32_t a = key.low, b = key.high, c = a ^ b ^ 0x1bd11bdaU;
    x = tdc_threefry_mix(x, nth % 2 ? 13 : 17);
    x = tdc_threefry_mix(x, nth % 2 ? 15 : 29);
    x = tdc_threefry_mix(x, nth % 2 ? 26 : 16);
    x = tdc_threefry_mix(x, nth % 2 ? 6 : 24);
    x.low += nth % 3 == 1 ? b : nth % 3 == 2 ? c : a;
    x.high += (nth % 3 == 1 ? c : nth % 3 == 2 ? a : b) + nth;
    return x;
}

/* Threefry2x32-20 (Salmon et al., 2011). */
TDC_INLINE tdc_draw_bits tdc_threefry(uint64_t key, uint64_t counter)
{
    const tdc_draw_bits words = {(uint32_t)key, (uint32_t)(key >> 32)};
    tdc_draw_bits x = {(uint32_t)counter, (uint32_t)(counter >> 32)};
    x = tdc_threefry_rounds(tdc_threefry_start(x, words), words, 1);
    x = tdc_threefry_rounds(tdc_threefry_rounds(x, words, 2), words, 3);
    return tdc_threefry_rounds(tdc_threefry_rounds(x, words, 4), words, 5);
}

TDC_INLINE float tdc_draw_uniform(tdc_draw_bits bits)
{
    return (float)(int32_t)(bits.low >> 8) * 0x1p-24F;
}

/* Within a quarter turn of zero. */
TDC_INLINE float tdc_series_sin(float x)
{
    float q = x * x, tail = 1.0F / 5040 - q * (1.0F / 362880 - q * (1.0F / 39916800));
    return x * (1 - q * (1.0F / 6 - q * (1.0F / 120 - q * tail)));
}

/* By Box and Muller. The sine takes its values as often over half a turn as over a whole. */
TDC_INLINE float tdc_draw_normal(tdc_draw_bits bits)
{
    float uniform = ((float)(int32_t)(bits.low >> 1) + 0.5F) * 0x1p-31F;
    float angle = (float)(int32_t)bits.high * (float)(M_PI * 0x1p-32);
    return sqrtf(-2 * tdc_normal_log_f32(uniform, 0)) * tdc_series_sin(angle);
}

#endif
