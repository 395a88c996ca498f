/* Operations that sum: filters within an env, and moments across envs. */
#include "chain/graph.h"
#include "kernels/strides.h"

static bool is_map(tdc_value x, int op)
{
    return x->kind == TDC_NODE_MAP && x->op == op;
}

/* The narrowest float that holds each element of `x` exactly, as far as one does. */
static tdc_dtype summed_dtype(tdc_value x)
{
    return x->dtype == TDC_F32 || tdc_dtype_size(x->dtype) <= 2 ? TDC_F32 : TDC_F64;
}

static bool taps_fit(const tdc_taps *taps, int64_t size)
{
    for (int64_t o = 0; o < taps->outputs; o++)
        if (taps->first[o] < 0 || taps->count[o] < 1 || taps->count[o] > taps->max_count ||
            taps->first[o] + taps->count[o] > size)
            return false;
    return true;
}

/* A filter is linear and reads bytes as they are, so a scale or a cast in front of it need not be
 * a pass over the data: the scale goes into the weights. */
static void absorb_scale(tdc_node *filter)
{
    tdc_value *x = &filter->args[0];
    tdc_taps *taps = &filter->along.taps;
    if (is_map(*x, TDC_OP_MUL) && (*x)->args[1]->kind == TDC_NODE_FULL) {
        size_t count = (size_t)(taps->outputs * taps->max_count);
        double *weights = tdc_graph_alloc((*x)->graph, count, sizeof *weights);
        double scale = tdc_node_number((*x)->args[1]);
        for (size_t i = 0; weights && i < count; i++) weights[i] = taps->weights[i] * scale;
        taps->weights = weights;
        *x = (*x)->args[0];
    }
    if (is_map(*x, TDC_OP_MOVE) && (*x)->dtype == TDC_F32 && (*x)->args[0]->dtype == TDC_U8)
        *x = (*x)->args[0];
}

static bool is_permutation(tdc_value x)
{
    if (x->kind != TDC_NODE_VIEW || x->args[0]->shape.rank != x->shape.rank) return false;
    for (int d = 0; d < x->shape.rank; d++)
        if (x->axes.step[d] != 1 || x->shape.dims[d] != x->args[0]->shape.dims[x->axes.source[d]])
            return false;
    return true;
}

/* The kernels are fastest on data in the order of its memory, so a permutation in front of a filter
 * goes behind it. */
static tdc_value add_in_memory_order(tdc_graph *graph, tdc_node filter)
{
    tdc_value x = filter.args[0];
    if (!is_permutation(x)) return tdc_node_add(graph, filter);
    tdc_node view = {
        .kind = TDC_NODE_VIEW, .dtype = filter.dtype, .shape = filter.shape, .axes = x->axes};
    filter.args[0] = x->args[0];
    filter.along.dim = (uint8_t)x->axes.source[filter.along.dim];
    filter.shape = x->args[0]->shape;
    filter.shape.dims[filter.along.dim] = filter.along.taps.outputs;
    tdc_value filtered = tdc_node_add(graph, filter);
    view.args = &filtered;
    view.num_args = 1;
    return filtered ? tdc_node_add(graph, view) : NULL;
}

tdc_value tdc_filter(tdc_value x, int dim, const tdc_taps *taps)
{
    if (!x || !tdc_node_has_dim(x, dim, x->shape.rank) || tdc_graph_status(x->graph)) return NULL;
    if (!taps_fit(taps, x->shape.dims[dim]))
        return tdc_graph_fail(x->graph, "a filter reaches outside dim %d of the shape %s", dim,
                              tdc_shape_label(&x->shape).text);
    tdc_node node = {.kind = TDC_NODE_FILTER,
                     .dtype = summed_dtype(x),
                     .shape = x->shape,
                     .along = {dim, *taps},
                     TDC_NODE_ARGS(tdc_cast(x, summed_dtype(x)))};
    if (!node.args[0]) return NULL;
    node.shape.dims[dim] = taps->outputs;
    absorb_scale(&node);
    return add_in_memory_order(x->graph, node);
}

tdc_value tdc_weighted_sum(tdc_value x, int dim, const double *weights)
{
    if (!x || !tdc_node_has_dim(x, dim, x->shape.rank)) return NULL;
    int64_t size = x->shape.dims[dim];
    /* Filters are for images. Along a line of floats, a reduction is the faster. */
    if (dim == x->shape.rank - 1 && x->dtype >= TDC_F32 && size > 0) {
        if (weights) x = tdc_mul(x, tdc_numbers(x->graph, &(tdc_array){TDC_SHAPE(size), weights}));
        return tdc_reduce(TDC_OP_ADD, x, dim);
    }
    int64_t *span = tdc_graph_alloc(x->graph, 2, sizeof *span);
    double *copy = tdc_graph_alloc(x->graph, (size_t)size, sizeof *copy);
    if (!span || !copy) return NULL;
    span[1] = size;
    for (int64_t i = 0; i < size; i++) copy[i] = weights ? weights[i] : 1;
    return tdc_filter(x, dim, &(tdc_taps){1, size, &span[0], &span[1], copy});
}

tdc_moments tdc_pool(tdc_value x, tdc_value feed, int pooled_dims)
{
    feed = tdc_reshape(tdc_cast(feed, TDC_BOOL), (tdc_shape){0});
    pooled_dims += tdc_graph_is_offline(tdc_value_graph(x));
    if (x && feed && x->graph->triage) tdc_triage_pool(&x, &feed);
    if (!x || !feed || !tdc_node_has_dim(x, pooled_dims, x->shape.rank + 1))
        return (tdc_moments){0};
    tdc_shape pooled = tdc_shape_part(&x->shape, 0, pooled_dims);
    tdc_shape each = tdc_shape_part(&x->shape, pooled_dims, x->shape.rank - pooled_dims);
    int64_t columns = tdc_shape_numel(&each);

    tdc_value samples =
        tdc_reshape(tdc_cast(x, summed_dtype(x)), TDC_SHAPE(tdc_shape_numel(&pooled), columns));
    tdc_node node = {.kind = TDC_NODE_MOMENTS,
                     .dtype = TDC_F64,
                     .shape = TDC_SHAPE(TDC_NUM_MOMENTS, columns),
                     .shared = true,
                     TDC_NODE_ARGS(samples, feed)};
    if (feed->kind == TDC_NODE_FULL && feed->bits) node.num_args = 1;
    tdc_value all = tdc_node_add(x->graph, node), parts[TDC_NUM_MOMENTS];
    for (int i = 0; i < TDC_NUM_MOMENTS; i++)
        parts[i] = tdc_reshape(tdc_slice(all, 0, i, 1, 1), each);
    return (tdc_moments){parts[TDC_COUNT], parts[TDC_MEAN], parts[TDC_VARIANCE],
                         parts[TDC_SKIPPED]};
}
