/** Defining a transform: a table of parameters, and functions that describe what it computes.
 * The built-in transforms are written against this header and tdchain/graph.h. */
#ifndef TDCHAIN_TRANSFORM_H
#define TDCHAIN_TRANSFORM_H

#include "tdchain/config.h"
#include "tdchain/expression.h"
#include "tdchain/graph.h"

TDC_BEGIN_DECLS

/** Each comment gives the C type of the field. The chain owns all that a field points to. */
typedef enum tdc_param_kind {
    TDC_PARAM_BOOL = 0,   /**< bool */
    TDC_PARAM_MAYBE = 1,  /**< int: 1 for true, 0 for false, -1 when left out */
    TDC_PARAM_INT = 2,    /**< int64_t */
    TDC_PARAM_NUMBER = 3, /**< double, never NaN unless that is the default */
    TDC_PARAM_ARRAY = 4,  /**< tdc_array, from a number or nested lists; no values when left out */
    TDC_PARAM_TEXT = 5,   /**< const char * */
    TDC_PARAM_KEY = 6,    /**< const char *, dotted */
    TDC_PARAM_KEYS = 7,   /**< tdc_keys, from one key or a list */
    TDC_PARAM_DTYPE = 8,  /**< tdc_dtype */
    TDC_PARAM_CHOICE = 9, /**< int: an index into `choices` */
    TDC_PARAM_CHAIN = 10, /**< No field: a list of transforms, which take this one's place */
    TDC_PARAM_EXPRESSION = 11, /**< const tdc_expression *, or NULL when left out */
    TDC_PARAM_SHAPE = 12,      /**< tdc_shape, from one size or a list; no dims when left out */
    TDC_PARAM_SPECS = 13,      /**< tdc_leaf_specs, from a map like that of `spec:` */
    TDC_PARAM_BY_KEY = 14,     /**< tdc_by_key, from a number or a map from keys to numbers */
    TDC_PARAM_DTYPES = 15,     /**< uint32_t, from one dtype or a list: bit d stands for dtype d */
    TDC_PARAM_UNUSED = 16, /**< No field: an argument of TorchRL's that has nothing to do here */
    TDC_PARAM_SHAPES = 17, /**< tdc_shapes, from a list of shapes */
    TDC_PARAM_PATH = 18,   /**< const char *: absolute, from a path that starts at the YAML file */
} tdc_param_kind;

typedef struct tdc_shapes {
    const tdc_shape *items;
    size_t count;
} tdc_shapes;

typedef struct tdc_leaf_specs {
    const tdc_leaf_spec *items;
    size_t count;
} tdc_leaf_specs;

/** A number for each of `keys` or, if those were not given, `all` for any key. */
typedef struct tdc_by_key {
    tdc_keys keys;
    const double *numbers;
    double all;
} tdc_by_key;

/** One row of the table from which parsing, defaults, messages and help all come. */
typedef struct tdc_param {
    const char *name;
    tdc_param_kind kind;
    size_t offset;
    bool required;
    double number;    /**< The default of a bool, an int or a number. */
    const char *text; /**< The default of a text, key, key list, dtype or choice. */
    /** What leaving it out means, for people, where that is no plain value: "as in_keys". */
    const char *otherwise;
    const char *const *choices; /**< Ends with NULL. The first is the default if `text` is NULL. */
    const char *help;
} tdc_param;

/** The start of a row: `{TDC_PARAM(NUMBER, clip_params, low), .number = -INFINITY, ...}`. */
#define TDC_PARAM(kind_, type, field)                                                              \
    .name = #field, .kind = TDC_PARAM_##kind_, .offset = offsetof(type, field)

/** Describe the transform to `graph`. Failures are recorded there, so nothing is returned. */
typedef void tdc_describe(tdc_graph *graph, const void *params);

/** What becomes of one key's value. `key` is the key that was read. */
typedef tdc_value tdc_map(tdc_value x, const char *key, const void *params);

/** One transform's turn in a call of tdchain/offline.h. */
typedef struct tdc_batch_call tdc_batch_call;

/** Make a batch of another size from `batch`, or leave `*out` NULL to pass it on. In both, time is
 * the last batch dim. */
typedef tdc_status tdc_rebatch(tdc_batch_call *call, const tdc_dict *batch, const void *params,
                               tdc_dict **out, tdc_error *err);

/** Where a chain and its neighbours are. At first all three are on the chain's device. */
typedef struct tdc_sides {
    tdc_device chain, simulator, policy; /**< The last two are the first, or the CPU. */
    bool casts;  /**< Whatever a call is given in host memory is to be sent to the chain. */
    bool pinned; /**< Outputs on the host are to be page-locked. */
} tdc_sides;

