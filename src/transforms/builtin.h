/* What the built-in transforms share. */
#ifndef TDC_TRANSFORMS_BUILTIN_H
#define TDC_TRANSFORMS_BUILTIN_H

#include <math.h>
#include <string.h>

#include "tdchain/drive.h"

#define TDC_BAD_CONFIG(err, ...) TDC_FAIL(err, TDC_ERR_CONFIG, __VA_ARGS__)

/* For an argument that counts frames, steps or pixels. */
static inline tdc_status tdc_check_count(const char *name, int64_t count, int least, tdc_error *err)
{
    if (count >= least && count <= TDC_MAX_COUNT) return TDC_OK;
    return TDC_BAD_CONFIG(err, "%s must be at least %d and at most %d, not %lld", name, least,
                          TDC_MAX_COUNT, (long long)count);
}

/* A row for the argument with which TorchRL names the reset mask. */
#define TDC_RESET_KEY_HELP "TorchRL's name for the reset mask; only \"_reset\" is accepted."

static inline tdc_status tdc_check_reset_key(const char *key, tdc_error *err)
{
    if (!key || strcmp(key, "_reset") == 0) return TDC_OK;
    return TDC_BAD_CONFIG(
        err, "envs restart as a whole, so the reset key is \"_reset\", not \"%s\"", key);
}

/* The dtype of arithmetic on `x` as PyTorch gives it: a float stays, and the rest are float32. */
static inline tdc_dtype tdc_float_dtype(tdc_value x)
{
    return tdc_dtype_is_float(tdc_value_dtype(x)) ? tdc_value_dtype(x) : TDC_F32;
}

/* `x` as the float in which that arithmetic is done. */
static inline tdc_value tdc_as_float(tdc_value x)
{
    return tdc_cast(x, tdc_value_dtype(x) == TDC_F64 ? TDC_F64 : TDC_F32);
}

/* A weak number in the graph of `x`. */
static inline tdc_value tdc_like(tdc_value x, double number)
{
    return tdc_number(tdc_value_graph(x), number);
}

/* The constant `x` in the dtype and shape of `like`. */
static inline tdc_value tdc_fitted(tdc_value x, tdc_value like)
{
    return tdc_broadcast(tdc_cast(x, tdc_value_dtype(like)), tdc_value_shape(like));
}

/* Whether all of `array`, which may have been left out, is finite as float32. */
static inline bool tdc_is_finite_array(const tdc_array *array)
{
    for (int64_t i = 0; array->values && i < tdc_shape_numel(&array->shape); i++)
        if (!isfinite((float)array->values[i])) return false;
    return true;
}

/* Whether the graph goes forward over stored steps. */
static inline bool tdc_reads_stored(const tdc_graph *graph)
{
    return tdc_graph_is_offline(graph) && !tdc_graph_is_inverse(graph);
}

static inline const char *tdc_last_part(const char *key)
{
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

/* `key` with `prefix` in front of its last part. */
static inline const char *tdc_prefixed_key(tdc_graph *graph, const char *prefix, const char *key)
{
    const char *name = tdc_graph_text(graph, "%s%s", prefix, tdc_last_part(key));
    return tdc_graph_sibling(graph, key, name);
}

/* The sum of `x` over the episode's steps so far, kept in `state`. */
static inline tdc_value tdc_episode_total(tdc_value x, const tdc_state_options *state)
{
    if (!x) return NULL;
    tdc_value total = tdc_state(tdc_value_graph(x), state);
    tdc_value restarting = tdc_graph_restarting(tdc_value_graph(x));
    return tdc_state_update(total, tdc_where(restarting, tdc_like(x, 0), tdc_add(total, x)));
}

static inline bool tdc_has_role(const tdc_entry *entry, const void *role)
{
    return entry->role == *(const tdc_role *)role;
}

static inline bool tdc_is_done(const tdc_entry *entry, const void *context)
{
    (void)context;
    return entry->role == TDC_FLAG && strcmp(tdc_last_part(entry->key), "done") == 0;
}

/* Set the flag `key`, which need not exist yet, where `when` holds. */
static inline tdc_value tdc_raise_flag(tdc_graph *graph, const char *key, tdc_value when,
                                       bool create)
{
    tdc_value flag = tdc_graph_find(graph, key).value;
    if (!flag && !create) return NULL;
    /* A done that was dropped still ends episodes, so the new one must not hide it. */
    if (!flag && strcmp(key, "done") == 0 && !tdc_graph_is_offline(graph))
        flag = tdc_align(tdc_graph_ended(graph), when);
    flag = flag ? tdc_or(flag, tdc_align(when, flag)) : when;
    tdc_graph_put(graph, key, flag, TDC_FLAG);
    return flag;
}

/* `keys` if they were given, and otherwise every key of `role`. */
static inline tdc_keys tdc_keys_or_all(tdc_graph *graph, const tdc_keys *keys, tdc_role role)
{
    return keys->given ? *keys : tdc_graph_keys(graph, tdc_has_role, &role);
}

#endif
