#include "transforms/stored.h"

const char *tdc_next_key(tdc_graph *graph, const char *name)
{
    return tdc_graph_text(graph, "next.%s", name);
}

tdc_value tdc_next_flag(tdc_graph *graph, const char *name, bool required)
{
    const char *key = tdc_next_key(graph, name);
    if (!tdc_graph_find(graph, key).value) {
        tdc_value terminated = tdc_graph_find(graph, "next.terminated").value;
        tdc_value truncated = tdc_graph_find(graph, "next.truncated").value;
        tdc_value either = terminated ? terminated : truncated;
        if (either && strcmp(name, "done") == 0)
            return tdc_or(either, tdc_align(truncated ? truncated : either, either));
        if (!required) return tdc_every_step(tdc_full(graph, TDC_BOOL, (tdc_shape){0}, false));
    }
    return tdc_cast(tdc_graph_get(graph, key).value, TDC_BOOL);
}

tdc_value tdc_one_per_step(tdc_value x)
{
    tdc_graph *graph = tdc_value_graph(x);
    tdc_shape each = tdc_step_shape(x);
    if (tdc_shape_numel(&each) == 1) return tdc_reshape(x, TDC_SHAPE(tdc_graph_steps(graph)));
    return tdc_graph_fail(graph, "each step has the shape %s, not a single value",
                          tdc_shape_label(&each).text);
}

tdc_value tdc_shifted(tdc_value x, bool later, double fill)
{
    tdc_graph *graph = tdc_value_graph(x);
    int64_t steps = tdc_graph_steps(graph);
    if (!x || steps == 0) return x;
    tdc_value rest = tdc_slice(x, 0, later, steps - 1, 1);
    tdc_value edge = tdc_unsqueeze(tdc_full(graph, tdc_value_dtype(x), tdc_step_shape(x), fill), 0);
    return tdc_concat((tdc_value[]){later ? rest : edge, later ? edge : rest}, 2, 0);
}

/* For each step, how many others of its episode are stored before it, or `after` it. */
static tdc_value episode_room(tdc_value done, bool after)
{
    tdc_value follows = tdc_shifted(tdc_not(tdc_one_per_step(done)), false, false);
    tdc_value joined = tdc_cast(after ? tdc_shifted(follows, true, false) : follows, TDC_I64);
    return tdc_scan(joined, joined, 0, after);
}

tdc_value tdc_take_steps(tdc_value x, tdc_value index)
{
    tdc_shape shape = tdc_value_shape(index), each = tdc_step_shape(x);
    index = tdc_reshape(index, TDC_SHAPE(tdc_shape_numel(&shape)));
    if (shape.rank + each.rank > TDC_MAX_RANK)
        return tdc_graph_fail(tdc_value_graph(x), "a tensor has at most %d dims", TDC_MAX_RANK);
    for (int d = 0; d < each.rank; d++) shape.dims[shape.rank++] = each.dims[d];
    return tdc_reshape(tdc_gather(x, 0, index), shape);
}

tdc_windows tdc_episode_windows(tdc_value done, int64_t length, bool ahead)
{
    tdc_graph *graph = tdc_value_graph(done);
    if (!graph) return (tdc_windows){0};
    tdc_value now = tdc_unsqueeze(tdc_iota(graph, tdc_graph_steps(graph)), 1);
    tdc_value room = tdc_unsqueeze(episode_room(done, ahead), 1);
    tdc_value distance = tdc_iota(graph, length);
    if (!ahead) distance = tdc_slice(distance, 0, length - 1, length, -1);
    return (tdc_windows){tdc_binary(ahead ? TDC_OP_ADD : TDC_OP_SUB, now, tdc_min(distance, room)),
                         tdc_sub(distance, room), tdc_binary(TDC_OP_LT, room, distance)};
}

tdc_value tdc_masked(tdc_value x, tdc_value mask, tdc_value fill)
{
    tdc_dtype dtype = tdc_value_dtype(x);
    fill = tdc_broadcast(tdc_cast(fill, dtype), tdc_value_shape(x));
    return tdc_cast(tdc_where(tdc_align(mask, x), fill, x), dtype);
}
