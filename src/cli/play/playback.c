#include "playback.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../../formats/interrupt.h"
#include "../../formats/recording.h"
#include "../progress.h"

/* ---- Opening ---- */

tdc_status playback_open_rollout(playback *p, const cli_call *call, tdc_error *err)
{
    *p = (playback){.has_begun = true};
    TDC_TRY(rollout_open(&p->rollout, call, err));
    p->chain = p->rollout.chain;
    p->envs = p->rollout.envs;
    p->steps = p->rollout.input.steps;
    return TDC_OK;
}

static tdc_status note_call(void *context, const tdc_event *event, tdc_error *err)
{
    (void)err;
    playback *p = context;
    if (event->kind == TDC_EVENT_STEP) p->recorded_actions = event->data;
    p->has_begun |= event->kind != TDC_EVENT_SEED && !event->envs.mask;
    return TDC_OK;
}

tdc_status playback_open(playback *p, const cli_call *call, tdc_error *err)
{
    if (!is_recording(call->operands[1])) return playback_open_rollout(p, call, err);
    *p = (playback){0};
    TDC_TRY(rerun_open(&p->rerun, call, err));
    p->chain = p->rerun.chain;
    p->envs = tdc_shape_numel(&p->rerun.info->batch_size);
    p->steps = p->rerun.info->steps;
    p->recorded_actions = tdc_chain_actions(p->chain);
    tdc_env_watch(tdc_replay_env(p->rerun.replay), note_call, p);
    return TDC_OK;
}

void playback_close(playback *p)
{
    rollout_close(&p->rollout);
    rerun_close(&p->rerun);
    *p = (playback){0};
}

/* ---- Playing ---- */

static tdc_status reach_root(playback *p, tdc_error *err)
{
    if (p->rerun.replay) {
        TDC_TRY(interrupt_check(err));
        return tdc_replay_catch_up(p->rerun.replay, err);
    }
    rollout *r = &p->rollout;
    int64_t step = p->now.step;
    if (step == r->first + r->steps)
        TDC_TRY(rollout_load(r, step, source_window(&r->input, step), err));
    return rollout_reset(r, step - r->first, step ? tdc_chain_ended(r->chain) : TDC_ALL_ENVS, err);
}

static tdc_status reach_next(const playback *p, tdc_error *err)
{
    if (p->rerun.replay) return tdc_replay_step(p->rerun.replay, err);
    const rollout *r = &p->rollout;
    TDC_TRY(rollout_act(r, p->now.step - r->first, err));
    return rollout_step(r, p->now.step - r->first, err);
}

static tdc_status play_row(playback *p, playback_watch *watch, void *context, tdc_error *err)
{
    TDC_TRY(reach_root(p, err));
    if (watch) TDC_TRY(watch(context, err));
    if (p->stopped) return TDC_OK;
    p->now.is_next = true;
    TDC_TRY(reach_next(p, err));
    return watch ? watch(context, err) : TDC_OK;
}

tdc_status playback_run(playback *p, playback_watch *watch, void *context, tdc_error *err)
{
    int64_t steps = p->envs ? p->steps : 0;
    progress bar = progress_start(steps);
    tdc_status status = TDC_OK;
    for (int64_t step = 0; step < steps && status == TDC_OK && !p->stopped; step++) {
        p->now = (moment){step};
        status = play_row(p, watch, context, err);
        progress_show(&bar, step + 1);
    }
    progress_end(&bar);
    /* A replay names the step itself. */
    if (status != TDC_OK && !p->rerun.replay) tdc_error_prefix(err, "step %" PRId64, p->now.step);
    return status;
}

/* ---- Looking ---- */

const tdc_dict *playback_input(const playback *p, bool is_next)
{
    if (p->rerun.replay) return tdc_env_raw(tdc_replay_env(p->rerun.replay));
    return is_next ? p->rollout.step.dict : p->rollout.reset.dict;
}

const tdc_dict *playback_actions(const playback *p)
{
    return p->rerun.replay ? p->recorded_actions : p->rollout.reset.dict;
}

bool playback_is_action(const playback *p, const char *key)
{
    return tdc_dict_get(playback_actions(p), key) &&
           (p->rerun.replay || rollout_is_action(&p->rollout, key));
}

const char *playback_key(const char *key, bool *is_next)
{
    static const char prefix[] = "next.";
    *is_next = strncmp(key, prefix, strlen(prefix)) == 0;
    return *is_next ? key + strlen(prefix) : key;
}

tdc_status playback_index(const char *option, const cli_value *value, int64_t count, int64_t *index,
                          tdc_error *err)
{
    if (!count) return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the input has no %ss", option);
    char *end;
    *index = strtoll(value->text ? value->text : "0", &end, 10);
    if (*index < 0) *index += count;
    if (!*end && *index >= 0 && *index < count) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--%s takes a number from 0 to %" PRId64 ", not \"%s\"",
                    option, count - 1, value->text);
}
