/* An input, read one step at a time. */
#ifndef TDC_CLI_STEPPER_H
#define TDC_CLI_STEPPER_H

#include "../../formats/source.h"
#include "numbers.h"

typedef struct stepper {
    source input; /* The owner opens and closes it. */
    const tdc_dict *window;
    int64_t first, count;
} stepper;

/* The values of every env under `key`, which the input has; or none if `key` is NULL. */
tdc_status stepper_read(stepper *s, const char *key, int64_t step, numbers *out, tdc_error *err);

#endif
