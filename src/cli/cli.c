#include "cli.h"

#include <ctype.h>
#include <stdio.h>

#include "../formats/recording.h"

cli_text cli_printable(const char *text)
{
    cli_text shown;
    snprintf(shown.text, sizeof shown.text, "%s", text);
    for (char *c = shown.text; *c; c++)
        if (iscntrl((unsigned char)*c)) *c = '?';
    return shown;
}

static tdc_status load_recorded_chain(const cli_call *call, tdc_chain **chain, tdc_error *err)
{
    tdc_recording *recording;
    TDC_TRY(recording_open(call->operands[0], &recording, err));
    tdc_status status = tdc_recording_chain(recording, &call->chain, chain, err);
    tdc_recording_close(recording);
    return status;
}

tdc_status cli_load_chain(const cli_call *call, tdc_chain **chain, tdc_error *err)
{
    TDC_TRY(is_recording(call->operands[0])
                ? load_recorded_chain(call, chain, err)
                : tdc_chain_load(call->operands[0], &call->chain, chain, err));
    for (size_t i = 0; i < call->skip.count; i++) {
        tdc_status status = tdc_chain_remove(*chain, call->skip.items[i], err);
        if (status != TDC_OK) tdc_error_prefix(err, "--skip");
        TDC_TRY(status);
    }
    return call->tapped ? tdc_chain_add_taps(*chain, err) : TDC_OK;
}

static tdc_status copy_learning(const tdc_chain *from, tdc_chain *to, tdc_error *err)
{
    tdc_dict *statistics;
    TDC_TRY(tdc_chain_get_state(from, TDC_STATISTICS, &statistics, err));
    tdc_status status = tdc_chain_set_state(to, TDC_STATISTICS, statistics, err);
    tdc_dict_destroy(statistics);
    return status == TDC_OK ? tdc_chain_set_mode(to, tdc_chain_mode(from), err) : status;
}

tdc_status cli_start_as_recorded(const cli_call *call, tdc_chain *chain, tdc_error *err)
{
    if (!is_recording(call->operands[0])) return TDC_OK;
    tdc_recording *recording;
    tdc_chain *recorded;
    tdc_replay *replay = NULL;
    TDC_TRY(recording_open(call->operands[0], &recording, err));
    tdc_status status = tdc_recording_chain(recording, &call->chain, &recorded, err);
    if (status == TDC_OK) status = tdc_replay_create(recording, recorded, &replay, err);
    if (status == TDC_OK) status = copy_learning(recorded, chain, err);
    tdc_replay_destroy(replay);
    tdc_recording_close(recording);
    return status;
}
