/* Making a simulator from its type and keyword options. */
#include "config/params.h"
#include "env/env.h"

/* The options are read as a transform's arguments, into the chain's memory. */
static tdc_status read_options(tdc_setup *setup, const tdc_simulator_type *type, tdc_arg options,
                               const void **params, tdc_error *err)
{
    tdc_transform table = {type->name, "", type->params, type->num_params, type->params_size};
    tdc_reader reader = {&setup->arena, err};
    return tdc_within(&reader, type->name,
                      tdc_read_table(&reader, &table, &options, false, params));
}

static tdc_status make(tdc_chain *chain, const tdc_simulator_type *type, int64_t num_envs,
                       tdc_arg options, tdc_simulator *simulator, tdc_error *err)
{
    if (!chain || !type->name || !type->create || num_envs < 1)
        return TDC_FAIL(
            err, TDC_ERR_ARGUMENT,
            "a simulator needs a chain, a name, a create function and at least one env");
    tdc_setup *setup;
    TDC_TRY(tdc_chain_setup(chain, &setup, err));
    tdc_simulator_request request = {num_envs, tdc_chain_simulator_device(chain),
                                     setup->options.stream};
    TDC_TRY(read_options(setup, type, options, &request.params, err));
    tdc_error reported = {.message = "it could not be made"};
    tdc_status status = type->create(&request, simulator, &reported);
    return status == TDC_OK ? TDC_OK
                            : TDC_FAIL(err, status, "%s: %s", type->name, reported.message);
}

tdc_status tdc_env_open(tdc_chain *chain, const tdc_simulator_type *type, int64_t num_envs,
                        const tdc_arg *options, size_t count, tdc_env **out, tdc_error *err)
{
    tdc_simulator simulator = {0};
    tdc_arg map = {.kind = TDC_ARG_MAP, .items = options, .count = count};
    tdc_status status = make(chain, type, num_envs, map, &simulator, err);
    if (status == TDC_OK) return tdc_env_create(chain, &simulator, out, err);
    tdc_chain_destroy(chain);
    *out = NULL;
    return status;
}
