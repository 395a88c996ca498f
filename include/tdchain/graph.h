/** The language in which transforms describe themselves.
 *
 * A value stands for what one env holds: its shape has no batch dims. Operations compute nothing;
 * they add to a graph that the chain fuses and plans for its device. The first failure is recorded
 * in the graph, with the transform's name and place, and from then on operations yield NULL and
 * accept NULL, so a description needs no error handling. Values live as long as their graph. */
#ifndef TDCHAIN_GRAPH_H
#define TDCHAIN_GRAPH_H

#include "tdchain/chain.h"
#include "tdchain/spec.h"

TDC_BEGIN_DECLS

typedef struct tdc_graph tdc_graph;
typedef struct tdc_node *tdc_value;

/** Dotted keys. `given` tells an empty list from an argument that was left out. */
typedef struct tdc_keys {
    const char *const *items;
    size_t count;
    bool given;
} tdc_keys;

/** Numbers in row-major order. */
typedef struct tdc_array {
    tdc_shape shape;
    const double *values;
} tdc_array;

/* ---- The graph ---- */

/** Record a failure, unless there is one already. Returns NULL. */
TDC_API tdc_value tdc_graph_fail(tdc_graph *graph, const char *format, ...) TDC_PRINTF(2, 3);

/** Likewise a failure that has a status of its own. */
TDC_API tdc_value tdc_graph_report(tdc_graph *graph, const tdc_error *failure);

/** Zeroed memory that lives as long as the graph, or NULL after a failure. */
TDC_API void *tdc_graph_alloc(tdc_graph *graph, size_t count, size_t size);

/** Formatted text that lives as long as the graph; empty after a failure. */
TDC_API const char *tdc_graph_text(tdc_graph *graph, const char *format, ...) TDC_PRINTF(2, 3);

/** Add a line to what tdc_chain_explain says of this transform. */
TDC_API void tdc_graph_note(tdc_graph *graph, const char *note);

TDC_API const tdc_shape *tdc_graph_batch_size(const tdc_graph *graph);
TDC_API tdc_device tdc_graph_device(const tdc_graph *graph);
TDC_API const tdc_chain_options *tdc_graph_options(const tdc_graph *graph);

/** Whether the graph runs from the policy's actions toward the simulator's. */
TDC_API bool tdc_graph_is_inverse(const tdc_graph *graph);

/** A bool scalar: whether this env is starting an episode. Where the phase settles it, it is a
 * constant, and the side of a tdc_where that is not taken costs nothing. */
TDC_API tdc_value tdc_graph_restarting(tdc_graph *graph);

/** Whether that start is the filler step of TDC_AUTORESET_NEXT_STEP, and not a reset. */
TDC_API bool tdc_graph_is_filler(const tdc_graph *graph);

/** A bool scalar: whether the flags, as they stand, end the env's episode. */
TDC_API tdc_value tdc_graph_ended(tdc_graph *graph);

/* ---- Stored steps ----
 * Offline (tdchain/offline.h), time is the first dim of every key's value. Keys are spelled in
 * full, and either direction may read and write any of them, whatever its role. Specs, and the dims
 * that tdc_value_dim accepts, are still those of one step. The only state is shared, and statistics
 * have the shape of one step: tdc_pool pools over time too. */

TDC_API bool tdc_graph_is_offline(const tdc_graph *graph);

/** The size of the time dim; 1 unless offline. */
TDC_API int64_t tdc_graph_steps(const tdc_graph *graph);

/** The shape of a key's value at one step: without the time dim, if offline. */
TDC_API tdc_shape tdc_step_shape(tdc_value x);

/** `x`, which has no time dim, as the value of a key: repeated over time, if offline. */
TDC_API tdc_value tdc_every_step(tdc_value x);

/* ---- Keys ---- */

/** A key as the transforms so far have left it. */
typedef struct tdc_entry {
    const char *key;
    tdc_value value;
    tdc_role role;
    int writer;   /**< The place in the chain of the transform that wrote it, or -1. */
    bool carried; /**< That transform `carries` it. */
} tdc_entry;

