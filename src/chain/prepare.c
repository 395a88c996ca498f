/* Rehearsing a loop. Nothing short of running a plan reaches all of its memory and code, so every
 * call is made once, and what it changed is put back. */
#include <stdio.h>

#include "base/error.h"
#include "base/math.h"
#include "chain/binding.h"
#include "tdchain/dict_ops.h"

typedef struct rehearsal {
    tdc_dict *live, *saved;        /* All that the calls write, and its copy. */
    tdc_dict *actions;             /* Takes the place of the simulator's, which may move a robot. */
    tdc_dict *memory;              /* What those point into. */
    tdc_tensor first, most, every; /* A list of the first env, and two masks. */
} rehearsal;

static tdc_status add_live(rehearsal *r, const tdc_tensor *tensor, size_t *count, tdc_error *err)
{
    char name[24];
    snprintf(name, sizeof name, "%zu", (*count)++);
    return tdc_dict_set(r->live, name, tensor, err);
}

static tdc_status save(const tdc_binding *binding, rehearsal *r, tdc_error *err)
{
    const tdc_dict *dicts[] = {binding->state, binding->output, binding->final};
    const tdc_tensor *masks[] = {&binding->ended, &binding->needs_reset, &binding->restarted};
    size_t count = 0;
    TDC_TRY(tdc_dict_create((tdc_shape){0}, &r->live, err));
    for (size_t i = 0; i < TDC_COUNTOF(masks); i++) TDC_TRY(add_live(r, masks[i], &count, err));
    if (binding->refused.dtype) TDC_TRY(add_live(r, &binding->refused, &count, err));
    for (size_t i = 0; i < TDC_COUNTOF(dicts); i++) {
        const tdc_flat *flat;
        TDC_TRY(tdc_dict_flat(dicts[i], &flat, err));
        for (size_t j = 0; j < flat->count; j++)
            TDC_TRY(add_live(r, flat->leaves[j].tensor, &count, err));
    }
    TDC_TRY(tdc_dict_clone(r->live, &r->saved, err));
    /* With its index built now, putting it back cannot run out of memory. */
    return tdc_dict_flat(r->saved, &(const tdc_flat *){NULL}, err);
}

/* Memory of our own, with the strides of one of the simulator's actions. */
static tdc_status add_action(rehearsal *r, const tdc_command *command, tdc_error *err)
{
    const tdc_tensor *like = &command->tensor;
    const char *key = command->port->key;
    tdc_memory memory = {NULL, like->dtype, like->shape, like->shape, like->device};
    int64_t before = 0, after = 0;
    for (int d = 0; d < like->shape.rank; d++) {
        int64_t reach = like->numel ? (like->shape.dims[d] - 1) * like->strides[d] : 0;
        before -= tdc_least(reach, 0);
        after += tdc_most(reach, 0);
        memory.strides.dims[d] = like->strides[d];
    }
    TDC_TRY(tdc_dict_zeros(r->memory, key, like->dtype, TDC_SHAPE(before + 1 + after), like->device,
                           err));
    memory.data = (char *)tdc_dict_get(r->memory, key)->data + before * tdc_dtype_size(like->dtype);
    return tdc_dict_wrap(r->actions, key, &memory, err);
}

/* Nearly all envs, in runs so short that they count as scattered. */
static tdc_status mask_most(const tdc_chain *chain, tdc_tensor *most, tdc_error *err)
{
    tdc_tensor mask;
    TDC_TRY(tdc_tensor_zeros(&mask, TDC_BOOL, chain->binding->batch_size, (tdc_device){0}, err));
    for (int64_t env = 0; env < mask.numel; env++) tdc_tensor_bool(&mask)[env] = env % 16 != 1;
    tdc_status status = tdc_tensor_cast(&mask, TDC_BOOL, chain->setup.options.device, most, err);
    tdc_tensor_release(&mask);
    return status;
}

