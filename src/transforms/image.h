/* How images lie: [..., C, H, W] as in TorchRL, unless a transform is told otherwise. */
#ifndef TDC_TRANSFORMS_IMAGE_H
#define TDC_TRANSFORMS_IMAGE_H

#include "transforms/builtin.h"

#define TDC_CHANNELS_LAST_HELP "The image is [..., H, W, C], as in Gymnasium and OpenCV."

/* The dim of an image's rows, which that of its columns follows. Fails and returns -1 if `x` is no
 * image. */
int tdc_image_rows_dim(tdc_value x, bool channels_last);

/* What ToTensorImage, Resize and CenterCrop do, for transforms that are made of them. */
tdc_value tdc_image_to_tensor(tdc_value x, bool from_int);
tdc_value tdc_image_resize(tdc_value x, int64_t rows, int64_t columns, bool bicubic);
tdc_value tdc_image_centre(tdc_value x, int64_t size);

/* One axis of a bilinear resize, which leaves floats. */
tdc_value tdc_image_resize_dim(tdc_value x, int dim, int64_t size);

#endif
