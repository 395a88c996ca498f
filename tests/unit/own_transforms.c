/* Transforms written against the public headers, as docs/own-transforms.md shows. */
#include "support/leaves.h"
#include "tdchain/transform.h"

static tdc_value square(tdc_value x, const char *key, const void *params)
{
    (void)key, (void)params;
    return tdc_mul(x, x);
}

static tdc_status halve_rows(void *context, const tdc_host_batch *batch, tdc_error *error)
{
    (void)context, (void)error;
    const float *in = tdc_tensor_f32(batch->inputs);
    float *out = tdc_tensor_f32(batch->outputs);
    for (int64_t i = 0; i < batch->inputs->numel; i++) out[i] = in[i] / 2;
    return TDC_OK;
}

static tdc_value halve(tdc_value x, const char *key, const void *params)
{
    (void)key, (void)params;
    tdc_value in = tdc_cast(x, TDC_F32), out;
    tdc_host_options options = {halve_rows, .inputs = &in, .num_inputs = 1, .like = &in,
                                .num_outputs = 1};
    tdc_host(tdc_value_graph(x), &options, &out);
    return out;
}

TEST(a_map_is_an_expression_or_host_code)
{
    tdc_transform squared = tdc_observation_transform("Square", "Square each element.", square);
    tdc_transform halved = tdc_observation_transform("Halve", "Halve each element.", halve);
    tdc_chain_options options = {.transforms = (const tdc_transform *[]){&squared, &halved},
                                 .num_transforms = 2};
    rig r = rig_open_on("transforms: [Square, {Halve: {out_keys: [half], in_keys_inv: [action]}}]",
                        leaves_of(2, "observation action"), &options);
    reset_at(r, 2, 4);
    expect(r.out, "half", 2, 8);
    step_to(r, 6, 1);
    expect(r.out, "observation", 36, 1);
    expect(r.out, "half", 18, 0.5);
    act(r, 1, 3);
    expect(r.raw, "action", 0.5, 1.5);
    rig_close(&r);
}

static tdc_value surprise(tdc_value x, const char *key, const void *params)
{
    (void)params;
    return tdc_standardise(tdc_sub(x, tdc_delayed(x, x, 1, key)), 1, 0.5, key);
}

TEST(a_map_may_remember_and_learn)
{
    tdc_transform own = tdc_observation_transform("Surprise", "Score each change.", surprise);
    tdc_chain_options options = {.transforms = (const tdc_transform *[]){&own},
                                 .num_transforms = 1};
    rig r = rig_open_on("transforms: [Surprise]", leaves_of(2, "observation"), &options);
    reset_at(r, 2, 4);
    step_to(r, 6, 3.5);
    expect(r.out, "observation", 1, -0.5);
    expect(r.state, "Surprise.observation.mean", 2, -0.25);
    tdc_dict *delta;
    ok(tdc_chain_get_delta(r.chain, &delta, &err));
    expect(delta, "delta.env_statistics.Surprise.observation.count", 2, 2);
    tdc_dict_destroy(delta);
    rig_close(&r);
}

TEST(the_abstract_name_says_what_to_use)
{
    refused(try_chain("transforms: [ObservationTransform]", "observation"), TDC_ERR_CONFIG,
            "tdc_observation_transform");
}

RUN_TESTS(CASE(a_map_is_an_expression_or_host_code), CASE(a_map_may_remember_and_learn),
          CASE(the_abstract_name_says_what_to_use))
