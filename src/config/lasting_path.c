/* The path of a file that a transform opens when it is planned, such as a model. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "chain/setup.h"
#include "config/numbers.h"
#include "tensordict/tensor.h"

/* The working directory may change before the file is opened. */
static tdc_status make_absolute(tdc_reader *reader, const tdc_arg *arg, const char **path)
{
    char folder[PATH_MAX];
    if (**path == '/') return TDC_OK;
    if (!getcwd(folder, sizeof folder))
        return TDC_REFUSE(reader, arg->at, "cannot name the working directory: %m");
    char *whole = TDC_NEW(reader->arena, char, strlen(folder) + strlen(*path) + 2);
    if (!whole) return TDC_NO_MEMORY(reader->err);
    stpcpy(stpcpy(stpcpy(whole, folder), "/"), *path);
    *path = whole;
    return TDC_OK;
}

/* A recording keeps what the text took from outside as arrays, so a path is one of its bytes. */
static tdc_status keep(tdc_reader *reader, const char *name, const char *path)
{
    int64_t size = (int64_t)strlen(path);
    double *bytes = TDC_NEW(reader->arena, double, size);
    tdc_import import = {tdc_arena_text(reader->arena, name), {TDC_SHAPE(size), bytes}};
    if (!bytes || !import.name || TDC_PUSH(reader->arena, reader->importer->imports, import) < 0)
        return TDC_NO_MEMORY(reader->err);
    for (int64_t i = 0; i < size; i++) bytes[i] = (unsigned char)path[i];
    return TDC_OK;
}

static tdc_status recall(tdc_reader *reader, const tdc_arg *arg, const char *name, const char **out)
{
    const tdc_tensor *kept = tdc_dict_get(reader->imports, name);
    if (!kept || kept->shape.rank != 1 || kept->numel >= PATH_MAX)
        return TDC_REFUSE(reader, arg->at, "the recording does not say where this file is");
    tdc_memory text = {TDC_NEW(reader->arena, char, kept->numel + 1), TDC_U8, kept->shape};
    if (!text.data) return TDC_NO_MEMORY(reader->err);
    *out = text.data;
    tdc_tensor bytes;
    TDC_TRY(tdc_tensor_wrap(&bytes, &text, reader->err));
    return tdc_tensor_copy(&bytes, kept, reader->err);
}

tdc_status tdc_read_lasting_path(tdc_reader *reader, const tdc_arg *arg, const char **out)
{
    tdc_label name = tdc_label_of("%d:%d", arg->at.line, arg->at.column);
    TDC_TRY(reader->imports ? recall(reader, arg, name.text, out)
                            : tdc_read_path(reader, arg, out));
    TDC_TRY(make_absolute(reader, arg, out));
    return reader->importer ? keep(reader, name.text, *out) : TDC_OK;
}
