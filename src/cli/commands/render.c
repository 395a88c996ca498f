#include <stdlib.h>

#include "../draw/draft.h"
#include "../draw/film.h"
#include "../state.h"

enum { OUTPUT, KEY, OUT_KEY, ENV, STEP, FRAMES, EVERY, ANIMATE, LOAD_STATE, FREEZE };
enum { SHEET_FRAMES = 12, ANIMATION_FRAMES = 100 };

typedef struct render {
    playback play;
    film film;
    picture sheet;
    draft file;
} render;

static tdc_status watch(void *context, tdc_error *err)
{
    render *p = context;
    TDC_TRY(film_take(&p->film, &p->play, err));
    p->play.stopped = p->film.count == p->film.wanted;
    return TDC_OK;
}

static tdc_status make(render *p, const cli_call *call, tdc_error *err)
{
    const cli_value *values = call->values;
    bool animated = values[ANIMATE].text;
    playback *play = &p->play;
    film *f = &p->film;
    TDC_TRY(picture_require_png(err));
    TDC_TRY(playback_open(play, call, err));
    TDC_TRY(cli_load_state(play->chain, TDC_STATISTICS, &values[LOAD_STATE], &values[FREEZE], err));
    TDC_TRY(playback_index("env", &values[ENV], play->envs, &f->env, err));
    TDC_TRY(playback_index("step", &values[STEP], play->steps, &f->first, err));
    TDC_TRY(film_open(f, play, values[KEY].text, values[OUT_KEY].text, err));
    f->every = values[EVERY].text ? values[EVERY].number : 1;
    f->wanted = animated ? ANIMATION_FRAMES : SHEET_FRAMES;
    if (values[FRAMES].text) f->wanted = values[FRAMES].number;

    TDC_TRY(playback_run(play, watch, p, err));
    TDC_TRY(sheet_draw(f, animated, &p->sheet, err));
    TDC_TRY(draft_open(&p->file, err));
    TDC_TRY(picture_write_png(&p->sheet, animated ? f->count : 1, p->file.stream, err));
    return draft_save(&p->file, values[OUTPUT].text, err);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    render p = {0};
    tdc_status status = make(&p, call, err);
    draft_close(&p.file);
    free(p.sheet.pixels);
    film_close(&p.film);
    playback_close(&p.play);
    return status;
}

const cli_command render_command = {
    .name = "render",
    .summary = "Draw an image key before and after a chain, as a contact sheet or an animation.",
    .details = "Stacked frames lie side by side, and a value that is not finite is magenta.",
    .operands = {"CHAIN.yaml", "INPUT"},
    .options =
        {
            [OUTPUT] = {"output", 'o', "OUT.png", .required = true, .output = true,
                        .help = "The picture to write."},
            [KEY] = CLI_IMAGE_KEY,
            [OUT_KEY] = CLI_IMAGE_OUT_KEY,
            [ENV] = {"env", .value = "N", .help = "The env (default: 0)."},
            [STEP] = {"step", .value = "N", .help = "The first step (default: 0)."},
            [FRAMES] = {"frames", .value = "N", .most = MAX_FRAMES,
                        .help = "How many steps to draw (default: 12, or 100 if animated)."},
            [EVERY] = {"every", .value = "N", .most = INT32_MAX,
                       .help = "Draw every Nth step (default: 1)."},
            [ANIMATE] = {"animate", .help = "Write an animated PNG, which browsers play."},
            [LOAD_STATE] = CLI_LOAD_STATE,
            [FREEZE] = CLI_FREEZE,
        },
    .loads_chain = true,
    .reads_input = true,
    .run = run,
};
