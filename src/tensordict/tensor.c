#include "tensordict/tensor.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "kernels/backend.h"
#include "kernels/strides.h"

struct tdc_owner {
    atomic_size_t references;
    void (*deleter)(void *context); /* NULL if the data is in the owner's own block. */
    void *context;
};

tdc_label tdc_shape_label(const tdc_shape *shape)
{
    tdc_label label = {"["};
    size_t used = 1;
    for (int d = 0; d < shape->rank && d < TDC_MAX_RANK; d++)
        used += (size_t)snprintf(label.text + used, sizeof label.text - used, "%s%" PRId64,
                                 d ? ", " : "", shape->dims[d]);
    label.text[used] = ']';
    return label;
}

tdc_label tdc_label_of(const char *format, ...)
{
    tdc_label label;
    va_list args;
    va_start(args, format);
    tdc_vformat(label.text, sizeof label.text, format, args);
    va_end(args);
    return label;
}

tdc_label tdc_device_label(tdc_device device)
{
    return device.kind == TDC_CUDA ? tdc_label_of("cuda:%d", device.index) : (tdc_label){"cpu"};
}

tdc_label tdc_type_label(tdc_dtype dtype, const tdc_shape *shape)
{
    return tdc_label_of("%s%s", tdc_dtype_name(dtype), tdc_shape_label(shape).text);
}

tdc_status tdc_shape_rebatch(const tdc_shape *shape, int rank, const tdc_shape *batch_size,
                             tdc_shape *out, tdc_error *err)
{
    tdc_shape rest = tdc_shape_part(shape, rank, shape->rank - rank);
    if (tdc_shape_join(batch_size, &rest, out)) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_LAYOUT, "the batch size %s and then %s make more than %d dims",
                    tdc_shape_label(batch_size).text, tdc_shape_label(&rest).text, TDC_MAX_RANK);
}

void tdc_tensor_refresh(tdc_tensor *tensor)
{
    tensor->numel = tdc_shape_numel(&tensor->shape);
    tensor->contiguous = tdc_strides_are_dense(&tensor->shape, 1, tensor->strides);
}

bool tdc_tensor_same_layout(const tdc_tensor *a, const tdc_tensor *b)
{
    return a->dtype == b->dtype && tdc_device_equal(a->device, b->device) &&
           tdc_shape_equal(&a->shape, &b->shape) &&
           memcmp(a->strides, b->strides, (size_t)a->shape.rank * sizeof *a->strides) == 0;
}

static bool is_dtype(tdc_dtype dtype)
{
    return dtype > TDC_NO_DTYPE && dtype < TDC_DTYPE_COUNT;
}

tdc_status tdc_type_check(tdc_dtype dtype, const tdc_shape *shape, tdc_error *err)
{
    if (!is_dtype(dtype))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "a tensor needs a dtype, such as TDC_F32");
    if (shape->rank < 0 || shape->rank > TDC_MAX_RANK)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "a tensor has at most %d dims, not %d", TDC_MAX_RANK,
                        shape->rank);
    if (!tdc_shape_fits(shape, tdc_dtype_size(dtype)))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "%s has a negative size or overflows in bytes",
                        tdc_type_label(dtype, shape).text);
    return TDC_OK;
}

static tdc_status check_strides(const tdc_memory *memory, tdc_error *err)
{
    if (memory->strides.rank != memory->shape.rank)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "%d strides were given for the shape %s",
                        memory->strides.rank, tdc_shape_label(&memory->shape).text);
    int64_t extent = 0, stride, span;
    for (int d = 0; d < memory->shape.rank; d++)
        if (__builtin_mul_overflow(memory->strides.dims[d], tdc_dtype_size(memory->dtype),
                                   &stride) ||
            __builtin_mul_overflow(
                stride, stride < 0 ? -memory->shape.dims[d] : memory->shape.dims[d], &span) ||
            __builtin_add_overflow(extent, span, &extent))
            return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the strides %s overflow in bytes",
                            tdc_shape_label(&memory->strides).text);
    return TDC_OK;
}

/* In pieces, because GCC clears a struct this large with `rep stos`, which alone takes longer than
 * wrapping does. Pieces that follow the fields would make unaligned stores, which can be as slow.
 */
