/* Writing a window into its place in a dense array. Each index of the dims before time has a piece
 * of its own there. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "disk.h"

/* Where there are many such pieces, their system calls cost more than their bytes. */
enum { SMALL_PIECE_BYTES = 8 << 10 };

typedef struct mapped_file {
    char *bytes; /* MAP_FAILED where mapping was tried in vain. */
    int64_t size;
} mapped_file;

/* The room is taken first, since a full disk would be a signal in a mapping and not an error. */
static void map_file(mapped_file *m, int file)
{
    m->bytes = fallocate(file, 0, 0, m->size)
                   ? MAP_FAILED
                   : mmap(NULL, (size_t)m->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

static int64_t end_of(const sink *k, size_t index)
{
    return k->offsets[index] + (int64_t)tdc_tensor_size_bytes(k->flat->sorted[index].tensor);
}

/* The whole array of the key number `index`, or NULL if its file cannot be mapped. */
static char *mapped_values(sink *k, size_t index, int file)
{
    if (!k->mapped && !(k->mapped = calloc(k->flat->count, sizeof *k->mapped))) return NULL;
    bool alone = k->format->is_folder;
    mapped_file *m = &k->mapped[alone ? index : 0];
    if (!m->bytes) {
        m->size = end_of(k, index);
        for (size_t i = 0; !alone && i < k->flat->count; i++)
            if (end_of(k, i) > m->size) m->size = end_of(k, i);
        map_file(m, file);
    }
    return m->bytes == MAP_FAILED ? NULL : m->bytes + k->offsets[index];
}

void sink_unmap(sink *k)
{
    for (const mapped_file *m = k->mapped; m && m < k->mapped + k->flat->count; m++)
        if (m->bytes && m->bytes != MAP_FAILED) munmap(m->bytes, (size_t)m->size);
    free(k->mapped);
}

static tdc_status copy_into(const sink *k, const tdc_memory *array, const tdc_tensor *steps,
                            tdc_error *err)
{
    int dim = k->options.time_dim;
    tdc_tensor whole, slot;
    TDC_TRY(tdc_tensor_wrap(&whole, array, err));
    TDC_TRY(view_steps(&whole, dim, k->written, dim == NO_TIME ? 1 : steps->shape.dims[dim], &slot,
                       err));
    return tdc_tensor_copy(&slot, steps, err);
}

/* `steps` itself if it can be written as it is, or else a copy in the sink's buffer. */
static tdc_status make_dense(sink *k, const tdc_tensor *steps, const char **bytes, tdc_error *err)
{
    *bytes = steps->data;
    if (steps->contiguous && !tdc_tensor_is_cuda(steps)) return TDC_OK;
    int64_t size = (int64_t)tdc_tensor_size_bytes(steps);
    if (k->dense.numel < size) {
        tdc_tensor_release(&k->dense);
        TDC_TRY(tdc_tensor_zeros(&k->dense, TDC_U8, TDC_SHAPE(size), (tdc_device){0}, err));
    }
    tdc_tensor dense;
    *bytes = k->dense.data;
    TDC_TRY(tdc_tensor_wrap(&dense, &(tdc_memory){k->dense.data, steps->dtype, steps->shape}, err));
    return tdc_tensor_copy(&dense, steps, err);
}

tdc_status sink_place(sink *k, const tdc_dict *window, size_t index, int file, tdc_error *err)
{
    const tdc_tensor *steps = tdc_dict_get(window, k->flat->sorted[index].key);
    if (!steps->numel) return TDC_OK;
    int time_dim = k->options.time_dim;
    int64_t count = sink_steps_of(k, window), pieces = 1;
    for (int d = 0; d < time_dim && count < k->options.steps; d++) pieces *= steps->shape.dims[d];
    int64_t piece_bytes = (int64_t)tdc_tensor_size_bytes(steps) / pieces;
    bool many = pieces > 1 || (!k->format->is_folder && k->flat->count >= MANY_KEYS);
    char *values = many && piece_bytes < SMALL_PIECE_BYTES ? mapped_values(k, index, file) : NULL;
    if (values)
        return copy_into(k,
                         &(tdc_memory){values, steps->dtype, k->flat->sorted[index].tensor->shape},
                         steps, err);
    const char *bytes;
    TDC_TRY(make_dense(k, steps, &bytes, err));
    for (int64_t i = 0; i < pieces; i++) {
        int64_t offset = piece_bytes / count * (i * k->options.steps + k->written);
        TDC_TRY(
            write_at(file, bytes + i * piece_bytes, piece_bytes, k->offsets[index] + offset, err));
    }
    return TDC_OK;
}

tdc_status sink_place_all(sink *k, const tdc_dict *window, int file, tdc_error *err)
{
    for (size_t i = 0; i < k->flat->count; i++) TDC_TRY(sink_place(k, window, i, file, err));
    return TDC_OK;
}
