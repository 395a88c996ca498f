#include "network/model.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "tensordict/tensor.h"

/* Call a function of ONNX Runtime's for `model`, and yield `failure` in `err` if it fails. */
#define ORT(failure, call) tdc_ort_check(&model->ort, model->ort.call, failure, err)

#define NUMBER(dtype, name, number) [dtype] = (number),
static const unsigned element_types[TDC_DTYPE_COUNT] = {TDC_ORT_DTYPES(NUMBER)};

/* ---- The session ---- */

static tdc_status set_up_cuda(tdc_model *model, OrtCUDAProviderOptionsV2 *cuda, void *stream,
                              tdc_error *err)
{
    /* TF32 would keep three digits, and an exhaustive search would recur for each batch size. */
    tdc_label index = tdc_label_of("%d", model->device.index);
    const char *const keys[] = {"device_id", "use_tf32", "cudnn_conv_algo_search"};
    const char *const values[] = {index.text, "0", "HEURISTIC"};
    TDC_TRY(ORT(TDC_ERR_DEVICE, UpdateCUDAProviderOptions(cuda, keys, values, TDC_COUNTOF(keys))));
    /* That call resets the stream. Here NULL could pass for none, and 1 is cudaStreamLegacy. */
    return ORT(TDC_ERR_DEVICE, UpdateCUDAProviderOptionsWithValue(cuda, "user_compute_stream",
                                                                  stream ? stream : (void *)1));
}

static tdc_status add_cuda(tdc_model *model, OrtSessionOptions *settings, void *stream,
                           tdc_error *err)
{
    OrtCUDAProviderOptionsV2 *cuda = NULL;
    tdc_status status = ORT(TDC_ERR_DEVICE, CreateCUDAProviderOptions(&cuda));
    if (status == TDC_OK) status = set_up_cuda(model, cuda, stream, err);
    if (status == TDC_OK)
        status = ORT(TDC_ERR_DEVICE, SessionOptionsAppendExecutionProvider_CUDA_V2(settings, cuda));
    if (cuda) model->ort.ReleaseCUDAProviderOptions(cuda);
    if (status != TDC_OK)
        tdc_error_prefix(err, "a CUDA chain needs a build of ONNX Runtime with CUDA, such as "
                              "onnxruntime-gpu, or \"device: cpu\" here");
    return status;
}

static tdc_status create_session(tdc_model *model, const OrtSessionOptions *settings,
                                 tdc_error *err)
{
    /* Its threads inherit this mask, and the host's signals are not theirs to take. */
    sigset_t blocked, hosts;
    (model->threads_in ? sigfillset : sigemptyset)(&blocked);
    pthread_sigmask(SIG_BLOCK, &blocked, &hosts);
    OrtStatus *result =
        model->ort.CreateSession(model->env, model->path, settings, &model->session);
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);

    bool foreign = result && model->ort.GetErrorCode(result) == TDC_ORT_INVALID_PROTOBUF;
    if (tdc_ort_check(&model->ort, result, TDC_ERR_FORMAT, err) == TDC_OK) return TDC_OK;
    if (foreign)
        return TDC_FAIL(
            err, TDC_ERR_FORMAT,
            "%s: it is damaged, or not an ONNX file; \"python -m tdchain.export\" makes "
            "one from a checkpoint",
            model->path);
    tdc_error_prefix(err, "%s: cannot load the model", model->path);
    return TDC_ERR_FORMAT;
}

static tdc_status start_session(tdc_model *model, OrtSessionOptions *settings,
                                const tdc_chain_options *options, tdc_error *err)
{
    /* A host that lends its own threads wants no others, and ONNX Runtime cannot borrow them. */
    int threads = options->threads && !options->parallel_for ? options->threads : 1;
    model->threads_in = threads > 1 ? getpid() : 0;
    TDC_TRY(ORT(TDC_ERR_IO, SetIntraOpNumThreads(settings, threads)));
    TDC_TRY(ORT(TDC_ERR_IO, SetSessionLogSeverityLevel(settings, TDC_ORT_LOG_FATAL)));
    /* Between calls the cores belong to the simulator. */
    TDC_TRY(ORT(TDC_ERR_IO, AddSessionConfigEntry(settings, "session.force_spinning_stop", "1")));
    if (model->device.kind == TDC_CUDA) TDC_TRY(add_cuda(model, settings, options->stream, err));
    return create_session(model, settings, err);
}

