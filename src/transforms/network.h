/* A network among the values of a graph. */
#ifndef TDC_TRANSFORMS_NETWORK_H
#define TDC_TRANSFORMS_NETWORK_H

#include "network/runner.h"
#include "transforms/builtin.h"

/* The start of the parameters of every transform that runs one. */
typedef struct tdc_network_params {
    const char *model, *device;
    int64_t max_batch;
    const char *torchrl_model; /* The same as `model`, under the name that TorchRL has for it. */
} tdc_network_params;

/* Their rows. The arguments finish that of `model`. */
#define TDC_NETWORK_PARAMS(...)                                                                    \
    {TDC_PARAM(PATH, tdc_network_params, model), __VA_ARGS__},                                     \
        {TDC_PARAM(TEXT, tdc_network_params, device), .otherwise = "the chain's",                  \
         .help = "With cpu, a CUDA chain runs the model on the host."},                            \
    {                                                                                              \
        TDC_PARAM(INT, tdc_network_params, max_batch),                                             \
            .otherwise = "4096, or what fills 32 MB",                                              \
            .help = "The most samples in one run of the model."                                    \
    }

#define TDC_MODEL_ALIAS_PARAM(alias)                                                               \
    {                                                                                              \
        (alias), TDC_PARAM_PATH, offsetof(tdc_network_params, torchrl_model),                      \
            .help = "TorchRL's name for model."                                                    \
    }

static inline const char *tdc_network_path(const tdc_network_params *p)
{
    return p->model ? p->model : p->torchrl_model;
}

tdc_status tdc_network_check(const tdc_network_params *p, tdc_error *err);

/* The model of the transform at hand, which is loaded once; or NULL after a failure. It gives its
 * first `num_outputs` outputs or, for zero, all. */
tdc_runner *tdc_network_open(tdc_graph *graph, const tdc_network_params *p, size_t num_outputs);

/* `keys`, the argument called `name`, or if that was left out the names of the model's inputs.
 * Fails, and is empty, unless there is one for each input. */
tdc_keys tdc_network_input_keys(tdc_graph *graph, const tdc_runner *network, const tdc_keys *keys,
                                const char *name);

/* `x` for the input at `index`, which fails unless it fits. Its last dims are a sample, and any
 * before them join the batch. */
tdc_value tdc_network_input(const tdc_runner *network, size_t index, tdc_value x);

/* Run on such `inputs`. The `outputs` start with the dims that joined the batch. */
void tdc_network_run(tdc_runner *network, const tdc_value *inputs, tdc_value *outputs);

/* Whether a reward is [B] or [B, 1] is the simulator's choice, so `x` takes the shape of the `old`
 * one, if there is one of its size. */
static inline tdc_value tdc_like_reward(tdc_value x, tdc_value old)
{
    tdc_shape shape = tdc_value_shape(x), before = tdc_value_shape(old);
    return old && tdc_shape_numel(&shape) == tdc_shape_numel(&before) ? tdc_reshape(x, before) : x;
}

#endif
