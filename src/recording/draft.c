#include "recording/draft.h"

#include <stdlib.h>
#include <string.h>

#include "base/math.h"
#include "kernels/strides.h"

/* ---- Filling ---- */

static tdc_status reserve(tdc_chunk_draft *draft, tdc_table *table, int64_t rows, tdc_error *err)
{
    TDC_EACH (column, table->columns) draft->size_bytes += (size_t)rows * column->row_bytes;
    if (table->used + rows <= table->size) return TDC_OK;
    int64_t size = 2 * table->used + rows;
    TDC_EACH (column, table->columns) {
        char *grown = realloc(column->rows, (size_t)size * column->row_bytes + 1);
        if (!grown) return TDC_NO_MEMORY(err);
        column->rows = grown;
    }
    table->size = size;
    return TDC_OK;
}

/* The column's leaf, whose first `rank` dims a row does not have. */
static tdc_status find(const tdc_column *column, const tdc_dict *batch, int rank,
                       const tdc_tensor **leaf, tdc_error *err)
{
    TDC_TRY(tdc_dict_require(batch, column->key, leaf, err));
    tdc_shape row = tdc_shape_part(&(*leaf)->shape, rank, (*leaf)->shape.rank - rank);
    if ((*leaf)->dtype == column->dtype && tdc_shape_equal(&row, &column->shape)) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_LAYOUT, "\"%s\" is %s, but is recorded as %s", column->key,
                    tdc_type_label((*leaf)->dtype, &row).text,
                    tdc_type_label(column->dtype, &column->shape).text);
}

/* Whether the leaf is a member of an array of structs on the host, or is laid out like one. */
static bool has_dense_rows(const tdc_tensor *leaf)
{
    if (tdc_tensor_is_cuda(leaf) || leaf->shape.rank == 0) return false;
    tdc_shape row = tdc_shape_part(&leaf->shape, 1, leaf->shape.rank - 1);
    return tdc_strides_are_dense(&row, 1, leaf->strides + 1);
}

static inline void collect(char *to, const char *from, int64_t pitch, int64_t count, size_t size)
{
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++) memcpy(to + (size_t)i * size, from + i * pitch, size);
}

/* Small members are the common case, and each size that the compiler knows is one move. */
static void copy_member(const tdc_member *m, int64_t first, int64_t count)
{
    char *to = m->to + (size_t)first * m->size_bytes;
    const char *from = m->from + first * m->pitch;
    switch (m->size_bytes) {
    case 1: collect(to, from, m->pitch, count, 1); break;
    case 4: collect(to, from, m->pitch, count, 4); break;
    case 8: collect(to, from, m->pitch, count, 8); break;
    case 16: collect(to, from, m->pitch, count, 16); break;
    default: collect(to, from, m->pitch, count, m->size_bytes);
    }
}

/* A few structs at a time, so that each comes into the cache once for all its members. */
static void copy_members(const tdc_chunk_draft *draft)
{
    enum { STRUCTS = 128 };
    for (int64_t first = 0; first < draft->envs; first += STRUCTS)
        TDC_EACH (member, draft->members)
            copy_member(member, first, tdc_least(STRUCTS, draft->envs - first));
}

/* Copy the leaf now, or leave it to copy_members. */
static tdc_status take_leaf(tdc_chunk_draft *draft, const tdc_column *column, char *to,
                            const tdc_tensor *leaf, tdc_error *err)
{
    if (!leaf->contiguous && leaf->numel && has_dense_rows(leaf) &&
        leaf->shape.dims[0] == draft->envs) {
        tdc_member member = {to, leaf->data, leaf->strides[0] * tdc_dtype_size(leaf->dtype),
                             column->row_bytes / (size_t)draft->envs};
        return TDC_PUSH(&draft->arena, draft->members, member) < 0 ? TDC_NO_MEMORY(err) : TDC_OK;
    }
    if (leaf->contiguous && leaf->numel && !tdc_tensor_is_cuda(leaf)) {
        memcpy(to, leaf->data, column->row_bytes);
        return TDC_OK;
    }
    tdc_tensor slot;
    TDC_TRY(tdc_tensor_wrap(&slot, &(tdc_memory){to, column->dtype, column->shape}, err));
    return tdc_tensor_copy(&slot, leaf, err);
}

