#include "transforms/image.h"

enum { BILINEAR, BICUBIC, AREA, NEAREST, NEAREST_EXACT };

typedef struct params {
    tdc_key_map keys;
    tdc_array w;
    int64_t h;
    int interpolation;
    bool channels_last;
} params;

static const tdc_param table[] = {
    {TDC_PARAM(ARRAY, params, w), .required = true,
     .help = "Rows of the result, as in TorchRL; or [rows, columns]."},
    {TDC_PARAM(INT, params, h), .number = -1, .otherwise = "as w",
     .help = "Columns of the result."},
    {TDC_PARAM(CHOICE, params, interpolation),
     .choices =
         (const char *const[]){"bilinear", "bicubic", "area", "nearest", "nearest-exact", NULL},
     .help = "The first two are antialiased, and area is OpenCV's INTER_AREA."},
    TDC_KEY_PARAMS(.text = "pixels"),
    {TDC_PARAM(BOOL, params, channels_last), .help = TDC_CHANNELS_LAST_HELP},
};

static double side(const params *p, int axis)
{
    if (axis == 0 || p->w.shape.rank) return p->w.values[axis];
    return p->h == -1 ? p->w.values[0] : (double)p->h;
}

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    if (p->w.shape.rank && !tdc_shape_equal(&p->w.shape, &TDC_SHAPE(2)))
        return TDC_BAD_CONFIG(err, "w is one size or a pair of them");
    for (int axis = 0; axis < 2; axis++) {
        double size = side(p, axis);
        if (!(size >= 1 && size <= TDC_MAX_COUNT && size == floor(size)))
            return TDC_BAD_CONFIG(err, "%s must be a whole number from 1 to %d, not %g",
                                  axis ? "h" : "w", TDC_MAX_COUNT, size);
    }
    return TDC_OK;
}

