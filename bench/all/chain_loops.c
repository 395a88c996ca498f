/* Loops of calls to a chain, and what Python needs to set them up. */
#include "loops.h"

EXPORTED(tdc_status add_leaf(tdc_dict *dict, const char *key, void *data, const char *dtype,
                             tdc_shape shape, tdc_shape strides, tdc_error *err))
{
    return tdc_dict_wrap(dict, key, &(tdc_memory){data, tdc_dtype_from_name(dtype), shape, strides},
                         err);
}

/* The leaves that are not owned are views of Python's arrays. */
EXPORTED(int64_t count_bytes(const tdc_dict *dict, bool owned_only))
{
    const tdc_flat *flat;
    if (tdc_dict_flat(dict, &flat, NULL) != TDC_OK) return -1;
    size_t bytes = 0;
    for (const tdc_leaf *leaf = flat->leaves; leaf < flat->leaves + flat->count; leaf++)
        if (leaf->tensor->owner || !owned_only) bytes += tdc_tensor_size_bytes(leaf->tensor);
    return (int64_t)bytes;
}

EXPORTED(const char *transform_name(size_t index))
{
    const tdc_transform *transform = tdc_transform_at(index);
    return transform ? transform->name : NULL;
}

EXPORTED(tdc_status parse_chain(const char *yaml, bool view_untouched, tdc_chain **out,
                                tdc_error *err))
{
    return tdc_chain_parse(yaml, &(tdc_chain_options){.view_untouched = view_untouched}, out, err);
}

/* With `resets`, each step is followed by a reset of the envs that it ended. */
EXPORTED(tdc_status step(tdc_chain *chain, const tdc_dict *raw, bool resets, int64_t calls,
                         tdc_error *err))
{
    const tdc_tensor *ended = tdc_chain_ended(chain);
    while (calls--) {
        TDC_TRY(tdc_chain_step(chain, raw, err));
        if (resets) TDC_TRY(tdc_chain_reset(chain, raw, ended, err));
    }
    return TDC_OK;
}

EXPORTED(tdc_status inverse(tdc_chain *chain, const tdc_dict *actions, tdc_dict *raw, int64_t calls,
                            tdc_error *err))
{
    while (calls--) TDC_TRY(tdc_chain_inverse(chain, actions, raw, TDC_ALL_ENVS, err));
    return TDC_OK;
}

EXPORTED(tdc_status apply(tdc_chain *chain, const tdc_dict *batch, bool backwards, int64_t calls,
                          tdc_error *err))
{
    while (calls--) {
        tdc_dict *out;
        TDC_TRY((backwards ? tdc_chain_apply_inverse : tdc_chain_apply)(chain, batch, &out, err));
        tdc_dict_destroy(out);
    }
    return TDC_OK;
}

/* ---- A simulator that does nothing, so that only the transforms that drive it are timed ---- */

static tdc_status stand_still(void *context, const tdc_env_set *envs, tdc_error *err)
{
    (void)context, (void)envs, (void)err;
    return TDC_OK;
}

EXPORTED(tdc_status open_idle_env(const char *yaml, tdc_dict *raw, tdc_env **out, tdc_error *err))
{
    tdc_chain *chain;
    TDC_TRY(tdc_chain_parse(yaml, NULL, &chain, err));
    tdc_simulator idle = {.raw = raw, .reset = stand_still, .step = stand_still};
    return tdc_env_create(chain, &idle, out, err);
}

EXPORTED(tdc_status drive(tdc_env *env, bool resets, int64_t calls, tdc_error *err))
{
    while (calls--)
        TDC_TRY(resets ? tdc_env_reset(env, TDC_ALL_ENVS, err)
                       : tdc_env_step(env, NULL, TDC_ALL_ENVS, err));
    return TDC_OK;
}

/* ---- Setting up ---- */

EXPORTED(tdc_status plan(const char *yaml, const tdc_dict *raw, int64_t calls, tdc_error *err))
{
    while (calls--) {
        tdc_chain *chain;
        TDC_TRY(tdc_chain_parse(yaml, NULL, &chain, err));
        tdc_status status = tdc_chain_bind(chain, raw, err);
        tdc_chain_destroy(chain);
        TDC_TRY(status);
    }
    return TDC_OK;
}

EXPORTED(tdc_status load_state(tdc_chain *chain, const char *path, int64_t calls, tdc_error *err))
{
    while (calls--) TDC_TRY(tdc_chain_load_state(chain, TDC_WHOLE_STATE, path, err));
    return TDC_OK;
}
