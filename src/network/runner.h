/* A model as host code: it takes the envs of a call through the model, in batches of bounded size.
 *
 * A sample is what the model has after its first dim. The tensors of a call are [envs, samples of
 * an env, ...]. */
#ifndef TDC_NETWORK_RUNNER_H
#define TDC_NETWORK_RUNNER_H

#include "network/model.h"
#include "tdchain/graph.h"

typedef struct tdc_runner {
    tdc_model model;
    size_t num_outputs;  /* How many are wanted. Its user sets this and the next, once. */
    int64_t max_batch;   /* Zero leaves it to the size of a sample. */
    int64_t fixed_batch; /* The only batch size that the model takes, or zero. */
    /* One sample of each input and output, as the last trial on `tried` of them found it. */
    tdc_model_port samples[TDC_MAX_MODEL_PORTS];
    int64_t tried;
    tdc_tensor staging[TDC_MAX_MODEL_PORTS]; /* For a batch that cannot run where it lies. */
    tdc_tensor mask;                         /* The host's copy of one on a GPU. */
} tdc_runner;

/* For tdc_graph_resource. It starts without a model. */
tdc_status tdc_runner_create(const void *params, void **out, tdc_error *err);
void tdc_runner_destroy(void *context);

/* As tdc_model_open, but a failure leaves it as it was. */
TDC_NODISCARD tdc_status tdc_runner_open(tdc_runner *runner, const char *path,
                                         const tdc_chain_options *options, tdc_error *err);

/* Get ready for calls on `envs` that have `each` samples like `inputs`, and fill in `samples`. A
 * file may leave sizes free or state them wrongly, so they come from running the model. */
TDC_NODISCARD tdc_status tdc_runner_prepare(tdc_runner *runner, const tdc_model_port *inputs,
                                            int64_t envs, int64_t each, tdc_error *err);

/* The most samples in one run of the model, if each has `sample_bytes` of inputs and outputs. */
int64_t tdc_runner_batch_limit(const tdc_runner *runner, int64_t sample_bytes);

/* For tdc_host. It is pure, with the runner as its context. */
tdc_status tdc_runner_call(void *context, const tdc_host_batch *batch, tdc_error *err);

#endif
