/* Crop and CenterCrop. As in TorchRL, `w` counts rows and `h` columns. */
#include "transforms/image.h"

typedef struct params {
    tdc_key_map keys;
    int64_t w, h, top, left;
} params;

#define SIZE_PARAMS                                                                                \
    {TDC_PARAM(INT, params, w), .required = true, .help = "Rows of the result."},                  \
    {                                                                                              \
        TDC_PARAM(INT, params, h), .otherwise = "as w", .help = "Columns of the result."           \
    }

static const tdc_param crop_table[] = {
    SIZE_PARAMS,
    {TDC_PARAM(INT, params, top), .help = "The first row."},
    {TDC_PARAM(INT, params, left), .help = "The first column."},
    TDC_KEY_PARAMS(.text = "pixels"),
};

static const tdc_param center_table[] = {SIZE_PARAMS, TDC_KEY_PARAMS(.text = "pixels")};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    TDC_TRY(tdc_check_count("w", p->w, 1, err));
    if (p->h) TDC_TRY(tdc_check_count("h", p->h, 1, err));
    TDC_TRY(tdc_check_count("top", p->top, -TDC_MAX_COUNT, err));
    return tdc_check_count("left", p->left, -TDC_MAX_COUNT, err);
}

static tdc_value zeros(tdc_value like, int dim, int64_t count)
{
    tdc_shape shape = tdc_value_shape(like);
    shape.dims[dim] = count;
    tdc_value all = tdc_full(tdc_value_graph(like), tdc_value_dtype(like), shape, 0);
    return tdc_value_is_absent(like) ? tdc_step_only(all) : all;
}

/* `count` elements from `start`, with zeros for those outside `x`. */
static tdc_value window(tdc_value x, int dim, int64_t start, int64_t count)
{
    int64_t size = tdc_value_shape(x).dims[dim], end = start + count;
    int64_t from = start > 0 ? start : 0, to = end < size ? end : size;
    if (from >= to) return zeros(x, dim, count);
    tdc_value parts[3];
    size_t used = 0;
    if (from > start) parts[used++] = zeros(x, dim, from - start);
    parts[used++] = tdc_slice(x, dim, from, to - from, 1);
    if (to < end) parts[used++] = zeros(x, dim, end - to);
    return tdc_concat(parts, used, dim);
}

/* As in torchvision, an odd margin is halved to the even side, and odd padding is mostly after. */
static int64_t centred(int64_t size, int64_t count)
{
    int64_t spare = size - count;
    return spare / 2 + (spare % 4 == 3);
}

static tdc_value cut(tdc_value x, const params *p, bool centre)
{
    int rows = tdc_value_dim(x, -2);
    if (rows < 0) return NULL;
    tdc_shape shape = tdc_value_shape(x);
    int64_t h = p->h ? p->h : p->w;
    x = window(x, rows, centre ? centred(shape.dims[rows], p->w) : p->top, p->w);
    return window(x, rows + 1, centre ? centred(shape.dims[rows + 1], h) : p->left, h);
}

static tdc_value crop(tdc_value x, const char *key, const void *p)
{
    (void)key;
    return cut(x, p, false);
}

static tdc_value center_crop(tdc_value x, const char *key, const void *p)
{
    (void)key;
    return cut(x, p, true);
}

tdc_value tdc_image_centre(tdc_value x, int64_t size)
{
    return cut(x, &(params){.w = size}, true);
}

const tdc_transform tdc_crop_transform = {
    .name = "Crop",
    .summary = "Cut a window out of an image, with zeros outside it.",
    TDC_PARAMS(params, crop_table),
    .check = check,
    .map = crop,
};

const tdc_transform tdc_center_crop_transform = {
    .name = "CenterCrop",
    .summary = "Cut the middle out of an image, with zeros outside it.",
    TDC_PARAMS(params, center_table),
    .check = check,
    .map = center_crop,
};
