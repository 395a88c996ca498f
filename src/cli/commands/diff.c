#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../measure/print.h"
#include "../measure/stepper.h"
#include "../progress.h"

enum { ATOL, RTOL, KEYS, JSON };

typedef struct comparison {
    const char *key;
    const tdc_tensor *sides[2]; /* NULL on a side that lacks the key. */
    const char *mismatch;       /* "missing", "shape", "dtype" or NULL. */
    int64_t count;              /* Of the elements that differ. */
    long double largest;
    int64_t step, env; /* Of the first of those. */
    tdc_shape index;
    long double values[2];
} comparison;

typedef struct diff {
    stepper sides[2];
    numbers values[2];
    double atol, rtol;
    comparison *keys;
    size_t num_keys;
    const comparison *first; /* The key whose values differ first. */
    progress bar;
} diff;

/* ---- Pairing the keys ---- */

static tdc_status read_tolerance(const char *name, const char *text, double *out, tdc_error *err)
{
    if (!text) return TDC_OK;
    char *end;
    *out = strtod(text, &end);
    if (!*end && *out >= 0 && isfinite(*out)) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--%s takes a number that is not negative, not \"%s\"",
                    name, text);
}

static bool is_chosen(const cli_value *chosen, const char *key)
{
    for (size_t i = 0; i < chosen->count; i++) {
        size_t length = strlen(chosen->items[i]);
        if (!strncmp(key, chosen->items[i], length) && (!key[length] || key[length] == '.'))
            return true;
    }
    return !chosen->count;
}

/* The shape of one step, so that files with time in different places can be equal. */
static tdc_shape without_time(const source *in, const tdc_shape *shape)
{
    tdc_shape rest = {0};
    for (int d = 0; d < shape->rank; d++)
        if (d != in->time_dim) rest.dims[rest.rank++] = shape->dims[d];
    return rest;
}

static const char *mismatch_of(const diff *d, const comparison *c)
{
    if (!c->sides[0] || !c->sides[1]) return "missing";
    tdc_shape a = without_time(&d->sides[0].input, &c->sides[0]->shape);
    tdc_shape b = without_time(&d->sides[1].input, &c->sides[1]->shape);
    if (!tdc_shape_equal(&a, &b)) return "shape";
    return c->sides[0]->dtype != c->sides[1]->dtype && d->atol + d->rtol == 0 ? "dtype" : NULL;
}

static tdc_status pair_keys(diff *d, const cli_value *chosen, tdc_error *err)
{
    const tdc_dict *a = d->sides[0].input.keys, *b = d->sides[1].input.keys;
    const tdc_tensor *found;
    for (const char *const *key = chosen->items; key < chosen->items + chosen->count; key++)
        if (!tdc_dict_has(a, *key) && !tdc_dict_has(b, *key))
            return about("--keys", tdc_dict_require(a, *key, &found, err), err);
    const tdc_flat *flats[2];
    TDC_TRY(tdc_dict_flat(a, &flats[0], err));
    TDC_TRY(tdc_dict_flat(b, &flats[1], err));
    d->keys = calloc(flats[0]->count + flats[1]->count + 1, sizeof *d->keys);
    if (!d->keys) return NO_MEMORY(err);
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < flats[side]->count; i++) {
            const char *key = flats[side]->sorted[i].key;
            comparison c = {key, {tdc_dict_get(a, key), tdc_dict_get(b, key)}};
            c.mismatch = mismatch_of(d, &c);
            if (is_chosen(chosen, key) && !(side && c.sides[0])) d->keys[d->num_keys++] = c;
        }
    return TDC_OK;
}

/* ---- Comparing the values ---- */

static bool are_close(const diff *d, long double a, long double b)
{
    if (a == b || (isnan(a) && isnan(b))) return true;
    return isfinite(a) && isfinite(b) && fabsl(a - b) <= d->atol + d->rtol * fabsl(b);
}

static void note_first(diff *d, comparison *c, int64_t step, int64_t offset)
{
    tdc_shape shape = shape_after(&c->sides[0]->shape, d->sides[0].input.batch_size.rank);
    c->step = step;
    c->env = offset / tdc_shape_numel(&shape);
    c->index = shape_index(&shape, offset);
    for (int side = 0; side < 2; side++) c->values[side] = numbers_exact(&d->values[side], offset);
    if (!d->first) d->first = c;
}

static tdc_status compare_step(diff *d, comparison *c, int64_t step, tdc_error *err)
{
    for (int side = 0; side < 2; side++)
        TDC_TRY(stepper_read(&d->sides[side], c->key, step, &d->values[side], err));
    const numbers *a = &d->values[0], *b = &d->values[1];
    if (!a->count ||
        (a->dtype == b->dtype && memcmp(a->data, b->data, (size_t)a->count * sizeof(double)) == 0))
        return TDC_OK;
    for (int64_t i = 0; i < a->count; i++) {
        long double x = numbers_exact(a, i), y = numbers_exact(b, i);
        if (are_close(d, x, y)) continue;
        if (!c->count++) note_first(d, c, step, i);
        c->largest = fmaxl(c->largest, isnan(x - y) ? INFINITY : fabsl(x - y));
    }
    return TDC_OK;
}

