#include "usage.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../formats/recording.h"

#define BAD_USAGE(err, ...) TDC_FAIL(err, TDC_ERR_ARGUMENT, __VA_ARGS__)

#define ADDRESS(name) &name##_command,
const cli_command *const cli_commands[] = {CLI_COMMANDS(ADDRESS) NULL};

enum { DEVICE, THREADS, SEED, UNFUSED, HELP, VERSION, NUM_GLOBALS };
static const cli_option globals[CLI_MAX_OPTIONS] = {
    [DEVICE] = {"device", .value = "cpu|cuda", .help = "Where the chain runs (default: cpu)."},
    [THREADS] = {"threads", .value = "N", .most = TDC_MAX_THREADS,
                 .help = "Threads that a large batch may use (default: 1)."},
    [SEED] = {"seed", .value = "N", .most = INT32_MAX,
              .help = "Seed of the random transforms, in place of the chain's own."},
    [UNFUSED] = {"unfused", .help = "Run each operation by itself, for debugging."},
    [HELP] = {"help", 'h', .help = "Show this help."},
    [VERSION] = {"version", .help = "Show the version."},
};

static const cli_option chain_options[CLI_MAX_OPTIONS] = {
    {"skip", .value = "NAME", .list = true, .help = "Leave out the transforms of this name or id."},
};

enum { TIME_DIM, BATCH_DIMS, RENAME };
static const cli_option input_options[CLI_MAX_OPTIONS] = {
    [TIME_DIM] = {"time-dim", .value = "DIM",
                  .help = "Which batch dim is time, where the input does not say."},
    [BATCH_DIMS] = {"batch-dims", .value = "N", .most = TDC_MAX_RANK,
                    .help = "How many leading dims of the input are time and envs."},
    [RENAME] = {"rename", .value = "OLD=NEW", .list = true,
                .help = "Rename a key or group of the input."},
};

const cli_option *cli_option_at(const cli_command *command, int index)
{
    const cli_option *groups[] = {
        command ? command->options : globals,
        command && command->loads_chain ? chain_options : NULL,
        command && command->reads_input ? input_options : NULL,
    };
    for (size_t g = 0; g < TDC_COUNTOF(groups); g++)
        for (int i = 0; groups[g] && i < CLI_MAX_OPTIONS && groups[g][i].name; i++)
            if (index-- == 0) return &groups[g][i];
    return NULL;
}

/* ---- Help ---- */

/* Such as "-o OUT" or "--json". */
static tdc_label spelling(const cli_option *option, bool by_letter)
{
    tdc_label label;
    const char *space = option->value ? " " : "", *value = option->value ? option->value : "";
    if (by_letter && option->letter)
        snprintf(label.text, sizeof label.text, "-%c%s%s", option->letter, space, value);
    else
        snprintf(label.text, sizeof label.text, "--%s%s%s", option->name, space, value);
    return label;
}

static void print_options(const cli_command *command)
{
    const cli_option *o;
    for (int i = 0; (o = cli_option_at(command, i)); i++) {
        if (o->letter)
            printf("  -%c, ", o->letter);
        else
            printf("%6s", "");
        printf("%-19s%s\n", spelling(o, false).text, o->help);
    }
}

static void print_synopsis(const cli_command *command)
{
    printf("%s", command->name);
    for (int i = 0; i < CLI_MAX_OPERANDS && command->operands[i]; i++)
        printf(" %s", command->operands[i]);
    for (int i = 0; i < CLI_MAX_OPTIONS && command->options[i].name; i++) {
        const cli_option *option = &command->options[i];
        printf(option->required ? " %s" : " [%s]", spelling(option, true).text);
    }
    printf("\n");
}