/** Get or null: `value` is NULL if there is no such key. */
TDC_API tdc_entry tdc_graph_find(tdc_graph *graph, const char *key);

/** tdc_graph_find for a key that must exist. The failure names the nearest key that does. Later
 * failures of this transform name `key`.
 *
 * Going forward, an action gives an observation: the last one sent through the inverse, as it was
 * on the simulator's side of this transform, or zero after a reset. */
TDC_API tdc_entry tdc_graph_get(tdc_graph *graph, const char *key);

TDC_API void tdc_graph_put(tdc_graph *graph, const char *key, tdc_value value, tdc_role role);
TDC_API void tdc_graph_drop(tdc_graph *graph, const char *key);

/** Say that a recording need not hold what a step outputs under `key`; see tdc_chain_records. */
TDC_API void tdc_graph_unrecorded(tdc_graph *graph, const char *key);

/** All keys as they stand now, in strcmp order, ending with an entry whose key is NULL. */
TDC_API const tdc_entry *tdc_graph_entries(tdc_graph *graph);

/** Likewise the actions as they are on the simulator's side of this transform, in any phase. The
 * transform must have an inverse. The values serve for their dtypes and shapes alone. */
TDC_API const tdc_entry *tdc_graph_simulator_actions(tdc_graph *graph);

/** The keys whose entries pass `test`, in strcmp order. */
typedef bool tdc_entry_test(const tdc_entry *entry, const void *context);
TDC_API tdc_keys tdc_graph_keys(tdc_graph *graph, tdc_entry_test *test, const void *context);

/** `out` if it was given, which fails unless it is as long as `in`; otherwise `in`. */
TDC_API tdc_keys tdc_graph_out_keys(tdc_graph *graph, const tdc_keys *in, const tdc_keys *out);

/** The key called `name` in the same group as `key`. */
TDC_API const char *tdc_graph_sibling(tdc_graph *graph, const char *key, const char *name);

/* ---- Specs ----
 * Bounds follow from the operations, so most transforms need neither of these. */

/** The spec of `key` in front of this transform, which for an action is the simulator's side; or
 * NULL if there is no such key. Every phase, the inverse included, gets the step's answer, so ask
 * before you put the key. A value that comes from a state, other than a history, may be anything.
 */
TDC_API const tdc_leaf_spec *tdc_graph_spec(tdc_graph *graph, const char *key);

/** `x`, with the promise that it lies within `spec`, which is copied. Its key is ignored, and
 * without a dtype it has the dtype and shape of `x`. Where `x` is absent, as an action is going
 * forward, they may be others: that makes the policy's side of an action. */
TDC_API tdc_value tdc_with_spec(tdc_value x, const tdc_leaf_spec *spec);

/* ---- Values ---- */

TDC_API tdc_graph *tdc_value_graph(tdc_value x);
TDC_API tdc_dtype tdc_value_dtype(tdc_value x);
TDC_API tdc_shape tdc_value_shape(tdc_value x);

/** Whether `x` has a dtype and a shape but no data in this phase, as a reward has at reset. What
 * is computed from such a value is absent too: it costs nothing and is written nowhere. */
TDC_API bool tdc_value_is_absent(tdc_value x);

/** `x` at a step, and absent at a reset, as a reward that is made from observations must be. */
TDC_API tdc_value tdc_step_only(tdc_value x);

/** Whether `x` is the same for every env, and so is computed only once. */
TDC_API bool tdc_value_is_shared(tdc_value x);

/** Turn a dim counted from the end, or from the first batch dim as in TorchRL, into an index into
 * `x`'s shape. Fails, and returns -1, for a batch dim or one out of range. */
TDC_API int tdc_value_dim(tdc_value x, int64_t dim);

/** Constants. As in PyTorch, a number takes the dtype of the value that it is combined with, except
 * that it makes integers float32 if it is not whole; an array makes integers float32 always. */
TDC_API tdc_value tdc_number(tdc_graph *graph, double number);
TDC_API tdc_value tdc_numbers(tdc_graph *graph, const tdc_array *array);
TDC_API tdc_value tdc_full(tdc_graph *graph, tdc_dtype dtype, tdc_shape shape, double number);