static tdc_status set_up(const tdc_chain *chain, rehearsal *r, tdc_error *err)
{
    const tdc_binding *binding = chain->binding;
    TDC_TRY(tdc_dict_create((tdc_shape){0}, &r->memory, err));
    TDC_TRY(tdc_dict_create(binding->batch_size, &r->actions, err));
    TDC_EACH (command, binding->commands) TDC_TRY(add_action(r, command, err));
    tdc_device device = chain->setup.options.device;
    TDC_TRY(tdc_tensor_zeros(&r->first, TDC_I64, TDC_SHAPE(binding->rows > 0), device, err));
    TDC_TRY(tdc_tensor_zeros(&r->every, TDC_BOOL, binding->batch_size, device, err));
    TDC_TRY(mask_most(chain, &r->most, err));
    return tdc_state_fill(&r->every, true, err);
}

static tdc_status play(tdc_chain *chain, const tdc_chain_inputs *inputs, rehearsal *r,
                       tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    const tdc_dict *actions = inputs->actions ? inputs->actions : binding->actions;
    const tdc_tensor *sets[] = {TDC_ALL_ENVS, &r->first, &r->most, &r->every};
    for (size_t i = 0; i < TDC_COUNTOF(sets); i++) {
        TDC_TRY(tdc_chain_reset(chain, inputs->step, sets[i], err));
        if (inputs->reset) TDC_TRY(tdc_chain_reset(chain, inputs->reset, sets[i], err));
        if (binding->commands.count)
            TDC_TRY(tdc_chain_inverse(chain, actions, r->actions, sets[i], err));
        TDC_TRY(tdc_chain_step_some(chain, inputs->step, sets[i], err));
    }
    for (size_t i = 2; i < TDC_COUNTOF(sets); i++) {
        TDC_TRY(tdc_chain_run_every_plan(chain, inputs->step, NULL, sets[i]->data, err));
        TDC_TRY(tdc_chain_run_every_plan(chain, inputs->step, inputs->final, sets[i]->data, err));
    }
    return TDC_OK;
}

static tdc_status rehearse(tdc_chain *chain, const tdc_chain_inputs *inputs, rehearsal *r,
                           tdc_error *err)
{
    const tdc_chain_options *options = &chain->setup.options;
    tdc_binding *binding = chain->binding;
    TDC_TRY(set_up(chain, r, err));
    TDC_TRY(tdc_device_wait(options->device, options->stream, err));
    TDC_TRY(save(binding, r, err));
    bool started = binding->started, failed = binding->failed;
    binding->rehearsing = true;
    tdc_status status = play(chain, inputs, r, err);
    binding->rehearsing = false;
    TDC_TRY(tdc_device_wait(options->device, options->stream, err));
    TDC_TRY(tdc_dict_update_in_place(r->live, r->saved, err));
    binding->started = started;
    binding->failed = failed;
    return status;
}

tdc_status tdc_chain_prepare(tdc_chain *chain, const tdc_chain_inputs *inputs, tdc_error *err)
{
    if (!inputs || !inputs->step)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "a chain is prepared for a step's dictionary");
    if (!chain->binding) TDC_TRY(tdc_chain_bind(chain, inputs->step, err));
    tdc_binding *binding = chain->binding;

    /* Outputs that were redirected are the caller's, and must not be written. */
    void **targets = calloc((size_t)binding->outputs.count + 1, sizeof *targets);
    if (!targets) return TDC_NO_MEMORY(err);
    for (int32_t i = 0; i < binding->outputs.count; i++) {
        targets[i] = binding->outlets[i].tensor->data;
        tdc_binding_point(binding, &binding->outlets[i], binding->outlets[i].own);
    }
    rehearsal r = {0};
    tdc_status status = rehearse(chain, inputs, &r, err);
    for (int32_t i = 0; i < binding->outputs.count; i++)
        tdc_binding_point(binding, &binding->outlets[i], targets[i]);

    free(targets);
    tdc_dict_destroy(r.live);
    tdc_dict_destroy(r.saved);
    tdc_dict_destroy(r.actions);
    tdc_dict_destroy(r.memory);
    tdc_tensor_release(&r.first);
    tdc_tensor_release(&r.most);
    tdc_tensor_release(&r.every);
    return status;
}
