/* A chain's outputs over a run of consecutive steps, kept in buffers that are used again. */
#ifndef TDC_CLI_TAPE_H
#define TDC_CLI_TAPE_H

#include "rollout.h"

typedef struct tape_track {
    const char *key;
    const tdc_tensor *output;
    tdc_tensor bytes; /* A row for each step. */
} tape_track;

/* Outputs that are recorded at the same moment. */
typedef struct tape_group {
    tape_track *tracks;
    size_t count;
    int64_t row;
} tape_group;

typedef struct tape {
    tape_group root, next, ended;
    int64_t capacity; /* In steps. */
    tdc_dict *view;
} tape;

/* Call tape_destroy after a failure too. */
tdc_status tape_create(tape *t, const rollout *r, tdc_error *err);
void tape_destroy(tape *t);

void tape_rewind(tape *t);

/* Copy the outputs as they stand to the group's next row. */
tdc_status tape_record(tape_group *group, tdc_error *err);

/* The episodes that the recorded steps ended. */
int64_t tape_count_ends(const tape *t);

/* The `count` recorded steps, laid out like the rollout and with its actions from the row `first`
 * on. They are borrowed until the tape or the rollout moves on. */
tdc_status tape_view(tape *t, const rollout *r, int64_t first, int64_t count,
                     const tdc_dict **steps, tdc_error *err);

#endif
