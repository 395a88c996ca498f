#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../measure/contrast.h"
#include "../measure/print.h"
#include "../progress.h"

enum { ATOL, RTOL, KEYS, JSON };

typedef struct comparison {
    const char *key;
    const tdc_tensor *sides[2]; /* NULL on a side that lacks the key. */
    const char *mismatch;       /* "missing", "shape", "dtype" or NULL. */
    differences found;
} comparison;

typedef struct diff {
    source sides[2];
    contrast contrast;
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
    for (size_t i = 0; i < chosen->count; i++)
        if (after_group(key, chosen->items[i])) return true;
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
    tdc_shape a = without_time(&d->sides[0], &c->sides[0]->shape);
    tdc_shape b = without_time(&d->sides[1], &c->sides[1]->shape);
    if (!tdc_shape_equal(&a, &b)) return "shape";
    return c->sides[0]->dtype != c->sides[1]->dtype && d->contrast.atol + d->contrast.rtol == 0
               ? "dtype"
               : NULL;
}

static tdc_status pair_keys(diff *d, const cli_value *chosen, tdc_error *err)
{
    const tdc_dict *a = d->sides[0].keys, *b = d->sides[1].keys;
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

static tdc_status compare_window(diff *d, int64_t first, int64_t count, tdc_error *err)
{
    const tdc_dict *a, *b;
    TDC_TRY(source_read(&d->sides[0], first, count, &a, err));
    TDC_TRY(source_read(&d->sides[1], first, count, &b, err));
    for (comparison *c = d->keys; c < d->keys + d->num_keys; c++) {
        if (c->mismatch) continue;
        tdc_tensor moved;
        TDC_TRY(view_moved(tdc_dict_get(b, c->key), d->sides[1].time_dim, d->sides[0].time_dim,
                           &moved, err));
        TDC_TRY(contrast_add(&d->contrast, tdc_dict_get(a, c->key), &moved, first, &c->found, err));
    }
    return TDC_OK;
}

/* A rename need only find its key in one of the files. */
static tdc_status open_sides(diff *d, const cli_call *call, tdc_error *err)
{
    bool renamed[CLI_MAX_ITEMS] = {0};
    source_options options = call->input;
    options.renamed = renamed;
    for (int side = 0; side < 2; side++)
        TDC_TRY(source_open(&d->sides[side], call->operands[side], &options, err));
    TDC_TRY(source_check_renames(&options, err));
    if (d->sides[0].time_dim == NO_TIME && d->sides[1].time_dim == NO_TIME) return TDC_OK;
    TDC_TRY(source_require_time(&d->sides[0], err));
    return source_require_time(&d->sides[1], err);
}

static tdc_status compare(diff *d, const cli_call *call, tdc_error *err)
{
    TDC_TRY(read_tolerance("atol", call->values[ATOL].text, &d->contrast.atol, err));
    TDC_TRY(read_tolerance("rtol", call->values[RTOL].text, &d->contrast.rtol, err));
    TDC_TRY(open_sides(d, call, err));
    TDC_TRY(pair_keys(d, &call->values[KEYS], err));
    const source *a = &d->sides[0], *b = &d->sides[1];
    d->contrast.batch_rank = a->batch_size.rank;
    d->contrast.time_dim = a->time_dim;
    int64_t steps = a->steps < b->steps ? a->steps : b->steps;
    d->bar = progress_start(steps);
    for (int64_t first = 0, count; first < steps; first += count) {
        count = source_window(a, first);
        if (count > source_window(b, first)) count = source_window(b, first);
        TDC_TRY(compare_window(d, first, count, err));
        progress_show(&d->bar, first + count);
    }
    for (const comparison *c = d->keys; c < d->keys + d->num_keys; c++)
        if (c->found.count && (!d->first || c->found.step < d->first->found.step)) d->first = c;
    return TDC_OK;
}

/* ---- The result ---- */

static bool are_equal(const diff *d)
{
    for (const comparison *c = d->keys; c < d->keys + d->num_keys; c++)
        if (c->mismatch) return false;
    return !d->first && d->sides[0].steps == d->sides[1].steps;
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
    const source *a = &d->sides[0], *b = &d->sides[1];
    const comparison *c = d->first;
    if (c)
        printf("first difference: %s%s at step %" PRId64 ", env %" PRId64 ": %s in A, %s in B\n",
               cli_printable(c->key).text,
               c->found.index.rank ? tdc_shape_label(&c->found.index).text : "", c->found.step,
               c->found.env, label_exact(c->found.values[0], c->sides[0]->dtype).text,
               label_exact(c->found.values[1], c->sides[1]->dtype).text);
    if (a->steps != b->steps)
        printf("steps: %" PRId64 " in A, %" PRId64 " in B\n", a->steps, b->steps);
    for (c = d->keys; c < d->keys + d->num_keys; c++)
        if (c->mismatch)
            printf("  %s: %s in A, %s in B\n", cli_printable(c->key).text,
                   layout_of(c->sides[0]).text, layout_of(c->sides[1]).text);
        else if (c->found.count)
            printf("  %s: %" PRId64 " different, by up to %s, from step %" PRId64 "\n",
                   cli_printable(c->key).text, c->found.count,
                   label_brief((double)c->found.largest).text, c->found.step);
}

static json_t *json_of_comparison(const comparison *c)
{
    if (c->mismatch)
        return json_pack("{ss ss ss ss}", "key", c->key, "differs", c->mismatch, "a",
                         layout_of(c->sides[0]).text, "b", layout_of(c->sides[1]).text);
    return json_pack(
        "{ss ss sI sI so so so sI so}", "key", c->key, "differs", "values", "step",
        (json_int_t)c->found.step, "env", (json_int_t)c->found.env, "index",
        json_of_shape(&c->found.index), "a", json_of_number(c->found.values[0], c->sides[0]->dtype),
        "b", json_of_number(c->found.values[1], c->sides[1]->dtype), "count",
        (json_int_t)c->found.count, "largest", json_of_number((double)c->found.largest, TDC_F64));
}

static json_t *json_of_diff(const diff *d)
{
    json_t *keys = json_array();
    for (const comparison *c = d->keys; c < d->keys + d->num_keys; c++)
        if (c->mismatch || c->found.count) keys = json_appended(keys, json_of_comparison(c));
    return json_pack("{sb s[II] so so}", "equal", are_equal(d), "steps",
                     (json_int_t)d->sides[0].steps, (json_int_t)d->sides[1].steps, "first",
                     d->first ? json_of_comparison(d->first) : json_null(), "keys", keys);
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
    contrast_free(&d.contrast);
    for (int side = 0; side < 2; side++) source_close(&d.sides[side]);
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
