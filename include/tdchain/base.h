/** Version, limits and errors. */
#ifndef TDCHAIN_BASE_H
#define TDCHAIN_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TDC_VERSION "0.1.0"

#define TDC_API __attribute__((visibility("default")))
#define TDC_NODISCARD __attribute__((warn_unused_result))
#define TDC_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TDC_COUNTOF(array) (sizeof(array) / sizeof((array)[0]))

#ifdef __cplusplus
#define TDC_BEGIN_DECLS extern "C" {
#define TDC_END_DECLS }
#else
#define TDC_BEGIN_DECLS
#define TDC_END_DECLS
#endif

TDC_BEGIN_DECLS

/** Input past one of these is refused with a message that names the limit. */
enum tdc_limits {
    TDC_MAX_RANK = 8,                 /**< Dims of a tensor, batch dims included. */
    TDC_MAX_KEY_DEPTH = 32,           /**< Parts of a key. */
    TDC_MAX_KEY_BYTES = 1024,         /**< Length of a whole dotted key. */
    TDC_MAX_THREADS = 256,            /**< Threads of one chain. */
    TDC_MAX_TRANSFORMS = 10000,       /**< Transforms of one chain. */
    TDC_MAX_COUNT = 1 << 16,          /**< An argument that counts frames, steps or pixels. */
    TDC_MAX_CLASSES = 1 << 20,        /**< An argument that counts classes or bins. */
    TDC_MAX_ENV_ELEMENTS = 1 << 28,   /**< Elements of a value in a chain, for one env and step. */
    TDC_MAX_CONFIG_BYTES = 16 << 20,  /**< Size of a YAML text. */
    TDC_MAX_CONFIG_DEPTH = 64,        /**< Nesting of a YAML text. */
    TDC_MAX_CONFIG_VALUES = 1000000,  /**< Values in a YAML text once its aliases are expanded. */
    TDC_MAX_EXPRESSION_BYTES = 8192,  /**< Length of an expression. */
    TDC_MAX_EXPRESSION_DEPTH = 64,    /**< Nesting of an expression. */
    TDC_MAX_HEADER_BYTES = 100000000, /**< Size of a safetensors header. */
};

typedef enum tdc_status {
    TDC_OK = 0,
    TDC_ERR_ARGUMENT = 1, /**< The call is wrong in itself. Nothing was changed. */
    TDC_ERR_CONFIG = 2,   /**< A chain's description is wrong. */
    TDC_ERR_LAYOUT = 3,   /**< Keys, shapes, dtypes or devices do not fit. Nothing was changed. */
    TDC_ERR_NOMEM = 4,
    TDC_ERR_IO = 5,       /**< The operating system refused to read or write. */
    TDC_ERR_FORMAT = 6,   /**< A file is not what it should be. */
    TDC_ERR_DEVICE = 7,   /**< The device is missing or reported a failure. */
    TDC_ERR_DATA = 8,     /**< A value is not acceptable. */
    TDC_ERR_CALLBACK = 9, /**< The caller's own code reported a failure. */
} tdc_status;

/** Why a call failed. The caller owns it, and may pass NULL wherever one is asked for. It is
 * written only on failure. */
typedef struct tdc_error {
    tdc_status status;
    char message[1020];
} tdc_error;

/** Return from the calling function if `call` fails. */
#define TDC_TRY(call)                                                                              \
    do {                                                                                           \
        tdc_status tdc_try_status = (call);                                                        \
        if (tdc_try_status != TDC_OK) return tdc_try_status;                                       \
    } while (0)

/** Fill `err`, which may be NULL. Numbers are written as in the C locale. */
TDC_API void tdc_error_set(tdc_error *err, tdc_status status, const char *format, ...)
    TDC_PRINTF(3, 4);

/** Fill `err` and yield `status`: `return TDC_FAIL(err, TDC_ERR_DATA, "found %d", n);` */
#define TDC_FAIL(err, status, ...) (tdc_error_set(err, status, __VA_ARGS__), (status))

/** Put context and ": " in front of the message in `err`, which may be NULL. */
TDC_API void tdc_error_prefix(tdc_error *err, const char *format, ...) TDC_PRINTF(2, 3);

/** The TDC_VERSION that the library was built with. */
TDC_API const char *tdc_version(void);

TDC_END_DECLS

#endif
