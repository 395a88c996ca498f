#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../measure/print.h"
#include "../progress.h"

enum { JSON };

typedef struct inspection {
    source input;
    const tdc_flat *keys;
    summary *summaries; /* In the sorted order of the keys. */
    numbers scratch;
    progress bar;
} inspection;

static tdc_status measure(inspection *p, tdc_error *err)
{
    TDC_TRY(tdc_dict_flat(p->input.keys, &p->keys, err));
    p->summaries = calloc(p->keys->count + 1, sizeof *p->summaries);
    if (!p->summaries) return NO_MEMORY(err);
    p->bar = progress_start(p->input.steps);
    for (int64_t first = 0, count; first < p->input.steps; first += count) {
        const tdc_dict *window;
        count = source_window(&p->input, first);
        TDC_TRY(source_read(&p->input, first, count, &window, err));
        for (size_t i = 0; i < p->keys->count; i++)
            TDC_TRY(summary_add_tensor(
                &p->summaries[i], tdc_dict_get(window, p->keys->sorted[i].key), &p->scratch, err));
        progress_show(&p->bar, first + count);
    }
    return TDC_OK;
}

static json_t *json_of_key(const tdc_tensor *tensor, const summary *s)
{
    json_t *key = json_pack("{ss so}", "dtype", tdc_dtype_name(tensor->dtype), "shape",
                            json_of_shape(&tensor->shape));
    if (json_object_update_new(key, json_of_summary(s)) == 0) return key;
    json_decref(key);
    return NULL;
}

static json_t *json_of_inspection(const inspection *p)
{
    const source *in = &p->input;
    json_t *keys = json_object();
    for (size_t i = 0; i < p->keys->count; i++) {
        const tdc_leaf *leaf = &p->keys->sorted[i];
        if (!json_object_set_new(keys, leaf->key, json_of_key(leaf->tensor, &p->summaries[i])))
            continue;
        json_decref(keys);
        return NULL;
    }
    bool timed = source_require_time(in, NULL) == TDC_OK;
    return json_pack("{so so so so so}", "batch_size", json_of_shape(&in->batch_size), "time_dim",
                     timed ? json_integer(in->time_dim) : json_null(), "steps",
                     timed ? json_integer(in->steps) : json_null(), "envs",
                     timed ? json_integer(in->envs) : json_null(), "keys", keys);
}

/* Print the groups of `key` that the key before it is not in, and then its name in a column. */
static void print_branch(const char *key, const char *before, int width)
{
    const char *name = key;
    int indent = 0;
    for (const char *dot; (dot = strchr(name, '.')); name = dot + 1, indent += 2)
        if (strncmp(key, before, (size_t)(dot + 1 - key)) != 0)
            printf("%*s%.*s\n", indent, "", (int)(dot - name), name);
    printf("%*s%-*s", indent, "", width - indent, name);
}

static void print_tree(const inspection *p)
{
    const source *in = &p->input;
    const tdc_leaf *leaves = p->keys->sorted;
    printf("batch size %s", tdc_shape_label(&in->batch_size).text);
    if (source_require_time(in, NULL) == TDC_OK)
        printf(", steps: %" PRId64 ", envs: %" PRId64, in->steps, in->envs);
    int width = widen(0, "key"), shape_width = widen(0, "shape");
    for (size_t i = 0; i < p->keys->count; i++) {
        width = widen(width, leaves[i].key);
        shape_width = widen(shape_width, tdc_shape_label(&leaves[i].tensor->shape).text);
    }
    printf("\n\n%-*s  %-8s  %-*s %10s %10s %10s %10s %7s %7s\n", width, "key", "dtype", shape_width,
           "shape", "min", "max", "mean", "std", "nan", "inf");
    for (size_t i = 0; i < p->keys->count; i++) {
        const summary *s = &p->summaries[i];
        print_branch(cli_printable(leaves[i].key).text,
                     cli_printable(i ? leaves[i - 1].key : "").text, width);
        printf("  %-8s  %-*s", tdc_dtype_name(leaves[i].tensor->dtype), shape_width,
               tdc_shape_label(&leaves[i].tensor->shape).text);
        double columns[] = {s->low, s->high, s->mean, summary_deviation(s)};
        for (size_t c = 0; c < TDC_COUNTOF(columns); c++)
            printf(" %10s", s->finite ? label_brief(columns[c]).text : "-");
        printf(" %7" PRId64 " %7" PRId64 "\n", s->nan, s->infinite);
    }
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    inspection p = {0};
    tdc_status status = source_open(&p.input, call->operands[0], &call->input, err);
    if (status == TDC_OK) status = measure(&p, err);
    progress_end(&p.bar);
    if (status == TDC_OK && call->values[JSON].text)
        status = print_json(json_of_inspection(&p), "\n", err);
    else if (status == TDC_OK)
        print_tree(&p);
    numbers_free(&p.scratch);
    free(p.summaries);
    source_close(&p.input);
    return status;
}

const cli_command inspect_command = {
    .name = "inspect",
    .summary = "Show a file's keys, with the dtype, shape and statistics of each.",
    .details = "The range, mean and deviation are those of the finite values.",
    .operands = {"INPUT"},
    .options = {[JSON] = CLI_JSON},
    .reads_input = true,
    .run = run,
};
