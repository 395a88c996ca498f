/* Operations along one dim: reductions, gathers and scans. */
#include "chain/graph.h"
#include "kernels/element.h"
#include "kernels/strides.h"
#include "tensordict/tensor.h"

/* A long line is reduced in pieces of this size, which rounds less and gives a GPU's threads work.
 */
enum { PIECE = 1024 };

static tdc_value reduce_in_pieces(tdc_op op, tdc_value x, int dim)
{
    int64_t size = x->shape.dims[dim], whole = size / PIECE * PIECE;
    tdc_shape outer = tdc_shape_part(&x->shape, 0, dim), result = x->shape;
    result.dims[dim] = 1;
    int64_t lines = tdc_shape_numel(&outer), inner = tdc_shape_numel(&result) / lines;
    x = tdc_reshape(x, TDC_SHAPE(lines, size, inner));
    tdc_value pieces =
        tdc_reshape(tdc_slice(x, 1, 0, whole, 1), TDC_SHAPE(lines, size / PIECE, PIECE, inner));
    tdc_value parts[] = {
        tdc_reshape(tdc_reduce(op, pieces, 2), TDC_SHAPE(lines, size / PIECE, inner)),
        tdc_slice(x, 1, whole, size - whole, 1)};
    return tdc_reshape(tdc_reduce(op, tdc_concat(parts, 2, 1), 1), result);
}

/* A few short slices are better combined pointwise, which takes many envs at once. */
enum { FEW_SLICES = 4, SHORT_SLICE = 16 };

static tdc_value reduce_pointwise(tdc_op op, tdc_value x, int dim)
{
    tdc_value total = tdc_slice(x, dim, 0, 1, 1);
    for (int64_t i = 1; i < x->shape.dims[dim] && total; i++) {
        tdc_value args[] = {total, tdc_slice(x, dim, i, 1, 1)};
        total = tdc_node_map((int)op, x->dtype, args, 2);
    }
    return total;
}

static tdc_dtype reduced_dtype(tdc_op op, tdc_dtype dtype)
{
    if (op == TDC_OP_AND || op == TDC_OP_OR) return TDC_BOOL;
    if (op != TDC_OP_ADD && dtype == TDC_U8) return dtype;
    return dtype == TDC_BOOL ? TDC_I64 : tdc_compute_dtype(dtype);
}

tdc_value tdc_reduce(tdc_op op, tdc_value x, int dim)
{
    if (!x || !tdc_node_has_dim(x, dim, x->shape.rank)) return NULL;
    tdc_graph *graph = x->graph;
    bool picks = op == TDC_OP_MIN || op == TDC_OP_MAX;
    if (!picks && op != TDC_OP_ADD && op != TDC_OP_AND && op != TDC_OP_OR)
        return tdc_graph_fail(graph, "operation %d is not a reduction", op);
    int64_t size = x->shape.dims[dim];
    if (picks && size == 0)
        return tdc_graph_fail(graph, "dim %d of the shape %s is empty, so it has no extreme", dim,
                              tdc_shape_label(&x->shape).text);
    tdc_node node = {.kind = TDC_NODE_REDUCE,
                     .dtype = reduced_dtype(op, x->dtype),
                     .shape = x->shape,
                     .along = {dim, .op = (int)op}};
    node.shape.dims[dim] = 1;
    if (tdc_shape_numel(&x->shape) == 0)
        return tdc_full(graph, node.dtype, node.shape, op == TDC_OP_AND);
    x = tdc_cast(x, node.dtype);
    if (!x || size == 1) return x;
    if (size > 4 * (int64_t)PIECE && node.dtype != TDC_BOOL) return reduce_in_pieces(op, x, dim);
    tdc_shape inner = tdc_shape_part(&x->shape, dim + 1, x->shape.rank - dim - 1);
    if (size <= FEW_SLICES && tdc_shape_numel(&inner) < SHORT_SLICE && op != TDC_OP_OR)
        return reduce_pointwise(op, x, dim);
    node.args = &x;
    node.num_args = 1;
    return tdc_node_add(graph, node);
}

static int64_t constant_index(tdc_value index, int64_t i, int64_t size)
{
    int64_t wanted =
        index->kind == TDC_NODE_FULL ? (int64_t)index->bits : ((const int64_t *)index->array)[i];
    return tdc_most(0, tdc_least(wanted, size - 1));
}

/* The view that a constant and evenly spaced index amounts to, or NULL. */
static tdc_value as_slice(tdc_value x, int dim, tdc_value index)
{
    int64_t size = x->shape.dims[dim], count = index->shape.dims[0];
    if (index->kind != TDC_NODE_FULL && index->kind != TDC_NODE_ARRAY) return NULL;
    int64_t start = constant_index(index, 0, size);
    int64_t step = count > 1 ? constant_index(index, 1, size) - start : 1;
    for (int64_t i = 2; i < count; i++)
        if (constant_index(index, i, size) != start + i * step) return NULL;
    return tdc_slice(x, dim, start, count, step);
}

tdc_value tdc_gather(tdc_value x, int dim, tdc_value index)
{
    if (!x || !index || !tdc_node_has_dim(x, dim, x->shape.rank)) return NULL;
    if (index->shape.rank != 1 || (tdc_dtype_is_float(index->dtype) && !index->weak))
        return tdc_graph_fail(x->graph, "an index is a vector of integers, not %s",
                              tdc_type_label(index->dtype, &index->shape).text);
    if (index->shape.dims[0] == 0) return tdc_slice(x, dim, 0, 0, 1);
    if (x->shape.dims[dim] == 0)
        return tdc_graph_fail(x->graph, "dim %d of the shape %s has no entry to take", dim,
                              tdc_shape_label(&x->shape).text);
    index = tdc_cast(index, TDC_I64);
    if (!index) return NULL;
    tdc_value slice = as_slice(x, dim, index);
    if (slice) return slice;
    tdc_node node = {.kind = TDC_NODE_GATHER,
                     .dtype = x->dtype,
                     .shape = x->shape,
                     .along = {dim},
                     TDC_NODE_ARGS(x, index)};
    node.shape.dims[dim] = index->shape.dims[0];
    return tdc_node_add(x->graph, node);
}

tdc_value tdc_scan(tdc_value x, tdc_value carry, int dim, bool backward)
{
    if (!x || !tdc_node_has_dim(x, dim, x->shape.rank)) return NULL;
    tdc_dtype dtype = tdc_value_dtype(tdc_mul(x, carry));
    if (!dtype) return NULL;
    return tdc_node_add(x->graph,
                        (tdc_node){.kind = TDC_NODE_SCAN,
                                   .dtype = dtype,
                                   .shape = x->shape,
                                   .along = {dim, .backward = backward},
                                   TDC_NODE_ARGS(tdc_cast(x, dtype),
                                                 tdc_broadcast(tdc_cast(carry, dtype), x->shape))});
}
