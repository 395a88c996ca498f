#include "chain/crossing.h"

#include "base/error.h"
#include "kernels/strides.h"
#include "tensordict/tensor.h"

/* A row this large is worth a copy of its own, if that saves sending the others. */
enum { LONE_ROW_BYTES = 16 << 10 };

/* The way across for one tensor. Both ends are contiguous. */
typedef struct ferry {
    tdc_tensor near, far; /* Page-locked, and on the device. */
    int64_t busy_until;   /* The number of the wait after which `near` may be written again. */
} ferry;

typedef struct tdc_crossing {
    ferry *raw, *final, *policy; /* For each port, or NULL. */
    ferry envs;                  /* It has no far end. */
    TDC_VECTOR(ferry *) stocked;
    tdc_leaf *leaves;
    int64_t waits;
} tdc_crossing;

static bool is_policys(const tdc_binding *binding, const tdc_port *port)
{
    int32_t index = tdc_ports_find(&binding->policy, port->key);
    return index >= 0 && port == &binding->policy.items[index];
}

bool tdc_crosses(const tdc_binding *binding, const tdc_port *port, const tdc_tensor *tensor)
{
    return binding->crossing && !tdc_tensor_is_cuda(tensor) &&
           (is_policys(binding, port) ? binding->host_policy : binding->host_simulator);
}

tdc_tensor tdc_crossed(const tdc_chain *chain, const tdc_tensor *tensor)
{
    tdc_tensor far = {NULL, tensor->dtype, chain->setup.options.device, true, tensor->numel};
    tdc_tensor_set_dense_shape(&far, tensor->shape);
    return far;
}

/* ---- Setting up ---- */

static const tdc_sides *sides_of(tdc_setup *setup)
{
    if (setup->placed == setup->links.count + 1) return &setup->sides;
    tdc_device own = setup->options.device;
    setup->sides = (tdc_sides){own, own, own};
    TDC_EACH (link, setup->links)
        if (link->transform->place) link->transform->place(link->params, &setup->sides);
    setup->placed = setup->links.count + 1;
    return &setup->sides;
}

tdc_device tdc_chain_simulator_device(tdc_chain *chain)
{
    return sides_of(&chain->setup)->simulator;
}

tdc_status tdc_crossing_open(tdc_chain *chain, const tdc_flat *raw, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    const tdc_sides *sides = sides_of(&chain->setup);
    if (sides->chain.kind == TDC_CPU) {
        binding->pinned =
            sides->pinned && tdc_device_check((tdc_device){TDC_CUDA, 0}, NULL) == TDC_OK;
        return TDC_OK;
    }
    if (!sides->casts) return TDC_OK;
    binding->crossing = TDC_NEW(&binding->arena, tdc_crossing, 1);
    if (!binding->crossing) return TDC_NO_MEMORY(err);
    binding->pinned = binding->host_policy = sides->policy.kind == TDC_CPU;
    binding->host_simulator = !chain->setup.below && sides->simulator.kind == TDC_CPU;
    for (size_t i = 0; i < raw->count; i++)
        binding->host_simulator |= !tdc_tensor_is_cuda(raw->sorted[i].tensor);
    TDC_EACH (command, binding->commands)
        if (tdc_crosses(binding, command->port, &command->tensor))
            command->tensor = tdc_crossed(chain, &command->tensor);
    return TDC_OK;
}

static tdc_status stock(tdc_chain *chain, const tdc_ports *ports, bool observations_only,
                        ferry **ferries, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    tdc_device device = chain->setup.options.device;
    *ferries = TDC_NEW(&binding->arena, ferry, ports->count);
    for (int32_t i = 0; i < ports->count; i++) {
        const tdc_port *port = &ports->items[i];
        if (observations_only && port->role != TDC_OBSERVATION) continue;
        if (!*ferries || TDC_PUSH(&binding->arena, binding->crossing->stocked, *ferries + i) < 0)
            return TDC_NO_MEMORY(err);
        tdc_shape shape;
        tdc_shape_join(&binding->batch_size, &port->shape, &shape);
        TDC_TRY(tdc_tensor_pinned(&(*ferries)[i].near, port->dtype, shape, device, err));
        TDC_TRY(tdc_tensor_zeros(&(*ferries)[i].far, port->dtype, shape, device, err));
    }
    return TDC_OK;
}