/* The simulator may not have written these yet, and a file's bools are 0 or 1. */
static void tidy_bools(const tdc_table *table)
{
    TDC_EACH (column, table->columns) {
        char *row = tdc_column_row(column, table->used);
        if (column->dtype == TDC_BOOL)
            for (size_t i = 0, size = column->row_bytes; i < size; i++)
                row[i] = (char)(row[i] != 0);
    }
}

tdc_status tdc_draft_add_batch(tdc_chunk_draft *draft, int table, const tdc_dict *batch,
                               tdc_error *err)
{
    tdc_table *to = &draft->tables[table];
    TDC_TRY(reserve(draft, to, 1, err));
    draft->members.count = 0;
    TDC_EACH (column, to->columns) {
        const tdc_tensor *leaf;
        TDC_TRY(find(column, batch, 0, &leaf, err));
        TDC_TRY(take_leaf(draft, column, tdc_column_row(column, to->used), leaf, err));
    }
    if (draft->members.count) copy_members(draft);
    if (table == TDC_START || table == TDC_FINALS) tidy_bools(to);
    to->used++;
    return TDC_OK;
}

/* Which envs end cannot be predicted, so the mask is read 64 envs at a time, as bits. */
static int64_t list_chosen(const uint8_t *mask, int64_t envs, int64_t *chosen)
{
    const uint64_t low = 0x7f7f7f7f7f7f7f7f, to_top_byte = 0x0002040810204081;
    int64_t count = 0, env = 0;
    for (; mask && env + 64 <= envs; env += 64) {
        uint64_t bits = 0, word;
#pragma GCC unroll 8
        for (int at = 0; at < 64; at += 8) {
            memcpy(&word, mask + env + at, sizeof word);
            uint64_t nonzero = (((word & low) + low) | word) & ~low;
            bits |= nonzero * to_top_byte >> 56 << at;
        }
        for (; bits; bits &= bits - 1) chosen[count++] = env + __builtin_ctzll(bits);
    }
    for (; env < envs; env++)
        if (!mask || mask[env]) chosen[count++] = env;
    return count;
}

static tdc_status gather(const tdc_chunk_draft *draft, const tdc_column *column,
                         const tdc_dict *batch, int64_t count, tdc_error *err)
{
    const tdc_tensor *leaf;
    tdc_tensor copy = {0};
    int rank = tdc_dict_batch_size(batch)->rank;
    TDC_TRY(find(column, batch, rank, &leaf, err));
    int64_t pitch = (int64_t)column->row_bytes;
    if (rank == 1 && has_dense_rows(leaf)) {
        pitch = leaf->strides[0] * tdc_dtype_size(leaf->dtype);
    } else {
        TDC_TRY(tdc_tensor_on_host(leaf, leaf->dtype, &copy, err));
        leaf = &copy;
    }
    char *to = tdc_column_row(column, draft->tables[TDC_RESETS].used);
    for (int64_t i = 0; i < count && column->row_bytes; i++, to += column->row_bytes)
        memcpy(to, (char *)leaf->data + draft->chosen[i] * pitch, column->row_bytes);
    tdc_tensor_release(&copy);
    return TDC_OK;
}

tdc_status tdc_draft_add_resets(tdc_chunk_draft *draft, const tdc_dict *batch, const uint8_t *mask,
                                tdc_error *err)
{
    if (tdc_shape_numel(tdc_dict_batch_size(batch)) != draft->envs)
        return TDC_FAIL(err, TDC_ERR_LAYOUT, "the batch size %s is not the recorded one",
                        tdc_shape_label(tdc_dict_batch_size(batch)).text);
    tdc_table *to = &draft->tables[TDC_RESETS];
    int64_t count = list_chosen(mask, draft->envs, draft->chosen);
    TDC_TRY(reserve(draft, to, count, err));
    TDC_EACH (column, to->columns) TDC_TRY(gather(draft, column, batch, count, err));
    to->used += count;
    return TDC_OK;
}

