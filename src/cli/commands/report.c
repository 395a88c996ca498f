/* The input is played twice: once to learn each range, and once to fill the histograms. */
#include <stdlib.h>

#include "../draw/page.h"
#include "../state.h"

enum { OUTPUT, REWARD, KEY, OUT_KEY, LOAD_STATE, FREEZE };
enum { SAMPLE_FRAMES = 8 };

typedef struct report {
    const cli_call *call;
    playback play;
    source recorded;
    bool knows_ranges;
    numbers scratch;
    findings found;
    picture sheet;
    draft page;
} report;

/* ---- Episodes ---- */

static tdc_status visit_episode(void *context, const ledger *book, const episode *e, tdc_error *err)
{
    (void)err;
    report *p = context;
    if (e->how == UNFINISHED) return TDC_OK;
    double length = (double)e->length, end = (double)book->steps;
    if (p->knows_ranges)
        histogram_add(&p->found.lengths, &(numbers){&length, 1, .dtype = TDC_F64});
    else
        summary_add_one(&p->found.returns[(int)(end * PERIODS / (double)p->found.rows)], e->total);
    return TDC_OK;
}

/* The input's rewards are the true score, but the chain may end episodes too. */
static tdc_status follow_episodes(ledger *book, const rollout *r, tdc_error *err)
{
    const tdc_dict *output = tdc_chain_output(r->chain);
    const tdc_tensor *signals[NUM_SIGNALS] = {
        [TERMINATED] = tdc_dict_get(output, "terminated"),
        [TRUNCATED] = tdc_dict_get(output, "truncated"),
        [DONE] = tdc_chain_ended(r->chain),
    };
    for (int i = REWARD_SIGNAL; i < NUM_SIGNALS; i++) {
        if (!book->keys[i]) continue;
        bool is_next;
        const char *key = playback_key(book->keys[i], &is_next);
        signals[i] = tdc_dict_get(is_next ? r->step.dict : r->reset.dict, key);
    }
    for (int i = 0; i < NUM_SIGNALS; i++)
        TDC_TRY(numbers_read_doubles(&book->signals[i], signals[i], err));
    return ledger_enter(book, 1, err);
}

/* A recording has its episodes in it, whatever the chain. */
static tdc_status count_episodes(report *p, tdc_error *err)
{
    const cli_call *call = p->call;
    ledger *book = &p->found.book;
    bool recorded = p->play.rerun.replay;
    source *in = recorded ? &p->recorded : &p->play.rollout.input;
    source_close(&p->recorded);
    if (recorded) TDC_TRY(source_open(in, call->operands[1], &call->input, err));
    p->found.rows = in->steps;
    ledger_close(book);
    *book = (ledger){visit_episode, p};
    TDC_TRY(ledger_open(book, in, call->values[REWARD].text, err));
    return recorded ? ledger_read(book, in, err) : TDC_OK;
}

/* ---- Keys ---- */

/* The step's own copy of an action may have been through the inverse. */
static const tdc_dict *side_of(const playback *p, int side, bool is_action)
{
    if (side == AFTER) return tdc_chain_output(p->chain);
    return is_action ? playback_actions(p) : playback_input(p, true);
}

static void add_key(findings *f, const playback *p, const char *key)
{
    key_findings *k = &f->keys[f->num_keys++];
    snprintf(k->key, sizeof k->key, "%s", key);
    k->is_action = playback_is_action(p, key);
    for (int side = 0; side < NUM_SIDES; side++) {
        const tdc_dict *dict = side_of(p, side, k->is_action);
        const tdc_tensor *tensor = tdc_dict_get(dict, key);
        if (!tensor) continue;
        k->sides[side] = (distribution){
            tensor->dtype, shape_after(&tensor->shape, tdc_dict_batch_size(dict)->rank),
            .values.is_whole = !tdc_dtype_is_float(tensor->dtype)};
    }
}

/* The input's keys and then the new ones. The episodes already show the flags. */
static tdc_status list_keys(findings *f, const playback *p, tdc_error *err)
{
    const tdc_flat *flats[NUM_SIDES];
    for (int side = 0; side < NUM_SIDES; side++)
        TDC_TRY(tdc_dict_flat(side_of(p, side, false), &flats[side], err));
    f->keys = calloc(flats[BEFORE]->count + flats[AFTER]->count + 1, sizeof *f->keys);
    if (!f->keys) return NO_MEMORY(err);
    for (int side = 0; side < NUM_SIDES; side++)
        for (size_t i = 0; i < flats[side]->count; i++) {
            const char *key = flats[side]->sorted[i].key;
            bool is_listed = side == AFTER && tdc_dict_get(playback_input(p, true), key);
            if (!is_listed && tdc_role_of_name(key) != TDC_FLAG) add_key(f, p, key);
        }
    return TDC_OK;
}