void cli_print_help(const cli_command *command)
{
    printf("Usage: tdchain ");
    if (command) {
        print_synopsis(command);
        printf("\n%s\n%s\n\nOptions:\n", command->summary, command->details);
        print_options(command);
    } else {
        printf("[--device cpu|cuda] [--threads N] COMMAND ...\n\n"
               "Run a chain of reinforcement-learning transforms.\n\nCommands:\n");
        for (size_t i = 0; cli_commands[i]; i++) {
            printf("  ");
            print_synopsis(cli_commands[i]);
            printf("      %s\n", cli_commands[i]->summary);
        }
        printf("\nOptions:\n");
    }
    print_options(NULL);
    printf("\nExit status: 0 on success, 1 for a failure, 2 for bad usage.\n");
}

/* ---- Options ---- */

enum { MAX_KNOWN = NUM_GLOBALS + 3 * CLI_MAX_OPTIONS, OPERAND = 1, FIRST_LONG = 256 };

/* The options that are valid so far, in the two forms that getopt_long wants. */
typedef struct parser {
    int count;
    const cli_option *known[MAX_KNOWN];
    cli_value *values[MAX_KNOWN];
    struct option longs[MAX_KNOWN + 1];
    char letters[2 + 2 * MAX_KNOWN + 1];
    int num_operands;
} parser;

static void learn(parser *p, const cli_option *options, cli_value *values)
{
    for (int i = 0; i < CLI_MAX_OPTIONS && options[i].name; i++, p->count++) {
        const cli_option *option = &options[i];
        int code = option->letter ? option->letter : FIRST_LONG + p->count;
        p->known[p->count] = option;
        p->values[p->count] = &values[i];
        p->longs[p->count] = (struct option){option->name, option->value != NULL, NULL, code};
        if (!option->letter) continue;
        char *end = strchr(p->letters, '\0');
        end[0] = option->letter;
        end[1] = option->value ? ':' : '\0';
    }
}

static tdc_status store_items(const cli_option *option, char *text, cli_value *value,
                              tdc_error *err)
{
    for (const char *item; (item = strsep(&text, ","));) {
        if (!*item) return BAD_USAGE(err, "--%s has an empty item", option->name);
        if (value->count == CLI_MAX_ITEMS)
            return BAD_USAGE(err, "--%s takes at most %d items", option->name, CLI_MAX_ITEMS);
        value->items[value->count++] = item;
    }
    return TDC_OK;
}

static tdc_status store(const cli_option *option, char *text, cli_value *value, tdc_error *err)
{
    value->text = text ? text : "";
    if (option->value && !*value->text) return BAD_USAGE(err, "--%s needs a value", option->name);
    if (option->list) return store_items(option, text, value, err);
    if (!option->most) return TDC_OK;
    char *end;
    value->number = strtoll(value->text, &end, 10);
    if (!*end && value->number >= 1 && value->number <= option->most) return TDC_OK;
    return BAD_USAGE(err, "--%s takes a whole number from 1 to %" PRId64 ", not \"%s\"",
                     option->name, option->most, value->text);
}

/* `code` is what getopt_long returned, and `word` the last one that it finished. */
static tdc_status take_option(parser *p, int code, const char *word, tdc_error *err)
{
    bool refused = code == '?' || code == ':';
    for (int i = 0; i < p->count; i++) {
        if (p->longs[i].val != (refused ? optopt : code)) continue;
        if (!refused) return store(p->known[i], optarg, p->values[i], err);
        return BAD_USAGE(err, "--%s %s value", p->known[i]->name,
                         code == ':' ? "needs a" : "takes no");
    }
    if (optopt) return BAD_USAGE(err, "unknown option \"-%c\"", optopt);
    return BAD_USAGE(err, "unknown option \"%s\"", word);
}

/* ---- The command line ---- */

static tdc_status take_command(parser *p, const char *word, cli_request *request, tdc_error *err)
{
    for (size_t i = 0; cli_commands[i]; i++) {
        if (strcmp(word, cli_commands[i]->name) != 0) continue;
        request->command = cli_commands[i];
        learn(p, cli_commands[i]->options, request->call.values);
        if (cli_commands[i]->loads_chain) learn(p, chain_options, &request->call.skip);
        if (cli_commands[i]->reads_input) learn(p, input_options, request->input_values);
        return TDC_OK;
    }
    return BAD_USAGE(err, "unknown command \"%s\"", word);
}

