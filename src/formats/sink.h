/* An output of any format, to which windows of steps are appended. It appears whole or not at all.
 * Every message starts with the path. */
#ifndef TDC_FORMATS_SINK_H
#define TDC_FORMATS_SINK_H

#include "source.h"

typedef struct sink_options {
    const char *path;
    const char *format; /* By name. Default: by the path's ending, or else safetensors. */
    tdc_metadata metadata;
    int time_dim;    /* With NO_TIME, one window is the whole output. */
    int64_t steps;   /* In all the windows together. */
    bool no_default; /* Refuse a path whose ending says nothing. */
    /* How a table numbers its lines. Default: from zero. */
    int64_t first_step;
    const int64_t *env_numbers;
} sink_options;

typedef struct sink {
    sink_options options;
    int64_t written; /* Steps. */

    /* The rest belongs to src/formats. */
    const struct format *format;
    void *state;    /* The format's own. */
    tdc_dict *keys; /* Each key's dtype and whole shape, without values. */
    const tdc_flat *flat;
    tdc_output output; /* Of a format that is one file. */
    bool opened;
    int64_t *offsets; /* For the format to note where each sorted key goes, and the end. */
    tdc_tensor dense;
    struct mapped_file *mapped; /* The one file, or in a folder one for each sorted key; or NULL. */
} sink;

/* What `options` points to is borrowed. sink_close must follow, after a failure too. */
tdc_status sink_open(sink *k, const sink_options *options, tdc_error *err);

/* The first window fixes the keys, so even an output of no steps needs one. */
tdc_status sink_append(sink *k, const tdc_dict *window, tdc_error *err);

/* Put the output in place if `status` is TDC_OK, or else discard it. Yields the first failure.
 * A zeroed sink may be closed. */
tdc_status sink_close(sink *k, tdc_status status, tdc_error *err);

/* All three, for a dictionary that is there in full. */
tdc_status sink_save(const char *path, const tdc_dict *dict, const tdc_metadata *metadata,
                     tdc_error *err);

#endif
