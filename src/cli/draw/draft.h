/* A file that is put together in memory through a stream. */
#ifndef TDC_CLI_DRAFT_H
#define TDC_CLI_DRAFT_H

#include <stdio.h>

#include "../../formats/tensors.h"

typedef struct draft {
    FILE *stream;
    char *bytes;
    size_t size;
} draft;

/* Call draft_close after a failure too. */
tdc_status draft_open(draft *d, tdc_error *err);
void draft_close(draft *d);

/* Bring `bytes` and `size` up to date. Fails if anything could not be written. */
tdc_status draft_flush(draft *d, tdc_error *err);

/* The file appears whole or not at all. */
tdc_status draft_save(draft *d, const char *path, tdc_error *err);

#endif
