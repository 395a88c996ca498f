/* The notation of a chain and its spec, and building one from C. */
#include <math.h>
#include <string.h>

#include "support/probe.h"

#define with_spec(fields) probe_parse("transforms: []\nspec:\n  a.b: {%s}", fields)

TEST(items_have_several_forms)
{
    ok(probe_parse("transforms:\n"
                   "- Probe\n"
                   "- Probe:\n"
                   "- Probe: {count: 1}\n"
                   "- {count: 2, _target_: torchrl.envs.Probe}\n"
                   "- _target_: Probe\n"));
    const int64_t counts[] = {4, 4, 1, 2, 4};
    assert_int_equal(probe_setup()->links.count, 5);
    for (int i = 0; i < 5; i++) {
        tdc_position at = probe_setup()->links.items[i].at;
        assert_int_equal(probe_at(i)->count, counts[i]);
        assert_string_equal(at.file, "<string>");
        assert_true(at.line == i + 2 && at.column == 3);
    }
    ok(probe_parse("transforms:\nspec:"));
    assert_int_equal(probe_setup()->links.count, 0);
}

TEST(inner_chains_take_their_holders_place)
{
    ok(probe_parse(
        "transforms:\n"
        "- Probe: {count: 0}\n"
        "- Group:\n"
        "    transforms: [Probe: {count: 1}, Group, Group: {transforms: [Probe: {count: 2}]}]\n"
        "- Probe: {count: 3}\n"));
    assert_int_equal(probe_setup()->links.count, 4);
    for (int i = 0; i < 4; i++) assert_int_equal(probe_at(i)->count, i);
    misconfigured(probe_parse("transforms: [Group: {transforms: [Needy]}]"),
                  "<string>:1:35: Needy:");
}

TEST(misshapen_chains_are_explained)
{
    misconfigured(probe_parse("transforms: [Prob]"),
                  "1:14: unknown transform \"Prob\"; did you mean \"Probe\"?");
    misconfigured(probe_parse("transform: []"),
                  "1:1: unknown top-level key \"transform\"; did you mean \"transforms\"?");
    misconfigured(probe_parse("spec: {}"), "\"transforms:\" is missing");
    misconfigured(probe_parse("- Probe"), "expected \"transforms:\", found a list");
    misconfigured(probe_parse("transforms: {Probe: {}}"),
                  "expected a list of transforms, found a map");
    misconfigured(probe_parse("transforms:\n- Probe:\n  count: 1"),
                  "3:3: this stands beside \"Probe\"; indent");
    misconfigured(probe_parse("transforms: [Probe: 3]"),
                  "Probe: expected arguments as {name: value}");
    misconfigured(probe_parse("transforms:\n-\n- Probe"), "expected a transform, found nothing");
    misconfigured(probe_parse("transforms: [{}]"), "expected a transform, found a map");
    misconfigured(probe_parse("transforms: [_target_: [Probe]]"), "_target_: expected a transform");
}

TEST(ids_are_unique_names)
{
    ok(probe_parse("transforms: [Probe: {id: a}, Probe, Needy: {id: 2, count: 1}]"));
    assert_string_equal(probe_setup()->links.items[0].id, "a");
    assert_null(probe_setup()->links.items[1].id);
    assert_string_equal(probe_setup()->links.items[2].id, "2");
    misconfigured(probe_parse("transforms:\n- Probe: {id: a}\n- Needy: {id: a, count: 1}"),
                  "3:3: Needy: the id \"a\" belongs to an earlier Probe");
    misconfigured(probe_with("id: a.b"), "id: expected a name without dots");
    misconfigured(probe_with("id: [a]"), "id: expected a name without dots");
    misconfigured(probe_with("id: ''"), "empty");
}

TEST(built_in_transforms_are_found_after_the_callers)
{
    const tdc_transform *found;
    for (size_t i = 0; tdc_transform_at(i); i++) {
        ok(tdc_transform_find(tdc_transform_at(i)->name, &found, &err));
        assert_ptr_equal(found, tdc_transform_at(i));
    }
    misconfigured(tdc_transform_find("StepCountr", &found, &err), "did you mean \"StepCounter\"?");
    assert_null(found);

    tdc_transform own = *probe_options.transforms[0];
    own.name = "StepCounter";
    tdc_chain_options options = {.transforms = (const tdc_transform *[]){&own}, 1};
    tdc_chain *chain;
    ok(tdc_chain_parse("transforms: [StepCounter: {label: mine}]", &options, &chain, &err));
    tdc_chain_destroy(chain);
    assert_int_equal(
        tdc_chain_parse("transforms: [StepCounter: {label: mine}]", NULL, &chain, NULL),
        TDC_ERR_CONFIG);
}