static tdc_status name_memory(tdc_model *model, const char *name, tdc_device device, tdc_error *err)
{
    return ORT(TDC_ERR_DEVICE,
               CreateMemoryInfo(name, TDC_ORT_DEVICE_ALLOCATOR, device.index,
                                TDC_ORT_DEFAULT_MEMORY, &model->memory[device.kind]));
}

/* ---- Inputs and outputs ---- */

tdc_label tdc_port_label(const tdc_model_port *port)
{
    tdc_label label = tdc_type_label(port->dtype, &port->shape);
    for (char *minus; (minus = strstr(label.text, "-1"));) {
        *minus = '?';
        memmove(minus + 1, minus + 2, strlen(minus + 1));
    }
    return label;
}

static tdc_status read_tensor_type(const tdc_model *model, const OrtTypeInfo *type,
                                   tdc_model_port *port, tdc_error *err)
{
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    unsigned element;
    size_t rank;
    *port = (tdc_model_port){0};
    TDC_TRY(ORT(TDC_ERR_FORMAT, CastTypeInfoToTensorInfo(type, &tensor)));
    if (!tensor) return TDC_OK;
    TDC_TRY(ORT(TDC_ERR_FORMAT, GetTensorElementType(tensor, &element)));
    TDC_TRY(ORT(TDC_ERR_FORMAT, GetDimensionsCount(tensor, &rank)));
    if (rank > TDC_MAX_RANK) return TDC_OK;
    for (int dtype = 0; dtype < TDC_DTYPE_COUNT; dtype++)
        if (element_types[dtype] == element) port->dtype = (tdc_dtype)dtype;
    port->shape.rank = (int32_t)rank;
    return ORT(TDC_ERR_FORMAT, GetDimensions(tensor, port->shape.dims, rank));
}

/* This consumes `type`. */
static tdc_status read_type(const tdc_model *model, OrtTypeInfo *type, tdc_model_port *port,
                            tdc_error *err)
{
    tdc_status status = read_tensor_type(model, type, port, err);
    model->ort.ReleaseTypeInfo(type);
    return status;
}

static tdc_status read_port(tdc_model *model, size_t place, tdc_error *err)
{
    bool input = place < model->num_inputs;
    size_t index = input ? place : place - model->num_inputs;
    const OrtSession *session = model->session;
    OrtAllocator *allocator;
    OrtTypeInfo *type;
    char *name;
    TDC_TRY(ORT(TDC_ERR_FORMAT, GetAllocatorWithDefaultOptions(&allocator)));
    TDC_TRY(input ? ORT(TDC_ERR_FORMAT, SessionGetInputName(session, index, allocator, &name))
                  : ORT(TDC_ERR_FORMAT, SessionGetOutputName(session, index, allocator, &name)));
    model->names[place] = tdc_arena_text(&model->arena, name);
    TDC_TRY(ORT(TDC_ERR_FORMAT, AllocatorFree(allocator, name)));
    if (!model->names[place]) return TDC_NO_MEMORY(err);
    TDC_TRY(input ? ORT(TDC_ERR_FORMAT, SessionGetInputTypeInfo(session, index, &type))
                  : ORT(TDC_ERR_FORMAT, SessionGetOutputTypeInfo(session, index, &type)));
    return read_type(model, type, &model->ports[place], err);
}

static tdc_status read_ports(tdc_model *model, tdc_error *err)
{
    TDC_TRY(ORT(TDC_ERR_FORMAT, SessionGetInputCount(model->session, &model->num_inputs)));
    TDC_TRY(ORT(TDC_ERR_FORMAT, SessionGetOutputCount(model->session, &model->num_outputs)));
    size_t count = model->num_inputs + model->num_outputs;
    if (!model->num_inputs || !model->num_outputs || count > TDC_MAX_MODEL_PORTS)
        return TDC_FAIL(err, TDC_ERR_FORMAT,
                        "%s: a model has inputs and outputs, at most %d in all, not %zu and %zu",
                        model->path, TDC_MAX_MODEL_PORTS, model->num_inputs, model->num_outputs);
    for (size_t i = 0; i < count; i++) TDC_TRY(read_port(model, i, err));
    return TDC_OK;
}

