#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "tensordict/tensor.h"

#define KEYS(...) (const char *[]){__VA_ARGS__}, TDC_COUNTOF(((const char *[]){__VA_ARGS__}))
#define MASK(shape, ...) wrapped((bool[]){__VA_ARGS__}, TDC_BOOL, shape)
#define INDICES(shape, ...) wrapped((int32_t[]){__VA_ARGS__}, TDC_I32, shape)

static int32_t x[6];
static float y[12];
/* The batch [env: 2, time: 3] with x = 0..5, and a group [2, 3, agent: 2] with y = 10..21. */
static tdc_dict *dict, *out;

static const tdc_tensor *wrapped(void *data, tdc_dtype dtype, tdc_shape shape)
{
    static tdc_tensor tensor;
    ok(tdc_tensor_wrap(&tensor, &(tdc_memory){data, dtype, shape}, &err));
    return &tensor;
}

static tdc_status build(void)
{
    tdc_dict *group;
    for (int i = 0; i < 6; i++) x[i] = i;
    for (int i = 0; i < 12; i++) y[i] = (float)(10 + i);
    TDC_TRY(tdc_dict_create(TDC_SHAPE(2, 3), &dict, &err));
    TDC_TRY(tdc_dict_set(dict, "x", wrapped(x, TDC_I32, TDC_SHAPE(2, 3)), &err));
    TDC_TRY(tdc_dict_add_group(dict, "g", TDC_SHAPE(2, 3, 2), &group, &err));
    TDC_TRY(tdc_dict_set(group, "y", wrapped(y, TDC_F32, TDC_SHAPE(2, 3, 2)), &err));
    TDC_TRY(tdc_dict_name_dim(dict, 0, "env", &err));
    TDC_TRY(tdc_dict_name_dim(group, 1, "time", &err));
    return tdc_dict_name_dim(group, -1, "agent", &err);
}

static int set_up(void **fixture)
{
    (void)fixture;
    return build() != TDC_OK;
}

static int tear_down(void **fixture)
{
    (void)fixture;
    tdc_dict_destroy(dict);
    dict = NULL;
    return 0;
}

#undef CASE
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* The keys of all leaves, in order. */
static void assert_keys(const tdc_dict *d, const char *wanted)
{
    char text[200] = "";
    const tdc_flat *flat;
    ok(tdc_dict_flat(d, &flat, &err));
    for (size_t i = 0; i < flat->count; i++)
        snprintf(strchr(text, 0), 20, "%s%s", i ? " " : "", flat->leaves[i].key);
    assert_string_equal(text, wanted);
}

/* Check the batch size of `d` and its x, and that y's rows went where x's did. */
static void assert_rows(const tdc_dict *d, const char *batch_size, const char *values)
{
    char *description, text[200] = "";
    ok(tdc_dict_describe(d, &description, &err));
    *strchr(description, '\n') = '\0';
    assert_string_equal(description + strlen("batch "), batch_size);
    free(description);
    tdc_tensor xs, ys;
    ok(tdc_tensor_on_host(tdc_dict_get(d, "x"), TDC_I32, &xs, &err));
    ok(tdc_tensor_on_host(tdc_dict_get(d, "g.y"), TDC_I32, &ys, &err));
    assert_true(tdc_shape_equal(&xs.shape, tdc_dict_batch_size(d)));
    assert_true(tdc_shape_equal(&ys.shape, tdc_dict_batch_size(tdc_dict_group(d, "g"))));
    assert_string_equal(tdc_dict_dim_name(tdc_dict_group(d, "g"), -1), "agent");
    for (int64_t i = 0; i < xs.numel; i++)
        snprintf(strchr(text, 0), 20, "%d", ((int32_t *)xs.data)[i]);
    for (int64_t i = 0; i < ys.numel; i++)
        assert_int_equal(((int32_t *)ys.data)[i], 10 + 2 * ((int32_t *)xs.data)[i / 2] + i % 2);
    assert_string_equal(text, values);
    tdc_tensor_release(&xs);
    tdc_tensor_release(&ys);
}

enum { COPY, VIEW };