TEST(spec_entries_become_declarations)
{
    ok(probe_parse("spec:\n"
                   "  a.b: {type: bounded, low: [[0], [5]], high: [[1, 2, 3], [5, 6, .inf]],\n"
                   "        shape: [2, 3], dtype: float64, role: action}\n"
                   "  plain:\n"
                   "  7: {type: categorical, n: 4, shape: [], low: null}\n"
                   "transforms: []"));
    const tdc_declaration *d = probe_setup()->declarations.items;
    assert_int_equal(probe_setup()->declarations.count, 3);
    assert_string_equal(d[0].key, "a.b");
    assert_int_equal(d[0].kind, TDC_BOUNDED);
    assert_true(d[0].low.values[1] == 5 && isinf(d[0].high.values[5]) && d[0].dtype == TDC_F64);
    assert_true(d[0].has_shape && tdc_shape_equal(&d[0].shape, &TDC_SHAPE(2, 3)));
    assert_true(d[0].has_role && d[0].role == TDC_ACTION);
    assert_int_equal(d[1].kind, TDC_UNBOUNDED);
    assert_false(d[1].has_role || d[1].has_shape || d[1].dtype || d[1].low.values || d[1].n.values);
    assert_true(d[2].has_shape && d[2].shape.rank == 0 && *d[2].n.values == 4 && d[2].at.line == 5);
    ok(with_spec("type: one_hot, n: 3, shape: 3"));
    ok(with_spec("type: binary"));
}

TEST(contradictory_specs_are_refused)
{
    misconfigured(with_spec("shap: [1]"),
                  "3:9: spec: a.b: unknown field \"shap\"; did you mean \"shape\"?");
    misconfigured(with_spec("type: bound"), "did you mean \"bounded\"?");
    misconfigured(with_spec("role: rewards"), "did you mean \"reward\"?");
    misconfigured(with_spec("low: 0, high: 1"),
                  "3:3: spec: a.b: low and high need \"type: bounded\"");
    misconfigured(with_spec("type: bounded, low: 0"), "needs low and high");
    misconfigured(with_spec("type: bounded, low: [0, 3], high: [2]"), "low (3) is above high (2)");
    misconfigured(with_spec("type: bounded, low: [0, 0], high: [1, 1, 1]"),
                  "low has the shape [2]");
    misconfigured(with_spec("type: bounded, low: [0, 0], high: 1, shape: [3]"), "broadcast to [3]");
    misconfigured(with_spec("n: 2"), "n needs the type");
    misconfigured(with_spec("type: categorical"), "categorical needs n");
    misconfigured(with_spec("type: categorical, n: [2, 2.5]"), "positive whole number, not 2.5");
    misconfigured(with_spec("type: categorical, n: [2, 3], shape: [3]"), "n has the shape [2]");
    misconfigured(with_spec("type: one_hot, n: [2, 3]"), "a single n");
    misconfigured(with_spec("type: one_hot, n: 2, shape: [3]"), "must end with n");
    misconfigured(with_spec("shape: [-1]"), "negative");
    misconfigured(with_spec("shape: [1, 1, 1, 1, 1, 1, 1, 1, 1]"), "limit of 8 dims");
    misconfigured(probe_parse("spec: {a..b: {}}"), "empty part");
    misconfigured(probe_parse("spec: {a: bounded}"), "a: expected fields as {name: value}");
    misconfigured(probe_parse("spec: [a]"), "spec: expected a map");
}

#define add(name, ...) tdc_chain_add(probed, name, TDC_ARGS(__VA_ARGS__), &err)

