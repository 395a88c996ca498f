/* Transforms that move keys and dims, in what a replay does not reach. */
#include "support/leaves.h"

TEST(groups_are_renamed_excluded_and_selected_whole)
{
    rig r = rig_start("transforms: [{RenameTransform: {in_keys: [arm], out_keys: [left.arm]}},"
                      "{ExcludeTransform: {excluded_keys: [leg, absent]}},"
                      "{SelectTransform: {selected_keys: [left, leg, legs]}}]",
                      1, "arm.x arm.y armour leg.x legs reward action");
    put(r.raw, "arm.y", 7);
    step_all(r);
    expect(r.out, "left.arm.y", 7);
    assert_true(tdc_dict_has(r.out, "legs") && tdc_dict_has(r.out, "reward"));
    assert_false(tdc_dict_has(r.out, "arm") || tdc_dict_has(r.out, "leg") ||
                 tdc_dict_has(r.out, "armour"));
    assert_true(tdc_dict_has(tdc_chain_actions(r.chain), "action"));
    rig_close(&r);
}

TEST(a_selection_keeps_what_is_carried_from_step_to_step)
{
    rig r = rig_open(
        "transforms: [StepCounter, InitTracker, {SelectTransform: {selected_keys: [observation]}}]",
        1);
    assert_true(tdc_dict_has(r.out, "step_count"));
    assert_false(tdc_dict_has(r.out, "is_init"));
    rig_close(&r);
}

TEST(a_limit_does_not_hide_a_done_that_was_dropped)
{
    rig r = rig_open(
        "transforms: [ExcludeTransform: {excluded_keys: done}, StepCounter: {max_steps: 9}]", 2);
    reset_at(r, 0, 0);
    put(r.raw, "terminated", 1, 0);
    step_to(r, 1, 1);
    expect_tensor(tdc_chain_ended(r.chain), 1, 0);
    rig_close(&r);
}

TEST(episodes_end_even_if_their_flags_are_dropped)
{
    rig r = rig_start(
        "transforms: [{SelectTransform: {selected_keys: [observation], keep_dones: false}}]", 2,
        "observation terminated");
    put(r.raw, "terminated", 0, 1);
    step_all(r);
    assert_false(tdc_dict_has(r.out, "done"));
    expect_tensor(tdc_chain_ended(r.chain), 0, 1);
    rig_close(&r);
}

TEST(a_renamed_action_reaches_the_simulator)
{
    rig r = rig_start(
        "transforms: [{RenameTransform: {in_keys_inv: [action], out_keys_inv: [torque]}}]", 1,
        "observation action");
    assert_false(tdc_dict_has(tdc_chain_actions(r.chain), "action"));
    put(tdc_chain_actions(r.chain), "torque", 3);
    ok(invert(r));
    expect(r.raw, "action", 3);
    rig_close(&r);
}

TEST(agents_are_stacked_and_their_action_is_split)
{
    rig r = rig_start("transforms: [{Stack: {in_keys: [b, a], out_key: team,"
                      "in_key_inv: team, out_keys_inv: [b, a]}}]",
                      1, "a.pos:float32:2 b.pos:float32:2 a.action b.action");
    put(r.raw, "a.pos", 1, 2);
    put(r.raw, "b.pos", 3, 4);
    step_all(r);
    expect(r.out, "team.pos", 3, 4, 1, 2);
    put(tdc_chain_actions(r.chain), "team.action", 5, 6);
    ok(invert(r));
    expect(r.raw, "b.action", 5);
    expect(r.raw, "a.action", 6);
    rig_close(&r);
}

