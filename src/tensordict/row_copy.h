/* Copying listed rows from one tensor to another, on any device. */
#ifndef TDC_TENSORDICT_ROW_COPY_H
#define TDC_TENSORDICT_ROW_COPY_H

#include "tensordict/tensor.h"

/* A tensor whose first `rank` dims number its rows, in row-major order; and whether the list names
 * them, or they go in turn. */
typedef struct tdc_rows {
    const tdc_tensor *tensor;
    int rank;
    bool listed;
} tdc_rows;

/* Copy and cast a row for each number in `list`. Where `from` is listed, -1 gives a row of zeros;
 * `to` then has its dtype and comes from tdc_tensor_to_fill. */
TDC_NODISCARD tdc_status tdc_rows_copy(tdc_rows to, tdc_rows from, const tdc_tensor *list,
                                       tdc_error *err);

#endif
