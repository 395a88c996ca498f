/* The part of writing files that only the library uses. */
#ifndef TDC_IO_OUTPUT_H
#define TDC_IO_OUTPUT_H

#include <sys/uio.h>

#include "tdchain/files.h"

/* Write at most IOV_MAX `pieces`, which are used up, in one call where the system allows. */
TDC_NODISCARD tdc_status tdc_output_gather(tdc_output *output, struct iovec *pieces, int count,
                                           tdc_error *err);

/* Wait until the names in a directory are on the disk. */
TDC_NODISCARD tdc_status tdc_sync_folder(const char *path, tdc_error *err);

#endif
