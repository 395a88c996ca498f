/* From a graph to stages: which values get memory, and which are computed on the way. */
#include "chain/binding.h"
#include "chain/draft.h"
#include "kernels/element.h"
#include "kernels/strides.h"

/* An expression of this many operations stays within every limit of a map stage. */
enum { MAX_FUSED = 10 };

static tdc_placement *at(tdc_draft *draft, tdc_value value)
{
    return &draft->nodes[value->id];
}

static tdc_access dense_access(int32_t buffer, tdc_dtype dtype, const tdc_shape *shape, bool shared)
{
    int64_t size = tdc_dtype_size(dtype);
    tdc_access access = {buffer, dtype, .row_stride = shared ? 0 : tdc_shape_numel(shape) * size};
    tdc_strides_dense(shape, size, access.strides);
    return access;
}

static tdc_access add_buffer(tdc_draft *draft, tdc_value like, tdc_buffer buffer)
{
    buffer.shared = like->shared;
    buffer.dense = true;
    buffer.row_bytes = tdc_shape_numel(&like->shape) * tdc_dtype_size(like->dtype);
    int32_t index = TDC_PUSH(draft->arena, draft->buffers, buffer);
    return dense_access(index, like->dtype, &like->shape, like->shared);
}

static tdc_access add_temp(tdc_draft *draft, tdc_value like)
{
    return add_buffer(draft, like, (tdc_buffer){.kind = TDC_BUFFER_TEMP});
}

void tdc_draft_add(tdc_draft *draft, const tdc_stage *stage)
{
    tdc_stage *kept = tdc_arena_copy(draft->arena, stage, 1, sizeof *stage);
    if (kept) (void)TDC_PUSH(draft->arena, draft->stages, kept);
}

static void add_stage(tdc_draft *draft, tdc_value value, tdc_stage stage)
{
    stage.label = tdc_draft_label(value);
    if (tdc_shape_numel(&value->shape)) tdc_draft_add(draft, &stage);
}

static tdc_access copy_to_temp(tdc_draft *draft, tdc_value value)
{
    tdc_access temp = add_temp(draft, value);
    tdc_draft_fuse(draft, value, &temp);
    return temp;
}

/* A value that is still to be computed on the way gets memory after all. */
static tdc_access place(tdc_draft *draft, tdc_value value)
{
    tdc_placement *placement = at(draft, value);
    if (!placement->placed)
        *placement = (tdc_placement){placement->uses, 0, true, copy_to_temp(draft, value)};
    return placement->access;
}

/* `value` under another shape, copied if its strides do not allow that. */
static tdc_access place_as(tdc_draft *draft, tdc_value value, const tdc_shape *shape)
{
    tdc_access from = place(draft, value), access = from;
    if (tdc_strides_reshape(&value->shape, from.strides, shape, access.strides)) return access;
    return dense_access(copy_to_temp(draft, value).buffer, value->dtype, shape, value->shared);
}

static tdc_access place_dense(tdc_draft *draft, tdc_value value)
{
    tdc_access access = place(draft, value);
    if (tdc_strides_are_dense(&value->shape, tdc_dtype_size(value->dtype), access.strides))
        return access;
    return copy_to_temp(draft, value);
}

static tdc_access lower_concat(tdc_draft *draft, tdc_value value)
{
    tdc_access whole = add_temp(draft, value), part = whole;
    for (int i = 0, dim = value->along.dim; i < value->num_args; i++) {
        tdc_draft_fuse(draft, value->args[i], &part);
        part.offset += value->args[i]->shape.dims[dim] * whole.strides[dim];
    }
    return whole;
}

static tdc_access lower_filter(tdc_draft *draft, tdc_value value)
{
    tdc_value x = value->args[0];
    int dim = value->along.dim;
    tdc_shape outer = tdc_shape_part(&x->shape, 0, dim);
    tdc_shape inner = tdc_shape_part(&x->shape, dim + 1, x->shape.rank - dim - 1);
    tdc_filter_stage filter = {.outer = tdc_shape_numel(&outer),
                               .inputs = x->shape.dims[dim],
                               .inner = tdc_shape_numel(&inner),
                               .taps = value->along.taps};
    filter.from = place_as(draft, x, &TDC_SHAPE(filter.outer, filter.inputs, filter.inner));
    tdc_access result = add_temp(draft, value);
    filter.to =
        dense_access(result.buffer, value->dtype,
                     &TDC_SHAPE(filter.outer, filter.taps.outputs, filter.inner), value->shared);
    add_stage(draft, value, (tdc_stage){TDC_FILTER, value->shared, .filter = filter});
    return result;
}

