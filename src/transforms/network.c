#include "transforms/network.h"

#include "kernels/strides.h"

tdc_status tdc_network_check(const tdc_network_params *p, tdc_error *err)
{
    if (p->model && p->torchrl_model) return TDC_BAD_CONFIG(err, "the model is given twice");
    if (p->max_batch < 0) return TDC_BAD_CONFIG(err, "max_batch must not be negative");
    return TDC_OK;
}

/* ---- The model ---- */

static tdc_status load(tdc_runner *network, tdc_chain_options options, const tdc_network_params *p,
                       tdc_error *err)
{
    tdc_label own = tdc_device_label(options.device);
    if (p->device && strcmp(p->device, "cpu") == 0)
        options.device = (tdc_device){0};
    else if (p->device && strcmp(p->device, own.text) != 0 &&
             (options.device.kind != TDC_CUDA || strcmp(p->device, "cuda") != 0))
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" is neither cpu nor the chain's device, %s",
                        p->device, own.text);
    network->max_batch = p->max_batch;
    return tdc_runner_open(network, tdc_network_path(p), &options, err);
}

tdc_runner *tdc_network_open(tdc_graph *graph, const tdc_network_params *p, size_t num_outputs)
{
    tdc_runner *network = tdc_graph_resource(graph, tdc_runner_create, tdc_runner_destroy);
    if (!network) return NULL;
    const tdc_model *model = &network->model;
    tdc_error failure;
    if (!model->session && load(network, *tdc_graph_options(graph), p, &failure) != TDC_OK) {
        tdc_graph_report(graph, &failure);
        return NULL;
    }
    if (num_outputs > model->num_outputs) {
        tdc_graph_fail(graph, "%zu keys are to be written, but the outputs of %s number %zu",
                       num_outputs, model->path, model->num_outputs);
        return NULL;
    }
    network->num_outputs = num_outputs ? num_outputs : model->num_outputs;
    tdc_graph_note(graph, tdc_graph_text(graph, "%s, in ONNX Runtime %s on %s", model->path,
                                         model->ort.release, tdc_device_label(model->device).text));
    return network;
}

/* ---- Its inputs ---- */

tdc_keys tdc_network_input_keys(tdc_graph *graph, const tdc_runner *network, const tdc_keys *keys,
                                const char *name)
{
    const tdc_model *model = &network->model;
    if (!keys->given) return (tdc_keys){model->names, model->num_inputs};
    if (keys->count == model->num_inputs) return *keys;
    const char *list = "";
    for (size_t i = 0; i < model->num_inputs; i++)
        list = tdc_graph_text(graph, "%s%s\"%s\"", list, i ? ", " : "", model->names[i]);
    tdc_graph_fail(graph, "%s gives %zu, but the inputs of %s number %zu: %s", name, keys->count,
                   model->path, model->num_inputs, list);
    return (tdc_keys){0};
}

/* Whether the cast keeps what the numbers mean. Bytes for floats are mostly unscaled pixels. */
static bool may_cast(tdc_dtype from, tdc_dtype to)
{
    if (tdc_dtype_is_float(to)) return tdc_dtype_is_float(from) || from == TDC_BOOL;
    return tdc_dtype_promote(from, to) == to;
}

static bool ends_with_sample(const tdc_shape *shape, const tdc_shape *declared)
{
    if (shape->rank < declared->rank - 1) return false;
    for (int d = 1; d < declared->rank; d++) {
        int64_t size = shape->dims[shape->rank - declared->rank + d];
        if (declared->dims[d] >= 0 && declared->dims[d] != size) return false;
    }
    return true;
}

tdc_value tdc_network_input(const tdc_runner *network, size_t index, tdc_value x)
{
    if (!x) return NULL;
    const tdc_model *model = &network->model;
    const tdc_model_port *port = &model->ports[index];
    if (!port->dtype)
        return tdc_graph_fail(tdc_value_graph(x), "the input \"%s\" of %s is no tensor of numbers",
                              model->names[index], model->path);
    /* A simulator's [B] stands for [B, 1]. */
    bool lone = !tdc_step_shape(x).rank && port->shape.rank == 2 && port->shape.dims[1] == 1;
    if (lone) x = tdc_unsqueeze(x, tdc_value_shape(x).rank);
    tdc_model_port given = {tdc_value_dtype(x), tdc_step_shape(x)};
    bool fits = ends_with_sample(&given.shape, &port->shape);
    if (!x || (fits && may_cast(given.dtype, port->dtype))) return tdc_cast(x, port->dtype);
    return tdc_graph_fail(
        tdc_value_graph(x),
        "each env gives %s, but the input \"%s\" of %s is %s, where the first dim "
        "is the batch%s",
        tdc_port_label(&given).text, model->names[index], model->path, tdc_port_label(port).text,
        fits ? "; ToTensorImage or DTypeCastTransform changes the dtype" : "");
}

