/* Operations on shapes. */
#include "chain/graph.h"
#include "kernels/strides.h"

tdc_axes tdc_axes_identity(int rank)
{
    tdc_axes axes = {0};
    for (int d = 0; d < rank; d++) {
        axes.source[d] = (int8_t)d;
        axes.step[d] = 1;
    }
    return axes;
}

tdc_axes tdc_axes_compose(const tdc_axes *outer, int rank, const tdc_axes *inner, int inner_rank)
{
    tdc_axes axes = *inner;
    for (int d = 0; d < inner_rank; d++)
        axes.start[inner->source[d]] += outer->start[d] * inner->step[d];
    for (int d = 0; d < rank; d++) {
        axes.source[d] = inner->source[outer->source[d]];
        axes.step[d] = inner->step[outer->source[d]] * outer->step[d];
    }
    return axes;
}

static tdc_value same_constant(tdc_value x, tdc_shape shape)
{
    tdc_node node = *x;
    node.shape = shape;
    return tdc_node_add(x->graph, node);
}

tdc_value tdc_reshape(tdc_value x, tdc_shape shape)
{
    if (!x || tdc_shape_equal(&x->shape, &shape)) return x;
    if (!tdc_shape_fits(&shape, 1) || tdc_shape_numel(&shape) != tdc_shape_numel(&x->shape))
        return tdc_graph_fail(x->graph, "the shape %s cannot become %s",
                              tdc_shape_label(&x->shape).text, tdc_shape_label(&shape).text);
    if (x->kind == TDC_NODE_FULL || x->kind == TDC_NODE_ARRAY) return same_constant(x, shape);
    if (x->kind == TDC_NODE_RESHAPE) return tdc_reshape(x->args[0], shape);
    return tdc_node_add(
        x->graph,
        (tdc_node){.kind = TDC_NODE_RESHAPE, .dtype = x->dtype, .shape = shape, TDC_NODE_ARGS(x)});
}

/* Whether a view shows all of its source's elements, in their order. */
static bool only_reshapes(tdc_value x, const tdc_shape *shape, const tdc_axes *axes)
{
    int previous = -1;
    for (int d = 0; d < shape->rank; d++) {
        if (shape->dims[d] == 1) continue;
        if (axes->step[d] != 1 || axes->source[d] <= previous) return false;
        previous = (uint8_t)axes->source[d];
    }
    return tdc_shape_numel(shape) == tdc_shape_numel(&x->shape);
}

static tdc_value view_of(tdc_value x, tdc_shape shape, tdc_axes axes)
{
    if (x->kind == TDC_NODE_FULL) return same_constant(x, shape);
    if (only_reshapes(x, &shape, &axes)) return tdc_reshape(x, shape);
    if (x->kind == TDC_NODE_VIEW)
        return view_of(x->args[0], shape,
                       tdc_axes_compose(&axes, shape.rank, &x->axes, x->shape.rank));
    return tdc_node_add(x->graph, (tdc_node){.kind = TDC_NODE_VIEW,
                                             .dtype = x->dtype,
                                             .shape = shape,
                                             .axes = axes,
                                             TDC_NODE_ARGS(x)});
}

tdc_value tdc_unsqueeze(tdc_value x, int dim)
{
    if (!x || !tdc_node_has_dim(x, dim, x->shape.rank + 1)) return NULL;
    if (x->shape.rank == TDC_MAX_RANK)
        return tdc_graph_fail(x->graph, "a tensor has at most %d dims", TDC_MAX_RANK);
    tdc_shape shape = {.rank = x->shape.rank + 1};
    for (int d = 0; d < shape.rank; d++)
        shape.dims[d] = d == dim ? 1 : x->shape.dims[d - (d > dim)];
    return tdc_reshape(x, shape);
}