/* Reductions, gathers and scans. */
static tdc_access lower_axis(tdc_draft *draft, tdc_value value, tdc_stage_kind kind)
{
    tdc_value x = value->args[0];
    int dim = value->along.dim;
    tdc_shape outer = tdc_shape_part(&x->shape, 0, dim);
    tdc_shape inner = tdc_shape_part(&x->shape, dim + 1, x->shape.rank - dim - 1);
    tdc_axis_stage axis = {.outer = tdc_shape_numel(&outer),
                           .inputs = x->shape.dims[dim],
                           .outputs = value->shape.dims[dim],
                           .inner = tdc_shape_numel(&inner),
                           .op = value->along.op,
                           .backward = value->along.backward};
    tdc_shape shape = TDC_SHAPE(axis.outer, axis.inputs, axis.inner);
    axis.from = place_as(draft, x, &shape);
    bool scattered =
        kind == TDC_REDUCE
            ? !tdc_strides_are_dense(&shape, tdc_dtype_size(x->dtype), axis.from.strides)
            : axis.inner > 1 && axis.from.strides[2] != tdc_dtype_size(x->dtype);
    if (scattered)
        axis.from = dense_access(copy_to_temp(draft, x).buffer, x->dtype, &shape, x->shared);
    if (kind == TDC_GATHER) axis.with = place_dense(draft, value->args[1]);
    axis.with.strides[0] = 0; /* One index serves every outer place. */
    if (kind == TDC_SCAN) axis.with = place_as(draft, value->args[1], &shape);
    tdc_access result = add_temp(draft, value);
    shape.dims[1] = axis.outputs;
    axis.to = dense_access(result.buffer, value->dtype, &shape, value->shared);
    add_stage(draft, value, (tdc_stage){kind, value->shared, .axis = axis});
    return result;
}

static tdc_access lower_history(tdc_draft *draft, tdc_value value)
{
    tdc_value frame = value->args[0];
    tdc_history_stage history = {.frame = place_dense(draft, frame),
                                 .length = value->args[1]->shape.dims[0] + 1,
                                 .oldest_only = value->shape.dims[0] == 1};
    history.ring = place(draft, value->args[1]);
    history.head = place(draft, value->args[2]);
    history.to = add_temp(draft, value);
    history.frame_bytes = tdc_shape_numel(&frame->shape) * tdc_dtype_size(frame->dtype);
    add_stage(draft, value, (tdc_stage){TDC_HISTORY, .history = history});
    return history.to;
}

static tdc_access lower_moments(tdc_draft *draft, tdc_value value)
{
    tdc_value x = value->args[0];
    tdc_moments_stage moments = {.from = place_dense(draft, x),
                                 .has_feed = value->num_args > 1,
                                 .samples = x->shape.dims[0],
                                 .columns = x->shape.dims[1]};
    if (moments.has_feed) moments.feed = place(draft, value->args[1]);
    moments.to = add_temp(draft, value);
    add_stage(draft, value, (tdc_stage){TDC_MOMENTS, .moments = moments});
    return moments.to;
}

static tdc_access lower_standardise(tdc_draft *draft, tdc_value value)
{
    tdc_standardise_stage stage = {.from = place_dense(draft, value->args[0]),
                                   .elements = tdc_shape_numel(&value->shape),
                                   .rule = value->standardise.rule,
                                   .learns = value->standardise.learns,
                                   .keeps = value->standardise.keeps};
    for (int i = 0; i < TDC_TALLY_FIELDS; i++) stage.tally[i] = place(draft, value->args[1 + i]);
    stage.to = add_temp(draft, value);
    add_stage(draft, value, (tdc_stage){TDC_STANDARDISE, .standardise = stage});
    return stage.to;
}

