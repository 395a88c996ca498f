/* A program in the form that the pass kernel reads. The host writes it once, into one block of
 * device memory, and its parts refer to each other by their offsets in that block. */
#ifndef TDC_KERNELS_CUDA_TABLES_H
#define TDC_KERNELS_CUDA_TABLES_H

#include "kernels/element.h"

enum {
    TDC_MIN_BLOCK_THREADS = 128,
    TDC_MAX_BLOCK_THREADS = 512, /* Also all that a multiprocessor has registers for. */
    TDC_PACK = 4,                /* Neighbouring elements that a thread accesses at once. */
    TDC_PACKS = 2,               /* Packs that it computes for each step that it decodes. */
    TDC_LANES = TDC_PACK * TDC_PACKS,
};

/* A GPU has no integer division. For any n below 2^63, n / value is exactly the whole part of
 * n * reciprocal / 2^(63 + shift). */
typedef struct tdc_divisor {
    int64_t value;
    uint64_t reciprocal;
    int32_t shift;
} tdc_divisor;

/* Where a buffer lives: in the block's own memory, or at one of a run's numbered addresses. */
enum {
    TDC_HOME_SHARED = -2,  /* Shared memory. */
    TDC_HOME_SCRATCH = -1, /* The block's part of the work memory. */
    TDC_HOME_TABLES = 0,
    TDC_HOME_WORK = 1,
    TDC_HOME_FIRST_BORROWED = 2, /* Inputs and external buffers. */
};

typedef struct tdc_place {
    int64_t offset, row_stride;
    int32_t home;
} tdc_place;

typedef enum tdc_source_kind {
    TDC_FROM_NOWHERE,
    TDC_FROM_MEMORY,
    TDC_FROM_REGISTER,
    TDC_FROM_IMMEDIATE,
} tdc_source_kind;

typedef struct tdc_cuda_operand {
    uint8_t kind, size, reg;
    uint64_t bits;
    tdc_place place;
    int64_t stride;                    /* Along the last dim. */
    int64_t strides[TDC_MAX_RANK - 1]; /* Along the others. */
} tdc_cuda_operand;

/* An expression is a sequence of steps that each combine an accumulator with at most one operand.
 * With more at once, a thread needs so many registers that too few fit on a multiprocessor. */
typedef enum tdc_action {
    TDC_STEP_LOAD,
    TDC_STEP_KEEP, /* Put the accumulator in the register `operand.reg`. */
    TDC_STEP_CAST,
    TDC_STEP_TEST,   /* Note where the accumulator is true. */
    TDC_STEP_CHOOSE, /* Load where it was. */
    TDC_STEP_ADD_AND_CLAMP,
    TDC_STEP_COMPUTE,
} tdc_action;

typedef struct tdc_step {
    uint8_t action, op, dtype, to_dtype;
    uint64_t low, high;
    tdc_cuda_operand operand;
} tdc_step;

typedef struct tdc_cuda_map {
    int64_t steps;
    int32_t num_steps, outer_rank;
    bool flat;                /* Rows follow on from each other, so a tile is one long line. */
    tdc_divisor width, packs; /* Of the last dim, in elements and in packs. */
    tdc_divisor lines;        /* In one row. */
    tdc_divisor dims[TDC_MAX_RANK - 1];
    tdc_cuda_operand to;
} tdc_cuda_map;

typedef struct tdc_cuda_copy {
    tdc_place to, from;
    tdc_divisor bytes;
} tdc_cuda_copy;

typedef struct tdc_cuda_taps {
    int64_t first, count;
} tdc_cuda_taps;

typedef struct tdc_cuda_filter {
    tdc_place to, from;
    tdc_dtype from_dtype;
    int64_t strides[3];
    tdc_divisor outer, outputs, inner;
    int64_t row_elements, taps, weights, max_count;
} tdc_cuda_filter;

typedef struct tdc_cuda_history {
    tdc_place to, frame, ring, head;
    tdc_divisor frame_bytes, stack_bytes;
    int64_t slots;
} tdc_cuda_history;

typedef struct tdc_partial {
    tdc_centred finite;
    double seen;
} tdc_partial;

typedef struct tdc_cuda_moments {
    tdc_place to, from, feed;
    bool has_feed, is_double;
    tdc_divisor samples;
    int64_t columns, tiles;
    int64_t partials, tickets; /* In the work memory: [tiles, columns], and one for each merge. */
} tdc_cuda_moments;

typedef struct tdc_cuda_standardise {
    tdc_place to, from, tally[TDC_TALLY_FIELDS];
    tdc_divisor elements;
    tdc_learning rule;
    bool learns, keeps, is_double;
} tdc_cuda_standardise;

typedef struct tdc_cuda_axis {
    tdc_place to, from, with;
    tdc_dtype dtype;
    int32_t op;
    bool backward;
    int64_t inputs, from_strides[2], with_strides[3];
    tdc_divisor outer, outputs;
    tdc_divisor inner, row_bytes; /* For a gather, the first is in bytes too. */
} tdc_cuda_axis;

/* Offsets in the work memory. */
typedef struct tdc_cuda_rank {
    int64_t total, before, flags, rows;
} tdc_cuda_rank;

typedef enum tdc_primitive {
    TDC_CUDA_MAP,
    TDC_CUDA_COPY,
    TDC_CUDA_FILTER,
    TDC_CUDA_HISTORY,
    TDC_CUDA_MOMENTS,
    TDC_CUDA_STANDARDISE,
    TDC_CUDA_REDUCE,
    TDC_CUDA_GATHER,
    TDC_CUDA_SCAN,
    TDC_CUDA_RANK,
} tdc_primitive;

typedef struct tdc_cuda_stage {
    tdc_primitive primitive;
    bool waits; /* It depends on a stage since the last barrier. */
    union {
        tdc_cuda_map map;
        tdc_cuda_copy copy;
        tdc_cuda_filter filter;
        tdc_cuda_history history;
        tdc_cuda_moments moments;
        tdc_cuda_standardise standardise;
        tdc_cuda_axis axis;
        tdc_cuda_rank rank;
    };
} tdc_cuda_stage;

/* One block's work: a tile of rows to take through a group's stages. Where the stages need no
 * barrier, several blocks may share a tile, each taking a slice of its elements. */
typedef struct tdc_item {
    int64_t stages, tile, first_row;
    int32_t num_stages, rows, slice, slices;
    bool pools; /* It has moments to report even if none of its rows is selected. */
} tdc_item;

/* One launch. */
typedef struct tdc_cuda_pass {
    int64_t items, num_items;
    int64_t scratch, scratch_bytes; /* In the work memory, and for each block. */
    int32_t blocks, threads, shared_bytes;
    bool shared;
} tdc_cuda_pass;

#endif
