/* The part of ONNX Runtime's binary interface that we call. With it one build serves every release,
 * and needs no headers, which the wheel does not have. tests/networks/abi.c holds it to them. */
#ifndef TDC_NETWORK_ONNXRUNTIME_ABI_H
#define TDC_NETWORK_ONNXRUNTIME_ABI_H

#include <stddef.h>
#include <stdint.h>

/* The minor number of the oldest release that will do, which is also the version of its table. */
enum { TDC_ORT_VERSION = 18 };

enum {
    TDC_ORT_LOG_FATAL = 4,
    TDC_ORT_INVALID_PROTOBUF = 7,
    TDC_ORT_DEVICE_ALLOCATOR = 0,
    TDC_ORT_DEFAULT_MEMORY = 0,
};

/* A dtype of ours, its name there, and its number. */
#define TDC_ORT_DTYPES(X)                                                                          \
    X(TDC_F32, FLOAT, 1)                                                                           \
    X(TDC_U8, UINT8, 2)                                                                            \
    X(TDC_I8, INT8, 3)                                                                             \
    X(TDC_U16, UINT16, 4)                                                                          \
    X(TDC_I16, INT16, 5)                                                                           \
    X(TDC_I32, INT32, 6)                                                                           \
    X(TDC_I64, INT64, 7)                                                                           \
    X(TDC_BOOL, BOOL, 9)                                                                           \
    X(TDC_F16, FLOAT16, 10)                                                                        \
    X(TDC_F64, DOUBLE, 11)                                                                         \
    X(TDC_U32, UINT32, 12)                                                                         \
    X(TDC_U64, UINT64, 13)                                                                         \
    X(TDC_BF16, BFLOAT16, 16)

typedef struct OrtAllocator OrtAllocator;
typedef struct OrtCUDAProviderOptionsV2 OrtCUDAProviderOptionsV2;
typedef struct OrtEnv OrtEnv;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;

/* What OrtGetApiBase returns. The table is an array of function pointers that only ever grows. */
typedef struct tdc_ort_base {
    void (*const *(*table)(uint32_t version))(void);
    const char *(*release)(void);
} tdc_ort_base;

/* Each function's place in the table, its name, its result and its parameters. */
#define TDC_ORT_FUNCTIONS(X)                                                                       \
    X(1, GetErrorCode, unsigned, const OrtStatus *)                                                \
    X(2, GetErrorMessage, const char *, const OrtStatus *)                                         \
    X(3, CreateEnv, OrtStatus *, unsigned, const char *, OrtEnv **)                                \
    X(7, CreateSession, OrtStatus *, const OrtEnv *, const char *, const OrtSessionOptions *,      \
      OrtSession **)                                                                               \
    X(9, Run, OrtStatus *, OrtSession *, const OrtRunOptions *, const char *const *,               \
      const OrtValue *const *, size_t, const char *const *, size_t, OrtValue **)                   \
    X(10, CreateSessionOptions, OrtStatus *, OrtSessionOptions **)                                 \
    X(22, SetSessionLogSeverityLevel, OrtStatus *, OrtSessionOptions *, int)                       \
    X(24, SetIntraOpNumThreads, OrtStatus *, OrtSessionOptions *, int)                             \
    X(30, SessionGetInputCount, OrtStatus *, const OrtSession *, size_t *)                         \
    X(31, SessionGetOutputCount, OrtStatus *, const OrtSession *, size_t *)                        \
    X(33, SessionGetInputTypeInfo, OrtStatus *, const OrtSession *, size_t, OrtTypeInfo **)        \
    X(34, SessionGetOutputTypeInfo, OrtStatus *, const OrtSession *, size_t, OrtTypeInfo **)       \
    X(36, SessionGetInputName, OrtStatus *, const OrtSession *, size_t, OrtAllocator *, char **)   \
    X(37, SessionGetOutputName, OrtStatus *, const OrtSession *, size_t, OrtAllocator *, char **)  \
    X(49, CreateTensorWithDataAsOrtValue, OrtStatus *, const OrtMemoryInfo *, void *, size_t,      \
      const int64_t *, size_t, unsigned, OrtValue **)                                              \
    X(55, CastTypeInfoToTensorInfo, OrtStatus *, const OrtTypeInfo *,                              \
      const OrtTensorTypeAndShapeInfo **)                                                          \
    X(60, GetTensorElementType, OrtStatus *, const OrtTensorTypeAndShapeInfo *, unsigned *)        \
    X(61, GetDimensionsCount, OrtStatus *, const OrtTensorTypeAndShapeInfo *, size_t *)            \
    X(62, GetDimensions, OrtStatus *, const OrtTensorTypeAndShapeInfo *, int64_t *, size_t)        \
    X(66, GetTypeInfo, OrtStatus *, const OrtValue *, OrtTypeInfo **)                              \
    X(68, CreateMemoryInfo, OrtStatus *, const char *, int, int, int, OrtMemoryInfo **)            \
    X(76, AllocatorFree, OrtStatus *, OrtAllocator *, void *)                                      \
    X(78, GetAllocatorWithDefaultOptions, OrtStatus *, OrtAllocator **)                            \
    X(92, ReleaseEnv, void, OrtEnv *)                                                              \
    X(93, ReleaseStatus, void, OrtStatus *)                                                        \
    X(94, ReleaseMemoryInfo, void, OrtMemoryInfo *)                                                \
    X(95, ReleaseSession, void, OrtSession *)                                                      \
    X(96, ReleaseValue, void, OrtValue *)                                                          \
    X(98, ReleaseTypeInfo, void, OrtTypeInfo *)                                                    \
    X(100, ReleaseSessionOptions, void, OrtSessionOptions *)                                       \
    X(130, AddSessionConfigEntry, OrtStatus *, OrtSessionOptions *, const char *, const char *)    \
    X(204, SessionOptionsAppendExecutionProvider_CUDA_V2, OrtStatus *, OrtSessionOptions *,        \
      const OrtCUDAProviderOptionsV2 *)                                                            \
    X(205, CreateCUDAProviderOptions, OrtStatus *, OrtCUDAProviderOptionsV2 **)                    \
    X(206, UpdateCUDAProviderOptions, OrtStatus *, OrtCUDAProviderOptionsV2 *,                     \
      const char *const *, const char *const *, size_t)                                            \
    X(208, ReleaseCUDAProviderOptions, void, OrtCUDAProviderOptionsV2 *)                           \
    X(263, UpdateCUDAProviderOptionsWithValue, OrtStatus *, OrtCUDAProviderOptionsV2 *,            \
      const char *, void *)

#endif
