/* A chain's specs. What a state holds depends on every call that came before, so the graphs are
 * surveyed in turn until no state's bounds grow any more. */
#include "base/error.h"
#include "chain/binding.h"
#include "chain/bounds.h"
#include "tdchain/chain_spec.h"

/* After this many rounds, a bound that still moves is given up. */
enum { PATIENCE = 4 };

/* A state, or an output. */
typedef struct held {
    const tdc_tensor *tensor;
    const tdc_bounds *bounds;
    bool written;
    UT_hash_handle hh;
} held;

typedef struct inquiry {
    const tdc_binding *binding;
    tdc_arena arena;
    held *states, *outputs;
    int round; /* In round 0, the first reset replaces what the states start with. */
    bool grew;
} inquiry;

static held *find(held *table, const tdc_tensor *tensor)
{
    held *found;
    HASH_FIND_PTR(table, &tensor, found);
    return found;
}

static void add(inquiry *q, held **table, const tdc_tensor *tensor, const tdc_bounds *bounds)
{
    held *entry = TDC_NEW(&q->arena, held, 1);
    if (!entry) return;
    *entry = (held){tensor, bounds};
    HASH_ADD_PTR(*table, tensor, entry);
    q->arena.failed |= !TDC_HASH_ADDED(entry);
}

static held *held_by(const inquiry *q, tdc_value node)
{
    return node->kind == TDC_NODE_MEMORY ? find(q->states, node->memory.buffer.tensor) : NULL;
}

static const tdc_bounds *state_bounds(void *q, tdc_value node)
{
    const held *state = held_by(q, node);
    return state ? state->bounds : NULL;
}

/* Statistics are left out, since any may be loaded. */
static void list_tensors(inquiry *q)
{
    const tdc_binding *binding = q->binding;
    TDC_EACH_SLOT (slot, binding) {
        tdc_range initial = {slot->initial, slot->initial};
        initial = tdc_range_cast(initial, slot->tensor->dtype);
        if (!slot->statistic && !slot->foreign)
            add(q, &q->states, slot->tensor, tdc_bounds_make(&q->arena, 1, initial));
    }
    TDC_EACH (port, binding->outputs) {
        add(q, &q->outputs, tdc_dict_get(binding->output, port->key), NULL);
        add(q, &q->outputs, tdc_dict_get(binding->final, port->key), NULL);
    }
}

/* A counter stops short of its dtype's limit, where it would be taken to wrap around. */
static tdc_range widened(tdc_range before, tdc_range after, tdc_dtype dtype)
{
    tdc_range all = tdc_range_of(dtype);
    double far = tdc_dtype_is_float(dtype) ? INFINITY : TDC_EXACT;
    if (after.low < before.low) after.low = after.low > -far ? fmax(all.low, -far) : all.low;
    if (after.high > before.high) after.high = after.high < far ? fmin(all.high, far) : all.high;
    return after;
}

/* The state of `node`, if it is one, may come to hold the first elements of `value`, over and over.
 */
static void store(inquiry *q, tdc_value node, const tdc_bounds *value)
{
    held *state = held_by(q, node);
    if (!state || !value) return;
    int64_t numel = tdc_shape_numel(&node->shape);
    const tdc_bounds *before = q->round == 0 && !state->written ? value : state->bounds;
    state->written = true;
    bool same = before->count == 1 && value->count == 1;
    tdc_bounds *after = tdc_bounds_make(&q->arena, same ? 1 : numel, (tdc_range){0});
    if (!after) return;
    if (before->kind == value->kind) after->kind = value->kind;
    bool grew = q->round == 0 || after->kind != before->kind;
    for (int64_t i = 0; i < after->count; i++) {
        tdc_range old = tdc_bounds_at(before, i);
        tdc_range range = tdc_range_hull(old, tdc_bounds_at(value, i % value->count));
        grew |= !tdc_range_equal(range, old);
        after->ranges[i] = q->round > PATIENCE ? widened(old, range, node->dtype) : range;
    }
    if (grew) state->bounds = after;
    q->grew |= grew;
}

/* Nodes of other kinds may write to the states among their arguments. */
static bool only_reads(tdc_value node)
{
    return node->kind == TDC_NODE_MAP || node->kind == TDC_NODE_VIEW ||
           node->kind == TDC_NODE_RESHAPE || node->kind == TDC_NODE_CONCAT ||
           node->kind == TDC_NODE_FILTER || node->kind == TDC_NODE_MOMENTS;
}

static void store_states(inquiry *q, tdc_graph *graph, const tdc_survey *survey)
{
    TDC_EACH (update, graph->updates) store(q, update->to, survey->of[update->value->id]);
    TDC_EACH (item, graph->nodes) {
        tdc_value node = *item;
        for (int a = 0; a < node->num_args && !only_reads(node); a++) {
            tdc_value state = node->args[a];
            if (node->kind == TDC_NODE_HISTORY && a < 2) {
                if (a == 1) store(q, state, survey->of[node->id]);
            } else {
                store(q, state, tdc_bounds_make(survey->arena, 1, tdc_range_of(state->dtype)));
            }
        }
    }
}

