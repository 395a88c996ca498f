/* ONNX Runtime, loaded when a chain first needs it. */
#ifndef TDC_NETWORK_RUNTIME_H
#define TDC_NETWORK_RUNTIME_H

#include "network/onnxruntime_abi.h"
#include "tdchain/base.h"

typedef struct tdc_ort {
    const char *release;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it makes a declaration. */
#define TDC_ORT_FIELD(place, name, result, ...) result (*name)(__VA_ARGS__);
    TDC_ORT_FUNCTIONS(TDC_ORT_FIELD)
} tdc_ort;

/* The library stays loaded, so there is nothing to close. Fails with TDC_ERR_IO. */
TDC_NODISCARD tdc_status tdc_ort_load(tdc_ort *ort, tdc_error *err);

/* Consume the result of a call. If it failed, yield `failure` with its message on one line. */
TDC_NODISCARD tdc_status tdc_ort_check(const tdc_ort *ort, OrtStatus *result, tdc_status failure,
                                       tdc_error *err);

#endif
