/* Numbers and their statistics, for people and as JSON. */
#ifndef TDC_CLI_PRINT_H
#define TDC_CLI_PRINT_H

#include <jansson.h>

#include "../cli.h"
#include "numbers.h"

#define CLI_JSON                                                                                   \
    {                                                                                              \
        "json", .help = "Print JSON."                                                              \
    }

/* With enough digits to tell it from any other value of `dtype`. */
tdc_label label_exact(long double value, tdc_dtype dtype);

/* With a few digits. */
tdc_label label_brief(double value);

/* `array` with `item` at its end. Both are taken, and a failure, now or earlier, gives NULL. */
json_t *json_appended(json_t *array, json_t *item);

/* JSON has no NaN or infinity, so they are the strings "nan", "inf" and "-inf". */
json_t *json_of_number(long double value, tdc_dtype dtype);
json_t *json_of_shape(const tdc_shape *shape);
json_t *json_of_summary(const summary *s);

/* Print `value` and `after`, and release `value`. NULL is the failure to have made it. */
tdc_status print_json(json_t *value, const char *after, tdc_error *err);

/* `width`, or the length of `text` if that is more. */
int widen(int width, const char *text);

#endif