/* ---- Pointwise operations ----
 * Operands broadcast from the right. Integers are computed as int64 and half floats as float32, and
 * so is the result until it is cast back. Every operation rounds once, on every device alike. */

typedef enum tdc_op {
    TDC_OP_ADD = 0,
    TDC_OP_SUB = 1,
    TDC_OP_MUL = 2,
    TDC_OP_DIV = 3, /**< Integers become float32. */
    TDC_OP_MIN = 4, /**< NaN wins, here and in the next. */
    TDC_OP_MAX = 5,
    TDC_OP_EQ = 6,
    TDC_OP_NE = 7,
    TDC_OP_LT = 8,
    TDC_OP_LE = 9,
    TDC_OP_AND = 10, /**< Logical: nonzero is true. */
    TDC_OP_OR = 11,
    TDC_OP_POW = 12, /**< Integers become float32, here and in the next. */
    TDC_OP_ATAN2 = 13,
    TDC_OP_MOD =
        14, /**< With the sign of the divisor. An integer by zero gives 0, as in the next. */
    TDC_OP_FLOOR_DIV = 15,
    TDC_OP_NOT = 16, /**< This and the following take one operand. */
    TDC_OP_ABS = 17,
    TDC_OP_FLOOR = 18,
    TDC_OP_SIGN = 19,  /**< -1, 0 or 1; NaN gives 0. */
    TDC_OP_SQRT = 20,  /**< From here on, integers become float32. */
    TDC_OP_ROUND = 21, /**< Halves go to the even neighbour. */
    TDC_OP_FINITE = 22,
    TDC_OP_EXP = 23,
    TDC_OP_LOG = 24,
    TDC_OP_SIN = 25, /**< Past a million, this and the next are as ASIN is. */
    TDC_OP_COS = 26,
    TDC_OP_TANH = 27,
    TDC_OP_ASIN = 28, /**< Here, in ACOS, POW and ATAN2, devices differ in the last places. */
    TDC_OP_ACOS = 29,
    TDC_OP_COUNT = 30,
} tdc_op;

TDC_API tdc_value tdc_unary(tdc_op op, tdc_value x);
TDC_API tdc_value tdc_binary(tdc_op op, tdc_value x, tdc_value y);
TDC_API tdc_value tdc_where(tdc_value condition, tdc_value then, tdc_value otherwise);

/** Floats become integers by truncation, with NaN as 0; integers wrap around. */
TDC_API tdc_value tdc_cast(tdc_value x, tdc_dtype dtype);

/** An infinite bound is no bound. NaN passes through. */
TDC_API tdc_value tdc_clamp(tdc_value x, double low, double high);

#define tdc_add(x, y) tdc_binary(TDC_OP_ADD, x, y)
#define tdc_sub(x, y) tdc_binary(TDC_OP_SUB, x, y)
#define tdc_mul(x, y) tdc_binary(TDC_OP_MUL, x, y)
#define tdc_div(x, y) tdc_binary(TDC_OP_DIV, x, y)
#define tdc_min(x, y) tdc_binary(TDC_OP_MIN, x, y)
#define tdc_max(x, y) tdc_binary(TDC_OP_MAX, x, y)
#define tdc_and(x, y) tdc_binary(TDC_OP_AND, x, y)
#define tdc_or(x, y) tdc_binary(TDC_OP_OR, x, y)
#define tdc_not(x) tdc_unary(TDC_OP_NOT, x)

/* ---- Shapes ----
 * A `dim` here is an index into the value's own shape. All but the last are views. */

TDC_API tdc_value tdc_reshape(tdc_value x, tdc_shape shape);
TDC_API tdc_value tdc_unsqueeze(tdc_value x, int dim);
TDC_API tdc_value tdc_broadcast(tdc_value x, tdc_shape shape);

/** Broadcast from the left instead, as a flag is to what it governs: trailing dims of size 1 do
 * not count, so [] and [1] go with anything, and [3, 1] with [3] or [3, 4]. */
