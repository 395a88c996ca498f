#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "../cli.h"
#include "tdchain/transform.h"

enum { MARKDOWN };

static void print_kind(const tdc_param *param, const char *between)
{
    static const char *const names[] = {
        [TDC_PARAM_BOOL] = "bool",
        [TDC_PARAM_MAYBE] = "bool",
        [TDC_PARAM_INT] = "integer",
        [TDC_PARAM_NUMBER] = "number",
        [TDC_PARAM_ARRAY] = "number or list",
        [TDC_PARAM_TEXT] = "text",
        [TDC_PARAM_PATH] = "path",
        [TDC_PARAM_KEY] = "key",
        [TDC_PARAM_KEYS] = "keys",
        [TDC_PARAM_DTYPE] = "dtype",
        [TDC_PARAM_CHOICE] = "",
        [TDC_PARAM_EXPRESSION] = "expression",
        [TDC_PARAM_CHAIN] = "transforms",
        [TDC_PARAM_SHAPE] = "shape",
        [TDC_PARAM_SHAPES] = "shapes",
        [TDC_PARAM_SPECS] = "specs by key",
        [TDC_PARAM_BY_KEY] = "number, or numbers by key",
        [TDC_PARAM_DTYPES] = "dtypes",
        [TDC_PARAM_UNUSED] = "unused",
    };
    printf("%s", names[param->kind]);
    for (int i = 0; param->choices && param->choices[i]; i++)
        printf("%s%s", i ? between : "", param->choices[i]);
}

static void print_default(const tdc_param *param)
{
    bool is_number = param->kind == TDC_PARAM_INT || param->kind == TDC_PARAM_NUMBER;
    if (param->otherwise || param->text)
        printf("%s", param->otherwise ? param->otherwise : param->text);
    else if (param->kind == TDC_PARAM_CHOICE)
        printf("%s", param->choices[0]);
    else if (param->kind == TDC_PARAM_BOOL)
        printf("%s", param->number != 0 ? "true" : "false");
    else if (is_number && !isnan(param->number))
        printf("%.15g", param->number);
    else
        printf("none");
}

static bool has_param(const tdc_transform *transform, const char *name)
{
    for (size_t i = 0; i < transform->num_params; i++)
        if (strcmp(transform->params[i].name, name) == 0) return true;
    return false;
}

static void print_phases(const tdc_transform *t)
{
    bool maps_back = t->map && has_param(t, "in_keys_inv");
    const struct {
        const char *name;
        bool present;
    } phases[] = {
        {"step, reset", t->map || t->forward},
        {"inverse", maps_back || t->inverse},
        {"driver", t->drive != NULL},
        {"offline", t->offline || t->rebatch || (t->map && !t->forward)},
        {"offline inverse", t->offline_inverse || (maps_back && !t->inverse)},
    };
    int count = 0;
    for (size_t i = 0; i < TDC_COUNTOF(phases); i++)
        if (phases[i].present) printf("%s%s", count++ ? ", " : "Phases: ", phases[i].name);
    printf("%s.\n", count ? "" : "Phases: those of its transforms");
}

static void print_transform(const tdc_transform *transform)
{
    printf("%s\n  %s\n  ", transform->name, transform->summary);
    print_phases(transform);
    if (transform->num_params) putchar('\n');
    for (size_t i = 0; i < transform->num_params; i++) {
        const tdc_param *param = &transform->params[i];
        printf("  %s (", param->name);
        print_kind(param, "|");
        printf("%s", param->required ? "; required" : "; default: ");
        if (!param->required) print_default(param);
        printf(")\n      %s\n", param->help);
    }
}

static void print_all(void)
{
    const tdc_transform *transform;
    int width = 0;
    for (size_t i = 0; (transform = tdc_transform_at(i)); i++)
        if ((int)strlen(transform->name) > width) width = (int)strlen(transform->name);
    for (size_t i = 0; (transform = tdc_transform_at(i)); i++)
        printf("%-*s  %s\n", width, transform->name, transform->summary);
}

/* ---- The reference page ---- */

static const char preface[] =
    "# Transforms\n\n"
    "`make docs` writes this page from the transforms' tables; `tdchain list NAME` shows the "
    "same.\n"
    "Every transform also takes `id` and `train_only` ([configs](config.md)).\n\n"
    "| Phase | When it runs |\n"
    "|---|---|\n"
    "| step, reset | On what a live simulator shows |\n"
    "| inverse | On the policy's actions, on their way to the simulator |\n"
    "| driver | It steps or resets the simulator itself, and so needs a `tdc_env`. |\n"
    "| offline, offline inverse | On stored steps: `tdchain apply`, without and with `--inverse` "
    "|\n";

static void print_prose(const char *text)
{
    for (; *text; text++) printf(strchr("|*<", *text) ? "\\%c" : "%c", *text);
}

static void print_section(const tdc_transform *transform)
{
    printf("\n## %s\n\n", transform->name);
    print_prose(transform->summary);
    putchar(' ');
    print_phases(transform);
    if (transform->num_params)
        printf("\n| Argument | Kind | Default | Meaning |\n|---|---|---|---|\n");
    for (size_t i = 0; i < transform->num_params; i++) {
        const tdc_param *param = &transform->params[i];
        printf("| `%s` | ", param->name);
        print_kind(param, ", ");
        printf(" | %s", param->required ? "**required**" : "");
        if (!param->required) print_default(param);
        printf(" | ");
        print_prose(param->help);
        printf(" |\n");
    }
}

static void print_page(void)
{
    const tdc_transform *transform;
    printf("%s\n", preface);
    for (size_t i = 0; (transform = tdc_transform_at(i)); i++) {
        printf("%s[%s](#", i ? ",\n" : "", transform->name);
        for (const char *c = transform->name; *c; c++) putchar(tolower((unsigned char)*c));
        putchar(')');
    }
    putchar('\n');
    for (size_t i = 0; (transform = tdc_transform_at(i)); i++) print_section(transform);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    bool markdown = call->values[MARKDOWN].text != NULL;
    if (!call->operands[0]) {
        (markdown ? print_page : print_all)();
        return TDC_OK;
    }
    const tdc_transform *transform;
    TDC_TRY(tdc_transform_find(call->operands[0], &transform, err));
    (markdown ? print_section : print_transform)(transform);
    return TDC_OK;
}

const cli_command list_command = {
    .name = "list",
    .summary = "List the transforms, or show the arguments of one.",
    .details = "Without NAME there is a line for each transform, starting with its name.",
    .operands = {"[NAME]"},
    .options = {[MARKDOWN] = {"markdown", .help = "Print the reference page, or a section of it."}},
    .run = run,
};
