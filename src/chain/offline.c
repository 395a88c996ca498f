/* A chain on stored steps: planned segments, and between them the transforms that change the
 * batch. */
#include "chain/offline.h"

#include "base/error.h"
#include "chain/cues.h"
#include "kernels/derive.h"
#include "tdchain/offline.h"
#include "tensordict/map.h"

struct tdc_batch_call {
    tdc_offline *offline;
    tdc_segment segment;
    bool blamed; /* The failure is a graph's, which names the transform itself. */
};

/* ---- What is kept between calls ---- */

void tdc_offline_forget(tdc_offline *offline)
{
    if (!offline) return;
    tdc_binding *binding = &offline->binding;
    tdc_offline_drop_plans(offline);
    tdc_dict_destroy(binding->state);
    tdc_binding_release_resources(binding);
    HASH_CLEAR(hh, binding->slots);
    tdc_arena_free(&binding->arena);
    *binding = (tdc_binding){.counters = binding->counters};
}

void tdc_offline_destroy(tdc_offline *offline)
{
    if (!offline) return;
    tdc_offline_forget(offline);
    TDC_EACH (carry, offline->carries) tdc_dict_destroy(carry->held);
    tdc_arena_free(&offline->arena);
    free(offline);
}

void tdc_chain_drop_held_steps(tdc_chain *chain)
{
    if (!chain->offline) return;
    TDC_EACH (carry, chain->offline->carries) {
        tdc_dict_destroy(carry->held);
        carry->held = NULL;
    }
}

/* Catch up with what has happened to the chain since the last call. */
static tdc_status refresh(tdc_chain *chain, tdc_error *err)
{
    if (!chain->offline) chain->offline = calloc(1, sizeof *chain->offline);
    tdc_offline *offline = chain->offline;
    if (!offline) return TDC_NO_MEMORY(err);
    if (offline->live != chain->binding) tdc_offline_forget(offline);
    if (offline->view.setup.declarations.count != chain->setup.declarations.count)
        tdc_offline_drop_plans(offline);
    offline->live = chain->binding;
    offline->view = *chain;
    offline->view.binding = &offline->binding;
    offline->view.setup.autoreset = TDC_AUTORESET_DISABLED;
    offline->arena.failed = false;
    while (offline->carries.count < chain->setup.links.count)
        if (TDC_PUSH(&offline->arena, offline->carries, (tdc_carry){0}) < 0)
            return TDC_NO_MEMORY(err);
    if (offline->binding.state) return TDC_OK;

    tdc_status status = tdc_dict_create((tdc_shape){0}, &offline->binding.state, err);
    if (status == TDC_OK && chain->binding)
        status = tdc_binding_inherit(&offline->binding, chain->binding, err);
    if (status != TDC_OK) tdc_offline_forget(offline);
    return status;
}

/* ---- Transforms that change the batch ---- */

static tdc_carry *carry_of(const tdc_batch_call *call)
{
    return &call->offline->carries.items[call->segment.first];
}

bool tdc_batch_is_inverse(const tdc_batch_call *call)
{
    return call->segment.inverse;
}

tdc_device tdc_batch_device(const tdc_batch_call *call)
{
    return call->offline->view.setup.options.device;
}

static tdc_status take_on_host(const tdc_dict *batch, int rank, const tdc_tensor *rows,
                               tdc_dict **out, tdc_error *err)
{
    tdc_mapping mapping = tdc_mapping_of(batch);
    TDC_TRY(tdc_mapping_splice(&mapping, 0, rank, rows->shape, err));
    for (int d = 0; d < rank && rows->shape.rank == rank; d++) mapping.origin[d] = d;
    return tdc_dict_map_rows(mapping, rank, rows, out, err);
}

