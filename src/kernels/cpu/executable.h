/* A program as the CPU runs it: kernel calls, and the addresses that they need in each tile. */
#ifndef TDC_KERNELS_CPU_EXECUTABLE_H
#define TDC_KERNELS_CPU_EXECUTABLE_H

#include "kernels/backend.h"
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/workers.h"

typedef struct tdc_cpu_engine {
    tdc_isa isa;
    int threads;
    tdc_parallel_for *parallel_for;
    void *parallel_context;
    tdc_workers *workers; /* NULL with one thread, or with the host's. */
} tdc_cpu_engine;

/* Where an operand is: its base and offset, then a term for each coordinate of the tile. */
typedef struct tdc_address {
    int32_t base;
    int64_t offset;
    int64_t per_task;  /* Each task has scratch of its own. */
    int64_t per_first; /* The block's first row; zero for memory that holds just the block. */
    int64_t per_row;   /* The rows from there on. */
    const int64_t *per_tile;
} tdc_address;

typedef struct tdc_range {
    int32_t first, end;
} tdc_range;

/* A stage. A tile is up to `max_lines` lines of up to `max_width` elements of the last dim. Its
 * lines are either `max_rows` rows of `lines_per_row` each, or indices of one row's dim
 * `lines_dim`. The grid, if there is one, counts the tiles along each dim of a row. */
typedef struct tdc_tiling {
    tdc_range addresses, calls;
    int64_t lines, width, max_lines, max_width;
    int64_t max_rows, lines_per_row;
    int lines_dim; /* -1 for rows. */
    tdc_shape grid;
    int64_t copy_bytes; /* If all that it does is copy so many from each row, or else 0. */
    int64_t span_bytes; /* The first address moves by this from span to span. */
} tdc_tiling;

/* An input of a group that is worth fetching ahead. */
typedef struct tdc_stream {
    int32_t base;
    int64_t row_bytes;
} tdc_stream;

/* A buffer of a group that packs scattered rows; see packing.h. */
typedef struct tdc_packed {
    int32_t base;
    int64_t bytes, stride; /* Of a row. */
    int64_t offset;        /* In the scratch. */
    int64_t made;          /* How much of a row the stages so far have written. */
    bool brought, returns; /* It is copied before the stages, and after. */
} tdc_packed;

typedef struct tdc_cpu_group {
    int64_t block_rows, packed_rows;
    tdc_range streams, packed;
    bool has_moments;
} tdc_cpu_group;

typedef struct tdc_cpu_pass {
    tdc_range before, after; /* Calls made once, on addresses that never move. */
    tdc_range straight;      /* All of its calls on all rows, or empty. */
    int64_t row_bytes;
    int64_t span_rows; /* With moments, no block crosses a multiple of this. Otherwise 0. */
    bool takes_batch;  /* It has a stage for tdc_cpu_run_batch. */
} tdc_cpu_pass;

/* A call with the size of its tile. */
typedef struct tdc_sized_call {
    tdc_call call;
    int64_t lines, width;
    int32_t ahead, ahead_bytes; /* An address to start fetching, in a straight pass. */
} tdc_sized_call;

/* An address that follows an input. */
typedef struct tdc_input_address {
    int32_t input, address, base;
    int64_t offset;
} tdc_input_address;

typedef struct tdc_cpu_executable {
    /* The calls of the straight passes. */
    TDC_VECTOR(tdc_sized_call) straight;
    TDC_VECTOR(tdc_input_address) inputs;
    bool goes_straight; /* All passes are, and nothing is being timed. */
    bool all_straight, timed;
    char **fixed; /* Each address in the first tile of the first task. */

    bool small; /* All that it touches stays in cache. */
    const tdc_program *program;
    const tdc_cpu_engine *engine;
    TDC_VECTOR(char *) bases; /* The program's buffers, then the scratch, then others. */
    TDC_VECTOR(tdc_address) addresses;
    tdc_address *packed_addresses; /* The same for packed rows, if any group packs. */
    TDC_VECTOR(tdc_packed) packed;
    TDC_VECTOR(tdc_call) calls;
    TDC_VECTOR(tdc_stream) streams;
    TDC_VECTOR(tdc_sized_call) once, before, after; /* The first, when it is compiled. */
    tdc_tiling *tilings;                            /* For each stage. */
    tdc_cpu_group *groups;                          /* For each group. */
    tdc_cpu_pass *passes;                           /* For each pass. */
    char **at; /* A table of addresses for each task, `at_stride` apart. */
    int64_t at_stride;
    char *scratch; /* For each task: a tdc_ahead, then registers, temps and packed rows. */
    int64_t scratch_bytes;
    int64_t *chosen; /* The rows of a masked run. */
    tdc_arena arena;
} tdc_cpu_executable;

enum {
    TDC_TILE = 1024, /* Elements: a few registers of this size leave room in L1. */
    TDC_REGISTER_BYTES = TDC_TILE * 8 + 64,
    TDC_AHEAD_BYTES = 512,                     /* At the start of the scratch. */
    TDC_CPU_REGISTERS = TDC_MAX_REGISTERS + 5, /* Four more for loads, and one for a store. */
};

/* The state of compiling one. Running out of memory shows in the executable's arena. */
typedef struct tdc_compiler {
    tdc_cpu_executable *exe;
    int32_t scratch; /* Its index among the bases. */

    int64_t *local_offsets;           /* For each buffer: where in the scratch it is, or 0. */
    int64_t block_rows, scratch_used; /* By the group at hand. */
    int64_t register_offsets[TDC_CPU_REGISTERS]; /* Likewise in the scratch, or 0. */
} tdc_compiler;

/* Add the address of `access`, or of zeroed memory for the executable's life, and number it. */
int32_t tdc_compile_access(tdc_compiler *c, const tdc_access *access);
int32_t tdc_compile_memory(tdc_compiler *c, int64_t bytes, char **memory);

void tdc_compile_map(tdc_compiler *c, const tdc_stage *stage, tdc_tiling *tiling);

/* Find what a group reads that is worth fetching ahead. */
void tdc_compile_streams(tdc_cpu_executable *exe, int32_t index);

/* List the calls of a pass if it is straight, and tell whether it is. */
bool tdc_compile_straight(tdc_cpu_executable *exe, int32_t index);

/* Run a stage if it takes the whole batch. */
TDC_NODISCARD tdc_status tdc_cpu_run_batch(const tdc_cpu_executable *exe, const tdc_stage *stage,
                                           const uint8_t *mask, tdc_error *err);

/* How many threads are worth giving `rows` of a pass. */
int tdc_cpu_tasks(const tdc_cpu_executable *exe, const tdc_cpu_pass *pass, int64_t rows);

tdc_status tdc_cpu_compile(tdc_engine *engine, const tdc_program *program, tdc_executable **out,
                           tdc_error *err);
void tdc_cpu_discard(tdc_executable *executable);
void tdc_cpu_rebind(tdc_executable *executable);
tdc_status tdc_cpu_run(tdc_executable *executable, const tdc_leaf *inputs, const uint8_t *mask,
                       tdc_error *err);

#endif
