/** Seeing the values between a chain's transforms, for debugging. */
#ifndef TDCHAIN_TAPS_H
#define TDCHAIN_TAPS_H

#include "tdchain/config.h"

TDC_BEGIN_DECLS

/** What follows each key in tdc_tap.values. */
#define TDC_TAP_SUFFIX ".value"

typedef struct tdc_tap {
    const char *transform; /**< The name of the one before the tap; NULL at the chain's input. */
    const char *id;        /**< Its `id`, or NULL. */
    tdc_position at;
    /** Every key but the actions, as the last step or reset of each env left it, with the envs
     * along the first dim. NULL until the chain is bound, or if there are no keys. */
    const tdc_dict *values;
} tdc_tap;

/** Have a chain that is not bound yet keep a copy of its keys at its input and after each of the
 * transforms that it has now. The whole chain still runs, so resets, actions and random numbers
 * are as they were. Outputs may differ by rounding, as less is fused. The copies are part of
 * tdc_chain_state but not of a saved state, and the chain no longer runs on stored steps. */
TDC_API TDC_NODISCARD tdc_status tdc_chain_add_taps(tdc_chain *chain, tdc_error *err);

/** Describe the tap that follows the first `index` transforms, or return false if there is none.
 * What it points to is borrowed for the chain's life. */
TDC_API bool tdc_chain_tap(const tdc_chain *chain, size_t index, tdc_tap *tap);

TDC_END_DECLS

#endif
