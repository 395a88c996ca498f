/* Arguments as numbers, which may be spelled out as text. NaN is refused. */
#ifndef TDC_CONFIG_NUMBERS_H
#define TDC_CONFIG_NUMBERS_H

#include "config/values.h"

tdc_status tdc_read_number(tdc_reader *reader, const tdc_arg *arg, double *out);
tdc_status tdc_read_int(tdc_reader *reader, const tdc_arg *arg, int64_t *out);

/* From a number, nested lists, a tensor or a file. It has at least one value. */
tdc_status tdc_read_array(tdc_reader *reader, const tdc_arg *arg, tdc_array *out);

/* From `{file: PATH, key: KEY}`, which names a tensor in a safetensors file. */
tdc_status tdc_read_array_file(tdc_reader *reader, const tdc_arg *map, tdc_array *out);

/* From a list of sizes, or one size. */
tdc_status tdc_read_shape(tdc_reader *reader, const tdc_arg *arg, tdc_shape *out);

/* A relative path starts from the folder of the YAML file that gives it. */
tdc_status tdc_read_path(tdc_reader *reader, const tdc_arg *arg, const char **out);

/* Likewise for a file that is opened later: the path is absolute, and a recording keeps it. */
tdc_status tdc_read_lasting_path(tdc_reader *reader, const tdc_arg *arg, const char **out);

#endif