tdc_status tdc_batch_take(const tdc_batch_call *call, const tdc_dict *batch, int rank,
                          const int64_t *rows, tdc_shape shape, tdc_dict **out, tdc_error *err)
{
    *out = NULL;
    tdc_tensor list;
    TDC_TRY(tdc_tensor_wrap(&list, &(tdc_memory){(void *)rows, TDC_I64, shape}, err));
    if (tdc_batch_device(call).kind == TDC_CPU) return take_on_host(batch, rank, &list, out, err);
    tdc_dict *host, *taken = NULL;
    tdc_status status = tdc_dict_to(batch, (tdc_device){0}, &host, err);
    if (status == TDC_OK) status = take_on_host(host, rank, &list, &taken, err);
    if (status == TDC_OK) status = tdc_dict_to(taken, tdc_batch_device(call), out, err);
    tdc_dict_destroy(host);
    tdc_dict_destroy(taken);
    return status;
}

tdc_status tdc_batch_describe(tdc_batch_call *call, const tdc_dict *batch, tdc_describe *describe,
                              tdc_dict **out, tdc_error *err)
{
    tdc_segment segment = call->segment;
    segment.describe = describe;
    tdc_status status = tdc_offline_run(call->offline, &segment, batch, out, err);
    call->blamed = status != TDC_OK;
    return status;
}

int64_t tdc_batch_draw(tdc_batch_call *call, int64_t last)
{
    uint64_t key = tdc_derive_text(call->offline->view.setup.options.seed, ".batches");
    uint64_t stream = tdc_derive(key, (uint64_t)call->segment.first);
    return (int64_t)tdc_bits_up_to(tdc_derive(stream, carry_of(call)->draws++), (uint64_t)last);
}

const tdc_dict *tdc_batch_held(const tdc_batch_call *call)
{
    return carry_of(call)->held;
}

tdc_status tdc_batch_hold(tdc_batch_call *call, const tdc_dict *steps, tdc_error *err)
{
    tdc_dict_destroy(carry_of(call)->next_held);
    return tdc_dict_clone(steps, &carry_of(call)->next_held, err);
}

static void settle_held(tdc_offline *offline, bool succeeded)
{
    TDC_EACH (carry, offline->carries) {
        if (!carry->next_held) continue;
        tdc_dict_destroy(succeeded ? carry->held : carry->next_held);
        if (succeeded) carry->held = carry->next_held;
        carry->next_held = NULL;
    }
}

static tdc_status rebatch(tdc_offline *offline, const tdc_segment *segment, const tdc_dict *batch,
                          tdc_dict **out, tdc_error *err)
{
    const tdc_link *link = &offline->view.setup.links.items[segment->first];
    if (link->train_only && offline->view.setup.options.mode == TDC_EVAL) return TDC_OK;
    tdc_batch_call call = {offline, *segment};
    tdc_status status = link->transform->rebatch(&call, batch, link->params, out, err);
    if (status == TDC_OK && *out && tdc_dict_batch_size(*out)->rank == 0)
        status = TDC_FAIL(err, TDC_ERR_LAYOUT, "it leaves the batch no dim for time");
    if (status == TDC_OK || call.blamed) return tdc_dict_settle(status, out);
    tdc_error_prefix(err, "%s", link->transform->name);
    tdc_error_locate(err, link->at);
    return tdc_dict_settle(status, out);
}

/* ---- A call ---- */

/* Give `segment` the transforms that come after the first `done`, in its direction. */
static void choose_links(const tdc_setup *setup, int32_t done, tdc_segment *segment)
{
    int32_t total = setup->links.count, count = 0;
    while (done + count < total) {
        int32_t index = segment->inverse ? total - 1 - done - count : done + count;
        if (setup->links.items[index].transform->rebatch) break;
        count++;
    }
    segment->count = count ? count : 1;
    segment->first = segment->inverse ? total - done - segment->count : done;
}