/* ---- A model's life ---- */

/* ONNX Runtime would wait for ever on a pipe, and has no word for a file that it may not read. */
static tdc_status check_file(const char *path, tdc_error *err)
{
    struct stat file;
    if (stat(path, &file) || access(path, R_OK))
        return TDC_FAIL(err, TDC_ERR_IO, "%s: cannot read the model: %m", path);
    if (!S_ISREG(file.st_mode))
        return TDC_FAIL(err, TDC_ERR_IO, "%s: the model must be a regular file", path);
    return file.st_size ? TDC_OK : TDC_FAIL(err, TDC_ERR_FORMAT, "%s: the model is empty", path);
}

tdc_status tdc_model_open(tdc_model *model, const char *path, const tdc_chain_options *options,
                          tdc_error *err)
{
    *model = (tdc_model){path, options->device};
    TDC_TRY(check_file(path, err));
    TDC_TRY(tdc_ort_load(&model->ort, err));
    TDC_TRY(ORT(TDC_ERR_IO, CreateEnv(TDC_ORT_LOG_FATAL, "tdchain", &model->env)));
    OrtSessionOptions *settings;
    TDC_TRY(ORT(TDC_ERR_IO, CreateSessionOptions(&settings)));
    tdc_status status = start_session(model, settings, options, err);
    model->ort.ReleaseSessionOptions(settings);
    TDC_TRY(status);
    TDC_TRY(name_memory(model, "Cpu", (tdc_device){0}, err));
    if (model->device.kind == TDC_CUDA) TDC_TRY(name_memory(model, "Cuda", model->device, err));
    return read_ports(model, err);
}

void tdc_model_close(tdc_model *model)
{
    for (size_t i = 0; i < TDC_COUNTOF(model->memory); i++)
        if (model->memory[i]) model->ort.ReleaseMemoryInfo(model->memory[i]);
    /* A child of fork would wait for threads that it does not have. */
    if (!model->threads_in || model->threads_in == getpid()) {
        if (model->session) model->ort.ReleaseSession(model->session);
        if (model->env) model->ort.ReleaseEnv(model->env);
    }
    tdc_arena_free(&model->arena);
    *model = (tdc_model){0};
}

/* ---- Running ---- */

static tdc_status run_on(const tdc_model *model, tdc_tensor *tensors, OrtValue **values,
                         size_t num_outputs, tdc_error *err)
{
    size_t inputs = model->num_inputs, count = inputs + num_outputs;
    for (const tdc_tensor *t = tensors; t < tensors + count; t++)
        if (t->dtype)
            TDC_TRY(ORT(TDC_ERR_DATA,
                        CreateTensorWithDataAsOrtValue(
                            model->memory[t->device.kind], t->data, tdc_tensor_size_bytes(t),
                            t->shape.dims, (size_t)t->shape.rank, element_types[t->dtype],
                            &values[t - tensors])));
    TDC_TRY(ORT(TDC_ERR_DATA, Run(model->session, NULL, model->names, (const OrtValue **)values,
                                  inputs, model->names + inputs, num_outputs, values + inputs)));
    for (size_t i = inputs; i < count; i++) {
        if (tensors[i].dtype) continue;
        OrtTypeInfo *type = NULL;
        tdc_model_port found = {0};
        TDC_TRY(ORT(TDC_ERR_DATA, GetTypeInfo(values[i], &type)));
        if (type) TDC_TRY(read_type(model, type, &found, err));
        tensors[i] = (tdc_tensor){.dtype = found.dtype, .shape = found.shape};
    }
    return TDC_OK;
}

tdc_status tdc_model_run(const tdc_model *model, tdc_tensor *tensors, size_t num_outputs,
                         tdc_error *err)
{
    OrtValue *values[TDC_MAX_MODEL_PORTS] = {0};
    tdc_status status = run_on(model, tensors, values, num_outputs, err);
    for (size_t i = 0; i < model->num_inputs + num_outputs; i++)
        if (values[i]) model->ort.ReleaseValue(values[i]);
    return status;
}
