/* Standardising by each element's own running moments. */
#ifndef TDC_KERNELS_CUDA_STANDARDISE_CUH
#define TDC_KERNELS_CUDA_STANDARDISE_CUH

#include "kernels/cuda/tile.cuh"

namespace tdc
{

TDC_DEVICE void run_standardise(const Tile &tile, const tdc_cuda_standardise &stage)
{
    const Rows to(tile, stage.to), from(tile, stage.from);
    const int64_t end = tile.item.rows * stage.elements.value;
    char *fields[TDC_TALLY_FIELDS];
    TDC_UNROLLED (f, TDC_TALLY_FIELDS) fields[f] = tile.start(stage.tally[f]);
    for (int64_t place = tile.worker(); place < end; place += tile.workers()) {
        int64_t row = place, i = split(row, stage.elements);
        if (!tile.selects(row)) continue;
        auto real = [&](int f) -> double & { return reinterpret_cast<double *>(fields[f])[place]; };
        const double x = stage.is_double ? from.at<double>(row, 8 * i) : from.at<float>(row, 4 * i);
        const bool finite = tdc_FINITE_f64(x, 0);
        tdc_weighted now = {real(TDC_TALLY_WEIGHT), real(TDC_TALLY_MEAN), real(TDC_TALLY_VARIANCE)};
        if (finite && stage.learns) now = tdc_weighted_learn(now, x, stage.rule);
        if (stage.is_double)
            to.at<double>(row, 8 * i) = tdc_score_f64(x, now.mean, now.variance, stage.rule.least);
        else
            to.at<float>(row, 4 * i) = tdc_score_f32(x, now.mean, now.variance, stage.rule.least);
        if (!stage.keeps) continue;
        real(TDC_TALLY_WEIGHT) = now.weight;
        real(TDC_TALLY_MEAN) = now.mean;
        real(TDC_TALLY_VARIANCE) = now.variance;
        reinterpret_cast<uint64_t *>(finite ? fields[TDC_TALLY_COUNT]
                                            : fields[TDC_TALLY_SKIPPED])[place]++;
    }
}

} // namespace tdc

#endif
