/* The CPU's kernels. Each does one primitive on one tile: `lines` runs of `width` elements for a
 * map, and `lines` rows for the others. */
#ifndef TDC_KERNELS_CPU_KERNELS_H
#define TDC_KERNELS_CPU_KERNELS_H

#include "base/arena.h"
#include "kernels/cpu/ahead.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/short_copy.h"
#include "kernels/program.h"

typedef struct tdc_call tdc_call;

/* `at` has the address in this tile of each operand that `call` numbers. */
typedef void tdc_kernel(const tdc_call *call, char *const *at, int64_t lines, int64_t width,
                        tdc_ahead *ahead);

/* How a tile lies in memory: the bytes between its lines, and between their elements. */
typedef struct tdc_spacing {
    int64_t pitch, step;
} tdc_spacing;

/* Moves take any spacing. The operands of arithmetic are dense. */
struct tdc_call {
    tdc_kernel *kernel;
    int32_t to, from[1 + TDC_TALLY_FIELDS];
    int32_t also;  /* A kernel for a single element writes here too. It may be `to` again. */
    uint8_t bytes; /* The size of that element, or 0 for any other kernel. */
    bool copies;   /* It is such a kernel, and merely copies. */
    union {
        struct {
            tdc_spacing to, from;
        } move;
        float f32[TDC_MAX_SOURCES]; /* The immediates of an affine instruction, by source. */
        double f64[TDC_MAX_SOURCES];
        struct {
            const tdc_stage *stage;
            const void *tables;
        };
    };
};

/* The kernel for an instruction other than a move. `single` promises tiles of one element, and
 * `arrays` that the first three terms of an affine instruction are operands. */
typedef tdc_kernel *tdc_find_arithmetic(int op, tdc_dtype dtype, bool single, bool arrays);
TDC_DECLARE_FOR_ISAS(tdc_find_arithmetic, tdc_arithmetic_kernel);

TDC_DECLARE_FOR_ISAS(tdc_kernel, tdc_uniform_kernel);
TDC_DECLARE_FOR_ISAS(tdc_kernel, tdc_normal_kernel);

/* WHERE with one condition for each line: `move.from` has their pitch, and `move.to` is dense. */
TDC_DECLARE_FOR_ISAS(tdc_kernel, tdc_choose_lines_kernel);

/* The kernel for a move that tdc_can_move allows. */
typedef tdc_kernel *tdc_find_move(tdc_dtype to, tdc_dtype from, bool single);
TDC_DECLARE_FOR_ISAS(tdc_find_move, tdc_move_kernel);

/* Give `call` the kernel and the tables for its filter stage. Failure shows in the arena. */
typedef void tdc_prepare_filter(tdc_call *call, tdc_arena *arena);
TDC_DECLARE_FOR_ISAS(tdc_prepare_filter, tdc_filter_kernel);

/* The kernel for a reduction, a gather or a scan. */
typedef tdc_kernel *tdc_find_axis(const tdc_stage *stage);
TDC_DECLARE_FOR_ISAS(tdc_find_axis, tdc_axis_kernel);

/* Moments are summed span by span, each a fixed stretch of a run's rows, and then merged in order.
 * The first kernel adds rows to one span's sums. The second merges `lines` spans and zeroes them.
 */
TDC_DECLARE_FOR_ISAS(tdc_kernel, tdc_sum_kernel);
TDC_DECLARE_FOR_ISAS(tdc_kernel, tdc_merge_kernel);

/* A span holds each field of tdc_sums for every column, and then the number of samples seen. */
static inline int64_t tdc_span_doubles(const tdc_moments_stage *moments)
{
    return (4 * moments->columns + 8) / 8 * 8;
}

TDC_DECLARE_FOR_ISAS(tdc_kernel, tdc_history_kernel);
TDC_DECLARE_FOR_ISAS(tdc_kernel, tdc_standardise_kernel);

#endif