static void gives(tdc_status status, int kind, const char *batch_size, const char *values)
{
    ok(status);
    assert_rows(out, batch_size, values);
    assert_int_equal((uintptr_t)tdc_dict_get(out, "x")->data - (uintptr_t)x < sizeof x, kind);
    tdc_dict_destroy(out);
}

static void gives_keys(tdc_status status, const char *keys)
{
    ok(status);
    assert_keys(out, keys);
    tdc_dict_destroy(out);
}

TEST(describe_shows_groups_names_and_first_values)
{
    char *text;
    ok(tdc_dict_wrap(dict, "far",
                     &(tdc_memory){x, TDC_U8, TDC_SHAPE(2, 3), .device = {TDC_CUDA, 1}}, &err));
    tdc_dict_lock(dict, true);
    ok(tdc_dict_describe(dict, &text, &err));
    assert_string_equal(text, "batch [env: 2, time: 3], locked\n"
                              "  x: int32[2, 3] = 0, 1, 2, 3, 4, 5\n"
                              "  g: batch [env: 2, time: 3, agent: 2]\n"
                              "    y: float32[2, 3, 2] = 10, 11, 12, 13, 14, 15, ...\n"
                              "  far: uint8[2, 3] on cuda:1\n");
    free(text);
}

TEST(levels_iterate_and_dims_have_distinct_names)
{
    assert_string_equal(tdc_dict_next(dict, NULL), "x");
    assert_string_equal(tdc_dict_next(dict, "x"), "g");
    assert_null(tdc_dict_next(dict, "g"));
    assert_true(tdc_dict_has(dict, "g") && tdc_dict_has(dict, "g.y") && !tdc_dict_has(dict, "y"));
    assert_int_equal(tdc_dict_find_dim(dict, "time"), 1);
    assert_int_equal(tdc_dict_find_dim(dict, "agent"), TDC_NO_DIM);
    refused(tdc_dict_name_dim(dict, 0, "agent", &err), TDC_ERR_ARGUMENT, "already named");
    refused(tdc_dict_name_dim(dict, 0, "a name of thirty-two bytes, just", &err), TDC_ERR_ARGUMENT,
            "31");
    ok(tdc_dict_name_dim(dict, 0, NULL, &err));
    assert_null(tdc_dict_dim_name(tdc_dict_group(dict, "g"), 0));
}

TEST(select_exclude_and_flatten_share_leaves)
{
    ok(tdc_dict_set(dict, "g_y", tdc_dict_get(dict, "x"), &err));
    gives(tdc_dict_share(dict, &out, &err), VIEW, "[env: 2, time: 3]", "012345");
    gives_keys(tdc_dict_select(dict, KEYS("g"), &out, &err), "g.y");
    gives_keys(tdc_dict_select(dict, KEYS("g.y", "x"), &out, &err), "x g.y");
    refused(tdc_dict_select(dict, KEYS("g.z"), &out, &err), TDC_ERR_LAYOUT, "did you mean \"g.y\"");
    ok(tdc_dict_exclude(dict, KEYS("g.y", "missing"), &out, &err));
    assert_non_null(tdc_dict_group(out, "g"));
    gives_keys(TDC_OK, "x g_y");
    gives_keys(tdc_dict_flatten_keys(dict, "::", &out, &err), "x g::y g_y");
    gives_keys(tdc_dict_flatten_keys(dict, NULL, &out, &err), "x g.y g_y");
    refused(tdc_dict_flatten_keys(dict, "_", &out, &err), TDC_ERR_LAYOUT, "collide");
    refused(tdc_dict_unflatten_keys(dict, "_", &out, &err), TDC_ERR_LAYOUT, "collide");
    refused(tdc_dict_flatten_keys(dict, "", &out, &err), TDC_ERR_ARGUMENT, "empty");
    char wide[2000] = {0};
    memset(wide, '-', sizeof wide - 1);
    refused(tdc_dict_flatten_keys(dict, wide, &out, &err), TDC_ERR_ARGUMENT, "longer than");
    tdc_dict_remove(dict, "g");
    gives_keys(tdc_dict_unflatten_keys(dict, "_", &out, &err), "x g.y");
}

