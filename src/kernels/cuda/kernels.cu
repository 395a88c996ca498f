/* The kernels: one that runs any pass, and two small ones that prepare for it. */
#include "kernels/cuda/axis.cuh"
#include "kernels/cuda/copy.cuh"
#include "kernels/cuda/filter.cuh"
#include "kernels/cuda/history.cuh"
#include "kernels/cuda/map.cuh"
#include "kernels/cuda/moments.cuh"
#include "kernels/cuda/rank.cuh"
#include "kernels/cuda/standardise.cuh"

namespace tdc
{

static TDC_DEVICE void run_stage(const Tile &tile, const tdc_cuda_stage &stage)
{
    switch (stage.primitive) {
    case TDC_CUDA_MAP: run_map(tile, stage.map); break;
    case TDC_CUDA_COPY: run_copy(tile, stage.copy); break;
    case TDC_CUDA_FILTER: run_filter(tile, stage.filter); break;
    case TDC_CUDA_HISTORY: run_history(tile, stage.history); break;
    case TDC_CUDA_MOMENTS: run_moments(tile, stage.moments); break;
    case TDC_CUDA_STANDARDISE: run_standardise(tile, stage.standardise); break;
    case TDC_CUDA_REDUCE: run_reduce(tile, stage.axis); break;
    case TDC_CUDA_GATHER: run_gather(tile, stage.axis); break;
    case TDC_CUDA_SCAN: run_scan(tile, stage.axis); break;
    case TDC_CUDA_RANK: run_rank(tile, stage.rank); break;
    }
}

/* Also the barrier after which the block may use its temps again. */
static TDC_DEVICE bool selects_any(const Tile &tile)
{
    bool any = !tile.run.mask;
    for (int64_t row = threadIdx.x; !any && row < tile.item.rows; row += blockDim.x)
        any = tile.selects(row);
    return __syncthreads_or(any);
}

static __global__ void __launch_bounds__(TDC_MAX_BLOCK_THREADS, 1)
    pass_kernel(const __grid_constant__ Run run)
{
    const auto *items = reinterpret_cast<const tdc_item *>(run.near[TDC_HOME_TABLES] + run.items);
    for (unsigned i = blockIdx.x; i < run.num_items; i += gridDim.x) {
        const Tile tile = {run, items[i]};
        if (!selects_any(tile) && !tile.item.pools) continue;
        for (int32_t s = 0; s < tile.item.num_stages; s++) {
            const tdc_cuda_stage &stage = tile.table<tdc_cuda_stage>(tile.item.stages)[s];
            if (stage.waits) __syncthreads();
            run_stage(tile, stage);
        }
    }
}

static __global__ void store_kernel(const __grid_constant__ AddressStore store)
{
    if (threadIdx.x < store.count) store.to[threadIdx.x] = store.addresses[threadIdx.x];
}

struct Marking {
    uint8_t *mask;
    const uint8_t *flags;
    const int64_t *list;
    int64_t listed, rows, rows_per_block;
};

/* Each block looks through the whole list for its own rows, so clearing and setting them needs one
 * launch, and a number that names no row is passed over. */
static __global__ void mark_kernel(const Marking marking)
{
    const int64_t first = blockIdx.x * marking.rows_per_block;
    const int64_t end = tdc_least(first + marking.rows_per_block, marking.rows);
    for (int64_t row = first + threadIdx.x; row < end; row += blockDim.x)
        marking.mask[row] = marking.flags && marking.flags[row];
    __syncthreads();
    for (int64_t i = threadIdx.x; i < marking.listed; i += blockDim.x) {
        int64_t row = marking.list[i];
        if (row >= first && row < end) marking.mask[row] = 1;
    }
}

template <typename Params>
static cudaError_t launch(void (*kernel)(Params), int64_t blocks, int threads, int shared_bytes,
                          Params &params, cudaStream_t stream)
{
    void *arguments[] = {&params};
    return cudaLaunchKernel(kernel, dim3(unsigned(blocks)), dim3(unsigned(threads)), arguments,
                            size_t(shared_bytes), stream);
}

cudaError_t allow_shared_memory(int bytes)
{
    return cudaFuncSetAttribute(pass_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

cudaError_t launch_pass(const tdc_cuda_pass &pass, Run &run, cudaStream_t stream)
{
    run.items = pass.items;
    run.num_items = pass.num_items;
    run.scratch = pass.scratch;
    run.scratch_bytes = pass.scratch_bytes;
    return launch(pass_kernel, pass.blocks, pass.threads, pass.shared_bytes, run, stream);
}

cudaError_t launch_store(AddressStore &store, cudaStream_t stream)
{
    return launch(store_kernel, 1, ADDRESSES_PER_STORE, 0, store, stream);
}

cudaError_t launch_mark(uint8_t *mask, int64_t rows, const tdc_tensor *envs, cudaStream_t stream)
{
    const int threads = TDC_MAX_BLOCK_THREADS, most_blocks = 128;
    const int64_t per_block = tdc_round_up(tdc_ceil_div(rows, most_blocks), threads);
    Marking marking = {mask, nullptr, nullptr, 0, rows, per_block};
    if (envs && envs->dtype != TDC_I64) {
        marking.flags = static_cast<const uint8_t *>(envs->data);
    } else if (envs && envs->numel > 0) {
        marking.list = static_cast<const int64_t *>(envs->data);
        marking.listed = envs->numel;
    }
    return launch(mark_kernel, tdc_ceil_div(rows, per_block), threads, 0, marking, stream);
}

} // namespace tdc
