#include "recording/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "chain/saved.h"
#include "io/format.h"
#include "io/output.h"

tdc_status tdc_table_add(tdc_arena *arena, tdc_table *tables, int table, const char *key,
                         tdc_dtype dtype, const tdc_shape *shape, tdc_error *err)
{
    const char *group = tdc_table_name(table);
    const char *name = tdc_arena_text(arena, tdc_path_of("%s.%s", group, key).text);
    if (!name) return TDC_NO_MEMORY(err);
    tdc_column column = {name + strlen(group) + 1, name, dtype, *shape,
                         (size_t)(tdc_shape_numel(shape) * tdc_dtype_size(dtype))};
    return TDC_PUSH(arena, tables[table].columns, column) < 0 ? TDC_NO_MEMORY(err) : TDC_OK;
}

tdc_status tdc_column_memory(const tdc_column *column, int64_t count, tdc_memory *memory,
                             tdc_error *err)
{
    *memory = (tdc_memory){column->rows, column->dtype};
    TDC_TRY(tdc_shape_rebatch(&column->shape, 0, &TDC_SHAPE(count), &memory->shape, err));
    return tdc_type_check(memory->dtype, &memory->shape, err);
}

int64_t tdc_next_chosen(const uint8_t *mask, int64_t env, int64_t count)
{
    if (!mask) return env;
    /* Few envs end at once, so most words are zero. */
    for (uint64_t word; env + (int64_t)sizeof word <= count; env += (int64_t)sizeof word) {
        memcpy(&word, mask + env, sizeof word);
        if (word) return env + __builtin_ctzll(word) / CHAR_BIT;
    }
    while (env < count && !mask[env]) env++;
    return env;
}

tdc_file_path tdc_chunk_path(const char *folder, int64_t chunk)
{
    tdc_file_path path;
    if (chunk == TDC_HEADER)
        snprintf(path.text, sizeof path.text, "%s/" TDC_RECORDING_HEADER, folder);
    else
        snprintf(path.text, sizeof path.text, "%s/%08" PRId64 ".safetensors", folder, chunk);
    return path;
}

tdc_status tdc_chunk_save(const tdc_dict *file, const tdc_metadata *metadata, const char *folder,
                          int64_t chunk, bool sync, tdc_error *err)
{
    TDC_TRY(tdc_dict_write(file, metadata, tdc_chunk_path(folder, chunk).text, sync, err));
    return sync ? tdc_sync_folder(folder, err) : TDC_OK;
}

tdc_status tdc_read_numbers(const tdc_dict *file, const char *key, int64_t count,
                            const int64_t **numbers, tdc_error *err)
{
    const tdc_tensor *tensor = tdc_dict_get(file, key);
    *numbers = tdc_tensor_i64(tensor);
    if (*numbers && tensor->numel == count) return TDC_OK;
    return TDC_DAMAGED(err, "\"%s\" must hold %" PRId64 " int64", key, count);
}
