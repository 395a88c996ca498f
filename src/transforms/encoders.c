/* R3MTransform, VIPTransform and VC1Transform: a recipe for camera images, then an encoder. */
#include "transforms/encoders.h"

#include <stdlib.h>

#include "transforms/dims.h"
#include "transforms/image.h"
#include "transforms/portions.h"

enum { MAX_SIDE = 1 << 12, PORTION = 64 };

typedef tdc_encoder_params params;

static tdc_status check_colours(const char *name, const tdc_array *array, tdc_error *err)
{
    int64_t count = array->values ? tdc_shape_numel(&array->shape) : 1;
    if ((count == 1 || count == 3) && tdc_is_finite_array(array)) return TDC_OK;
    return TDC_BAD_CONFIG(err, "%s must be one finite number, or three", name);
}

tdc_status tdc_encoder_check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    size_t cameras = p->in_keys.count, embeddings = p->stack_images ? 1 : cameras;
    if (!cameras) return TDC_BAD_CONFIG(err, "in_keys has no key");
    if (p->out_keys.count && p->out_keys.count != embeddings)
        return TDC_BAD_CONFIG(err, p->stack_images ? "with stack_images, out_keys has one key"
                                                   : "out_keys must have as many keys as in_keys");
    if (p->tensor_pixels_keys.count && p->tensor_pixels_keys.count != cameras)
        return TDC_BAD_CONFIG(err, "tensor_pixels_keys must have as many keys as in_keys");
    if (p->size < 1 || p->size > MAX_SIDE)
        return TDC_BAD_CONFIG(err, "size must be from 1 to %d", MAX_SIDE);
    TDC_TRY(check_colours("mean", &p->mean, err));
    TDC_TRY(check_colours("std", &p->std, err));
    for (int64_t i = 0; p->std.values && i < tdc_shape_numel(&p->std.shape); i++)
        if (p->std.values[i] <= 0) return TDC_BAD_CONFIG(err, "std must be positive");
    return tdc_network_check(&p->network, err);
}

/* ---- The recipes ---- */

static tdc_value by_colour(tdc_graph *graph, const tdc_array *given, const double imagenet[3])
{
    double values[3];
    for (int64_t i = 0; i < 3; i++)
        values[i] = given->values ? given->values[i % tdc_shape_numel(&given->shape)] : imagenet[i];
    return tdc_numbers(graph, &(tdc_array){TDC_SHAPE(3, 1, 1), values});
}

static tdc_value normalised(tdc_value x, const params *p)
{
    tdc_graph *graph = tdc_value_graph(x);
    x = tdc_sub(x, by_colour(graph, &p->mean, (const double[]){0.485, 0.456, 0.406}));
    return tdc_div(x, by_colour(graph, &p->std, (const double[]){0.229, 0.224, 0.225}));
}

/* As torchvision: the long side is rounded down, and bytes are bytes again before the crop. */
static tdc_value resized_and_cropped(tdc_value x, const params *p)
{
    tdc_shape shape = tdc_value_shape(x);
    int rows = shape.rank - 3;
    int64_t h = shape.dims[rows], w = shape.dims[rows + 1], least = h < w ? h : w;
    if (p->resize_size * (h + w - least) / least > 16 * (int64_t)MAX_SIDE)
        return tdc_graph_fail(tdc_value_graph(x), "an image of %s is too long and thin to resize",
                              tdc_shape_label(&shape).text);
    x = tdc_image_resize(tdc_move_dim(x, rows + 2, rows), p->resize_size * h / least,
                         p->resize_size * w / least, true);
    return tdc_move_dim(tdc_image_centre(x, p->size), rows, rows + 2);
}

/* R3M resizes last, but each of its steps is linear, and this leaves the others less to do. */
static tdc_value shrunk(tdc_value x, int64_t size)
{
    tdc_shape shape = tdc_value_shape(x);
    for (int d = shape.rank - 3; x && d < shape.rank - 1; d++)
        if (shape.dims[d] > size) x = tdc_image_resize_dim(x, d, size);
    return x;
}

