/* Writing safetensors. The header is padded to eight bytes and the widest dtypes come first, so
 * every tensor is aligned although the format allows no gaps. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/math.h"
#include "io/metadata.h"
#include "io/output.h"

enum { MAX_PIECES = 256 };

typedef struct writer {
    tdc_leaf *leaves; /* In the order of the file. */
    size_t count;
    char *header;
    uint64_t padded_bytes, data_bytes; /* Of the header, and of all that follows it. */
    bool unsynced;
    /* What is still to be written. One large write fills larger pages than many small ones. */
    struct iovec pieces[MAX_PIECES];
    int num_pieces;
} writer;

static int by_width_then_key(const void *left, const void *right)
{
    const tdc_leaf *a = left, *b = right;
    int64_t narrower = tdc_dtype_size(b->tensor->dtype) - tdc_dtype_size(a->tensor->dtype);
    return narrower ? (int)narrower : strcmp(a->key, b->key);
}

static tdc_status order_leaves(writer *w, const tdc_dict *dict, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(dict, &flat, err));
    w->leaves = calloc(flat->count + 1, sizeof *w->leaves);
    if (!w->leaves) return TDC_NO_MEMORY(err);
    for (; w->count < flat->count; w->count++) w->leaves[w->count] = flat->leaves[w->count];
    qsort(w->leaves, w->count, sizeof *w->leaves, by_width_then_key);
    return TDC_OK;
}

/* `*offset` moves from the start of the leaf's data to its end. */
static tdc_status describe_leaf(const tdc_leaf *leaf, json_int_t *offset, json_t *header,
                                tdc_error *err)
{
    const tdc_tensor *tensor = leaf->tensor;
    json_int_t begin = *offset;
    if (strcmp(leaf->key, TDC_METADATA_KEY) == 0)
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the format reserves this key");
    if (__builtin_add_overflow(begin, tdc_tensor_size_bytes(tensor), offset))
        return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the size of the file overflows");
    json_auto_t *shape = tdc_shape_to_json(&tensor->shape);
    return tdc_json_add(header, err, "{s:{s:s, s:O, s:[I,I]}}", leaf->key, "dtype",
                        tdc_dtype_code(tensor->dtype), "shape", shape, "data_offsets", begin,
                        *offset);
}

static tdc_status make_header(writer *w, const tdc_dict *dict, const tdc_metadata *metadata,
                              tdc_error *err)
{
    json_auto_t *header = json_object();
    json_int_t offset = 0;
    TDC_TRY(tdc_metadata_write(metadata, tdc_dict_batch_size(dict), header, err));
    for (const tdc_leaf *leaf = w->leaves; leaf < w->leaves + w->count; leaf++)
        TDC_TRY(tdc_about_key(describe_leaf(leaf, &offset, header, err), leaf->key, err));
    w->header = json_dumps(header, JSON_COMPACT);
    if (!w->header) return TDC_NO_MEMORY(err);
    w->padded_bytes = (uint64_t)tdc_round_up((int64_t)strlen(w->header), sizeof(uint64_t));
    w->data_bytes = (uint64_t)offset;
    if (strlen(w->header) <= TDC_MAX_HEADER_BYTES) return TDC_OK;
    return TDC_FAIL(err, TDC_ERR_ARGUMENT, "the header would have %zu bytes, and the limit is %d",
                    strlen(w->header), TDC_MAX_HEADER_BYTES);
}

static void queue(writer *w, const void *data, size_t size_bytes)
{
    w->pieces[w->num_pieces++] = (struct iovec){(void *)data, size_bytes};
}

static tdc_status flush(writer *w, tdc_output *output, tdc_error *err)
{
    int count = w->num_pieces;
    w->num_pieces = 0;
    return tdc_output_gather(output, w->pieces, count, err);
}

