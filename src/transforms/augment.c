/* Random augmentation: ObservationNoise, ActionNoise and RandomShift. */
#include "transforms/image.h"
#include "transforms/spaces.h"

/* ---- Noise ---- */

enum { NORMAL, UNIFORM };

typedef struct noise_params {
    tdc_key_map keys;
    tdc_array scale;
    int distribution;
} noise_params;

#define NOISE_PARAMS                                                                               \
    {TDC_PARAM(ARRAY, noise_params, scale), .required = true,                                      \
     .help = "The deviation, or for uniform the largest magnitude; broadcast from the right."},    \
    {                                                                                              \
        TDC_PARAM(CHOICE, noise_params, distribution),                                             \
            .choices = (const char *const[]){"normal", "uniform", NULL},                           \
            .help = "Of the noise, whose mean is zero."                                            \
    }

static const tdc_param observation_table[] = {NOISE_PARAMS, TDC_KEY_PARAMS(.text = "observation")};
static const tdc_param action_table[] = {NOISE_PARAMS, TDC_ACTION_KEY_PARAMS};

static tdc_status check_noise(const void *arguments, tdc_error *err)
{
    const tdc_array *scale = &((const noise_params *)arguments)->scale;
    for (int64_t i = 0; i < tdc_shape_numel(&scale->shape); i++)
        if (scale->values[i] < 0 || !isfinite((float)scale->values[i]))
            return TDC_BAD_CONFIG(err, "scale must be finite and not negative");
    return TDC_OK;
}

static tdc_value add_noise(tdc_value x, const char *key, const void *arguments)
{
    const noise_params *p = arguments;
    tdc_graph *graph = tdc_value_graph(x);
    tdc_shape shape = tdc_value_shape(x);
    tdc_value scale = tdc_broadcast(tdc_numbers(graph, &p->scale), shape);
    if (!tdc_need_float(x)) return NULL;
    /* The policy's side of an action is the simulator's without the noise. */
    if (p->keys.in_keys_inv.count && !tdc_graph_is_inverse(graph)) return x;
    tdc_value noise =
        tdc_random(graph, p->distribution == NORMAL ? TDC_NORMAL : TDC_UNIFORM, shape, key);
    if (p->distribution == UNIFORM)
        noise = tdc_mul(tdc_sub(noise, tdc_like(x, 0.5)), tdc_like(x, 2));
    return tdc_cast(tdc_add(x, tdc_mul(noise, tdc_cast(scale, TDC_F32))), tdc_value_dtype(x));
}

const tdc_transform tdc_observation_noise_transform = {
    .name = "ObservationNoise",
    .summary = "Add new noise to each element of each observation.",
    TDC_PARAMS(noise_params, observation_table),
    .check = check_noise,
    .map = add_noise,
};

const tdc_transform tdc_action_noise_transform = {
    .name = "ActionNoise",
    .summary = "Add new noise to each element of each action, which may take it out of bounds.",
    TDC_PARAMS(noise_params, action_table),
    .check = check_noise,
    .map = add_noise,
};

/* ---- RandomShift ---- */

typedef struct shift_params {
    tdc_key_map keys;
    int64_t pad;
    bool channels_last;
} shift_params;

static const tdc_param shift_table[] = {
    {TDC_PARAM(INT, shift_params, pad), .number = 4, .help = "The largest shift along each axis."},
    TDC_KEY_PARAMS(.text = "pixels"),
    {TDC_PARAM(BOOL, shift_params, channels_last), .help = TDC_CHANNELS_LAST_HELP},
};

static tdc_status check_shift(const void *arguments, tdc_error *err)
{
    return tdc_check_count("pad", ((const shift_params *)arguments)->pad, 0, err);
}

/* A gather takes the nearest pixel where it runs off the image, which is the padding wanted. */
static tdc_value shift(tdc_value x, const char *key, const void *arguments)
{
    const shift_params *p = arguments;
    tdc_graph *graph = tdc_value_graph(x);
    int rows = tdc_image_rows_dim(x, p->channels_last);
    if (rows < 0) return NULL;
    tdc_value draws = tdc_cast(tdc_random(graph, TDC_UNIFORM, TDC_SHAPE(2), key), TDC_F64);
    draws = tdc_cast(tdc_mul(draws, tdc_like(x, 2 * (double)p->pad + 1)), TDC_I64);
    tdc_value offsets = tdc_sub(draws, tdc_like(x, (double)p->pad));
    for (int axis = 0; axis < 2; axis++) {
        tdc_value positions = tdc_iota(graph, tdc_value_shape(x).dims[rows + axis]);
        x = tdc_gather(x, rows + axis, tdc_add(positions, tdc_slice(offsets, 0, axis, 1, 1)));
    }
    return x;
}

const tdc_transform tdc_random_shift_transform = {
    .name = "RandomShift",
    .summary = "Shift each image by a few whole pixels, repeating its edges, as DrQ does.",
    TDC_PARAMS(shift_params, shift_table),
    .check = check_shift,
    .map = shift,
};