/* What the encoder is given: float32 [..., 3, size, size]. */
static tdc_value prepared(tdc_value x, const params *p)
{
    tdc_shape shape = tdc_step_shape(x);
    int64_t colours = shape.rank >= 3 ? shape.dims[shape.rank - 1] : 0;
    if ((colours != 3 && colours != 1) || !tdc_shape_numel(&shape))
        return tdc_graph_fail(tdc_value_graph(x),
                              "it takes a camera's image, [..., H, W, 3], not %s; no ToTensorImage "
                              "comes before it",
                              tdc_shape_label(&shape).text);
    bool from_int = !tdc_dtype_is_float(tdc_value_dtype(x));
    x = p->resize_size ? resized_and_cropped(x, p) : shrunk(x, p->size);
    x = x ? normalised(tdc_image_to_tensor(x, from_int), p) : NULL;
    return x ? tdc_image_resize(x, p->size, p->size, false) : NULL;
}

/* ---- The encoder ---- */

/* `x` with all that follows its first `outer` dims as one. */
static tdc_value flattened(tdc_value x, int outer)
{
    tdc_shape shape = tdc_value_shape(x);
    int64_t width = 1;
    for (int d = outer; d < shape.rank; d++) width *= shape.dims[d];
    return x ? tdc_replace_dims(x, outer, shape.rank - outer, TDC_SHAPE(width)) : NULL;
}

static tdc_value embedded(tdc_value images, const params *p, int outer)
{
    tdc_graph *graph = tdc_value_graph(images);
    tdc_runner *network = tdc_network_open(graph, &p->network, 1);
    if (!network) return NULL;
    const tdc_model *model = &network->model;
    if (model->num_inputs != 1 || model->ports->shape.rank != 4)
        return tdc_graph_fail(
            graph, "an encoder has one input, here [?, 3, %lld, %lld], but %s has %s%s",
            (long long)p->size, (long long)p->size, model->path, tdc_port_label(model->ports).text,
            model->num_inputs > 1 ? " and more" : "");
    tdc_value input = tdc_network_input(network, 0, images), embedding;
    tdc_network_run(network, &input, &embedding);
    return flattened(tdc_as_float(embedding), outer);
}