static tdc_status write_leaf(writer *w, tdc_output *output, const tdc_leaf *leaf, tdc_error *err)
{
    const tdc_tensor *dense = leaf->tensor;
    tdc_tensor copy = {0};
    if (!dense->contiguous || tdc_tensor_is_cuda(dense)) {
        TDC_TRY(tdc_tensor_clone(dense, (tdc_device){TDC_CPU}, &copy, err));
        dense = &copy;
    }
    queue(w, dense->data, tdc_tensor_size_bytes(dense));
    tdc_status status =
        tdc_about_key(tdc_check_bools(dense, TDC_ERR_ARGUMENT, err), leaf->key, err);
    if (status == TDC_OK && (dense == &copy || w->num_pieces == MAX_PIECES))
        status = flush(w, output, err);
    tdc_tensor_release(&copy);
    return status;
}

/* With its length before it and its padding. */
static int64_t header_bytes(const writer *w)
{
    return (int64_t)(sizeof w->padded_bytes + w->padded_bytes);
}

static tdc_status start_file(writer *w, tdc_output *output, tdc_error *err)
{
    static const char padding[] = "       ";
    size_t length = strlen(w->header);
    queue(w, &w->padded_bytes, sizeof w->padded_bytes);
    queue(w, w->header, length);
    queue(w, padding, w->padded_bytes - length);
    return tdc_output_reserve(output, (int64_t)((uint64_t)header_bytes(w) + w->data_bytes), err);
}

static tdc_status write_contents(writer *w, tdc_output *output, tdc_error *err)
{
    TDC_TRY(start_file(w, output, err));
    for (size_t i = 0; i < w->count; i++) TDC_TRY(write_leaf(w, output, &w->leaves[i], err));
    return flush(w, output, err);
}

static tdc_status write_file(writer *w, const tdc_dict *dict, const tdc_metadata *metadata,
                             const char *path, tdc_error *err)
{
    tdc_output output;
    TDC_TRY(order_leaves(w, dict, err));
    TDC_TRY(make_header(w, dict, metadata, err));
    TDC_TRY(tdc_output_open(&output, path, err));
    output.unsynced = w->unsynced;
    return tdc_output_close(&output, write_contents(w, &output, err), err);
}

tdc_status tdc_dict_save(const tdc_dict *dict, const tdc_metadata *metadata, const char *path,
                         tdc_error *err)
{
    return tdc_dict_write(dict, metadata, path, true, err);
}

tdc_status tdc_dict_write(const tdc_dict *dict, const tdc_metadata *metadata, const char *path,
                          bool sync, tdc_error *err)
{
    writer w = {.unsynced = !sync};
    tdc_metadata own = {0};
    for (int d = 0; d < tdc_dict_batch_size(dict)->rank; d++)
        own.names[d] = tdc_dict_dim_name(dict, d);
    tdc_status status = write_file(&w, dict, metadata ? metadata : &own, path, err);
    if (status != TDC_OK) tdc_error_prefix(err, "%s", path);
    free(w.leaves);
    free(w.header);
    return status;
}

static int by_key(const void *left, const void *right)
{
    return strcmp(((const tdc_leaf *)left)->key, ((const tdc_leaf *)right)->key);
}

static tdc_status lay_out(writer *w, const tdc_dict *dict, const tdc_metadata *metadata,
                          int64_t *offsets, tdc_error *err)
{
    const tdc_flat *flat;
    TDC_TRY(tdc_dict_flat(dict, &flat, err));
    TDC_TRY(order_leaves(w, dict, err));
    TDC_TRY(make_header(w, dict, metadata, err));
    int64_t offset = header_bytes(w);
    for (const tdc_leaf *leaf = w->leaves; leaf < w->leaves + w->count; leaf++) {
        const tdc_leaf *sorted = bsearch(leaf, flat->sorted, flat->count, sizeof *leaf, by_key);
        offsets[sorted - flat->sorted] = offset;
        offset += (int64_t)tdc_tensor_size_bytes(leaf->tensor);
    }
    return TDC_OK;
}

tdc_status tdc_dict_write_header(const tdc_dict *dict, const tdc_metadata *metadata,
                                 tdc_output *output, int64_t *offsets, tdc_error *err)
{
    writer w = {0};
    tdc_status status = lay_out(&w, dict, metadata ? metadata : &(tdc_metadata){0}, offsets, err);
    if (status == TDC_OK) status = start_file(&w, output, err);
    if (status == TDC_OK) status = flush(&w, output, err);
    free(w.leaves);
    free(w.header);
    return status;
}
