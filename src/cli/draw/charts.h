/* Charts as inline SVG, which the page's style sheet colours. */
#ifndef TDC_CLI_CHARTS_H
#define TDC_CLI_CHARTS_H

#include <stdio.h>

#include "../measure/numbers.h"

enum { BINS = 48, PERIODS = 60 };

/* Of values that were seen once already, for their range. */
typedef struct histogram {
    summary range;
    bool is_whole; /* Bins then have whole widths, so that none is empty for want of a number. */
    int64_t counts[BINS];
} histogram;

void histogram_add(histogram *h, const numbers *n);

/* With axes, or else as a small strip that has only its two ends marked. */
void chart_histogram(FILE *out, const histogram *h, bool with_axes);

/* The mean and range of each of `PERIODS` equal parts of `steps`; `whole` is of all together. */
void chart_periods(FILE *out, const summary *periods, const summary *whole, int64_t steps);

#endif
