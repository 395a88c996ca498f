#include "stepper.h"

tdc_status stepper_read(stepper *s, const char *key, int64_t step, numbers *out, tdc_error *err)
{
    if (!key) return numbers_read(out, NULL, err);
    if (step < s->first || step >= s->first + s->count) {
        s->first = step;
        s->count = source_window(&s->input, step);
        TDC_TRY(source_read(&s->input, s->first, s->count, &s->window, err));
    }
    tdc_tensor row;
    TDC_TRY(
        view_steps(tdc_dict_get(s->window, key), s->input.time_dim, step - s->first, 1, &row, err));
    return numbers_read(out, &row, err);
}