tdc_status tdc_crossing_stock(tdc_chain *chain, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    tdc_crossing *c = binding->crossing;
    if (!c) return TDC_OK;
    if (binding->host_simulator) TDC_TRY(stock(chain, &binding->raw, false, &c->raw, err));
    if (binding->host_simulator && chain->setup.autoreset == TDC_AUTORESET_SAME_STEP)
        TDC_TRY(stock(chain, &binding->raw, true, &c->final, err));
    if (binding->host_policy) TDC_TRY(stock(chain, &binding->policy, false, &c->policy, err));
    c->leaves = TDC_NEW(&binding->arena, tdc_leaf, 2 * binding->raw.count + binding->policy.count);
    if (binding->arena.failed) return TDC_NO_MEMORY(err);
    return tdc_tensor_pinned(&c->envs.near, TDC_BOOL, binding->batch_size,
                             chain->setup.options.device, err);
}

void tdc_crossing_close(tdc_binding *binding)
{
    if (!binding->crossing) return;
    TDC_EACH (stocked, binding->crossing->stocked) {
        tdc_tensor_release(&(*stocked)->far);
        tdc_tensor_release(&(*stocked)->near);
    }
    tdc_tensor_release(&binding->crossing->envs.near);
}

/* ---- To the device ---- */

tdc_status tdc_crossing_wait(tdc_chain *chain, tdc_error *err)
{
    const tdc_chain_options *options = &chain->setup.options;
    TDC_TRY(chain->backend->wait(options->device, options->stream, err));
    if (chain->binding && chain->binding->crossing) chain->binding->crossing->waits++;
    return TDC_OK;
}

/* Make sure that no queued copy still reads the near end, which is about to be filled and sent. */
static tdc_status board(tdc_chain *chain, ferry *f, tdc_error *err)
{
    const tdc_crossing *c = chain->binding->crossing;
    if (f->busy_until > c->waits) TDC_TRY(tdc_crossing_wait(chain, err));
    f->busy_until = c->waits + 1;
    return TDC_OK;
}

static tdc_status send(tdc_chain *chain, ferry *f, const tdc_tensor *from, const uint8_t *chosen,
                       tdc_error *err)
{
    if (from->numel == 0) return TDC_OK;
    TDC_TRY(board(chain, f, err));
    size_t bytes = tdc_tensor_size_bytes(from), row_bytes = bytes / (size_t)chain->binding->rows;
    char *near = f->near.data, *far = f->far.data;
    if (!chosen || !from->contiguous || row_bytes < LONE_ROW_BYTES) {
        TDC_TRY(tdc_tensor_copy(&f->near, from, err));
        return chain->backend->queue_copy(chain->engine, far, near, bytes, err);
    }
    for (size_t at = 0; at < bytes; at += row_bytes) {
        if (!chosen[at / row_bytes]) continue;
        memcpy(near + at, (const char *)from->data + at, row_bytes);
        TDC_TRY(chain->backend->queue_copy(chain->engine, far + at, near + at, row_bytes, err));
    }
    return TDC_OK;
}

/* The bytes of `envs` if it is a well-formed mask on the host. */
static const uint8_t *known_mask(const tdc_binding *binding, const tdc_tensor *envs)
{
    bool known = envs && !tdc_tensor_is_cuda(envs) && envs->contiguous &&
                 envs->numel == binding->rows && (envs->dtype == TDC_BOOL || envs->dtype == TDC_U8);
    return known ? envs->data : NULL;
}

static bool is_read(tdc_phase phase, bool final, tdc_role role)
{
    if (phase == TDC_INVERSE) return true;
    return phase == TDC_RESET || final ? role == TDC_OBSERVATION : role != TDC_ACTION;
}