static void clear(tdc_tensor *tensor)
{
    const size_t piece = 64;
    memset(tensor, 0, piece);
    memset((char *)tensor + piece, 0, piece);
    memset((char *)tensor + 2 * piece, 0, sizeof *tensor - 2 * piece);
}

/* Fill a cleared tensor with contiguous host memory. Wrapping is on some callers' hot path, so this
 * is tdc_type_check, tdc_strides_dense and tdc_shape_numel in one pass. */
static inline bool describe(tdc_tensor *tensor, void *data, tdc_dtype dtype, const tdc_shape *shape)
{
    int32_t rank = shape->rank;
    if (!is_dtype(dtype) || rank < 0 || rank > TDC_MAX_RANK) return false;
    int64_t stride = 1, bytes;
    bool empty = false;
    for (int d = rank - 1; d >= 0; d--) {
        int64_t size = tensor->shape.dims[d] = shape->dims[d];
        tensor->strides[d] = stride;
        empty |= size == 0;
        if (size < 0 || (size && __builtin_mul_overflow(stride, size, &stride))) return false;
    }
    tensor->data = data;
    tensor->dtype = dtype;
    tensor->contiguous = true;
    tensor->numel = empty ? 0 : stride;
    tensor->shape.rank = rank;
    return !__builtin_mul_overflow(stride, tdc_dtype_size(dtype), &bytes);
}

__attribute__((always_inline)) static inline tdc_status
borrow(tdc_tensor *tensor, void *data, tdc_dtype dtype, const tdc_shape *shape, tdc_error *err)
{
    clear(tensor);
    if (!describe(tensor, data, dtype, shape)) return tdc_type_check(dtype, shape, err);
    if (data || !tensor->numel) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the data of %s is NULL",
                    tdc_type_label(dtype, shape).text);
}

tdc_status tdc_tensor_borrow(tdc_tensor *tensor, void *data, tdc_dtype dtype,
                             const tdc_shape *shape, tdc_error *err)
{
    return borrow(tensor, data, dtype, shape, err);
}

tdc_status tdc_tensor_wrap(tdc_tensor *tensor, const tdc_memory *memory, tdc_error *err)
{
    TDC_TRY(borrow(tensor, memory->data, memory->dtype, &memory->shape, err));
    tensor->device = memory->device;
    if (memory->strides.rank) {
        TDC_TRY(check_strides(memory, err));
        memcpy(tensor->strides, memory->strides.dims, sizeof tensor->strides);
        tdc_tensor_refresh(tensor);
    }
    if (!memory->deleter) return TDC_OK;
    tensor->owner = malloc(sizeof *tensor->owner);
    if (!tensor->owner) return TDC_NO_MEMORY(err);
    *tensor->owner = (struct tdc_owner){1, memory->deleter, memory->context};
    return TDC_OK;
}

void tdc_tensor_unwrap(tdc_tensor *tensor)
{
    free(tensor->owner);
    *tensor = (tdc_tensor){0};
}

static tdc_status make_zeros(tdc_tensor *tensor, tdc_dtype dtype, tdc_shape shape,
                             tdc_device device, bool pinned, tdc_error *err)
{
    *tensor = (tdc_tensor){0};
    const tdc_backend *backend;
    void *data;
    TDC_TRY(tdc_type_check(dtype, &shape, err));
    TDC_TRY(tdc_backend_for(device, &backend, err));
    size_t bytes = (size_t)(tdc_shape_numel(&shape) * tdc_dtype_size(dtype));
    TDC_TRY((pinned ? backend->pin : backend->alloc)(device, bytes ? bytes : 1, &data, err));
    tdc_memory memory = {data,
                         dtype,
                         shape,
                         .device = pinned ? (tdc_device){0} : device,
                         pinned ? backend->unpin : backend->free,
                         data};
    tdc_status status = tdc_tensor_wrap(tensor, &memory, err);
    if (status != TDC_OK) memory.deleter(data);
    return status;
}

tdc_status tdc_tensor_zeros(tdc_tensor *tensor, tdc_dtype dtype, tdc_shape shape, tdc_device device,
                            tdc_error *err)
{
    return make_zeros(tensor, dtype, shape, device, false, err);
}

