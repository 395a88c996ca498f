#include "transforms/spaces.h"

enum { FEW_CLASSES = 32 };

typedef struct params {
    tdc_key_map keys;
    tdc_array num_classes;
    tdc_dtype dtype;
} params;

static const tdc_param table[] = {
    TDC_KEY_PARAMS(.text = "observation"),
    {TDC_PARAM(ARRAY, params, num_classes), .otherwise = "as the spec has it",
     .help = "How many, for all elements or for each."},
    {TDC_PARAM(DTYPE, params, dtype), .text = "float32", .help = "The result's dtype."},
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    if (tdc_all_whole(&((const params *)arguments)->num_classes, 1, TDC_MAX_CLASSES)) return TDC_OK;
    return TDC_BAD_CONFIG(err, "num_classes must be whole numbers from 1 to %d", TDC_MAX_CLASSES);
}

static const double *classes_of(tdc_graph *graph, const tdc_leaf_spec *space, const params *p)
{
    if (p->num_classes.values)
        return tdc_space_spread(graph, space, &p->num_classes, "num_classes");
    double *classes = tdc_space_numbers(graph, space);
    for (int64_t i = 0; classes && i < tdc_shape_numel(&space->shape); i++) {
        classes[i] = tdc_leaf_spec_high(space, i) + 1;
        if (space->kind != TDC_UNBOUNDED && tdc_leaf_spec_low(space, i) >= 0 &&
            classes[i] <= TDC_MAX_CLASSES)
            continue;
        tdc_graph_fail(graph, "give num_classes, or make it categorical under spec:");
        return NULL;
    }
    return classes;
}

/* Rows of an identity matrix, between two of zeros for whatever is out of range. */
static tdc_value look_up(tdc_value index, int64_t classes, tdc_dtype dtype)
{
    tdc_graph *graph = tdc_value_graph(index);
    double *rows = tdc_graph_alloc(graph, (size_t)((classes + 2) * classes), sizeof *rows);
    if (!rows) return NULL;
    for (int64_t i = 0; i < classes; i++) rows[(i + 1) * classes + i] = 1;
    tdc_value all = tdc_numbers(graph, &(tdc_array){TDC_SHAPE(classes + 2, classes), rows});
    tdc_shape shape = tdc_value_shape(index);
    index = tdc_reshape(tdc_add(index, tdc_like(index, 1)), TDC_SHAPE(tdc_shape_numel(&shape)));
    return tdc_gather(tdc_cast(all, dtype), 0, index);
}

/* The one-hots of `count` elements of the last dim, from `first`, joined. */
static tdc_value encode(tdc_value x, int64_t first, int64_t count, int64_t classes, tdc_dtype dtype)
{
    tdc_shape shape = tdc_value_shape(x);
    tdc_value column = tdc_unsqueeze(tdc_slice(x, shape.rank - 1, first, count, 1), shape.rank);
    tdc_value hot =
        classes <= FEW_CLASSES
            ? look_up(column, classes, dtype)
            : tdc_cast(tdc_binary(TDC_OP_EQ, column, tdc_iota(tdc_value_graph(x), classes)), dtype);
    shape.dims[shape.rank - 1] = count * classes;
    return tdc_reshape(hot, shape);
}

static tdc_value one_hot(tdc_value x, const char *key, const void *arguments)
{
    const params *p = arguments;
    tdc_graph *graph = tdc_value_graph(x);
    const tdc_leaf_spec *space = tdc_space_of(x, key, &p->keys);
    if (!space) return NULL;
    int64_t count = tdc_shape_numel(&space->shape);
    if (tdc_dtype_is_float(tdc_value_dtype(x)) || count == 0)
        return tdc_graph_fail(graph, "classes are integers, not %s %s",
                              tdc_dtype_name(space->dtype), tdc_shape_label(&space->shape).text);
    const double *classes = classes_of(graph, space, p);
    tdc_value *parts = tdc_graph_alloc(graph, (size_t)count, sizeof(tdc_value));
    x = tdc_space_reshape(x, space, TDC_SHAPE(count));
    if (!classes || !parts || !x) return NULL;

    /* Neighbours with as many classes are encoded together. */
    size_t runs = 0;
    for (int64_t first = 0, end = 1; first < count; end++) {
        if (end < count && classes[end] == classes[first]) continue;
        parts[runs++] = encode(x, first, end - first, (int64_t)classes[first], p->dtype);
        first = end;
    }
    return tdc_concat(parts, runs, tdc_value_shape(x).rank - 1);
}

const tdc_transform tdc_one_hot_transform = {
    .name = "OneHot",
    .summary = "Join the one-hots of all elements into a vector. One out of range is all zeros.",
    TDC_PARAMS(params, table),
    .check = check,
    .map = one_hot,
};
