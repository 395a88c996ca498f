/* What the planner hands to a back end: primitives over buffers, with every shape settled.
 *
 * A program is a sequence of passes, and everything in a pass is finished before the next begins.
 * A pass is a set of groups that do not depend on each other. A group is a sequence of stages.
 * Each stage works on one row (one env) at a time and reads no other row, so a back end may cut
 * the rows into blocks and take each block through a whole group while it is in cache. */
#ifndef TDC_KERNELS_PROGRAM_H
#define TDC_KERNELS_PROGRAM_H

#include "tdchain/graph.h"

TDC_BEGIN_DECLS

typedef enum tdc_buffer_kind {
    TDC_BUFFER_INPUT,    /* Given anew to each run, and never written. */
    TDC_BUFFER_EXTERNAL, /* An output or a state. Its address changes only before a `rebind`. */
    TDC_BUFFER_CONSTANT, /* Host bytes that the back end brings to its device. */
    TDC_BUFFER_TEMP,     /* The back end's own. It carries nothing from one run to the next. */
} tdc_buffer_kind;

typedef struct tdc_buffer {
    tdc_buffer_kind kind;
    bool shared;              /* It has a single row, which stands for every env. */
    bool local;               /* A temp that one group alone touches: a block of rows is enough. */
    bool dense;               /* A row's elements are the `row_bytes` from its start. */
    bool pinned;              /* A temp that a stage on the whole batch touches. */
    bool roams;               /* Pinned, but it may move into a contiguous output or state. */
    int32_t input;            /* INPUT: an index into the leaves given to `run`. */
    const tdc_tensor *tensor; /* EXTERNAL: outlives the executable. */
    const void *constant;     /* CONSTANT. */
    int64_t row_bytes;        /* The size of one row's elements. */
} tdc_buffer;

/* The element at index i of row r is at: buffer + offset + r * row_stride + dot(i, strides).
 * All three are in bytes. On the CPU an input need not be aligned. */
typedef struct tdc_access {
    int32_t buffer;
    tdc_dtype dtype;
    int64_t offset, row_stride, strides[TDC_MAX_RANK];
} tdc_access;

/* ---- Pointwise expression, strided copy and cast ---- */

/* Opcodes below TDC_OP_COUNT are the tdc_op of the same number. element.h defines them all. */
enum {
    TDC_OP_MOVE = TDC_OP_COUNT, /* Copy, or cast to or from a compute dtype. */
    TDC_OP_WHERE,               /* A bool, then the values for true and for false. */
    TDC_OP_AFFINE,              /* x, sub, mul, add, low, high; the last two are immediates. */
    TDC_OP_UNIFORM, /* Float32 draws from an int64 place in a stream and the int64 stream. */
    TDC_OP_NORMAL,
    TDC_OPCODE_COUNT,
    TDC_MAX_SOURCES = 6,
    TDC_MAX_INSTRS = 12,   /* In one stage. */
    TDC_MAX_OPERANDS = 64, /* Likewise. */
    TDC_MAX_REGISTERS = 8,
};

typedef enum tdc_operand_kind { TDC_MEMORY, TDC_REGISTER, TDC_IMMEDIATE } tdc_operand_kind;

typedef struct tdc_operand {
    tdc_operand_kind kind;
    tdc_access access; /* Its dtype holds for every kind, the rest for MEMORY. */
    int32_t reg;       /* REGISTER. An instruction never writes one that it reads. */
    uint64_t bits;     /* IMMEDIATE: the element's bytes, first in memory. */
} tdc_operand;

/* Apart from MOVE, an instruction's sources have one compute dtype: bool, int64, float32 or
 * float64; or uint8 for MIN, MAX and WHERE. Only the last instruction of a stage writes to memory,
 * which may be the very elements that the stage reads but overlaps them in no other way. */
typedef struct tdc_instr {
    uint8_t op, num_sources;
    uint8_t to, from[TDC_MAX_SOURCES]; /* Indices of operands. */
} tdc_instr;

typedef struct tdc_map_stage {
    tdc_shape shape; /* Of one row, with no dims of size 1 and none that could be merged. */
    int32_t num_instrs, num_operands;
    tdc_instr *instrs;
    tdc_operand *operands;
} tdc_map_stage;

/* ---- Filter: one axis of a separable resize ---- */

/* Both sides are [outer, along, inner]. `to` is float32 or float64 and contiguous within a row.
 * `from` has that dtype, or is uint8 when `to` is float32. Weights are rounded to that dtype. */
typedef struct tdc_filter_stage {
    tdc_access to, from;
    int64_t outer, inputs, inner;
    tdc_taps taps;
} tdc_filter_stage;

/* ---- Frame history ---- */

/* Everything is contiguous within a row. `ring` holds the `length - 1` frames before this one,
 * and the int64 `head` is the slot of the oldest. Write those to `to`, oldest first, and `frame`
 * after them, or with `oldest_only` just the first; then put `frame` in the slot of the oldest and
 * advance `head`. */
typedef struct tdc_history_stage {
    tdc_access to, frame, ring, head;
    int64_t length, frame_bytes;
    bool oldest_only;
} tdc_history_stage;

