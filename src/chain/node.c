/* Making nodes, and the graph's memory and failures. */
#include "base/error.h"
#include "chain/binding.h"
#include "kernels/element.h"
#include "kernels/strides.h"
#include "tensordict/tensor.h"

tdc_status tdc_graph_status(tdc_graph *graph)
{
    if (graph->status == TDC_OK && graph->arena->failed) graph->status = TDC_NO_MEMORY(graph->err);
    return graph->status;
}

bool tdc_graph_check(tdc_graph *graph, tdc_status status)
{
    if (status == TDC_OK) return true;
    graph->status = status == TDC_ERR_ARGUMENT ? TDC_ERR_LAYOUT : status;
    if (graph->err) graph->err->status = graph->status;
    if (graph->subject) tdc_error_prefix(graph->err, "\"%s\"", graph->subject);
    if (graph->place) tdc_error_prefix(graph->err, "%s", graph->place);
    if (graph->link >= 0) {
        const tdc_link *link = &graph->setup->links.items[graph->link];
        tdc_error_prefix(graph->err, "%s", link->transform->name);
        tdc_error_locate(graph->err, link->at);
    }
    return false;
}

tdc_value tdc_graph_fail(tdc_graph *graph, const char *format, ...)
{
    if (!graph || tdc_graph_status(graph)) return NULL;
    va_list args;
    va_start(args, format);
    if (graph->err) tdc_vformat(graph->err->message, sizeof graph->err->message, format, args);
    va_end(args);
    tdc_graph_check(graph, TDC_ERR_LAYOUT);
    return NULL;
}

tdc_value tdc_graph_report(tdc_graph *graph, const tdc_error *failure)
{
    if (!graph || tdc_graph_status(graph)) return NULL;
    if (graph->err) *graph->err = *failure;
    tdc_graph_check(graph, failure->status);
    return NULL;
}

void *tdc_graph_alloc(tdc_graph *graph, size_t count, size_t size)
{
    return !graph || tdc_graph_status(graph) ? NULL : tdc_arena_alloc(graph->arena, count, size);
}

const char *tdc_graph_text(tdc_graph *graph, const char *format, ...)
{
    char usual[256];
    va_list args;
    va_start(args, format);
    size_t size = (size_t)tdc_vformat(usual, sizeof usual, format, args) + 1;
    va_end(args);
    char *text = tdc_graph_alloc(graph, size, 1);
    if (!text) return "";
    if (size <= sizeof usual) return memcpy(text, usual, size);
    va_start(args, format);
    tdc_vformat(text, size, format, args);
    va_end(args);
    return text;
}

const char *tdc_graph_join(tdc_graph *graph, const char *const *parts, size_t count)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++) size += strlen(parts[i]);
    char *text = tdc_graph_alloc(graph, size, 1), *end = text;
    for (size_t i = 0; text && i < count; i++) end = stpcpy(end, parts[i]);
    return text ? text : "";
}

void tdc_graph_note(tdc_graph *graph, const char *note)
{
    const char *name = graph->setup->links.items[graph->link].transform->name;
    const char *line = tdc_graph_text(graph, "%s: %s", name, note);
    int32_t count = graph->notes.count;
    if (count && strcmp(graph->notes.items[count - 1], line) == 0) return;
    (void)TDC_PUSH(graph->arena, graph->notes, line);
}

const tdc_shape *tdc_graph_batch_size(const tdc_graph *graph)
{
    return &graph->binding->batch_size;
}

const tdc_chain_options *tdc_graph_options(const tdc_graph *graph)
{
    return &graph->setup->options;
}

tdc_device tdc_graph_device(const tdc_graph *graph)
{
    return graph->setup->options.device;
}

bool tdc_graph_is_inverse(const tdc_graph *graph)
{
    return graph->phase == TDC_INVERSE;
}

tdc_value tdc_graph_restarting(tdc_graph *graph)
{
    return tdc_full(graph, TDC_BOOL, (tdc_shape){0}, graph->phase == TDC_RESET);
}