TDC_API tdc_value tdc_align(tdc_value x, tdc_value like);

/** Move the dim at `from` so that it ends up at `to`. */
TDC_API tdc_value tdc_move_dim(tdc_value x, int from, int to);

/** `count` elements along `dim`, from `start`, `step` apart. */
TDC_API tdc_value tdc_slice(tdc_value x, int dim, int64_t start, int64_t count, int64_t step);

/** Join along an existing dim, promoting dtypes. */
TDC_API tdc_value tdc_concat(const tdc_value *parts, size_t count, int dim);

/* ---- Filters ---- */

/** Output o is the sum, over t below count[o], of weights[o * max_count + t] * x[first[o] + t]. */
typedef struct tdc_taps {
    int64_t outputs, max_count;
    const int64_t *first, *count;
    const double *weights;
} tdc_taps;

/** Weighted sums along `dim`: one axis of a resize, a mix of channels, a total. The result is
 * float64 for float64 and for integers wider than 16 bits, and otherwise float32. `taps` must live
 * as long as the graph. */
TDC_API tdc_value tdc_filter(tdc_value x, int dim, const tdc_taps *taps);

/** The filter with one output. NULL weights are all ones. */
TDC_API tdc_value tdc_weighted_sum(tdc_value x, int dim, const double *weights);

/** The sum, least or greatest (TDC_OP_ADD, _MIN, _MAX), or all or any (_AND, _OR) along `dim`,
 * which is left with size 1. Bools and integers sum exactly, as int64. */
TDC_API tdc_value tdc_reduce(tdc_op op, tdc_value x, int dim);

/* ---- Indices and scans ---- */

/** The int64 numbers from 0 to `count` - 1. */
TDC_API tdc_value tdc_iota(tdc_graph *graph, int64_t count);

/** The entries of `x` along `dim` that the integer vector `index` names; it may differ by env. An
 * index out of range takes the nearest end. */
TDC_API tdc_value tdc_gather(tdc_value x, int dim, tdc_value index);

/** The recurrence y[t] = x[t] + carry[t] * y[t - 1] along `dim`, or with y[t + 1] if `backward`.
 * `carry` broadcasts to `x`, and where it is zero nothing is carried, not even a NaN. The dtype is
 * that of arithmetic on the two. */
TDC_API tdc_value tdc_scan(tdc_value x, tdc_value carry, int dim, bool backward);

/** Among the envs of this call for which the bool scalar `flag` holds: how many there are, which is
 * shared, and how many come before this one. Both are int64 scalars. */
typedef struct tdc_ranking {
    tdc_value total, before;
} tdc_ranking;
TDC_API tdc_ranking tdc_rank(tdc_value flag);

/* ---- Random numbers ---- */

typedef enum tdc_distribution {
    TDC_UNIFORM = 0, /**< From 0 up to, but not including, 1. */
    TDC_NORMAL = 1,
} tdc_distribution;

/** Float32 draws, new in each call that runs this env. They depend on the chain's seed, the env's
 * number, the transform, `key` and the calls so far, and on nothing else. A description may draw
 * once for each `key`. */
TDC_API tdc_value tdc_random(tdc_graph *graph, tdc_distribution distribution, tdc_shape shape,
                             const char *key);

/* ---- Checks and host code ---- */

/** Fail the call with TDC_ERR_DATA, `message` and the env's number if any element of `bad` holds.
 * The call's outputs are written regardless. On CUDA it is tdc_chain_wait that fails. */
TDC_API void tdc_refuse_where(tdc_value bad, const char *message);

/** Whole batches, contiguous, with the envs flattened into a first dim. */
typedef struct tdc_host_batch {
    const tdc_tensor *inputs, *outputs;
    const tdc_tensor *envs; /**< A bool mask of the rows that matter, or NULL for all. */
    void *stream;
} tdc_host_batch;

