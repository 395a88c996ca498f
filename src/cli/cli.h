/* What a command of the tdchain program declares, and what it is handed. */
#ifndef TDC_CLI_CLI_H
#define TDC_CLI_CLI_H

#include "../formats/sink.h"

/* In the order of `tdchain --help`. X(name) stands for `name_command`, defined in name.c. */
#define CLI_COMMANDS(X)                                                                            \
    X(replay)                                                                                      \
    X(apply)                                                                                       \
    X(inspect)                                                                                     \
    X(episodes)                                                                                    \
    X(diff)                                                                                        \
    X(trace)                                                                                       \
    X(fit)                                                                                         \
    X(render)                                                                                      \
    X(report)                                                                                      \
    X(bench)                                                                                       \
    X(convert) X(check) X(list) X(manual)

enum { CLI_MAX_OPTIONS = 12, CLI_MAX_OPERANDS = 4, CLI_MAX_ITEMS = 64 };

typedef struct cli_option {
    const char *name;
    char letter;       /* Optional. */
    const char *value; /* What help calls its value; NULL for a switch. */
    int64_t most;      /* If set, the value is a whole number from 1 to this. */
    bool list;         /* It may be repeated, and commas separate items too. */
    bool required;
    bool output; /* The value is a file to write, which must not be one of the operands. */
    bool state;  /* The value is a state file, which no output but another of those may replace. */
    const char *needs; /* The name of an option without which this one means nothing. */
    const char *help;
} cli_option;

typedef struct cli_value {
    const char *text; /* NULL when the option was not given. */
    int64_t number;
    const char *items[CLI_MAX_ITEMS]; /* Of a list. */
    size_t count;
} cli_value;

/* A command line that has passed every check of usage. */
typedef struct cli_call {
    const char *operands[CLI_MAX_OPERANDS]; /* NULL where an optional one was left out. */
    cli_value values[CLI_MAX_OPTIONS];      /* In the order of the command's options. */
    tdc_chain_options chain;                /* From --device and --threads. */
    cli_value skip;
    bool tapped;          /* For a command to set: the chain is to have taps. */
    source_options input; /* From --time-dim, --batch-dims and --rename. */
} cli_call;

typedef struct cli_command {
    const char *name;
    const char *summary;
    const char *details;
    const char *operands[CLI_MAX_OPERANDS]; /* An optional one is in brackets. */
    cli_option options[CLI_MAX_OPTIONS];
    bool loads_chain, reads_input; /* Each brings the options that such commands share. */
    /* Results go to stdout or to files; a failure is only described in `err`. */
    tdc_status (*run)(const cli_call *call, tdc_error *err);
} cli_command;

/* Load the chain that is the first operand, less what --skip names. The caller destroys `*chain`,
 * after a failure too. */
tdc_status cli_load_chain(const cli_call *call, tdc_chain **chain, tdc_error *err);

/* If that bound chain came from a recording, give it the statistics and mode that it began with. */
tdc_status cli_start_as_recorded(const cli_call *call, tdc_chain *chain, tdc_error *err);

typedef struct cli_text {
    char text[sizeof(tdc_error) + TDC_MAX_KEY_BYTES];
} cli_text;

/* A message or a key for a terminal, with a question mark for each control character. */
cli_text cli_printable(const char *text);

#define CLI_DECLARE(name) extern const cli_command name##_command;
CLI_COMMANDS(CLI_DECLARE)

#endif
