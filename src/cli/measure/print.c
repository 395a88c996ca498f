#include "print.h"

#include <math.h>
#include <string.h>

tdc_label label_exact(long double value, tdc_dtype dtype)
{
    tdc_label label = {"nan"};
    int digits = !tdc_dtype_is_float(dtype) ? 20 : dtype == TDC_F64 ? 17 : 9;
    if (!isnan(value)) snprintf(label.text, sizeof label.text, "%.*Lg", digits, value);
    return label;
}

tdc_label label_brief(double value)
{
    tdc_label label = {"nan"};
    int digits = fabs(value) >= 1e4 && fabs(value) < 1e9 ? 1 + (int)log10(fabs(value) + 0.5) : 4;
    if (!isnan(value)) snprintf(label.text, sizeof label.text, "%.*g", digits, value);
    return label;
}

json_t *json_appended(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0) return array;
    json_decref(array);
    return NULL;
}

json_t *json_of_number(long double value, tdc_dtype dtype)
{
    if (!isfinite(value)) return json_string(label_exact(value, dtype).text);
    if (tdc_dtype_is_float(dtype) || value > INT64_MAX) return json_real((double)value);
    return json_integer((json_int_t)value);
}

json_t *json_of_shape(const tdc_shape *shape)
{
    json_t *dims = json_array();
    for (int d = 0; d < shape->rank; d++) dims = json_appended(dims, json_integer(shape->dims[d]));
    return dims;
}

static json_t *statistic(const summary *s, double value)
{
    return s->finite ? json_of_number(value, TDC_F64) : json_null();
}

json_t *json_of_summary(const summary *s)
{
    return json_pack("{so so so so sI sI}", "min", statistic(s, s->low), "max",
                     statistic(s, s->high), "mean", statistic(s, s->mean), "std",
                     statistic(s, summary_deviation(s)), "nan", (json_int_t)s->nan, "inf",
                     (json_int_t)s->infinite);
}

tdc_status print_json(json_t *value, const char *after, tdc_error *err)
{
    if (!value)
        return TDC_FAIL(err, TDC_ERR_NOMEM, "cannot make JSON: no memory, or a key is not UTF-8");
    json_dumpf(value, stdout, JSON_ENCODE_ANY); /* main checks the stream. */
    json_decref(value);
    fputs(after, stdout);
    return TDC_OK;
}

int widen(int width, const char *text)
{
    int length = (int)strlen(text);
    return length > width ? length : width;
}
