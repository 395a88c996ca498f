/* Episodes among stored steps, where time is the first dim of every value. */
#ifndef TDC_TRANSFORMS_STORED_H
#define TDC_TRANSFORMS_STORED_H

#include "transforms/builtin.h"

#define TDC_DONE_KEY_HELP "The flag under next that ends an episode."

/* The key `name` under "next". */
const char *tdc_next_key(tdc_graph *graph, const char *name);

/* What follows "next." in `key`, or NULL. */
static inline const char *tdc_under_next(const char *key)
{
    return strncmp(key, "next.", 5) == 0 ? key + 5 : NULL;
}

/* The flag `name` under "next", as bools. A missing `done` follows from `terminated` and
 * `truncated`; failing that it is an error if `required`, and otherwise false throughout. */
tdc_value tdc_next_flag(tdc_graph *graph, const char *name, bool required);

/* `x`, which must have one element for each step, as a vector. */
tdc_value tdc_one_per_step(tdc_value x);

/* What `x` was a step earlier, or will be a step `later`, and `fill` where there is no such step.
 */
tdc_value tdc_shifted(tdc_value x, bool later, double fill);

/* The steps of `x` that `index` names. Its shape takes the place of time. */
tdc_value tdc_take_steps(tdc_value x, tdc_value index);

/* For each step, `length` steps that end with it or, looking ahead, start with it. All three are
 * [time, length]. */
typedef struct tdc_windows {
    tdc_value index;  /* Of the step, or of the episode's nearest. */
    tdc_value beyond; /* How far outside the episode the step lies; not positive inside it. */
    tdc_value padded; /* Whether it lies outside. */
} tdc_windows;

tdc_windows tdc_episode_windows(tdc_value done, int64_t length, bool ahead);

/* `x`, with `fill` where the bool `mask`, which goes with its first dims, holds. */
tdc_value tdc_masked(tdc_value x, tdc_value mask, tdc_value fill);

#endif