/* ---- Saving ---- */

static tdc_status put_column(tdc_dict *file, const tdc_column *column, int64_t count,
                             const tdc_codec *codec, tdc_error *err)
{
    tdc_memory memory;
    size_t size = (size_t)count * column->row_bytes;
    TDC_TRY(tdc_column_memory(column, count, &memory, err));
    if (!codec || !size) return tdc_dict_wrap(file, column->name, &memory, err);

    tdc_tensor room;
    size_t bound = codec->bound(size);
    TDC_TRY(tdc_tensor_uninitialised(&room, TDC_U8, TDC_SHAPE((int64_t)bound), err));
    size = codec->pack(room.data, bound, column->rows, size);
    tdc_tensor packed = tdc_tensor_narrow(&room, 0, 0, (int64_t)size);
    tdc_status status =
        size ? tdc_dict_set(file, column->name, &packed, err)
             : (tdc_status)TDC_FAIL(err, TDC_ERR_CALLBACK, "%s could not pack \"%s\"", codec->name,
                                    column->name);
    tdc_tensor_release(&room);
    return status;
}

static tdc_status fill(tdc_dict *file, const tdc_chunk_draft *draft, const tdc_codec *codec,
                       tdc_error *err)
{
    tdc_memory events = {draft->notes.items, TDC_I64,
                         TDC_SHAPE(draft->notes.count, TDC_NOTE_FIELDS)};
    TDC_TRY(tdc_dict_wrap(file, "events", &events, err));
    TDC_TRY(
        tdc_dict_zeros(file, "counts", TDC_I64, TDC_SHAPE(TDC_NUM_TABLES), (tdc_device){0}, err));
    int64_t *counts = tdc_dict_get(file, "counts")->data;
    for (int table = 0; table < TDC_NUM_TABLES; table++) {
        counts[table] = draft->tables[table].used;
        TDC_EACH (column, draft->tables[table].columns)
            TDC_TRY(put_column(file, column, counts[table], codec, err));
    }
    if (!draft->state) return TDC_OK;
    tdc_dict *state;
    TDC_TRY(tdc_dict_add_group(file, "state", (tdc_shape){0}, &state, err));
    return tdc_dict_update(state, draft->state, err);
}

tdc_status tdc_draft_save(tdc_chunk_draft *draft, const char *folder, int64_t chunk, bool last,
                          const tdc_record_options *options, tdc_error *err)
{
    tdc_label number = tdc_label_of("%lld", (long long)chunk);
    tdc_attribute attributes[] = {{"chunk", number.text}, {"last", "true"}};
    tdc_metadata metadata = {.attributes = attributes, .num_attributes = last ? 2 : 1};
    tdc_dict *file;
    TDC_TRY(tdc_dict_create((tdc_shape){0}, &file, err));
    tdc_status status = fill(file, draft, options->codec, err);
    if (status == TDC_OK)
        status = tdc_chunk_save(file, &metadata, folder, chunk, options->sync, err);
    tdc_dict_destroy(file);

    for (int table = 0; table < TDC_NUM_TABLES; table++) draft->tables[table].used = 0;
    tdc_dict_destroy(draft->state);
    draft->state = NULL;
    draft->notes.count = 0;
    draft->size_bytes = 0;
    return status;
}

void tdc_draft_free(tdc_chunk_draft *draft)
{
    for (int table = 0; table < TDC_NUM_TABLES; table++)
        TDC_EACH (column, draft->tables[table].columns) free(column->rows);
    tdc_dict_destroy(draft->state);
    tdc_arena_free(&draft->arena);
}
