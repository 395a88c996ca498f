/* Drawing values from a spec, and checking values against one. */
#include <inttypes.h>

#include "base/error.h"
#include "kernels/derive.h"
#include "kernels/element.h"
#include "tensordict/dict.h"
#include "tensordict/spec.h"
#include "tensordict/tensor.h"

/* One key's values for a batch, contiguous on the host. */
typedef struct values {
    const tdc_leaf_spec *leaf;
    const tdc_tensor *original;
    tdc_tensor data, mask; /* `mask.data` is NULL where there is none. */
    int64_t envs, numel;
} values;

/* A choice among categories takes one element, or for a one-hot as many as it has categories. */
static int64_t choice_width(const tdc_leaf_spec *leaf)
{
    return leaf->kind == TDC_ONE_HOT ? leaf->n : 1;
}

static int64_t categories_at(const tdc_leaf_spec *leaf, int64_t element)
{
    return leaf->nvec ? leaf->nvec[element] : leaf->n;
}

static tdc_status open_mask(values *v, const tdc_dict *masks, const tdc_shape *batch_size,
                            tdc_error *err)
{
    const tdc_tensor *mask;
    TDC_TRY(tdc_dict_require(masks, v->leaf->mask_key, &mask, err));
    double flags = 0; /* The sum may not fit an integer. */
    for (int64_t i = 0; i < v->numel; i += choice_width(v->leaf))
        flags += (double)categories_at(v->leaf, i);
    if (tdc_shape_starts_with(&mask->shape, batch_size) &&
        (double)mask->numel == (double)v->envs * flags)
        return tdc_tensor_on_host(mask, TDC_BOOL, &v->mask, err);
    return TDC_FAIL(err, TDC_ERR_LAYOUT,
                    "the mask \"%s\" has the shape %s, but \"%s\" needs %.0f flags for each of %s",
                    v->leaf->mask_key, tdc_shape_label(&mask->shape).text, v->leaf->key, flags,
                    tdc_shape_label(batch_size).text);
}

static tdc_status open_values(values *v, const tdc_dict *dict, const tdc_dict *masks,
                              tdc_error *err)
{
    const tdc_leaf_spec *leaf = v->leaf;
    tdc_shape shape;
    TDC_TRY(tdc_dict_require(dict, leaf->key, &v->original, err));
    TDC_TRY(tdc_at_key(tdc_shape_rebatch(&leaf->shape, 0, &dict->batch_size, &shape, err),
                       leaf->key, err));
    if (v->original->dtype != leaf->dtype || !tdc_shape_equal(&v->original->shape, &shape))
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" is %s, but its spec asks for %s", leaf->key,
                        tdc_type_label(v->original->dtype, &v->original->shape).text,
                        tdc_type_label(leaf->dtype, &shape).text);
    v->envs = tdc_shape_numel(&dict->batch_size);
    v->numel = tdc_shape_numel(&leaf->shape);
    if (masks && leaf->mask_key) TDC_TRY(open_mask(v, masks, &dict->batch_size, err));
    return tdc_tensor_on_host(v->original, leaf->dtype, &v->data, err);
}

typedef tdc_status values_job(const values *v, const tdc_draw *draw, tdc_error *err);

static tdc_status each_key(const tdc_spec *spec, const tdc_dict *dict, const tdc_dict *masks,
                           values_job *job, const tdc_draw *draw, tdc_error *err)
{
    tdc_status status = TDC_OK;
    for (size_t i = 0; i < tdc_spec_count(spec) && status == TDC_OK; i++) {
        values v = {tdc_spec_at(spec, i)};
        status = open_values(&v, dict, masks, err);
        if (status == TDC_OK) status = tdc_at_key(job(&v, draw, err), v.leaf->key, err);
        tdc_tensor_release(&v.data);
        tdc_tensor_release(&v.mask);
    }
    return status;
}

/* ---- Sampling ---- */