TEST(rename_moves_and_overwrites)
{
    char wide[TDC_MAX_KEY_BYTES] = {0};
    memset(wide, 'k', sizeof wide - 1);
    refused(tdc_dict_rename(dict, "g", wide, &err), TDC_ERR_ARGUMENT, "would pass 1024 bytes");
    refused(tdc_dict_rename(dict, "x", "g.x", &err), TDC_ERR_LAYOUT, "batch size [2, 3, 2]");
    refused(tdc_dict_rename(dict, "g", "g.h", &err), TDC_ERR_LAYOUT, "inside itself");
    refused(tdc_dict_rename(dict, "z", "x", &err), TDC_ERR_LAYOUT, "no key \"z\"");
    ok(tdc_dict_rename(dict, "g", "g", &err));
    ok(tdc_dict_rename(dict, "g", "a.b", &err));
    assert_keys(dict, "x a.b.y");
    ok(tdc_dict_rename(tdc_dict_group(dict, "a.b"), "y", "z", &err));
    assert_keys(dict, "x a.b.z");
    ok(tdc_dict_rename(dict, "a.b.z", "a", &err));
    assert_keys(dict, "x a");
    ok(tdc_dict_rename(dict, "a", "x", &err));
    assert_keys(dict, "x");
    assert_ptr_equal(tdc_dict_get(dict, "x")->data, y);
}

TEST(update_merges_groups_or_changes_nothing)
{
    ok(tdc_dict_create(TDC_SHAPE(2), &out, &err));
    ok(tdc_dict_set(out, "new", wrapped(y, TDC_F32, TDC_SHAPE(2, 3)), &err));
    ok(tdc_dict_set(out, "g.z", wrapped(y, TDC_F32, TDC_SHAPE(2, 3)), &err));
    refused(tdc_dict_update(dict, out, &err), TDC_ERR_LAYOUT, "\"g.z\" has the shape");
    assert_keys(dict, "x g.y");
    ok(tdc_dict_set(out, "g.z", wrapped(y, TDC_F32, TDC_SHAPE(2, 3, 2)), &err));
    gives_keys(tdc_dict_update(dict, out, &err), "new g.z");
    ok(tdc_dict_update(dict, tdc_dict_group(dict, "g"), &err));
    assert_keys(dict, "x g.y g.z new y z");
}

TEST(a_lock_forbids_new_keys_but_not_new_values)
{
    tdc_dict *group = tdc_dict_group(dict, "g");
    tdc_dict_lock(dict, true);
    refused(tdc_dict_set(group, "y", tdc_dict_get(group, "y"), &err), TDC_ERR_ARGUMENT, "locked");
    refused(tdc_dict_rename(dict, "x", "z", &err), TDC_ERR_ARGUMENT, "locked");
    assert_false(tdc_dict_remove(group, "y"));
    ok(tdc_dict_set_in_place(dict, "x", wrapped(y, TDC_F32, TDC_SHAPE(2, 3)), &err));
    assert_int_equal(x[5], 15);
    refused(tdc_dict_set_in_place(dict, "z", tdc_dict_get(dict, "x"), &err), TDC_ERR_LAYOUT,
            "no key");
    tdc_dict_lock(dict, false);
    assert_true(tdc_dict_remove(group, "y"));
}

TEST(update_in_place_writes_through_views_and_ignores_extra_keys)
{
    tdc_dict *first, *last;
    ok(tdc_dict_index(dict, 1, 0, &first, &err));
    ok(tdc_dict_index(dict, 1, 2, &last, &err));
    refused(tdc_dict_update_in_place(first, dict, &err), TDC_ERR_LAYOUT, "\"x\": cannot copy");
    refused(tdc_dict_update_in_place(first, tdc_dict_group(last, "g"), &err), TDC_ERR_LAYOUT,
            "none of");
    ok(tdc_dict_set(last, "extra", tdc_dict_get(last, "x"), &err));
    ok(tdc_dict_update_in_place(first, last, &err));
    assert_rows(dict, "[env: 2, time: 3]", "212545");
    tdc_dict_destroy(first);
    tdc_dict_destroy(last);
    ok(tdc_dict_expand(dict, TDC_SHAPE(2, 2, 3), &out, &err));
    refused(tdc_dict_update_in_place(out, out, &err), TDC_ERR_LAYOUT, "expanded along dim 0");
    tdc_dict_destroy(out);
}

