/* Random draws. Each round of the generator waits for the one before, so a few at a time go over
 * many draws, and the CPU always has independent work. */
#include "kernels/cpu/simd/vector.h"

enum { AT_ONCE = 128 };

typedef struct batch {
    uint32_t key_low[AT_ONCE], key_high[AT_ONCE], low[AT_ONCE], high[AT_ONCE];
} batch;

INLINE tdc_draw_bits key_at(const batch *b, int64_t i)
{
    return (tdc_draw_bits){b->key_low[i], b->key_high[i]};
}

INLINE tdc_draw_bits bits_at(const batch *b, int64_t i)
{
    return (tdc_draw_bits){b->low[i], b->high[i]};
}

INLINE void rounds(batch *b, int64_t count, uint32_t nth)
{
    for (int64_t i = 0; i < count; i++) {
        tdc_draw_bits x = tdc_threefry_rounds(bits_at(b, i), key_at(b, i), nth);
        b->low[i] = x.low, b->high[i] = x.high;
    }
}

static void generate(batch *b, const loose_u32 *places, const loose_u32 *streams, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        b->key_low[i] = streams[2 * i], b->key_high[i] = streams[2 * i + 1];
        tdc_draw_bits x =
            tdc_threefry_start((tdc_draw_bits){places[2 * i], places[2 * i + 1]}, key_at(b, i));
        b->low[i] = x.low, b->high[i] = x.high;
    }
    rounds(b, count, 1);
    rounds(b, count, 2);
    rounds(b, count, 3);
    rounds(b, count, 4);
    rounds(b, count, 5);
}

INLINE void draw(const tdc_call *call, char *const *at, int64_t total, bool normal)
{
    batch b;
    for (int64_t first = 0; first < total; first += AT_ONCE) {
        const int64_t count = tdc_least(AT_ONCE, total - first);
        loose_f32 *to = (loose_f32 *)at[call->to] + first;
        generate(&b, (const loose_u32 *)at[call->from[0]] + 2 * first,
                 (const loose_u32 *)at[call->from[1]] + 2 * first, count);
        if (normal)
            STORE_CHUNK(f32, to, count, tdc_draw_normal(bits_at(&b, k)));
        else
            STORE_CHUNK(f32, to, count, tdc_draw_uniform(bits_at(&b, k)));
    }
}

__attribute__((flatten)) void TDC_FOR_ISA(tdc_uniform_kernel)(const tdc_call *call, char *const *at,
                                                              int64_t lines, int64_t width,
                                                              tdc_ahead *ahead)
{
    (void)ahead;
    draw(call, at, lines * width, false);
}

__attribute__((flatten)) void TDC_FOR_ISA(tdc_normal_kernel)(const tdc_call *call, char *const *at,
                                                             int64_t lines, int64_t width,
                                                             tdc_ahead *ahead)
{
    (void)ahead;
    draw(call, at, lines * width, true);
}