static tdc_status compare(diff *d, const cli_call *call, tdc_error *err)
{
    TDC_TRY(read_tolerance("atol", call->values[ATOL].text, &d->atol, err));
    TDC_TRY(read_tolerance("rtol", call->values[RTOL].text, &d->rtol, err));
    source *a = &d->sides[0].input, *b = &d->sides[1].input;
    TDC_TRY(source_open(a, call->operands[0], &call->input, err));
    TDC_TRY(source_open(b, call->operands[1], &call->input, err));
    if (a->time_dim != NO_TIME || b->time_dim != NO_TIME) {
        TDC_TRY(source_require_time(a, err));
        TDC_TRY(source_require_time(b, err));
    }
    TDC_TRY(pair_keys(d, &call->values[KEYS], err));
    int64_t steps = a->steps < b->steps ? a->steps : b->steps;
    d->bar = progress_start(steps);
    for (int64_t step = 0; step < steps && (a->step_bytes || b->step_bytes); step++) {
        for (comparison *c = d->keys; c < d->keys + d->num_keys; c++)
            if (!c->mismatch) TDC_TRY(compare_step(d, c, step, err));
        progress_show(&d->bar, step + 1);
    }
    return TDC_OK;
}

/* ---- The result ---- */

static bool are_equal(const diff *d)
{
    for (const comparison *c = d->keys; c < d->keys + d->num_keys; c++)
        if (c->mismatch) return false;
    return !d->first && d->sides[0].input.steps == d->sides[1].input.steps;
}

static tdc_label layout_of(const tdc_tensor *tensor)
{
    tdc_label label = {"missing"};
    if (tensor)
        snprintf(label.text, sizeof label.text, "%s %.180s", tdc_dtype_name(tensor->dtype),
                 tdc_shape_label(&tensor->shape).text);
    return label;
}

static void print_differences(const diff *d)
{
    const source *a = &d->sides[0].input, *b = &d->sides[1].input;
    const comparison *c = d->first;
    if (c)
        printf("first difference: %s%s at step %" PRId64 ", env %" PRId64 ": %s in A, %s in B\n",
               c->key, c->index.rank ? tdc_shape_label(&c->index).text : "", c->step, c->env,
               label_exact(c->values[0], c->sides[0]->dtype).text,
               label_exact(c->values[1], c->sides[1]->dtype).text);
    if (a->steps != b->steps)
        printf("steps: %" PRId64 " in A, %" PRId64 " in B\n", a->steps, b->steps);
    for (c = d->keys; c < d->keys + d->num_keys; c++)
        if (c->mismatch)
            printf("  %s: %s in A, %s in B\n", c->key, layout_of(c->sides[0]).text,
                   layout_of(c->sides[1]).text);
        else if (c->count)
            printf("  %s: %" PRId64 " different, by up to %s, from step %" PRId64 "\n", c->key,
                   c->count, label_brief((double)c->largest).text, c->step);
}

static json_t *json_of_comparison(const comparison *c)
{
    if (c->mismatch)
        return json_pack("{ss ss ss ss}", "key", c->key, "differs", c->mismatch, "a",
                         layout_of(c->sides[0]).text, "b", layout_of(c->sides[1]).text);
    return json_pack("{ss ss sI sI so so so sI so}", "key", c->key, "differs", "values", "step",
                     (json_int_t)c->step, "env", (json_int_t)c->env, "index",
                     json_of_shape(&c->index), "a",
                     json_of_number(c->values[0], c->sides[0]->dtype), "b",
                     json_of_number(c->values[1], c->sides[1]->dtype), "count",
                     (json_int_t)c->count, "largest", json_of_number((double)c->largest, TDC_F64));
}

static json_t *json_of_diff(const diff *d)
{
    json_t *keys = json_array();
    for (const comparison *c = d->keys; c < d->keys + d->num_keys; c++)
        if (c->mismatch || c->count) keys = json_appended(keys, json_of_comparison(c));
    return json_pack("{sb s[II] so so}", "equal", are_equal(d), "steps",
                     (json_int_t)d->sides[0].input.steps, (json_int_t)d->sides[1].input.steps,
                     "first", d->first ? json_of_comparison(d->first) : json_null(), "keys", keys);
}

static tdc_status report(const diff *d, const cli_call *call, tdc_error *err)
{
    if (call->values[JSON].text)
        TDC_TRY(print_json(json_of_diff(d), "\n", err));
    else
        print_differences(d);
    if (are_equal(d)) return TDC_OK;
    fflush(stdout);
    return TDC_FAIL(err, TDC_ERR_DATA, "%s and %s differ", call->operands[0], call->operands[1]);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    diff d = {0};
    tdc_status status = compare(&d, call, err);
    progress_end(&d.bar);
    if (status == TDC_OK) status = report(&d, call, err);
    for (int side = 0; side < 2; side++) {
        numbers_free(&d.values[side]);
        source_close(&d.sides[side].input);
    }
    free(d.keys);
    return status;
}

const cli_command diff_command = {
    .name = "diff",
    .summary = "Compare two files, and name the first key, env and step that differ.",
    .details =
        "Values agree if |a - b| <= atol + rtol * |b|, or if both are NaN. Dtypes count only\n"
        "without a tolerance. The exit status is 1 if the files differ.",
    .operands = {"A", "B"},
    .options =
        {
            [ATOL] = {"atol", .value = "X", .help = "Absolute tolerance (default: 0)."},
            [RTOL] = {"rtol", .value = "X", .help = "Relative tolerance (default: 0)."},
            [KEYS] = {"keys", .value = "KEY", .list = true,
                      .help = "Compare only these keys or groups."},
            [JSON] = CLI_JSON,
        },
    .reads_input = true,
    .run = run,
};
