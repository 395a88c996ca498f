/* Playing an input to its chain from the start, for a command that watches. A recording repeats
 * its run, and anything else is a rollout. */
#ifndef TDC_CLI_PLAYBACK_H
#define TDC_CLI_PLAYBACK_H

#include "rerun.h"
#include "rollout.h"

/* The two moments of a row: after its resets, when the outputs are the root, and after its step,
 * when they are what goes under "next". */
typedef struct moment {
    int64_t step;
    bool is_next;
} moment;

typedef struct playback {
    tdc_chain *chain;
    int64_t envs, steps;
    moment now;
    bool stopped;   /* A watcher sets it when it has seen enough. */
    bool has_begun; /* The chain has run on all envs, and not only been given a recorded state. */

    rollout rollout;
    rerun rerun; /* In its place, for a recording. */
    const tdc_dict *recorded_actions;
} playback;

/* For the first two operands of `call`. Call playback_close after a failure too. */
tdc_status playback_open(playback *p, const cli_call *call, tdc_error *err);

/* Likewise, but a recording too is played as a rollout, from fresh episodes. */
tdc_status playback_open_rollout(playback *p, const cli_call *call, tdc_error *err);
void playback_close(playback *p);

typedef tdc_status playback_watch(void *context, tdc_error *err);

/* Call `watch`, unless it is NULL, at each moment. */
tdc_status playback_run(playback *p, playback_watch *watch, void *context, tdc_error *err);

/* What the chain was given at the present root, or else at the present step. */
const tdc_dict *playback_input(const playback *p, bool is_next);

/* The policy's actions of the present step, once it is taken, among keys that are none. */
const tdc_dict *playback_actions(const playback *p);
bool playback_is_action(const playback *p, const char *key);

/* `key` without "next.", and in `*is_next` whether it had that. */
const char *playback_key(const char *key, bool *is_next);

/* The env or step that `option` numbers among `count`, from the end if negative. Default: 0. */
tdc_status playback_index(const char *option, const cli_value *value, int64_t count, int64_t *index,
                          tdc_error *err);

#endif
