/* What the configuration layer may do to a chain that is not bound yet. */
#ifndef TDC_CHAIN_SETUP_H
#define TDC_CHAIN_SETUP_H

#include "base/arena.h"
#include "tdchain/transform.h"

/* A transform at its place in a chain. All that it points to lives in the chain's arena. */
typedef struct tdc_link {
    const tdc_transform *transform;
    const void *params;
    const char *id; /* Names its state. NULL for the transform's name. */
    tdc_position at;
    bool train_only;
} tdc_link;

/* What `spec:` says of one of the simulator's keys, for one env. Likewise in the chain's arena. */
typedef struct tdc_declaration {
    const char *key;
    tdc_position at;
    bool has_role, has_shape;
    tdc_role role;
    tdc_shape shape;
    tdc_dtype dtype; /* TDC_NO_DTYPE when left out. */
    tdc_spec_kind kind;
    tdc_array low, high, n;
    const char *mask_key;
} tdc_declaration;

/* The element at the row-major `index` of `array` once it is broadcast to `shape`. */
double tdc_array_at(const tdc_array *array, const tdc_shape *shape, int64_t index);

/* Fail with `failure` unless the array called `name` broadcasts to the shape `to`. */
TDC_NODISCARD tdc_status tdc_check_broadcast(const char *name, const tdc_shape *from,
                                             const tdc_shape *to, tdc_status failure,
                                             tdc_error *err);

/* Likewise unless `shape` ends with `n`. */
TDC_NODISCARD tdc_status tdc_check_last_dim(const tdc_shape *shape, double n, tdc_status failure,
                                            tdc_error *err);

/* An array that the YAML text took from a file. */
typedef struct tdc_import {
    const char *name; /* Says where in the text the file and the key are given. */
    tdc_array array;
} tdc_import;

typedef struct tdc_setup {
    tdc_arena arena;
    tdc_chain_options options;
    tdc_autoreset autoreset;
    TDC_VECTOR(tdc_link) links;
    TDC_VECTOR(tdc_declaration) declarations;
    const tdc_chain *below; /* The bound layer that is this one's simulator (src/env), or NULL. */
    tdc_sides sides;
    int32_t placed;   /* One more than the number of links that it was worked out for. */
    const char *text; /* The YAML that describes all of `links`, or NULL. */
    TDC_VECTOR(tdc_import) imports;
} tdc_setup;

/* Fails with TDC_ERR_ARGUMENT once the chain is bound. */
TDC_NODISCARD tdc_status tdc_chain_setup(tdc_chain *chain, tdc_setup **setup, tdc_error *err);

/* Put "file:line:column" in front of the message, if `at` has a file. */
static inline void tdc_error_locate(tdc_error *err, tdc_position at)
{
    if (at.file) tdc_error_prefix(err, "%s:%d:%d", at.file, at.line, at.column);
}

#endif
