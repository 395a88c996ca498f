/* The inside of a graph: what the transforms of a chain have described for one phase. */
#ifndef TDC_CHAIN_GRAPH_H
#define TDC_CHAIN_GRAPH_H

#include "base/hash.h"
#include "chain/setup.h"
#include "kernels/program.h"

typedef enum tdc_phase { TDC_STEP, TDC_RESET, TDC_INVERSE, TDC_NUM_PHASES } tdc_phase;

/* What a plan does in a call: one of the phases, or a further part of an automatic step, which
 * autoreset.h explains. */
enum { TDC_TRIAGE = TDC_NUM_PHASES, TDC_FINISH, TDC_RESTART, TDC_NUM_JOBS };

typedef enum tdc_node_kind {
    TDC_NODE_ABSENT,
    TDC_NODE_MEMORY, /* An input, an output or a state. */
    TDC_NODE_FULL,   /* A constant with one value throughout. */
    TDC_NODE_ARRAY,  /* Any other constant. */
    TDC_NODE_MAP,    /* Its arguments have its shape. */
    TDC_NODE_VIEW,
    TDC_NODE_RESHAPE,
    TDC_NODE_CONCAT,
    TDC_NODE_FILTER,
    TDC_NODE_HISTORY,     /* Of the frame, the ring and its head. */
    TDC_NODE_MOMENTS,     /* Of the samples and, if any env is left out, the feed. */
    TDC_NODE_STANDARDISE, /* Of the sample, and the five states of its tally. */
    TDC_NODE_REDUCE,
    TDC_NODE_GATHER, /* Of the entries and the index. */
    TDC_NODE_SCAN,   /* Of the terms and the carry. */
    TDC_NODE_BATCH,  /* A stage on the whole batch, which has no value of its own. */
    TDC_NODE_RESULT, /* One of the outputs of that. */
} tdc_node_kind;

/* A step along dim d of a view is `step[d]` along dim `source[d]` of its source, from `start`.
 * This covers slices, permutations and, with a step of zero, broadcasts. */
typedef struct tdc_axes {
    int8_t source[TDC_MAX_RANK];
    int64_t step[TDC_MAX_RANK], start[TDC_MAX_RANK];
} tdc_axes;

typedef struct tdc_node {
    tdc_graph *graph;
    tdc_node_kind kind;
    tdc_dtype dtype;
    tdc_shape shape;
    bool shared; /* The same for every env. */
    bool weak;   /* A constant that takes on the dtype of what it meets. */
    int32_t id;  /* Its place in the graph, after all of its arguments. */
    int32_t link;
    int32_t num_args;
    tdc_value *args;
    const tdc_leaf_spec *spec; /* What was declared or asserted of its values, or NULL. */
    union {
        struct {
            tdc_buffer buffer;
            tdc_access access;     /* Its buffer is numbered later. */
            struct tdc_slot *slot; /* If it is a state. */
        } memory;
        tdc_value would_be; /* ABSENT: the operation that lacks an operand, or NULL. */
        uint64_t bits;
        const void *array;
        int op;
        tdc_axes axes;
        struct {
            int dim;
            tdc_taps taps;
            int op;        /* REDUCE. */
            bool backward; /* SCAN. */
        } along;
        struct {
            const tdc_host_options *host; /* NULL for a ranking. */
            int32_t num_outputs;
            const tdc_value *like;
        } batch;
        int32_t output; /* RESULT. */
        struct {
            tdc_learning rule;
            bool learns, keeps;
        } standardise;
    };
} tdc_node;

/* `value` goes into the memory of `to`. */
typedef struct tdc_store {
    tdc_value to, value;
} tdc_store;

struct tdc_graph {
    tdc_arena *arena;
    const tdc_setup *setup;
    struct tdc_binding *binding;
    tdc_phase phase;
    tdc_error *err;
    tdc_status status;
    const tdc_chain *chain;
    int job;
    int64_t serial;                  /* Among the binding's graphs. */
    struct tdc_triage *triage;       /* While one is being described. */
    const struct tdc_stored *stored; /* If it is offline. */

    int32_t link;        /* The transform that is describing itself, or -1. */
    const char *subject; /* The key that it got last. */
    const char *place;   /* Where in an expression it is, or NULL. */
    struct tdc_named *keys;
    int64_t lookups;
    tdc_value dropped_done; /* Episodes end even if the outputs do not say so. */

    int32_t checks; /* One more than the index of the update that records refusals, or 0. */
    TDC_VECTOR(tdc_value) calls; /* Work with effects, which runs whether or not it is read. */
    TDC_VECTOR(tdc_value) nodes;
    TDC_VECTOR(tdc_store) outputs, updates;
    TDC_VECTOR(const char *) notes;
    TDC_VECTOR(const char *) forgone; /* Keys that were not made, for want of a reward. */
};

/* The status so far, which also accounts for the arena. */
tdc_status tdc_graph_status(tdc_graph *graph);

/* Take on a failure that is already in `graph->err`. Returns whether all is still well. */
bool tdc_graph_check(tdc_graph *graph, tdc_status status);

/* Free what the arena does not own. */
void tdc_graph_close(tdc_graph *graph);

/* tdc_graph_find for the chain's own use, which is not counted. */
tdc_entry tdc_graph_peek(tdc_graph *graph, const char *key);

/* tdc_graph_text for texts end to end, without printf, which would be a sixth of planning. */
const char *tdc_graph_join(tdc_graph *graph, const char *const *parts, size_t count);
#define TDC_JOIN(graph, ...)                                                                       \
    tdc_graph_join(graph, (const char *[]){__VA_ARGS__},                                           \
                   TDC_COUNTOF(((const char *[]){__VA_ARGS__})))

/* A node like `model`, whose `args` are copied. It is absent if one of them is. */
tdc_value tdc_node_add(tdc_graph *graph, tdc_node model);

/* The fields of a model for its arguments. */
#define TDC_NODE_ARGS(...)                                                                         \
    .args = (tdc_value[]){__VA_ARGS__}, .num_args = TDC_COUNTOF(((tdc_value[]){__VA_ARGS__}))

/* The opcode `op` on arguments of one shape. */
tdc_value tdc_node_map(int op, tdc_dtype dtype, tdc_value *args, int num_args);

tdc_value tdc_node_absent(tdc_graph *graph, tdc_dtype dtype, tdc_shape shape);

/* One env's part of `tensor`, whose first `batch_rank` dims are envs. `input` is its index among
 * the leaves of a call, or -1 for memory of the chain's own. */
tdc_value tdc_node_memory(tdc_graph *graph, const tdc_tensor *tensor, int batch_rank, int input);

/* Turn the arguments of a triage's tdc_pool into those for stepping and restarting envs alike. */
void tdc_triage_pool(tdc_value *x, tdc_value *feed);

/* The number in a FULL node. */
double tdc_node_number(const tdc_node *node);

/* Fails unless `dim` is below `rank`. */
bool tdc_node_has_dim(tdc_value x, int dim, int rank);

tdc_axes tdc_axes_identity(int rank);

/* The view `outer`, of `rank` dims, of the view `inner`, of `inner_rank`. */
tdc_axes tdc_axes_compose(const tdc_axes *outer, int rank, const tdc_axes *inner, int inner_rank);

#endif
