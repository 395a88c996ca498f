/* Networks in a chain on the CUDA stand-in. Linked with --wrap, it plays ONNX Runtime's CUDA
 * provider: it notes the options, and runs each batch on the CPU. So it checks our side alone. */
#include <string.h>

#include "cuda/support/twins.h"
#include "network/model.h"

static struct {
    bool present, added;
    void *stream;
    int batches;
} provider;

static OrtStatus *create(OrtCUDAProviderOptionsV2 **out)
{
    *out = NULL;
    return NULL;
}

static OrtStatus *update(OrtCUDAProviderOptionsV2 *options, const char *const *keys,
                         const char *const *values, size_t count)
{
    (void)options;
    assert_true(count && !strcmp(*keys, "device_id") && !strcmp(*values, "0"));
    provider.stream = NULL; /* As the real one does. */
    return NULL;
}

static OrtStatus *set(OrtCUDAProviderOptionsV2 *options, const char *key, void *value)
{
    (void)options;
    assert_string_equal(key, "user_compute_stream");
    provider.stream = value;
    return NULL;
}

static OrtStatus *add(OrtSessionOptions *settings, const OrtCUDAProviderOptionsV2 *options)
{
    (void)settings, (void)options;
    provider.added = true;
    return NULL;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(tdc_ort_load) __real_tdc_ort_load, __wrap_tdc_ort_load;
__typeof__(tdc_model_run) __real_tdc_model_run, __wrap_tdc_model_run;

tdc_status __wrap_tdc_ort_load(tdc_ort *ort, tdc_error *error)
{
    TDC_TRY(__real_tdc_ort_load(ort, error));
    if (!provider.present) return TDC_OK;
    ort->CreateCUDAProviderOptions = create;
    ort->UpdateCUDAProviderOptions = update;
    ort->UpdateCUDAProviderOptionsWithValue = set;
    ort->SessionOptionsAppendExecutionProvider_CUDA_V2 = add;
    return TDC_OK;
}

/* The models here have one input and one output. */
tdc_status __wrap_tdc_model_run(const tdc_model *model, tdc_tensor *tensors, size_t num_outputs,
                                tdc_error *error)
{
    if (!tdc_tensor_is_cuda(tensors))
        return __real_tdc_model_run(model, tensors, num_outputs, error);
    provider.batches++;
    cuda_ok(cudaStreamSynchronize(provider.stream));
    tdc_tensor device[2], host[2];
    for (int i = 0; i < 2; i++) {
        tdc_memory memory = {tensors[i].data, tensors[i].dtype, tensors[i].shape, .device = GPU};
        ok(tdc_tensor_wrap(&device[i], &memory, &err));
        ok(tdc_tensor_clone(&device[i], (tdc_device){0}, &host[i], &err));
    }
    ok(__real_tdc_model_run(model, host, num_outputs, &err));
    ok(tdc_tensor_copy(&device[1], &host[1], &err));
    for (int i = 0; i < 2; i++) tdc_tensor_release(&host[i]);
    return TDC_OK;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static twins with_cameras(const char *yaml, bool provided)
{
    provider.present = provided;
    provider.added = false;
    provider.batches = 0;
    twins t = twins_open(yaml, 7, NULL);
    twins_input(&t, "pixels", TDC_U8, TDC_SHAPE(9, 11, 3), 1);
    twins_input(&t, "goal_image", TDC_U8, TDC_SHAPE(9, 11, 3), 1);
    twins_input(&t, "observation", TDC_F32, TDC_SHAPE(2, 2), 1);
    twins_episodes(&t);
    return t;
}

TEST(the_provider_gets_the_chains_stream_and_its_memory)
{
    twins t = with_cameras("transforms: [{VIPRewardTransform: {model: encoder.onnx, size: 16}},"
                           "{ModuleTransform: {model: twice_of_three.onnx}}]",
                           true);
    twins_play(&t, 3, 1e-4);
    assert_true(provider.added && provider.batches);
    assert_ptr_equal(provider.stream, t.stream);
    twins_close(&t);
}

TEST(a_model_may_run_on_the_host_instead)
{
    twins t = with_cameras(
        "transforms: [{R3MTransform: {model: encoder.onnx, size: 16, device: cpu}}]", false);
    twins_play(&t, 3, 1e-4);
    assert_int_equal(provider.batches, 0);
    twins_close(&t);
}

TEST(a_runtime_without_the_provider_is_refused)
{
    twins t = with_cameras("transforms: [{ModuleTransform: {model: twice.onnx}}]", false);
    refused(tdc_chain_bind(t.gpu.chain, t.gpu.raw, &err), TDC_ERR_DEVICE,
            "a CUDA chain needs a build of ONNX Runtime with CUDA");
    twins_close(&t);
}

RUN_TESTS(CASE(the_provider_gets_the_chains_stream_and_its_memory),
          CASE(a_model_may_run_on_the_host_instead),
          CASE(a_runtime_without_the_provider_is_refused))
