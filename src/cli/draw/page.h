/* What a report found, and its HTML page. */
#ifndef TDC_CLI_PAGE_H
#define TDC_CLI_PAGE_H

#include "../measure/ledger.h"
#include "charts.h"
#include "draft.h"
#include "film.h"

enum { BEFORE, AFTER, NUM_SIDES };

typedef struct distribution {
    tdc_dtype dtype; /* TDC_NO_DTYPE on a side that lacks the key. */
    tdc_shape shape; /* Of one env. */
    histogram values;
} distribution;

typedef struct key_findings {
    char key[TDC_MAX_KEY_BYTES + 1];
    bool is_action;
    distribution sides[NUM_SIDES];
} key_findings;

typedef struct findings {
    const char *chain, *input; /* Paths. */
    int64_t steps, envs;
    int64_t rows; /* The steps that episodes are counted in: in a recording, the simulator's. */
    ledger book;
    summary returns[PERIODS]; /* By when the episodes ended. */
    histogram lengths;
    key_findings *keys;
    size_t num_keys;
    film film;
    draft frames; /* A PNG file, or nothing. */
    tdc_stage_time *stages;
    size_t num_stages;
} findings;

void page_write(FILE *out, const findings *f);

#endif
