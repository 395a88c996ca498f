/* Checks, rankings, host code and resources. */
#include <stdlib.h>

#include "support/formula.h"

static tdc_status reset(const rig *r, const tdc_tensor *envs)
{
    return tdc_chain_reset(r->chain, r->raw, envs, &err);
}

static tdc_value checked(tdc_graph *graph, tdc_value x)
{
    tdc_refuse_where(tdc_binary(TDC_OP_LT, x, tdc_number(graph, -9)), "it is far too small");
    tdc_refuse_where(tdc_binary(TDC_OP_LT, x, tdc_number(graph, 0)), "it is negative");
    return x;
}

TEST(a_refusal_names_the_first_check_and_env_and_stops_the_chain)
{
    rig r = formula_open(checked, TDC_F32, TDC_SHAPE(3, 2));
    put(r.raw, "x", 0, 1, 2, -30, -4, 5);
    ok(reset(&r, MASK(1, 0, 0)));
    refused(tdc_chain_step(r.chain, r.raw, &err), TDC_ERR_DATA,
            "Formula: \"x\": it is far too small (env 1)");
    refused(tdc_chain_step(r.chain, r.raw, &err), TDC_ERR_ARGUMENT, "an earlier call failed");
    put(r.raw, "x", 0, 1, 2, 3, -4, 5);
    refused(reset(&r, TDC_ALL_ENVS), TDC_ERR_DATA, "it is negative (env 2)");
    ok(tdc_chain_prepare(r.chain, &(tdc_chain_inputs){r.raw}, &err));
    put(r.raw, "x", 0, 1, 2, 3, 4, 5);
    ok(reset(&r, TDC_ALL_ENVS));
    ok(tdc_chain_wait(r.chain, &err));
    rig_close(&r);
}

static tdc_value ranked(tdc_graph *graph, tdc_value x)
{
    tdc_ranking ranking = tdc_rank(x);
    assert_true(!ranking.total || tdc_value_is_shared(ranking.total));
    return tdc_add(tdc_mul(ranking.total, tdc_number(graph, 10)), ranking.before);
}

TEST(a_ranking_counts_the_envs_of_the_call_alone)
{
    rig r = formula_open(ranked, TDC_BOOL, TDC_SHAPE(4));
    put(r.raw, "x", 1, 0, 1, 1);
    ok(reset(&r, TDC_ALL_ENVS));
    expect(r.out, "y", 30, 31, 31, 32);
    ok(reset(&r, MASK(0, 1, 1, 1)));
    expect(r.out, "y", 30, 20, 20, 21);
    rig_close(&r);
}

static int created, destroyed;

static tdc_status create_counter(const void *params, void **out, tdc_error *error)
{
    (void)params;
    *out = calloc(1, sizeof(int));
    created += *out != NULL;
    return *out ? TDC_OK : TDC_FAIL(error, TDC_ERR_NOMEM, "out of memory");
}

static void destroy_counter(void *counter)
{
    destroyed++;
    free(counter);
}

/* Adds the number of the call to every row, whether it matters or not. */
static tdc_status add_calls(void *context, const tdc_host_batch *batch, tdc_error *error)
{
    int calls = ++*(int *)context;
    for (int64_t i = 0; i < batch->inputs->numel; i++) {
        float x = tdc_tensor_f32(batch->inputs)[i];
        if (x < 0 && (!batch->envs || tdc_tensor_bool(batch->envs)[i]))
            return TDC_FAIL(error, TDC_ERR_DATA, "no luck");
        tdc_tensor_f32(batch->outputs)[i] = x + (float)calls;
    }
    return TDC_OK;
}

static tdc_value hosted(tdc_graph *graph, tdc_value x)
{
    tdc_value y;
    void *counter = tdc_graph_resource(graph, create_counter, destroy_counter);
    tdc_host(graph, &(tdc_host_options){add_calls, counter, false, &x, 1, &x, 1}, &y);
    return y;
}

TEST(host_code_runs_once_a_call_and_changes_no_other_env)
{
    created = destroyed = 0;
    rig r = formula_open(hosted, TDC_F32, TDC_SHAPE(2));
    put(r.raw, "x", 10, 20);
    ok(reset(&r, TDC_ALL_ENVS));
    expect(r.out, "y", 11, 21);
    put(r.raw, "x", -1, 30);
    long before = allocations();
    ok(tdc_chain_step_some(r.chain, r.raw, MASK(0, 1), &err));
    assert_int_equal(allocations(), before);
    expect(r.out, "y", 11, 32);
    refused(tdc_chain_step(r.chain, r.raw, &err), TDC_ERR_CALLBACK, "Formula: no luck");
    refused(tdc_chain_step(r.chain, r.raw, &err), TDC_ERR_ARGUMENT, "an earlier call failed");
    assert_true(created == 1 && destroyed == 0);
    rig_close(&r);
    assert_int_equal(destroyed, 1);
}

