/* Files in an input's folder, writing in place, and scratch files. */
#ifndef TDC_FORMATS_DISK_H
#define TDC_FORMATS_DISK_H

#include <jansson.h>

#include "format.h"

typedef struct pathname {
    char text[TDC_MAX_PATH_BYTES];
} pathname;

/* The entry `name` of `folder`, which need not exist. A name or a symbolic link that could lead
 * elsewhere is refused. */
tdc_status folder_entry(const char *folder, const char *name, pathname *path, tdc_error *err);

/* Whether anything is at the relative path `name`. */
bool folder_has(const char *folder, const char *name);

/* Read the JSON object in the entry `name`. The caller owns `*object`, after a failure too. */
tdc_status folder_json(const char *folder, const char *name, json_t **object, tdc_error *err);

tdc_status write_at(int file, const char *bytes, int64_t size, int64_t offset, tdc_error *err);

/* Open a file without a name in TMPDIR, or else in /var/tmp, which unlike /tmp is always a disk. */
tdc_status scratch_open(tdc_output *scratch, tdc_error *err);

/* Map what has been written if `status` is TDC_OK, and close the file. Yields the first failure. */
tdc_status scratch_close(tdc_output *scratch, tdc_status status, tdc_tensor *bytes, tdc_error *err);

/* Bytes, at least one, that such a file holds in place of memory. */
tdc_status scratch_memory(int64_t size_bytes, tdc_tensor *bytes, tdc_error *err);

#endif
