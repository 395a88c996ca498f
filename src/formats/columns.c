#include "columns.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Keys ---- */

static tdc_status list_arrays(source *s, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(s->arrays, &flat, err));
    /* Flat arrays gain a column for each observation, and one for `done`. */
    s->columns = calloc(2 * flat->count + 1, sizeof *s->columns);
    s->flags = calloc(MAX_FLAGS, sizeof *s->flags);
    if (!s->columns || !s->flags) return NO_MEMORY(err);
    for (const tdc_leaf *leaf = flat->sorted; s->num_columns < flat->count; leaf++) {
        column *c = &s->columns[s->num_columns++];
        *c = (column){strdup(leaf->key), leaf->key, leaf->tensor->dtype, leaf->tensor->shape};
        if (!c->key) return NO_MEMORY(err);
    }
    return TDC_OK;
}

tdc_status column_rename(column *c, const char *prefix, const char *name, const char *rest,
                         tdc_error *err)
{
    char *key;
    if (asprintf(&key, "%s%s%s", prefix, name, rest) < 0) return NO_MEMORY(err);
    free(c->key);
    c->key = key;
    return TDC_OK;
}

void column_remove(source *s, size_t index)
{
    column *c = &s->columns[index];
    free(c->key);
    memmove(c, c + 1, (--s->num_columns - index) * sizeof *c);
}

/* Follow OLD=NEW for a key or a group, and for its twin under `next` unless either names that. */
static tdc_status follow_rename(source *s, const char *rename, bool *found, tdc_error *err)
{
    const char *to = strchr(rename, '=');
    if (!to) return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--rename takes OLD=NEW, not \"%s\"", rename);
    char from[TDC_MAX_KEY_BYTES + 2];
    snprintf(from, sizeof from, "%.*s", (int)(to++ - rename), rename);
    for (size_t i = s->num_columns; i-- > 0;) {
        column *c = &s->columns[i];
        const char *rest = after_group(c->key, from), *under_next = after_group(c->key, "next");
        bool twin = !rest && under_next && *under_next && !after_group(to, "next");
        if (twin) rest = after_group(under_next + 1, from);
        if (!rest) continue;
        *found = true;
        if (*to)
            TDC_TRY(column_rename(c, twin ? "next." : "", to, rest, err));
        else
            column_remove(s, i);
    }
    return TDC_OK;
}

/* Follow those that `followed` does not have yet. */
static tdc_status follow_renames(source *s, const source_options *options, bool *followed,
                                 tdc_error *err)
{
    for (size_t i = 0; i < options->num_renames; i++)
        if (!followed[i]) TDC_TRY(follow_rename(s, options->renames[i], &followed[i], err));
    return TDC_OK;
}

static tdc_status check_followed(const source_options *options, const bool *followed,
                                 tdc_error *err)
{
    for (size_t i = 0; i < options->num_renames; i++)
        if (!followed[i])
            return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--rename %s: there is no such key",
                            options->renames[i]);
    return TDC_OK;
}

tdc_status source_check_renames(const source_options *options, tdc_error *err)
{
    return check_followed(options, options->renamed, err);
}

bool source_leaves_out(const source *s, const char *array)
{
    for (size_t i = 0; i < s->options->num_renames; i++) {
        const char *rename = s->options->renames[i];
        size_t length = strcspn(rename, "=");
        if (strcmp(rename + length, "=") == 0 && strncmp(array, rename, length) == 0 &&
            (!array[length] || array[length] == '.'))
            return true;
    }
    return false;
}

tdc_status unreadable(const char *name, const char *key, tdc_status status, tdc_error *err)
{
    if (status != TDC_ERR_FORMAT) return about(name, status, err);
    tdc_error cause = *err;
    tdc_error_set(err, status, "%s: %s; --rename %s= leaves it out", name, cause.message, key);
    return status;
}

/* ---- Dims ---- */

static tdc_status take_batch_dims(source *s, const column *model, int rank, tdc_error *err)
{
    if (model->shape.rank < rank)
        return BAD_FILE(err, "\"%s\" has the shape %s, too few dims for --batch-dims %d",
                        model->key, tdc_shape_label(&model->shape).text, rank);
    s->batch_size = model->shape;
    s->batch_size.rank = rank;
    s->time_is_unknown |= s->metadata.no_batch_size;
    s->metadata.no_batch_size = false;
    return TDC_OK;
}

static int dim_named(const source *s, const char *name)
{
    for (int d = 0; d < s->batch_size.rank; d++)
        if (s->metadata.names[d] && strcmp(s->metadata.names[d], name) == 0) return d;
    return NO_TIME;
}

static tdc_status take_time_dim(source *s, const char *text, tdc_error *err)
{
    if (s->metadata.no_batch_size)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--time-dim needs --batch-dims for this file");
    char *end;
    int stated = dim_named(s, "time"), rank = s->batch_size.rank;
    long dim = strtol(text, &end, 10);
    dim = *end ? dim_named(s, text) : dim < 0 ? dim + rank : dim;
    if (dim < 0 || dim >= rank)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--time-dim %s is no dim of the batch size %s", text,
                        tdc_shape_label(&s->batch_size).text);
    if (stated != NO_TIME && stated != dim)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "--time-dim is %s, but the file says that it is %d",
                        text, stated);
    s->metadata.names[dim] = "time";
    return TDC_OK;
}

static tdc_status find_time(source *s, const source_options *options, tdc_error *err)
{
    if (options->time_dim) TDC_TRY(take_time_dim(s, options->time_dim, err));
    s->time_dim = dim_named(s, "time");
    s->time_is_unknown &= s->time_dim == NO_TIME && s->batch_size.rank > 1;
    if (s->time_dim == NO_TIME) s->time_dim = s->batch_size.rank - 1;
    return TDC_OK;
}

static tdc_status find_batch(source *s, const column *flat, int rank, tdc_error *err)
{
    s->batch_size = *tdc_dict_batch_size(s->arrays);
    if (!rank) rank = s->noted_dims;
    if (!rank && flat) {
        if (after_group(flat->key, "rewards") &&
            tdc_shape_numel(&flat->shape) > flat->shape.dims[0] && flat->shape.rank)
            return BAD_FILE(
                err, "\"%s\" has the shape %s, so there may be several envs; pass --batch-dims",
                flat->key, tdc_shape_label(&flat->shape).text);
        rank = 1;
    }
    return rank && s->num_columns ? take_batch_dims(s, flat ? flat : s->columns, rank, err)
                                  : TDC_OK;
}

/* A rename may speak of the file's own names or of those that flat arrays are given. */
static tdc_status plan(source *s, const source_options *options, bool *followed, tdc_error *err)
{
    TDC_TRY(list_arrays(s, err));
    TDC_TRY(follow_renames(s, options, followed, err));
    const column *flat = flat_model(s);
    TDC_TRY(find_batch(s, flat, options->batch_dims, err));
    TDC_TRY(find_time(s, options, err));
    if (flat) TDC_TRY(flat_translate(s, err));
    TDC_TRY(follow_renames(s, options, followed, err));
    if (!options->renamed) return check_followed(options, followed, err);
    for (size_t i = 0; i < options->num_renames; i++) options->renamed[i] |= followed[i];
    return TDC_OK;
}

tdc_status columns_plan(source *s, const source_options *options, tdc_error *err)
{
    bool *followed = calloc(options->num_renames + 1, sizeof *followed);
    if (!followed) return NO_MEMORY(err);
    tdc_status status = plan(s, options, followed, err);
    free(followed);
    return status;
}