TEST(step_mdp_lifts_next_and_drops_actions_and_rewards)
{
    refused(tdc_dict_step_mdp(dict, &out, &err), TDC_ERR_LAYOUT, "\"next\"");
    const char *keys[] = {"action", "g.action.left", "next.reward", "next.g.reward",
                          "next.x", "actions",       "done"};
    for (size_t i = 0; i < TDC_COUNTOF(keys); i++)
        ok(tdc_dict_set(dict, keys[i], tdc_dict_get(dict, "g.y"), &err));
    bool terminated[6] = {1, 0, 1}, truncated[6] = {0, 1, 1};
    ok(tdc_dict_set(dict, "next.terminated", wrapped(terminated, TDC_BOOL, TDC_SHAPE(2, 3)), &err));
    ok(tdc_dict_set(dict, "next.truncated", wrapped(truncated, TDC_U8, TDC_SHAPE(2, 3)), &err));
    ok(tdc_dict_step_mdp(dict, &out, &err));
    assert_ptr_equal(tdc_dict_get(out, "x")->data, y);
    assert_memory_equal(tdc_tensor_bool(tdc_dict_get(out, "done")), ((bool[6]){1, 1, 1}), 6);
    gives_keys(TDC_OK, "x g.y actions done terminated truncated");
    assert_false(tdc_dict_has(dict, "next.done"));
}

TEST(indices_and_slices_are_views_of_batch_dims)
{
    gives(tdc_dict_index(dict, -1, -2, &out, &err), VIEW, "[env: 2]", "14");
    gives(tdc_dict_slice(dict, 1, 0, INT64_MAX, 2, &out, &err), VIEW, "[env: 2, time: 2]", "0235");
    gives(tdc_dict_slice(dict, 0, -1, 9, INT64_MAX, &out, &err), VIEW, "[env: 1, time: 3]", "345");
    gives(tdc_dict_slice(dict, 1, 2, INT64_MIN, 1, &out, &err), VIEW, "[env: 2, time: 0]", "");
    refused(tdc_dict_index(dict, 2, 0, &out, &err), TDC_ERR_ARGUMENT, "dim 2 is out of range");
    assert_null(out);
    refused(tdc_dict_index(dict, 1, 3, &out, &err), TDC_ERR_ARGUMENT, "index 3 is out of range");
    refused(tdc_dict_slice(dict, 1, 0, 3, 0, &out, &err), TDC_ERR_ARGUMENT, "must be positive");
}

TEST(shapes_change_as_views_where_strides_allow)
{
    tdc_dict *swapped, *padded;
    gives(tdc_dict_reshape(dict, TDC_SHAPE(3, -1), &out, &err), VIEW, "[3, 2]", "012345");
    ok(tdc_dict_permute(dict, TDC_SHAPE(-1, 0), &swapped, &err));
    gives(tdc_dict_squeeze(swapped, 0, &out, &err), VIEW, "[time: 3, env: 2]", "031425");
    gives(tdc_dict_reshape(swapped, TDC_SHAPE(6), &out, &err), COPY, "[6]", "031425");
    gives(tdc_dict_clone(swapped, &out, &err), COPY, "[time: 3, env: 2]", "031425");
    gives(tdc_dict_to(swapped, (tdc_device){0}, &out, &err), VIEW, "[time: 3, env: 2]", "031425");
    ok(tdc_dict_unsqueeze(dict, -1, &padded, &err));
    gives(tdc_dict_squeeze(padded, -1, &out, &err), VIEW, "[env: 2, time: 3]", "012345");
    gives(tdc_dict_expand(padded, TDC_SHAPE(1, -1, 3, 2), &out, &err), VIEW,
          "[1, env: 2, time: 3, 2]", "001122334455");
    refused(tdc_dict_expand(dict, TDC_SHAPE(4, 3), &out, &err), TDC_ERR_LAYOUT, "cannot expand");
    refused(tdc_dict_expand(dict, TDC_SHAPE(INT64_MAX / 8, 2, 3), &out, &err), TDC_ERR_ARGUMENT,
            "overflows");
    refused(tdc_dict_reshape(dict, TDC_SHAPE(4, -1), &out, &err), TDC_ERR_LAYOUT, "to [4, -1]");
    refused(tdc_dict_reshape(dict, TDC_SHAPE(-1, -1), &out, &err), TDC_ERR_LAYOUT,
            "cannot reshape");
    refused(tdc_dict_reshape(dict, TDC_SHAPE(6, 1, 1, 1, 1, 1, 1, 1), &out, &err), TDC_ERR_LAYOUT,
            "more than 8 dims");
    refused(tdc_dict_permute(dict, TDC_SHAPE(1, -1), &out, &err), TDC_ERR_ARGUMENT, "once");
    tdc_dict_destroy(swapped);
    tdc_dict_destroy(padded);
}

