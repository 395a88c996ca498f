/* The failures that the formats and the commands have in common. */
#ifndef TDC_FORMATS_ERRORS_H
#define TDC_FORMATS_ERRORS_H

#include "tdchain/base.h"

#define NO_MEMORY(err) TDC_FAIL(err, TDC_ERR_NOMEM, "out of memory")
#define BAD_FILE(err, ...) TDC_FAIL(err, TDC_ERR_FORMAT, __VA_ARGS__)
#define CANNOT_WRITE(err) TDC_FAIL(err, TDC_ERR_IO, "cannot write: %m")
#define NEEDS_PACKAGE(err, what, package)                                                          \
    BAD_FILE(err, "this tdchain was built without %s; install %s and build it again", what, package)

/* Yields `status`, and after a failure puts `what` in front of the message. */
static inline tdc_status about(const char *what, tdc_status status, tdc_error *err)
{
    if (status != TDC_OK) tdc_error_prefix(err, "%s", what);
    return status;
}

#endif
