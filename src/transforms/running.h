/* Running statistics that all envs share, and normalising by them. */
#ifndef TDC_TRANSFORMS_RUNNING_H
#define TDC_TRANSFORMS_RUNNING_H

#include "transforms/builtin.h"

typedef struct tdc_running_options {
    double decay; /* What a sample's weight is multiplied by with each later sample. */
    /* Start as if samples of this weight, of mean 0 and variance 1, had been seen. */
    double prior;
    bool decay_by_call; /* Apply `decay` once for a call that has samples, however many. */
    int pooled_dims;    /* Leading dims of a pooled value that are samples too, such as agents. */
    int64_t until;      /* Unless zero, an element with this many samples takes no more. */
} tdc_running_options;

/* Float64, in the shape of one env's value less its pooled dims. */
typedef struct tdc_running {
    tdc_value mean, variance;
} tdc_running;

/* The pooled statistics kept under `key`, after the finite elements of `x` have been added to them
 * for the envs where the bool scalar `feed` holds. */
tdc_running tdc_running_update(tdc_value x, tdc_value feed, const char *key,
                               const tdc_running_options *options);

/* (x - mean) / deviation, in the float in which arithmetic on `x` is done. */
tdc_value tdc_running_normalise(tdc_value x, tdc_value mean, tdc_value deviation);

#endif
