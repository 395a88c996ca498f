#include "playback.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../progress.h"

static tdc_status play_row(playback *p, playback_watch *watch, void *context, tdc_error *err)
{
    rollout *r = &p->r;
    int64_t step = p->now.step;
    if (step == r->first + r->steps)
        TDC_TRY(rollout_load(r, step, source_window(&r->input, step), err));
    int64_t row = step - r->first;
    TDC_TRY(rollout_reset(r, row, step ? tdc_chain_ended(r->chain) : TDC_ALL_ENVS, err));
    if (watch) TDC_TRY(watch(context, err));
    if (p->stopped) return TDC_OK;
    p->now.is_next = true;
    TDC_TRY(rollout_act(r, row, err));
    TDC_TRY(rollout_step(r, row, err));
    return watch ? watch(context, err) : TDC_OK;
}

tdc_status playback_run(playback *p, playback_watch *watch, void *context, tdc_error *err)
{
    int64_t steps = p->r.envs ? p->r.input.steps : 0;
    progress bar = progress_start(steps);
    tdc_status status = TDC_OK;
    for (int64_t step = 0; step < steps && status == TDC_OK && !p->stopped; step++) {
        p->now = (moment){step};
        status = play_row(p, watch, context, err);
        progress_show(&bar, step + 1);
    }
    progress_end(&bar);
    if (status != TDC_OK) tdc_error_prefix(err, "step %" PRId64, p->now.step);
    return status;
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