struct tdc_transform {
    const char *name;
    const char *summary; /**< One sentence. */
    const tdc_param *params;
    size_t num_params;
    size_t params_size;
    /** Optional. Refuse arguments that no data could make right, with TDC_ERR_CONFIG. */
    tdc_status (*check)(const void *params, tdc_error *err);
    /** All that a transform needs if its parameters start with a tdc_key_map and it treats each key
     * alone, in both directions. Otherwise it is NULL, and the next two say more. */
    tdc_map *map;
    tdc_describe *forward; /**< Step and reset in one description; see tdc_graph_restarting. */
    tdc_describe *inverse; /**< Optional. From the policy's actions toward the simulator's. */
    const struct tdc_drive *drive; /**< For one that steps or resets the simulator: drive.h. */
    bool keeps_score; /**< It works on rewards, so TDC_EVAL does without it where there are none. */
    /** On stored steps, in place of `map`, which otherwise serves there too. They may be the same
     * functions as `forward` and `inverse`. A transform is refused offline if it has `forward` and
     * neither of these, or `inverse` and not the second; and live if it has nothing but these. */
    tdc_describe *offline, *offline_inverse;
    tdc_rebatch *rebatch;    /**< In place of those two, for one that changes the batch size. */
    tdc_autoreset autoreset; /**< The convention that it stands for, if it stands for one. */
    /** For one that moves data between devices. It is called before anything is described. */
    void (*place)(const void *params, tdc_sides *sides);
    /** TorchRL carries its observations into the next step, and so SelectTransform keeps them. */
    bool carries;
};

/** The fields of a tdc_transform that describe its parameter struct. */
#define TDC_PARAMS(type, table)                                                                    \
    .params = (table), .num_params = TDC_COUNTOF(table), .params_size = sizeof(type)

/** The keys of a transform that maps each key to another. An out list that is left out repeats
 * its in list. The inverse reads `out_keys_inv` and writes `in_keys_inv`. */
typedef struct tdc_key_map {
    tdc_keys in_keys, out_keys, in_keys_inv, out_keys_inv;
} tdc_key_map;

/** Table rows for a parameter struct that starts with a tdc_key_map. The arguments finish the row
 * of `in_keys`: `TDC_KEY_PARAMS(.text = "pixels")`. */
#define TDC_KEY_PARAMS(...)                                                                        \
    {TDC_PARAM(KEYS, tdc_key_map, in_keys), .help = "Keys to read.", __VA_ARGS__},                 \
    {                                                                                              \
        TDC_PARAM(KEYS, tdc_key_map, out_keys), .otherwise = "as in_keys",                         \
                                                .help = "Keys to write."                           \
    }

#define TDC_INVERSE_KEY_PARAMS                                                                     \
    {TDC_PARAM(KEYS, tdc_key_map, in_keys_inv), .help = "Actions on the simulator's side."},       \
    {                                                                                              \
        TDC_PARAM(KEYS, tdc_key_map, out_keys_inv), .otherwise = "as in_keys_inv",                 \
                                                    .help = "Actions on the policy's side."        \
    }

/** The shared key loop: one look-up per key, and `map` of its value under the out key, in the same
 * role. Going forward it also gives the policy's side of each inverse key its dtype and shape. */
TDC_API void tdc_graph_map(tdc_graph *graph, const tdc_key_map *keys, tdc_map *map,
                           const void *params);

/** TorchRL's ObservationTransform: a transform called `name` that applies your `map` to each of its
 * `in_keys` (by default "observation") and `in_keys_inv`, live and on stored steps. The texts are
 * borrowed. Hand its address to a chain in tdc_chain_options.transforms. */
TDC_API tdc_transform tdc_observation_transform(const char *name, const char *summary,
                                                tdc_map *map);

/* ---- For a tdc_rebatch ---- */

TDC_API bool tdc_batch_is_inverse(const tdc_batch_call *call);

TDC_API tdc_device tdc_batch_device(const tdc_batch_call *call);

/** Copy the `rows` of `batch`, which are numbered in row-major order of its first `rank` dims, into
 * a batch that has `shape` in place of those. On CUDA this takes a round trip through the host. */
TDC_API TDC_NODISCARD tdc_status tdc_batch_take(const tdc_batch_call *call, const tdc_dict *batch,
                                                int rank, const int64_t *rows, tdc_shape shape,
                                                tdc_dict **out, tdc_error *err);

/** Run an offline description, with the transform's parameters, on `batch`. */
TDC_API TDC_NODISCARD tdc_status tdc_batch_describe(tdc_batch_call *call, const tdc_dict *batch,
                                                    tdc_describe *describe, tdc_dict **out,
                                                    tdc_error *err);

/** Uniform from 0 to `last`, both included. It depends on the chain's seed, the transform's place
 * and its draws so far. */
TDC_API int64_t tdc_batch_draw(tdc_batch_call *call, int64_t last);

/** Keep a copy of `steps` for the next call, if this one succeeds; and those kept, or NULL. */
TDC_API TDC_NODISCARD tdc_status tdc_batch_hold(tdc_batch_call *call, const tdc_dict *steps,
                                                tdc_error *err);
TDC_API const tdc_dict *tdc_batch_held(const tdc_batch_call *call);

TDC_END_DECLS

#endif