tdc_status tdc_tensor_pinned(tdc_tensor *tensor, tdc_dtype dtype, tdc_shape shape, tdc_device gpu,
                             tdc_error *err)
{
    return make_zeros(tensor, dtype, shape, gpu, true, err);
}

/* One block holds the owner and, at the next aligned address, the data. */
tdc_status tdc_tensor_uninitialised(tdc_tensor *tensor, tdc_dtype dtype, tdc_shape shape,
                                    tdc_error *err)
{
    enum { LINE = 64, HUGE_PAGE = 2 << 20 };
    clear(tensor);
    TDC_TRY(tdc_type_check(dtype, &shape, err));
    size_t bytes = (size_t)(tdc_shape_numel(&shape) * tdc_dtype_size(dtype));
    size_t alignment = bytes < 2 * HUGE_PAGE ? LINE : HUGE_PAGE;
    bytes += -bytes & (alignment - 1);
    struct tdc_owner *owner = malloc(sizeof *owner + alignment + bytes);
    if (!owner) return TDC_NO_MEMORY(err);
    *owner = (struct tdc_owner){1};
    char *data = (char *)(owner + 1) + (-(uintptr_t)(owner + 1) & (alignment - 1));
    /* Faulting in small pages would cost more than filling them does. */
    if (alignment == HUGE_PAGE) madvise(data, bytes, MADV_HUGEPAGE);
    describe(tensor, data, dtype, &shape);
    tensor->owner = owner;
    return TDC_OK;
}

tdc_status tdc_tensor_to_fill(tdc_tensor *tensor, tdc_dtype dtype, tdc_shape shape,
                              tdc_device device, tdc_error *err)
{
    if (tdc_device_equal(device, (tdc_device){0}))
        return tdc_tensor_uninitialised(tensor, dtype, shape, err);
    return tdc_tensor_zeros(tensor, dtype, shape, device, err);
}

tdc_tensor tdc_tensor_retain(const tdc_tensor *tensor)
{
    if (tensor->owner) atomic_fetch_add(&tensor->owner->references, 1);
    return *tensor;
}

bool tdc_tensor_is_sole_owner(const tdc_tensor *tensor)
{
    return tensor->owner && atomic_load(&tensor->owner->references) == 1;
}

void tdc_tensor_release(tdc_tensor *tensor)
{
    if (!tensor) return;
    struct tdc_owner *owner = tensor->owner;
    clear(tensor);
    if (!owner || atomic_fetch_sub(&owner->references, 1) > 1) return;
    if (owner->deleter) owner->deleter(owner->context);
    free(owner);
}

tdc_tensor tdc_tensor_narrow(const tdc_tensor *tensor, int dim, int64_t start, int64_t size)
{
    tdc_tensor view = *tensor;
    view.shape.dims[dim] = size;
    tdc_tensor_refresh(&view);
    if (view.numel)
        view.data = (char *)view.data + start * view.strides[dim] * tdc_dtype_size(view.dtype);
    return view;
}

void tdc_tensor_set_dense_shape(tdc_tensor *tensor, tdc_shape shape)
{
    tensor->shape = shape;
    tdc_strides_dense(&shape, 1, tensor->strides);
}

void tdc_tensor_drop_dims(tdc_tensor *tensor, int first, int count)
{
    tensor->shape.rank -= count;
    for (int d = first; d < tensor->shape.rank; d++) {
        tensor->shape.dims[d] = tensor->shape.dims[d + count];
        tensor->strides[d] = tensor->strides[d + count];
    }
    tdc_tensor_refresh(tensor);
}

tdc_status tdc_tensor_select(const tdc_tensor *tensor, int dim, int64_t index, tdc_tensor *view,
                             tdc_error *err)
{
    if (dim < 0 || dim >= tensor->shape.rank || index < 0 || index >= tensor->shape.dims[dim])
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the shape %s has no index %" PRId64 " along dim %d",
                        tdc_shape_label(&tensor->shape).text, index, dim);
    tdc_tensor entry = tdc_tensor_narrow(tensor, dim, index, 1);
    tdc_tensor_drop_dims(&entry, dim, 1);
    *view = tdc_tensor_retain(&entry);
    return TDC_OK;
}
