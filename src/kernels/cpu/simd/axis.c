/* Reductions, gathers and scans. */
#include "kernels/cpu/simd/vector.h"

/* One outer index of one row. */
typedef struct plane {
    char *to;
    const char *from, *with;
} plane;

INLINE plane plane_at(const tdc_axis_stage *s, plane first, int64_t row, int64_t outer)
{
    return (plane){first.to + row * s->to.row_stride + outer * s->to.strides[0],
                   first.from + row * s->from.row_stride + outer * s->from.strides[0],
                   first.with + row * s->with.row_stride + outer * s->with.strides[0]};
}

/* The kernel `name`, which gives each plane to `name_plane`. The stage is copied, so that no store
 * can be suspected of changing it. */
#define DEFINE_KERNEL(name)                                                                        \
    static void name(const tdc_call *call, char *const *at, int64_t lines, int64_t width,          \
                     tdc_ahead *ahead)                                                             \
    {                                                                                              \
        (void)width, (void)ahead;                                                                  \
        const tdc_axis_stage s = call->stage->axis;                                                \
        const bool with = call->stage->kind != TDC_REDUCE;                                         \
        const plane first = {at[call->to], at[call->from[0]], at[call->from[with]]};               \
        for (int64_t row = 0; row < lines; row++)                                                  \
            for (int64_t outer = 0; outer < s.outer; outer++)                                      \
                name##_plane(&s, plane_at(&s, first, row, outer));                                 \
    }

/* ---- Reductions ---- */