tdc_value tdc_node_add(tdc_graph *graph, tdc_node model)
{
    if (!graph || tdc_graph_status(graph)) return NULL;
    /* Eight bytes an element, for any cast, leaves room for the planner's sums as well. */
    if (!tdc_shape_fits(&model.shape, 64 * tdc_most(graph->binding->rows, 1)))
        return tdc_graph_fail(graph, "the shape %s is too large, or has more than %d dims",
                              tdc_shape_label(&model.shape).text, TDC_MAX_RANK);
    if (tdc_shape_numel(&model.shape) / tdc_most(tdc_graph_steps(graph), 1) > TDC_MAX_ENV_ELEMENTS)
        return tdc_graph_fail(graph, "the shape %s is past the limit of %d elements for each env",
                              tdc_shape_label(&model.shape).text, TDC_MAX_ENV_ELEMENTS);
    bool shared = true, absent = false;
    for (int i = 0; i < model.num_args; i++) {
        if (!model.args[i]) return tdc_graph_fail(graph, "an operand is NULL");
        absent |= model.args[i]->kind == TDC_NODE_ABSENT;
        shared &= model.args[i]->shared;
    }
    if (model.num_args) model.shared |= shared;
    model.graph = graph;
    model.spec = NULL;
    model.id = graph->nodes.count;
    model.link = graph->link;
    model.args =
        tdc_arena_copy(graph->arena, model.args, (size_t)model.num_args, sizeof(tdc_value));
    tdc_value node = tdc_arena_copy(graph->arena, &model, 1, sizeof model);
    if (absent)
        return tdc_node_add(graph, (tdc_node){.kind = TDC_NODE_ABSENT,
                                              .dtype = model.dtype,
                                              .shape = model.shape,
                                              .would_be = node});
    return model.args && node && TDC_PUSH(graph->arena, graph->nodes, node) >= 0 ? node : NULL;
}

tdc_value tdc_node_absent(tdc_graph *graph, tdc_dtype dtype, tdc_shape shape)
{
    return tdc_node_add(graph, (tdc_node){.kind = TDC_NODE_ABSENT, .dtype = dtype, .shape = shape});
}

tdc_value tdc_step_only(tdc_value x)
{
    if (!x || x->graph->phase != TDC_RESET || x->kind == TDC_NODE_ABSENT) return x;
    tdc_node node = {.kind = TDC_NODE_ABSENT, .dtype = x->dtype, .shape = x->shape, .would_be = x};
    return tdc_node_add(x->graph, node);
}

tdc_value tdc_node_memory(tdc_graph *graph, const tdc_tensor *tensor, int batch_rank, int input)
{
    int64_t size = tdc_dtype_size(tensor->dtype);
    tdc_node node = {.kind = TDC_NODE_MEMORY, .dtype = tensor->dtype};
    node.shape = tdc_shape_part(&tensor->shape, batch_rank, tensor->shape.rank - batch_rank);
    node.memory.buffer = (tdc_buffer){.kind = input < 0 ? TDC_BUFFER_EXTERNAL : TDC_BUFFER_INPUT,
                                      .input = input,
                                      .tensor = input < 0 ? tensor : NULL,
                                      .row_bytes = tdc_shape_numel(&node.shape) * size};

    tdc_access *access = &node.memory.access;
    tdc_shape envs = tdc_shape_part(&tensor->shape, 0, batch_rank);
    tdc_shape rows = TDC_SHAPE(tdc_shape_numel(&envs));
    if (!tdc_strides_reshape(&envs, tensor->strides, &rows, &access->row_stride))
        return tdc_graph_fail(graph, "its envs, of shape %s, are not evenly spaced in memory",
                              tdc_shape_label(&envs).text);
    access->dtype = tensor->dtype;
    access->row_stride =
        rows.dims[0] > 1 ? access->row_stride * size : node.memory.buffer.row_bytes;
    for (int d = 0; d < node.shape.rank; d++)
        access->strides[d] = tensor->strides[batch_rank + d] * size;
    node.memory.buffer.dense = tdc_strides_are_dense(&node.shape, size, access->strides);
    return tdc_node_add(graph, node);
}

