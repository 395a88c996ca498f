/* What writing and reading a recording have in common. docs/recording.md describes the files.
 *
 * A chunk is a list of events, and tables from which each event takes its next rows. */
#ifndef TDC_RECORDING_LAYOUT_H
#define TDC_RECORDING_LAYOUT_H

#include <limits.h>

#include "base/arena.h"
#include "base/error.h"
#include "tdchain/dict_ops.h"
#include "tdchain/io.h"
#include "tdchain/recording.h"
#include "tensordict/tensor.h"

/* The kinds of event that follow those of tdc_event_kind. */
enum { TDC_NOTE_MODE = 6, TDC_NOTE_CHAIN_SEED = 7, TDC_NOTE_STATE = 8, TDC_NUM_NOTES };

/* A row of a chunk's "events". */
typedef struct tdc_note {
    int64_t kind, masked, value;
} tdc_note;

enum { TDC_NOTE_FIELDS = sizeof(tdc_note) / sizeof(int64_t) };

/* In the order of a chunk's "counts". A row is a whole batch, but in TDC_RESETS one env. */
enum { TDC_START, TDC_ACTIONS, TDC_STEPS, TDC_FINALS, TDC_RESETS, TDC_MASKS, TDC_NUM_TABLES };

static inline const char *tdc_table_name(int table)
{
    static const char *const names[] = {"start", "action", "step", "final", "reset", "mask"};
    return names[table];
}

#define TDC_MASK_KEY "envs"

typedef struct tdc_column {
    const char *key, *name; /* In the env, and in the file. */
    tdc_dtype dtype;
    tdc_shape shape; /* Of a row. */
    size_t row_bytes;
    char *rows;
} tdc_column;

typedef struct tdc_table {
    TDC_VECTOR(tdc_column) columns;
    int64_t used, size; /* In rows. */
} tdc_table;

TDC_NODISCARD tdc_status tdc_table_add(tdc_arena *arena, tdc_table *tables, int table,
                                       const char *key, tdc_dtype dtype, const tdc_shape *shape,
                                       tdc_error *err);

static inline char *tdc_column_row(const tdc_column *column, int64_t row)
{
    return column->rows + (size_t)row * column->row_bytes;
}

/* Describe the first `count` rows. */
TDC_NODISCARD tdc_status tdc_column_memory(const tdc_column *column, int64_t count,
                                           tdc_memory *memory, tdc_error *err);

/* The first env from `env` on that the host mask chooses, or `count`. */
int64_t tdc_next_chosen(const uint8_t *mask, int64_t env, int64_t count);

#define TDC_EACH_CHOSEN(env, mask, count)                                                          \
    for (int64_t(env) = tdc_next_chosen(mask, 0, count); (env) < (count);                          \
         (env) = tdc_next_chosen(mask, (env) + 1, count))

typedef struct tdc_file_path {
    char text[PATH_MAX + 32];
} tdc_file_path;

enum { TDC_HEADER = -1 }; /* As the number of a chunk. */

tdc_file_path tdc_chunk_path(const char *folder, int64_t chunk);

/* Write a chunk or the header, and with `sync` wait until it and its name are on the disk. */
TDC_NODISCARD tdc_status tdc_chunk_save(const tdc_dict *file, const tdc_metadata *metadata,
                                        const char *folder, int64_t chunk, bool sync,
                                        tdc_error *err);

/* The `count` int64 values under `key`, or a failure that calls the file damaged. */
TDC_NODISCARD tdc_status tdc_read_numbers(const tdc_dict *file, const char *key, int64_t count,
                                          const int64_t **numbers, tdc_error *err);

#define TDC_DAMAGED(err, what, ...)                                                                \
    TDC_FAIL(err, TDC_ERR_FORMAT, "the recording is damaged: " what, __VA_ARGS__)

/* ---- header.c ---- */

/* `bottom` is the chain that is bound to the simulator: `chain` itself, or a layer under it. */
TDC_NODISCARD tdc_status tdc_header_save(const char *folder, const tdc_table *tables,
                                         const tdc_chain *chain, const tdc_chain *bottom,
                                         const tdc_record_options *options, tdc_error *err);

/* Give a chain that is not bound the settings, roles and specs of the recorded one. */
TDC_NODISCARD tdc_status tdc_header_apply(const tdc_dict *header, tdc_chain *chain, tdc_error *err);

tdc_autoreset tdc_header_autoreset(const tdc_dict *header);

#endif
