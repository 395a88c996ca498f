/* The man page and the shells' completion, from the table of commands. */
#include <stdio.h>
#include <string.h>

#include "../usage.h"

typedef void option_printer(const cli_option *option);

static void each_option(const cli_command *command, option_printer *print)
{
    const cli_option *option;
    for (int i = 0; (option = cli_option_at(command, i)); i++) print(option);
}

/* Print `text` with a backslash before each of `special`, and `quote` for an apostrophe. */
static void print_escaped(const char *text, const char *special, const char *quote)
{
    for (; *text; text++) {
        if (strchr(special, *text)) putchar('\\');
        if (*text == '\'')
            fputs(quote, stdout);
        else
            putchar(*text);
    }
}

/* ---- man ---- */

/* No line may start with a dot, which would make it a request. */
static void man_text(const char *text)
{
    for (bool starts_line = true; *text; starts_line = *text++ == '\n') {
        if (starts_line) fputs("\\&", stdout);
        print_escaped((char[]){*text, '\0'}, "-\\", "\\(aq");
    }
    putchar('\n');
}

static void man_option(const cli_option *option)
{
    puts(".TP");
    if (option->letter) printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", stdout);
    print_escaped(option->name, "-", "");
    printf("\\fR%s%s\n", option->value ? " " : "", option->value ? option->value : "");
    man_text(option->help);
}

static void print_man(void)
{
    printf(".TH TDCHAIN 1 \"\" \"tdchain %s\"\n"
           ".SH NAME\ntdchain \\- run a chain of reinforcement\\-learning transforms\n"
           ".SH SYNOPSIS\n.B tdchain\n[OPTION]... COMMAND ...\n.SH OPTIONS\n",
           tdc_version());
    each_option(NULL, man_option);
    puts(".SH COMMANDS");
    for (const cli_command *const *c = cli_commands; *c; c++) {
        printf(".SS %s", (*c)->name);
        for (int i = 0; i < CLI_MAX_OPERANDS && (*c)->operands[i]; i++)
            printf(" %s", (*c)->operands[i]);
        putchar('\n');
        man_text((*c)->summary);
        man_text((*c)->details);
        each_option(*c, man_option);
    }
    puts(".SH EXIT STATUS\n0 on success, 1 for a failure, 2 for bad usage.");
}

/* ---- bash ---- */

static void bash_option(const cli_option *option)
{
    printf(" --%s", option->name);
}

static void print_bash(void)
{
    printf("_tdchain() {\n    local word options commands='");
    for (const cli_command *const *c = cli_commands; *c; c++) printf(" %s", (*c)->name);
    puts("'\n    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n        case $word in");
    for (const cli_command *const *c = cli_commands; *c; c++) {
        printf("        %s) options='", (*c)->name);
        each_option(*c, bash_option);
        puts("' commands=; break ;;");
    }
    printf("        esac\n    done\n    [[ $2 == -* ]] && commands=\"$options");
    each_option(NULL, bash_option);
    puts("\"\n    COMPREPLY=($(compgen -W \"$commands\" -- \"$2\"))\n}\ncomplete -o default -F "
         "_tdchain tdchain");
}

/* ---- zsh ---- */

static void zsh_option(const cli_option *option)
{
    printf(" \\\n        '%s--%s%s[", option->list ? "*" : "", option->name,
           option->value ? "=" : "");
    print_escaped(option->help, "[]\\", "'\\''");
    printf("]%s'", option->value ? ":value:_files" : "");
}

static void print_zsh(void)
{
    printf("#compdef tdchain\nlocal context line state state_descr\nlocal -A opt_args\n_arguments");
    each_option(NULL, zsh_option);
    printf(" \\\n        '1:command:(");
    for (const cli_command *const *c = cli_commands; *c; c++) printf(" %s", (*c)->name);
    puts(")' '*:: :->rest' && return\n[[ $state == rest ]] && case $words[1] in");
    for (const cli_command *const *c = cli_commands; *c; c++) {
        printf("%s)\n    _arguments '*:file:_files'", (*c)->name);
        each_option(*c, zsh_option);
        each_option(NULL, zsh_option);
        puts(" ;;");
    }
    puts("esac");
}

static tdc_status run(const cli_call *call, tdc_error *err)
{
    const char *kind = call->operands[0];
    if (strcmp(kind, "man") == 0)
        print_man();
    else if (strcmp(kind, "bash") == 0)
        print_bash();
    else if (strcmp(kind, "zsh") == 0)
        print_zsh();
    else
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "manual takes man, bash or zsh, not \"%s\"", kind);
    return TDC_OK;
}

const cli_command manual_command = {
    .name = "manual",
    .summary = "Print the man page, or completion for a shell.",
    .details = "Installing tdchain puts all three where man, bash and zsh look for them.",
    .operands = {"man|bash|zsh"},
    .run = run,
};
