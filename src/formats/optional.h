/* The formats that need a library. A build without it still knows them, and names the package. */
#ifndef TDC_FORMATS_OPTIONAL_H
#define TDC_FORMATS_OPTIONAL_H

#include "disk.h"

#define MINARI_FILE "main_data.hdf5"

bool is_npz(const glimpse *input);
bool has_hdf5_ending(const char *path);
bool is_hdf5(const glimpse *input);

#define NPZ_IDENTITY .name = "npz", .recognises = is_npz, .ending = ".npz"
#define HDF5_IDENTITY .name = "HDF5", .recognises = is_hdf5

#endif
