/* Choosing a format. */
#include "format.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "optional.h"

#define ADDRESS(name) &name##_format,
static const format *const formats[] = {FORMATS(ADDRESS) NULL};

static tdc_status check_built(const format *f, tdc_error *err)
{
    return f->missing ? NEEDS_PACKAGE(err, f->name, f->missing) : TDC_OK;
}

/* What people have at hand in place of an input, or NULL. */
static const char *guess_kind(const glimpse *input)
{
    if (input->head[sizeof(uint64_t)] == '{')
        return NULL; /* The length of safetensors may be any. */
    static const struct {
        const char *start, *kind;
    } kinds[] = {
        {"\x93NUMPY", "a single NumPy array (numpy.savez puts several in an npz)"},
        {"\x80\4\x95", "a pickle, which is never loaded"},
        {"\x80\5\x95", "a pickle, which is never loaded"},
        {"step,env,", "CSV, which is only written"},
        {"transforms:", "a chain"},
        {"\x1f\x8b\x08", "compressed with gzip (unpack it first)"},
        {"version https:", "a Git LFS pointer (git lfs pull fetches the data)"},
    };
    for (size_t i = 0; i < TDC_COUNTOF(kinds); i++)
        if (memcmp(input->head, kinds[i].start, strlen(kinds[i].start)) == 0) return kinds[i].kind;
    return NULL;
}

tdc_status format_of_input(const char *path, const format **out, tdc_error *err)
{
    glimpse input = {path};
    /* O_NONBLOCK, so that a pipe is refused instead of waited for. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return TDC_FAIL(err, TDC_ERR_IO, "cannot read: %s", strerror(errno));
    input.is_folder = pread(file, input.head, sizeof input.head, 0) < 0 && errno == EISDIR;
    close(file);
    const char *stranger = input.is_folder ? NULL : guess_kind(&input);
    for (const format *const *f = formats; (*out = stranger ? NULL : *f); f++)
        if ((*f)->recognises && (*f)->recognises(&input)) return check_built(*f, err);
    if (input.is_folder)
        return BAD_FILE(err,
                        "this directory is no recording, tensordict memmap, replay-buffer dump "
                        "or Minari dataset");
    return BAD_FILE(err, "this is no safetensors, npz or HDF5 file%s%s", stranger ? ", but " : "",
                    stranger ? stranger : "");
}

static bool is_asked_for(const format *f, const sink_options *options)
{
    return options->format ? strcmp(options->format, f->name) == 0
                           : has_ending(options->path, f->ending);
}

tdc_status format_of_output(const sink_options *options, const format **out, tdc_error *err)
{
    for (const format *const *f = formats; (*out = *f); f++)
        if ((*f)->ending && is_asked_for(*f, options)) return check_built(*f, err);
    if (!options->format && has_hdf5_ending(options->path))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                        "HDF5 is only read; end the name with .safetensors, .npz or .csv");
    if (options->format || options->no_default)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT,
                        "unknown format; pass --to safetensors, memmap, npz or csv");
    *out = &safetensors_format;
    return TDC_OK;
}
