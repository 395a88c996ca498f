/* Sums for the moments of each column, in double. */
#include "kernels/cpu/simd/vector.h"

enum { MOST_VECTORS = 4 };

/* One span's tdc_sums, field by field. */
typedef struct span {
    double *count, *shift, *sum, *squares, *seen;
} span;

typedef struct samples {
    const char *data;
    int64_t count, pitch;
    tdc_ahead *ahead;
} samples;

INLINE span span_at(char *memory, int64_t columns)
{
    double *first = (double *)memory;
    return (span){first, first + columns, first + 2 * columns, first + 3 * columns,
                  first + 4 * columns};
}

INLINE double sample_at(samples x, bool wide, int64_t i, int64_t c)
{
    const char *row = x.data + i * x.pitch;
    return wide ? ((const loose_f64 *)row)[c] : ((const loose_f32 *)row)[c];
}

/* The definition, and the way for columns with a sample that is not finite. */
static void add_column(span s, samples x, bool wide, int64_t c)
{
    tdc_sums sums = {s.count[c], s.shift[c], s.sum[c], s.squares[c]};
    for (int64_t i = 0; i < x.count; i++) tdc_sums_add(&sums, sample_at(x, wide, i, c));
    s.count[c] = sums.count;
    s.shift[c] = sums.shift;
    s.sum[c] = sums.sum;
    s.squares[c] = sums.squares;
}

INLINE doubles load(const char *row, bool wide, int64_t c)
{
    return wide ? *(const doubles *)(row + 8 * c) : doubles_from_floats(row + 4 * c);
}

INLINE doubles blend(longs mask, doubles yes, doubles no)
{
    return (doubles)((mask & (longs)yes) | (~mask & (longs)no));
}

INLINE bool are_finite(const doubles *squares, int64_t vectors)
{
    doubles all = {0};
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) all += squares[v];
    return !any_set(~(longs)(all < (doubles){0} + (double)INFINITY));
}

/* Add the columns from `first` in `vectors` vectors, leaving out those before `from`. Samples are
 * taken on trust: one that is not finite shows in the squares, and the columns are done again. */
INLINE void add_vectors(span s, samples x, bool wide, int64_t first, int64_t from, int64_t vectors)
{
    doubles shift[MOST_VECTORS], sum[MOST_VECTORS] = {{0}}, squares[MOST_VECTORS] = {{0}};
    const doubles zero = {0};
    UNROLLED
    for (int64_t v = 0, c = first; v < vectors; v++, c += DOUBLES)
        shift[v] = blend((longs)(*(doubles *)&s.count[c] == zero), load(x.data, wide, c),
                         *(doubles *)&s.shift[c]);
    const int64_t pace = vectors * DOUBLES * 4;
    uintptr_t next = tdc_ahead_take(x.ahead, x.count * pace, x.data);
    for (int64_t i = 0; i < x.count; i++, next += (uintptr_t)pace) {
        tdc_fetch(next, pace);
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            doubles difference = load(x.data + i * x.pitch, wide, first + v * DOUBLES) - shift[v];
            sum[v] = multiply_add(difference, zero + 1, sum[v]);
            squares[v] = multiply_add(difference, difference, squares[v]);
        }
    }
    if (!are_finite(squares, vectors)) {
        for (int64_t c = from; c < first + vectors * DOUBLES; c++) add_column(s, x, wide, c);
        return;
    }
    longs lanes = {0};
    for (int i = 0; i < DOUBLES; i++) lanes[i] = i;
    UNROLLED
    for (int64_t v = 0, c = first; v < vectors; v++, c += DOUBLES) {
        const longs wanted = first == from ? ~(longs){0} : (longs)(lanes >= from - c);
        *(doubles *)&s.count[c] += blend(wanted, zero + (double)x.count, zero);
        *(doubles *)&s.shift[c] = blend(wanted, shift[v], *(doubles *)&s.shift[c]);
        *(doubles *)&s.sum[c] += blend(wanted, sum[v], zero);
        *(doubles *)&s.squares[c] += blend(wanted, squares[v], zero);
    }
}

/* Where columns are too few to fill a vector, the lanes take successive samples of one. */
INLINE void add_narrow(span s, samples x, bool wide, int64_t c)
{
    double shift = s.count[c] > 0 ? s.shift[c] : sample_at(x, wide, 0, c), sum = 0, squares = 0;
    doubles sums = {0}, all_squares = {0}, lanes = {0};
    int64_t done = 0;
    for (; done + DOUBLES <= x.count; done += DOUBLES) {
        UNROLLED
        for (int i = 0; i < DOUBLES; i++) lanes[i] = sample_at(x, wide, done + i, c);
        lanes -= shift;
        sums += lanes;
        all_squares = multiply_add(lanes, lanes, all_squares);
    }
    for (int i = 0; i < DOUBLES; i++) sum += sums[i], squares += all_squares[i];
    if (done && squares < INFINITY) {
        s.count[c] += (double)done;
        s.shift[c] = shift;
        s.sum[c] += sum;
        s.squares[c] += squares;
        x.count -= done;
        x.data += x.count ? done * x.pitch : 0;
    }
    if (x.count) add_column(s, x, wide, c);
}

/* A few columns whose samples lie back to back: each turn takes as many samples as fill `vectors`,
 * and a lane stays with one column. Returns the samples that are left. */
