/* A program in the making. Lowering fills it with stages in an order that is correct as it stands;
 * coalescing then takes out copies, and scheduling sorts the rest into passes and groups. */
#ifndef TDC_CHAIN_DRAFT_H
#define TDC_CHAIN_DRAFT_H

#include "chain/graph.h"

/* What lowering knows of a node. */
typedef struct tdc_placement {
    int32_t uses;
    int32_t cost; /* The instructions that it adds to a stage that computes it on the way. */
    bool placed;  /* Its elements are in memory, at `access`. */
    tdc_access access;
    const tdc_access *outputs; /* Of a stage on the whole batch. */
} tdc_placement;

/* Running out of memory shows in `arena->failed`, which each step checks before it goes on. */
typedef struct tdc_draft {
    tdc_arena *arena;
    tdc_graph *graph;
    tdc_placement *nodes; /* By node id. */
    TDC_VECTOR(tdc_buffer) buffers;
    TDC_VECTOR(tdc_stage *) stages; /* A stage is too large to be copied as the list grows. */
} tdc_draft;

/* Append a copy of `stage`. */
void tdc_draft_add(tdc_draft *draft, const tdc_stage *stage);

/* Turn the graph's outputs and updates into stages. */
void tdc_draft_lower(tdc_draft *draft);

/* Add the stage that writes `value` to `to`, fused with every operation under it that is not
 * placed. Whatever else it reads must be. */
void tdc_draft_fuse(tdc_draft *draft, tdc_value value, const tdc_access *to);

/* Have temps live where their values are going. */
void tdc_draft_coalesce(tdc_draft *draft);

void tdc_draft_schedule(tdc_draft *draft, tdc_program *program);

/* The transform that made `value`, or "" for the chain's own work. */
const char *tdc_draft_label(tdc_value value);

/* `access`, to something of `source_rank` dims, seen through a view of `rank`. */
tdc_access tdc_access_view(const tdc_access *access, int source_rank, const tdc_axes *axes,
                           int rank);

#endif
