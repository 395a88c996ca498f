/* The chunk that is being recorded, in memory that is used again for the next. */
#ifndef TDC_RECORDING_DRAFT_H
#define TDC_RECORDING_DRAFT_H

#include "recording/layout.h"

/* A member of an array of structs, on its way into a row. */
typedef struct tdc_member {
    char *to;
    const char *from;
    int64_t pitch;
    size_t size_bytes;
} tdc_member;

typedef struct tdc_chunk_draft {
    tdc_arena arena;
    tdc_table tables[TDC_NUM_TABLES];
    TDC_VECTOR(tdc_note) notes;
    TDC_VECTOR(tdc_member) members;
    tdc_dict *state; /* For its TDC_NOTE_STATE, or NULL. */
    size_t size_bytes;
    int64_t envs, *chosen; /* The latter has room for the number of each. */
} tdc_chunk_draft;

/* Append a row to `table`: the leaves of `batch`, of any strides and on any device. */
TDC_NODISCARD tdc_status tdc_draft_add_batch(tdc_chunk_draft *draft, int table,
                                             const tdc_dict *batch, tdc_error *err);

/* Append a row to TDC_RESETS for each env that the host `mask` chooses. */
TDC_NODISCARD tdc_status tdc_draft_add_resets(tdc_chunk_draft *draft, const tdc_dict *batch,
                                              const uint8_t *mask, tdc_error *err);

/* Write it as a file, and empty it. */
TDC_NODISCARD tdc_status tdc_draft_save(tdc_chunk_draft *draft, const char *folder, int64_t chunk,
                                        bool last, const tdc_record_options *options,
                                        tdc_error *err);

void tdc_draft_free(tdc_chunk_draft *draft);

#endif
