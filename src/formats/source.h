/* An input of any format, read as windows of consecutive steps in TorchRL's episode layout.
 *
 *     TDC_TRY(source_open(&in, path, &call->input, err));
 *     TDC_TRY(source_require_time(&in, err));
 *     for (int64_t first = 0, count; first < in.steps; first += count) {
 *         count = source_window(&in, first);
 *         TDC_TRY(source_read(&in, first, count, &window, err));
 *         ...
 *     }
 *
 * Every message starts with the path. */
#ifndef TDC_FORMATS_SOURCE_H
#define TDC_FORMATS_SOURCE_H

#include "tensors.h"

/* What the user says of a file. All zeros leaves everything to the file. */
typedef struct source_options {
    const char *time_dim; /* A number, which may count from the end, or a dim's name. */
    int batch_dims;
    const char *const *renames; /* Each is OLD=NEW, or OLD= to leave a key out. */
    size_t num_renames;
    /* Optional. Each is set once its rename has found a key, and one that finds none is no error
     * until source_check_renames. */
    bool *renamed;
} source_options;

typedef struct source {
    const char *path;
    tdc_dict *keys;        /* Each key's dtype and whole shape, without values. */
    tdc_shape batch_size;  /* Time included. */
    tdc_metadata metadata; /* Dim names and attributes. */
    int time_dim;          /* NO_TIME without batch dims; the whole file is then one step. */
    int64_t steps, envs, step_bytes;

    /* The rest belongs to src/formats. */
    const struct format *format;
    const source_options *options; /* Borrowed while it is being opened. */
    void *state;                   /* The format's own. */
    tdc_dict *arrays;     /* As the file names them. Without values if the format fetches. */
    tdc_metadata *loaded; /* Destroyed with the source. */
    bool time_is_unknown; /* The last batch dim is then only a guess. */
    int noted_dims;       /* Batch dims that the file states, although `arrays` has none. */
    struct column *columns, *flags; /* The latter end episodes in a file of flat arrays, */
    size_t num_columns, num_flags;
    bool has_final; /* whose last observation may be the result of its last step. */
    tdc_dict *window;
} source;

/* `path` is borrowed. Call source_close after a failure too. */
tdc_status source_open(source *s, const char *path, const source_options *options, tdc_error *err);
void source_close(source *s);

tdc_status source_check_renames(const source_options *options, tdc_error *err);

/* Forget all but these keys and groups, so that the others are never read. */
tdc_status source_select(source *s, const char *const *keys, size_t count, tdc_error *err);

/* Fail, naming the option to pass, unless the batch dims are known; or they and the time dim. */
tdc_status source_require_batch(const source *s, tdc_error *err);
tdc_status source_require_time(const source *s, tdc_error *err);

/* How many steps from `first` on are best read at once: a few megabytes, and zero at the end. */
int64_t source_window(const source *s, int64_t first);

/* The size for a window of results that have the source's batch dims, and `step_bytes` a step. */
int64_t source_steps_in_window(const source *s, int64_t step_bytes);

/* Any `count` steps from `first` on, with the source's batch dims in their order. The window is on
 * the host, may have any strides, and is borrowed until the next read. Do not write to it. */
tdc_status source_read(source *s, int64_t first, int64_t count, const tdc_dict **window,
                       tdc_error *err);

#endif
