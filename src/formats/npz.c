/* libzip finds the members. It could only read each from start to end, and a window needs a part of
 * every one, so those that are not compressed are used where they lie in the mapped file. */
#include "npz.h"

#include <libdeflate.h>
#include <string.h>
#include <zip.h>

#include "interrupt.h"
#include "note.h"
#include "npy.h"
#include "optional.h"

enum { MOST_DEFLATE_RATIO = 1032, MOST_UNPACKED_IN_MEMORY = 128 << 20 };

typedef struct reader {
    tdc_tensor file;
    zip_source_t *zipped; /* Over `file`. */
    zip_t *archive;
    struct libdeflate_decompressor *inflater;
    uint64_t unpacked_bytes;
} reader;

/* ---- Members ---- */

/* libzip tells where a member's bytes are only by reading the first. */
static tdc_status locate(const reader *r, const zip_stat_t *facts, tdc_tensor *packed,
                         tdc_error *err)
{
    zip_file_t *member = zip_fopen_index(r->archive, facts->index, ZIP_FL_COMPRESSED);
    if (!member) return BAD_FILE(err, "%s", zip_strerror(r->archive));
    int64_t first = zip_fread(member, &(char){0}, 1) == 1 ? zip_source_tell(r->zipped) - 1 : -1;
    zip_fclose(member);
    if (first < 0 || facts->comp_size > (uint64_t)(r->file.numel - first))
        return BAD_FILE(err, "it is cut off");
    *packed = part_of_bytes(&r->file, first, (int64_t)facts->comp_size);
    return TDC_OK;
}

static tdc_status make_room(reader *r, uint64_t size, tdc_tensor *bytes, tdc_error *err)
{
    if ((r->unpacked_bytes += size) > MOST_UNPACKED_IN_MEMORY)
        return scratch_memory((int64_t)size, bytes, err);
    return tdc_tensor_zeros(bytes, TDC_U8, TDC_SHAPE((int64_t)size), (tdc_device){0}, err);
}

static tdc_status inflate_member(reader *r, const zip_stat_t *facts, const tdc_tensor *packed,
                                 tdc_tensor *bytes, tdc_error *err)
{
    if (facts->comp_method != ZIP_CM_DEFLATE)
        return BAD_FILE(err, "it is compressed in a way that NumPy does not use");
    if (facts->size / MOST_DEFLATE_RATIO > facts->comp_size)
        return BAD_FILE(err, "cannot unpack: its size is impossible");
    if (!r->inflater && !(r->inflater = libdeflate_alloc_decompressor())) return NO_MEMORY(err);
    TDC_TRY(make_room(r, facts->size, bytes, err));
    if (libdeflate_deflate_decompress(r->inflater, packed->data, facts->comp_size, bytes->data,
                                      facts->size, NULL) == LIBDEFLATE_SUCCESS)
        return TDC_OK;
    return BAD_FILE(err, "cannot unpack: it is damaged");
}

/* The caller releases `*bytes`, after a failure too. */
static tdc_status unpack(reader *r, const zip_stat_t *facts, tdc_tensor *bytes, tdc_error *err)
{
    tdc_tensor packed;
    TDC_TRY(locate(r, facts, &packed, err));
    if (facts->comp_method == ZIP_CM_STORE)
        *bytes = tdc_tensor_retain(&packed);
    else
        TDC_TRY(inflate_member(r, facts, &packed, bytes, err));
    if (libdeflate_crc32(0, bytes->data, (size_t)bytes->numel) == facts->crc) return TDC_OK;
    return BAD_FILE(err, "it is damaged: its CRC is wrong");
}

/* ---- Arrays ---- */

static tdc_status add_swapped(reader *r, const tdc_tensor *data, const tdc_memory *layout,
                              const char *key, tdc_dict *arrays, tdc_error *err)
{
    tdc_tensor swapped;
    TDC_TRY(make_room(r, (uint64_t)data->numel, &swapped, err));
    int64_t width = tdc_dtype_size(layout->dtype);
    for (int64_t i = 0; i < data->numel - data->numel % width; i++)
        ((char *)swapped.data)[i] = ((const char *)data->data)[i ^ (width - 1)];
    tdc_status status = add_mapped(arrays, key, &swapped, *layout, err);
    tdc_tensor_release(&swapped);
    return status;
}

