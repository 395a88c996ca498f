/* NumPy's zip of arrays. */
#ifndef TDC_FORMATS_NPZ_H
#define TDC_FORMATS_NPZ_H

#include "format.h"

#define NPZ_MEMBER_ENDING ".npy"

/* The sink's side, in npz_write.c. */
tdc_status npz_begin(sink *k, tdc_error *err);
tdc_status npz_append(sink *k, const tdc_dict *window, tdc_error *err);
tdc_status npz_finish(sink *k, tdc_status status, tdc_error *err);

#endif
