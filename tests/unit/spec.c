#include <float.h>
#include <math.h>

#include "support/check.h"
#include "tensordict/tensor.h"

enum { ENVS = 4000 };

typedef struct batch {
    tdc_spec *spec;
    tdc_dict *dict;
} batch;

static batch batch_of(tdc_leaf_spec leaf, int64_t envs)
{
    batch b;
    ok(tdc_spec_create(&leaf, 1, &b.spec, &err));
    ok(tdc_spec_zero(b.spec, TDC_SHAPE(envs), (tdc_device){0}, &b.dict, &err));
    return b;
}

static void finish(batch b)
{
    tdc_spec_destroy(b.spec);
    tdc_dict_destroy(b.dict);
}

TEST(samples_of_every_kind_and_dtype_are_contained)
{
    for (tdc_dtype dtype = TDC_BOOL; dtype < TDC_DTYPE_COUNT; dtype++)
        for (tdc_spec_kind kind = TDC_UNBOUNDED; kind <= TDC_BINARY; kind++) {
            batch b = batch_of((tdc_leaf_spec){"a.x", kind, dtype, TDC_SHAPE(2, 2), .n = 2,
                                               .lows = (double[]){-0.1, 0.7, -INFINITY, -DBL_MAX},
                                               .highs = (double[]){0.1, INFINITY, 3, DBL_MAX},
                                               .nvec = (int64_t[]){1, 2, 2, 1}},
                               100);
            long before = allocations();
            ok(tdc_spec_sample(b.spec, b.dict, NULL, (tdc_draw){7}, &err));
            ok(tdc_spec_contains(b.spec, b.dict, NULL, &err));
            assert_int_equal(allocations(), before);
            finish(b);
        }
}

TEST(samples_have_the_right_mean_and_spread)
{
    const struct {
        tdc_leaf_spec leaf;
        double mean, variance;
    } cases[] = {
        {{"x", TDC_UNBOUNDED, TDC_F32}, 0, 1},
        {{"x", TDC_BOUNDED, TDC_F64, .low = 2, .high = 8}, 5, 3},
        {{"x", TDC_BOUNDED, TDC_F32, .low = 2, .high = INFINITY}, 3, 1},
        {{"x", TDC_BOUNDED, TDC_F32, .low = -INFINITY, .high = 2}, 1, 1},
        {{"x", TDC_BOUNDED, TDC_I8, .low = -2.5, .high = 0.5}, -1, 2.0 / 3},
        {{"x", TDC_UNBOUNDED, TDC_U64}, 0x1p63, 0x1p128 / 12},
        {{"x", TDC_UNBOUNDED, TDC_I64}, 0, 0x1p128 / 12},
        {{"x", TDC_CATEGORICAL, TDC_I64, .n = 5}, 2, 2},
        {{"x", TDC_BINARY, TDC_F16}, 0.5, 0.25},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++) {
        batch b = batch_of(cases[i].leaf, ENVS);
        ok(tdc_spec_sample(b.spec, b.dict, NULL, (tdc_draw){1}, &err));
        const tdc_tensor *x = tdc_dict_get(b.dict, "x");
        double sum = 0, squares = 0;
        for (int env = 0; env < ENVS; env++) {
            double z = (tdc_element_read(x->dtype, x->data, env) - cases[i].mean) /
                       sqrt(cases[i].variance);
            sum += z;
            squares += z * z;
        }
        assert_true(fabs(sum / ENVS) < 0.06 && fabs(squares / ENVS - 1) < 0.15);
        finish(b);
    }
}

