#include "kernels/cuda/lower.h"

tdc_divisor tdc_divisor_of(int64_t value)
{
    int32_t shift = 0;
    while ((value - 1) >> shift > 0) shift++;
    __uint128_t power = (__uint128_t)1 << (63 + shift);
    return (tdc_divisor){value, (uint64_t)((power - 1) / (uint64_t)value) + 1, shift};
}

tdc_place tdc_place_of(const tdc_place *places, const tdc_access *access)
{
    tdc_place start = places[access->buffer];
    return (tdc_place){start.offset + access->offset, access->row_stride, start.home};
}

static int64_t put_taps(tdc_image *image, const tdc_taps *taps)
{
    tdc_cuda_taps *spans = TDC_NEW(&image->arena, tdc_cuda_taps, taps->outputs);
    for (int64_t o = 0; spans && o < taps->outputs; o++)
        spans[o] = (tdc_cuda_taps){taps->first[o], taps->count[o]};
    return tdc_image_put(image, spans, taps->outputs * (int64_t)sizeof *spans);
}

static int64_t put_weights(tdc_image *image, const tdc_taps *taps, tdc_dtype dtype)
{
    int64_t count = taps->outputs * taps->max_count, bytes = count * tdc_dtype_size(dtype);
    if (dtype == TDC_F64) return tdc_image_put(image, taps->weights, bytes);
    float *rounded = TDC_NEW(&image->arena, float, count);
    for (int64_t i = 0; rounded && i < count; i++) rounded[i] = (float)taps->weights[i];
    return tdc_image_put(image, rounded, bytes);
}

static tdc_cuda_filter lower_filter(tdc_image *image, const tdc_filter_stage *filter,
                                    const tdc_place *places)
{
    const int64_t *strides = filter->from.strides;
    tdc_cuda_filter lowered = {.to = tdc_place_of(places, &filter->to),
                               .from = tdc_place_of(places, &filter->from),
                               .from_dtype = filter->from.dtype,
                               .strides = {strides[0], strides[1], strides[2]},
                               .outer = tdc_divisor_of(filter->outer),
                               .outputs = tdc_divisor_of(filter->taps.outputs),
                               .inner = tdc_divisor_of(filter->inner),
                               .row_elements = filter->outer * filter->taps.outputs * filter->inner,
                               .max_count = filter->taps.max_count};
    lowered.taps = put_taps(image, &filter->taps);
    lowered.weights = put_weights(image, &filter->taps, filter->to.dtype);
    return lowered;
}

static tdc_cuda_history lower_history(const tdc_history_stage *history, const tdc_place *places)
{
    return (tdc_cuda_history){.to = tdc_place_of(places, &history->to),
                              .frame = tdc_place_of(places, &history->frame),
                              .ring = tdc_place_of(places, &history->ring),
                              .head = tdc_place_of(places, &history->head),
                              .frame_bytes = tdc_divisor_of(history->frame_bytes),
                              .stack_bytes =
                                  tdc_divisor_of(history->frame_bytes * tdc_history_shown(history)),
                              .slots = history->length - 1};
}

static tdc_cuda_moments lower_moments(tdc_image *image, const tdc_moments_stage *moments,
                                      const tdc_place *places, int64_t tiles)
{
    tdc_cuda_moments lowered = {.to = tdc_place_of(places, &moments->to),
                                .from = tdc_place_of(places, &moments->from),
                                .has_feed = moments->has_feed,
                                .is_double = moments->from.dtype == TDC_F64,
                                .samples = tdc_divisor_of(moments->samples),
                                .columns = moments->columns,
                                .tiles = tiles};
    if (moments->has_feed) lowered.feed = tdc_place_of(places, &moments->feed);
    lowered.partials =
        tdc_image_reserve(image, tiles * moments->columns * (int64_t)sizeof(tdc_partial));
    lowered.tickets = tdc_image_reserve(image, tiles * (int64_t)sizeof(unsigned));
    return lowered;
}

