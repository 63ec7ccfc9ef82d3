/* Feature kernels whose output values are computed one by one. */
#include "kernels/cmvn.h"
#include "kernels/context.h"
#include "kernels/cuda/device.cuh"
#include "kernels/mask.h"

namespace spf
{
namespace
{

__global__ void __launch_bounds__(THREADS) deltas_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfDeltasPlan *)span.plan;
    fill_tile(span, tile, [&](int64_t t, int column) {
        const int n = column / plan->columns, c = column % plan->columns, reach = n * plan->window;
        const float *taps = spf_deltas_taps(plan, n);
        float sum = 0;
        for (int j = -reach; j <= reach; j++)
            sum = fmaf(taps[j], spf_span_row(&span, t + j)[c], sum);
        return sum;
    });
}

__global__ void __launch_bounds__(THREADS) splice_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfSplicePlan *)span.plan;
    const int dim = plan->base.input_dim;
    fill_tile(span, tile, [&](int64_t t, int column) {
        const int64_t row = t * plan->stride - plan->left + column / dim;
        return spf_splice_fills(&span, row) ? plan->fill : spf_span_row(&span, row)[column % dim];
    });
}

SPF_DEVICE bool covers(const SpfMask *masks, int count, int64_t index)
{
    bool covered = false;
#pragma unroll 1
    for (int m = 0; m < count; m++)
        covered |= index >= masks[m].first && index < masks[m].end;
    return covered;
}

__global__ void __launch_bounds__(THREADS) mask_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfMaskPlan *)span.plan;
    const SpfMask *times = SPF_TABLE(SpfMask, plan, masks), *bands = times + plan->time_masks;
    fill_tile(span, tile, [&](int64_t t, int c) {
        const bool masked =
            covers(times, plan->time_masks, t) || covers(bands, plan->freq_masks, c);
        return masked && t < plan->rows ? plan->fill : spf_span_row(&span, t)[c];
    });
}

__global__ void __launch_bounds__(THREADS) affine_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfAffinePlan *)span.plan;
    const float *shift = SPF_TABLE(float, plan, shift), *scale = SPF_TABLE(float, plan, scale);
    const float floor = plan->floor;
    fill_tile(span, tile, [&](int64_t t, int c) {
        const float x = spf_span_row(&span, t)[c];
        return ((x < floor ? floor : x) + shift[c]) * scale[c];
    });
}

} // namespace

cudaError_t launch_deltas(Tiling tiling, cudaStream_t stream)
{
    return start(deltas_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_splice(Tiling tiling, cudaStream_t stream)
{
    return start(splice_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_mask(Tiling tiling, cudaStream_t stream)
{
    return start(mask_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_affine(Tiling tiling, cudaStream_t stream)
{
    return start(affine_kernel, tiling.tile_count, stream, tiling);
}

} // namespace spf
