#include "optional.h"

#include <string.h>

#include "jpeg.h"

bool is_npz(const glimpse *input)
{
    return memcmp(input->head, "PK\3\4", 4) == 0 || memcmp(input->head, "PK\5\6", 4) == 0;
}

bool has_hdf5_ending(const char *path)
{
    return has_ending(path, ".h5") || has_ending(path, ".hdf5");
}

/* The magic number may come after a block of the user's own, so the ending counts too. */
bool is_hdf5(const glimpse *input)
{
    const char *path = input->path;
    if (input->is_folder)
        return folder_has(path, MINARI_FILE) || folder_has(path, "data/" MINARI_FILE) ||
               folder_has(path, "data/metadata.json");
    return memcmp(input->head, "\x89HDF", 4) == 0 || has_hdf5_ending(path);
}

#if !defined(WITH_libzip) || !defined(WITH_libdeflate)
const format npz_format = {NPZ_IDENTITY, .missing = "libzip-dev and libdeflate-dev"};
#endif

#ifndef WITH_hdf5
const format hdf5_format = {HDF5_IDENTITY, .missing = "libhdf5-dev"};
#endif

#ifndef WITH_libjpeg
tdc_status jpeg_decode(const void *bytes, size_t size, tdc_shape *shape, void *pixels,
                       tdc_error *err)
{
    (void)bytes, (void)size, (void)shape, (void)pixels;
    return NEEDS_PACKAGE(err, "JPEG", "libjpeg-dev");
}
#endif
