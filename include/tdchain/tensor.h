/** Tensors: typed, strided views of host or device memory. */
#ifndef TDCHAIN_TENSOR_H
#define TDCHAIN_TENSOR_H

#include "tdchain/base.h"

TDC_BEGIN_DECLS

/** Zero is no dtype, so that a forgotten field is an error. A bool is one byte, 0 or 1. */
typedef enum tdc_dtype {
    TDC_NO_DTYPE = 0,
    TDC_BOOL = 1,
    TDC_U8 = 2,
    TDC_I8 = 3,
    TDC_U16 = 4,
    TDC_I16 = 5,
    TDC_U32 = 6,
    TDC_I32 = 7,
    TDC_U64 = 8,
    TDC_I64 = 9,
    TDC_F16 = 10,
    TDC_BF16 = 11,
    TDC_F32 = 12,
    TDC_F64 = 13,
    TDC_DTYPE_COUNT = 14,
} tdc_dtype;

/** Bytes in one element. */
static inline int64_t tdc_dtype_size(tdc_dtype dtype)
{
    static const uint8_t sizes[TDC_DTYPE_COUNT] = {0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
    return sizes[dtype];
}

static inline bool tdc_dtype_is_float(tdc_dtype dtype)
{
    return dtype >= TDC_F16;
}

/** PyTorch's name without the module, such as "float32". */
TDC_API const char *tdc_dtype_name(tdc_dtype dtype);

/** The dtype called `name`, which may start with "torch.", or TDC_NO_DTYPE. */
TDC_API tdc_dtype tdc_dtype_from_name(const char *name);

/** The dtype that holds both, by PyTorch's rules. */
TDC_API tdc_dtype tdc_dtype_promote(tdc_dtype a, tdc_dtype b);

typedef enum tdc_device_kind { TDC_CPU = 0, TDC_CUDA = 1 } tdc_device_kind;

/** Where memory lives. All zeros is the CPU. */
typedef struct tdc_device {
    tdc_device_kind kind;
    int32_t index;
} tdc_device;

static inline bool tdc_device_equal(tdc_device a, tdc_device b)
{
    return a.kind == b.kind && a.index == b.index;
}

/** Succeeds if this build on this machine can use `device`, and otherwise says why it cannot. */
TDC_API TDC_NODISCARD tdc_status tdc_device_check(tdc_device device, tdc_error *err);

/** Wait for the work queued on `stream` (a cudaStream_t; NULL is the default one). */
TDC_API TDC_NODISCARD tdc_status tdc_device_wait(tdc_device device, void *stream, tdc_error *err);

/** Sizes or strides, by value. All zeros is the shape of a scalar. */
typedef struct tdc_shape {
    int32_t rank;
    int64_t dims[TDC_MAX_RANK];
} tdc_shape;

/** A shape from one or more sizes: `TDC_SHAPE(num_envs, 84, 84)`. */
#ifdef __cplusplus
extern "C++" template <typename... Sizes> constexpr tdc_shape tdc_shape_of(Sizes... sizes)
{
    return {sizeof...(sizes), {static_cast<int64_t>(sizes)...}};
}
#define TDC_SHAPE(...) tdc_shape_of(__VA_ARGS__)
#else
#define TDC_SHAPE(...)                                                                             \
    ((tdc_shape){(int32_t)TDC_COUNTOF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#endif

static inline int64_t tdc_shape_numel(const tdc_shape *shape)
{
    int64_t numel = 1;
    for (int d = 0; d < shape->rank; d++) numel *= shape->dims[d];
    return numel;
}

/** Whether the leading dims of `shape` are those of `prefix`. */
static inline bool tdc_shape_starts_with(const tdc_shape *shape, const tdc_shape *prefix)
{
    if (shape->rank < prefix->rank) return false;
    for (int d = 0; d < prefix->rank; d++)
        if (shape->dims[d] != prefix->dims[d]) return false;
    return true;
}

static inline bool tdc_shape_equal(const tdc_shape *a, const tdc_shape *b)
{
    return a->rank == b->rank && tdc_shape_starts_with(a, b);
}

/** A short text by value, made for printf: `printf("%s", tdc_shape_label(&shape).text)`. */
typedef struct tdc_label {
    char text[200];
} tdc_label;

/** Such as "[64, 3]". */
TDC_API tdc_label tdc_shape_label(const tdc_shape *shape);

/** "cpu", or such as "cuda:0". */
TDC_API tdc_label tdc_device_label(tdc_device device);

/** A tensor is a plain value: read its fields directly, and change none but `data`.
 *
 * One that was wrapped with a deleter, or allocated, holds a counted reference to its memory. Each
 * function that fills a tensor hands the caller one reference, to be given up with
 * tdc_tensor_release. Counting is thread-safe. */
typedef struct tdc_tensor {
    void *data; /**< The element at index zero. */
    tdc_dtype dtype;
    tdc_device device;
    bool contiguous; /**< Dense and row-major. */
    int64_t numel;
    tdc_shape shape;
    int64_t strides[TDC_MAX_RANK]; /**< In elements; may be zero or negative. */
    struct tdc_owner *owner;       /**< NULL when the memory is borrowed. */
} tdc_tensor;

static inline bool tdc_tensor_is_cuda(const tdc_tensor *tensor)
{
    return tensor->device.kind == TDC_CUDA;
}

/** The size of the elements themselves, without the gaps that strides may leave. */
static inline size_t tdc_tensor_size_bytes(const tdc_tensor *tensor)
{
    return (size_t)(tensor->numel * tdc_dtype_size(tensor->dtype));
}

/** The data if `tensor` is there, contiguous and of `dtype`; otherwise NULL. */
static inline void *tdc_tensor_data(const tdc_tensor *tensor, tdc_dtype dtype)
{
    return tensor && tensor->dtype == dtype && tensor->contiguous ? tensor->data : NULL;
}

#define tdc_tensor_bool(tensor) ((bool *)tdc_tensor_data(tensor, TDC_BOOL))
#define tdc_tensor_u8(tensor) ((uint8_t *)tdc_tensor_data(tensor, TDC_U8))
#define tdc_tensor_i32(tensor) ((int32_t *)tdc_tensor_data(tensor, TDC_I32))
#define tdc_tensor_i64(tensor) ((int64_t *)tdc_tensor_data(tensor, TDC_I64))
#define tdc_tensor_f32(tensor) ((float *)tdc_tensor_data(tensor, TDC_F32))
#define tdc_tensor_f64(tensor) ((double *)tdc_tensor_data(tensor, TDC_F64))

/** Memory that already exists. Fields left out take their defaults. */
typedef struct tdc_memory {
    void *data;
    tdc_dtype dtype;
    tdc_shape shape;
    tdc_shape strides; /**< In elements. Default: contiguous. */
    tdc_device device; /**< Default: the CPU. */
    /** Called once, with `context`, when the last reference is released. Default: the memory is
     * borrowed, and must outlive every use of the tensor. */
    void (*deleter)(void *context);
    void *context;
} tdc_memory;

/** Make a tensor over `memory` without copying. It allocates only when there is a deleter.
 *
 * Fails with TDC_ERR_ARGUMENT for a negative size, or an extent in bytes that overflows. After a
 * failure the deleter has not been called and the memory is still the caller's. */
TDC_API TDC_NODISCARD tdc_status tdc_tensor_wrap(tdc_tensor *tensor, const tdc_memory *memory,
                                                 tdc_error *err);

/** tdc_tensor_wrap for contiguous host memory that is borrowed. It is the quicker call where the
 * arguments change, as there is no tdc_memory to fill. */
TDC_API TDC_NODISCARD tdc_status tdc_tensor_borrow(tdc_tensor *tensor, void *data, tdc_dtype dtype,
                                                   const tdc_shape *shape, tdc_error *err);

/** Make a contiguous tensor of zeros on `device`, aligned to 64 bytes. */
TDC_API TDC_NODISCARD tdc_status tdc_tensor_zeros(tdc_tensor *tensor, tdc_dtype dtype,
                                                  tdc_shape shape, tdc_device device,
                                                  tdc_error *err);

/** Another reference to the same memory. */
TDC_API tdc_tensor tdc_tensor_retain(const tdc_tensor *tensor);

/** Give up the reference and zero `tensor`. Does nothing to NULL or to a zeroed tensor. */
TDC_API void tdc_tensor_release(tdc_tensor *tensor);

/** Make a view of `tensor` at `index` along `dim`, which the view does not have. */
TDC_API TDC_NODISCARD tdc_status tdc_tensor_select(const tdc_tensor *tensor, int dim, int64_t index,
                                                   tdc_tensor *view, tdc_error *err);

/** Copy the elements of `from` into `to`, casting them to its dtype.
 *
 * The shapes must be equal and the memory must not overlap; strides and devices may differ. The
 * copy is complete on return, and sees whatever was queued on the default stream. */
TDC_API TDC_NODISCARD tdc_status tdc_tensor_copy(const tdc_tensor *to, const tdc_tensor *from,
                                                 tdc_error *err);

/** Make a contiguous copy of `tensor` on `device`. */
TDC_API TDC_NODISCARD tdc_status tdc_tensor_clone(const tdc_tensor *tensor, tdc_device device,
                                                  tdc_tensor *copy, tdc_error *err);

/** tdc_tensor_clone into another dtype. */
TDC_API TDC_NODISCARD tdc_status tdc_tensor_cast(const tdc_tensor *tensor, tdc_dtype dtype,
                                                 tdc_device device, tdc_tensor *copy,
                                                 tdc_error *err);

TDC_END_DECLS

#endif