tdc_value tdc_encode_image(tdc_value x, const params *p)
{
    return embedded(prepared(x, p), p, tdc_value_shape(x).rank - 3);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* All cameras go through the encoder as one batch. */
static tdc_value stacked(tdc_graph *graph, const params *p)
{
    size_t count = p->in_keys.count;
    const char **keys = tdc_graph_alloc(graph, count, sizeof *keys);
    tdc_value *images = tdc_graph_alloc(graph, count, sizeof(tdc_value));
    if (!keys || !images) return NULL;
    qsort(memcpy(keys, p->in_keys.items, count * sizeof *keys), count, sizeof *keys, by_name);
    int outer = 0;
    for (size_t i = 0; i < count; i++) {
        tdc_value x = tdc_graph_get(graph, keys[i]).value;
        outer = tdc_value_shape(x).rank - 3;
        images[i] = tdc_unsqueeze(prepared(x, p), outer);
    }
    return embedded(tdc_concat(images, count, outer), p, outer);
}

tdc_value tdc_encode_cameras(tdc_graph *graph, const params *p, const char *out_key)
{
    size_t cameras = p->in_keys.count, count = p->stack_images ? 1 : cameras;
    tdc_value *embeddings = tdc_graph_alloc(graph, count, sizeof(tdc_value));
    tdc_value *images = tdc_graph_alloc(graph, cameras, sizeof(tdc_value));
    if (!embeddings || !images || !tdc_network_open(graph, &p->network, 1)) return NULL;
    for (size_t i = 0; i < cameras; i++) {
        images[i] = tdc_graph_get(graph, p->in_keys.items[i]).value;
        if (!p->stack_images) embeddings[i] = tdc_encode_image(images[i], p);
    }
    if (p->stack_images) *embeddings = stacked(graph, p);

    for (size_t i = 0; p->del_keys && i < cameras; i++) tdc_graph_drop(graph, p->in_keys.items[i]);
    for (size_t i = 0; i < p->tensor_pixels_keys.count; i++)
        tdc_graph_put(graph, p->tensor_pixels_keys.items[i], images[i], TDC_OBSERVATION);
    bool numbered = p->resize_size ? count > 1 : !p->stack_images;
    for (size_t i = 0; i < count; i++) {
        const char *key = numbered ? tdc_graph_text(graph, "%s_%zu", out_key, i) : out_key;
        tdc_graph_put(graph, p->out_keys.count ? p->out_keys.items[i] : key, embeddings[i],
                      TDC_OBSERVATION);
    }
    return *embeddings;
}

/* As floats of the encoder's size, a replay buffer's images would take many times their memory. */
static tdc_status encode_stored(tdc_batch_call *call, const tdc_dict *batch, const params *p,
                                tdc_describe *describe, tdc_dict **out, tdc_error *err)
{
    if (tdc_batch_is_inverse(call)) return TDC_OK;
    int64_t most = p->network.max_batch > PORTION ? p->network.max_batch : PORTION;
    return tdc_describe_in_portions(call, batch, most, describe, out, err);
}

/* ---- R3MTransform ---- */

static const tdc_param r3m_table[] = {
    TDC_RESNET_PARAMS("r3m_vec"),
    {"requires_grad", TDC_PARAM_UNUSED, .help = "There are no gradients."},
};

static void r3m(tdc_graph *graph, const void *p)
{
    tdc_encode_cameras(graph, p, "r3m_vec");
}

static tdc_status r3m_stored(tdc_batch_call *call, const tdc_dict *batch, const void *p,
                             tdc_dict **out, tdc_error *err)
{
    return encode_stored(call, batch, p, r3m, out, err);
}

const tdc_transform tdc_r3m_transform = {
    .name = "R3MTransform",
    .summary = "Embed camera images with R3M's ResNet: scale, normalise, resize and encode.",
    TDC_PARAMS(params, r3m_table),
    .check = tdc_encoder_check,
    .forward = r3m,
    .rebatch = r3m_stored,
};

/* ---- VIPTransform ---- */

static const tdc_param vip_table[] = {TDC_RESNET_PARAMS("vip_vec")};

static void vip(tdc_graph *graph, const void *p)
{
    tdc_encode_cameras(graph, p, "vip_vec");
}

tdc_status tdc_vip_stored(tdc_batch_call *call, const tdc_dict *batch, const void *p,
                          tdc_dict **out, tdc_error *err)
{
    return encode_stored(call, batch, p, vip, out, err);
}

const tdc_transform tdc_vip_transform = {
    .name = "VIPTransform",
    .summary = "Embed camera images with VIP's ResNet: scale, normalise, resize and encode.",
    TDC_PARAMS(params, vip_table),
    .check = tdc_encoder_check,
    .forward = vip,
    .rebatch = tdc_vip_stored,
};

/* ---- VC1Transform ---- */

static const tdc_param vc1_table[] = {
    TDC_ENCODER_PARAMS("VC1_vec"),
    {TDC_PARAM(INT, params, resize_size), .number = 256,
     .help = "What an image's short side is resized to."},
    {TDC_PARAM(INT, params, size), .number = 224, .help = "The side of the square cut from that."},
};

static tdc_status check_vc1(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    TDC_TRY(tdc_encoder_check(p, err));
    if (p->resize_size >= p->size && p->resize_size <= MAX_SIDE) return TDC_OK;
    return TDC_BAD_CONFIG(err, "resize_size must be from size, which is %lld, to %d",
                          (long long)p->size, MAX_SIDE);
}

static void vc1(tdc_graph *graph, const void *p)
{
    tdc_encode_cameras(graph, p, "VC1_vec");
}

static tdc_status vc1_stored(tdc_batch_call *call, const tdc_dict *batch, const void *p,
                             tdc_dict **out, tdc_error *err)
{
    return encode_stored(call, batch, p, vc1, out, err);
}

const tdc_transform tdc_vc1_transform = {
    .name = "VC1Transform",
    .summary = "Embed camera images with VC-1's vision transformer: resize bicubically, crop, "
               "scale, normalise and encode.",
    TDC_PARAMS(params, vc1_table),
    .check = check_vc1,
    .forward = vc1,
    .rebatch = vc1_stored,
};
