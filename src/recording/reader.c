/* Opening a recording: its header, and the events of each chunk. No rows are read. */
#include "recording/reader.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "chain/saved.h"
#include "config/reader.h"
#include "kernels/strides.h"

tdc_status tdc_about_chunk(const tdc_recording *r, int64_t chunk, tdc_status status, tdc_error *err)
{
    if (status != TDC_OK) tdc_error_prefix(err, "%s", tdc_chunk_path(r->folder, chunk).text);
    return status;
}

/* ---- The header ---- */

static tdc_status check_format(tdc_recording *r, const tdc_codec *codec, tdc_error *err)
{
    const char *text = tdc_metadata_get(r->metadata, "recording_version");
    const char *packer = tdc_metadata_get(r->metadata, "codec");
    long version = text ? strtol(text, NULL, 10) : 0;
    if (version < 1)
        return TDC_FAIL(err, TDC_ERR_FORMAT, "this is no recording: it has no recording_version");
    if (version > TDC_RECORDING_VERSION)
        return TDC_FAIL(
            err, TDC_ERR_FORMAT,
            "the recording has version %ld, and this release reads up to %d; use a newer tdchain",
            version, TDC_RECORDING_VERSION);
    if (packer && (!codec || strcmp(codec->name, packer) != 0))
        return TDC_FAIL(
            err, TDC_ERR_FORMAT,
            "the recording is compressed with %.40s, and this program has no such codec", packer);
    r->codec = packer ? codec : NULL;
    return TDC_OK;
}

/* Steps and resets are copied into the buffers that TDC_START describes. */
static bool fits_start(const tdc_recording *r, int table, const tdc_leaf *leaf,
                       const tdc_shape *batch)
{
    if (table != TDC_STEPS && table != TDC_RESETS) return true;
    const tdc_tensor *start = tdc_dict_get(r->header, tdc_path_of("start.%s", leaf->key).text);
    if (!start || start->dtype != leaf->tensor->dtype) return false;
    tdc_shape shape = tdc_shape_part(&start->shape, 1, start->shape.rank - 1);
    return tdc_shape_equal(&shape, batch);
}

static tdc_status read_column(tdc_recording *r, int table, const tdc_leaf *leaf, tdc_error *err)
{
    const tdc_shape *shape = &leaf->tensor->shape, *envs = &r->info.batch_size;
    if (shape->rank == 0) return TDC_DAMAGED(err, "\"%s\" has no rows", leaf->key);
    tdc_shape row = tdc_shape_part(shape, 1, shape->rank - 1), batch = row;
    if ((table == TDC_RESETS && !tdc_shape_join(envs, &row, &batch)) ||
        !tdc_shape_starts_with(&batch, envs) || !fits_start(r, table, leaf, &batch))
        return TDC_DAMAGED(err, "\"%s.%s\" does not fit the other keys", tdc_table_name(table),
                           leaf->key);
    return tdc_table_add(&r->arena, r->tables, table, leaf->key, leaf->tensor->dtype, &row, err);
}

static tdc_status read_tables(tdc_recording *r, tdc_error *err)
{
    const tdc_tensor *mask = tdc_dict_get(r->header, "mask." TDC_MASK_KEY);
    if (!mask || mask->dtype != TDC_U8 || mask->shape.rank == 0 ||
        !tdc_dict_group(r->header, "start"))
        return TDC_DAMAGED(err, "it lacks %s", "\"start\" or \"mask." TDC_MASK_KEY "\"");
    r->info.batch_size = tdc_shape_part(&mask->shape, 1, mask->shape.rank - 1);
    r->envs = tdc_shape_numel(&r->info.batch_size);
    for (int table = 0; table < TDC_NUM_TABLES; table++) {
        const tdc_dict *group = tdc_dict_group(r->header, tdc_table_name(table));
        const tdc_flat *flat = &(tdc_flat){0};
        if (group) TDC_TRY(tdc_dict_flat(group, &flat, err));
        for (size_t i = 0; i < flat->count; i++)
            TDC_TRY(read_column(r, table, &flat->sorted[i], err));
    }
    if (r->tables[TDC_MASKS].columns.count == 1) return TDC_OK;
    return TDC_DAMAGED(err, "it has %s", "more than one mask");
}

/* ---- The chunks ---- */

static tdc_status read_events(const tdc_recording *r, tdc_chunk_file *file, tdc_error *err)
{
    const tdc_tensor *events = tdc_dict_get(file->dict, "events");
    if (!events || events->dtype != TDC_I64 || events->shape.rank != 2 ||
        events->shape.dims[1] != TDC_NOTE_FIELDS)
        return TDC_DAMAGED(err, "\"events\" must be int64 with %d columns", TDC_NOTE_FIELDS);
    TDC_TRY(tdc_read_numbers(file->dict, "counts", TDC_NUM_TABLES, &file->counts, err));
    file->notes = events->data;
    file->end = file->notes + events->shape.dims[0];

    int64_t kinds[TDC_NUM_NOTES] = {0}, masks = 0, most_resets;
    for (const tdc_note *note = file->notes; note < file->end; note++) {
        if (note->kind < 0 || note->kind >= TDC_NUM_NOTES)
            return TDC_DAMAGED(err, "%" PRId64 " is no kind of event", note->kind);
        kinds[note->kind]++;
        masks += note->masked != 0;
    }
    const int64_t *counts = file->counts;
    if (__builtin_mul_overflow(kinds[TDC_EVENT_RESTART] + kinds[TDC_EVENT_SIMULATOR_RESET], r->envs,
                               &most_resets) ||
        counts[TDC_RESETS] < 0 || counts[TDC_RESETS] > most_resets ||
        (uint64_t)counts[TDC_START] > 1 || counts[TDC_MASKS] != masks ||
        counts[TDC_ACTIONS] != kinds[TDC_EVENT_STEP] ||
        counts[TDC_STEPS] != kinds[TDC_EVENT_SIMULATOR_STEP] ||
        counts[TDC_FINALS] != counts[TDC_STEPS] ||
        (kinds[TDC_NOTE_STATE] && !tdc_dict_group(file->dict, "state")))
        return TDC_DAMAGED(err, "%s", "its events and its rows do not match");
    return TDC_OK;
}

