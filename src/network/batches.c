/* Cutting the samples of a call into the model's batches. A batch that is one stretch of memory
 * runs where it lies. Scattered envs are gathered, so that they still make one batch. */
#include "base/math.h"
#include "kernels/strides.h"
#include "network/runner.h"

/* Some of a call's samples, which are numbered through all of its envs. */
typedef struct stretch {
    int64_t first, count;
} stretch;

typedef struct job {
    const tdc_runner *runner;
    const bool *mask; /* In host memory, or NULL. */
    int64_t each, total, limit;
    size_t num_inputs, num_ports;
    const tdc_tensor *inputs, *outputs;
    int64_t sample_bytes[TDC_MAX_MODEL_PORTS];
    bool aligned;
    void *stream;
} job;

static bool is_chosen(const job *j, int64_t sample)
{
    return !j->mask || j->mask[sample / j->each];
}

/* The first chosen samples from `from` on that follow each other, but no more than `most`. */
static stretch next_stretch(const job *j, int64_t from, int64_t most)
{
    while (from < j->total && !is_chosen(j, from)) from += j->each;
    int64_t end = j->mask ? from : j->total;
    while (end < j->total && end - from < most && is_chosen(j, end)) end += j->each - end % j->each;
    return (stretch){from, tdc_least(end - from, most)};
}

static const tdc_tensor *tensor_at(const job *j, size_t port)
{
    return port < j->num_inputs ? &j->inputs[port] : &j->outputs[port - j->num_inputs];
}

static char *sample_at(const job *j, size_t port, int64_t sample, bool staged)
{
    const tdc_tensor *tensor = staged ? &j->runner->staging[port] : tensor_at(j, port);
    return (char *)tensor->data + sample * j->sample_bytes[port];
}

static tdc_status run(const job *j, stretch samples, bool staged, tdc_error *err)
{
    tdc_tensor tensors[TDC_MAX_MODEL_PORTS];
    for (size_t i = 0; i < j->num_ports; i++) {
        const tdc_tensor *whole = tensor_at(j, i);
        tdc_shape shape = tdc_shape_part(&whole->shape, 1, whole->shape.rank - 1);
        shape.dims[0] = samples.count;
        tensors[i] = (tdc_tensor){sample_at(j, i, samples.first, staged),
                                  whole->dtype,
                                  whole->device,
                                  true,
                                  tdc_shape_numel(&shape),
                                  shape};
    }
    return tdc_model_run(&j->runner->model, tensors, j->runner->num_outputs, err);
}

static tdc_status copy(const job *j, void *to, void *from, int64_t bytes, tdc_error *err)
{
    if (j->runner->model.device.kind == TDC_CPU) {
        if (bytes) memcpy(to, from, (size_t)bytes);
        return TDC_OK;
    }
    tdc_tensor target = {to, TDC_U8, j->runner->model.device, true, bytes, TDC_SHAPE(bytes), {1}};
    tdc_tensor source = target;
    source.data = from;
    return tdc_tensor_copy(&target, &source, err);
}

/* Bring the inputs of `samples` to `place` in the staging, or take their outputs `back`. */
static tdc_status ferry(const job *j, stretch samples, int64_t place, bool back, tdc_error *err)
{
    for (size_t i = back ? j->num_inputs : 0; i < (back ? j->num_ports : j->num_inputs); i++) {
        char *home = sample_at(j, i, samples.first, false), *staged = sample_at(j, i, place, true);
        TDC_TRY(copy(j, back ? home : staged, back ? staged : home,
                     samples.count * j->sample_bytes[i], err));
    }
    return TDC_OK;
}

/* Likewise for a batch, which starts at `*next`. Leaves that after it, and its size in `*count`. */
static tdc_status ferry_batch(const job *j, int64_t *next, int64_t *count, bool back,
                              tdc_error *err)
{
    *count = 0;
    for (stretch s; (s = next_stretch(j, *next, j->limit - *count)).count; *count += s.count) {
        TDC_TRY(ferry(j, s, *count, back, err));
        *next = s.first + s.count;
    }
    return TDC_OK;
}

static tdc_status run_staged(const job *j, int64_t *next, tdc_error *err)
{
    int64_t first = *next, count;
    TDC_TRY(tdc_device_wait(j->runner->model.device, j->stream, err));
    TDC_TRY(ferry_batch(j, next, &count, false, err));
    /* A fixed batch is filled up with a sample that is sure to be valid. */
    for (; count < j->runner->fixed_batch; count++)
        TDC_TRY(ferry(j, (stretch){first, 1}, count, false, err));
    TDC_TRY(run(j, (stretch){0, count}, true, err));
    return ferry_batch(j, &first, &count, true, err);
}

static tdc_status read_mask(job *j, const tdc_tensor *envs, tdc_error *err)
{
    j->mask = envs->data;
    if (!tdc_tensor_is_cuda(envs)) return TDC_OK;
    tdc_tensor host = *envs;
    host.device = (tdc_device){0};
    j->mask = host.data = j->runner->mask.data;
    TDC_TRY(tdc_device_wait(envs->device, j->stream, err));
    return tdc_tensor_copy(&host, envs, err);
}

static void read_tensors(job *j, const tdc_host_batch *batch)
{
    int64_t sample_bytes = 0;
    j->inputs = batch->inputs;
    j->outputs = batch->outputs;
    j->aligned = true;
    for (size_t i = 0; i < j->num_ports; i++) {
        const tdc_tensor *tensor = tensor_at(j, i);
        sample_bytes += j->sample_bytes[i] = (int64_t)tdc_tensor_size_bytes(tensor) / j->total;
        j->aligned &= (intptr_t)tensor->data % tdc_dtype_size(tensor->dtype) == 0;
    }
    j->limit = tdc_runner_batch_limit(j->runner, sample_bytes);
}

tdc_status tdc_runner_call(void *context, const tdc_host_batch *batch, tdc_error *err)
{
    const tdc_runner *runner = context;
    const int64_t *dims = batch->inputs->shape.dims;
    job j = {runner, .each = dims[1], .total = dims[0] * dims[1], .stream = batch->stream};
    if (!j.total) return TDC_OK;
    j.num_inputs = runner->model.num_inputs;
    j.num_ports = j.num_inputs + runner->num_outputs;
    read_tensors(&j, batch);
    if (batch->envs) TDC_TRY(read_mask(&j, batch->envs, err));

    int64_t next = 0;
    for (stretch s; (s = next_stretch(&j, next, j.limit)).count;) {
        next = s.first + s.count;
        bool whole =
            s.count == j.limit || (!runner->fixed_batch && !next_stretch(&j, next, 1).count);
        if (whole && j.aligned) {
            TDC_TRY(run(&j, s, false, err));
        } else {
            next = s.first;
            TDC_TRY(run_staged(&j, &next, err));
        }
    }
    return TDC_OK;
}