TEST(c_arguments_are_copied)
{
    char key[] = "obs";
    int32_t loc[] = {1, 0, 2, 0};
    tdc_tensor tensor;
    ok(tdc_tensor_wrap(&tensor, &(tdc_memory){loc, TDC_I32, TDC_SHAPE(2), TDC_SHAPE(2)}, &err));
    ok(probe_parse("transforms: []"));
    ok(add("Probe", TDC_LIST_ARG("in_keys", TDC_TEXT_ARG(NULL, key)), TDC_TEXT_ARG("label", key),
           TDC_TENSOR_ARG("loc", &tensor), TDC_FLAG_ARG("flag", false), TDC_NUMBER_ARG("maybe", 1),
           TDC_NUMBER_ARG("count", 9), TDC_NUMBER_ARG("scale", -0.5)));
    ok(tdc_chain_add(probed, "Probe", NULL, 0, &err));
    memset(key, 'x', 3);
    memset(loc, 0, sizeof loc);
    const probe_params *p = probe_at(0);
    assert_string_equal(p->keys.in_keys.items[0], "obs");
    assert_string_equal(p->label, "obs");
    assert_true(p->loc.shape.dims[0] == 2 && p->loc.values[0] == 1 && p->loc.values[1] == 2);
    assert_true(!p->flag && p->maybe == 1 && p->count == 9 && p->scale == -0.5);
    assert_int_equal(probe_at(1)->count, 4);
}

TEST(a_failed_add_changes_nothing)
{
    tdc_arg cycle[] = {{"transforms", TDC_ARG_LIST, .count = 1},
                       {NULL, TDC_ARG_MAP, .count = 1},
                       {"Group", TDC_ARG_MAP, .count = 1}};
    for (size_t i = 0; i < 3; i++) cycle[i].items = &cycle[(i + 1) % 3];
    ok(probe_with("id: a"));
    misconfigured(add("Group", TDC_LIST_ARG("transforms", TDC_TEXT_ARG(NULL, "Probe"),
                                            TDC_TEXT_ARG(NULL, "Needy"))),
                  "is required");
    misconfigured(add("Probe", TDC_TEXT_ARG("id", "a")), "belongs to an earlier Probe");
    misconfigured(add("Probe", TDC_NUMBER_ARG("count", 1), TDC_NUMBER_ARG("count", 2)), "twice");
    misconfigured(add("Probe", TDC_NUMBER_ARG(NULL, 1)), "has no name");
    misconfigured(add("Probe", TDC_NUMBER_ARG("scale", NAN)), "expected a number, found nan");
    misconfigured(add("Probe", TDC_TEXT_ARG("key", NULL)), "found a NULL text");
    misconfigured(add("Probe", TDC_TENSOR_ARG("loc", NULL)), "no numbers");
    misconfigured(tdc_chain_add(probed, "Group", cycle, 1, &err), "limit of 64 levels");
    refused(tdc_chain_add(probed, NULL, NULL, 0, &err), TDC_ERR_ARGUMENT, "NULL");
    misconfigured(add("Probe", TDC_NUMBER_ARG("count", 2.5)), "");
    assert_string_equal(err.message, "Probe: count: expected a whole number, found 2.5");
    assert_int_equal(probe_setup()->links.count, 1);
}

static tdc_status add_large(void)
{
    static uint8_t bytes[4096];
    tdc_tensor tensor;
    TDC_TRY(tdc_tensor_wrap(&tensor, &(tdc_memory){bytes, TDC_U8, TDC_SHAPE(sizeof bytes)}, &err));
    TDC_TRY(probe_with(""));
    tdc_status status = add("Probe", TDC_TEXT_ARG("id", "a"), TDC_TENSOR_ARG("loc", &tensor));
    assert_int_equal(probe_setup()->links.count, 1 + (status == TDC_OK));
    assert_false(probe_setup()->arena.failed);
    return status;
}

TEST(adding_survives_failed_allocations)
{
    check_allocation_failures(add_large);
}

TEST(c_arguments_nest_as_maps)
{
    ok(probe_parse("transforms: []"));
    ok(add("Group",
           TDC_LIST_ARG("transforms",
                        TDC_MAP_ARG(NULL, TDC_MAP_ARG("Probe", TDC_TEXT_ARG("in_keys", "obs"))))));
    assert_string_equal(probe_at(0)->keys.in_keys.items[0], "obs");
}

RUN_TESTS(CASE(c_arguments_nest_as_maps), CASE(items_have_several_forms),
          CASE(inner_chains_take_their_holders_place), CASE(misshapen_chains_are_explained),
          CASE(ids_are_unique_names), CASE(built_in_transforms_are_found_after_the_callers),
          CASE(spec_entries_become_declarations), CASE(contradictory_specs_are_refused),
          CASE(c_arguments_are_copied), CASE(a_failed_add_changes_nothing),
          CASE(adding_survives_failed_allocations))
