#include <inttypes.h>

#include "../measure/ledger.h"
#include "../measure/print.h"

enum { REWARD, SUMMARY, JSON };

/* Episodes are printed as they end, so that none is kept. `context` counts them. */
static tdc_status print_row(void *context, const ledger *book, const episode *e, tdc_error *err)
{
    (void)err;
    if (!(*(int64_t *)context)++)
        printf("%6s %10s %8s %12s  %s\n", "env", "start", "length", "return", "ended");
    printf("%6" PRId64 " %10" PRId64 " %8" PRId64 " %12s  %s\n", e->env, e->start, e->length,
           book->has_reward ? label_brief(e->total).text : "-", ending_name(e->how));
    return TDC_OK;
}

static tdc_status print_item(void *context, const ledger *book, const episode *e, tdc_error *err)
{
    fputs((*(int64_t *)context)++ ? ",\n" : "{\"episodes\": [\n", stdout);
    return print_json(json_pack("{sI sI sI so ss}", "env", (json_int_t)e->env, "start",
                                (json_int_t)e->start, "length", (json_int_t)e->length, "return",
                                book->has_reward ? json_of_number(e->total, TDC_F64) : json_null(),
                                "ended", ending_name(e->how)),
                      "", err);
}

static void print_spread(const char *name, const summary *s)
{
    if (s->finite)
        printf("%s: mean %s, std %s, from %s to %s\n", name, label_brief(s->mean).text,
               label_brief(summary_deviation(s)).text, label_brief(s->low).text,
               label_brief(s->high).text);
    if (s->nan + s->infinite) printf("%s: %" PRId64 " not finite\n", name, s->nan + s->infinite);
}

static void print_totals(const ledger *book)
{
    printf("finished: %" PRId64, book->lengths.finite);
    for (ending how = 0; how < NUM_ENDINGS; how++)
        if (book->endings[how])
            printf("%s%s: %" PRId64, how == UNFINISHED ? "\n" : ", ", ending_name(how),
                   book->endings[how]);
    printf("\n");
    print_spread("length", &book->lengths);
    print_spread("return", &book->returns);
}

static json_t *json_of_totals(const ledger *book)
{
    const int64_t *n = book->endings;
    return json_pack("{sI sI sI sI so so}", ending_name(TERMINATED), (json_int_t)n[TERMINATED],
                     ending_name(TRUNCATED), (json_int_t)n[TRUNCATED], ending_name(DONE),
                     (json_int_t)n[DONE], ending_name(UNFINISHED), (json_int_t)n[UNFINISHED],
                     "length", json_of_summary(&book->lengths), "return",
                     json_of_summary(&book->returns));
}

static tdc_status read_input(ledger *book, source *in, const cli_call *call, tdc_error *err)
{
    TDC_TRY(source_open(in, call->operands[0], &call->input, err));
    TDC_TRY(ledger_open(book, in, call->values[REWARD].text, err));
    return ledger_read(book, in, err);
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    bool json = call->values[JSON].text, listed = !call->values[SUMMARY].text;
    int64_t printed = 0;
    ledger book = {!listed ? NULL : json ? print_item : print_row, &printed};
    source in = {0};
    tdc_status status = read_input(&book, &in, call, err);
    ledger_close(&book);
    source_close(&in);
    TDC_TRY(status);
    if (json) {
        printf("%s\"summary\": ", printed ? "\n], " : listed ? "{\"episodes\": [], " : "{");
        return print_json(json_of_totals(&book), "}\n", err);
    }
    if (printed) printf("\n");
    print_totals(&book);
    return TDC_OK;
}

const cli_command episodes_command = {
    .name = "episodes",
    .summary = "List a rollout's episodes: the length, the return and how each ended.",
    .details = "They come in the order in which they end. Those that the file cuts off come last,\n"
               "and are no part of the statistics.",
    .operands = {"INPUT"},
    .options =
        {
            [REWARD] = CLI_REWARD,
            [SUMMARY] = {"summary", .help = "Print the statistics alone."},
            [JSON] = CLI_JSON,
        },
    .reads_input = true,
    .run = run,
};
