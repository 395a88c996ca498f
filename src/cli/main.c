#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "../formats/interrupt.h"
#include "usage.h"

enum { SUCCESS = 0, FAILURE = 1, BAD_USAGE = 2 };

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Whether `path` exists, and is a part of the directory `folder`. */
static bool is_within(const char *path, const char *folder)
{
    char real[PATH_MAX];
    if (!realpath(path, real)) return false;
    for (char *slash; (slash = strrchr(real, '/'));) {
        *slash = '\0';
        if (same_file(real, folder)) return true;
    }
    return false;
}

static tdc_status protect_inputs(const cli_call *call, const char *output, tdc_error *err)
{
    for (int i = 0; i < CLI_MAX_OPERANDS && call->operands[i]; i++)
        if (same_file(call->operands[i], output) || is_within(output, call->operands[i]))
            return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the output %s would replace the input %s",
                            output, call->operands[i]);
    return TDC_OK;
}

/* Whether two paths name one file, which need not exist yet. */
static bool same_place(const char *a, const char *b)
{
    char first[PATH_MAX], second[PATH_MAX];
    snprintf(first, sizeof first, "%s", a);
    snprintf(second, sizeof second, "%s", b);
    return same_file(a, b) || (strcmp(basename(first), basename(second)) == 0 &&
                               same_file(dirname(first), dirname(second)));
}

static tdc_status protect_state(const cli_command *command, const cli_call *call,
                                const char *output, tdc_error *err)
{
    for (int i = 0; i < CLI_MAX_OPTIONS; i++) {
        const char *state = command->options[i].state ? call->values[i].text : NULL;
        if (state && same_place(state, output))
            return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the output %s is also the file of --%s", output,
                            command->options[i].name);
    }
    return TDC_OK;
}

static tdc_status run(const cli_command *command, const cli_call *call, tdc_error *err)
{
    for (int i = 0; i < CLI_MAX_OPTIONS; i++) {
        const char *output = command->options[i].output ? call->values[i].text : NULL;
        if (!output) continue;
        interrupt_defer();
        TDC_TRY(protect_inputs(call, output, err));
        if (!command->options[i].state) TDC_TRY(protect_state(command, call, output, err));
    }
    return command->run(call, err);
}

static tdc_status serve(const cli_request *request, tdc_error *err)
{
    if (request->help)
        cli_print_help(request->command);
    else if (request->version)
        printf("tdchain %s\n", tdc_version());
    else
        TDC_TRY(run(request->command, &request->call, err));
    if (fflush(stdout) == 0 && !ferror(stdout)) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_IO, "cannot write to standard output: %s", strerror(errno));
}

int main(int argc, char **argv)
{
    cli_request request;
    tdc_error err;
    if (cli_parse(argc, argv, &request, &err) != TDC_OK) {
        fprintf(stderr, "tdchain: %s (see tdchain %s%s--help)\n", err.message,
                request.command ? request.command->name : "", request.command ? " " : "");
        return BAD_USAGE;
    }
    tdc_status status = serve(&request, &err);
    interrupt_deliver();
    if (status == TDC_OK) return SUCCESS;
    fprintf(stderr, "tdchain: %s\n", cli_printable(err.message).text);
    return FAILURE;
}