/* The whole batch of `like`, as a tensor without data. */
static tdc_tensor whole_batch(const tdc_draft *draft, tdc_value like)
{
    tdc_tensor tensor = {.dtype = like->dtype, .contiguous = true};
    tdc_shape_join(&TDC_SHAPE(draft->graph->binding->rows), &like->shape, &tensor.shape);
    tensor.numel = tdc_shape_numel(&tensor.shape);
    tdc_strides_dense(&tensor.shape, 1, tensor.strides);
    return tensor;
}

static tdc_access add_pinned(tdc_draft *draft, tdc_node like, bool shared, bool roams)
{
    like.shared = shared;
    return add_buffer(draft, &like,
                      (tdc_buffer){.kind = TDC_BUFFER_TEMP, .pinned = true, .roams = roams});
}

/* Whether the batch of `x` is contiguous in memory already. If so, it stays that way. */
static bool pin_in_place(tdc_draft *draft, tdc_value x)
{
    const tdc_access *access = &at(draft, x)->access;
    int64_t size = tdc_dtype_size(x->dtype);
    if (x->shared || !at(draft, x)->placed || draft->arena->failed ||
        access->row_stride != tdc_shape_numel(&x->shape) * size ||
        !tdc_strides_are_dense(&x->shape, size, access->strides))
        return false;
    tdc_buffer *buffer = &draft->buffers.items[access->buffer];
    if (buffer->kind == TDC_BUFFER_TEMP && !buffer->pinned) buffer->pinned = buffer->roams = true;
    return true;
}

static void lower_batch(tdc_draft *draft, tdc_value value)
{
    int32_t outputs = value->batch.num_outputs, count = outputs + value->num_args;
    tdc_batch_stage batch = {outputs, value->num_args, TDC_NEW(draft->arena, tdc_access, count),
                             TDC_NEW(draft->arena, tdc_tensor, count), value->batch.host};
    if (draft->arena->failed) return;
    bool binds = batch.host && batch.host->pure && tdc_graph_device(draft->graph).kind == TDC_CPU;
    for (int32_t i = 0; i < count; i++) {
        tdc_value x = i < outputs ? value->batch.like[i] : value->args[i - outputs];
        bool total = !batch.host && i == 0, bound = binds && i >= outputs && pin_in_place(draft, x);
        batch.tensors[i] = whole_batch(draft, x);
        batch.accesses[i] = bound ? at(draft, x)->access : add_pinned(draft, *x, total, binds);
        if (i >= outputs && !bound) tdc_draft_fuse(draft, x, &batch.accesses[i]);
    }
    at(draft, value)->outputs = batch.accesses;
    add_stage(draft, value, (tdc_stage){batch.host ? TDC_HOST : TDC_RANK, true, .batch = batch});
}

/* Leave a pointwise operation to its one reader, as long as the expression stays small. */
static void defer_map(tdc_draft *draft, tdc_value value)
{
    int32_t cost = 1;
    for (int i = 0; i < value->num_args; i++) {
        tdc_value arg = value->args[i];
        if (cost + at(draft, arg)->cost > MAX_FUSED) place(draft, arg);
        cost += at(draft, arg)->cost;
    }
    at(draft, value)->cost = cost;
    if (at(draft, value)->uses > 1 || draft->graph->setup->options.unfused) place(draft, value);
}

/* A view passes into the expression under it, unless that would compute elements twice. */
static bool defer_view(tdc_draft *draft, tdc_value value)
{
    tdc_value x = value->args[0];
    if (at(draft, x)->placed || tdc_shape_numel(&value->shape) > tdc_shape_numel(&x->shape))
        return false;
    at(draft, value)->cost = at(draft, x)->cost;
    if (at(draft, value)->uses > 1) place(draft, value);
    return true;
}