typedef struct tdc_host_options {
    tdc_status (*call)(void *context, const tdc_host_batch *batch, tdc_error *err);
    void *context;
    /** On a CUDA chain, give it device memory and the stream in place of a round trip. */
    bool on_device;
    const tdc_value *inputs;
    size_t num_inputs;
    /** Values for their dtypes and shapes alone, such as those of tdc_full. */
    const tdc_value *like;
    size_t num_outputs;
    /** The outputs follow from the inputs and `context` alone, and only the rows that matter are
     * written. The call is then left out if nothing reads them, and on the CPU it works in the
     * caller's and the chain's own buffers wherever those are contiguous, aligned or not. */
    bool pure;
} tdc_host_options;

/** Run the caller's own code between passes, and fill in `outputs`. It runs once in each call, or
 * under autoreset once for each sort of env, and not where an input is absent. If it fails, so does
 * the call, with TDC_ERR_CALLBACK. On CUDA, without `on_device`, the call waits for the stream. */
TDC_API void tdc_host(tdc_graph *graph, const tdc_host_options *options, tdc_value *outputs);

/** Something that the transform at hand owns for as long as the chain is bound, such as a model.
 * The first call runs `create`, and later ones return what that made; NULL after a failure. */
TDC_API void *tdc_graph_resource(tdc_graph *graph,
                                 tdc_status (*create)(const void *params, void **out,
                                                      tdc_error *err),
                                 void (*destroy)(void *resource));

/* ---- State ---- */

typedef struct tdc_state_options {
    const char *key, *field; /**< The state's name within its transform. */
    tdc_dtype dtype;
    tdc_shape shape;
    double initial;
    bool shared; /**< One for all envs rather than one each. */
    /** Learnt from the data and outliving episodes. A frozen chain ignores its updates, and
     * tdc_state_update then returns the state as it is. */
    bool statistic;
    /** For merging running moments (docs/state.md): the share of the weight that fades with each
     * new sample. */
    double fading;
    bool follows_seed; /**< It steers random draws, so seeding the chain sets it to zero. */
} tdc_state_options;

/** What the state held before this call. A reset clears nothing by itself. Under autoreset a step
 * updates shared state ahead of its other work, so use what tdc_state_update returns for that. */
TDC_API tdc_value tdc_state(tdc_graph *graph, const tdc_state_options *options);

/** Have `state` hold `next`, cast and broadcast to fit, after this call. Returns that value. */
TDC_API tdc_value tdc_state_update(tdc_value state, tdc_value next);

/** The last `length` values of `frame` along a new first dim, oldest first. An env that restarts
 * has `padding` in place of those before its first. The frames are kept under `key`. */
TDC_API tdc_value tdc_history(tdc_value frame, tdc_value padding, int64_t length, const char *key);

/** The oldest frame alone of a history of `delay` + 1, at a cost that does not grow with it. */
TDC_API tdc_value tdc_delayed(tdc_value frame, tdc_value padding, int64_t delay, const char *key);

/** Running moments, as states: the first two int64 and the others float64. */
typedef struct tdc_tally_states {
    tdc_value count, skipped, weight, mean, variance;
} tdc_tally_states;

/** Statistics in the form that chains can merge (docs/state.md). Of `options` it takes `key`,
 * `shape`, `shared` and `fading`, and `initial` as the weight of a prior of mean 0 and variance 1.
 */
TDC_API tdc_tally_states tdc_state_tally(tdc_graph *graph, const tdc_state_options *options);

/** Have a tally of each env's own, under `key`, learn the finite elements of `x`, each fading the
 * past by `decay`. Returns `(x - mean) / max(deviation, least)`, in float32 unless `x` is float64.
 */
TDC_API tdc_value tdc_standardise(tdc_value x, double decay, double least, const char *key);

/** Float64 values that all envs share, over the finite samples of each element. */
typedef struct tdc_moments {
    tdc_value count, mean, variance; /**< All zero where there is no sample. */
    tdc_value skipped;               /**< How many samples were not finite. */
} tdc_moments;

/** Pool `x` over the envs of this call for which the bool scalar `feed` holds, and over its own
 * first `pooled_dims` dims. */
TDC_API tdc_moments tdc_pool(tdc_value x, tdc_value feed, int pooled_dims);

TDC_END_DECLS

#endif