TEST(cat_undoes_split_and_stack_undoes_unbind)
{
    tdc_dict *parts[3];
    ok(tdc_dict_split(dict, 1, (int64_t[]){1, 0, 2}, 3, parts, &err));
    const tdc_dict *backwards[] = {parts[2], parts[1], parts[0]};
    gives(tdc_dict_cat(backwards, 3, -1, &out, &err), COPY, "[env: 2, time: 3]", "120453");
    refused(tdc_dict_cat(backwards, 3, 0, &out, &err), TDC_ERR_LAYOUT, "[2, 2] and [2, 0]");
    refused(tdc_dict_stack(backwards, 0, 0, &out, &err), TDC_ERR_ARGUMENT, "no dictionaries");
    for (int i = 0; i < 3; i++) tdc_dict_destroy(parts[i]);
    refused(tdc_dict_split(dict, 1, (int64_t[]){4, -1}, 2, parts, &err), TDC_ERR_ARGUMENT,
            "add up");
    refused(tdc_dict_unbind(dict, 1, 2, parts, &err), TDC_ERR_ARGUMENT, "add up");

    ok(tdc_dict_unbind(dict, 1, 3, parts, &err));
    const tdc_dict *steps[] = {parts[0], parts[1], parts[2]};
    gives(tdc_dict_stack(steps, 3, -1, &out, &err), COPY, "[env: 2, 3]", "012345");
    ok(tdc_dict_set(parts[1], "x", wrapped((double[]){1, 4}, TDC_F64, TDC_SHAPE(2)), &err));
    ok(tdc_dict_stack(steps, 3, 0, &out, &err));
    assert_int_equal(tdc_dict_get(out, "x")->dtype, TDC_F64);
    gives(TDC_OK, COPY, "[3, env: 2]", "031425");
    ok(tdc_dict_set(parts[1], "x", wrapped(x, TDC_I32, TDC_SHAPE(2, 1)), &err));
    refused(tdc_dict_stack(steps, 3, 0, &out, &err), TDC_ERR_LAYOUT, "\"x\": cannot copy");
    tdc_dict_remove(parts[0], "x");
    refused(tdc_dict_stack(steps, 3, 0, &out, &err), TDC_ERR_LAYOUT,
            "not every dictionary has \"x\"");
    for (int i = 0; i < 3; i++) tdc_dict_destroy(parts[i]);
}

TEST(index_lists_and_gathers_copy)
{
    tdc_dict *swapped;
    ok(tdc_dict_permute(dict, TDC_SHAPE(1, 0), &swapped, &err));
    gives(tdc_dict_take(swapped, 0, INDICES(TDC_SHAPE(2), 2, 0), &out, &err), COPY,
          "[time: 2, env: 2]", "2503");
    gives(tdc_dict_gather(swapped, 0, INDICES(TDC_SHAPE(1, 2), 2, 1), &out, &err), COPY,
          "[time: 1, env: 2]", "24");
    tdc_dict_destroy(swapped);
    gives(tdc_dict_take(dict, 1, INDICES(TDC_SHAPE(3), -1, 0, 0), &out, &err), COPY,
          "[env: 2, time: 3]", "200533");
    gives(tdc_dict_take(dict, 0, INDICES(TDC_SHAPE(0), 0), &out, &err), COPY, "[env: 0, time: 3]",
          "");
    refused(tdc_dict_take(dict, 0, INDICES(TDC_SHAPE(1), 2), &out, &err), TDC_ERR_ARGUMENT,
            "index 2");
    refused(tdc_dict_take(dict, 0, MASK(TDC_SHAPE(1), 1), &out, &err), TDC_ERR_ARGUMENT,
            "not bool[1]");
    refused(tdc_dict_gather(dict, 1, INDICES(TDC_SHAPE(3, 1), 0, 0, 0), &out, &err), TDC_ERR_LAYOUT,
            "exceed");
}