static void write_output(inquiry *q, const tdc_tensor *tensor, const tdc_bounds *value)
{
    held *output = find(q->outputs, tensor);
    if (output && value) output->bounds = tdc_bounds_join(&q->arena, output->bounds, value);
}

static void write_outputs(inquiry *q, tdc_graph *graph, const tdc_survey *survey)
{
    TDC_EACH (store, graph->outputs)
        write_output(q, store->to->memory.buffer.tensor, survey->of[store->value->id]);
    for (int32_t i = 0; graph->job == TDC_STEP && i < q->binding->outputs.count; i++) {
        const tdc_outlet *outlet = &q->binding->outlets[i];
        tdc_value value = tdc_graph_peek(graph, q->binding->outputs.items[i].key).value;
        if (outlet->viewed && value) write_output(q, outlet->tensor, survey->of[value->id]);
    }
}

typedef void visitor(inquiry *q, tdc_graph *graph, const tdc_survey *survey);

static void survey_plans(inquiry *q, tdc_plan *plan, visitor *visit)
{
    for (; plan && !q->arena.failed; plan = plan->next) {
        tdc_arena scratch = {0};
        tdc_survey survey = {&scratch, state_bounds, q};
        if (tdc_survey_graph(&survey, &plan->graph, NULL)) visit(q, &plan->graph, &survey);
        q->arena.failed |= scratch.failed;
        tdc_arena_free(&scratch);
    }
}

static void survey_outputs(inquiry *q)
{
    tdc_plan *const *plans = q->binding->plans;
    list_tensors(q);
    survey_plans(q, plans[TDC_RESET], write_outputs);
    survey_plans(q, plans[TDC_RESET], store_states);
    do {
        q->grew = false;
        q->round++;
        for (int job = 0; job < TDC_NUM_JOBS; job++) survey_plans(q, plans[job], store_states);
    } while (q->grew && !q->arena.failed);
    for (int job = 0; job < TDC_NUM_JOBS; job++) survey_plans(q, plans[job], write_outputs);
}

/* NULL for an output that nothing writes. */
static const tdc_bounds *output_bounds(inquiry *q, const char *key)
{
    const tdc_tensor *output = tdc_dict_get(q->binding->output, key);
    write_output(q, output, find(q->outputs, tdc_dict_get(q->binding->final, key))->bounds);
    return find(q->outputs, output)->bounds;
}

static const tdc_bounds *bounds_of(inquiry *q, tdc_spec_side side, const tdc_port *port)
{
    const tdc_bounds *written = side == TDC_OUTPUT_SPEC ? output_bounds(q, port->key) : NULL;
    if (written) return written;
    if (port->spec) return tdc_bounds_stated(&q->arena, port->spec);
    if (side != TDC_ACTION_SPEC) return tdc_bounds_make(&q->arena, 1, tdc_range_of(port->dtype));
    tdc_survey survey = {&q->arena};
    tdc_value value = port->value;
    return tdc_survey_graph(&survey, value->graph, value) ? survey.of[value->id] : NULL;
}

static tdc_status add_ports(inquiry *q, tdc_spec_side side, tdc_spec *spec, tdc_error *err)
{
    const tdc_ports *sides[] = {&q->binding->raw, &q->binding->outputs, &q->binding->policy};
    if (side == TDC_OUTPUT_SPEC) survey_outputs(q);
    TDC_EACH (port, *sides[side]) {
        const tdc_bounds *bounds = q->arena.failed ? NULL : bounds_of(q, side, port);
        if (!bounds) return TDC_NO_MEMORY(err);
        tdc_leaf_spec leaf =
            tdc_bounds_spec(&q->arena, bounds, port->key, port->dtype, port->shape);
        if (q->arena.failed) return TDC_NO_MEMORY(err);
        TDC_TRY(tdc_spec_add(spec, &leaf, err));
    }
    return TDC_OK;
}

tdc_status tdc_chain_spec(const tdc_chain *chain, tdc_spec_side side, tdc_spec **out,
                          tdc_error *err)
{
    *out = NULL;
    if (side > TDC_ACTION_SPEC)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "%d is not one of a chain's specs", (int)side);
    if (!chain->binding)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "bind the chain before asking for its specs");
    while (side == TDC_INPUT_SPEC && chain->setup.below) chain = chain->setup.below;
    TDC_TRY(tdc_spec_create(NULL, 0, out, err));
    inquiry q = {chain->binding};
    tdc_status status = add_ports(&q, side, *out, err);
    HASH_CLEAR(hh, q.states);
    HASH_CLEAR(hh, q.outputs);
    tdc_arena_free(&q.arena);
    if (status == TDC_OK) return TDC_OK;
    tdc_spec_destroy(*out);
    *out = NULL;
    return status;
}
