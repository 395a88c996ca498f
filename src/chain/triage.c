/* The plan that sorts the envs of an automatic step, and feeds pooled statistics from both sorts.
 *
 * It takes every env down two lanes, a step and a reset, a transform at a time. Wherever the
 * transform pools, each env gives the sample of the lane that it is really in. Only shared state is
 * stored, so all that does not lead to it is dropped. */
#include "chain/autoreset.h"

/* Comparing two expressions gives up after this many nodes. */
enum { MAX_COMPARED = 4096 };

typedef struct sample {
    tdc_value x, feed;
} sample;

typedef struct tdc_triage {
    tdc_value restarting;
    TDC_VECTOR(sample) at_reset; /* The pools of the transform at hand, in order. */
    int32_t pools;               /* How many of them its step has reached. */
    /* Each `to` is an observation of the step lane, which is `value` unless the env restarts. */
    TDC_VECTOR(tdc_store) observations;
} tdc_triage;

static bool same_bytes(const void *a, const void *b, int64_t count, int64_t size)
{
    return memcmp(a, b, (size_t)(count * size)) == 0;
}

static bool same_taps(const tdc_taps *a, const tdc_taps *b)
{
    return a->max_count == b->max_count && same_bytes(a->first, b->first, a->outputs, 8) &&
           same_bytes(a->count, b->count, a->outputs, 8) &&
           same_bytes(a->weights, b->weights, a->outputs * a->max_count, 8);
}

static bool same_function(const tdc_host_options *a, const tdc_host_options *b)
{
    return a && b && a->pure && b->pure && a->call == b->call && a->context == b->context;
}

static bool same_operation(const tdc_node *a, const tdc_node *b)
{
    if (a->kind != b->kind || a->dtype != b->dtype || a->num_args != b->num_args ||
        !tdc_shape_equal(&a->shape, &b->shape))
        return false;
    switch (a->kind) {
    case TDC_NODE_MEMORY:
        return a->memory.buffer.input >= 0 && a->memory.buffer.input == b->memory.buffer.input;
    case TDC_NODE_FULL: return a->bits == b->bits;
    case TDC_NODE_ARRAY:
        return same_bytes(a->array, b->array, tdc_shape_numel(&a->shape), tdc_dtype_size(a->dtype));
    case TDC_NODE_MAP: return a->op == b->op;
    case TDC_NODE_VIEW: return same_bytes(&a->axes, &b->axes, 1, sizeof a->axes);
    case TDC_NODE_RESHAPE: return true;
    case TDC_NODE_CONCAT:
    case TDC_NODE_REDUCE:
    case TDC_NODE_GATHER:
    case TDC_NODE_SCAN:
        return a->along.dim == b->along.dim && a->along.op == b->along.op &&
               a->along.backward == b->along.backward;
    case TDC_NODE_FILTER:
        return a->along.dim == b->along.dim && same_taps(&a->along.taps, &b->along.taps);
    case TDC_NODE_BATCH: return same_function(a->batch.host, b->batch.host);
    case TDC_NODE_RESULT: return a->output == b->output;
    default: return false;
    }
}

/* Whether the reset lane's value is sure to be the step lane's in the envs that do not restart.
 * Most are, and then only one of the two is computed. */
static bool agree(const tdc_triage *triage, tdc_value step, tdc_value reset, int *budget)
{
    if (step == reset) return true;
    if (--*budget < 0) return false;
    if (reset->kind == TDC_NODE_MEMORY)
        TDC_EACH (observation, triage->observations)
            if (observation->to == step) return same_operation(observation->value, reset);
    bool same = same_operation(step, reset);
    for (int i = 0; same && i < step->num_args; i++)
        same = agree(triage, step->args[i], reset->args[i], budget);
    return same;
}

static tdc_value choose(const tdc_triage *triage, tdc_value restarted, tdc_value stepped)
{
    if (!restarted || !stepped) return NULL;
    if (agree(triage, stepped, restarted, &(int){MAX_COMPARED})) return restarted;
    return tdc_cast(tdc_where(triage->restarting, restarted, stepped), stepped->dtype);
}