/* ---- Running it ---- */

/* Part `x` into the dims that join the batch, which are returned, and a sample. */
static tdc_shape split(tdc_value x, const tdc_model_port *port, tdc_model_port *sample)
{
    tdc_shape shape = tdc_value_shape(x);
    int rank = port->shape.rank ? port->shape.rank - 1 : tdc_step_shape(x).rank;
    *sample = (tdc_model_port){port->dtype, tdc_shape_part(&shape, shape.rank - rank, rank)};
    return tdc_shape_part(&shape, 0, shape.rank - rank);
}

/* Whether two inputs have the same dims before their samples, but for last ones of size 1. */
static bool go_together(const tdc_shape *a, const tdc_shape *b)
{
    return tdc_shape_numel(a) == tdc_shape_numel(b) &&
           (tdc_shape_starts_with(a, b) || tdc_shape_starts_with(b, a));
}

static tdc_shape joined(tdc_graph *graph, tdc_shape outer, const tdc_model_port *sample)
{
    tdc_shape shape;
    if (tdc_shape_join(&outer, &sample->shape, &shape)) return shape;
    tdc_graph_fail(graph, "a tensor has at most %d dims", TDC_MAX_RANK);
    return outer;
}

/* Fill in the samples of the inputs, and the dims that they all have before those. */
static bool split_all(const tdc_model *model, const tdc_value *inputs, tdc_model_port *samples,
                      tdc_shape *outer)
{
    for (size_t i = 0; i < model->num_inputs; i++) {
        if (!inputs[i]) return false;
        tdc_shape own = split(inputs[i], &model->ports[i], &samples[i]);
        if (i && !go_together(outer, &own))
            return tdc_graph_fail(
                tdc_value_graph(*inputs),
                "%s needs as many samples of each input, but has %s of \"%s\" and "
                "%s of \"%s\"",
                model->path, tdc_shape_label(outer).text, *model->names, tdc_shape_label(&own).text,
                model->names[i]);
        if (!i || own.rank < outer->rank) *outer = own;
    }
    return true;
}

void tdc_network_run(tdc_runner *network, const tdc_value *inputs, tdc_value *outputs)
{
    const tdc_model *model = &network->model;
    size_t first = model->num_inputs, count = first + network->num_outputs;
    tdc_model_port samples[TDC_MAX_MODEL_PORTS];
    tdc_shape outer = {0};
    for (size_t i = first; i < count; i++) outputs[i - first] = NULL;
    if (!split_all(model, inputs, samples, &outer)) return;

    tdc_graph *graph = tdc_value_graph(*inputs);
    int64_t envs = tdc_shape_numel(tdc_graph_batch_size(graph)), each = tdc_shape_numel(&outer);
    tdc_error failure;
    if (tdc_runner_prepare(network, samples, envs, each, &failure) != TDC_OK) {
        tdc_graph_report(graph, &failure);
        return;
    }
    tdc_value ports[TDC_MAX_MODEL_PORTS];
    for (size_t i = 0; i < count; i++) {
        const tdc_model_port *sample = &network->samples[i];
        tdc_shape shape = joined(graph, TDC_SHAPE(each), sample);
        ports[i] =
            i < first ? tdc_reshape(inputs[i], shape) : tdc_full(graph, sample->dtype, shape, 0);
    }
    tdc_host(graph,
             &(tdc_host_options){tdc_runner_call, network, model->device.kind == TDC_CUDA, ports,
                                 first, ports + first, count - first, .pure = true},
             outputs);
    for (size_t i = first; i < count; i++)
        outputs[i - first] =
            tdc_reshape(outputs[i - first], joined(graph, outer, &network->samples[i]));
}
