#include "chain/tally.h"

#include <math.h>

#include "chain/saved.h"

const tdc_tally_field tdc_tally_fields[TDC_TALLY_FIELDS] = {
    [TDC_TALLY_COUNT] = {"count", TDC_I64},       [TDC_TALLY_SKIPPED] = {"skipped", TDC_I64},
    [TDC_TALLY_WEIGHT] = {"weight", TDC_F64},     [TDC_TALLY_MEAN] = {"mean", TDC_F64},
    [TDC_TALLY_VARIANCE] = {"variance", TDC_F64},
};

static int64_t total(int64_t a, int64_t b)
{
    return b > INT64_MAX - a ? INT64_MAX : a + b;
}

/* Chan's update. Unlike tdc_centred_merge it takes weights below 1, as a prior and a decay give. */
tdc_tally tdc_tally_add(tdc_tally a, tdc_tally b)
{
    tdc_tally sum = {total(a.count, b.count), total(a.skipped, b.skipped), a.weight + b.weight,
                     a.mean, a.variance};
    if (b.weight == 0) return sum;
    double share = b.weight / sum.weight, gap = b.mean - a.mean;
    sum.mean += gap * share;
    sum.variance = (a.variance + gap * gap * share) * (a.weight / sum.weight) + b.variance * share;
    return sum;
}

/* What `count` samples weigh together, having faded `past` to match. */
static double weigh(int64_t count, double fading, tdc_tally *past)
{
    if (fading == 0 || count == 0) return (double)count;
    double exponent = (double)count * log1p(-fading);
    past->weight *= exp(exponent);
    return -expm1(exponent);
}

tdc_tally tdc_tally_learn(tdc_tally past, tdc_tally batch, double fading)
{
    batch.weight = weigh(batch.count, fading, &past);
    return tdc_tally_add(past, batch);
}

/* tdc_tally_add solved for its second operand. A small batch after a long past loses digits here,
 * but only those that are lost anyway when it is added to that past again. */
tdc_tally tdc_tally_since(tdc_tally past, tdc_tally now, double fading)
{
    tdc_tally batch = {now.count > past.count ? now.count - past.count : 0,
                       now.skipped > past.skipped ? now.skipped - past.skipped : 0};
    if (batch.count == 0) return batch;
    double added = weigh(batch.count, fading, &past), odds = past.weight / added;
    double shift = now.mean - past.mean, gap = shift * (1 + odds);
    batch.weight = (double)batch.count;
    batch.mean = now.mean + shift * odds;
    batch.variance = fmax(now.variance + odds * (now.variance - past.variance - gap * shift), 0);
    return batch;
}

bool tdc_tallies_find(const tdc_dict *dict, const char *key, tdc_tallies *tallies)
{
    const tdc_tensor *self = tdc_dict_get(dict, key);
    void *data[TDC_TALLY_FIELDS];
    bool among = false;
    for (size_t i = 0; i < TDC_TALLY_FIELDS; i++) {
        const tdc_tally_field *wanted = &tdc_tally_fields[i];
        const tdc_tensor *field = tdc_dict_get(dict, tdc_path_beside(key, wanted->name).text);
        if (!self || !field || field->dtype != wanted->dtype || !field->contiguous ||
            !tdc_shape_equal(&field->shape, &self->shape))
            return false;
        among |= field == self;
        data[i] = field->data;
    }
    *tallies = (tdc_tallies){self->numel, data[0], data[1], data[2], data[3], data[4]};
    return among;
}
