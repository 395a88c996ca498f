#include <inttypes.h>
#include <stdio.h>

#include "../../formats/recording.h"
#include "../play/rerun.h"
#include "../play/rollout.h"
#include "../play/tape.h"
#include "../progress.h"
#include "../state.h"

enum { OUTPUT, SAVE_STATE, LOAD_STATE, FREEZE, RESUME };

typedef struct replay {
    rollout r;
    bool resumed;
    tape tape;
    sink output;
    progress bar;
    int64_t episodes;
} replay;

static tdc_status play_row(replay *p, int64_t row, tdc_error *err)
{
    const rollout *r = &p->r;
    bool first = r->first + row == 0 && !p->resumed;
    TDC_TRY(rollout_reset(r, row, first ? TDC_ALL_ENVS : tdc_chain_ended(r->chain), err));
    TDC_TRY(tape_record(&p->tape.root, err));
    TDC_TRY(rollout_act(r, row, err));
    TDC_TRY(rollout_step(r, row, err));
    TDC_TRY(tdc_chain_wait(r->chain, err)); /* On CUDA, this is where data is refused. */
    TDC_TRY(tape_record(&p->tape.next, err));
    return tape_record(&p->tape.ended, err);
}

/* Play the rows from `first` on that the tape has room for. */
static tdc_status play_rows(replay *p, int64_t first, int64_t count, tdc_error *err)
{
    tape_rewind(&p->tape);
    for (int64_t row = first; row < first + count && p->r.envs > 0; row++) {
        tdc_status status = play_row(p, row, err);
        if (status == TDC_OK) continue;
        tdc_error_prefix(err, "row %" PRId64, p->r.first + row);
        return status;
    }
    progress_show(&p->bar, p->r.first + first + count);
    if (!p->output.format) {
        p->episodes += tape_count_ends(&p->tape);
        return TDC_OK;
    }
    const tdc_dict *result;
    TDC_TRY(tape_view(&p->tape, &p->r, first, count, &result, err));
    return sink_append(&p->output, result, err);
}

static tdc_status play(replay *p, tdc_error *err)
{
    rollout *r = &p->r;
    TDC_TRY(tape_create(&p->tape, r, err));
    p->bar = progress_start(r->input.steps);
    for (int64_t row = 0;;) {
        int64_t count = r->steps - row < p->tape.capacity ? r->steps - row : p->tape.capacity;
        TDC_TRY(play_rows(p, row, count, err));
        row += count;
        int64_t done = r->first + row;
        if (done == r->input.steps) return TDC_OK;
        if (row < r->steps) continue;
        TDC_TRY(rollout_load(r, done, source_window(&r->input, done), err));
        row = 0;
    }
}

static tdc_status summarise(const tdc_chain *chain, int64_t steps, int64_t episodes, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(tdc_chain_output(chain), &flat, err));
    printf("steps: %" PRId64 "\nenvs: %" PRId64 "\nepisodes ended: %" PRId64 "\neach step gives:\n",
           steps, tdc_chain_ended(chain)->numel, episodes);
    for (const tdc_leaf *leaf = flat->sorted; leaf < flat->sorted + flat->count; leaf++)
        printf("  %-24s %s %s\n", cli_printable(leaf->key).text,
               tdc_dtype_name(leaf->tensor->dtype), tdc_shape_label(&leaf->tensor->shape).text);
    return TDC_OK;
}

/* A state that was saved before any reset has no episodes to go on with. */
static tdc_status has_started(const tdc_chain *chain, bool *started, tdc_error *err)
{
    tdc_dict *state;
    TDC_TRY(tdc_chain_get_state(chain, TDC_WHOLE_STATE, &state, err));
    *started = *tdc_tensor_bool(tdc_dict_get(state, "started"));
    tdc_dict_destroy(state);
    return TDC_OK;
}

static tdc_status set_up(replay *p, const cli_call *call, tdc_error *err)
{
    const cli_value *values = call->values;
    const source *in = &p->r.input;
    TDC_TRY(rollout_open(&p->r, call, err));
    TDC_TRY(cli_load_state(p->r.chain, values[RESUME].text ? TDC_WHOLE_STATE : TDC_STATISTICS,
                           &values[LOAD_STATE], &values[FREEZE], err));
    if (values[RESUME].text) TDC_TRY(has_started(p->r.chain, &p->resumed, err));
    if (!values[OUTPUT].text) return TDC_OK;
    sink_options options = {values[OUTPUT].text, NULL, in->metadata, in->time_dim, in->steps};
    return sink_open(&p->output, &options, err);
}

static tdc_status conclude(const tdc_chain *chain, const cli_value *values, int64_t steps,
                           int64_t episodes, tdc_error *err)
{
    if (values[SAVE_STATE].text)
        TDC_TRY(tdc_chain_save_state(chain, TDC_WHOLE_STATE, values[SAVE_STATE].text, err));
    return values[OUTPUT].text ? TDC_OK : summarise(chain, steps, episodes, err);
}

static tdc_status play_recording(rerun *r, const cli_call *call, tdc_error *err)
{
    const cli_value *values = call->values;
    TDC_TRY(rerun_open(r, call, err));
    TDC_TRY(cli_load_state(r->chain, values[RESUME].text ? TDC_WHOLE_STATE : TDC_STATISTICS,
                           &values[LOAD_STATE], &values[FREEZE], err));
    TDC_TRY(rerun_play(r, values[OUTPUT].text, err));
    if (!r->info->finished)
        fprintf(stderr,
                "tdchain: %s was not closed; it has the first %" PRId64 " steps of its run\n",
                call->operands[1], r->info->steps);
    return conclude(r->chain, values, r->info->steps, r->episodes, err);
}

static tdc_status run_recording(const cli_call *call, tdc_error *err)
{
    rerun r = {0};
    tdc_status status = play_recording(&r, call, err);
    rerun_close(&r);
    return status;
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    if (is_recording(call->operands[1])) return run_recording(call, err);
    replay p = {0};
    tdc_status status = set_up(&p, call, err);
    if (status == TDC_OK) status = play(&p, err);
    status = sink_close(&p.output, status, err);
    progress_end(&p.bar);
    if (status == TDC_OK)
        status = conclude(p.r.chain, call->values, p.r.input.steps, p.episodes, err);
    tape_destroy(&p.tape);
    rollout_close(&p.r);
    return status;
}

const cli_command replay_command = {
    .name = "replay",
    .summary = "Run a recorded rollout through a chain, as a live environment would.",
    .details = "INPUT has observations and actions at its root, and what each step gave under\n"
               "\"next\". OUT is laid out alike, and appears whole or not at all.\n"
               "A recording as INPUT repeats its run bit for bit, and needs no CHAIN.yaml.",
    .operands = {"CHAIN.yaml", "INPUT"},
    .options =
        {
            [OUTPUT] = {"output", 'o', "OUT", .output = true,
                        .help = "The file to write (default: print a summary)."},
            [SAVE_STATE] = {"save-state", .value = "FILE", .output = true, .state = true,
                            .help = "Save the chain's whole state at the end."},
            [LOAD_STATE] = CLI_LOAD_STATE,
            [FREEZE] = CLI_FREEZE,
            [RESUME] = {"resume", .needs = "load-state",
                        .help = "Go on with the episodes in that file too."},
        },
    .loads_chain = true,
    .reads_input = true,
    .run = run,
};
