/* An ONNX file, ready to run on one device. */
#ifndef TDC_NETWORK_MODEL_H
#define TDC_NETWORK_MODEL_H

#include <sys/types.h>

#include "base/arena.h"
#include "network/runtime.h"
#include "tdchain/chain.h"

/* Inputs and outputs together. */
enum { TDC_MAX_MODEL_PORTS = 64 };

/* As the file declares it. */
typedef struct tdc_model_port {
    tdc_dtype dtype; /* TDC_NO_DTYPE for what no tensor of ours can hold. */
    tdc_shape shape; /* With -1 for a free size. It has no dims if it is not declared. */
} tdc_model_port;

/* Such as "float32[?, 3, 224, 224]". */
tdc_label tdc_port_label(const tdc_model_port *port);

typedef struct tdc_model {
    const char *path;
    tdc_device device;
    size_t num_inputs, num_outputs;
    const char *names[TDC_MAX_MODEL_PORTS]; /* The inputs come first, in every list. */
    tdc_model_port ports[TDC_MAX_MODEL_PORTS];

    tdc_ort ort;
    OrtEnv *env;
    OrtSession *session;
    OrtMemoryInfo *memory[2]; /* By tdc_device_kind. */
    pid_t threads_in;         /* The process that has the session's threads, if there are any. */
    tdc_arena arena;
} tdc_model;

/* Load the file at `path`, which is borrowed, for the device, stream and threads of `options`.
 * Whatever the outcome, close the model afterwards. */
TDC_NODISCARD tdc_status tdc_model_open(tdc_model *model, const char *path,
                                        const tdc_chain_options *options, tdc_error *err);

/* This leaves it zeroed, and accepts it so. */
void tdc_model_close(tdc_model *model);

/* Run it on contiguous `tensors`: all inputs, then the first `num_outputs` outputs, which are
 * complete on return. One that has no dtype is not kept, and is given its dtype and shape. */
TDC_NODISCARD tdc_status tdc_model_run(const tdc_model *model, tdc_tensor *tensors,
                                       size_t num_outputs, tdc_error *err);

#endif
