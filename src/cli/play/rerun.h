/* `replay` of a recording, which makes the recorded calls again through an env. */
#ifndef TDC_CLI_RERUN_H
#define TDC_CLI_RERUN_H

#include "../cli.h"

typedef struct rerun {
    tdc_recording *recording;
    const tdc_recording_info *info;
    tdc_replay *replay;
    tdc_chain *chain; /* The replay's. */
    tdc_dict *window;
    int64_t episodes; /* Counted only without an output. */
} rerun;

/* For the first two operands of `call`. Call rerun_close after a failure too. */
tdc_status rerun_open(rerun *r, const cli_call *call, tdc_error *err);
void rerun_close(rerun *r);

/* Play all of it, into the file `output` unless that is NULL. */
tdc_status rerun_play(rerun *r, const char *output, tdc_error *err);

#endif
