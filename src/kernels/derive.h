/* Random bits for host code: a key, and any number or text, give another key. */
#ifndef TDC_KERNELS_DERIVE_H
#define TDC_KERNELS_DERIVE_H

#include "kernels/draws.h"

static inline uint64_t tdc_derive(uint64_t key, uint64_t part)
{
    tdc_draw_bits bits = tdc_threefry(key, part);
    return (uint64_t)bits.high << 32 | bits.low;
}

static inline uint64_t tdc_derive_text(uint64_t key, const char *text)
{
    for (; *text; text++) key = tdc_derive(key, (uint8_t)*text);
    return key;
}

/* Uniform from 0 to `last`, both included. */
static inline uint64_t tdc_bits_up_to(uint64_t bits, uint64_t last)
{
    return __extension__(uint64_t)(((unsigned __int128)bits * last + bits) >> 64);
}

#endif
