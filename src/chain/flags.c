/* Roles by name, and the flags that a simulator leaves to be derived. */
#include "chain/binding.h"
#include "tensordict/dict.h"

const char *tdc_role_name(tdc_role role)
{
    static const char *const names[] = {"observation", "reward", "flag", "action"};
    return (size_t)role < TDC_COUNTOF(names) ? names[role] : "no role";
}

tdc_role tdc_role_of_name(const char *key)
{
    const char *name = tdc_key_name(key);
    if (!strcmp(name, "done") || !strcmp(name, "terminated") || !strcmp(name, "truncated"))
        return TDC_FLAG;
    if (!strcmp(name, "reward")) return TDC_REWARD;
    return strcmp(name, "action") ? TDC_OBSERVATION : TDC_ACTION;
}

/* The flag called `name` beside `flag`, in its shape; false if there is none. */
static tdc_value flag_beside(tdc_graph *graph, const tdc_entry *flag, const char *name)
{
    tdc_value found = tdc_graph_peek(graph, tdc_graph_sibling(graph, flag->key, name)).value;
    return tdc_align(found ? found : tdc_full(graph, TDC_BOOL, (tdc_shape){0}, 0), flag->value);
}

void tdc_flags_complete(tdc_graph *graph)
{
    for (const tdc_entry *flag = tdc_graph_entries(graph); flag->key; flag++) {
        if (flag->role != TDC_FLAG || tdc_role_of_name(flag->key) != TDC_FLAG) continue;
        graph->subject = flag->key;
        const char *done = tdc_graph_sibling(graph, flag->key, "done");
        const char *terminated = tdc_graph_sibling(graph, flag->key, "terminated");
        if (!tdc_graph_peek(graph, terminated).value)
            tdc_graph_put(graph, terminated,
                          tdc_and(flag_beside(graph, flag, "done"),
                                  tdc_not(flag_beside(graph, flag, "truncated"))),
                          TDC_FLAG);
        if (!tdc_graph_peek(graph, done).value)
            tdc_graph_put(graph, done,
                          tdc_or(flag_beside(graph, flag, "terminated"),
                                 flag_beside(graph, flag, "truncated")),
                          TDC_FLAG);
    }
    graph->subject = NULL;
}

tdc_value tdc_graph_ended(tdc_graph *graph)
{
    if (!graph) return NULL;
    tdc_entry entry = tdc_graph_peek(graph, "done");
    tdc_value done = entry.value && entry.role != TDC_ACTION ? entry.value : graph->dropped_done;
    int64_t count = done ? tdc_shape_numel(&done->shape) : 0;
    if (count == 0) return tdc_full(graph, TDC_BOOL, (tdc_shape){0}, 0);
    done = tdc_reduce(TDC_OP_OR, tdc_reshape(done, TDC_SHAPE(count)), 0);
    return tdc_reshape(done, (tdc_shape){0});
}
