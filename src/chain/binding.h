/* A chain, and all that it holds once it is bound to a simulator's keys. */
#ifndef TDC_CHAIN_BINDING_H
#define TDC_CHAIN_BINDING_H

#include "chain/graph.h"
#include "kernels/backend.h"

/* A key that a call is given or fills in. Lists of them are in strcmp order. */
typedef struct tdc_port {
    const char *key;
    tdc_role role;
    tdc_dtype dtype;
    tdc_shape shape;           /* Of one env. */
    const tdc_leaf_spec *spec; /* As declared for a key of the simulator, or NULL. */
    tdc_value value;           /* What the first step graph ends with, for the other keys. */
} tdc_port;

typedef TDC_VECTOR(tdc_port) tdc_ports;

/* Where a call writes a port. Plans hold the address of `tensor` and follow its data pointer. */
typedef struct tdc_outlet {
    tdc_tensor *tensor;
    tdc_tensor *alias; /* The same output in the dictionary of the reset, or NULL. */
    void *own;         /* The chain's own buffer. */
    bool viewed;       /* It points into an input, and nothing writes it. */
} tdc_outlet;

/* One of the simulator's actions, which the inverse writes. */
typedef struct tdc_command {
    const tdc_port *port;
    tdc_tensor tensor; /* Borrowed from the last call. */
    size_t leaf;
} tdc_command;

/* One tensor of state. */
typedef struct tdc_slot {
    const char *path;
    const tdc_tensor *tensor;
    int32_t link; /* -1 for the chain's own. */
    bool shared, statistic, follows_seed;
    bool foreign; /* The driver or another layer writes it too. */
    double initial, fading;
    bool streams, draws; /* It names each env's random stream, or counts its draws. */
    bool reset_updates;  /* A reset has a value for it. */
    int64_t last_graph;
    tdc_value value; /* In that graph. */
    UT_hash_handle hh;
} tdc_slot;

#define TDC_EACH_SLOT(slot, binding)                                                               \
    for (const tdc_slot *(slot) = (binding)->slots; (slot); (slot) = (slot)->hh.next)

/* What tdc_graph_spec told a transform in the first step graph. */
typedef struct tdc_answer {
    int32_t link;
    const tdc_leaf_spec *spec;
} tdc_answer;

/* An action that a transform reads at step. */
typedef struct tdc_action_reader {
    int32_t link;
    tdc_port port;
} tdc_action_reader;

/* The leaves of a call. Inputs are numbered through both lists. */
typedef struct tdc_call_keys {
    const tdc_flat *given, *final; /* The second may be NULL. */
} tdc_call_keys;

typedef struct tdc_view {
    int32_t output, input;
} tdc_view;

/* One job, ready to run on dictionaries of one layout. */
typedef struct tdc_plan {
    tdc_layout_id layout;
    tdc_mode mode;
    tdc_executable *executable;
    int64_t epoch;           /* The binding's, when the executable last read its addresses. */
    bool followed_up, waits; /* After a run, it reports its checks or waits; and the second. */
    TDC_VECTOR(tdc_view) views;
    struct tdc_plan *next;
    tdc_program program;
    tdc_graph graph;
    tdc_arena arena;
} tdc_plan;

typedef struct tdc_binding {
    tdc_plan *plans[TDC_NUM_JOBS];       /* Lists, the most recently used first. */
    tdc_layout_id layouts[TDC_NUM_JOBS]; /* Of each first plan, or zero if its mode is over. */
    tdc_plan *keep_final;
    int64_t epoch; /* Counts the moves of outlets. */
    bool started;  /* It has been reset, and has not failed since. */
    bool failed;
    bool profiling;
    bool host_simulator, host_policy; /* Of a chain on a GPU. */
    bool pinned;                      /* The outputs are page-locked. */
    struct tdc_crossing *crossing;    /* NULL unless it is on a GPU and has a cast. */

    tdc_arena arena;
    tdc_mode mode;              /* The one that it was made in. */
    bool abridged;              /* That mode left something out. */
    const tdc_link *translator; /* A train_only transform that gives actions another meaning. */
    tdc_shape batch_size;
    int64_t rows;
    tdc_ports raw, outputs, policy; /* The simulator's keys, ours, and the policy's actions. */
    tdc_outlet *outlets;            /* For `outputs`. */
    TDC_VECTOR(tdc_command) commands;
    tdc_layout_id commands_layout;    /* Of the dictionary that they were last found in. */
    const tdc_entry **actions_before; /* For each link. */
    TDC_VECTOR(tdc_action_reader) action_readers;
    tdc_leaf *leaves; /* Room for those of a step and of its final observations. */
    TDC_VECTOR(tdc_answer) answers;
    TDC_VECTOR(const char *) unrecorded;

    tdc_dict *output, *reset_output, *final, *actions, *state;
    tdc_tensor ended, needs_reset, restarted;
    tdc_tensor selected, stepping; /* The envs of a call, and those of them that do not restart. */
    tdc_tensor refused; /* An int64 for each env: 0, or one more than an index into `refusals`. */
    TDC_VECTOR(const char *) refusals;
    bool rehearsing; /* Nothing is refused then. */
    TDC_VECTOR(struct tdc_resource *) resources;
    tdc_slot *slots;
    /* The statistics as they were when last merged or set, or NULL if as they start; and when the
     * last delta since then was made, or NULL. */
    tdc_dict *synced, *offered;
    int64_t graphs; /* How many have been started, each lane of a triage included. */
    tdc_chain_counters counters;
} tdc_binding;

/* What can happen to a chain, other than a step or reset, that a recorder must know. */
typedef enum tdc_edit { TDC_EDIT_SEED, TDC_EDIT_STATE, TDC_EDIT_DESTROY } tdc_edit;