tdc_status tdc_chunk_load(const tdc_recording *r, int64_t chunk, tdc_chunk_file *file,
                          tdc_error *err)
{
    tdc_metadata *metadata;
    TDC_TRY(tdc_dict_load(tdc_chunk_path(r->folder, chunk).text, &file->dict, &metadata, err));
    const char *number = tdc_metadata_get(metadata, "chunk");
    bool in_place = number && strtoll(number, NULL, 10) == chunk;
    file->last = tdc_metadata_get(metadata, "last") != NULL;
    tdc_metadata_destroy(metadata);
    return tdc_about_chunk(r, chunk,
                           in_place
                               ? read_events(r, file, err)
                               : (tdc_status)TDC_DAMAGED(err, "this is not chunk %" PRId64, chunk),
                           err);
}

/* One more than the highest number, so that a missing chunk is an error and not an early end. */
static tdc_status count_chunks(const char *folder, int64_t *count, tdc_error *err)
{
    DIR *dir = opendir(folder);
    if (!dir) return TDC_FAIL(err, TDC_ERR_IO, "%s: cannot read: %m", folder);
    *count = 0;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        char *ending;
        int64_t number = strtoll(entry->d_name, &ending, 10);
        if (ending - entry->d_name >= 8 && strcmp(ending, ".safetensors") == 0 &&
            number >= *count && number < INT32_MAX)
            *count = number + 1;
    }
    closedir(dir);
    return TDC_OK;
}

static tdc_status index_chunk(tdc_recording *r, const tdc_chunk_file *file, tdc_error *err)
{
    r->info.steps += file->counts[TDC_ACTIONS];
    r->info.moves += file->counts[TDC_STEPS];
    r->info.finished = file->last;
    for (const tdc_note *note = file->notes; note < file->end; note++)
        r->partial |= note->kind == TDC_EVENT_SIMULATOR_STEP && note->masked;
    return TDC_PUSH(&r->arena, r->ends, r->info.moves) < 0 ? TDC_NO_MEMORY(err) : TDC_OK;
}

/* A power cut damages the chunks that were written last. */
static void advise(const tdc_recording *r, tdc_error *err)
{
    tdc_error cause = *err;
    tdc_error_set(err, cause.status,
                  "%s; without this chunk and the later ones, the first %" PRId64 " steps replay",
                  cause.message, r->info.steps);
}

static tdc_status open_files(tdc_recording *r, const char *path, const tdc_codec *codec,
                             tdc_error *err)
{
    int64_t chunks;
    r->folder = tdc_arena_text(&r->arena, path);
    if (!r->folder) return TDC_NO_MEMORY(err);
    TDC_TRY(count_chunks(path, &chunks, err));
    TDC_TRY(tdc_dict_load(tdc_chunk_path(path, TDC_HEADER).text, &r->header, &r->metadata, err));
    TDC_TRY(tdc_about_chunk(r, TDC_HEADER, check_format(r, codec, err), err));
    TDC_TRY(tdc_about_chunk(r, TDC_HEADER, read_tables(r, err), err));
    r->info.chain = tdc_metadata_get(r->metadata, "chain");
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        tdc_chunk_file file = {0};
        tdc_status status = tdc_chunk_load(r, chunk, &file, err);
        if (status == TDC_OK) status = index_chunk(r, &file, err);
        tdc_dict_destroy(file.dict);
        if (status == TDC_ERR_FORMAT && chunk && err) advise(r, err);
        TDC_TRY(status);
    }
    return TDC_OK;
}

tdc_status tdc_recording_open(const char *path, const tdc_codec *codec, tdc_recording **out,
                              tdc_error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out) return TDC_NO_MEMORY(err);
    tdc_status status = open_files(*out, path, codec, err);
    if (status == TDC_OK) return TDC_OK;
    tdc_recording_close(*out);
    *out = NULL;
    return status;
}

void tdc_recording_close(tdc_recording *r)
{
    if (!r) return;
    tdc_dict_destroy(r->header);
    tdc_metadata_destroy(r->metadata);
    tdc_arena_free(&r->arena);
    free(r);
}

const tdc_recording_info *tdc_recording_describe(const tdc_recording *r)
{
    return &r->info;
}

tdc_status tdc_recording_chain(const tdc_recording *r, const tdc_chain_options *options,
                               tdc_chain **out, tdc_error *err)
{
    *out = NULL;
    if (!r->info.chain)
        return TDC_FAIL(err, TDC_ERR_CONFIG,
                        "%s: its chain was built or changed in C, so the recording has no text of "
                        "it; give a chain to replay it with",
                        r->folder);
    /* Without arrays the header stands in, so that the text cannot make us open a file. */
    const tdc_dict *arrays = tdc_dict_group(r->header, "array");
    return tdc_chain_rebuild(tdc_chunk_path(r->folder, TDC_HEADER).text, r->info.chain,
                             arrays ? arrays : r->header, options, out, err);
}