static struct {
    int calls;
    const void *from, *to;
} seen;

static tdc_status negate(void *context, const tdc_host_batch *batch, tdc_error *error)
{
    (void)context, (void)error;
    seen.calls++;
    seen.from = batch->inputs->data;
    seen.to = batch->outputs->data;
    for (int64_t i = 0; i < batch->inputs->numel; i++)
        if (!batch->envs || tdc_tensor_bool(batch->envs)[i])
            tdc_tensor_f32(batch->outputs)[i] = -tdc_tensor_f32(batch->inputs)[i];
    return TDC_OK;
}

static tdc_value negated(tdc_graph *graph, tdc_value x)
{
    tdc_value y;
    tdc_host(graph, &(tdc_host_options){negate, NULL, false, &x, 1, &x, 1, .pure = true}, &y);
    return y;
}

TEST(pure_host_code_works_in_the_input_and_the_output)
{
    rig r = formula_open(negated, TDC_F32, TDC_SHAPE(2));
    put(r.raw, "x", 10, 20);
    ok(reset(&r, TDC_ALL_ENVS));
    assert_ptr_equal(seen.from, tdc_dict_get(r.raw, "x")->data);
    assert_ptr_equal(seen.to, tdc_dict_get(r.out, "y")->data);
    float elsewhere[2] = {7, 7};
    ok(tdc_chain_redirect(r.chain, "y", elsewhere, &err));
    ok(tdc_chain_step_some(r.chain, r.raw, MASK(0, 1), &err));
    assert_ptr_equal(seen.to, elsewhere);
    expect(r.out, "y", 7, -20);
    rig_close(&r);
}

static tdc_value negated_in_turns(tdc_graph *graph, tdc_value x)
{
    tdc_value last = tdc_state(graph, &(tdc_state_options){"x", "last", TDC_F32});
    tdc_value before = negated(graph, last), now = negated(graph, x);
    negated(graph, tdc_mul(x, x));
    tdc_state_update(last, now);
    return tdc_add(before, negated(graph, tdc_add(now, now)));
}

TEST(pure_host_code_reads_a_state_before_it_changes_and_runs_only_if_it_is_read)
{
    rig r = formula_open(negated_in_turns, TDC_F32, TDC_SHAPE(2));
    put(r.raw, "x", 10, 20);
    ok(reset(&r, TDC_ALL_ENVS));
    seen.calls = 0;
    put(r.raw, "x", 1, 2);
    ok(tdc_chain_step(r.chain, r.raw, &err));
    expect(r.out, "y", 12, 24);
    assert_int_equal(seen.calls, 3);
    rig_close(&r);
}

static tdc_value everything(tdc_graph *graph, tdc_value x)
{
    tdc_value line = tdc_random(graph, TDC_UNIFORM, TDC_SHAPE(5000), "x");
    line = tdc_gather(tdc_scan(line, x, 0, false), 0, tdc_cast(line, TDC_I32));
    return tdc_add(tdc_reduce(TDC_OP_MAX, line, 0),
                   ranked(graph, hosted(graph, negated(graph, checked(graph, x)))));
}

static tdc_dict *input;

static tdc_status bind_everything(void)
{
    tdc_chain_options options = formula_options(everything);
    tdc_chain *chain;
    TDC_TRY(tdc_chain_parse("transforms: [Formula]", &options, &chain, &err));
    tdc_status status = tdc_chain_bind(chain, input, &err);
    tdc_chain_destroy(chain);
    assert_int_equal(created, destroyed);
    return status;
}

TEST(planning_survives_any_allocation_failing)
{
    input = formula_input(TDC_F32, TDC_SHAPE(2));
    check_allocation_failures(bind_everything);
    tdc_dict_destroy(input);
}

RUN_TESTS(CASE(a_refusal_names_the_first_check_and_env_and_stops_the_chain),
          CASE(a_ranking_counts_the_envs_of_the_call_alone),
          CASE(host_code_runs_once_a_call_and_changes_no_other_env),
          CASE(pure_host_code_works_in_the_input_and_the_output),
          CASE(pure_host_code_reads_a_state_before_it_changes_and_runs_only_if_it_is_read),
          CASE(planning_survives_any_allocation_failing))