static tdc_status add_array(reader *r, const tdc_tensor *bytes, const char *key, tdc_dict *arrays,
                            tdc_error *err)
{
    npy_header header;
    TDC_TRY(npy_parse(bytes->data, (size_t)bytes->numel, &header, err));
    if (!header.layout.dtype) return TDC_OK;
    tdc_tensor data = part_of_bytes(bytes, header.header_bytes, bytes->numel - header.header_bytes);
    if (header.big_endian && data.numel)
        return add_swapped(r, &data, &header.layout, key, arrays, err);
    return add_mapped(arrays, key, &data, header.layout, err);
}

static tdc_status read_member(source *s, reader *r, zip_uint64_t index, tdc_error *err)
{
    zip_stat_t facts;
    TDC_TRY(interrupt_check(err));
    if (zip_stat_index(r->archive, index, 0, &facts))
        return BAD_FILE(err, "%s", zip_strerror(r->archive));
    const char *name = facts.name;
    if (has_ending(name, "/")) return TDC_OK;
    if (!has_ending(name, NPZ_MEMBER_ENDING))
        return BAD_FILE(
            err, "this zip is no npz: \"%s\" is not a NumPy array, and nothing is unpickled", name);
    char key[TDC_MAX_KEY_BYTES + 2];
    snprintf(key, sizeof key, "%.*s", (int)(strlen(name) - strlen(NPZ_MEMBER_ENDING)), name);
    slashes_to_dots(key);
    if (source_leaves_out(s, key)) return declare_leaf(s->arrays, key, TDC_U8, TDC_SHAPE(0), err);
    tdc_tensor bytes = {0};
    tdc_status status = unpack(r, &facts, &bytes, err);
    if (status == TDC_OK) status = add_array(r, &bytes, key, s->arrays, err);
    tdc_tensor_release(&bytes);
    return unreadable(name, key, status, err);
}

/* ---- The archive ---- */

static tdc_status open_archive(reader *r, const char *path, tdc_error *err)
{
    TDC_TRY(tdc_map_file(path, &r->file, err));
    zip_error_t error;
    zip_error_init(&error);
    r->zipped = zip_source_buffer_create(r->file.data, (zip_uint64_t)r->file.numel, 0, &error);
    if (r->zipped) r->archive = zip_open_from_source(r->zipped, ZIP_RDONLY, &error);
    if (!r->archive) {
        zip_source_free(r->zipped);
        tdc_error_set(err, TDC_ERR_FORMAT, "%s",
                      zip_error_code_zip(&error) == ZIP_ER_NOZIP
                          ? "the file is cut off: the zip has no table of contents"
                          : zip_error_strerror(&error));
    }
    zip_error_fini(&error);
    return r->archive ? TDC_OK : TDC_ERR_FORMAT;
}

static tdc_status read_archive(source *s, reader *r, tdc_error *err)
{
    TDC_TRY(tdc_dict_create((tdc_shape){0}, &s->arrays, err));
    TDC_TRY(open_archive(r, s->path, err));
    const char *comment = zip_get_archive_comment(r->archive, NULL, 0);
    json_auto_t *note = comment ? json_loads(comment, 0, NULL) : NULL;
    note_read(s, note);
    s->metadata.no_batch_size = true;
    for (zip_int64_t i = 0; i < zip_get_num_entries(r->archive, 0); i++)
        TDC_TRY(read_member(s, r, (zip_uint64_t)i, err));
    return TDC_OK;
}

static tdc_status open_file(source *s, tdc_error *err)
{
    reader r = {0};
    tdc_status status = read_archive(s, &r, err);
    if (r.archive) zip_discard(r.archive);
    libdeflate_free_decompressor(r.inflater);
    tdc_tensor_release(&r.file);
    return status;
}

const format npz_format = {
    NPZ_IDENTITY, .open = open_file, .begin = npz_begin, .append = npz_append, .finish = npz_finish,
};