/* The triangle, or Keys' cubic with a = -0.5. */
static double kernel(int interpolation, double x)
{
    x = fabs(x);
    if (interpolation == BILINEAR) return fmax(1 - x, 0);
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/* How far from an output's centre its inputs lie. Shrinking widens the kernel. */
static double reach(int interpolation, double scale)
{
    return interpolation >= NEAREST ? 0 : (interpolation == BICUBIC ? 2 : 1) * fmax(scale, 1);
}

/* Each input weighs what it shares with the output. Positions count in parts of 1 / outputs. */
static int64_t weigh_area(int64_t inputs, int64_t outputs, int64_t o, int64_t *first,
                          double *weights)
{
    int64_t start = o * inputs, end = start + inputs, count = 0;
    *first = start / outputs;
    for (int64_t edge = *first * outputs; edge < end; edge += outputs) {
        int64_t from = edge > start ? edge : start,
                to = edge + outputs < end ? edge + outputs : end;
        weights[count++] = (double)(to - from) / (double)inputs;
    }
    return count;
}

/* OpenCV averages areas only if neither axis grows. Otherwise it mixes two neighbours at most. */
static int64_t weigh_pair(int64_t inputs, int64_t outputs, int64_t o, int64_t *first,
                          double *weights)
{
    *first = o * inputs / outputs;
    int64_t beyond = (o + 1) * inputs - (*first + 1) * outputs;
    weights[1] = beyond > 0 && *first + 1 < inputs ? (double)(beyond % inputs) / (double)inputs : 0;
    weights[0] = 1 - weights[1];
    return weights[1] > 0 ? 2 : 1;
}

/* Fill in the weights of output `o`, and return how many there are. */
static int64_t weigh(int interpolation, int64_t inputs, double scale, int64_t o, int64_t *first,
                     double *weights)
{
    if (interpolation >= NEAREST) {
        /* In float32, so that positions on an edge fall as they do in PyTorch. */
        float position = ((float)o + (interpolation == NEAREST ? 0 : 0.5F)) * (float)scale;
        *first = (int64_t)fminf(position, (float)(inputs - 1));
        weights[0] = 1;
        return 1;
    }
    double centre = ((double)o + 0.5) * scale, radius = reach(interpolation, scale), total = 0;
    *first = (int64_t)fmax(centre - radius + 0.5, 0);
    int64_t count = (int64_t)fmin(centre + radius + 0.5, (double)inputs) - *first;
    for (int64_t t = 0; t < count; t++)
        total += weights[t] =
            kernel(interpolation, ((double)(*first + t) + 0.5 - centre) / fmax(scale, 1));
    for (int64_t t = 0; t < count; t++) weights[t] /= total;
    return count;
}

static tdc_value resize_along(tdc_value x, int dim, int64_t outputs, int interpolation, bool grows)
{
    tdc_graph *graph = tdc_value_graph(x);
    int64_t inputs = tdc_value_shape(x).dims[dim];
    if (inputs == outputs) return x;
    double scale = (double)inputs / (double)outputs;
    int64_t most = (int64_t)(2 * reach(interpolation, scale)) + 1;
    int64_t *first = tdc_graph_alloc(graph, (size_t)outputs, sizeof *first);
    int64_t *count = tdc_graph_alloc(graph, (size_t)outputs, sizeof *count);
    double *weights = tdc_graph_alloc(graph, (size_t)(outputs * most), sizeof *weights);
    if (!first || !count || !weights) return NULL;
    for (int64_t o = 0; o < outputs; o++) {
        double *own = weights + o * most;
        count[o] = interpolation == AREA
                       ? (grows ? weigh_pair : weigh_area)(inputs, outputs, o, &first[o], own)
                       : weigh(interpolation, inputs, scale, o, &first[o], own);
    }
    if (interpolation >= NEAREST) {
        for (int64_t o = 0; o < outputs; o++) weights[o] = (double)first[o];
        return tdc_gather(x, dim, tdc_numbers(graph, &(tdc_array){TDC_SHAPE(outputs), weights}));
    }
    return tdc_filter(x, dim, &(tdc_taps){outputs, most, first, count, weights});
}

static tdc_value resize(tdc_value x, const char *key, const void *arguments)
{
    (void)key;
    const params *p = arguments;
    int rows = tdc_image_rows_dim(x, p->channels_last);
    if (rows < 0) return NULL;
    tdc_shape shape = tdc_value_shape(x);
    bool grows = side(p, 0) > (double)shape.dims[rows] || side(p, 1) > (double)shape.dims[rows + 1];
    tdc_value y = x;
    for (int axis = 0; axis < 2; axis++)
        y = resize_along(y, rows + axis, (int64_t)side(p, axis), p->interpolation, grows);
    tdc_dtype dtype = tdc_value_dtype(x);
    if (y == x || p->interpolation >= NEAREST || tdc_dtype_is_float(dtype))
        return tdc_cast(y, dtype);
    if (dtype == TDC_U8 && p->interpolation == AREA) {
        /* OpenCV rounds halves up where it halves an image or enlarges one. */
        bool halved = 2 * side(p, 0) == (double)shape.dims[rows] &&
                      2 * side(p, 1) == (double)shape.dims[rows + 1];
        if (halved || grows) return tdc_cast(tdc_add(y, tdc_like(x, 0.5)), dtype);
    }
    if (dtype == TDC_U8) y = tdc_clamp(y, 0, UINT8_MAX); /* The cubic overshoots. */
    return tdc_cast(tdc_unary(TDC_OP_ROUND, y), dtype);
}

tdc_value tdc_image_resize(tdc_value x, int64_t rows, int64_t columns, bool bicubic)
{
    tdc_array w = {.values = &(double){(double)rows}};
    return resize(x, NULL, &(params){.w = w, columns, bicubic ? BICUBIC : BILINEAR});
}

tdc_value tdc_image_resize_dim(tdc_value x, int dim, int64_t size)
{
    return resize_along(x, dim, size, BILINEAR, false);
}

const tdc_transform tdc_resize_transform = {
    .name = "Resize",
    .summary = "Resize an image. Integers are rounded.",
    TDC_PARAMS(params, table),
    .check = check,
    .map = resize,
};