tdc_value tdc_broadcast(tdc_value x, tdc_shape shape)
{
    if (!x || tdc_shape_equal(&x->shape, &shape)) return x;
    tdc_axes axes = {0};
    int added = shape.rank - x->shape.rank;
    bool fits = added >= 0 && tdc_shape_fits(&shape, 1);
    for (int d = 0; fits && d < x->shape.rank; d++) {
        fits = x->shape.dims[d] == 1 || x->shape.dims[d] == shape.dims[added + d];
        axes.source[added + d] = (int8_t)d;
        axes.step[added + d] = x->shape.dims[d] != 1;
    }
    if (fits) return view_of(x, shape, axes);
    return tdc_graph_fail(x->graph, "the shape %s does not broadcast to %s",
                          tdc_shape_label(&x->shape).text, tdc_shape_label(&shape).text);
}

tdc_value tdc_align(tdc_value x, tdc_value like)
{
    if (!x || !like) return NULL;
    tdc_shape shape = x->shape;
    while (shape.rank > 0 && shape.dims[shape.rank - 1] == 1) shape.rank--;
    while (shape.rank < like->shape.rank) shape.dims[shape.rank++] = 1;
    return tdc_broadcast(tdc_reshape(x, shape), like->shape);
}

tdc_value tdc_move_dim(tdc_value x, int from, int to)
{
    if (!x || !tdc_node_has_dim(x, from, x->shape.rank) || !tdc_node_has_dim(x, to, x->shape.rank))
        return NULL;
    tdc_shape shape = x->shape;
    tdc_axes axes = tdc_axes_identity(shape.rank);
    for (int d = 0; d < shape.rank; d++) {
        int among_others = d - (d > to);
        int source = d == to ? from : among_others + (among_others >= from);
        axes.source[d] = (int8_t)source;
        shape.dims[d] = x->shape.dims[source];
    }
    return view_of(x, shape, axes);
}

tdc_value tdc_slice(tdc_value x, int dim, int64_t start, int64_t count, int64_t step)
{
    if (!x || !tdc_node_has_dim(x, dim, x->shape.rank)) return NULL;
    int64_t size = x->shape.dims[dim];
    double last = (double)start + (double)(count - 1) * (double)step;
    if (count < 0 || (count && (start < 0 || start >= size || last < 0 || last >= (double)size)))
        return tdc_graph_fail(x->graph, "%lld elements from %lld do not fit dim %d of the shape %s",
                              (long long)count, (long long)start, dim,
                              tdc_shape_label(&x->shape).text);
    tdc_shape shape = x->shape;
    tdc_axes axes = tdc_axes_identity(shape.rank);
    shape.dims[dim] = count;
    axes.start[dim] = count ? start : 0;
    axes.step[dim] = count > 1 ? step : 1;
    return view_of(x, shape, axes);
}

tdc_value tdc_concat(const tdc_value *parts, size_t count, int dim)
{
    for (size_t i = 0; i < count; i++)
        if (!parts[i]) return NULL;
    if (count == 0 || !tdc_node_has_dim(parts[0], dim, parts[0]->shape.rank)) return NULL;
    if (count == 1) return parts[0];

    tdc_graph *graph = parts[0]->graph;
    tdc_node node = {.kind = TDC_NODE_CONCAT, .dtype = TDC_BOOL, .shape = parts[0]->shape};
    node.shape.dims[dim] = 0;
    for (size_t i = 0; i < count; i++) {
        tdc_shape others = parts[i]->shape;
        others.dims[dim] = node.shape.dims[dim];
        if (!tdc_shape_equal(&others, &node.shape) || !tdc_shape_fits(&node.shape, 2))
            return tdc_graph_fail(graph, "the shapes %s and %s cannot be joined along dim %d",
                                  tdc_shape_label(&parts[0]->shape).text,
                                  tdc_shape_label(&parts[i]->shape).text, dim - node.shape.rank);
        node.shape.dims[dim] += parts[i]->shape.dims[dim];
        node.dtype = tdc_dtype_promote(node.dtype, parts[i]->dtype);
    }
    node.along.dim = dim;
    node.num_args = (int32_t)count;
    node.args = tdc_graph_alloc(graph, count, sizeof(tdc_value));
    for (size_t i = 0; node.args && i < count; i++) node.args[i] = tdc_cast(parts[i], node.dtype);
    return tdc_node_add(graph, node);
}