/* From 0 up to, but not including, 1. */
static double uniform(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

static double exponential(uint64_t bits)
{
    return -log(1 - uniform(bits));
}

/* By Box and Muller. */
static double normal(uint64_t bits)
{
    return sqrt(2 * exponential(bits)) * cos(2 * M_PI * uniform(tdc_derive(bits, 0)));
}

static double draw_real(uint64_t bits, tdc_range range)
{
    if (range.low == range.high) return range.low;
    if (isinf(range.low) && isinf(range.high)) return normal(bits);
    if (isinf(range.high)) return range.low + exponential(bits);
    if (isinf(range.low)) return range.high - exponential(bits);
    /* Weighted, because high - low may overflow. */
    double share = uniform(bits);
    return fmin(fmax(range.low * (1 - share) + range.high * share, range.low), range.high);
}

/* A bound in two's complement. The largest 64-bit values were rounded up on becoming doubles. */
static uint64_t bits_of_bound(double bound, tdc_dtype dtype)
{
    if (dtype != TDC_U64) return (uint64_t)tdc_truncate64(bound);
    return bound < 0x1p64 ? (uint64_t)bound : UINT64_MAX;
}

static void draw_number(const values *v, int64_t at, tdc_range range, uint64_t bits)
{
    tdc_dtype dtype = v->leaf->dtype;
    if (tdc_dtype_is_float(dtype) && v->leaf->kind != TDC_BINARY) {
        tdc_element_write(dtype, v->data.data, at, draw_real(bits, range));
        return;
    }
    uint64_t low = bits_of_bound(range.low, dtype), high = bits_of_bound(range.high, dtype);
    uint64_t element = tdc_cast_bits(dtype, TDC_I64, low + tdc_bits_up_to(bits, high - low));
    memcpy((char *)v->data.data + at * tdc_dtype_size(dtype), &element,
           (size_t)tdc_dtype_size(dtype));
}

/* One of the `n` categories that `allowed`, unless it is NULL, allows; or -1. */
static int64_t draw_category(uint64_t bits, int64_t n, const uint8_t *allowed)
{
    if (!allowed) return (int64_t)tdc_bits_up_to(bits, (uint64_t)n - 1);
    uint64_t count = 0;
    for (int64_t i = 0; i < n; i++) count += allowed[i] != 0;
    uint64_t skip = tdc_bits_up_to(bits, count - 1);
    for (int64_t i = 0; i < n; i++)
        if (allowed[i] && skip-- == 0) return i;
    return -1;
}

static void write_category(const values *v, int64_t at, int64_t category)
{
    if (v->leaf->kind != TDC_ONE_HOT)
        tdc_element_write(v->leaf->dtype, v->data.data, at, (double)category);
    else
        for (int64_t i = 0; i < v->leaf->n; i++)
            tdc_element_write(v->leaf->dtype, v->data.data, at + i, i == category);
}

static tdc_status sample_key(const values *v, const tdc_draw *draw, tdc_error *err)
{
    uint64_t key = tdc_derive(tdc_derive_text(draw->seed, v->leaf->key), draw->step);
    const uint8_t *allowed = v->mask.data;
    for (int64_t env = 0; env < v->envs; env++) {
        uint64_t stream = tdc_derive(key, (uint64_t)draw->first_env + (uint64_t)env);
        for (int64_t i = 0; i < v->numel; i += choice_width(v->leaf)) {
            uint64_t bits = tdc_derive(stream, (uint64_t)i);
            if (!tdc_leaf_spec_chooses(v->leaf)) {
                draw_number(v, env * v->numel + i, tdc_leaf_spec_range(v->leaf, i), bits);
                continue;
            }
            int64_t n = categories_at(v->leaf, i), category = draw_category(bits, n, allowed);
            if (category < 0)
                return TDC_FAIL(err, TDC_ERR_DATA,
                                "env %" PRId64 ", element %" PRId64 ": the mask allows nothing",
                                env, i);
            write_category(v, env * v->numel + i, category);
            if (allowed) allowed += n;
        }
    }
    return v->data.data == v->original->data ? TDC_OK : tdc_tensor_copy(v->original, &v->data, err);
}

tdc_status tdc_spec_sample(const tdc_spec *spec, tdc_dict *dict, const tdc_dict *masks,
                           tdc_draw draw, tdc_error *err)
{
    return each_key(spec, dict, masks, sample_key, &draw, err);
}

/* ---- Checking ---- */

static tdc_status check_number(const tdc_leaf_spec *leaf, int64_t element, double value,
                               tdc_error *err)
{
    tdc_range range = tdc_leaf_spec_range(leaf, element);
    bool whole = leaf->kind != TDC_BOUNDED;
    if (value >= range.low && value <= range.high && (!whole || value == floor(value)))
        return TDC_OK;
    int digits = tdc_dtype_size(leaf->dtype) == 8 ? 17 : 10;
    return TDC_FAIL(err, TDC_ERR_DATA, "%.*g is not a %snumber from %.*g to %.*g", digits, value,
                    whole ? "whole " : "", digits, range.low, digits, range.high);
}

/* Check the number or the one-hot that starts at `*element`, which ends up at any culprit. */
static tdc_status check_choice(const values *v, int64_t env, int64_t *element,
                               const uint8_t *allowed, tdc_error *err)
{
    int64_t first = *element, width = choice_width(v->leaf);
    double sum = 0, category = 0;
    for (; *element < first + width; ++*element) {
        double value = tdc_element_read(v->leaf->dtype, v->data.data, env * v->numel + *element);
        TDC_TRY(check_number(v->leaf, *element, value, err));
        sum += value;
        if (value != 0)
            category = v->leaf->kind == TDC_ONE_HOT ? (double)(*element - first) : value;
    }
    *element = first;
    if (v->leaf->kind == TDC_ONE_HOT && sum != 1)
        return TDC_FAIL(err, TDC_ERR_DATA, "the one-hot has %.0f ones", sum);
    if (allowed && !allowed[(int64_t)category])
        return TDC_FAIL(err, TDC_ERR_DATA, "\"%s\" forbids category %.0f", v->leaf->mask_key,
                        category);
    return TDC_OK;
}

static tdc_status check_key(const values *v, const tdc_draw *unused, tdc_error *err)
{
    (void)unused;
    if (v->leaf->kind == TDC_UNBOUNDED) return TDC_OK;
    const uint8_t *allowed = v->mask.data;
    for (int64_t env = 0; env < v->envs; env++)
        for (int64_t i = 0; i < v->numel; i += choice_width(v->leaf)) {
            if (check_choice(v, env, &i, allowed, err) != TDC_OK) {
                tdc_error_prefix(err, "env %" PRId64 ", element %" PRId64, env, i);
                return TDC_ERR_DATA;
            }
            if (allowed) allowed += categories_at(v->leaf, i);
        }
    return TDC_OK;
}

tdc_status tdc_spec_contains(const tdc_spec *spec, const tdc_dict *dict, const tdc_dict *masks,
                             tdc_error *err)
{
    return each_key(spec, dict, masks, check_key, NULL, err);
}
