/* Running moments on the host: five states side by side, as tdc_state_tally makes them. */
#ifndef TDC_CHAIN_TALLY_H
#define TDC_CHAIN_TALLY_H

#include "kernels/program.h"
#include "tdchain/dict.h"

typedef struct tdc_tally_field {
    const char *name;
    tdc_dtype dtype;
} tdc_tally_field;

extern const tdc_tally_field tdc_tally_fields[TDC_TALLY_FIELDS];

/* The moments of one element. */
typedef struct tdc_tally {
    int64_t count, skipped;
    double weight, mean, variance;
} tdc_tally;

/* Of the samples of both, each with the weight that it has. */
tdc_tally tdc_tally_add(tdc_tally a, tdc_tally b);

/* `past` once it has learnt `batch` in one step, with each sample fading what came before. */
tdc_tally tdc_tally_learn(tdc_tally past, tdc_tally batch, double fading);

/* The batch that makes `now` of `past`. Its weight is its count. */
tdc_tally tdc_tally_since(tdc_tally past, tdc_tally now, double fading);

typedef struct tdc_tallies {
    int64_t numel;
    int64_t *count, *skipped;
    double *weight, *mean, *variance;
} tdc_tallies;

/* Whether `key` is one of five contiguous leaves of one shape that make up moments, and if so
 * where their data is. */
bool tdc_tallies_find(const tdc_dict *dict, const char *key, tdc_tallies *tallies);

static inline tdc_tally tdc_tally_get(const tdc_tallies *t, int64_t i)
{
    return (tdc_tally){t->count[i], t->skipped[i], t->weight[i], t->mean[i], t->variance[i]};
}

static inline void tdc_tally_put(const tdc_tallies *t, int64_t i, tdc_tally tally)
{
    t->count[i] = tally.count, t->skipped[i] = tally.skipped;
    t->weight[i] = tally.weight, t->mean[i] = tally.mean, t->variance[i] = tally.variance;
}

#endif