static bool is_fed(const sample *s)
{
    return !tdc_value_is_absent(s->x) && !tdc_value_is_absent(s->feed) &&
           (s->feed->kind != TDC_NODE_FULL || s->feed->bits);
}

void tdc_triage_pool(tdc_value *x, tdc_value *feed)
{
    tdc_graph *graph = (*x)->graph;
    tdc_triage *triage = graph->triage;
    if (graph->phase == TDC_RESET) {
        (void)TDC_PUSH(graph->arena, triage->at_reset, (sample){*x, *feed});
        return;
    }
    int32_t nth = triage->pools++;
    if (nth < triage->at_reset.count && is_fed(&triage->at_reset.items[nth])) {
        *x = choose(triage, triage->at_reset.items[nth].x, *x);
        *feed = choose(triage, triage->at_reset.items[nth].feed, *feed);
    } else if (graph->setup->autoreset == TDC_AUTORESET_NEXT_STEP) {
        /* What only a step has, such as a reward, a filler does not. */
        *feed = tdc_and(*feed, tdc_not(triage->restarting));
    }
}

static void enter_lane(tdc_graph *graph, tdc_phase phase)
{
    tdc_graph_close(graph);
    graph->phase = phase;
    graph->binding->graphs++;
}

/* The keys that a link leaves in a lane, from those that it finds there. */
static const tdc_entry *advance(tdc_graph *graph, tdc_phase phase, const tdc_entry *entries,
                                int32_t link)
{
    enter_lane(graph, phase);
    for (const tdc_entry *entry = entries; entry->key; entry++) {
        graph->link = entry->writer;
        tdc_graph_put(graph, entry->key, entry->value, entry->role);
    }
    tdc_describe_link(graph, link);
    return tdc_graph_entries(graph);
}

/* The step of an env that restarts in the same call is made from its final observations. */
static void use_final_observations(tdc_graph *graph, const tdc_call_keys *keys)
{
    tdc_triage *triage = graph->triage;
    TDC_EACH (port, graph->binding->raw) {
        if (port->role != TDC_OBSERVATION) continue;
        tdc_value given = tdc_graph_peek(graph, port->key).value;
        tdc_value either = choose(triage, tdc_autoreset_final(graph, port, keys), given);
        tdc_graph_put(graph, port->key, either, port->role);
        (void)TDC_PUSH(graph->arena, triage->observations, (tdc_store){either, given});
    }
}

void tdc_triage_describe(tdc_graph *graph, const tdc_call_keys *keys)
{
    tdc_binding *binding = graph->binding;
    bool same_step = graph->setup->autoreset == TDC_AUTORESET_SAME_STEP;
    tdc_triage triage = {0};
    graph->triage = &triage;

    enter_lane(graph, TDC_RESET);
    tdc_describe_inputs(graph, keys);
    const tdc_entry *reset = tdc_graph_entries(graph);
    enter_lane(graph, TDC_STEP);
    tdc_describe_inputs(graph, keys);
    triage.restarting = tdc_autoreset_restarting(graph);
    if (same_step) use_final_observations(graph, keys);
    const tdc_entry *step = tdc_graph_entries(graph);

    for (int32_t link = 0; link < graph->setup->links.count; link++) {
        int32_t updates = graph->updates.count;
        triage.at_reset.count = triage.pools = 0;
        const tdc_entry *sampled = advance(graph, TDC_RESET, reset, link);
        step = advance(graph, TDC_STEP, step, link);
        /* The reset lane gave its samples before the update, but goes on from after it. */
        reset = graph->updates.count > updates ? advance(graph, TDC_RESET, reset, link) : sampled;
    }
    graph->triage = NULL;

    tdc_value no = tdc_full(graph, TDC_BOOL, (tdc_shape){0}, 0);
    tdc_describe_store(graph, &binding->restarted, triage.restarting);
    tdc_describe_store(graph, &binding->stepping, tdc_not(triage.restarting));
    tdc_describe_store(graph, &binding->ended, same_step ? triage.restarting : no);
    tdc_describe_store(graph, &binding->needs_reset, no);
}
