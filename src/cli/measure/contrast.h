/* Where the values of two tensors differ. */
#ifndef TDC_CLI_CONTRAST_H
#define TDC_CLI_CONTRAST_H

#include "numbers.h"

/* All zeros has found nothing. */
typedef struct differences {
    int64_t count;
    long double largest;
    /* Of the first: by step, then by env and element. */
    int64_t step, env;
    tdc_shape index;
    long double values[2];
} differences;

typedef struct contrast {
    double atol, rtol;
    int batch_rank, time_dim; /* Of both sides. */
    numbers values[2];
} contrast;

/* Compare two tensors of one shape, whose steps count from `first`. */
tdc_status contrast_add(contrast *c, const tdc_tensor *a, const tdc_tensor *b, int64_t first,
                        differences *found, tdc_error *err);

void contrast_free(contrast *c);

#endif
