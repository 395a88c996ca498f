/* Small operations on tensors and keys, for the formats and the commands. */
#ifndef TDC_FORMATS_TENSORS_H
#define TDC_FORMATS_TENSORS_H

#include "errors.h"
#include "tdchain/tdchain.h"

enum { NO_TIME = -1 };

/* Give `dict` a leaf that has a dtype and a shape, and takes no memory. */
tdc_status declare_leaf(tdc_dict *dict, const char *key, tdc_dtype dtype, tdc_shape shape,
                        tdc_error *err);

/* tdc_dict_set, and release `tensor` whatever the result. */
tdc_status move_leaf(tdc_dict *dict, const char *key, tdc_tensor *tensor, tdc_error *err);

/* `shape` with `count` steps. */
tdc_shape with_steps(tdc_shape shape, int time_dim, int64_t count);

/* A view that holds no reference. */
tdc_status view_steps(const tdc_tensor *tensor, int time_dim, int64_t first, int64_t count,
                      tdc_tensor *view, tdc_error *err);

/* Likewise, with the dim at `from` moved to `to`. */
tdc_status view_moved(const tdc_tensor *tensor, int from, int to, tdc_tensor *view, tdc_error *err);

/* Fails for a shape whose size is negative or overflows. */
tdc_status size_of_array(tdc_dtype dtype, const tdc_shape *shape, int64_t *bytes, tdc_error *err);

/* Fails if `dtype` is bool and a byte is neither 0 nor 1. */
tdc_status check_bools(tdc_dtype dtype, const void *data, int64_t count, tdc_error *err);

/* Some of `bytes`. They share its reference, and hold none of their own. */
tdc_tensor part_of_bytes(const tdc_tensor *bytes, int64_t first, int64_t count);

/* Add a leaf that shares `bytes`, which must be just enough for the dtype and shape of `layout`. */
tdc_status add_mapped(tdc_dict *dict, const char *key, const tdc_tensor *bytes, tdc_memory layout,
                      tdc_error *err);

/* In either case of letters. */
bool has_ending(const char *text, const char *ending);

void slashes_to_dots(char *key);

/* What follows `group` in `key`, which is nothing or starts with a dot. NULL for another key. */
const char *after_group(const char *key, const char *group);

#endif
