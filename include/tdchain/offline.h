/** Running a chain on stored steps, as a replay buffer does. docs/offline.md has the rules.
 *
 * Time is the batch dim named "time", or else the last one; the other batch dims are envs. Keys are
 * spelled in full, as in "next.reward". */
#ifndef TDCHAIN_OFFLINE_H
#define TDCHAIN_OFFLINE_H

#include "tdchain/chain.h"

TDC_BEGIN_DECLS

/** Send `batch`, which is on the chain's device, through the transforms from first to last.
 *
 * The chain may be bound or not, and a live run goes on undisturbed, but for its statistics: they
 * are the same ones, and learn from the batch in TDC_TRAIN mode. Each layout is planned once.
 *
 * The caller owns `*out`, which is complete on return and NULL on failure. It shares with `batch`
 * the leaves that no transform computes; no later call writes to the others. */
TDC_API TDC_NODISCARD tdc_status tdc_chain_apply(tdc_chain *chain, const tdc_dict *batch,
                                                 tdc_dict **out, tdc_error *err);

/** Likewise through their inverses, from last to first. */
TDC_API TDC_NODISCARD tdc_status tdc_chain_apply_inverse(tdc_chain *chain, const tdc_dict *batch,
                                                         tdc_dict **out, tdc_error *err);

/** Whether batches laid out like this one, which has at least two steps, may be cut along time and
 * sent through piece by piece, with the result of the whole. That is so if no transform looks at
 * other steps, learns or draws. Nothing is run, and where there is doubt the answer is no. */
TDC_API bool tdc_chain_applies_stepwise(tdc_chain *chain, const tdc_dict *batch, bool inverse);

/** Forget the steps that MultiStepTransform holds back, before a batch that does not follow on
 * from the last. */
TDC_API void tdc_chain_drop_held_steps(tdc_chain *chain);

TDC_END_DECLS

#endif