/* `*owned` is the batch so far, or NULL while that is still `batch`. */
static tdc_status run_segments(tdc_offline *offline, tdc_segment segment, const tdc_dict *batch,
                               tdc_dict **owned, tdc_error *err)
{
    const tdc_setup *setup = &offline->view.setup;
    for (int32_t done = 0; done < setup->links.count; done += segment.count) {
        choose_links(setup, done, &segment);
        bool whole = setup->links.items[segment.first].transform->rebatch;
        tdc_dict *next = NULL;
        TDC_TRY((whole ? rebatch : tdc_offline_run)(offline, &segment, *owned ? *owned : batch,
                                                    &next, err));
        if (!next) continue;
        tdc_dict_destroy(*owned);
        *owned = next;
    }
    return *owned ? TDC_OK : tdc_dict_share(batch, owned, err);
}

/* A view with the batch dim at `from` moved to `to`. */
static tdc_status move_dim(const tdc_dict *dict, int from, int to, tdc_dict **out, tdc_error *err)
{
    tdc_shape order = {.rank = tdc_dict_batch_size(dict)->rank};
    for (int d = 0; d < order.rank; d++) {
        int among_others = d - (d > to);
        order.dims[d] = d == to ? from : among_others + (among_others >= from);
    }
    return tdc_dict_permute(dict, order, out, err);
}

static tdc_status run_with_time_last(tdc_offline *offline, bool inverse, const tdc_dict *batch,
                                     tdc_dict **out, tdc_error *err)
{
    int last = tdc_dict_batch_size(batch)->rank - 1, time = tdc_dict_find_dim(batch, "time");
    tdc_segment segment = {.inverse = inverse, .time_major = time == 0 && last > 0};
    if (time >= last) return run_segments(offline, segment, batch, out, err);

    TDC_TRY(move_dim(batch, time, last, out, err));
    TDC_TRY(run_segments(offline, segment, NULL, out, err));
    if (tdc_dict_batch_size(*out)->rank != last + 1) return TDC_OK;
    tdc_dict *result = *out;
    tdc_status status = move_dim(result, last, time, out, err);
    tdc_dict_destroy(result);
    return status;
}

static tdc_status apply(tdc_chain *chain, bool inverse, const tdc_dict *batch, tdc_dict **out,
                        tdc_error *err)
{
    *out = NULL;
    if (tdc_dict_batch_size(batch)->rank == 0)
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "the batch size is []; stored steps need a time dim");
    if (chain->setup.below)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                        "the chain drives a simulator, so it cannot work on stored steps");
    TDC_TRY(refresh(chain, err));
    /* Copies of whole dictionaries see only the default stream. */
    TDC_TRY(tdc_device_wait(chain->setup.options.device, chain->setup.options.stream, err));
    tdc_status status = run_with_time_last(chain->offline, inverse, batch, out, err);
    settle_held(chain->offline, status == TDC_OK);
    return tdc_dict_settle(status, out);
}

tdc_status tdc_chain_apply(tdc_chain *chain, const tdc_dict *batch, tdc_dict **out, tdc_error *err)
{
    return apply(chain, false, batch, out, err);
}

tdc_status tdc_chain_apply_inverse(tdc_chain *chain, const tdc_dict *batch, tdc_dict **out,
                                   tdc_error *err)
{
    return apply(chain, true, batch, out, err);
}

bool tdc_chain_applies_stepwise(tdc_chain *chain, const tdc_dict *batch, bool inverse)
{
    tdc_error ignored;
    int last = tdc_dict_batch_size(batch)->rank - 1, time = tdc_dict_find_dim(batch, "time");
    TDC_EACH (link, chain->setup.links)
        if (link->transform->rebatch) return false;
    if (last < 0 || chain->setup.below || refresh(chain, &ignored) != TDC_OK) return false;
    tdc_segment all = {0, chain->setup.links.count, inverse, .time_major = time == 0 && last > 0};
    tdc_dict *moved;
    const tdc_graph *graph;
    bool stepwise = move_dim(batch, time < last ? time : last, last, &moved, &ignored) == TDC_OK &&
                    tdc_offline_describe(chain->offline, &all, moved, &graph, &ignored) == TDC_OK &&
                    tdc_graph_is_stepwise(graph);
    tdc_dict_destroy(moved);
    return stepwise;
}
