/* Stored steps a portion at a time, for work that needs far more memory than its result. */
#ifndef TDC_TRANSFORMS_PORTIONS_H
#define TDC_TRANSFORMS_PORTIONS_H

#include "transforms/builtin.h"

/* tdc_batch_describe on up to `most` steps at once, for a description that treats each alone. */
tdc_status tdc_describe_in_portions(tdc_batch_call *call, const tdc_dict *batch, int64_t most,
                                    tdc_describe *describe, tdc_dict **out, tdc_error *err);

#endif
