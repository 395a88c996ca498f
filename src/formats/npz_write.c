/* Writing an npz. A window has a part of every member, and a zip library writes one after another.
 * Without compression the place of each is known, so the arrays are written in place, and the zip's
 * own records around them at the end. Those always have their 64-bit form. */
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "interrupt.h"
#include "note.h"
#include "npy.h"
#include "npz.h"

enum { ZIP64_VERSION = 45, UTF8_NAMES = 1 << 11, FIRST_OF_1980 = 0x21, ZIP64_FIELD = 1 };
enum { LOCAL_BYTES = 30 + 20, CENTRAL_BYTES = 46 + 28, END_BYTES = 56 + 20 + 22 };

typedef struct member {
    const char *key;
    uint64_t name_bytes, start,
        size; /* It starts with its local record, which `size` leaves out. */
    uint32_t crc;
} member;

static member member_at(const sink *k, size_t index)
{
    const tdc_leaf *leaf = &k->flat->sorted[index];
    uint64_t name_bytes = strlen(leaf->key) + strlen(NPZ_MEMBER_ENDING);
    return (member){leaf->key, name_bytes,
                    (uint64_t)k->offsets[index] - NPY_WRITTEN_BYTES - name_bytes - LOCAL_BYTES,
                    NPY_WRITTEN_BYTES + tdc_tensor_size_bytes(leaf->tensor)};
}

tdc_status npz_begin(sink *k, tdc_error *err)
{
    if (!*k->output.draft)
        return TDC_FAIL(err, TDC_ERR_IO, "an npz can be written only to a regular file");
    if (!k->flat->count) return TDC_FAIL(err, TDC_ERR_ARGUMENT, "there are no keys to write");
    int64_t end = 0;
    for (size_t i = 0; i < k->flat->count; i++) {
        const tdc_leaf *leaf = &k->flat->sorted[i];
        char header[NPY_WRITTEN_BYTES];
        TDC_TRY(about(leaf->key, npy_format(leaf->tensor, header, err), err));
        k->offsets[i] = end + LOCAL_BYTES +
                        (int64_t)(strlen(leaf->key) + strlen(NPZ_MEMBER_ENDING)) +
                        NPY_WRITTEN_BYTES;
        end = k->offsets[i] + (int64_t)tdc_tensor_size_bytes(leaf->tensor);
    }
    k->offsets[k->flat->count] = end;
    return tdc_output_reserve(&k->output, end, err);
}

tdc_status npz_append(sink *k, const tdc_dict *window, tdc_error *err)
{
    return sink_place_all(k, window, k->output.file, err);
}

/* ---- Records ---- */

static char *put(char *at, size_t width, uint64_t number)
{
    return mempcpy(at, &number, width);
}

/* What the local and the central record have in common. */
static char *put_facts(char *at, const member *m, uint64_t extra_bytes)
{
    at = put(put(at, 2, ZIP64_VERSION), 2, UTF8_NAMES);
    at = put(put(at, 4, 0), 2, FIRST_OF_1980); /* No compression, and no time of day. */
    at = put(put(at, 4, m->crc), 8, UINT64_MAX);
    return put(put(at, 2, m->name_bytes), 2, extra_bytes);
}

static char *put_name_and_sizes(char *at, const member *m, uint64_t field_bytes)
{
    at = stpcpy(stpcpy(at, m->key), NPZ_MEMBER_ENDING);
    at = put(put(at, 2, ZIP64_FIELD), 2, field_bytes);
    return put(put(at, 8, m->size), 8, m->size);
}

static char *put_local(char *at, const member *m)
{
    return put_name_and_sizes(put_facts(stpcpy(at, "PK\3\4"), m, 20), m, 16);
}

static char *put_central(char *at, const member *m)
{
    at = put_facts(put(stpcpy(at, "PK\1\2"), 2, ZIP64_VERSION), m, 28);
    at = put(put(at, 6, 0), 4, 0); /* No comment, disk or attributes. */
    return put(put_name_and_sizes(put(at, 4, UINT32_MAX), m, 24), 8, m->start);
}

static char *put_end(char *at, uint64_t count, uint64_t start, uint64_t size, const char *comment)
{
    at = put(stpcpy(at, "PK\6\6"), 8, 44);
    at = put(put(put(at, 2, ZIP64_VERSION), 2, ZIP64_VERSION), 8, 0);
    at = put(put(put(put(at, 8, count), 8, count), 8, size), 8, start);
    at = put(put(put(stpcpy(at, "PK\6\7"), 4, 0), 8, start + size), 4, 1);
    at = put(put(put(stpcpy(at, "PK\5\6"), 4, 0), 4, UINT32_MAX), 8, UINT64_MAX);
    return stpcpy(put(at, 2, strlen(comment)), comment);
}

/* Write what goes before the array number `index`, and add it to the directory at `*at`. */
static tdc_status finish_member(sink *k, const tdc_tensor *file, size_t index, char **at,
                                tdc_error *err)
{
    member m = member_at(k, index);
    char head[LOCAL_BYTES + TDC_MAX_KEY_BYTES + sizeof NPZ_MEMBER_ENDING + NPY_WRITTEN_BYTES];
    char *header = head + LOCAL_BYTES + m.name_bytes;
    TDC_TRY(interrupt_check(err));
    TDC_TRY(npy_format(k->flat->sorted[index].tensor, header, err));
    m.crc = libdeflate_crc32(0, header, NPY_WRITTEN_BYTES);
    if (m.size > NPY_WRITTEN_BYTES)
        m.crc = libdeflate_crc32(m.crc, (char *)file->data + k->offsets[index],
                                 m.size - NPY_WRITTEN_BYTES);
    *at = put_central(*at, &m);
    return write_at(k->output.file, head, put_local(head, &m) + NPY_WRITTEN_BYTES - head,
                    (int64_t)m.start, err);
}

static tdc_status write_records(sink *k, const tdc_tensor *file, char *directory, tdc_error *err)
{
    char *at = directory;
    size_t count = k->flat->count;
    for (size_t i = 0; i < count; i++) TDC_TRY(finish_member(k, file, i, &at, err));
    at = put_end(at, count, (uint64_t)k->offsets[count], (uint64_t)(at - directory),
                 note_write(k).text);
    return write_at(k->output.file, directory, at - directory, k->offsets[count], err);
}

tdc_status npz_finish(sink *k, tdc_status status, tdc_error *err)
{
    TDC_TRY(status);
    size_t size = END_BYTES + sizeof(tdc_label);
    for (size_t i = 0; i < k->flat->count; i++) size += CENTRAL_BYTES + member_at(k, i).name_bytes;
    tdc_tensor file;
    TDC_TRY(tdc_map_file(k->output.draft, &file, err));
    char *directory = malloc(size);
    status = directory ? write_records(k, &file, directory, err) : (tdc_status)NO_MEMORY(err);
    free(directory);
    tdc_tensor_release(&file);
    return status;
}
