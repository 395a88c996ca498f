/** Putting transforms into a chain, from YAML or from C. docs/config.md has the notation. */
#ifndef TDCHAIN_CONFIG_H
#define TDCHAIN_CONFIG_H

#include "tdchain/chain.h"

TDC_BEGIN_DECLS

/** Build the chain that the YAML file at `path` describes.
 *
 * The caller owns `*out`, which is NULL on failure. Fails with TDC_ERR_IO, or with TDC_ERR_CONFIG
 * and a message that starts with file, line and column, or as tdc_chain_create does. */
TDC_API TDC_NODISCARD tdc_status tdc_chain_load(const char *path, const tdc_chain_options *options,
                                                tdc_chain **out, tdc_error *err);

/** tdc_chain_load for YAML in a string, which messages call "<string>". */
TDC_API TDC_NODISCARD tdc_status tdc_chain_parse(const char *yaml, const tdc_chain_options *options,
                                                 tdc_chain **out, tdc_error *err);

/** Likewise as if it had been read from the file `path`, which is where its own paths start. */
TDC_API TDC_NODISCARD tdc_status tdc_chain_parse_as(const char *path, const char *yaml,
                                                    const tdc_chain_options *options,
                                                    tdc_chain **out, tdc_error *err);

typedef enum tdc_arg_kind {
    TDC_ARG_NULL = 0, /**< The default. */
    TDC_ARG_BOOL = 1,
    TDC_ARG_NUMBER = 2,
    TDC_ARG_TEXT = 3,
    TDC_ARG_LIST = 4,
    TDC_ARG_MAP = 5, /**< A list of named items. */
    TDC_ARG_TENSOR = 6,
} tdc_arg_kind;

/** Where something was written. `file` is NULL for what comes from C. */
typedef struct tdc_position {
    const char *file;
    int line, column;
} tdc_position;

/** An argument of a transform: what a YAML value is, spelled in C. */
typedef struct tdc_arg {
    const char *name; /**< NULL for an item of a list. */
    tdc_arg_kind kind;
    double number;    /**< Also a bool, as 0 or 1. */
    const char *text; /**< May spell a number or a bool, as in YAML. */
    const struct tdc_arg *items;
    size_t count;
    const tdc_tensor *tensor; /**< Stands for nested lists of numbers. */
    tdc_position at;
} tdc_arg;

#define TDC_FLAG_ARG(key, value)                                                                   \
    {                                                                                              \
        .name = (key), .kind = TDC_ARG_BOOL, .number = (value)                                     \
    }
#define TDC_NUMBER_ARG(key, value)                                                                 \
    {                                                                                              \
        .name = (key), .kind = TDC_ARG_NUMBER, .number = (value)                                   \
    }
#define TDC_TEXT_ARG(key, value)                                                                   \
    {                                                                                              \
        .name = (key), .kind = TDC_ARG_TEXT, .text = (value)                                       \
    }
#define TDC_TENSOR_ARG(key, value)                                                                 \
    {                                                                                              \
        .name = (key), .kind = TDC_ARG_TENSOR, .tensor = (value)                                   \
    }
#define TDC_LIST_ARG(key, ...)                                                                     \
    {                                                                                              \
        .name = (key), .kind = TDC_ARG_LIST, .items = TDC_ARGS(__VA_ARGS__)                        \
    }
#define TDC_MAP_ARG(key, ...)                                                                      \
    {                                                                                              \
        .name = (key), .kind = TDC_ARG_MAP, .items = TDC_ARGS(__VA_ARGS__)                         \
    }

/** An array of arguments followed by its length. */
#define TDC_ARGS(...) (const tdc_arg[]){__VA_ARGS__}, TDC_COUNTOF(((const tdc_arg[]){__VA_ARGS__}))

/** Append the transform called `name` to a chain that is not bound yet. The arguments are copied.
 *
 *     tdc_chain_add(chain, "StepCounter", TDC_ARGS(TDC_NUMBER_ARG("max_steps", 500)), &err);
 *
 * Fails with TDC_ERR_CONFIG, and then leaves the chain as it was. */
TDC_API TDC_NODISCARD tdc_status tdc_chain_add(tdc_chain *chain, const char *name,
                                               const tdc_arg *args, size_t count, tdc_error *err);

/** Take every transform whose name or `id` is `name` out of a chain that is not bound yet. Fails
 * with TDC_ERR_CONFIG if there is none. */
TDC_API TDC_NODISCARD tdc_status tdc_chain_remove(tdc_chain *chain, const char *name,
                                                  tdc_error *err);

/** The built-in transforms in order of name, and NULL past the last. */
TDC_API const tdc_transform *tdc_transform_at(size_t index);

/** The built-in transform called `name`. Fails with TDC_ERR_CONFIG and the nearest name. */
TDC_API TDC_NODISCARD tdc_status tdc_transform_find(const char *name, const tdc_transform **out,
                                                    tdc_error *err);

TDC_END_DECLS

#endif