/* Bytes give the same in any order, so the compiler may vectorise them as it likes. */
#define DEFINE_REDUCTION(op, T)                                                                    \
    INLINE tdc_##T op##_##T##_dealt(const loose_##T *x, int64_t count, int64_t width)              \
    {                                                                                              \
        tdc_##T lanes[TDC_REDUCE_LANES];                                                           \
        int64_t i = width;                                                                         \
        memcpy(lanes, x, (size_t)width * sizeof *lanes);                                           \
        for (; i + width <= count; i += width)                                                     \
            STORE_CHUNK(T, lanes, width, tdc_##op##_##T(lanes[k], x[i + k]));                      \
        tdc_##T total = lanes[0];                                                                  \
        for (int k = 1; k < width; k++) total = tdc_##op##_##T(total, lanes[k]);                   \
        for (int left = 1; left < width && i < count; left++, i++)                                 \
            total = tdc_##op##_##T(total, x[i]);                                                   \
        return total;                                                                              \
    }                                                                                              \
    INLINE tdc_##T op##_##T##_line(const loose_##T *x, int64_t count)                              \
    {                                                                                              \
        int64_t width = sizeof *x > 1 ? tdc_reduce_lanes(count, 1) : 1;                            \
        if (width == TDC_FEW_LANES) return op##_##T##_dealt(x, count, TDC_FEW_LANES);              \
        if (width == TDC_REDUCE_LANES) return op##_##T##_dealt(x, count, TDC_REDUCE_LANES);        \
        tdc_##T total = x[0];                                                                      \
        for (int64_t i = 1; i < count; i++) total = tdc_##op##_##T(total, x[i]);                   \
        return total;                                                                              \
    }                                                                                              \
    INLINE void op##_##T##_plane(const tdc_axis_stage *s, plane p)                                 \
    {                                                                                              \
        loose_##T *to = (loose_##T *)p.to;                                                         \
        const loose_##T *x = (const loose_##T *)p.from, *so_far = x;                               \
        if (s->inner == 1) *to = op##_##T##_line(x, s->inputs);                                    \
        for (int64_t t = 1; s->inner > 1 && t < s->inputs; t++, so_far = to)                       \
            STORE_CHUNK(T, to, s->inner, tdc_##op##_##T(so_far[k], x[t * s->inner + k]));          \
    }                                                                                              \
    DEFINE_KERNEL(op##_##T)

#define DEFINE_NUMBER_REDUCTIONS(T) TDC_NUMBER_REDUCTIONS(DEFINE_REDUCTION, T)
DEFINE_NUMBER_REDUCTIONS(i64)
DEFINE_NUMBER_REDUCTIONS(f32)
DEFINE_NUMBER_REDUCTIONS(f64)
DEFINE_REDUCTION(MIN, u8)
DEFINE_REDUCTION(MAX, u8)

/* Any nonzero byte is true, so "all" is the least of them and "any" the greatest. */
#define DEFINE_LOGIC(op, extreme)                                                                  \
    INLINE void op##_b8_plane(const tdc_axis_stage *s, plane p)                                    \
    {                                                                                              \
        extreme##_u8_plane(s, p);                                                                  \
        for (int64_t i = 0; i < s->inner; i++) p.to[i] = (char)(p.to[i] != 0);                     \
    }                                                                                              \
    DEFINE_KERNEL(op##_b8)
DEFINE_LOGIC(AND, MIN)
DEFINE_LOGIC(OR, MAX)

/* Checks of data ask whether any element is bad, and mostly none is in any row. */
static void any_b8(const tdc_call *call, char *const *at, int64_t lines, int64_t width,
                   tdc_ahead *ahead)
{
    const tdc_axis_stage *s = &call->stage->axis;
    const int64_t results = s->outer * s->inner, count = results * s->inputs;
    if (s->from.row_stride == count && s->to.row_stride == results &&
        !MAX_u8_line((const loose_u8 *)at[call->from[0]], lines * count))
        memset(at[call->to], 0, (size_t)(lines * results));
    else
        OR_b8(call, at, lines, width, ahead);
}

/* ---- Gathers ---- */

enum { INDICES_AT_ONCE = 256, LEAST_STRETCH_BYTES = 16, FEW_ENTRIES = 8 };

/* Part of an index, made safe, and its longest stretch of entries that lie back to back. */
typedef struct picks {
    int64_t count, first, end;
    int64_t entries[INDICES_AT_ONCE];
} picks;

INLINE void read_index(picks *p, const tdc_axis_stage *s, const loose_i64 *index, bool reused)
{
    for (int64_t o = 0; o < p->count; o++)
        p->entries[o] = tdc_most(0, tdc_least(index[o], s->inputs - 1));
    p->first = p->end = 0;
    if (!reused || s->from.strides[1] != s->to.strides[1]) return;
    for (int64_t first = 0, end = 1; first < p->count; end++) {
        if (end < p->count && p->entries[end] == p->entries[end - 1] + 1) continue;
        if (end - first > p->end - p->first) p->first = first, p->end = end;
        first = end;
    }
    if ((p->end - p->first) * s->to.strides[1] < LEAST_STRETCH_BYTES) p->first = p->end = 0;
}

INLINE void take(const picks *p, char *to, const char *from, int64_t pitch, int64_t size)
{
    const tdc_lines entries = {(char *)from, pitch, true};
    if (p->first) tdc_copy_lines((tdc_lines){to, size}, entries, p->entries, p->first, size);
    if (p->end)
        memcpy(to + p->first * size, from + p->entries[p->first] * size,
               (size_t)((p->end - p->first) * size));
    tdc_copy_lines((tdc_lines){to + p->end * size, size}, entries, p->entries + p->end,
                   p->count - p->end, size);
}

/* An index is read once for all the planes that share it. */
INLINE void gather_sized(const tdc_call *call, char *const *at, int64_t lines, int64_t size)
{
    tdc_axis_stage s = call->stage->axis;
    const plane first = {at[call->to], at[call->from[0]], at[call->from[1]]};
    const bool shared = s.with.row_stride == 0;
    /* Rows that look up one table are one long index. */
    if (s.outer == 1 && !s.from.row_stride && s.with.row_stride == 8 * s.outputs &&
        s.to.row_stride == size * s.outputs)
        s.outputs *= lines, lines = 1;
    picks p;
    for (int64_t o = 0; o < s.outputs; o += INDICES_AT_ONCE) {
        p.count = tdc_least(INDICES_AT_ONCE, s.outputs - o);
        for (int64_t row = 0; row < lines; row++) {
            const loose_i64 *index = (const loose_i64 *)plane_at(&s, first, row, 0).with + o;
            if (row == 0 || !shared) read_index(&p, &s, index, s.outer * (shared ? lines : 1) > 2);
            for (int64_t outer = 0; outer < s.outer; outer++) {
                plane x = plane_at(&s, first, row, outer);
                take(&p, x.to + o * size, x.from, s.from.strides[1], size);
            }
        }
    }
}

/* A few entries that are the same in every row are taken column by column. */
static void gather_columns(const tdc_call *call, char *const *at, int64_t lines, int64_t width,
                           tdc_ahead *ahead)
{
    (void)width, (void)ahead;
    const tdc_axis_stage *s = &call->stage->axis;
    picks p;
    p.count = s->outputs;
    read_index(&p, s, (const loose_i64 *)at[call->from[1]], false);
    for (int64_t o = 0; o < p.count; o++)
        tdc_copy_lines(
            (tdc_lines){at[call->to] + o * s->to.strides[1], s->to.row_stride},
            (tdc_lines){at[call->from[0]] + p.entries[o] * s->from.strides[1], s->from.row_stride},
            NULL, lines, s->to.strides[1]);
}

static void gather(const tdc_call *call, char *const *at, int64_t lines, int64_t width,
                   tdc_ahead *ahead)
{
    (void)width, (void)ahead;
    int64_t size = call->stage->axis.to.strides[1];
    if (size == 1)
        gather_sized(call, at, lines, 1);
    else if (size == 4)
        gather_sized(call, at, lines, 4);
    else
        gather_sized(call, at, lines, size);
}

/* ---- Scans ---- */

/* Each step of a line waits for the one before, so several lines take turns. */
enum { LINES_AT_ONCE = 4 };

#define DEFINE_SCAN_LINES(T)                                                                       \
    INLINE void scan_##T##_together(const tdc_axis_stage *s, const plane *p, int count)            \
    {                                                                                              \
        tdc_##T y[LINES_AT_ONCE];                                                                  \
        const int64_t step = s->backward ? -1 : 1;                                                 \
        int64_t t = s->backward ? s->inputs - 1 : 0;                                               \
        UNROLLED                                                                                   \
        for (int k = 0; k < count; k++)                                                            \
            ((loose_##T *)p[k].to)[t] = y[k] =                                                     \
                *(const loose_##T *)(p[k].from + t * s->from.strides[1]);                          \
        for (int64_t left = s->inputs - 1; left > 0; left--) {                                     \
            t += step;                                                                             \
            UNROLLED                                                                               \
            for (int k = 0; k < count; k++)                                                        \
                y[k] =                                                                             \
                    tdc_carry_##T(*(const loose_##T *)(p[k].from + t * s->from.strides[1]),        \
                                  *(const loose_##T *)(p[k].with + t * s->with.strides[1]), y[k]); \
            UNROLLED                                                                               \
            for (int k = 0; k < count; k++) ((loose_##T *)p[k].to)[t] = y[k];                      \
        }                                                                                          \
    }                                                                                              \
    static void scan_##T##_lines(const tdc_call *call, char *const *at, int64_t lines,             \
                                 int64_t width, tdc_ahead *ahead)                                  \
    {                                                                                              \
        (void)width, (void)ahead;                                                                  \
        const tdc_axis_stage s = call->stage->axis;                                                \
        plane first = {at[call->to], at[call->from[0]], at[call->from[1]]},                        \
              waiting[LINES_AT_ONCE];                                                              \
        int count = 0;                                                                             \
        for (int64_t row = 0; row < lines; row++)                                                  \
            for (int64_t outer = 0; outer < s.outer; outer++, count %= LINES_AT_ONCE) {            \
                waiting[count++] = plane_at(&s, first, row, outer);                                \
                if (count == LINES_AT_ONCE) scan_##T##_together(&s, waiting, LINES_AT_ONCE);       \
            }                                                                                      \
        for (int k = 0; k < count; k++) scan_##T##_together(&s, waiting + k, 1);                   \
    }

/* Lines side by side advance together, as vectors. */
#define DEFINE_SCAN(T)                                                                             \
    INLINE void scan_##T##_plane(const tdc_axis_stage *s, plane p)                                 \
    {                                                                                              \
        const int64_t sign = s->backward ? -1 : 1, first = s->backward ? s->inputs - 1 : 0;        \
        const int64_t step = sign * s->inner, x_step = sign * s->from.strides[1];                  \
        const int64_t carry_step = sign * s->with.strides[1], spacing = s->with.strides[2];        \
        loose_##T *to = (loose_##T *)p.to + first * s->inner;                                      \
        const char *x = p.from + first * s->from.strides[1];                                       \
        const char *carry = p.with + first * s->with.strides[1];                                   \
        tdc_copy_bytes((char *)to, x, s->inner *(int64_t)sizeof *to);                              \
        for (int64_t t = 1; t < s->inputs; t++) {                                                  \
            to += step, x += x_step, carry += carry_step;                                          \
            const loose_##T *terms = (const loose_##T *)x, *shares = (const loose_##T *)carry;     \
            if (spacing == sizeof *to)                                                             \
                STORE_CHUNK(T, to, s->inner, tdc_carry_##T(terms[k], shares[k], to[k - step]));    \
            else                                                                                   \
                for (int64_t k = 0; k < s->inner; k++)                                             \
                    to[k] = tdc_carry_##T(terms[k], *(const loose_##T *)(carry + k * spacing),     \
                                          to[k - step]);                                           \
        }                                                                                          \
    }                                                                                              \
    DEFINE_KERNEL(scan_##T)                                                                        \
    DEFINE_SCAN_LINES(T)
DEFINE_SCAN(i64)
DEFINE_SCAN(f32)
DEFINE_SCAN(f64)

tdc_kernel *TDC_FOR_ISA(tdc_axis_kernel)(const tdc_stage *stage)
{
#define ENTRY(op, T) [TDC_OP_##op][TDC_DTYPE_OF_##T] = op##_##T,
    static tdc_kernel *const reductions[TDC_OP_NOT][TDC_DTYPE_COUNT] = {TDC_REDUCTIONS(ENTRY)};
    tdc_dtype dtype = stage->axis.to.dtype;
    if (stage->kind == TDC_REDUCE && stage->axis.op == TDC_OP_OR) return any_b8;
    if (stage->kind == TDC_REDUCE) return reductions[stage->axis.op][dtype];
    if (stage->kind == TDC_SCAN && stage->axis.inner == 1)
        return dtype == TDC_F32   ? scan_f32_lines
               : dtype == TDC_F64 ? scan_f64_lines
                                  : scan_i64_lines;
    if (stage->kind == TDC_SCAN)
        return dtype == TDC_F32 ? scan_f32 : dtype == TDC_F64 ? scan_f64 : scan_i64;
    const tdc_axis_stage *s = &stage->axis;
    return s->outer == 1 && !s->with.row_stride && s->outputs <= FEW_ENTRIES ? gather_columns
                                                                             : gather;
}
