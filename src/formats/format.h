/* What a format declares, and what it has to work with. */
#ifndef TDC_FORMATS_FORMAT_H
#define TDC_FORMATS_FORMAT_H

#include "sink.h"

/* In the order in which they are tried. X(name) stands for `name_format`, defined in name.c. */
#define FORMATS(X) X(recording) X(buffer) X(memmap) X(npz) X(hdf5) X(csv) X(safetensors)

enum { HEAD_BYTES = 16 };
enum { MANY_KEYS = 64 }; /* From here on, a system call for each is to be avoided. */

/* Enough of an input to tell its format. */
typedef struct glimpse {
    const char *path;
    bool is_folder;
    char head[HEAD_BYTES]; /* A file's first bytes, padded with zeros. */
} glimpse;

typedef struct format {
    const char *name;
    const char *missing; /* The package that this build lacks, and without which nothing works. */

    /* ---- Reading ---- */
    bool (*recognises)(const glimpse *input);
    /* Set `s->arrays`, with the batch size that the file states, and `s->metadata`. */
    tdc_status (*open)(source *s, tdc_error *err);
    /* For arrays that are not mapped: `count` steps, at least one, along `s->time_dim`. The caller
     * releases `*steps`, which must outlast later fetches. */
    tdc_status (*fetch)(source *s, const char *array, int64_t first, int64_t count,
                        tdc_tensor *steps, tdc_error *err);
    /* Optional. The most steps that one fetch from `first` can give, such as the rest of a chunk.
     */
    int64_t (*extent)(const source *s, int64_t first);
    void (*close)(source *s); /* Optional. Called after a failure to open too. */

    /* ---- Writing ---- */
    const char *ending; /* Of a path that asks for this format. */
    bool is_folder;     /* Otherwise `k->output` is opened and closed for it. */
    tdc_status (*begin)(sink *k, tdc_error *err);
    tdc_status (*append)(sink *k, const tdc_dict *window, tdc_error *err);
    /* Optional. Called after any failure too, and yields the first one. */
    tdc_status (*finish)(sink *k, tdc_status status, tdc_error *err);
} format;

#define FORMAT_DECLARE(name) extern const format name##_format;
FORMATS(FORMAT_DECLARE)

tdc_status format_of_input(const char *path, const format **out, tdc_error *err);
tdc_status format_of_output(const sink_options *options, const format **out, tdc_error *err);

/* ---- columns.c ---- */

/* While opening: whether --rename drops this array. Any leaf may then stand in for it, so that one
 * that cannot be read is no obstacle. */
bool source_leaves_out(const source *s, const char *array);

/* Yields `status`, and after a failure names the array, and the option that leaves its `key` out.
 */
tdc_status unreadable(const char *name, const char *key, tdc_status status, tdc_error *err);

/* ---- sink.c ---- */

int64_t sink_steps_of(const sink *k, const tdc_dict *window);

/* ---- place.c ---- */

/* sink_place for every key. */
tdc_status sink_place_all(sink *k, const tdc_dict *window, int file, tdc_error *err);

/* Write this window of the sorted key number `index` into its whole array, which is dense and
 * starts at `k->offsets[index]` of `file`. */
tdc_status sink_place(sink *k, const tdc_dict *window, size_t index, int file, tdc_error *err);

/* Give up what those have mapped. */
void sink_unmap(sink *k);

#endif
