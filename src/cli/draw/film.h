/* Frames of one env before and after a chain, taken during a playback. */
#ifndef TDC_CLI_FILM_H
#define TDC_CLI_FILM_H

#include "../measure/numbers.h"
#include "../play/playback.h"
#include "picture.h"

enum { MAX_FRAMES = 256 };

#define CLI_IMAGE_KEY                                                                              \
    {                                                                                              \
        "key", .value = "KEY", .help = "The input's image (default: pixels, or the first one)."    \
    }
#define CLI_IMAGE_OUT_KEY                                                                          \
    {                                                                                              \
        "out-key", .value = "KEY", .help = "The chain's image (default: the same, or the first)."  \
    }

/* One side's frames. Each is a number of panels, such as the frames of a stack. */
typedef struct reel {
    char key[TDC_MAX_KEY_BYTES + 1];
    int64_t height, width, panels;
    int64_t interleaved; /* Channels that lie side by side in a pixel; 1 if they come first. */
    bool is_colour;
    tdc_tensor frames[MAX_FRAMES];
    summary range;
} reel;

typedef struct film {
    reel before, after;
    bool is_next;
    int64_t env, first, every, wanted; /* For the owner to set. */
    int64_t count;
    numbers scratch;
} film;

/* Choose the two keys, which may be NULL. Call film_close after a failure too. */
tdc_status film_open(film *f, const playback *p, const char *key, const char *out_key,
                     tdc_error *err);
void film_close(film *f);

/* Take the frames of this moment, if it is one of those wanted. */
tdc_status film_take(film *f, const playback *p, tdc_error *err);

/* ---- sheet.c ---- */

/* Draw a card for each step that was taken: in a single column, or else in a grid. */
tdc_status sheet_draw(film *f, bool in_one_column, picture *out, tdc_error *err);

#endif
