#include "network/runtime.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define SETTING "TDCHAIN_ONNXRUNTIME"

static tdc_status open_library(void **library, tdc_error *err)
{
    /* Microsoft's builds report to it over the network, and nothing else stops that altogether.
     * A value that the user has set stands. */
    if (setenv("ORT_DISABLE_TELEMETRY", "1", false))
        return TDC_FAIL(err, TDC_ERR_NOMEM, "out of memory");
    const char *chosen = secure_getenv(SETTING);
    if (chosen && *chosen) {
        *library = dlopen(chosen, RTLD_NOW);
        if (*library) return TDC_OK;
        return TDC_FAIL(err, TDC_ERR_IO,
                        "cannot load ONNX Runtime from the file that " SETTING " names: %s",
                        dlerror());
    }
    *library = dlopen("libonnxruntime.so.1", RTLD_NOW);
    if (*library) return TDC_OK;
    tdc_error first;
    tdc_error_set(&first, TDC_ERR_IO, "%s", dlerror());
    *library = dlopen("libonnxruntime.so", RTLD_NOW); /* Not every distribution keeps that name. */
    if (*library) return TDC_OK;
    return TDC_FAIL(
        err, TDC_ERR_IO,
        "it needs ONNX Runtime (%.400s). For Python, \"pip install onnxruntime\". Otherwise "
        "install that wheel, conda-forge's onnxruntime-cpp or your system's package, and "
        "set " SETTING " to its libonnxruntime.so file, unless the loader finds it",
        first.message);
}

tdc_status tdc_ort_load(tdc_ort *ort, tdc_error *err)
{
    void *library;
    TDC_TRY(open_library(&library, err));
    const tdc_ort_base *(*get_base)(void);
    *(void **)&get_base = dlsym(library, "OrtGetApiBase");
    if (!get_base) return TDC_FAIL(err, TDC_ERR_IO, "this is not ONNX Runtime: %s", dlerror());

    /* Asked for a table that it does not have, it would print. */
    ort->release = get_base()->release();
    bool old =
        !strncmp(ort->release, "1.", 2) && strtol(ort->release + 2, NULL, 10) < TDC_ORT_VERSION;
    void (*const *table)(void) = old ? NULL : get_base()->table(TDC_ORT_VERSION);
    if (!table)
        return TDC_FAIL(err, TDC_ERR_IO, "it needs ONNX Runtime 1.%d or later, not %s",
                        TDC_ORT_VERSION, ort->release);
#define TAKE(place, name, ...) memcpy(&ort->name, &table[place], sizeof *table);
    TDC_ORT_FUNCTIONS(TAKE)
    return TDC_OK;
}

tdc_status tdc_ort_check(const tdc_ort *ort, OrtStatus *result, tdc_status failure, tdc_error *err)
{
    if (!result) return TDC_OK;
    tdc_error_set(err, failure, "ONNX Runtime says: %s", ort->GetErrorMessage(result));
    ort->ReleaseStatus(result);
    for (char *c = err ? err->message : NULL; c && (c = strchr(c, '\n'));) *c = c[1] ? ' ' : '\0';
    return failure;
}
