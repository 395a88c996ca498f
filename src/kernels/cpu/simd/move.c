/* Copies, fills and casts between tiles of any spacing. */
#include "kernels/cpu/simd/casts.h"

#include <stdlib.h>

#define KEEP(to, from, x) (x)

typedef struct walk {
    tdc_spacing to, from;
    int64_t outer, inner;
} walk;

/* Element by element, columns are better taken one after the other if they are few, or if that is
 * how they lie in memory. */
INLINE walk walk_of(tdc_spacing to, tdc_spacing from, int64_t lines, int64_t width)
{
    bool across = lines >= 8 && llabs(from.pitch) < llabs(from.step);
    if (!across && (width > 4 || lines <= width)) return (walk){to, from, lines, width};
    return (walk){{to.step, to.pitch}, {from.step, from.pitch}, width, lines};
}

/* A dense line is done in chunks of a fixed size, so that even a short one is all vectors: the last
 * chunk overlaps the one before, which is harmless unless the move is in place. Gathering every
 * third element serves the channels of an image.
 *
 * A move fetches ahead at half the pace at which it reads, and leaves the rest to arithmetic. */
#define DEFINE_MOVE(name, TO, FROM, CONVERT)                                                       \
    INLINE void name##_run(char *to, const char *from, int64_t first, int64_t count, int64_t gap)  \
    {                                                                                              \
        SIMD_LOOP                                                                                  \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((loose_##TO *)to)[first + i] =                                                        \
                CONVERT(TO, FROM, ((const loose_##FROM *)from)[(first + i) * gap]);                \
    }                                                                                              \
    static void name(const tdc_call *call, char *const *at, int64_t lines, int64_t width,          \
                     tdc_ahead *ahead)                                                             \
    {                                                                                              \
        const int64_t to_size = sizeof(tdc_##TO), from_size = sizeof(tdc_##FROM);                  \
        const int64_t chunk = VECTOR_BYTES / tdc_least(to_size, from_size);                        \
        const tdc_spacing a = call->move.to, b = call->move.from;                                  \
        char *to = at[call->to];                                                                   \
        const char *from = at[call->from[0]];                                                      \
        if (a.pitch == width * a.step && b.pitch == width * b.step) width *= lines, lines = 1;     \
        bool dense = a.step == to_size && b.step == from_size;                                     \
        if (dense && width >= chunk && to != from) {                                               \
            const int64_t pace = chunk * from_size / 2;                                            \
            uintptr_t next =                                                                       \
                tdc_ahead_take(ahead, lines * tdc_ceil_div(width, chunk) * pace, from);            \
            EACH_LINE ()                                                                           \
                for (int64_t i = 0; i < width; i += chunk, next += (uintptr_t)pace) {              \
                    int64_t first = tdc_least(i, width - chunk);                                   \
                    tdc_fetch(next, pace);                                                         \
                    const loose_##FROM *x = (const loose_##FROM *)from + first;                    \
                    STORE_CHUNK(TO, to + first * to_size, chunk, CONVERT(TO, FROM, x[k]));         \
                }                                                                                  \
        } else if (dense)                                                                          \
            EACH_LINE () name##_run(to, from, 0, width, 1);                                        \
        else if (a.step == to_size && b.step == 0)                                                 \
            EACH_LINE () name##_run(to, from, 0, width, 0);                                        \
        else if (a.step == to_size && (to_size == 4 || to_size + from_size == 2) &&                \
                 b.step == 3 * from_size && VECTOR_BYTES > 16)                                     \
            EACH_LINE () name##_run(to, from, 0, width, 3);                                        \
        else                                                                                       \
            for (walk w = walk_of(a, b, lines, width); w.outer-- > 0;                              \
                 to += w.to.pitch, from += w.from.pitch) {                                         \
                tdc_fetch((uintptr_t)from + (uintptr_t)(2 * w.inner * w.from.step), 1);            \
                _Pragma("GCC unroll 4") for (int64_t i = 0; i < w.inner; i++)                      \
                    name##_run(to + i * w.to.step, from + i * w.from.step, 0, 1, 1);               \
            }                                                                                      \
    }                                                                                              \
    static void name##_single(const tdc_call *call, char *const *at, int64_t lines, int64_t width, \
                              tdc_ahead *ahead)                                                    \
    {                                                                                              \
        (void)lines, (void)width, (void)ahead;                                                     \
        char *to = at[call->to], *also = at[call->also];                                           \
        const tdc_##TO y = CONVERT(TO, FROM, *(const loose_##FROM *)at[call->from[0]]);            \
        *(loose_##TO *)to = y, *(loose_##TO *)also = y;                                            \
    }
#define EACH_LINE() for (; lines > 0; lines--, to += a.pitch, from += b.pitch)

/* Lines of a few elements, each from a plane of its own: channels put last. */
#define INTERLEAVE(T, count)                                                                       \
    SIMD_LOOP                                                                                      \
    for (int64_t i = 0; i < lines; i++)                                                            \
        for (int64_t k = 0; k < (count); k++)                                                      \
    ((loose_##T *)to)[i * (count) + k] = ((const loose_##T *)(from + k * b.step))[i]

/* Four-byte elements whose lines are the columns of `from`, in squares of four of which the last
 * overlap. Each column is a stream of its own, more than the hardware follows. */
static void transpose(char *to, int64_t pitch, const char *from, int64_t step, int64_t lines,
                      int64_t width)
{
    typedef uint32_t __attribute__((vector_size(16))) LOOSE quad;
    for (int64_t next = 0; next < width; next += 4) {
        const int64_t column = tdc_least(next, width - 4);
        for (int64_t first = 0; first < lines; first += 4) {
            const int64_t line = tdc_least(first, lines - 4);
            const char *x = from + column * step + 4 * line;
            char *y = to + line * pitch + 4 * column;
            tdc_fetch((uintptr_t)x + (uintptr_t)(first / 4 % 4 * step + 8 * lines), 1);
            quad a = *(const quad *)x, b = *(const quad *)(x + step);
            quad c = *(const quad *)(x + 2 * step), d = *(const quad *)(x + 3 * step);
            quad ab = __builtin_shufflevector(a, b, 0, 4, 1, 5),
                 cd = __builtin_shufflevector(c, d, 0, 4, 1, 5);
            *(quad *)y = __builtin_shufflevector(ab, cd, 0, 1, 4, 5);
            *(quad *)(y + pitch) = __builtin_shufflevector(ab, cd, 2, 3, 6, 7);
            ab = __builtin_shufflevector(a, b, 2, 6, 3, 7),
            cd = __builtin_shufflevector(c, d, 2, 6, 3, 7);
            *(quad *)(y + 2 * pitch) = __builtin_shufflevector(ab, cd, 0, 1, 4, 5);
            *(quad *)(y + 3 * pitch) = __builtin_shufflevector(ab, cd, 2, 3, 6, 7);
        }
    }
}

/* Copies also know tiles of short lines, where the loop over a line would cost more than it. */
#define DEFINE_COPY(name, T)                                                                       \
    DEFINE_MOVE(name##_any, T, T, KEEP)                                                            \
    static void name(const tdc_call *call, char *const *at, int64_t lines, int64_t width,          \
                     tdc_ahead *ahead)                                                             \
    {                                                                                              \
        const tdc_spacing a = call->move.to, b = call->move.from;                                  \
        const int64_t size = sizeof(tdc_##T), bytes = width * size;                                \
        char *to = at[call->to];                                                                   \
        const char *from = at[call->from[0]];                                                      \
        bool packed = a.pitch == bytes && a.step == size;                                          \
        if (a.step == size && b.step == size && bytes <= 64 &&                                     \
            (lines == 1 || !(packed && b.pitch == bytes)) && to != from) {                         \
            tdc_copy_lines((tdc_lines){to, a.pitch}, (tdc_lines){(char *)from, b.pitch}, NULL,     \
                           lines, bytes);                                                          \
        } else if (packed && b.pitch == size && width == 2) {                                      \
            INTERLEAVE(T, 2);                                                                      \
        } else if (packed && b.pitch == size && width == 3 && VECTOR_BYTES > 16) {                 \
            INTERLEAVE(T, 3);                                                                      \
        } else if (packed && b.pitch == size && width == 4) {                                      \
            INTERLEAVE(T, 4);                                                                      \
        } else if (size == 4 && a.step == 4 && b.pitch == 4 && lines >= 4 && width >= 4) {         \
            transpose(to, a.pitch, from, b.step, lines, width);                                    \
        } else {                                                                                   \
            name##_any(call, at, lines, width, ahead);                                             \
        }                                                                                          \
    }

DEFINE_COPY(copy_1, u8)
DEFINE_COPY(copy_2, u16)
DEFINE_COPY(copy_4, u32)
DEFINE_COPY(copy_8, u64)

/* X(to, from) for each cast: every dtype to and from each compute dtype. */
#define TO_COMPUTE(X, T) X(b8, T) X(i64, T) X(f32, T) X(f64, T)
#define BOTH_WAYS(X, T) TO_COMPUTE(X, T) X(T, b8) X(T, i64) X(T, f32) X(T, f64)
#define CASTS(X)                                                                                   \
    TO_COMPUTE(X, b8)                                                                              \
    TO_COMPUTE(X, i64)                                                                             \
    TO_COMPUTE(X, f32)                                                                             \
    TO_COMPUTE(X, f64)                                                                             \
    BOTH_WAYS(X, u8)                                                                               \
    BOTH_WAYS(X, i8)                                                                               \
    BOTH_WAYS(X, u16)                                                                              \
    BOTH_WAYS(X, i16)                                                                              \
    BOTH_WAYS(X, u32)                                                                              \
    BOTH_WAYS(X, i32)                                                                              \
    BOTH_WAYS(X, u64)                                                                              \
    BOTH_WAYS(X, f16)                                                                              \
    BOTH_WAYS(X, bf16)

#define DEFINE_CAST(to, from) DEFINE_MOVE(to##_from_##from, to, from, TDC_CAST)
CASTS(DEFINE_CAST)

/* Those of casts.h, for dense lines of `chunk` or more. */
#define DEFINE_BY_HAND(TO, FROM, chunk)                                                            \
    static void TO##_from_##FROM##_by_hand(const tdc_call *call, char *const *at, int64_t lines,   \
                                           int64_t width, tdc_ahead *ahead)                        \
    {                                                                                              \
        const int64_t to_size = sizeof(tdc_##TO), from_size = sizeof(tdc_##FROM);                  \
        const int64_t pace = (chunk)*from_size / 2;                                                \
        const tdc_spacing a = call->move.to, b = call->move.from;                                  \
        char *to = at[call->to];                                                                   \
        const char *from = at[call->from[0]];                                                      \
        if (a.pitch == width * a.step && b.pitch == width * b.step) width *= lines, lines = 1;     \
        if (a.step != to_size || b.step != from_size || width < (chunk) || to == from) {           \
            TO##_from_##FROM(call, at, lines, width, ahead);                                       \
            return;                                                                                \
        }                                                                                          \
        uintptr_t next = tdc_ahead_take(ahead, lines * tdc_ceil_div(width, chunk) * pace, from);   \
        EACH_LINE ()                                                                               \
            for (int64_t i = 0; i < width; i += (chunk), next += (uintptr_t)pace) {                \
                int64_t first = tdc_least(i, width - (chunk));                                     \
                tdc_fetch(next, pace);                                                             \
                if (!TO##_from_##FROM##_chunk(to + first * to_size, from + first * from_size))     \
                    TO##_from_##FROM##_run(to, from, first, chunk, 1);                             \
            }                                                                                      \
    }
BY_HAND(DEFINE_BY_HAND)

#ifdef __AVX2__
/* One channel of pixels of three bytes, which is how images start. */
static void f32_from_pixels(const tdc_call *call, char *const *at, int64_t lines, int64_t width,
                            tdc_ahead *ahead)
{
    const tdc_spacing a = call->move.to, b = call->move.from;
    char *to = at[call->to];
    const char *from = at[call->from[0]];
    if (a.step != 4 || b.step != 3) {
        f32_from_u8_by_hand(call, at, lines, width, ahead);
        return;
    }
    EACH_LINE () {
        int64_t i = 0;
        for (; i + FLOATS + 2 <= width; i += FLOATS)
            *(floats *)(to + 4 * i) =
                __builtin_convertvector(load_pixels(from + 3 * i) & 0xff, floats);
        for (; i < width; i++) f32_from_u8_run(to, from, i, 1, 3);
    }
}
#endif

#define NAME_DTYPE(name, dtype, storage, unused) DTYPE_##name = (dtype),
enum { TDC_DTYPES(NAME_DTYPE, ) };

tdc_kernel *TDC_FOR_ISA(tdc_move_kernel)(tdc_dtype to, tdc_dtype from, bool single)
{
#define COPY(size) [size] = { copy_##size, copy_##size##_any_single }
#define CAST(to, from) [DTYPE_##to][DTYPE_##from] = {to##_from_##from, to##_from_##from##_single},
    static tdc_kernel *const copies[][2] = {COPY(1), COPY(2), COPY(4), COPY(8)};
    static tdc_kernel *const casts[TDC_DTYPE_COUNT][TDC_DTYPE_COUNT][2] = {CASTS(CAST)};
#define OFFER(TO, FROM, chunk)                                                                     \
    if ((int)to == DTYPE_##TO && (int)from == DTYPE_##FROM && !single)                             \
        return TO##_from_##FROM##_by_hand;
#ifdef __AVX2__
    if (to == TDC_F32 && from == TDC_U8 && !single) return f32_from_pixels;
#endif
    BY_HAND(OFFER)
    return to == from ? copies[tdc_dtype_size(to)][single] : casts[to][from][single];
}
