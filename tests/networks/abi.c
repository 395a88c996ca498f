/* Compiles only if our declarations of ONNX Runtime agree with its header. */
#include <onnxruntime_c_api.h>

#include "network/onnxruntime_abi.h"

#define SAME_FUNCTION(place, name, result, ...)                                                    \
    _Static_assert(offsetof(OrtApi, name) == (place) * sizeof(void (*)(void)), "place of " #name); \
    _Static_assert(_Generic(((OrtApi *)0)->name, result(*)(__VA_ARGS__) : 1, default : 0),         \
                   "type of " #name);
TDC_ORT_FUNCTIONS(SAME_FUNCTION)

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #theirs);
#define SAME_DTYPE(dtype, name, number) SAME(number, ONNX_TENSOR_ELEMENT_DATA_TYPE_##name)
TDC_ORT_DTYPES(SAME_DTYPE)

SAME(TDC_ORT_LOG_FATAL, ORT_LOGGING_LEVEL_FATAL)
SAME(TDC_ORT_INVALID_PROTOBUF, ORT_INVALID_PROTOBUF)
SAME(TDC_ORT_DEVICE_ALLOCATOR, OrtDeviceAllocator)
SAME(TDC_ORT_DEFAULT_MEMORY, OrtMemTypeDefault)
SAME(offsetof(tdc_ort_base, table), offsetof(OrtApiBase, GetApi))
SAME(offsetof(tdc_ort_base, release), offsetof(OrtApiBase, GetVersionString))
