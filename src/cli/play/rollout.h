/* A recorded rollout, played to a chain row by row as a simulator would. */
#ifndef TDC_CLI_ROLLOUT_H
#define TDC_CLI_ROLLOUT_H

#include "../cli.h"

typedef struct rollout_cursor {
    void **data;
    char *first_row;
    int64_t row_bytes;
} rollout_cursor;

/* A dictionary that shows one row at a time. */
typedef struct rollout_feed {
    tdc_dict *dict;
    rollout_cursor *cursors;
    size_t count;
} rollout_feed;

typedef struct rollout {
    tdc_chain *chain; /* Bound. */
    tdc_device device;
    source input;
    int64_t envs;
    const tdc_dict *window; /* The part of the input that is loaded. Rows count from its start. */
    int64_t first, steps;
    rollout_feed step;  /* What is under `next`, and the actions. */
    rollout_feed reset; /* The root, less its flags. */
} rollout;

/* Load the chain and the rollout that are the first two operands of `call`, and bind the one to
 * the other. Call rollout_close after a failure too. */
tdc_status rollout_open(rollout *r, const cli_call *call, tdc_error *err);
void rollout_close(rollout *r);

/* Make `count` steps of the input, from `first` on, the rows. */
tdc_status rollout_load(rollout *r, int64_t first, int64_t count, tdc_error *err);

/* Whether `key`, at the root of the file, is an action. */
bool rollout_is_action(const rollout *r, const char *key);

static inline const tdc_dict *rollout_row(const rollout_feed *feed, int64_t row)
{
    for (const rollout_cursor *c = feed->cursors, *end = c + feed->count; c < end; c++)
        *c->data = c->first_row + row * c->row_bytes;
    return feed->dict;
}

/* Send the recorded actions of `row` through the inverse, if the chain's step reads them. */
tdc_status rollout_act(const rollout *r, int64_t row, tdc_error *err);

static inline tdc_status rollout_step(const rollout *r, int64_t row, tdc_error *err)
{
    return tdc_chain_step(r->chain, rollout_row(&r->step, row), err);
}

/* Start episodes in `envs` from the root of `row`. */
static inline tdc_status rollout_reset(const rollout *r, int64_t row, const tdc_tensor *envs,
                                       tdc_error *err)
{
    return tdc_chain_reset(r->chain, rollout_row(&r->reset, row), envs, err);
}

#endif
