/* ToTensorImage and GrayScale. */
#include "transforms/image.h"

int tdc_image_rows_dim(tdc_value x, bool channels_last)
{
    tdc_shape shape = tdc_value_shape(x);
    int dim = shape.rank - 2 - channels_last;
    if (dim >= 0 && tdc_shape_numel(&shape)) return dim;
    tdc_graph_fail(tdc_value_graph(x), "an image is [..., H, W%s], not %s",
                   channels_last ? ", C" : "", tdc_shape_label(&shape).text);
    return -1;
}

/* ---- ToTensorImage ---- */

typedef struct params {
    tdc_key_map keys;
    int from_int;
    bool unsqueeze, shape_tolerant;
    tdc_dtype dtype;
} params;

static const tdc_param convert_table[] = {
    {TDC_PARAM(MAYBE, params, from_int), .otherwise = "true unless the image is a float",
     .help = "Divide by 255."},
    {TDC_PARAM(BOOL, params, unsqueeze), .help = "Give a lone, unbatched image a leading dim."},
    {TDC_PARAM(DTYPE, params, dtype), .text = "float32", .help = "The result's dtype."},
    TDC_KEY_PARAMS(.text = "pixels"),
    {TDC_PARAM(BOOL, params, shape_tolerant), .help = "Move the last dim only if its size is 3."},
};

static tdc_value convert(tdc_value x, const char *key, const void *arguments)
{
    (void)key;
    const params *p = arguments;
    tdc_graph *graph = tdc_value_graph(x);
    tdc_shape shape = tdc_value_shape(x);
    if (!p->shape_tolerant || (shape.rank && shape.dims[shape.rank - 1] == 3)) {
        if (shape.rank < 3)
            return tdc_graph_fail(graph, "an image is [..., H, W, C], not %s",
                                  tdc_shape_label(&shape).text);
        x = tdc_move_dim(x, shape.rank - 1, shape.rank - 3);
    }
    if (p->from_int < 0 ? !tdc_dtype_is_float(tdc_value_dtype(x)) : p->from_int)
        x = tdc_cast(tdc_mul(tdc_as_float(x), tdc_number(graph, 1.0 / 255)), tdc_float_dtype(x));
    x = tdc_cast(x, p->dtype);
    bool lone = shape.rank == 3 && tdc_graph_batch_size(graph)->rank == 0;
    return p->unsqueeze && lone ? tdc_unsqueeze(x, 0) : x;
}

tdc_value tdc_image_to_tensor(tdc_value x, bool from_int)
{
    return convert(x, NULL, &(params){.from_int = from_int, .dtype = TDC_F32});
}

const tdc_transform tdc_to_tensor_image_transform = {
    .name = "ToTensorImage",
    .summary = "Turn [H, W, C] bytes into [C, H, W] floats from 0 to 1.",
    TDC_PARAMS(params, convert_table),
    .map = convert,
};

/* ---- GrayScale ---- */

enum { TORCHRL, OPENCV, GYMNASIUM, MEAN };

typedef struct gray_params {
    tdc_key_map keys;
    int weights;
    bool channels_last, keep_dim;
} gray_params;

static const tdc_param gray_table[] = {
    TDC_KEY_PARAMS(.text = "pixels"),
    {TDC_PARAM(CHOICE, gray_params, weights),
     .choices = (const char *const[]){"torchrl", "opencv", "gymnasium", "mean", NULL},
     .help = "Whose recipe. opencv rounds integers; mean, as ML-Agents, makes them floats to 1."},
    {TDC_PARAM(BOOL, gray_params, channels_last), .help = TDC_CHANNELS_LAST_HELP},
    {TDC_PARAM(BOOL, gray_params, keep_dim), .number = true, .help = "Keep a channel dim of 1."},
};

static tdc_value mix(tdc_value x, int dim, int recipe)
{
    tdc_dtype dtype = tdc_value_dtype(x);
    bool whole = !tdc_dtype_is_float(dtype);
    const double third = whole ? 1.0 / (3 * 255) : 1.0 / 3;
    const double weights[][3] = {
        [TORCHRL] = {0.2989, 0.587, 0.114},
        [OPENCV] = {0.299, 0.587, 0.114},
        [GYMNASIUM] = {0.2125, 0.7154, 0.0721},
        [MEAN] = {third, third, third},
    };
    if (recipe == OPENCV && whole) {
        /* Its fixed-point weights, with which sums of bytes are exact in float32. */
        const double fixed[] = {9798 * 0x1p-15, 19235 * 0x1p-15, 3735 * 0x1p-15};
        return tdc_cast(tdc_add(tdc_weighted_sum(x, dim, fixed), tdc_like(x, 0.5)), dtype);
    }
    /* What truncation makes of a grey pixel hangs on the last bit of Gymnasium's doubles. */
    tdc_value y = recipe == GYMNASIUM && whole ? tdc_cast(x, TDC_F64) : x;
    y = tdc_weighted_sum(y, dim, weights[recipe]);
    return tdc_cast(y, recipe == MEAN ? tdc_float_dtype(x) : dtype);
}

static tdc_value to_gray(tdc_value x, const char *key, const void *arguments)
{
    (void)key;
    const gray_params *p = arguments;
    tdc_shape shape = tdc_value_shape(x);
    int dim = shape.rank - (p->channels_last ? 1 : 3);
    if (shape.rank < 3 || shape.dims[dim] != 3)
        return tdc_graph_fail(tdc_value_graph(x), "a colour image is %s, not %s%s",
                              p->channels_last ? "[..., H, W, 3]" : "[..., 3, H, W]",
                              tdc_shape_label(&shape).text,
                              p->channels_last ? ""
                                               : "; ToTensorImage moves the channels to the "
                                                 "front, or set channels_last");
    tdc_value gray = mix(x, dim, p->weights);
    if (p->keep_dim) return gray;
    for (shape.rank--; dim < shape.rank; dim++) shape.dims[dim] = shape.dims[dim + 1];
    return tdc_reshape(gray, shape);
}

const tdc_transform tdc_gray_scale_transform = {
    .name = "GrayScale",
    .summary = "Mix three colour channels into one. By default integers are truncated.",
    TDC_PARAMS(gray_params, gray_table),
    .map = to_gray,
};