TEST(a_sample_depends_on_seed_step_env_and_key_alone)
{
    tdc_leaf_spec x = {"x", TDC_UNBOUNDED, TDC_F64};
    batch whole = batch_of((tdc_leaf_spec){"other", TDC_UNBOUNDED, TDC_F64}, 5),
          part = batch_of(x, 2);
    double all[5], spaced[4] = {0};
    ok(tdc_spec_add(whole.spec, &x, &err));
    ok(tdc_dict_wrap(whole.dict, "x", &(tdc_memory){all, TDC_F64, TDC_SHAPE(5)}, &err));
    ok(tdc_dict_wrap(part.dict, "x", &(tdc_memory){spaced, TDC_F64, TDC_SHAPE(2), TDC_SHAPE(2)},
                     &err));
    ok(tdc_spec_sample(whole.spec, whole.dict, NULL, (tdc_draw){1, 2}, &err));
    assert_true(all[0] != tdc_tensor_f64(tdc_dict_get(whole.dict, "other"))[0]);
    const tdc_draw draws[] = {{1, 2, 3}, {2, 2, 3}, {1, 3, 3}, {1, 2, 2}};
    for (size_t i = 0; i < TDC_COUNTOF(draws); i++) {
        ok(tdc_spec_sample(part.spec, part.dict, NULL, draws[i], &err));
        assert_int_equal((spaced[0] == all[3]) + (spaced[2] == all[4]), i == 0 ? 2 : 0);
        assert_true(spaced[1] == 0);
    }
    finish(whole);
    finish(part);
}

TEST(masks_bound_samples_and_checks)
{
    const tdc_leaf_spec leaves[] = {
        {"x", TDC_CATEGORICAL, TDC_I32, .n = 5, .mask_key = "legal"},
        {"x", TDC_ONE_HOT, TDC_I32, TDC_SHAPE(5), .mask_key = "legal"},
        {"x", TDC_MULTI_CATEGORICAL, TDC_I32, TDC_SHAPE(2), .nvec = (int64_t[]){2, 3},
         .mask_key = "legal"},
    };
    /* For each element, a bit for each value that it should be seen to take. */
    const int wanted[][5] = {{0x16}, {1, 3, 3, 1, 3}, {2, 5}};
    for (size_t i = 0; i < TDC_COUNTOF(leaves); i++) {
        batch b = batch_of(leaves[i], 100);
        refused(tdc_spec_sample(b.spec, b.dict, b.dict, (tdc_draw){0}, &err), TDC_ERR_LAYOUT,
                "no key \"legal\"");
        float legal[] = {0, 1, 1, 0, 1};
        tdc_memory mask = {legal, TDC_F32, TDC_SHAPE(100, 4), TDC_SHAPE(0, 1)};
        ok(tdc_dict_wrap(b.dict, "legal", &mask, &err));
        refused(tdc_spec_contains(b.spec, b.dict, b.dict, &err), TDC_ERR_LAYOUT, "needs 5 flags");
        mask.shape.dims[1] = 5;
        ok(tdc_dict_wrap(b.dict, "legal", &mask, &err));
        ok(tdc_spec_sample(b.spec, b.dict, b.dict, (tdc_draw){0}, &err));
        ok(tdc_spec_contains(b.spec, b.dict, b.dict, &err));
        const tdc_tensor *x = tdc_dict_get(b.dict, "x");
        int seen[5] = {0};
        for (int k = 0; k < x->numel; k++)
            seen[k % (x->numel / 100)] |= 1 << ((int32_t *)x->data)[k];
        assert_memory_equal(seen, wanted[i], sizeof seen);
        legal[1] = legal[2] = legal[4] = 0;
        refused(tdc_spec_contains(b.spec, b.dict, b.dict, &err), TDC_ERR_DATA, "\"legal\" forbids");
        refused(tdc_spec_sample(b.spec, b.dict, b.dict, (tdc_draw){0}, &err), TDC_ERR_DATA,
                "\"x\": env 0, element 0: the mask allows nothing");
        finish(b);
    }
}

