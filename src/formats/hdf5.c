/* An HDF5 file: Minari's episodes, or else an array for each dataset. */
#include <stdlib.h>
#include <string.h>

#include "minari.h"
#include "optional.h"

typedef struct reader {
    hid_t file;
    tdc_tensor bytes; /* The file, mapped, unless it is Minari's. */
    minari minari;
    h5_dataset *sets; /* They stay open, and so do their caches. */
    size_t count;
    json_t *indices; /* Into `sets`, by key, for those that are not mapped. */
} reader;

static tdc_status add_dataset(reader *r, const char *path, const char *key, tdc_dict *arrays,
                              tdc_error *err)
{
    json_int_t index = (json_int_t)r->count++;
    h5_dataset *set = &r->sets[index];
    TDC_TRY(h5_open(r->file, path, set, err));
    if (set->ragged) return BAD_FILE(err, "rows of varying length are not supported");
    if (!set->dtype) return TDC_OK;
    if (tdc_dict_has(arrays, key)) return BAD_FILE(err, "two keys are called \"%s\"", key);
    tdc_memory layout = {.dtype = set->dtype, set->shape};
    uint64_t size = (uint64_t)(tdc_shape_numel(&set->shape) * tdc_dtype_size(set->dtype));
    if (set->place <= (uint64_t)r->bytes.numel && size <= (uint64_t)r->bytes.numel - set->place) {
        tdc_tensor part = part_of_bytes(&r->bytes, (int64_t)set->place, (int64_t)size);
        h5_close(set);
        return add_mapped(arrays, key, &part, layout, err);
    }
    TDC_TRY(declare_leaf(arrays, key, set->dtype, set->shape, err));
    return json_object_set_new_nocheck(r->indices, key, json_integer(index)) ? NO_MEMORY(err)
                                                                             : TDC_OK;
}

static tdc_status visit_dataset(source *s, const char *path, tdc_error *err)
{
    char key[TDC_MAX_KEY_BYTES + 2];
    snprintf(key, sizeof key, "%s", path);
    slashes_to_dots(key);
    if (after_group(key, "metadata")) return TDC_OK; /* D4RL's, which is not per step. */
    if (source_leaves_out(s, key)) return declare_leaf(s->arrays, key, TDC_U8, TDC_SHAPE(0), err);
    return unreadable(path, key, add_dataset(s->state, path, key, s->arrays, err), err);
}

static tdc_status add_datasets(source *s, reader *r, tdc_error *err)
{
    json_auto_t *paths = json_array();
    if (!folder_has(s->path, ".")) TDC_TRY(tdc_map_file(s->path, &r->bytes, err));
    TDC_TRY(h5_list(r->file, "/", paths, err));
    r->sets = calloc(json_array_size(paths) + 1, sizeof *r->sets);
    if (!r->sets || !(r->indices = json_object())) return NO_MEMORY(err);
    for (size_t i = 0; i < json_array_size(paths); i++)
        TDC_TRY(visit_dataset(s, json_string_value(json_array_get(paths, i)), err));
    return TDC_OK;
}

/* A Minari dataset may be given by its own folder, or by the folder "data" in that. */
static tdc_status open_file_or_folder(const char *given, hid_t *file, tdc_error *err)
{
    pathname data, path;
    if (!folder_has(given, ".")) return h5_open_file(given, file, err);
    if (!folder_has(given, MINARI_FILE)) {
        TDC_TRY(folder_entry(given, "data", &data, err));
        given = data.text;
    }
    if (!folder_has(given, MINARI_FILE))
        return BAD_FILE(err,
                        "there is no data/" MINARI_FILE "; Minari's Arrow format is not supported");
    TDC_TRY(folder_entry(given, MINARI_FILE, &path, err));
    return about(MINARI_FILE, h5_open_file(path.text, file, err), err);
}

static tdc_status open_input(source *s, tdc_error *err)
{
    reader *r = s->state = calloc(1, sizeof *r);
    if (!r) return NO_MEMORY(err);
    s->metadata.no_batch_size = true;
    TDC_TRY(tdc_dict_create((tdc_shape){0}, &s->arrays, err));
    TDC_TRY(open_file_or_folder(s->path, &r->file, err));
    TDC_TRY(minari_open(&r->minari, r->file, s->arrays, err));
    if (!r->minari.count) return add_datasets(s, r, err);
    s->noted_dims = 1;
    s->metadata.names[0] = "time";
    return TDC_OK;
}

static int64_t extent(const source *s, int64_t first)
{
    const reader *r = s->state;
    return r->minari.count ? minari_extent(&r->minari, first) : INT64_MAX;
}

static tdc_status fetch(source *s, const char *array, int64_t first, int64_t count,
                        tdc_tensor *steps, tdc_error *err)
{
    const reader *r = s->state;
    if (r->minari.count)
        return minari_fetch(&r->minari, &(tdc_leaf){array, tdc_dict_get(s->arrays, array)}, first,
                            count, steps, err);
    const json_t *index = json_object_get(r->indices, array);
    if (!index)
        return view_steps(tdc_dict_get(s->arrays, array), s->time_dim, first, count, steps, err);
    return h5_read_tensor(&r->sets[json_integer_value(index)], s->time_dim, first, count, steps,
                          err);
}

static void close_input(source *s)
{
    reader *r = s->state;
    if (!r) return;
    for (size_t i = 0; i < r->count; i++) h5_close(&r->sets[i]);
    free(r->sets);
    tdc_tensor_release(&r->bytes);
    json_decref(r->indices);
    minari_close(&r->minari);
    h5_release(r->file);
    free(r);
}

const format hdf5_format = {
    HDF5_IDENTITY, .open = open_input, .fetch = fetch, .extent = extent, .close = close_input,
};
