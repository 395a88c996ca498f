/* The command's own code as loops for the table, so that starting a process is no part of a row. */
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../src/cli/usage.h"
#include "all/loops.h"

enum { MAX_WORDS = 16, BUFFER_BYTES = 64 << 20 };

static tdc_status run_once(const char *lines, tdc_error *err)
{
    char text[4096], *rest = text, *words[MAX_WORDS] = {"tdchain"};
    int count = 1;
    snprintf(text, sizeof text, "%s", lines);
    while (rest && count < MAX_WORDS - 1) words[count++] = strsep(&rest, "\n");
    cli_request request;
    optind = 0;
    TDC_TRY(cli_parse(count, words, &request, err));
    return request.command->run(&request.call, err);
}

/* `lines` has a word on each. What the command prints is dropped. */
EXPORTED(tdc_status run_command(const char *lines, int64_t calls, tdc_error *err))
{
    int shown = dup(STDOUT_FILENO), hidden = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(hidden, STDOUT_FILENO);
    tdc_status status = TDC_OK;
    while (status == TDC_OK && calls-- > 0) status = run_once(lines, err);
    fflush(stdout);
    dup2(shown, STDOUT_FILENO);
    close(shown);
    close(hidden);
    return status;
}

static tdc_status copy_window(const tdc_dict *window, tdc_error *err)
{
    static char buffer[BUFFER_BYTES];
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(window, &flat, err));
    for (size_t i = 0; i < flat->count; i++) {
        const tdc_tensor *leaf = flat->sorted[i].tensor;
        tdc_tensor copy;
        if (tdc_tensor_size_bytes(leaf) > sizeof buffer) return NO_MEMORY(err);
        TDC_TRY(tdc_tensor_wrap(&copy, &(tdc_memory){buffer, leaf->dtype, leaf->shape}, err));
        TDC_TRY(tdc_tensor_copy(&copy, leaf, err));
    }
    return TDC_OK;
}

static tdc_status read_once(source *in, const char *path, const source_options *options,
                            tdc_error *err)
{
    TDC_TRY(source_open(in, path, options, err));
    for (int64_t first = 0, count; first < in->steps; first += count) {
        const tdc_dict *window;
        count = source_window(in, first);
        TDC_TRY(source_read(in, first, count, &window, err));
        TDC_TRY(copy_window(window, err));
    }
    return TDC_OK;
}

/* Copy every value of an input to memory, a window at a time. An empty `time_dim` leaves the dims
 * to the file. */
EXPORTED(tdc_status read_input(const char *path, const char *time_dim, int64_t calls,
                               tdc_error *err))
{
    source_options options = {*time_dim ? time_dim : NULL, *time_dim ? 2 : 0};
    tdc_status status = TDC_OK;
    while (status == TDC_OK && calls-- > 0) {
        source in;
        status = read_once(&in, path, &options, err);
        source_close(&in);
    }
    return status;
}

EXPORTED(tdc_status save_dict(const tdc_dict *dict, const char *path, int64_t calls,
                              tdc_error *err))
{
    while (calls-- > 0) TDC_TRY(tdc_dict_save(dict, NULL, path, err));
    return TDC_OK;
}
