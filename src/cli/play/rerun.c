#include "rerun.h"

#include "../../formats/interrupt.h"
#include "../../formats/recording.h"
#include "../progress.h"

enum { WINDOW_BYTES = 1 << 20 };

tdc_status rerun_open(rerun *r, const cli_call *call, tdc_error *err)
{
    const source_options *input = &call->input;
    if (input->time_dim || input->batch_dims || input->num_renames)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                        "%s: a recording replays with its own keys and dims; convert it to a file "
                        "to change them",
                        call->operands[1]);
    TDC_TRY(recording_open(call->operands[1], &r->recording, err));
    r->info = tdc_recording_describe(r->recording);
    tdc_chain *chain = NULL;
    tdc_status status = cli_load_chain(call, &chain, err);
    if (status != TDC_OK) tdc_chain_destroy(chain);
    TDC_TRY(status);
    TDC_TRY(tdc_replay_create(r->recording, chain, &r->replay, err));
    r->chain = chain;
    return call->chain.seed ? tdc_chain_seed(chain, call->chain.seed, err) : TDC_OK;
}

void rerun_close(rerun *r)
{
    tdc_dict_destroy(r->window);
    tdc_replay_destroy(r->replay);
    tdc_recording_close(r->recording);
}

static tdc_status count_episodes(rerun *r, progress *bar, tdc_error *err)
{
    const tdc_tensor *ended = tdc_chain_ended(r->chain);
    TDC_TRY(tdc_dict_create(ended->shape, &r->window, err));
    TDC_TRY(tdc_dict_zeros(r->window, "ended", TDC_BOOL, ended->shape, (tdc_device){0}, err));
    const tdc_tensor *host = tdc_dict_get(r->window, "ended");
    for (int64_t step = 0; step < r->info->steps; step++) {
        TDC_TRY(interrupt_check(err));
        TDC_TRY(tdc_replay_step(r->replay, err));
        TDC_TRY(tdc_chain_wait(r->chain, err));
        TDC_TRY(tdc_tensor_copy(host, ended, err));
        for (int64_t env = 0; env < host->numel; env++) r->episodes += ((bool *)host->data)[env];
        progress_show(bar, step + 1);
    }
    return TDC_OK;
}

static tdc_status make_window(rerun *r, tdc_error *err)
{
    const tdc_flat *flat;
    tdc_dict *rollout;
    size_t step_bytes = 1;
    TDC_TRY(tdc_dict_flat(tdc_chain_output(r->chain), &flat, err));
    for (size_t i = 0; i < flat->count; i++)
        step_bytes += 2 * tdc_tensor_size_bytes(flat->sorted[i].tensor);
    TDC_TRY(tdc_env_make_rollout(tdc_replay_env(r->replay),
                                 (int64_t)(1 + WINDOW_BYTES / step_bytes), &rollout, err));
    tdc_status status = tdc_dict_to(rollout, (tdc_device){0}, &r->window, err);
    tdc_dict_destroy(rollout);
    return status;
}

/* Play as many of the steps that are left as the window holds. */
static tdc_status write_window(const rerun *r, sink *out, tdc_error *err)
{
    tdc_dict *rows;
    TDC_TRY(interrupt_check(err));
    TDC_TRY(tdc_dict_slice(r->window, 0, 0, r->info->steps - out->written, 1, &rows, err));
    tdc_status status = tdc_replay_rollout(r->replay, rows, err);
    if (status == TDC_OK) status = sink_append(out, rows, err);
    tdc_dict_destroy(rows);
    return status;
}

static tdc_status write_steps(rerun *r, const char *path, sink *out, progress *bar, tdc_error *err)
{
    TDC_TRY(make_window(r, err));
    TDC_TRY(sink_open(
        out, &(sink_options){path, .metadata.names = {"time"}, .steps = r->info->steps}, err));
    do {
        TDC_TRY(write_window(r, out, err));
        progress_show(bar, out->written);
    } while (out->written < r->info->steps);
    return TDC_OK;
}

tdc_status rerun_play(rerun *r, const char *output, tdc_error *err)
{
    sink out = {0};
    progress bar = progress_start(r->info->steps);
    tdc_status status =
        output ? write_steps(r, output, &out, &bar, err) : count_episodes(r, &bar, err);
    if (status == TDC_OK) status = tdc_replay_catch_up(r->replay, err);
    progress_end(&bar);
    return sink_close(&out, status, err);
}
