/* What the library's own code may do to a tensor. */
#ifndef TDC_TENSORDICT_TENSOR_H
#define TDC_TENSORDICT_TENSOR_H

#include "tdchain/tensor.h"

/* Bring `numel` and `contiguous` up to date after an edit of the shape or the strides. */
void tdc_tensor_refresh(tdc_tensor *tensor);

/* Release the only reference to a tensor that was just wrapped, without calling its deleter. */
void tdc_tensor_unwrap(tdc_tensor *tensor);

/* Whether `tensor` holds the only reference to its memory. */
bool tdc_tensor_is_sole_owner(const tdc_tensor *tensor);

/* Whether the two differ in nothing but their memory. */
bool tdc_tensor_same_layout(const tdc_tensor *a, const tdc_tensor *b);

/* Such as "float32[64, 3]". */
tdc_label tdc_type_label(tdc_dtype dtype, const tdc_shape *shape);

/* printf into a label, in the C locale. */
tdc_label tdc_label_of(const char *format, ...) TDC_PRINTF(1, 2);

/* Refuse a dtype and shape that no tensor can have. */
TDC_NODISCARD tdc_status tdc_type_check(tdc_dtype dtype, const tdc_shape *shape, tdc_error *err);

/* `shape` with `batch_size` in place of its first `rank` dims. */
TDC_NODISCARD tdc_status tdc_shape_rebatch(const tdc_shape *shape, int rank,
                                           const tdc_shape *batch_size, tdc_shape *out,
                                           tdc_error *err);

/* The same values, contiguous, on `device` and of `dtype`: a reference if they already are. */
TDC_NODISCARD tdc_status tdc_tensor_dense(const tdc_tensor *tensor, tdc_dtype dtype,
                                          tdc_device device, tdc_tensor *out, tdc_error *err);

/* Likewise on the host. */
TDC_NODISCARD tdc_status tdc_tensor_on_host(const tdc_tensor *tensor, tdc_dtype dtype,
                                            tdc_tensor *out, tdc_error *err);

/* Pass `status` on, having released the half-made `tensor` after a failure. */
static inline tdc_status tdc_tensor_settle(tdc_status status, tdc_tensor *tensor)
{
    if (status != TDC_OK) tdc_tensor_release(tensor);
    return status;
}

/* `size` entries along `dim` from `start` on, which are in range. It takes no reference. */
tdc_tensor tdc_tensor_narrow(const tdc_tensor *tensor, int dim, int64_t start, int64_t size);

/* Give a contiguous tensor another shape of as many elements. */
void tdc_tensor_set_dense_shape(tdc_tensor *tensor, tdc_shape shape);

/* Make a contiguous host tensor whose every element the caller is about to write. */
TDC_NODISCARD tdc_status tdc_tensor_uninitialised(tdc_tensor *tensor, tdc_dtype dtype,
                                                  tdc_shape shape, tdc_error *err);

/* Likewise on any device. */
TDC_NODISCARD tdc_status tdc_tensor_to_fill(tdc_tensor *tensor, tdc_dtype dtype, tdc_shape shape,
                                            tdc_device device, tdc_error *err);

/* Make a zeroed host tensor that is page-locked, so that `gpu` can read and write it. */
TDC_NODISCARD tdc_status tdc_tensor_pinned(tdc_tensor *tensor, tdc_dtype dtype, tdc_shape shape,
                                           tdc_device gpu, tdc_error *err);

/* Keep only index zero of `count` dims from `first` on, and take them out. */
void tdc_tensor_drop_dims(tdc_tensor *tensor, int first, int count);

/* Refuse a device tensor for `work`, such as "the writer", that only the host does. */
TDC_NODISCARD tdc_status tdc_tensor_check_host(const tdc_tensor *tensor, const char *work,
                                               tdc_error *err);

/* Refuse to write values of the shape `given` to a part of `tensor` that has the shape `wanted` if
 * the two differ, or if its elements share memory as an expanded view's do. */
TDC_NODISCARD tdc_status tdc_tensor_check_write(const tdc_tensor *tensor, const tdc_shape *wanted,
                                                const tdc_shape *given, tdc_error *err);

/* One element of a host array of any alignment. */
double tdc_element_read(tdc_dtype dtype, const void *data, int64_t index);
void tdc_element_write(tdc_dtype dtype, void *data, int64_t index, double value);

#endif
