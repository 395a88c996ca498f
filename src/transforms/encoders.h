/* What R3MTransform, VIPTransform and VC1Transform share with VIPRewardTransform. */
#ifndef TDC_TRANSFORMS_ENCODERS_H
#define TDC_TRANSFORMS_ENCODERS_H

#include "transforms/network.h"

typedef struct tdc_encoder_params {
    tdc_network_params network;
    tdc_keys in_keys, out_keys, tensor_pixels_keys;
    int64_t size;
    int64_t resize_size; /* VC-1's alone. */
    bool stack_images, del_keys;
    tdc_array mean, std;
} tdc_encoder_params;

#define TDC_ENCODER_PARAMS(out_key)                                                                \
    TDC_NETWORK_PARAMS(.required = true, .help = "The encoder's ONNX file."),                      \
        {"model_name", TDC_PARAM_UNUSED, .help = "The file decides."},                             \
        {TDC_PARAM(KEYS, tdc_encoder_params, in_keys), .text = "pixels",                           \
         .help = "The cameras, each [..., H, W, 3]."},                                             \
        {TDC_PARAM(KEYS, tdc_encoder_params, out_keys),                                            \
         .otherwise = out_key ", or " out_key "_0 and so on", .help = "Keys for the embeddings."}, \
        {TDC_PARAM(BOOL, tdc_encoder_params, del_keys), .number = true,                            \
         .help = "Drop the in_keys."},                                                             \
        {TDC_PARAM(ARRAY, tdc_encoder_params, mean), .otherwise = "0.485, 0.456, 0.406",           \
         .help = "What is subtracted from each colour."},                                          \
    {                                                                                              \
        TDC_PARAM(ARRAY, tdc_encoder_params, std), .otherwise = "0.229, 0.224, 0.225",             \
                                                   .help = "What each is then divided by."         \
    }

#define TDC_RESNET_PARAMS(out_key)                                                                 \
    TDC_ENCODER_PARAMS(out_key),                                                                   \
        {TDC_PARAM(INT, tdc_encoder_params, size), .number = 244,                                  \
         .help = "The side that images are resized to."},                                          \
        {TDC_PARAM(BOOL, tdc_encoder_params, stack_images), .number = true,                        \
         .help = "Join the cameras' embeddings, in sorted order of their keys."},                  \
        {TDC_PARAM(KEYS, tdc_encoder_params, tensor_pixels_keys),                                  \
         .help = "Keys that keep the images as they came."},                                       \
        {"download", TDC_PARAM_UNUSED, .help = "The weights are in the file."},                    \
    {                                                                                              \
        "download_path", TDC_PARAM_UNUSED, .help = "Likewise."                                     \
    }

tdc_status tdc_encoder_check(const void *arguments, tdc_error *err);

/* The embedding of images [..., H, W, 3], which is [..., width]. */
tdc_value tdc_encode_image(tdc_value x, const tdc_encoder_params *p);

/* Put the embeddings of the cameras, under `out_key` by default, and return the first. */
tdc_value tdc_encode_cameras(tdc_graph *graph, const tdc_encoder_params *p, const char *out_key);

tdc_rebatch tdc_vip_stored;

#endif
