/* What a chain keeps for its work on stored steps. */
#ifndef TDC_CHAIN_OFFLINE_H
#define TDC_CHAIN_OFFLINE_H

#include "chain/binding.h"

/* What a transform that changes the batch keeps between calls. */
typedef struct tdc_carry {
    tdc_dict *held, *next_held; /* The second replaces the first when a call succeeds. */
    uint64_t draws;
} tdc_carry;

/* Consecutive transforms that are planned as one graph, or else one transform's `describe`. */
typedef struct tdc_segment {
    int32_t first, count;
    bool inverse;
    bool time_major; /* Results are laid out with time first, as the caller's batch is. */
    tdc_describe *describe;
} tdc_segment;

typedef struct tdc_offline {
    /* The chain as planning sees it. Its binding has the envs of the batch at hand, and the
     * statistics: the live ones if there are any, and otherwise its own. */
    tdc_chain view;
    tdc_binding binding;
    const tdc_binding *live;
    struct tdc_offline_plan *plans; /* The most recently used first. */
    TDC_VECTOR(tdc_carry) carries;  /* For each link. */
    tdc_arena arena;
} tdc_offline;

/* What a graph knows of the batch that it is described for. */
typedef struct tdc_stored {
    const tdc_dict *batch; /* While it is being described. Time is its last dim. */
    int64_t steps;
} tdc_stored;

/* Run `segment` on a batch whose last dim is time, planning it if need be. */
TDC_NODISCARD tdc_status tdc_offline_run(tdc_offline *offline, const tdc_segment *segment,
                                         const tdc_dict *batch, tdc_dict **out, tdc_error *err);

/* Plan it, and run nothing. The graph is borrowed until the next call. */
TDC_NODISCARD tdc_status tdc_offline_describe(tdc_offline *offline, const tdc_segment *segment,
                                              const tdc_dict *batch, const tdc_graph **graph,
                                              tdc_error *err);

/* Whether that graph gives each step a result that depends on no other, and changes no state. */
bool tdc_graph_is_stepwise(const tdc_graph *graph);

void tdc_offline_drop_plans(tdc_offline *offline);

/* Drop the plans and the statistics, which are about to be replaced. NULL is allowed. */
void tdc_offline_forget(tdc_offline *offline);
void tdc_offline_destroy(tdc_offline *offline);

/* ---- Statistics ---- */

/* The chain that holds the statistics of `chain`: itself, unless it has only worked offline. */
const tdc_chain *tdc_offline_keeper(const tdc_chain *chain);

/* Before binding: have the live run start from what was learnt offline. */
TDC_NODISCARD tdc_status tdc_offline_hand_over(tdc_chain *chain, tdc_error *err);

/* Give the slots from `first` on, which are new, the statistics that were set before. */
TDC_NODISCARD tdc_status tdc_offline_load(tdc_offline *offline, tdc_slot *first, tdc_error *err);

/* Remove the slots from `first` on. */
void tdc_offline_drop_slots(tdc_offline *offline, tdc_slot *first);

/* The key under which an offline graph finds a state, or NULL if it can have no such state. */
const char *tdc_offline_state_key(tdc_graph *graph, const tdc_state_options *options);

/* ---- Specs ---- */

/* The first declaration of `key` or, if that is under "next", of the rest of it; or NULL. */
const tdc_declaration *tdc_offline_declaration(const tdc_setup *setup, const char *key);

/* tdc_graph_spec and tdc_graph_simulator_actions for an offline graph. */
const tdc_leaf_spec *tdc_offline_spec(tdc_graph *graph, const char *key);
const tdc_entry *tdc_offline_actions(tdc_graph *graph);

/* `key` without "next." in front. */
static inline const char *tdc_without_next(const char *key)
{
    return strncmp(key, "next.", 5) == 0 ? key + 5 : key;
}

#endif