static inline int64_t tdc_history_shown(const tdc_history_stage *history)
{
    return history->oldest_only ? 1 : history->length;
}

/* ---- Moments ---- */

enum { TDC_COUNT, TDC_MEAN, TDC_VARIANCE, TDC_SKIPPED, TDC_NUM_MOMENTS };

/* `from` is float32 or float64 [samples, columns], contiguous within a row. `to` is a shared
 * float64 [TDC_NUM_MOMENTS, columns], complete when the pass ends, over the rows of the run whose
 * bool `feed` is set. The result must not depend on scheduling. */
typedef struct tdc_moments_stage {
    tdc_access to, from, feed;
    bool has_feed;
    int64_t samples, columns;
} tdc_moments_stage;

/* ---- Standardising ---- */

/* The states of running moments: two of int64, then three of float64. */
enum {
    TDC_TALLY_COUNT,
    TDC_TALLY_SKIPPED,
    TDC_TALLY_WEIGHT,
    TDC_TALLY_MEAN,
    TDC_TALLY_VARIANCE,
    TDC_TALLY_FIELDS
};

/* A finite sample has the weight `added`, and leaves `kept` of the weight before it. */
typedef struct tdc_learning {
    double added, kept;
    double least; /* The least deviation to divide by. */
} tdc_learning;

/* `to` and `from` are float32 or float64, contiguous within a row, and do not overlap. The states
 * in `tally` are contiguous throughout. They take in `from` if `learns`, and hold on to that if
 * `keeps` too. */
typedef struct tdc_standardise_stage {
    tdc_access to, from, tally[TDC_TALLY_FIELDS];
    int64_t elements;
    tdc_learning rule;
    bool learns, keeps;
} tdc_standardise_stage;

/* ---- Reductions, gathers and scans ---- */

/* `from` is [outer, inputs, inner] and `to` is [outer, outputs, inner], contiguous within a row.
 *
 * REDUCE: `op` makes one output, in the order that tdc_reduce_lanes describes. `from` is
 * contiguous. GATHER: `with` is the int64 [outputs] of indices. `from` is contiguous along `inner`.
 * SCAN: `with` is the carry, shaped and typed like `from`, which is int64, float32 or float64 and
 * contiguous along `inner`. */
typedef struct tdc_axis_stage {
    tdc_access to, from, with;
    int64_t outer, inputs, outputs, inner;
    int op;
    bool backward;
} tdc_axis_stage;

/* ---- Stages on the whole batch ----
 * These belong to a shared pass, and yet their buffers have a row for each env: temps that are
 * contiguous throughout or, for pure host code on the CPU, any such memory. Each is a group of its
 * own. Their results are complete when the pass ends. */

/* RANK reads one bool, and writes the int64s of tdc_ranking. HOST calls `host`. */
typedef struct tdc_batch_stage {
    int32_t num_outputs, num_inputs;
    tdc_access *accesses; /* The outputs, then the inputs. */
    tdc_tensor *tensors;  /* HOST: likewise, for the back end to give their addresses. */
    const tdc_host_options *host;
} tdc_batch_stage;

/* ---- Programs ---- */

typedef enum tdc_stage_kind {
    TDC_MAP,
    TDC_FILTER,
    TDC_HISTORY,
    TDC_MOMENTS,
    TDC_STANDARDISE,
    TDC_REDUCE,
    TDC_GATHER,
    TDC_SCAN,
    TDC_RANK,
    TDC_HOST,
} tdc_stage_kind;

/* No stage is empty: each has at least one element per row. */
typedef struct tdc_stage {
    tdc_stage_kind kind;
    bool shared;       /* It runs once, on shared buffers alone. */
    const char *label; /* The transforms that it came from. */
    union {
        tdc_map_stage map;
        tdc_filter_stage filter;
        tdc_history_stage history;
        tdc_moments_stage moments;
        tdc_standardise_stage standardise;
        tdc_axis_stage axis;
        tdc_batch_stage batch;
    };
    int64_t total_ns; /* The back end adds to it while the program is profiled. */
} tdc_stage;

static inline bool tdc_stage_takes_batch(const tdc_stage *stage)
{
    return stage->kind == TDC_RANK || stage->kind == TDC_HOST;
}

typedef struct tdc_group {
    int32_t first_stage, num_stages;
    int64_t row_bytes; /* What one row of it reads and writes. */
} tdc_group;

typedef struct tdc_pass {
    int32_t first_group, num_groups;
    bool shared; /* As all of its stages are. */
} tdc_pass;

typedef struct tdc_program {
    int64_t rows;
    int32_t num_buffers, num_stages, num_groups, num_passes;
    tdc_buffer *buffers;
    tdc_stage *stages;
    tdc_group *groups;
    tdc_pass *passes;
    const bool *profiling; /* It changes only before a `rebind`. */
} tdc_program;

const char *tdc_stage_kind_name(tdc_stage_kind kind);

/* One of a stage's accesses to memory. */
typedef struct tdc_touch {
    tdc_access *access;
    bool writes;
} tdc_touch;

/* Lists them in `touches`, the stage's result first, and returns how many there are. */
int tdc_stage_touches(tdc_stage *stage, tdc_touch touches[TDC_MAX_OPERANDS]);

TDC_END_DECLS

#endif
