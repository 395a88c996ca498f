#include "transforms/frame_stacks.h"

enum { SAME, CONSTANT };

typedef struct params {
    tdc_key_map keys;
    int64_t N, dim;
    int padding;
    tdc_array padding_value;
    bool new_dim;
    const char *reset_key, *done_key, *mask_key;
    bool as_inverse, future;
} params;

static const tdc_param table[] = {
    {TDC_PARAM(INT, params, N), .required = true, .help = "How many frames to keep."},
    {TDC_PARAM(INT, params, dim), .required = true, .help = "The negative dim to join along."},
    TDC_KEY_PARAMS(.text = "pixels"),
    {TDC_PARAM(CHOICE, params, padding), .choices = (const char *const[]){"same", "constant", NULL},
     .help = "What comes before an episode's first frame: itself, or padding_value."},
    {TDC_PARAM(ARRAY, params, padding_value), .otherwise = "0",
     .help = "The constant padding: a number or a frame."},
    {TDC_PARAM(BOOL, params, new_dim), .help = "Stack on a new dim at dim, as Gymnasium does."},
    {TDC_PARAM(KEY, params, reset_key), .text = "_reset", .help = TDC_RESET_KEY_HELP},
    {TDC_PARAM(KEY, params, done_key), .text = "done",
     .help = "Offline: the flag under next that ends an episode."},
    {TDC_PARAM(BOOL, params, as_inverse), .help = "Offline: stack in the inverse, not forward."},
    {TDC_PARAM(BOOL, params, future), .help = "Offline: stack the frames ahead, not those before."},
    {TDC_PARAM(KEY, params, mask_key), .otherwise = "none",
     .help = "Offline: a key to write, true for frames that are padding."},
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    TDC_TRY(tdc_check_count("N", p->N, 1, err));
    if (p->dim >= 0) return TDC_BAD_CONFIG(err, "dim must be negative, counted from the end");
    return tdc_check_reset_key(p->reset_key, err);
}

static tdc_value constant_padding(tdc_graph *graph, const params *p)
{
    const tdc_array *value = &p->padding_value;
    return value->values ? tdc_numbers(graph, value) : tdc_number(graph, 0);
}

static tdc_value join(tdc_value x, tdc_value frames, const void *arguments)
{
    const params *p = arguments;
    int dim = tdc_value_dim(p->new_dim ? tdc_unsqueeze(x, 0) : x, p->dim);
    if (dim < 0) return NULL;
    frames = tdc_move_dim(frames, 0, dim);
    if (!frames || p->new_dim) return frames;
    tdc_shape joined = tdc_value_shape(x);
    joined.dims[dim] *= p->N;
    return tdc_reshape(frames, joined);
}

static tdc_value stack(tdc_value x, const char *key, const void *arguments)
{
    const params *p = arguments;
    tdc_graph *graph = tdc_value_graph(x);
    if (p->as_inverse || p->future || p->mask_key)
        return tdc_graph_fail(graph, "as_inverse, future and mask_key are only for stored steps");
    tdc_value padding = p->padding == SAME ? x : constant_padding(graph, p);
    return join(x, tdc_history(x, padding, p->N, key), p);
}

static void stack_stored(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    if (p->as_inverse != tdc_graph_is_inverse(graph)) return;
    tdc_value padding = p->padding == SAME ? NULL : constant_padding(graph, p);
    tdc_stack_stored_frames(graph, &(tdc_stack_options){&p->keys, p->N, p->future, p->done_key,
                                                        p->mask_key, padding, join, p});
}

const tdc_transform tdc_cat_frames_transform = {
    .name = "CatFrames",
    .summary = "Join each env's last N frames along a dim, oldest first.",
    TDC_PARAMS(params, table),
    .check = check,
    .map = stack,
    .offline = stack_stored,
    .offline_inverse = stack_stored,
};