tdc_status tdc_crossing_send(tdc_chain *chain, tdc_phase phase, const tdc_call_keys *keys,
                             const tdc_tensor *envs, const tdc_leaf **leaves, tdc_error *err)
{
    const tdc_binding *binding = chain->binding;
    const tdc_crossing *c = binding->crossing;
    const tdc_ports *ports = phase == TDC_INVERSE ? &binding->policy : &binding->raw;
    size_t given = keys->given->count, count = given + (keys->final ? keys->final->count : 0);
    for (size_t i = 0; i < count; i++) {
        bool final = i >= given;
        tdc_leaf *leaf = &c->leaves[i];
        *leaf = final ? keys->final->sorted[i - given] : keys->given->sorted[i];
        int32_t index = tdc_ports_find(ports, leaf->key);
        const tdc_port *port = &ports->items[index];
        if (!is_read(phase, final, port->role) || !tdc_crosses(binding, port, leaf->tensor))
            continue;
        ferry *f = &(phase == TDC_INVERSE ? c->policy : final ? c->final : c->raw)[index];
        TDC_TRY(send(chain, f, leaf->tensor, known_mask(binding, envs), err));
        leaf->tensor = &f->far;
    }
    *leaves = c->leaves;
    return TDC_OK;
}

tdc_status tdc_crossing_mark(tdc_chain *chain, uint8_t *mask, const tdc_tensor *envs,
                             tdc_error *err)
{
    int64_t rows = chain->binding->rows;
    ferry *f = &chain->binding->crossing->envs;
    TDC_TRY(board(chain, f, err));
    TDC_TRY(tdc_cpu_backend.mark(NULL, f->near.data, rows, envs, err));
    return chain->backend->queue_copy(chain->engine, mask, f->near.data, (size_t)rows, err);
}

/* ---- Actions, back to the host ---- */

/* NULL for a command that stays on the device. */
static ferry *ferry_of(const tdc_binding *binding, const tdc_command *command, const tdc_flat *raw)
{
    if (!tdc_crosses(binding, command->port, raw->sorted[command->leaf].tensor)) return NULL;
    return &binding->crossing->raw[command->port - binding->raw.items];
}

tdc_status tdc_crossing_lend(tdc_chain *chain, const tdc_flat *raw, bool partial, tdc_error *err)
{
    tdc_binding *binding = chain->binding;
    TDC_EACH (command, binding->commands) {
        ferry *f = ferry_of(binding, command, raw);
        if (!f) continue;
        if (partial) TDC_TRY(send(chain, f, raw->sorted[command->leaf].tensor, NULL, err));
        command->tensor.data = f->far.data;
        binding->epoch++;
    }
    return TDC_OK;
}

tdc_status tdc_crossing_return(tdc_chain *chain, const tdc_flat *raw, tdc_error *err)
{
    const tdc_binding *binding = chain->binding;
    TDC_EACH (command, binding->commands) {
        const ferry *f = ferry_of(binding, command, raw);
        if (f)
            TDC_TRY(chain->backend->queue_copy(chain->engine, f->near.data, f->far.data,
                                               tdc_tensor_size_bytes(&f->far), err));
    }
    TDC_TRY(tdc_crossing_wait(chain, err));
    TDC_EACH (command, binding->commands) {
        const ferry *f = ferry_of(binding, command, raw);
        if (f) TDC_TRY(tdc_tensor_copy(raw->sorted[command->leaf].tensor, &f->near, err));
    }
    return TDC_OK;
}

/* ---- In words ---- */

static void explain_port(FILE *out, const tdc_binding *binding, const char *when, bool to_host,
                         const tdc_port *port)
{
    int64_t bytes = binding->rows * tdc_shape_numel(&port->shape) * tdc_dtype_size(port->dtype);
    fprintf(out, "  %-7s  to the %-4s  %s, %lld bytes\n", when, to_host ? "host" : "GPU", port->key,
            (long long)bytes);
}

void tdc_crossing_explain(FILE *out, const tdc_chain *bottom, const tdc_chain *top)
{
    const tdc_binding *simulator = bottom->binding, *policy = top->binding;
    if (!simulator->host_simulator && !policy->host_policy) return;
    fputs("transfers; a call that copies to the host waits for the GPU\n", out);
    TDC_EACH (port, simulator->raw)
        if (simulator->host_simulator && port->role != TDC_ACTION)
            explain_port(out, simulator, "step", false, port);
    if (policy->host_policy) {
        TDC_EACH (port, policy->outputs) explain_port(out, policy, "step", true, port);
        TDC_EACH (port, policy->policy) explain_port(out, policy, "inverse", false, port);
    }
    TDC_EACH (command, simulator->commands)
        if (simulator->host_simulator) explain_port(out, simulator, "inverse", true, command->port);
}