TEST(masks_broadcast_to_the_right)
{
    gives(tdc_dict_masked_select(dict, MASK(TDC_SHAPE(2, 1), 0, 1), &out, &err), COPY,
          "[env: 1, time: 3]", "345");
    gives(tdc_dict_masked_select(dict, MASK(TDC_SHAPE(2, 3), 1, 0, 1, 0, 1, 0), &out, &err), COPY,
          "[3]", "024");
    refused(tdc_dict_masked_select(dict, MASK(TDC_SHAPE(3), 1, 0, 1), &out, &err), TDC_ERR_LAYOUT,
            "does not fit");

    tdc_dict *other;
    ok(tdc_dict_take(dict, 1, INDICES(TDC_SHAPE(3), 2, 1, 0), &other, &err));
    gives(tdc_dict_where(dict, MASK(TDC_SHAPE(2), 0, 1), other, &out, &err), COPY,
          "[env: 2, time: 3]", "210345");
    ok(tdc_dict_index(other, 0, 1, &out, &err));
    refused(tdc_dict_masked_assign(dict, MASK(TDC_SHAPE(2), 1, 0), out, &err), TDC_ERR_LAYOUT,
            "[3] into the shape [1, 3]");
    ok(tdc_dict_masked_assign(dict, MASK(TDC_SHAPE(2, 3), 1, 1, 0, 0, 0, 1), out, &err));
    assert_rows(dict, "[env: 2, time: 3]", "542343");
    tdc_dict_destroy(out);
    tdc_dict_destroy(other);

    x[1] = 0;
    ok(tdc_dict_masked_fill(dict, tdc_dict_get(dict, "x"), 0.5, &err));
    assert_memory_equal(x, (int32_t[6]){0}, sizeof x);
    assert_memory_equal(y, ((float[]){0.5F, 0.5F, 18, 19, 0.5F}), 5 * sizeof *y);
}

TEST(select_tells_groups_from_names_that_start_alike)
{
    const char *more[] = {"g-", "g-a.b", "ga", "h.a", "h.b.c", "h.b.d", "h.c"};
    for (size_t i = 0; i < TDC_COUNTOF(more); i++)
        ok(tdc_dict_zeros(dict, more[i], TDC_U8, TDC_SHAPE(2, 3, 2), (tdc_device){0}, &err));
    gives_keys(tdc_dict_select(dict, KEYS("h.b.c", "g-", "h", "h.a", "h"), &out, &err),
               "g- h.a h.b.c h.b.d h.c");
    gives_keys(tdc_dict_select(dict, KEYS("ga", "h.b.d", "g-a", "g"), &out, &err),
               "g.y g-a.b ga h.b.d");
    gives_keys(tdc_dict_select(dict, NULL, 0, &out, &err), "");
}

TEST(rows_of_every_size_are_copied_exactly)
{
    enum { ROWS = 4, STRIDE = 40 };
    for (int width = 1; width < STRIDE; width++) {
        uint8_t bytes[ROWS][STRIDE];
        for (int i = 0; i < ROWS * STRIDE; i++) bytes[i / STRIDE][i % STRIDE] = (uint8_t)i;
        tdc_dict *rows;
        ok(tdc_dict_create(TDC_SHAPE(ROWS), &rows, &err));
        ok(tdc_dict_wrap(rows, "x",
                         &(tdc_memory){bytes, TDC_U8, TDC_SHAPE(ROWS, width), TDC_SHAPE(STRIDE, 1)},
                         &err));
        ok(tdc_dict_take(rows, 0, INDICES(TDC_SHAPE(2), 3, 1), &out, &err));
        const uint8_t *taken = tdc_dict_get(out, "x")->data;
        assert_memory_equal(taken, bytes[3], (size_t)width);
        assert_memory_equal(taken + width, bytes[1], (size_t)width);
        ok(tdc_dict_masked_fill(rows, MASK(TDC_SHAPE(ROWS), 0, 1, 0, 1), 255, &err));
        for (int i = 0; i < ROWS * STRIDE; i++)
            assert_int_equal(bytes[i / STRIDE][i % STRIDE],
                             i / STRIDE % 2 && i % STRIDE < width ? 255 : i);
        tdc_dict_destroy(out);
        tdc_dict_destroy(rows);
    }
}