static void lower_node(tdc_draft *draft, tdc_value value)
{
    /* What all envs share is computed once, not once for each. */
    for (int i = 0; i < value->num_args; i++)
        if (!value->shared && value->args[i]->shared && at(draft, value->args[i])->cost)
            place(draft, value->args[i]);

    tdc_access access;
    switch (value->kind) {
    case TDC_NODE_MEMORY:
        access = value->memory.access;
        access.buffer = TDC_PUSH(draft->arena, draft->buffers, value->memory.buffer);
        break;
    case TDC_NODE_ARRAY:
        access = add_buffer(draft, value,
                            (tdc_buffer){.kind = TDC_BUFFER_CONSTANT, .constant = value->array});
        break;
    case TDC_NODE_MAP: defer_map(draft, value); return;
    case TDC_NODE_VIEW:
        if (defer_view(draft, value)) return;
        access = place(draft, value->args[0]);
        access =
            tdc_access_view(&access, value->args[0]->shape.rank, &value->axes, value->shape.rank);
        break;
    case TDC_NODE_RESHAPE: access = place_as(draft, value->args[0], &value->shape); break;
    case TDC_NODE_CONCAT: access = lower_concat(draft, value); break;
    case TDC_NODE_FILTER: access = lower_filter(draft, value); break;
    case TDC_NODE_HISTORY: access = lower_history(draft, value); break;
    case TDC_NODE_MOMENTS: access = lower_moments(draft, value); break;
    case TDC_NODE_STANDARDISE: access = lower_standardise(draft, value); break;
    case TDC_NODE_REDUCE: access = lower_axis(draft, value, TDC_REDUCE); break;
    case TDC_NODE_GATHER: access = lower_axis(draft, value, TDC_GATHER); break;
    case TDC_NODE_SCAN: access = lower_axis(draft, value, TDC_SCAN); break;
    case TDC_NODE_BATCH: lower_batch(draft, value); return;
    case TDC_NODE_RESULT: access = at(draft, value->args[0])->outputs[value->output]; break;
    default: return;
    }
    at(draft, value)->placed = true;
    at(draft, value)->access = access;
}

static void count_uses(tdc_draft *draft)
{
    tdc_graph *graph = draft->graph;
    TDC_EACH (store, graph->outputs) {
        at(draft, store->to)->uses++;
        at(draft, store->value)->uses++;
    }
    TDC_EACH (call, graph->calls) at(draft, *call)->uses++;
    /* Counted twice, the next state gets memory at once, and reads the old state early. */
    TDC_EACH (store, graph->updates) {
        at(draft, store->to)->uses++;
        at(draft, store->value)->uses += 2;
    }
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        tdc_value value = graph->nodes.items[id];
        for (int i = 0; draft->nodes[id].uses && i < value->num_args; i++)
            at(draft, value->args[i])->uses++;
    }
}

/* States change last, and a value that is one, or a view of one, is saved before any does. */
static void lower_updates(tdc_draft *draft)
{
    const tdc_store *updates = draft->graph->updates.items;
    int32_t count = draft->graph->updates.count;
    /* Saving a state moves its node, so the destinations are noted first. */
    tdc_access *homes = TDC_NEW(draft->arena, tdc_access, count);
    if (draft->arena->failed) return;
    for (int32_t i = 0; i < count; i++) homes[i] = at(draft, updates[i].to)->access;
    for (int32_t i = 0; i < count && !draft->arena->failed; i++) {
        tdc_placement *next = at(draft, updates[i].value);
        if (next->placed && draft->buffers.items[next->access.buffer].kind == TDC_BUFFER_EXTERNAL)
            next->access = copy_to_temp(draft, updates[i].value);
    }
    for (int32_t i = 0; i < count; i++) tdc_draft_fuse(draft, updates[i].value, &homes[i]);
}

void tdc_draft_lower(tdc_draft *draft)
{
    tdc_graph *graph = draft->graph;
    draft->nodes = TDC_NEW(draft->arena, tdc_placement, graph->nodes.count);
    if (!draft->nodes) return;
    count_uses(draft);
    TDC_EACH (node, graph->nodes)
        if (at(draft, *node)->uses && !draft->arena->failed) lower_node(draft, *node);
    TDC_EACH (store, graph->outputs)
        tdc_draft_fuse(draft, store->value, &at(draft, store->to)->access);
    lower_updates(draft);
}