struct tdc_chain {
    tdc_binding *binding; /* NULL until it is bound. */
    const tdc_backend *backend;
    tdc_engine *engine;
    tdc_setup setup;
    tdc_dict *early_statistics;  /* Given before it was bound. */
    struct tdc_offline *offline; /* NULL until it works on stored steps. */
    void (*on_edit)(void *listener, tdc_edit edit);
    void *listener;
};

/* Yields `status`, and after a success tells the listener, if there is one. */
static inline tdc_status tdc_chain_edited(const tdc_chain *chain, tdc_edit edit, tdc_status status)
{
    if (status == TDC_OK && chain->on_edit) chain->on_edit(chain->listener, edit);
    return status;
}

void tdc_chain_unbind(tdc_chain *chain);

/* Make the chain's buffers for the keys that the first step graph ends with. */
void tdc_binding_add_outputs(tdc_graph *graph);

/* Check `envs`, and write it to `mask` as a byte for each env. */
TDC_NODISCARD tdc_status tdc_chain_select(tdc_chain *chain, const tdc_tensor *envs, uint8_t *mask,
                                          tdc_error *err);

/* Have an output point at `data`. */
void tdc_binding_point(tdc_binding *binding, tdc_outlet *outlet, void *data);

/* The index of `key`, or -1. */
int32_t tdc_ports_find(const tdc_ports *ports, const char *key);

/* Give `port` the spec that `declared` states for it, if it states any. */
TDC_NODISCARD tdc_status tdc_port_declare(tdc_arena *arena, tdc_port *port,
                                          const tdc_declaration *declared, tdc_error *err);

/* Refuse a tensor that is not the whole batch of `port` on the chain's device. */
TDC_NODISCARD tdc_status tdc_port_check(const tdc_chain *chain, const tdc_port *port,
                                        const tdc_tensor *tensor, tdc_error *err);

/* Put the plan for `dict` and, unless it is NULL, `final` first in the list of `job`, making it if
 * need be. */
TDC_NODISCARD tdc_status tdc_plan_select(tdc_chain *chain, int job, const tdc_dict *dict,
                                         const tdc_dict *final, tdc_error *err);

/* Likewise for every job of a step. */
TDC_NODISCARD tdc_status tdc_plan_select_step(tdc_chain *chain, const tdc_dict *raw,
                                              const tdc_dict *final, tdc_error *err);

/* Run each plan of a step on all the envs of `mask`, whatever that does to the state. */
TDC_NODISCARD tdc_status tdc_chain_run_every_plan(tdc_chain *chain, const tdc_dict *raw,
                                                  const tdc_dict *final, const uint8_t *mask,
                                                  tdc_error *err);

/* Make the plan that copies the outputs of ended envs to the final ones. */
TDC_NODISCARD tdc_status tdc_plan_keep_final(tdc_chain *chain, tdc_error *err);

/* Such as "step". */
const char *tdc_job_name(int job);

/* A plan with an empty graph, or NULL; and the compilation of that graph once it is filled. */
tdc_plan *tdc_plan_start(tdc_chain *chain, int job, tdc_error *err);
TDC_NODISCARD tdc_status tdc_plan_compile(tdc_chain *chain, tdc_plan *plan, tdc_error *err);

/* Destroy a list of plans. */
void tdc_plan_destroy(const tdc_chain *chain, tdc_plan *plan);

/* Fill the graph of `plan`: the leaves of the call, each transform in turn, and the stores. The
 * next four are its parts. */
void tdc_plan_describe(tdc_plan *plan, const tdc_call_keys *keys);
tdc_value tdc_describe_leaf(tdc_graph *graph, const tdc_port *port, const tdc_tensor *tensor,
                            int input);
void tdc_describe_inputs(tdc_graph *graph, const tdc_call_keys *keys);
void tdc_describe_link(tdc_graph *graph, int32_t index);
void tdc_describe_store(tdc_graph *graph, const tdc_tensor *tensor, tdc_value value);

/* The keys of the graph that are actions, ending as tdc_graph_entries does; or NULL. */
const tdc_entry *tdc_list_actions(tdc_graph *graph);

/* Whether the chain's mode does without the declared `key`, if the simulator lacks it. */
bool tdc_mode_excuses(const tdc_setup *setup, const char *key);

/* Note whether the train_only transform at hand has given `actions` another meaning. */
void tdc_mode_watch_actions(tdc_graph *graph, const tdc_entry *actions);

/* Whether the mode leaves out the transform at hand, or its map of `from` to `to`. */
bool tdc_mode_skips_link(tdc_graph *graph);
bool tdc_mode_skips_key(tdc_graph *graph, const char *from, const char *to);

/* What the inverse last made of `action` at the transform at hand. */
tdc_value tdc_last_action_read(tdc_graph *graph, const tdc_entry *action);

/* In the inverse, after a transform: keep the actions that it reads at step. */
void tdc_last_action_keep(tdc_graph *graph);

/* After a plan with checks has been run or queued: fail if the CPU found anything. */
TDC_NODISCARD tdc_status tdc_checks_report(tdc_chain *chain, tdc_error *err);

/* Destroy what transforms made with tdc_graph_resource. */
void tdc_binding_release_resources(tdc_binding *binding);

/* Set every element of `tensor`. */
TDC_NODISCARD tdc_status tdc_state_fill(const tdc_tensor *tensor, double number, tdc_error *err);

/* The leaf whose contiguous memory `value` is, or -1. */
int32_t tdc_value_input(tdc_value value);

/* Add `done` and `terminated` to each group of flags that lacks them. */
void tdc_flags_complete(tdc_graph *graph);

#endif
