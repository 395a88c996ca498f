/* The keys of a saved state (docs/state.md), and the checks that all who read one share. */
#ifndef TDC_CHAIN_SAVED_H
#define TDC_CHAIN_SAVED_H

#include "chain/binding.h"
#include "tdchain/state.h"

/* Users keep these in files, so none may ever change its meaning. */
#define TDC_SAVED_VERSION "tdchain_state"
#define TDC_SAVED_STATISTICS "statistics"
#define TDC_SAVED_ENV_STATISTICS "env_statistics"
#define TDC_SAVED_MEMORY "memory"
#define TDC_SAVED_OUTPUT "output"
#define TDC_SAVED_FINAL "final"
#define TDC_SAVED_MASKS "masks"
#define TDC_SAVED_STARTED "started"
#define TDC_SAVED_SYNCED "synced"
#define TDC_SAVED_OFFERED "offered"
#define TDC_SAVED_DELTA "delta"

/* A key by value. One that does not fit is cut to a length that is still past the limit. */
typedef struct tdc_path {
    char text[TDC_MAX_KEY_BYTES + 2];
} tdc_path;

tdc_path tdc_path_of(const char *format, ...) TDC_PRINTF(1, 2);

/* `key` with `name` for its last part. */
tdc_path tdc_path_beside(const char *key, const char *name);

tdc_path tdc_saved_key(const tdc_slot *slot);

/* What a tap holds is not saved, so that a state fits a chain with or without taps. */
bool tdc_link_is_tap(const tdc_link *link);

/* Pass `status` on, with the slot's transform in front of the message of a failure. */
tdc_status tdc_saved_blame(tdc_status status, const tdc_chain *chain, const tdc_slot *slot,
                           tdc_error *err);

/* Wait until a chain that must be bound may be read or written from the host. */
TDC_NODISCARD tdc_status tdc_saved_wait(const tdc_chain *chain, tdc_error *err);

/* A dictionary that holds the version alone. */
TDC_NODISCARD tdc_status tdc_saved_create(tdc_dict **out, tdc_error *err);

/* Refuse what is no state, or one that is too new. */
TDC_NODISCARD tdc_status tdc_saved_check_version(const tdc_dict *state, tdc_error *err);

/* Put a contiguous host copy of `tensor` under `key`. */
TDC_NODISCARD tdc_status tdc_saved_put(tdc_dict *dict, const char *key, const tdc_tensor *tensor,
                                       tdc_error *err);

/* Likewise each leaf of `from`, which may be NULL, inside `group` unless that is NULL. */
TDC_NODISCARD tdc_status tdc_saved_put_all(tdc_dict *dict, const char *group, const tdc_dict *from,
                                           tdc_error *err);

/* Copy the leaf `key` of `state`, which may be NULL, into `staged`. It must be there, with the
 * dtype and shape of `like`. */
TDC_NODISCARD tdc_status tdc_saved_take(tdc_dict *staged, const tdc_dict *state, const char *key,
                                        const tdc_tensor *like, tdc_error *err);

/* ---- Statistics. These dictionaries hold a host copy of each under its saved key. ---- */

TDC_NODISCARD tdc_status tdc_statistics_read(const tdc_chain *chain, tdc_dict *into,
                                             tdc_error *err);
TDC_NODISCARD tdc_status tdc_statistics_write(tdc_chain *chain, const tdc_dict *staged,
                                              tdc_error *err);

typedef enum tdc_fit {
    TDC_FIT_RESUME, /* The chain's own shapes, and any values that a run can arrive at. */
    TDC_FIT_EXACT,  /* Its own shapes, and finite values. */
    TDC_FIT_ADAPT,  /* Finite values, of any number of envs or pooled. */
} tdc_fit;

/* Check the statistics in `state`, which may be NULL, and stage them in the chain's shapes. */
TDC_NODISCARD tdc_status tdc_statistics_fit(const tdc_chain *chain, const tdc_dict *state,
                                            tdc_fit fit, tdc_dict *staged, tdc_error *err);

#endif
