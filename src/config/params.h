/* A map of arguments to a transform's parameter struct, by its table. */
#ifndef TDC_CONFIG_PARAMS_H
#define TDC_CONFIG_PARAMS_H

#include "chain/setup.h"
#include "config/reader.h"

/* The entry that names the transform in Hydra's notation. */
#define TDC_TARGET_KEY "_target_"

/* Fill the params and id of `link`, whose transform and position are set, and check them. Arguments
 * of the kind TDC_PARAM_CHAIN are left to the caller. */
TDC_NODISCARD tdc_status tdc_read_params(tdc_reader *reader, const tdc_arg *args, tdc_link *link);

/* The fields of `table` alone. `in_chain` lets pass the names that every transform takes. */
TDC_NODISCARD tdc_status tdc_read_table(tdc_reader *reader, const tdc_transform *table,
                                        const tdc_arg *args, bool in_chain, const void **out);

#endif
