/* A table with a line for each step and env, and a column for each element of each key. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format.h"

enum { MAX_COLUMNS = 16384, INDEX_COLUMNS = 2 }; /* What spreadsheets hold. */

static int64_t width_of(const sink *k, const tdc_tensor *tensor)
{
    int64_t width = 1;
    for (int d = tdc_dict_batch_size(k->keys)->rank; d < tensor->shape.rank; d++)
        width *= tensor->shape.dims[d];
    return width;
}

/* A spreadsheet takes a cell for a formula or a number by how it starts, quoted or not. An
 * apostrophe marks it as text. */
static void write_heading(FILE *out, const char *key, int64_t index, int64_t width)
{
    bool plain = (isalpha((unsigned char)*key) || *key == '_') && strcasecmp(key, "true") != 0 &&
                 strcasecmp(key, "false") != 0;
    fputs(plain ? ",\"" : ",\"'", out);
    for (; *key; key++) {
        if (*key == '"') fputc('"', out);
        fputc(*key, out);
    }
    if (width > 1) fprintf(out, "[%" PRId64 "]", index);
    fputc('"', out);
}

static tdc_status begin(sink *k, tdc_error *err)
{
    const tdc_leaf *leaves = k->flat->sorted;
    int64_t columns = INDEX_COLUMNS;
    for (size_t i = 0; i < k->flat->count; i++)
        if ((columns += width_of(k, leaves[i].tensor)) > MAX_COLUMNS)
            return TDC_FAIL(
                err, TDC_ERR_ARGUMENT,
                "\"%s\" takes the table past the limit of %d columns; choose fewer with --keys",
                leaves[i].key, MAX_COLUMNS);
    FILE *out = k->state = fdopen(dup(k->output.file), "w");
    if (!out) return CANNOT_WRITE(err);
    fputs("step,env", out);
    for (size_t i = 0; i < k->flat->count; i++)
        for (int64_t j = 0, width = width_of(k, leaves[i].tensor); j < width; j++)
            write_heading(out, leaves[i].key, j, width);
    fputc('\n', out);
    return TDC_OK;
}

static tdc_dtype widened(tdc_dtype dtype)
{
    if (tdc_dtype_is_float(dtype)) return TDC_F64;
    return dtype == TDC_U64 ? TDC_U64 : TDC_I64;
}

/* With enough digits to read back the value that was stored as `dtype`. */
static void write_cells(FILE *out, const tdc_tensor *wide, tdc_dtype dtype, int64_t first,
                        int64_t count)
{
    for (int64_t i = first; i < first + count; i++)
        if (wide->dtype == TDC_F64 && isnan(((const double *)wide->data)[i]))
            fputs(",nan", out); /* "-nan" would be a formula. */
        else if (wide->dtype == TDC_F64)
            fprintf(out, ",%.*g", dtype == TDC_F64 ? 17 : 9, ((const double *)wide->data)[i]);
        else if (wide->dtype == TDC_U64)
            fprintf(out, ",%" PRIu64, ((const uint64_t *)wide->data)[i]);
        else
            fprintf(out, ",%" PRId64, ((const int64_t *)wide->data)[i]);
}

static void write_lines(const sink *k, const tdc_tensor *wide, const tdc_shape *batch,
                        int64_t count)
{
    const sink_options *o = &k->options;
    int64_t envs = count ? tdc_shape_numel(batch) / count : 0, inner = 1;
    for (int d = o->time_dim + 1; d < batch->rank; d++) inner *= batch->dims[d];
    for (int64_t step = 0; step < count; step++)
        for (int64_t env = 0; env < envs; env++) {
            int64_t cell = (env / inner * count + step) * inner + env % inner;
            fprintf(k->state, "%" PRId64 ",%" PRId64, o->first_step + k->written + step,
                    o->env_numbers ? o->env_numbers[env] : env);
            for (size_t i = 0; i < k->flat->count; i++) {
                int64_t width = width_of(k, &wide[i]);
                write_cells(k->state, &wide[i], k->flat->sorted[i].tensor->dtype, cell * width,
                            width);
            }
            fputc('\n', k->state);
        }
}

static tdc_status append(sink *k, const tdc_dict *window, tdc_error *err)
{
    tdc_tensor *wide = calloc(k->flat->count + 1, sizeof *wide);
    if (!wide) return NO_MEMORY(err);
    tdc_status status = TDC_OK;
    for (size_t i = 0; status == TDC_OK && i < k->flat->count; i++) {
        const tdc_tensor *steps = tdc_dict_get(window, k->flat->sorted[i].key);
        status = tdc_tensor_cast(steps, widened(steps->dtype), (tdc_device){0}, &wide[i], err);
    }
    if (status == TDC_OK)
        write_lines(k, wide, tdc_dict_batch_size(window), sink_steps_of(k, window));
    if (status == TDC_OK && ferror(k->state)) status = CANNOT_WRITE(err);
    for (size_t i = 0; i < k->flat->count; i++) tdc_tensor_release(&wide[i]);
    free(wide);
    return status;
}

static tdc_status finish(sink *k, tdc_status status, tdc_error *err)
{
    if (k->state && fclose(k->state) && status == TDC_OK) return CANNOT_WRITE(err);
    return status;
}

const format csv_format = {
    .name = "csv",
    .ending = ".csv",
    .begin = begin,
    .append = append,
    .finish = finish,
};
