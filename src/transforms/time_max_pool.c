#include "transforms/dims.h"

typedef struct params {
    tdc_key_map keys;
    int64_t T;
    const char *reset_key;
} params;

static const tdc_param table[] = {
    TDC_KEY_PARAMS(.text = "observation"),
    {TDC_PARAM(INT, params, T), .number = 1, .help = "How many frames to look at."},
    {TDC_PARAM(KEY, params, reset_key), .text = "_reset", .help = TDC_RESET_KEY_HELP},
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    TDC_TRY(tdc_check_count("T", p->T, 1, err));
    return tdc_check_reset_key(p->reset_key, err);
}

static tdc_value pool(tdc_value x, const char *key, const void *arguments)
{
    tdc_value frames = tdc_history(x, x, ((const params *)arguments)->T, key);
    return tdc_cast(tdc_squeeze(tdc_reduce(TDC_OP_MAX, frames, 0), 0), tdc_value_dtype(x));
}

static void forward(tdc_graph *graph, const void *p)
{
    tdc_graph_map(graph, p, pool, p);
}

const tdc_transform tdc_time_max_pool_transform = {
    .name = "TimeMaxPool",
    .summary = "Take each element's greatest value over the episode's last T frames.",
    TDC_PARAMS(params, table),
    .check = check,
    .forward = forward,
};