static tdc_status take_word(parser *p, const char *word, cli_request *request, tdc_error *err)
{
    if (!request->command) return take_command(p, word, request, err);
    if (p->num_operands == CLI_MAX_OPERANDS || !request->command->operands[p->num_operands])
        return BAD_USAGE(err, "unexpected argument \"%s\"", word);
    request->call.operands[p->num_operands++] = word;
    return TDC_OK;
}

static bool is_given(const cli_command *command, const cli_call *call, const char *name)
{
    for (int i = 0; i < CLI_MAX_OPTIONS; i++)
        if (call->values[i].text && strcmp(command->options[i].name, name) == 0) return true;
    return false;
}

static tdc_status check_complete(const cli_command *command, const cli_call *call, tdc_error *err)
{
    if (!command) return BAD_USAGE(err, "no command was given");
    for (int i = 0; i < CLI_MAX_OPERANDS && command->operands[i]; i++)
        if (!call->operands[i] && command->operands[i][0] != '[')
            return BAD_USAGE(err, "%s needs %s", command->name, command->operands[i]);
    for (int i = 0; i < CLI_MAX_OPTIONS; i++) {
        const cli_option *option = &command->options[i];
        if (option->required && !call->values[i].text)
            return BAD_USAGE(err, "%s needs %s", command->name, spelling(option, true).text);
        if (option->needs && call->values[i].text && !is_given(command, call, option->needs))
            return BAD_USAGE(err, "--%s needs --%s", option->name, option->needs);
    }
    return TDC_OK;
}

static tdc_status read_device(const char *name, tdc_device *device, tdc_error *err)
{
    if (!name || strcmp(name, "cpu") == 0) return TDC_OK;
    if (strcmp(name, "cuda") != 0)
        return BAD_USAGE(err, "--device takes cpu or cuda, not \"%s\"", name);
    device->kind = TDC_CUDA;
    return TDC_OK;
}

tdc_status cli_parse(int argc, char **argv, cli_request *request, tdc_error *err)
{
    /* "-" hands over operands in their place, and ":" leaves the messages to us. */
    parser p = {.letters = "-:"};
    cli_value values[NUM_GLOBALS] = {0};
    *request = (cli_request){0};
    learn(&p, globals, values);
    for (int code; (code = getopt_long(argc, argv, p.letters, p.longs, NULL)) != -1;)
        TDC_TRY(code == OPERAND ? take_word(&p, optarg, request, err)
                                : take_option(&p, code, argv[optind - 1], err));
    for (; optind < argc; optind++) TDC_TRY(take_word(&p, argv[optind], request, err));

    request->help = values[HELP].text != NULL;
    request->version = values[VERSION].text != NULL;
    if (request->help || request->version) return TDC_OK;
    request->call.chain.threads = (int)values[THREADS].number;
    request->call.chain.seed = (uint64_t)values[SEED].number;
    request->call.chain.unfused = values[UNFUSED].text != NULL;
    const cli_value *input = request->input_values;
    request->call.input = (source_options){input[TIME_DIM].text, (int)input[BATCH_DIMS].number,
                                           input[RENAME].items, input[RENAME].count};
    TDC_TRY(read_device(values[DEVICE].text, &request->call.chain.device, err));
    const char **operands = request->call.operands; /* A recording is a chain and its input. */
    if (p.num_operands == 1 && request->command->loads_chain && is_recording(operands[0]))
        operands[1] = operands[0];
    if (p.num_operands == 2 && request->command->loads_chain && has_ending(operands[1], ".yaml") &&
        !has_ending(operands[0], ".yaml"))
        return BAD_USAGE(err, "the chain comes first, and then the input");
    return check_complete(request->command, &request->call, err);
}
