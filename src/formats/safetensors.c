/* One safetensors file. */
#include <stdlib.h>
#include <unistd.h>

#include "disk.h"

/* It has no magic number, so it is tried last. It starts with the length of a JSON object,
 * and either of the two will do, so that a damaged file is told what is wrong with it. */
static bool recognises(const glimpse *input)
{
    const char *length = input->head;
    return !input->is_folder &&
           (input->head[sizeof(uint64_t)] == '{' || !(length[5] | length[6] | length[7]));
}

static tdc_status open_file(source *s, tdc_error *err)
{
    TDC_TRY(tdc_dict_load(s->path, &s->arrays, &s->loaded, err));
    s->metadata = *s->loaded;
    return TDC_OK;
}

/* A pipe cannot be written out of order, so its bytes wait in a scratch file, `k->state`. */
static tdc_output *destination(sink *k)
{
    return k->state ? k->state : &k->output;
}

static tdc_status begin(sink *k, tdc_error *err)
{
    if (lseek(k->output.file, 0, SEEK_CUR) < 0) {
        if (!(k->state = malloc(sizeof(tdc_output)))) return NO_MEMORY(err);
        TDC_TRY(scratch_open(k->state, err));
    }
    return tdc_dict_write_header(k->keys, &k->options.metadata, destination(k), k->offsets, err);
}

static tdc_status append(sink *k, const tdc_dict *window, tdc_error *err)
{
    return sink_place_all(k, window, destination(k)->file, err);
}

static tdc_status finish(sink *k, tdc_status status, tdc_error *err)
{
    if (!k->state) return status;
    tdc_tensor bytes;
    status = scratch_close(k->state, status, &bytes, err);
    if (status == TDC_OK)
        status = tdc_output_write(&k->output, bytes.data, (size_t)bytes.numel, err);
    tdc_tensor_release(&bytes);
    free(k->state);
    return status;
}

const format safetensors_format = {
    .name = "safetensors",
    .recognises = recognises,
    .open = open_file,
    .ending = ".safetensors",
    .begin = begin,
    .append = append,
    .finish = finish,
};
