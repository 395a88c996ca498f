/* Copies between any two tensors. Only contiguous bytes pass from one device to another. */
#include "kernels/backend.h"
#include "kernels/element.h"
#include "tensordict/on_device.h"

static tdc_status transfer(tdc_device device, void *to, const void *from, size_t bytes,
                           tdc_error *err)
{
    const tdc_backend *backend;
    TDC_TRY(tdc_backend_for(device, &backend, err));
    return backend->copy(device, to, from, bytes, err);
}

/* Packed where it is, and cast or spread out where it goes. */
static tdc_status copy_across(const tdc_tensor *to, const tdc_tensor *from, tdc_error *err)
{
    tdc_tensor between;
    TDC_TRY(tdc_tensor_clone(from, from->contiguous ? to->device : from->device, &between, err));
    tdc_status status = tdc_tensor_copy(to, &between, err);
    tdc_tensor_release(&between);
    return status;
}

tdc_status tdc_tensor_copy(const tdc_tensor *to, const tdc_tensor *from, tdc_error *err)
{
    TDC_TRY(tdc_tensor_check_write(to, &to->shape, &from->shape, err));
    if (to->numel == 0) return TDC_OK;
    if (to->contiguous && from->contiguous && to->dtype == from->dtype)
        return transfer(tdc_tensor_is_cuda(to) ? to->device : from->device, to->data, from->data,
                        tdc_tensor_size_bytes(to), err);
    if (!tdc_tensor_is_cuda(to) && !tdc_tensor_is_cuda(from)) return tdc_host_copy(to, from, err);
    if (!tdc_device_equal(to->device, from->device)) return copy_across(to, from, err);
    return tdc_device_copy_rows(to, NULL, from, NULL, 1, to->numel, err);
}

tdc_status tdc_tensor_cast(const tdc_tensor *tensor, tdc_dtype dtype, tdc_device device,
                           tdc_tensor *copy, tdc_error *err)
{
    TDC_TRY(tdc_tensor_to_fill(copy, dtype, tensor->shape, device, err));
    return tdc_tensor_settle(tdc_tensor_copy(copy, tensor, err), copy);
}

tdc_status tdc_tensor_clone(const tdc_tensor *tensor, tdc_device device, tdc_tensor *copy,
                            tdc_error *err)
{
    return tdc_tensor_cast(tensor, tensor->dtype, device, copy, err);
}

tdc_status tdc_tensor_dense(const tdc_tensor *tensor, tdc_dtype dtype, tdc_device device,
                            tdc_tensor *out, tdc_error *err)
{
    if (!tdc_device_equal(tensor->device, device) || tensor->dtype != dtype || !tensor->contiguous)
        return tdc_tensor_cast(tensor, dtype, device, out, err);
    *out = tdc_tensor_retain(tensor);
    return TDC_OK;
}

tdc_status tdc_tensor_on_host(const tdc_tensor *tensor, tdc_dtype dtype, tdc_tensor *out,
                              tdc_error *err)
{
    return tdc_tensor_dense(tensor, dtype, (tdc_device){0}, out, err);
}

tdc_status tdc_tensor_check_host(const tdc_tensor *tensor, const char *work, tdc_error *err)
{
    if (!tdc_tensor_is_cuda(tensor)) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_DEVICE,
                    "%s needs host memory, but the tensor is on %s; copy it to the CPU first", work,
                    tdc_device_label(tensor->device).text);
}

tdc_status tdc_tensor_check_write(const tdc_tensor *tensor, const tdc_shape *wanted,
                                  const tdc_shape *given, tdc_error *err)
{
    if (!tdc_shape_equal(wanted, given))
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "cannot copy the shape %s into the shape %s",
                        tdc_shape_label(given).text, tdc_shape_label(wanted).text);
    for (int d = 0; d < tensor->shape.rank && tensor->numel; d++)
        if (tensor->strides[d] == 0 && tensor->shape.dims[d] > 1)
            return TDC_FAIL(err, TDC_ERR_LAYOUT,
                            "cannot write to a view that is expanded along dim %d; clone it first",
                            d);
    return TDC_OK;
}

#define READ(name, dtype, storage, unused)                                                         \
    case dtype: {                                                                                  \
        storage x;                                                                                 \
        memcpy(&x, (const char *)data + index * (int64_t)sizeof x, sizeof x);                      \
        return TDC_CAST(f64, name, x);                                                             \
    }

double tdc_element_read(tdc_dtype dtype, const void *data, int64_t index)
{
    switch (dtype) {
        TDC_DTYPES(READ, )
    default: return 0;
    }
}

#define WRITE(name, dtype, storage, unused)                                                        \
    case dtype: {                                                                                  \
        storage x = TDC_CAST(name, f64, value);                                                    \
        memcpy((char *)data + index * (int64_t)sizeof x, &x, sizeof x);                            \
        break;                                                                                     \
    }

void tdc_element_write(tdc_dtype dtype, void *data, int64_t index, double value)
{
    switch (dtype) {
        TDC_DTYPES(WRITE, )
    default: break;
    }
}
