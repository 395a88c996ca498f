#include "network/runner.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/math.h"
#include "kernels/strides.h"

/* A model's own memory grows with its batch, and is many times that of its inputs and outputs. */
enum { MOST_SAMPLES = 4096, MOST_BYTES = 32 << 20 };

static size_t count_ports(const tdc_runner *runner)
{
    return runner->model.num_inputs + runner->num_outputs;
}

int64_t tdc_runner_batch_limit(const tdc_runner *runner, int64_t sample_bytes)
{
    if (runner->fixed_batch) return runner->fixed_batch;
    if (runner->max_batch) return runner->max_batch;
    return tdc_most(tdc_least(MOST_BYTES / tdc_most(sample_bytes, 1), MOST_SAMPLES), 1);
}

static int64_t bytes_of(const tdc_model_port *sample)
{
    return tdc_shape_numel(&sample->shape) * tdc_dtype_size(sample->dtype);
}

static tdc_shape batch_of(const tdc_model_port *sample, int64_t count)
{
    tdc_shape shape = {0}; /* With too many dims it stays so, and the model refuses it. */
    tdc_shape_join(&TDC_SHAPE(count), &sample->shape, &shape);
    return shape;
}

/* ---- Life ---- */

tdc_status tdc_runner_create(const void *params, void **out, tdc_error *err)
{
    (void)params;
    *out = calloc(1, sizeof(tdc_runner));
    return *out ? TDC_OK : TDC_NO_MEMORY(err);
}

void tdc_runner_destroy(void *context)
{
    tdc_runner *runner = context;
    tdc_model_close(&runner->model);
    for (size_t i = 0; i < TDC_MAX_MODEL_PORTS; i++) tdc_tensor_release(&runner->staging[i]);
    tdc_tensor_release(&runner->mask);
    free(runner);
}

tdc_status tdc_runner_open(tdc_runner *runner, const char *path, const tdc_chain_options *options,
                           tdc_error *err)
{
    tdc_model *model = &runner->model;
    tdc_status status = tdc_model_open(model, path, options, err);
    if (status != TDC_OK) tdc_model_close(model);
    for (size_t i = 0; i < model->num_inputs; i++)
        runner->fixed_batch = tdc_most(runner->fixed_batch, model->ports[i].shape.dims[0]);
    return status;
}

/* ---- Getting ready ---- */

/* Ones make a valid index, length and divisor alike. */
static tdc_status make_ones(const tdc_model_port *sample, int64_t count, tdc_tensor *out,
                            tdc_error *err)
{
    TDC_TRY(tdc_tensor_zeros(out, sample->dtype, batch_of(sample, count), (tdc_device){0}, err));
    tdc_tensor one = {&(uint8_t){1}, TDC_U8, .numel = out->numel, .shape = out->shape};
    return tdc_tensor_copy(out, &one, err);
}

static tdc_status try_on(tdc_runner *runner, tdc_tensor *tensors, int64_t count, tdc_error *err)
{
    const tdc_model *model = &runner->model;
    for (size_t i = 0; i < model->num_inputs; i++)
        TDC_TRY(make_ones(&runner->samples[i], count, &tensors[i], err));
    if (tdc_model_run(model, tensors, runner->num_outputs, err) != TDC_OK) {
        for (size_t i = model->num_inputs; i-- > 0;)
            tdc_error_prefix(err, "\"%s\" is %s and was given %s", model->names[i],
                             tdc_port_label(&model->ports[i]).text,
                             tdc_shape_label(&tensors[i].shape).text);
        tdc_error_prefix(err, "%s fails a trial run", model->path);
        if (err) err->status = TDC_ERR_LAYOUT;
        return TDC_ERR_LAYOUT;
    }
    for (size_t i = model->num_inputs; i < count_ports(runner); i++) {
        const tdc_shape *shape = &tensors[i].shape;
        if (!tensors[i].dtype)
            return TDC_FAIL(err, TDC_ERR_LAYOUT, "the output \"%s\" of %s is no tensor of numbers",
                            model->names[i], model->path);
        if (!shape->rank || shape->dims[0] != count)
            return TDC_FAIL(err, TDC_ERR_LAYOUT,
                            "the first dim of a model's inputs and outputs is the batch, but %s "
                            "turns %s into \"%s\" of %s",
                            model->path, tdc_shape_label(&tensors->shape).text, model->names[i],
                            tdc_shape_label(shape).text);
        runner->samples[i] =
            (tdc_model_port){tensors[i].dtype, tdc_shape_part(shape, 1, shape->rank - 1)};
    }
    return TDC_OK;
}

static tdc_status find_samples(tdc_runner *runner, const tdc_model_port *inputs, int64_t count,
                               tdc_error *err)
{
    bool known = runner->tried >= count;
    for (size_t i = 0; i < runner->model.num_inputs; i++) {
        known &= tdc_shape_equal(&runner->samples[i].shape, &inputs[i].shape);
        runner->samples[i] = inputs[i];
    }
    if (known) return TDC_OK;
    tdc_tensor tensors[TDC_MAX_MODEL_PORTS] = {0};
    tdc_status status = try_on(runner, tensors, count, err);
    for (size_t i = 0; i < runner->model.num_inputs; i++) tdc_tensor_release(&tensors[i]);
    runner->tried = status == TDC_OK ? count : 0;
    return status;
}

/* Staging only grows, since the plans that were made before still use it. */
static tdc_status reserve(tdc_tensor *staging, int64_t bytes, tdc_device device, tdc_error *err)
{
    if (staging->numel >= bytes) return TDC_OK;
    tdc_tensor larger;
    TDC_TRY(tdc_tensor_zeros(&larger, TDC_U8, TDC_SHAPE(bytes), device, err));
    tdc_tensor_release(staging);
    *staging = larger;
    return TDC_OK;
}

tdc_status tdc_runner_prepare(tdc_runner *runner, const tdc_model_port *inputs, int64_t envs,
                              int64_t each, tdc_error *err)
{
    int64_t count = runner->fixed_batch ? runner->fixed_batch : tdc_most(envs * each, 1);
    /* A batch of two shows up a model that calls its batch size free and assumes one. */
    int64_t trial = runner->fixed_batch
                        ? count
                        : tdc_least(count, tdc_least(tdc_runner_batch_limit(runner, 0), 2));
    TDC_TRY(find_samples(runner, inputs, trial, err));
    int64_t sample_bytes = 0;
    for (size_t i = 0; i < count_ports(runner); i++) sample_bytes += bytes_of(&runner->samples[i]);
    count = tdc_least(count, tdc_runner_batch_limit(runner, sample_bytes));
    for (size_t i = 0; i < count_ports(runner); i++)
        TDC_TRY(reserve(&runner->staging[i], count * bytes_of(&runner->samples[i]),
                        runner->model.device, err));
    if (runner->model.device.kind == TDC_CPU) return TDC_OK;
    return reserve(&runner->mask, envs, (tdc_device){0}, err);
}
