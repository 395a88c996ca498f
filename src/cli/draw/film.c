#include "film.h"

/* Anything smaller is taken for a matrix of features, unless it is asked for by name. */
enum { LEAST_SIDE = 8, MOST_CHANNELS = 4 };

/* Returns whether `leaf` has two dims of at least `least` to draw. */
static bool lay_out(reel *side, const tdc_dict *dict, const tdc_leaf *leaf, int64_t least)
{
    tdc_shape shape = shape_after(&leaf->tensor->shape, tdc_dict_batch_size(dict)->rank);
    int64_t numel = tdc_shape_numel(&shape);
    if (shape.rank < 2 || !numel) return false;
    const int64_t *end = shape.dims + shape.rank;
    bool channels_last = shape.rank > 2 && end[-1] <= MOST_CHANNELS && end[-1] < end[-3];
    snprintf(side->key, sizeof side->key, "%s", leaf->key);
    side->interleaved = channels_last ? end[-1] : 1;
    side->height = channels_last ? end[-3] : end[-2];
    side->width = channels_last ? end[-2] : end[-1];
    side->is_colour = shape.rank > 2 && (channels_last ? end[-1] : end[-3]) == 3;
    side->panels = numel / (side->height * side->width * (side->is_colour ? 3 : 1));
    return side->height >= least && side->width >= least;
}

static tdc_status choose(reel *side, const tdc_dict *dict, const char *named, const char *preferred,
                         tdc_error *err)
{
    tdc_leaf leaf = {named ? named : preferred, tdc_dict_get(dict, named ? named : preferred)};
    if (named) TDC_TRY(tdc_dict_require(dict, named, &leaf.tensor, err));
    if (leaf.tensor && lay_out(side, dict, &leaf, 1)) return TDC_OK;
    if (named)
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" is no image: with the envs, its shape is %s",
                        named, tdc_shape_label(&leaf.tensor->shape).text);
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(dict, &flat, err));
    for (size_t i = 0; i < flat->count; i++)
        if (lay_out(side, dict, &flat->sorted[i], LEAST_SIDE)) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_LAYOUT, "no key looks like an image");
}

tdc_status film_open(film *f, const playback *p, const char *key, const char *out_key,
                     tdc_error *err)
{
    bool ignored;
    if (key) key = playback_key(key, &f->is_next);
    if (out_key) out_key = playback_key(out_key, &ignored);
    const tdc_dict *row = playback_input(p, f->is_next);
    TDC_TRY(about("the input (--key)", choose(&f->before, row, key, "pixels", err), err));
    return about("the chain's output (--out-key)",
                 choose(&f->after, tdc_chain_output(p->chain), out_key, f->before.key, err), err);
}

void film_close(film *f)
{
    for (int i = 0; i < MAX_FRAMES; i++) {
        tdc_tensor_release(&f->before.frames[i]);
        tdc_tensor_release(&f->after.frames[i]);
    }
    numbers_free(&f->scratch);
}

static tdc_status take(film *f, reel *side, const tdc_dict *dict, tdc_error *err)
{
    tdc_tensor view, *frame = &side->frames[f->count];
    TDC_TRY(view_env(tdc_dict_get(dict, side->key), tdc_dict_batch_size(dict)->rank, f->env, &view,
                     err));
    TDC_TRY(tdc_tensor_clone(&view, (tdc_device){0}, frame, err));
    return summary_add_tensor(&side->range, frame, &f->scratch, err);
}

tdc_status film_take(film *f, const playback *p, tdc_error *err)
{
    if (f->count == f->wanted || p->now.is_next != f->is_next ||
        p->now.step != f->first + f->count * f->every)
        return TDC_OK;
    TDC_TRY(take(f, &f->before, playback_input(p, f->is_next), err));
    TDC_TRY(take(f, &f->after, tdc_chain_output(p->chain), err));
    f->count++;
    return TDC_OK;
}
