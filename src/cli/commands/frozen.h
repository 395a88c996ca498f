/* A chain's YAML, rewritten to be frozen. */
#ifndef TDC_CLI_FROZEN_H
#define TDC_CLI_FROZEN_H

#include "../../formats/tensors.h"

/* Write the chain at `path` to `output`, with `frozen: statistics` in place of any that it has.
 * If `folder` is not NULL, it is put in front of the relative paths of arrays. */
tdc_status frozen_write(const char *path, const char *statistics, const char *folder,
                        tdc_output *output, tdc_error *err);

#endif
