/* Frame history: a ring of older frames, and the stack that is written from it. */
#include "kernels/cpu/simd/vector.h"

/* Frames move in pieces of a constant `size`, of which the last overlaps the one before. The C
 * library would cost a call for a small frame, and take string instructions for a large one, which
 * some CPUs run slower. */
INLINE void copy_piece(char *to, const char *from, int64_t size)
{
    if (size == VECTOR_BYTES)
        *(ints *)to = *(const ints *)from;
    else
        memcpy(to, from, (size_t)size);
}

/* How a frame is moved: `bytes` in pieces of `size`, and if `few` in no more than two. */
typedef struct pieces {
    int64_t bytes, size;
    bool few;
} pieces;

/* Up to the last piece, which starts at `last`. */
#define EACH_PIECE(i, p, last) for (int64_t i = 0; (p).few ? i == 0 : i < (last); i += (p).size)

/* The oldest frame goes to `to`, and `frame` in its place and, if `stacks`, to `newest`. */
INLINE void roll(char *to, char *newest, char *oldest, const char *frame, pieces p, bool stacks)
{
    const int64_t last = p.bytes - p.size;
    char end[VECTOR_BYTES];
    copy_piece(end, oldest + last, p.size);
    EACH_PIECE(i, p, last)
    {
        copy_piece(to + i, oldest + i, p.size);
        if (stacks) copy_piece(newest + i, frame + i, p.size);
        copy_piece(oldest + i, frame + i, p.size);
    }
    copy_piece(to + last, end, p.size);
    if (stacks) copy_piece(newest + last, frame + last, p.size);
    copy_piece(oldest + last, frame + last, p.size);
}

INLINE void stack_rows(const tdc_call *call, char *const *at, int64_t rows, pieces p, bool stacks)
{
    const tdc_history_stage h = call->stage->history;
    const int64_t slots = h.length - 1, last = p.bytes - p.size;
    char *const results = at[call->to], *const frames = at[call->from[0]];
    char *const rings = at[call->from[1]], *const heads = at[call->from[2]];
    for (int64_t row = 0; row < rows; row++) {
        char *to = results + row * h.to.row_stride, *ring = rings + row * h.ring.row_stride;
        int64_t *head = (int64_t *)(heads + row * h.head.row_stride), slot = *head;
        roll(to, stacks ? to + slots * p.bytes : NULL, ring + slot * p.bytes,
             frames + row * h.frame.row_stride, p, stacks);
        *head = slot + 1 < slots ? slot + 1 : 0;
        for (int64_t age = 1; stacks && age < slots; age++) {
            slot = slot + 1 < slots ? slot + 1 : 0;
            to += p.bytes;
            EACH_PIECE(i, p, last) copy_piece(to + i, ring + slot * p.bytes + i, p.size);
            copy_piece(to + last, ring + slot * p.bytes + last, p.size);
        }
    }
}

INLINE void by_size(const tdc_call *call, char *const *at, int64_t rows, bool stacks)
{
    const int64_t bytes = call->stage->history.frame_bytes;
#define TRY_SIZE(size)                                                                             \
    if ((size) < VECTOR_BYTES && bytes >= (size) && bytes < 2 * (int64_t)(size))                   \
    stack_rows(call, at, rows, (pieces){bytes, tdc_least(size, VECTOR_BYTES), true}, stacks)
    TRY_SIZE(1);
    TRY_SIZE(2);
    TRY_SIZE(4);
    TRY_SIZE(8);
    TRY_SIZE(16);
    TRY_SIZE(32);
    if (bytes >= VECTOR_BYTES) stack_rows(call, at, rows, (pieces){bytes, VECTOR_BYTES}, stacks);
}

void TDC_FOR_ISA(tdc_history_kernel)(const tdc_call *call, char *const *at, int64_t lines,
                                     int64_t width, tdc_ahead *ahead)
{
    (void)width, (void)ahead;
    if (call->stage->history.oldest_only)
        by_size(call, at, lines, false);
    else
        by_size(call, at, lines, true);
}
