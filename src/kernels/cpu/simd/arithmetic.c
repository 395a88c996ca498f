/* Loops over the operations of element.h. A result may be the very memory of an operand. */
#include "kernels/cpu/simd/vector.h"

#define SOURCE(T, n) ((const loose_##T *)at[call->from[n]])

/* Elements from `i` on, fewer than a turn. The empty statement keeps gcc from vectorising the outer
 * loop too, whose set-up would cost more than a short tile does. */
#define FINISH(name, result, ELEMENT, T)                                                           \
    for (; i + 4 <= count; i += 4) {                                                               \
        STORE_CHUNK(result, to + i, 4, ELEMENT(name, T, i + k));                                   \
        __asm__("" : "+r"(i));                                                                     \
    }                                                                                              \
    for (int left = 0; left < 3 && i < count; left++, i++) to[i] = ELEMENT(name, T, i)

/* The kernel `name`, and `name_single` for one element. `SETUP(T)` declares what `ELEMENT(T, i)`
 * needs. Long tiles have a function of their own, so that short ones save no registers. */
#define DEFINE_LOOP(name, result, SETUP, ELEMENT, T)                                               \
    enum { name##_TURN = sizeof(tdc_##result) > 1 ? 32 : 64 };                                     \
    __attribute__((flatten, noinline)) static void name##_long(                                    \
        const tdc_call *call, char *const *at, int64_t count, tdc_ahead *ahead)                    \
    {                                                                                              \
        enum { turn = name##_TURN, pace = turn * sizeof(tdc_##result) };                           \
        loose_##result *to = (loose_##result *)at[call->to];                                       \
        uintptr_t next = tdc_ahead_take(ahead, count / turn * pace, to);                           \
        int64_t i = 0;                                                                             \
        SETUP(T);                                                                                  \
        for (; i + turn <= count; i += turn, next += pace) {                                       \
            tdc_fetch(next, pace);                                                                 \
            STORE_CHUNK(result, to + i, turn, ELEMENT(name, T, i + k));                            \
        }                                                                                          \
        FINISH(name, result, ELEMENT, T);                                                          \
    }                                                                                              \
    __attribute__((flatten)) static void name(const tdc_call *call, char *const *at,               \
                                              int64_t lines, int64_t width, tdc_ahead *ahead)      \
    {                                                                                              \
        int64_t count = lines * width, i = 0;                                                      \
        if (count >= name##_TURN) {                                                                \
            name##_long(call, at, count, ahead);                                                   \
            return;                                                                                \
        }                                                                                          \
        loose_##result *to = (loose_##result *)at[call->to];                                       \
        SETUP(T);                                                                                  \
        FINISH(name, result, ELEMENT, T);                                                          \
    }                                                                                              \
    static void name##_single(const tdc_call *call, char *const *at, int64_t lines, int64_t width, \
                              tdc_ahead *ahead)                                                    \
    {                                                                                              \
        (void)lines, (void)width, (void)ahead;                                                     \
        char *to = at[call->to], *also = at[call->also];                                           \
        SETUP(T);                                                                                  \
        const tdc_##result y = ELEMENT(name, T, 0);                                                \
        *(loose_##result *)to = y, *(loose_##result *)also = y;                                    \
    }

#define TWO(T)                                                                                     \
    const loose_##T *a = SOURCE(T, 0);                                                             \
    const loose_##T *b = SOURCE(T, 1)
#define OF_TWO(name, T, i) tdc_##name(a[i], b[i])
#define DEFINE_OP(op, T, result, expression) DEFINE_LOOP(op##_##T, result, TWO, OF_TWO, T)
TDC_OPS(DEFINE_OP)

/* A tile of sines is vectorised if none of its angles needs the math library. */
#define FOR_WAVES(X) X(SIN, f32, 0) X(SIN, f64, 0) X(COS, f32, 1) X(COS, f64, 1)
#define DEFINE_WAVE(op, T, quarters)                                                               \
    __attribute__((flatten)) static void near_##op##_##T(                                          \
        const tdc_call *call, char *const *at, int64_t lines, int64_t width, tdc_ahead *ahead)     \
    {                                                                                              \
        const loose_##T *a = SOURCE(T, 0);                                                         \
        char *to = at[call->to];                                                                   \
        int far = 0;                                                                               \
        for (int64_t i = 0; i < lines * width; i++) far |= !TDC_IS_NEAR(a[i]);                     \
        if (far)                                                                                   \
            op##_##T(call, at, lines, width, ahead);                                               \
        else                                                                                       \
            STORE_CHUNK(T, to, lines *width, tdc_sine_##T(a[k], quarters));                        \
    }
#define OFFER_WAVE(name, T, quarters)                                                              \
    if (op == TDC_OP_##name && dtype == TDC_DTYPE_OF_##T && !single) return near_##name##_##T;
FOR_WAVES(DEFINE_WAVE)

#define THREE(T)                                                                                   \
    const loose_b8 *condition = SOURCE(b8, 0);                                                     \
    const loose_##T *a = SOURCE(T, 1);                                                             \
    const loose_##T *b = SOURCE(T, 2)
#define OF_THREE(name, T, i) choose_##T(condition[i], a[i], b[i])
#define DEFINE_WHERE(T)                                                                            \
    INLINE tdc_##T choose_##T(tdc_b8 condition, tdc_##T a, tdc_##T b)                              \
    {                                                                                              \
        return condition ? a : b;                                                                  \
    }                                                                                              \
    DEFINE_LOOP(WHERE_##T, T, THREE, OF_THREE, T)
DEFINE_WHERE(b8)
DEFINE_WHERE(u8)
DEFINE_WHERE(i64)
DEFINE_WHERE(f32)
DEFINE_WHERE(f64)

void TDC_FOR_ISA(tdc_choose_lines_kernel)(const tdc_call *call, char *const *at, int64_t lines,
                                          int64_t width, tdc_ahead *ahead)
{
    (void)ahead;
    const int64_t bytes = width * call->move.to.step;
    for (int64_t line = 0; line < lines; line++) {
        bool first = at[call->from[0]][line * call->move.from.pitch];
        char *to = at[call->to] + line * bytes;
        const char *from = at[call->from[2 - first]] + line * bytes;
        if (to != from) tdc_copy_bytes(to, from, bytes);
    }
}

#define BOUNDED(T)                                                                                 \
    const loose_##T *x = SOURCE(T, 0);                                                             \
    const tdc_##T low = call->T[4], high = call->T[5]
#define NUMBERS(T)                                                                                 \
    BOUNDED(T);                                                                                    \
    const tdc_##T sub = call->T[1], mul = call->T[2], add = call->T[3]
#define ARRAYS(T)                                                                                  \
    BOUNDED(T);                                                                                    \
    const loose_##T *sub = SOURCE(T, 1), *mul = SOURCE(T, 2), *add = SOURCE(T, 3)
#define OF_NUMBERS(name, T, i) tdc_AFFINE_##T(x[i], sub, mul, add, low, high)
#define OF_ARRAYS(name, T, i) tdc_AFFINE_##T(x[i], sub[i], mul[i], add[i], low, high)
#define DEFINE_AFFINE(T)                                                                           \
    DEFINE_LOOP(AFFINE_##T, T, NUMBERS, OF_NUMBERS, T)                                             \
    DEFINE_LOOP(AFFINE_ARRAYS_##T, T, ARRAYS, OF_ARRAYS, T)
DEFINE_AFFINE(f32)
DEFINE_AFFINE(f64)

enum { TDC_OP_AFFINE_ARRAYS = TDC_OPCODE_COUNT };

tdc_kernel *TDC_FOR_ISA(tdc_arithmetic_kernel)(int op, tdc_dtype dtype, bool single, bool arrays)
{
#define ENTRY(op, T, ...) [TDC_OP_##op][TDC_DTYPE_OF_##T] = {op##_##T, op##_##T##_single},
#define FLOAT_ENTRIES(op) ENTRY(op, f32, ) ENTRY(op, f64, )
#define OTHER_ENTRIES                                                                              \
    ENTRY(WHERE, u8, )                                                                             \
    ENTRY(WHERE, b8, )                                                                             \
    ENTRY(WHERE, i64, ) FLOAT_ENTRIES(WHERE) FLOAT_ENTRIES(AFFINE) FLOAT_ENTRIES(AFFINE_ARRAYS)
    static tdc_kernel *const table[TDC_OPCODE_COUNT + 1][TDC_DTYPE_COUNT][2] = {TDC_OPS(ENTRY)
                                                                                    OTHER_ENTRIES};
    if (op == TDC_OP_UNIFORM && !single) return TDC_FOR_ISA(tdc_uniform_kernel);
    if (op == TDC_OP_NORMAL && !single) return TDC_FOR_ISA(tdc_normal_kernel);
    FOR_WAVES(OFFER_WAVE)
    return table[arrays ? TDC_OP_AFFINE_ARRAYS : op][dtype][single];
}
