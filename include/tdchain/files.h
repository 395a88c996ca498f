/** Files of any format: mapping one, and writing one that appears whole or not at all. */
#ifndef TDCHAIN_FILES_H
#define TDCHAIN_FILES_H

#include "tdchain/tensor.h"

TDC_BEGIN_DECLS

enum { TDC_MAX_PATH_BYTES = 4096 };

/** Map the regular file at `path` as uint8, until the last reference to `*bytes` is released.
 * Writes go to private copies of its pages. An empty file leaves `*bytes` zeroed. */
TDC_API TDC_NODISCARD tdc_status tdc_map_file(const char *path, tdc_tensor *bytes, tdc_error *err);

/** A file that is written under another name, and then renamed. */
typedef struct tdc_output {
    int file; /**< A descriptor, open for writing. */
    char target[TDC_MAX_PATH_BYTES];
    char draft[TDC_MAX_PATH_BYTES]; /**< Empty for a device or pipe, which is written directly. */
    /** Set it not to wait for the disk. A power cut may then leave the file hollow. */
    bool unsynced;
} tdc_output;

/** After a success, tdc_output_close must follow. */
TDC_API TDC_NODISCARD tdc_status tdc_output_open(tdc_output *output, const char *path,
                                                 tdc_error *err);

/** Take room on the disk for a file of this size. Writing it is then quicker, and a disk that is
 * too full is found now. */
TDC_API TDC_NODISCARD tdc_status tdc_output_reserve(tdc_output *output, int64_t size_bytes,
                                                    tdc_error *err);

TDC_API TDC_NODISCARD tdc_status tdc_output_write(tdc_output *output, const void *data,
                                                  size_t size_bytes, tdc_error *err);

/** Put the file in place if `status` is TDC_OK, or else discard it. Yields the first failure. */
TDC_API TDC_NODISCARD tdc_status tdc_output_close(tdc_output *output, tdc_status status,
                                                  tdc_error *err);

TDC_END_DECLS

#endif
