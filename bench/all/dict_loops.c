/* A loop for each operation on dictionaries. Each includes destroying what the operation made. */
#include <stdlib.h>

#include "loops.h"

/* dictionary.py fills this in. Batch sizes are [envs, steps]. */
typedef struct operands {
    tdc_dict *dict, *twin;   /* Laid out alike. */
    tdc_dict *chosen;        /* As many rows as the mask has set. */
    tdc_dict *choices;       /* "mask", "list" and "places" */
    const char *const *keys; /* Every other one. */
    size_t num_keys;
} operands;

enum { JOINED = 8 };

#define CHOICE(name) tdc_dict_get(o->choices, name)
#define ENVS (tdc_dict_batch_size(o->dict)->dims[0])

/* `call` may make the dictionary `out`. */
#define LOOP(name, call)                                                                           \
    EXPORTED(tdc_status dict_##name(const operands *o, int64_t calls, tdc_error *err))             \
    {                                                                                              \
        while (calls--) {                                                                          \
            tdc_dict *out = NULL;                                                                  \
            tdc_status status = (call);                                                            \
            if (out) tdc_dict_destroy(out);                                                        \
            TDC_TRY(status);                                                                       \
        }                                                                                          \
        return TDC_OK;                                                                             \
    }

static tdc_status build(const operands *o, tdc_dict **out, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(o->dict, &flat, err));
    TDC_TRY(tdc_dict_create(*tdc_dict_batch_size(o->dict), out, err));
    for (const tdc_leaf *leaf = flat->leaves; leaf < flat->leaves + flat->count; leaf++)
        TDC_TRY(tdc_dict_set(*out, leaf->key, leaf->tensor, err));
    return TDC_OK;
}

static tdc_status get(const operands *o, tdc_error *err)
{
    return tdc_dict_get(o->dict, *o->keys) ? TDC_OK : TDC_FAIL(err, TDC_ERR_LAYOUT, "no key");
}

static tdc_status set_and_remove(const operands *o, tdc_error *err)
{
    TDC_TRY(tdc_dict_set(o->dict, "next.extra", CHOICE("places"), err));
    return tdc_dict_remove(o->dict, "next.extra") ? TDC_OK : TDC_ERR_LAYOUT;
}

static tdc_status rename_and_back(const operands *o, tdc_error *err)
{
    TDC_TRY(tdc_dict_rename(o->dict, *o->keys, "moved", err));
    return tdc_dict_rename(o->dict, "moved", *o->keys, err);
}

static tdc_status list_after_edit(const operands *o, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(set_and_remove(o, err));
    return tdc_dict_flat(o->dict, &flat, err);
}

static tdc_status describe(const operands *o, tdc_error *err)
{
    char *text;
    TDC_TRY(tdc_dict_describe(o->dict, &text, err));
    free(text);
    return TDC_OK;
}

static tdc_status split(const operands *o, tdc_dict **out, tdc_error *err)
{
    tdc_dict *parts[2];
    TDC_TRY(tdc_dict_split(o->dict, 0, (int64_t[]){ENVS / 2, ENVS - ENVS / 2}, 2, parts, err));
    tdc_dict_destroy(parts[0]);
    *out = parts[1];
    return TDC_OK;
}

static tdc_status join(const operands *o, bool stacks, int dim, tdc_dict **out, tdc_error *err)
{
    const tdc_dict *parts[JOINED];
    for (int i = 0; i < JOINED; i++) parts[i] = i % 2 ? o->twin : o->dict;
    return (stacks ? tdc_dict_stack : tdc_dict_cat)(parts, JOINED, dim, out, err);
}

static tdc_status trajectory_lengths(const operands *o, tdc_error *err)
{
    tdc_tensor lengths;
    TDC_TRY(tdc_dict_trajectory_lengths(o->dict, NULL, &lengths, err));
    tdc_tensor_release(&lengths);
    return TDC_OK;
}

static tdc_status unique_consecutive(const operands *o, tdc_error *err)
{
    tdc_tensor values, counts;
    TDC_TRY(tdc_tensor_unique_consecutive(tdc_dict_get(o->dict, "next.done"), TDC_FLAT, &values,
                                          NULL, &counts, err));
    tdc_tensor_release(&values);
    tdc_tensor_release(&counts);
    return TDC_OK;
}

/* clang-format off */
LOOP(build, build(o, &out, err))
LOOP(get, get(o, err))
LOOP(set_and_remove, set_and_remove(o, err))
LOOP(rename_and_back, rename_and_back(o, err))
LOOP(list_after_edit, list_after_edit(o, err))
LOOP(describe, describe(o, err))
LOOP(share, tdc_dict_share(o->dict, &out, err))
LOOP(select, tdc_dict_select(o->dict, o->keys, o->num_keys, &out, err))
LOOP(exclude, tdc_dict_exclude(o->dict, o->keys, o->num_keys, &out, err))
LOOP(update, tdc_dict_update(o->dict, o->twin, err))
LOOP(flatten_keys, tdc_dict_flatten_keys(o->dict, "/", &out, err))
LOOP(unflatten_keys, tdc_dict_unflatten_keys(o->dict, "_", &out, err))
LOOP(step_mdp, tdc_dict_step_mdp(o->dict, &out, err))
LOOP(index, tdc_dict_index(o->dict, 0, -1, &out, err))
LOOP(slice, tdc_dict_slice(o->dict, 0, 0, ENVS, 2, &out, err))
LOOP(reshape, tdc_dict_reshape(o->dict, TDC_SHAPE(-1), &out, err))
LOOP(permute, tdc_dict_permute(o->dict, TDC_SHAPE(1, 0), &out, err))
LOOP(squeeze, tdc_dict_squeeze(o->dict, 1, &out, err))
LOOP(unsqueeze, tdc_dict_unsqueeze(o->dict, 0, &out, err))
LOOP(expand, tdc_dict_expand(o->dict, TDC_SHAPE(-1, 5), &out, err))
LOOP(split, split(o, &out, err))
LOOP(unbind, tdc_dict_unbind(o->dict, 1, 1, &out, err))
LOOP(to, tdc_dict_to(o->dict, (tdc_device){0}, &out, err))
LOOP(clone, tdc_dict_clone(o->dict, &out, err))
LOOP(set_in_place, tdc_dict_set_in_place(o->dict, *o->keys, tdc_dict_get(o->twin, *o->keys), err))
LOOP(update_in_place, tdc_dict_update_in_place(o->dict, o->twin, err))
LOOP(cat, join(o, false, 0, &out, err))
LOOP(stack, join(o, true, 0, &out, err))
LOOP(stack_last, join(o, true, -1, &out, err))
LOOP(take, tdc_dict_take(o->dict, 0, CHOICE("list"), &out, err))
LOOP(gather, tdc_dict_gather(o->dict, 0, CHOICE("places"), &out, err))
LOOP(masked_select, tdc_dict_masked_select(o->dict, CHOICE("mask"), &out, err))
LOOP(masked_assign, tdc_dict_masked_assign(o->dict, CHOICE("mask"), o->chosen, err))
LOOP(masked_fill, tdc_dict_masked_fill(o->dict, CHOICE("mask"), 1, err))
LOOP(where, tdc_dict_where(o->dict, CHOICE("mask"), o->twin, &out, err))
LOOP(split_trajectories, tdc_dict_split_trajectories(o->dict, NULL, &out, err))
LOOP(trajectory_lengths, trajectory_lengths(o, err))
LOOP(unique_consecutive, unique_consecutive(o, err))
/* clang-format on */