static tdc_status watch(void *context, tdc_error *err)
{
    report *p = context;
    findings *f = &p->found;
    TDC_TRY(film_take(&f->film, &p->play, err));
    if (!p->play.now.is_next) return TDC_OK;
    if (!p->play.rerun.replay) TDC_TRY(follow_episodes(&f->book, &p->play.rollout, err));
    for (key_findings *k = f->keys; k < f->keys + f->num_keys; k++)
        for (int side = 0; side < NUM_SIDES; side++) {
            const tdc_dict *dict = side_of(&p->play, side, k->is_action);
            TDC_TRY(numbers_read_doubles(&p->scratch, tdc_dict_get(dict, k->key), err));
            if (p->knows_ranges)
                histogram_add(&k->sides[side].values, &p->scratch);
            else
                summary_add(&k->sides[side].values.range, &p->scratch);
        }
    return TDC_OK;
}

/* ---- The two passes ---- */

static tdc_status start(report *p, tdc_error *err)
{
    const cli_value *values = p->call->values;
    playback_close(&p->play);
    TDC_TRY(playback_open(&p->play, p->call, err));
    TDC_TRY(count_episodes(p, err));
    return cli_load_state(p->play.chain, TDC_STATISTICS, &values[LOAD_STATE], &values[FREEZE], err);
}

/* A page does without frames, unless they were asked for. */
static tdc_status plan_frames(report *p, tdc_error *err)
{
    const char *key = p->call->values[KEY].text, *out_key = p->call->values[OUT_KEY].text;
    film *f = &p->found.film;
    tdc_status status = picture_require_png(err);
    if (status == TDC_OK) status = film_open(f, &p->play, key, out_key, err);
    if (status != TDC_OK) return key || out_key ? status : TDC_OK;
    f->wanted = SAMPLE_FRAMES;
    f->every = p->found.steps > SAMPLE_FRAMES ? p->found.steps / SAMPLE_FRAMES : 1;
    f->first = f->every / 2;
    return TDC_OK;
}

static tdc_status first_pass(report *p, tdc_error *err)
{
    findings *f = &p->found;
    TDC_TRY(start(p, err));
    f->steps = p->play.steps;
    f->envs = p->play.envs;
    TDC_TRY(list_keys(f, &p->play, err));
    TDC_TRY(plan_frames(p, err));
    TDC_TRY(playback_run(&p->play, watch, p, err));
    if (!f->film.count) return TDC_OK;
    TDC_TRY(sheet_draw(&f->film, false, &p->sheet, err));
    TDC_TRY(draft_open(&f->frames, err));
    TDC_TRY(picture_write_png(&p->sheet, 1, f->frames.stream, err));
    return draft_flush(&f->frames, err);
}

static tdc_status second_pass(report *p, tdc_error *err)
{
    findings *f = &p->found;
    p->knows_ranges = true;
    f->lengths = (histogram){f->book.lengths, .is_whole = true};
    TDC_TRY(start(p, err));
    tdc_chain *chain = p->play.chain;
    if (p->call->chain.device.kind == TDC_CPU) TDC_TRY(tdc_chain_set_profiling(chain, true, err));
    TDC_TRY(playback_run(&p->play, watch, p, err));
    f->num_stages = tdc_chain_profile(chain, NULL, 0);
    f->stages = calloc(f->num_stages + 1, sizeof *f->stages);
    if (!f->stages) return NO_MEMORY(err);
    tdc_chain_profile(chain, f->stages, f->num_stages);
    return TDC_OK;
}

static tdc_status make(report *p, tdc_error *err)
{
    TDC_TRY(first_pass(p, err));
    TDC_TRY(second_pass(p, err));
    TDC_TRY(draft_open(&p->page, err));
    page_write(p->page.stream, &p->found);
    return draft_save(&p->page, p->call->values[OUTPUT].text, err);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    report p = {call, .found = {call->operands[0], call->operands[1]}};
    tdc_status status = make(&p, err);
    draft_close(&p.page);
    draft_close(&p.found.frames);
    ledger_close(&p.found.book);
    film_close(&p.found.film);
    free(p.found.keys);
    free(p.found.stages);
    free(p.sheet.pixels);
    numbers_free(&p.scratch);
    source_close(&p.recorded);
    playback_close(&p.play);
    return status;
}

const cli_command report_command = {
    .name = "report",
    .summary = "Write one HTML page about a rollout and what a chain does to it.",
    .details = "It has returns, episode lengths, each key's distribution before and after, sample\n"
               "frames and the time of each stage, and needs no other file or network.",
    .operands = {"CHAIN.yaml", "INPUT"},
    .options =
        {
            [OUTPUT] = {"output", 'o', "OUT.html", .required = true, .output = true,
                        .help = "The page to write."},
            [REWARD] = CLI_REWARD,
            [KEY] = CLI_IMAGE_KEY,
            [OUT_KEY] = CLI_IMAGE_OUT_KEY,
            [LOAD_STATE] = CLI_LOAD_STATE,
            [FREEZE] = CLI_FREEZE,
        },
    .loads_chain = true,
    .reads_input = true,
    .run = run,
};
