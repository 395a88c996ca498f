/* Standardising by each element's own running moments, in one pass over them. */
#include "kernels/cpu/simd/vector.h"

enum { TURN = 32, FETCH_AHEAD = 256 }; /* Elements. */

typedef struct tallies {
    int64_t *count, *skipped;
    double *weight, *mean, *variance;
} tallies;

INLINE void fetch_tallies(tallies t, int64_t i)
{
    const uintptr_t offset = 8 * (uintptr_t)i;
    const int64_t bytes = 8 * (int64_t)TURN;
    tdc_fetch((uintptr_t)t.count + offset, bytes);
    tdc_fetch((uintptr_t)t.weight + offset, bytes);
    tdc_fetch((uintptr_t)t.mean + offset, bytes);
    tdc_fetch((uintptr_t)t.variance + offset, bytes);
}

INLINE tdc_weighted moments_at(tallies t, int64_t i)
{
    return (tdc_weighted){t.weight[i], t.mean[i], t.variance[i]};
}

INLINE void keep(tallies t, int64_t i, tdc_weighted now)
{
    t.count[i] = TDC_WRAP(t.count[i], +, 1);
    t.weight[i] = now.weight, t.mean[i] = now.mean, t.variance[i] = now.variance;
}

/* `T_careful` is the definition. `T_turn` has short loops without a choice in them, for the usual
 * cases, and never touches the count of skipped samples: a fifth of the memory. */
#define DEFINE_STANDARDISE(T)                                                                      \
    static void T##_careful(const tdc_standardise_stage *s, loose_##T *to, const loose_##T *x,     \
                            tallies t, int64_t first, int64_t end)                                 \
    {                                                                                              \
        for (int64_t i = first; i < end; i++) {                                                    \
            tdc_weighted now = moments_at(t, i);                                                   \
            bool finite = tdc_FINITE_##T(x[i], 0);                                                 \
            if (finite && s->learns) now = tdc_weighted_learn(now, x[i], s->rule);                 \
            if (finite && s->keeps) keep(t, i, now);                                               \
            if (!finite && s->keeps) t.skipped[i] = TDC_WRAP(t.skipped[i], +, 1);                  \
            to[i] = tdc_score_##T(x[i], now.mean, now.variance, s->rule.least);                    \
        }                                                                                          \
    }                                                                                              \
    INLINE void T##_turn(const tdc_standardise_stage *s, loose_##T *to, const loose_##T *x,        \
                         tallies t, int64_t first, int64_t count)                                  \
    {                                                                                              \
        const tdc_learning rule = s->rule;                                                         \
        int odd = s->learns && !s->keeps;                                                          \
        CHUNK_LOOP                                                                                 \
        for (int64_t i = first; i < first + count; i++) odd |= !(TDC_MATH(fabs, x[i]) < INFINITY); \
        if (odd) {                                                                                 \
            T##_careful(s, to, x, t, first, first + count);                                        \
            return;                                                                                \
        }                                                                                          \
        if (s->keeps) {                                                                            \
            CHUNK_LOOP                                                                             \
            for (int64_t i = first; i < first + count; i++)                                        \
                keep(t, i, tdc_weighted_learn(moments_at(t, i), x[i], rule));                      \
        }                                                                                          \
        STORE_CHUNK(                                                                               \
            T, to + first, count,                                                                  \
            tdc_score_##T(x[first + k], t.mean[first + k], t.variance[first + k], rule.least));    \
    }                                                                                              \
    static void T##_line(const tdc_standardise_stage *s, char *to, const char *x, tallies t,       \
                         int64_t count)                                                            \
    {                                                                                              \
        int64_t i = 0;                                                                             \
        for (; i + TURN <= count; i += TURN) {                                                     \
            fetch_tallies(t, i + FETCH_AHEAD);                                                     \
            T##_turn(s, (loose_##T *)to, (const loose_##T *)x, t, i, TURN);                        \
        }                                                                                          \
        T##_turn(s, (loose_##T *)to, (const loose_##T *)x, t, i, count - i);                       \
    }
DEFINE_STANDARDISE(f32)
DEFINE_STANDARDISE(f64)

void TDC_FOR_ISA(tdc_standardise_kernel)(const tdc_call *call, char *const *at, int64_t lines,
                                         int64_t width, tdc_ahead *ahead)
{
    (void)ahead;
    const tdc_standardise_stage *s = &call->stage->standardise;
    const int64_t bytes = s->elements * tdc_dtype_size(s->to.dtype);
    width = s->elements;
    if (s->to.row_stride == bytes && s->from.row_stride == bytes) width *= lines, lines = 1;
    for (int64_t row = 0; row < lines; row++) {
#define FIELD(type, name) ((type *)at[call->from[1 + TDC_TALLY_##name]] + row * width)
        tallies t = {FIELD(int64_t, COUNT), FIELD(int64_t, SKIPPED), FIELD(double, WEIGHT),
                     FIELD(double, MEAN), FIELD(double, VARIANCE)};
        char *to = at[call->to] + row * s->to.row_stride;
        const char *x = at[call->from[0]] + row * s->from.row_stride;
        (s->to.dtype == TDC_F64 ? f64_line : f32_line)(s, to, x, t, width);
    }
}