TEST(views_need_no_device_but_chosen_rows_do)
{
    ok(tdc_dict_wrap(dict, "far",
                     &(tdc_memory){y, TDC_F32, TDC_SHAPE(2, 3), .device = {TDC_CUDA, 1000}}, &err));
    ok(tdc_dict_index(dict, 0, 1, &out, &err));
    assert_true(tdc_tensor_is_cuda(tdc_dict_get(out, "far")));
    assert_ptr_equal(tdc_dict_get(out, "far")->data, y + 3);
    tdc_dict_destroy(out);
    refused(tdc_dict_take(dict, 0, INDICES(TDC_SHAPE(1), 0), &out, &err), TDC_ERR_DEVICE, "CUDA");
    refused(tdc_dict_masked_fill(dict, MASK(TDC_SHAPE(2), 1, 1), 9, &err), TDC_ERR_DEVICE,
            "\"far\": ");
    assert_int_equal(x[0], 0);
}

static tdc_status use_everything(tdc_dict **made)
{
    TDC_TRY(build());
    TDC_TRY(tdc_dict_unbind(dict, 0, 2, made, &err));
    TDC_TRY(tdc_dict_stack((const tdc_dict *[]){made[0], made[1]}, 2, 0, &made[2], &err));
    TDC_TRY(tdc_dict_take(made[2], 1, INDICES(TDC_SHAPE(3), 2, 1, 0), &made[3], &err));
    TDC_TRY(tdc_dict_where(dict, INDICES(TDC_SHAPE(2), 0, 1), made[3], &made[4], &err));
    TDC_TRY(tdc_dict_masked_select(dict, MASK(TDC_SHAPE(2), 0, 1), &made[5], &err));
    TDC_TRY(tdc_dict_masked_assign(dict, MASK(TDC_SHAPE(2), 1, 0), made[5], &err));
    TDC_TRY(tdc_dict_rename(made[4], "x", "next.terminated", &err));
    TDC_TRY(tdc_dict_step_mdp(made[4], &made[6], &err));
    TDC_TRY(tdc_dict_flatten_keys(made[6], "/", &made[7], &err));
    TDC_TRY(tdc_dict_select(dict, KEYS("g"), &made[9], &err));
    TDC_TRY(tdc_dict_masked_fill(dict, MASK(TDC_SHAPE(2), 1, 0), 1, &err));
    return tdc_dict_clone(made[7], &made[8], &err);
}

static tdc_status scenario(void)
{
    tdc_dict *made[10] = {0};
    tear_down(NULL);
    tdc_status status = use_everything(made);
    for (size_t i = 0; i < TDC_COUNTOF(made); i++) tdc_dict_destroy(made[i]);
    return status;
}

TEST(any_allocation_may_fail)
{
    check_allocation_failures(scenario);
}

RUN_TESTS(CASE(describe_shows_groups_names_and_first_values),
          CASE(levels_iterate_and_dims_have_distinct_names),
          CASE(select_exclude_and_flatten_share_leaves), CASE(rename_moves_and_overwrites),
          CASE(select_tells_groups_from_names_that_start_alike),
          CASE(rows_of_every_size_are_copied_exactly),
          CASE(update_merges_groups_or_changes_nothing),
          CASE(a_lock_forbids_new_keys_but_not_new_values),
          CASE(update_in_place_writes_through_views_and_ignores_extra_keys),
          CASE(step_mdp_lifts_next_and_drops_actions_and_rewards),
          CASE(indices_and_slices_are_views_of_batch_dims),
          CASE(shapes_change_as_views_where_strides_allow),
          CASE(cat_undoes_split_and_stack_undoes_unbind), CASE(index_lists_and_gathers_copy),
          CASE(masks_broadcast_to_the_right), CASE(views_need_no_device_but_chosen_rows_do),
          CASE(any_allocation_may_fail))