TEST(contains_names_the_key_env_and_element)
{
    const struct {
        tdc_spec_kind kind;
        float last;
        const char *words;
    } cases[] = {
        {TDC_BOUNDED, 1.5F, "\"a.x\": env 1, element 1: 1.5 is not a number from -1 to 1"},
        {TDC_BOUNDED, NAN, "element 1: nan is not"},
        {TDC_CATEGORICAL, 2, "2 is not a whole number from 0 to 1"},
        {TDC_BINARY, 0.5F, "0.5 is not a whole number"},
        {TDC_ONE_HOT, 1, "env 1, element 0: the one-hot has 2 ones"},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++) {
        batch b = batch_of(
            (tdc_leaf_spec){"a.x", cases[i].kind, TDC_F32, TDC_SHAPE(2), -1, 1, .n = 2}, 2);
        float x[] = {0, 1, 1, cases[i].last};
        ok(tdc_dict_wrap(b.dict, "a.x", &(tdc_memory){x, TDC_F32, TDC_SHAPE(2, 2)}, &err));
        refused(tdc_spec_contains(b.spec, b.dict, NULL, &err), TDC_ERR_DATA, cases[i].words);
        ok(tdc_dict_wrap(b.dict, "a.x", &(tdc_memory){x, TDC_F64, TDC_SHAPE(2)}, &err));
        refused(tdc_spec_contains(b.spec, b.dict, NULL, &err), TDC_ERR_LAYOUT,
                "is float64[2], but its spec asks for float32[2, 2]");
        finish(b);
    }
}

TEST(impossible_specs_are_refused)
{
    const struct {
        tdc_leaf_spec leaf;
        const char *words;
    } cases[] = {
        {{NULL}, "needs a key"},
        {{"x"}, "needs a dtype"},
        {{"x.", TDC_BINARY, TDC_U8}, "empty part"},
        {{"x", TDC_BOUNDED, TDC_F32, .low = 1}, "\"x\": no float32 lies from 1 to 0"},
        {{"x", TDC_BOUNDED, TDC_I32, .low = NAN}, "no int32 lies"},
        {{"x", TDC_BOUNDED, TDC_U8, .low = 0.2, .high = 0.8}, "no uint8 lies"},
        {{"x", TDC_CATEGORICAL, TDC_U8, .n = 257}, "uint8 holds 1 to 256 categories, not 257"},
        {{"x", TDC_CATEGORICAL, TDC_I64}, "categories, not 0"},
        {{"x", TDC_MULTI_CATEGORICAL, TDC_I64}, "needs nvec"},
        {{"x", TDC_ONE_HOT, TDC_BOOL, TDC_SHAPE(3), .n = 4}, "must end with"},
        {{"x", TDC_BINARY, TDC_BOOL, .mask_key = "m"}, "can have a mask"},
    };
    batch b = batch_of((tdc_leaf_spec){"a.b", TDC_CATEGORICAL, TDC_I64, .n = 4}, 1);
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++)
        refused(tdc_spec_add(b.spec, &cases[i].leaf, &err), TDC_ERR_ARGUMENT, cases[i].words);
    refused(tdc_spec_add(b.spec, tdc_spec_at(b.spec, 0), &err), TDC_ERR_LAYOUT, "already has");
    refused(tdc_spec_add(b.spec, &(tdc_leaf_spec){"a", .dtype = TDC_U8}, &err), TDC_ERR_LAYOUT,
            "group");
    assert_int_equal(tdc_spec_count(b.spec), 1);
    assert_null(tdc_spec_at(b.spec, 1));
    assert_null(tdc_spec_get(b.spec, "a"));
    assert_string_equal(tdc_leaf_spec_label(tdc_spec_get(b.spec, "a.b")).text,
                        "categorical int64[] from 0 to 3");
    finish(b);
}

static tdc_status build(void)
{
    static const double lows[5000];
    const tdc_leaf_spec leaves[] = {{"a.x", TDC_BOUNDED, TDC_F32, TDC_SHAPE(5000), .lows = lows},
                                    {"y", TDC_BINARY, TDC_BOOL}};
    batch b = {0};
    TDC_TRY(tdc_spec_create(leaves, TDC_COUNTOF(leaves), &b.spec, &err));
    tdc_status status = tdc_spec_zero(b.spec, TDC_SHAPE(2), (tdc_device){0}, &b.dict, &err);
    finish(b);
    return status;
}

TEST(any_allocation_may_fail)
{
    check_allocation_failures(build);
}

RUN_TESTS(CASE(samples_of_every_kind_and_dtype_are_contained),
          CASE(samples_have_the_right_mean_and_spread),
          CASE(a_sample_depends_on_seed_step_env_and_key_alone),
          CASE(masks_bound_samples_and_checks), CASE(contains_names_the_key_env_and_element),
          CASE(impossible_specs_are_refused), CASE(any_allocation_may_fail))
