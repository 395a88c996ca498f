/* The datasets of an HDF5 file, none of which may lead to another file. */
#ifndef TDC_FORMATS_H5_H
#define TDC_FORMATS_H5_H

#include <hdf5.h>

#include "disk.h"

typedef struct h5_dataset {
    hid_t id, type;  /* The type is that of the elements in memory. */
    tdc_dtype dtype; /* None for text. */
    bool ragged;     /* Each element is a list of bytes, of any length. */
    tdc_shape shape;
    haddr_t place; /* In the file, if its bytes there are those of memory; or HADDR_UNDEF. */
} h5_dataset;

tdc_status h5_open_file(const char *path, hid_t *file, tdc_error *err);

/* Give up an identifier of any kind, if it is valid. */
void h5_release(hid_t id);

/* Call h5_close after a failure too. */
tdc_status h5_open(hid_t file, const char *path, h5_dataset *set, tdc_error *err);
void h5_close(h5_dataset *set);

/* Read `count` indices along `dim` into dense memory. */
tdc_status h5_read(const h5_dataset *set, int dim, int64_t first, int64_t count, void *data,
                   tdc_error *err);

/* Likewise into a new tensor, which the caller releases after a failure too. */
tdc_status h5_read_tensor(const h5_dataset *set, int dim, int64_t first, int64_t count,
                          tdc_tensor *steps, tdc_error *err);

/* Append to the JSON array `paths` each dataset below `group`, by its path from there. */
tdc_status h5_list(hid_t file, const char *group, json_t *paths, tdc_error *err);

#endif
