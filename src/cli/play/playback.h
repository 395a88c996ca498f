/* Playing a rollout to its chain from the start, for a command that watches. */
#ifndef TDC_CLI_PLAYBACK_H
#define TDC_CLI_PLAYBACK_H

#include "rollout.h"

/* The two moments of a row: after its resets, when the outputs are the root, and after its step,
 * when they are what goes under "next". */
typedef struct moment {
    int64_t step;
    bool is_next;
} moment;

typedef struct playback {
    rollout r; /* The owner opens and closes it. */
    moment now;
    bool stopped; /* A watcher sets it when it has seen enough. */
} playback;

typedef tdc_status playback_watch(void *context, tdc_error *err);

/* Call `watch`, unless it is NULL, at each moment. */
tdc_status playback_run(playback *p, playback_watch *watch, void *context, tdc_error *err);

/* `key` without "next.", and in `*is_next` whether it had that. */
const char *playback_key(const char *key, bool *is_next);

/* The env or step that `option` numbers among `count`, from the end if negative. Default: 0. */
tdc_status playback_index(const char *option, const cli_value *value, int64_t count, int64_t *index,
                          tdc_error *err);

#endif