TEST(the_inverse_undoes_a_permutation)
{
    rig r =
        rig_start("transforms: [{PermuteTransform: {dims: [-1, -3, -2], in_keys_inv: [action]}}]",
                  1, "observation action:float32:2x3x2");
    assert_string_equal(spec_label(r.chain, TDC_ACTION_SPEC, "action"),
                        "unbounded float32[2, 2, 3]");
    act(r, 0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11);
    expect(r.raw, "action", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    rig_close(&r);
}

TEST(a_flat_action_gets_its_dims_back_for_earlier_transforms)
{
    rig r = rig_start(
        "transforms: [{ObservationNorm: {in_keys: [], in_keys_inv: [action], loc: 0,"
        "scale: [[1], [10]], standard_normal: true}}, FlattenAction,"
        "{UnsqueezeTransform: {dim: 0, allow_positive_dim: true, in_keys_inv: [action]}}]",
        1, "observation action:float32:2x2");
    assert_string_equal(spec_label(r.chain, TDC_ACTION_SPEC, "action"), "unbounded float32[1, 4]");
    act(r, 1, 2, 3, 4);
    expect(r.raw, "action", 1, 2, 30, 40);
    rig_close(&r);
}

TEST(a_crop_reads_zeros_outside_the_image)
{
    rig r = rig_start("transforms: [{Crop: {w: 2, h: 3, top: -1, left: 1, out_keys: [corner]}},"
                      "{Crop: {w: 1, top: 9, out_keys: [beyond]}}, {CenterCrop: {w: 1, h: 6}}]",
                      1, "pixels:uint8:2x3");
    put(r.raw, "pixels", 1, 2, 3, 4, 5, 6);
    step_all(r);
    expect(r.out, "corner", 0, 0, 0, 2, 3, 0);
    expect(r.out, "beyond", 0);
    expect(r.out, "pixels", 0, 1, 2, 3, 0, 0);
    rig_close(&r);
}

TEST(a_cast_takes_actions_back)
{
    rig r = rig_start("transforms: [{DTypeCastTransform: {dtype_in: int32, dtype_out: float32}}]",
                      1, "count:int32 action:int32:2");
    assert_int_equal(tdc_dict_get(r.out, "count")->dtype, TDC_F32);
    act(r, 2.75, -1.5);
    expect(r.raw, "action", 2, -1);
    rig_close(&r);
}

TEST(what_changes_nothing_is_accepted)
{
    ok(try_chain(
        "transforms: [{DeviceCastTransform: {device: cpu}}, PinMemoryTransform,"
        "{BatchSizeTransform: {batch_size: [1]}}, {BatchSizeTransform: {reshape_fn: [-1]}}]",
        "observation action"));
}

TEST(stored_steps_are_reshaped)
{
    tdc_chain *chain;
    tdc_dict *batch = leaves_of(6, "observation"), *out;
    ok(tdc_chain_parse("transforms: [{BatchSizeTransform: {reshape_fn: [2, -1]}}]", NULL, &chain,
                       &err));
    ok(tdc_chain_apply(chain, batch, &out, &err));
    assert_string_equal(tdc_shape_label(tdc_dict_batch_size(out)).text, "[2, 3]");
    tdc_dict_destroy(out);
    tdc_dict_destroy(batch);
    tdc_chain_destroy(chain);
}

TEST(wrong_arguments_are_refused_when_read)
{
    static const char *const cases[][2] = {
        {"transforms: [{RenameTransform: {in_keys: [a, b], out_keys: [b, c]}}]",
         "\"b\" is in both"},
        {"transforms: [{RenameTransform: {in_keys: [a]}}]", "a new name for each"},
        {"transforms: [{SqueezeTransform: {dim: 0}}]", "unless allow_positive_dim"},
        {"transforms: [{UnsqueezeTransform: {dim: -99}}]", "dim is out of range"},
        {"transforms: [{PermuteTransform: {dims: [-1, -1]}}]", "lacks -2"},
        {"transforms: [{Stack: {in_keys: [a], out_key: b, in_key_inv: c}}]", "go together"},
        {"transforms: [{Crop: {w: 0}}]", "Crop: w must be at least 1"},
        {"transforms: [BatchSizeTransform]", "one of batch_size and reshape_fn"},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++)
        refused(try_chain(cases[i][0], "a"), TDC_ERR_CONFIG, cases[i][1]);
}

TEST(wrong_keys_and_shapes_are_refused_when_bound)
{
    static const char *const cases[][2] = {
        {"transforms: [{RenameTransform: {in_keys: [arm], out_keys: [c]}}]",
         "RenameTransform: no key \"arm\""},
        {"transforms: [{RenameTransform: {in_keys_inv: [a], out_keys_inv: [c]}}]",
         "\"a\": it is not an action"},
        {"transforms: [{UnsqueezeTransform: {dim: -3, in_keys: [a]}}]",
         "UnsqueezeTransform: \"a\": dim -3"},
        {"transforms: [{PermuteTransform: {dims: [-1, -2], in_keys: [a]}}]",
         "PermuteTransform: \"a\": dim -2"},
        {"transforms: [{FlattenObservation: {first_dim: -1, last_dim: -2}}]",
         "\"pixels\": first_dim comes after"},
        {"transforms: [FlattenAction]", "FlattenAction: \"action\": dim -2"},
        {"transforms: [{Stack: {in_keys: [a, pixels], out_key: c}}]",
         "\"pixels\": its shape is [2, 3]"},
        {"transforms: [{ExpandAs: {in_key: pixels, ref_key: a}}]",
         "ExpandAs: \"pixels\": the shape"},
        {"transforms: [{CenterCrop: {w: 1, in_keys: [a]}}]", "CenterCrop: \"a\": dim -2"},
        {"transforms: [{DeviceCastTransform: {device: cuda}}]", "is made on the GPU"},
        {"transforms: [{BatchSizeTransform: {batch_size: [4]}}]", "which is [1] and not [4]"},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++)
        refused(try_chain(cases[i][0], "a pixels:uint8:2x3 action"), TDC_ERR_LAYOUT, cases[i][1]);
}

TEST(an_expanded_copy_of_a_flag_is_an_observation)
{
    rig r = rig_open("transforms: [{ExpandAs: {in_key: done, ref_key: observation, out_key: over}},"
                     " {SelectTransform: {selected_keys: [observation]}}]",
                     1);
    assert_null(tdc_dict_get(r.out, "over"));
    assert_non_null(tdc_dict_get(r.out, "done"));
    rig_close(&r);
}

RUN_TESTS(CASE(groups_are_renamed_excluded_and_selected_whole),
          CASE(an_expanded_copy_of_a_flag_is_an_observation),
          CASE(a_selection_keeps_what_is_carried_from_step_to_step),
          CASE(a_limit_does_not_hide_a_done_that_was_dropped),
          CASE(episodes_end_even_if_their_flags_are_dropped),
          CASE(a_renamed_action_reaches_the_simulator),
          CASE(agents_are_stacked_and_their_action_is_split),
          CASE(the_inverse_undoes_a_permutation),
          CASE(a_flat_action_gets_its_dims_back_for_earlier_transforms),
          CASE(a_crop_reads_zeros_outside_the_image), CASE(a_cast_takes_actions_back),
          CASE(what_changes_nothing_is_accepted), CASE(stored_steps_are_reshaped),
          CASE(wrong_arguments_are_refused_when_read),
          CASE(wrong_keys_and_shapes_are_refused_when_bound))