INLINE samples add_folded(span s, samples x, bool wide, int64_t columns, int64_t vectors)
{
    const int64_t lanes = vectors * DOUBLES, each = lanes / columns, turns = x.count / each;
    doubles sum[MOST_VECTORS] = {{0}}, squares[MOST_VECTORS] = {{0}};
    double shift[MOST_VECTORS * DOUBLES];
    if (turns < 2) return x;
    for (int64_t i = 0, c = 0; i < lanes; i++, c = i % columns)
        shift[i] = s.count[c] > 0 ? s.shift[c] : sample_at(x, wide, 0, c);
    for (int64_t turn = 0; turn < turns; turn++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            doubles difference =
                load(x.data, wide, turn * lanes + v * DOUBLES) - ((const doubles *)shift)[v];
            sum[v] += difference;
            squares[v] = multiply_add(difference, difference, squares[v]);
        }
    }
    if (!are_finite(squares, vectors)) return x;
    for (int64_t i = 0, c = 0; i < lanes; i++, c = i % columns) {
        s.count[c] += (double)turns;
        s.shift[c] = shift[i];
        s.sum[c] += sum[i / DOUBLES][i % DOUBLES];
        s.squares[c] += squares[i / DOUBLES][i % DOUBLES];
    }
    x.count -= turns * each;
    x.data += x.count ? turns * each * x.pitch : 0;
    return x;
}

INLINE void add_samples(span s, samples x, bool wide, int64_t columns)
{
    const int64_t most = (int64_t)MOST_VECTORS * DOUBLES;
    int64_t c = 0;
    *s.seen += (double)x.count;
    if (x.pitch == columns * (wide ? 8 : 4)) {
        if (columns == 1) x = add_folded(s, x, wide, 1, MOST_VECTORS);
        if (columns == 2) x = add_folded(s, x, wide, 2, MOST_VECTORS);
        if (columns == 3) x = add_folded(s, x, wide, 3, 3);
        if (columns == 4) x = add_folded(s, x, wide, 4, MOST_VECTORS);
        if (x.count == 0) return;
    }
    for (; c + most <= columns; c += most) add_vectors(s, x, wide, c, c, MOST_VECTORS);
    /* A turn of one vector takes as long as one of several, for which it has to wait. */
    if (columns >= most && columns - c > DOUBLES) {
        add_vectors(s, x, wide, columns - most, c, MOST_VECTORS);
        c = columns;
    }
    for (; c < columns && columns >= DOUBLES; c += DOUBLES)
        add_vectors(s, x, wide, tdc_least(c, columns - DOUBLES), c, 1);
    for (; c < columns; c++) add_narrow(s, x, wide, c);
}

void TDC_FOR_ISA(tdc_sum_kernel)(const tdc_call *call, char *const *at, int64_t lines,
                                 int64_t width, tdc_ahead *ahead)
{
    (void)width;
    const tdc_moments_stage *stage = &call->stage->moments;
    span s = span_at(at[call->to], stage->columns);
    const char *feed = stage->has_feed ? at[call->from[1]] : NULL;
    int64_t sample_bytes = stage->columns * tdc_dtype_size(stage->from.dtype);
    int64_t pitch = stage->samples == 1 ? stage->from.row_stride : sample_bytes;
    bool joined = stage->from.row_stride == stage->samples * pitch;

    for (int64_t row = 0, end = 1; row < lines; row = end++) {
        if (feed && !feed[row * stage->feed.row_stride]) continue;
        if (joined && !feed) end = lines;
        while (joined && feed && end < lines && feed[end * stage->feed.row_stride]) end++;
        samples x = {at[call->from[0]] + row * stage->from.row_stride, (end - row) * stage->samples,
                     pitch, ahead};
        if (x.count == 0) continue;
        if (stage->from.dtype == TDC_F64)
            add_samples(s, x, true, stage->columns);
        else
            add_samples(s, x, false, stage->columns);
    }
}

void TDC_FOR_ISA(tdc_merge_kernel)(const tdc_call *call, char *const *at, int64_t lines,
                                   int64_t width, tdc_ahead *ahead)
{
    (void)width, (void)ahead;
    const tdc_moments_stage *stage = &call->stage->moments;
    int64_t columns = stage->columns, span_bytes = 8 * tdc_span_doubles(stage);
    double *to = memset(at[call->to], 0, (size_t)(8 * columns) * TDC_NUM_MOMENTS), seen = 0;
    double *count = to + TDC_COUNT * columns, *mean = to + TDC_MEAN * columns;
    double *variance = to + TDC_VARIANCE * columns, *skipped = to + TDC_SKIPPED * columns;

    for (int64_t i = 0; i < lines; i++) {
        span s = span_at(at[call->from[0]] + i * span_bytes, columns);
        SIMD_LOOP
        for (int64_t c = 0; c < columns; c++) {
            tdc_centred merged =
                tdc_centred_merge((tdc_centred){count[c], mean[c], variance[c]},
                                  (tdc_sums){s.count[c], s.shift[c], s.sum[c], s.squares[c]});
            count[c] = merged.count;
            mean[c] = merged.mean;
            variance[c] = merged.deviations;
        }
        seen += *s.seen;
        memset(s.count, 0, (size_t)span_bytes);
    }
    SIMD_LOOP
    for (int64_t c = 0; c < columns; c++) {
        variance[c] /= count[c] > 1 ? count[c] : 1;
        skipped[c] = seen - count[c];
    }
}