static tdc_cuda_stage lower_standardise(const tdc_standardise_stage *s, const tdc_place *places)
{
    tdc_cuda_standardise lowered = {.to = tdc_place_of(places, &s->to),
                                    .from = tdc_place_of(places, &s->from),
                                    .elements = tdc_divisor_of(s->elements),
                                    .rule = s->rule,
                                    .learns = s->learns,
                                    .keeps = s->keeps,
                                    .is_double = s->to.dtype == TDC_F64};
    for (int i = 0; i < TDC_TALLY_FIELDS; i++)
        lowered.tally[i] = tdc_place_of(places, &s->tally[i]);
    return (tdc_cuda_stage){TDC_CUDA_STANDARDISE, .standardise = lowered};
}

static tdc_cuda_stage lower_axis(const tdc_stage *stage, tdc_primitive primitive,
                                 const tdc_place *places)
{
    const tdc_axis_stage *s = &stage->axis;
    tdc_cuda_axis axis = {
        .to = tdc_place_of(places, &s->to),
        .from = tdc_place_of(places, &s->from),
        .dtype = s->to.dtype,
        .op = s->op,
        .backward = s->backward,
        .inputs = s->inputs,
        .from_strides = {s->from.strides[0], s->from.strides[1]},
        .with_strides = {s->with.strides[0], s->with.strides[1], s->with.strides[2]},
        .outer = tdc_divisor_of(s->outer),
        .outputs = tdc_divisor_of(s->outputs),
        .inner = tdc_divisor_of(stage->kind == TDC_GATHER ? s->to.strides[1] : s->inner),
        .row_bytes = tdc_divisor_of(s->outer * s->to.strides[0])};
    if (stage->kind != TDC_REDUCE) axis.with = tdc_place_of(places, &s->with);
    return (tdc_cuda_stage){primitive, .axis = axis};
}

static tdc_cuda_stage lower_rank(const tdc_batch_stage *s, const tdc_place *places)
{
    return (tdc_cuda_stage){TDC_CUDA_RANK,
                            .rank = {places[s->accesses[0].buffer].offset,
                                     places[s->accesses[1].buffer].offset,
                                     places[s->accesses[2].buffer].offset, s->tensors[2].numel}};
}

int64_t tdc_stage_thread_bytes(const tdc_stage *stage)
{
    if (stage->kind == TDC_RANK) return sizeof(int64_t);
    if (stage->kind == TDC_MOMENTS) return sizeof(tdc_partial);
    if (stage->kind != TDC_MAP) return 0;
    return tdc_map_registers(&stage->map) * (int64_t)sizeof(uint64_t[TDC_LANES]);
}

tdc_cuda_stage tdc_lower_stage(tdc_image *image, const tdc_stage *stage, const tdc_place *places,
                               int64_t tiles)
{
    tdc_cuda_stage lowered = {0};
    switch (stage->kind) {
    case TDC_MAP: return tdc_lower_map(image, &stage->map, places);
    case TDC_FILTER:
        lowered.primitive = TDC_CUDA_FILTER;
        lowered.filter = lower_filter(image, &stage->filter, places);
        break;
    case TDC_HISTORY:
        lowered.primitive = TDC_CUDA_HISTORY;
        lowered.history = lower_history(&stage->history, places);
        break;
    case TDC_MOMENTS:
        lowered.primitive = TDC_CUDA_MOMENTS;
        lowered.moments = lower_moments(image, &stage->moments, places, tiles);
        break;
    case TDC_STANDARDISE: return lower_standardise(&stage->standardise, places);
    case TDC_REDUCE: return lower_axis(stage, TDC_CUDA_REDUCE, places);
    case TDC_GATHER: return lower_axis(stage, TDC_CUDA_GATHER, places);
    case TDC_SCAN: return lower_axis(stage, TDC_CUDA_SCAN, places);
    case TDC_RANK: return lower_rank(&stage->batch, places);
    case TDC_HOST: break;
    }
    return lowered;
}
