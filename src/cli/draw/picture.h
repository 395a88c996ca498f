/* Pictures in memory, and their PNG files. */
#ifndef TDC_CLI_PICTURE_H
#define TDC_CLI_PICTURE_H

#include <stdio.h>

#include "../../formats/tensors.h"

typedef struct colour {
    uint8_t red, green, blue;
} colour;

typedef struct picture {
    colour *pixels; /* Row by row. The owner frees them. */
    int64_t width, height;
} picture;

/* Fails, naming the package, in a build without libpng. */
tdc_status picture_require_png(tdc_error *err);

/* Write `count` frames, which lie one below the other in `p`. Several make an animation that
 * loops. The caller checks `stream` for errors. */
tdc_status picture_write_png(const picture *p, int64_t count, FILE *stream, tdc_error *err);

#endif