static tdc_value add_full(tdc_graph *graph, tdc_dtype dtype, tdc_shape shape, double number,
                          bool weak)
{
    tdc_node node = {.kind = TDC_NODE_FULL, .dtype = dtype, .shape = shape, .shared = true};
    memcpy(&node.bits, &number, sizeof number);
    node.bits = tdc_cast_bits(dtype, TDC_F64, node.bits);
    node.weak = weak;
    return tdc_node_add(graph, node);
}

tdc_value tdc_full(tdc_graph *graph, tdc_dtype dtype, tdc_shape shape, double number)
{
    return add_full(graph, dtype, shape, number, false);
}

tdc_value tdc_number(tdc_graph *graph, double number)
{
    return add_full(graph, TDC_F64, (tdc_shape){0}, number, true);
}

tdc_value tdc_numbers(tdc_graph *graph, const tdc_array *array)
{
    if (!graph || !array->values) return NULL;
    size_t count = (size_t)tdc_shape_numel(&array->shape);
    if (count == 1) return add_full(graph, TDC_F64, array->shape, array->values[0], true);
    tdc_node node = {.kind = TDC_NODE_ARRAY, .dtype = TDC_F64, .shape = array->shape};
    node.shared = node.weak = true;
    node.array = tdc_arena_copy(graph->arena, array->values, count, sizeof(double));
    return tdc_node_add(graph, node);
}

tdc_value tdc_iota(tdc_graph *graph, int64_t count)
{
    tdc_node node = {
        .kind = TDC_NODE_ARRAY, .dtype = TDC_I64, .shape = TDC_SHAPE(count), .shared = true};
    tdc_value iota = tdc_node_add(graph, node);
    int64_t *numbers = iota ? tdc_graph_alloc(graph, (size_t)count, sizeof *numbers) : NULL;
    if (!numbers) return NULL;
    for (int64_t i = 0; i < count; i++) numbers[i] = i;
    iota->array = numbers;
    return iota;
}

double tdc_node_number(const tdc_node *node)
{
    uint64_t bits = tdc_cast_bits(TDC_F64, node->dtype, node->bits);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

tdc_graph *tdc_value_graph(tdc_value x)
{
    return x ? x->graph : NULL;
}

tdc_dtype tdc_value_dtype(tdc_value x)
{
    return x ? x->dtype : TDC_NO_DTYPE;
}

tdc_shape tdc_value_shape(tdc_value x)
{
    return x ? x->shape : (tdc_shape){0};
}

bool tdc_value_is_absent(tdc_value x)
{
    return x && x->kind == TDC_NODE_ABSENT;
}

bool tdc_value_is_shared(tdc_value x)
{
    return x && x->shared;
}

int tdc_value_dim(tdc_value x, int64_t dim)
{
    if (!x) return -1;
    int batch_rank = x->graph->binding->batch_size.rank;
    int64_t own = dim < 0 ? dim + x->shape.rank : dim - batch_rank;
    if (own >= tdc_graph_is_offline(x->graph) && own < x->shape.rank) return (int)own;
    tdc_shape step = tdc_step_shape(x);
    batch_rank += tdc_graph_is_offline(x->graph);
    tdc_graph_fail(x->graph, "dim %lld is not a dim of each env's %s, which follows %d batch dims",
                   (long long)dim, tdc_type_label(x->dtype, &step).text, batch_rank);
    return -1;
}

bool tdc_node_has_dim(tdc_value x, int dim, int rank)
{
    if (dim >= 0 && dim < rank) return true;
    return tdc_graph_fail(x->graph, "the shape %s has no dim %d", tdc_shape_label(&x->shape).text,
                          dim);
}
