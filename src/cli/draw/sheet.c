/* A contact sheet. Each card has a step's number, its frame before the chain, an arrow, and the
 * frame after it, all at one height and without smoothing. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "film.h"

enum { LEAST_HEIGHT = 144, SHEET_WIDTH = 1400, MOST_PANELS = 8, MOST_PIXELS = 1 << 28 };
enum { MARGIN = 6, PADDING = 10, CAPTION = 22, GAP = 4, ARROW = 26, DOT = 3 };

static const colour backdrop = {22, 25, 32}, card = {48, 54, 66}, ink = {214, 220, 230};
static const colour not_finite = {255, 0, 255};

typedef struct box {
    int64_t x, y, width, height;
} box;

static void fill(const picture *p, box b, colour c)
{
    for (int64_t y = b.y; y < b.y + b.height; y++)
        for (int64_t x = b.x; x < b.x + b.width && x < p->width; x++)
            p->pixels[y * p->width + x] = c;
}

static void draw_number(const picture *p, int64_t x, int64_t y, int64_t number)
{
    /* An octal digit is a row of three dots. */
    static const unsigned glyphs[10] = {075557, 026227, 071747, 071717, 055711,
                                        074717, 074757, 071111, 075757, 075717};
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    for (const char *digit = digits; *digit; digit++, x += (int64_t)4 * DOT)
        for (int64_t dot = 0; dot < 15; dot++)
            if (glyphs[*digit - '0'] >> (14 - dot) & 1)
                fill(p, (box){x + dot % 3 * DOT, y + dot / 3 * DOT, DOT, DOT}, ink);
}

static void draw_arrow(const picture *p, int64_t x, int64_t y)
{
    for (int64_t i = 0; i < 7; i++) fill(p, (box){x + i, y - 6 + i, 1, 13 - 2 * i}, ink);
}

/* ---- Frames ---- */

static int64_t panels_shown(const reel *side)
{
    return side->panels < MOST_PANELS ? side->panels : MOST_PANELS;
}

static int64_t panel_width(const reel *side, int64_t height)
{
    return (side->width * height + side->height - 1) / side->height;
}

static int64_t reel_width(const reel *side, int64_t height)
{
    return panels_shown(side) * (panel_width(side, height) + GAP) - GAP;
}

/* Black and white are 0 and 255 for bytes, 0 and 1 for what lies within those, and otherwise the
 * ends of the range of all the frames. */
static double brightness(const reel *side, double value)
{
    double low = side->range.low, high = side->range.high;
    if (low >= 0 && high <= 1) return value;
    if (side->frames[0].dtype == TDC_U8) return value / UINT8_MAX;
    return high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
}

static colour colour_at(const reel *side, const numbers *n, int64_t panel, int64_t y, int64_t x)
{
    uint8_t levels[3];
    for (int64_t c = 0; c < 3; c++) {
        int64_t plane = side->is_colour ? 3 * panel + c : panel, across = side->interleaved;
        int64_t pixel = (plane / across * side->height + y) * side->width + x;
        double value = numbers_at(n, pixel * across + plane % across);
        if (!isfinite(value)) return not_finite;
        levels[c] = (uint8_t)(UINT8_MAX * brightness(side, value) + 0.5);
    }
    return (colour){levels[0], levels[1], levels[2]};
}

/* Of a long stack, the last panels are shown. */
static tdc_status draw_frame(const picture *p, box b, const reel *side, int64_t frame, numbers *n,
                             tdc_error *err)
{
    TDC_TRY(numbers_read(n, &side->frames[frame], err));
    b.width = panel_width(side, b.height);
    for (int64_t panel = side->panels - panels_shown(side); panel < side->panels; panel++) {
        for (int64_t y = 0; y < b.height; y++)
            for (int64_t x = 0; x < b.width; x++)
                p->pixels[(b.y + y) * p->width + b.x + x] = colour_at(
                    side, n, panel, y * side->height / b.height, x * side->width / b.width);
        b.x += b.width + GAP;
    }
    return TDC_OK;
}

/* ---- Cards ---- */

static tdc_status draw_card(const picture *p, box b, film *f, int64_t frame, tdc_error *err)
{
    fill(p, b, card);
    draw_number(p, b.x + PADDING, b.y + PADDING, f->first + frame * f->every);
    box at = {b.x + PADDING, b.y + PADDING + CAPTION,
              .height = b.height - CAPTION - PADDING - PADDING};
    TDC_TRY(draw_frame(p, at, &f->before, frame, &f->scratch, err));
    at.x += reel_width(&f->before, at.height) + ARROW;
    draw_arrow(p, at.x - ARROW / 2 - 3, at.y + at.height / 2);
    return draw_frame(p, at, &f->after, frame, &f->scratch, err);
}

tdc_status sheet_draw(film *f, bool in_one_column, picture *out, tdc_error *err)
{
    int64_t height = f->before.height > f->after.height ? f->before.height : f->after.height;
    height *= (LEAST_HEIGHT + height - 1) / height;
    int64_t border = 2 * (int64_t)(MARGIN + PADDING);
    box cell = {.width =
                    reel_width(&f->before, height) + ARROW + reel_width(&f->after, height) + border,
                .height = CAPTION + height + border};
    int64_t columns = in_one_column || cell.width > SHEET_WIDTH ? 1 : SHEET_WIDTH / cell.width;
    int64_t rows = (f->count + columns - 1) / columns;
    columns = (f->count + rows - 1) / rows;
    *out = (picture){NULL, columns * cell.width, rows * cell.height};
    if (out->width > MOST_PIXELS / out->height)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the picture would have more than %d pixels",
                        MOST_PIXELS);
    out->pixels = calloc((size_t)(out->width * out->height), sizeof *out->pixels);
    if (!out->pixels) return NO_MEMORY(err);
    fill(out, (box){0, 0, out->width, out->height}, backdrop);
    for (int64_t i = 0; i < f->count; i++) {
        box b = {i % columns * cell.width + MARGIN, i / columns * cell.height + MARGIN,
                 cell.width - MARGIN - MARGIN, cell.height - MARGIN - MARGIN};
        TDC_TRY(draw_card(out, b, f, i, err));
    }
    return TDC_OK;
}
