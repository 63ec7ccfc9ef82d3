/* The augmenters' small kernels: moments, mixing, cropping and time warp. */
#include "kernels/crop.h"
#include "kernels/cuda/device.cuh"
#include "kernels/mix.h"
#include "kernels/moments.h"
#include "kernels/warp.h"

namespace spf
{
namespace
{

static_assert(SPF_MOMENT_SLOTS == THREADS, "a thread has one slot");

__global__ void __launch_bounds__(THREADS) moments_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = spf_span_flatten(tiling.spans[tile.span]);
    auto *state = (SpfMoments *)span.state;
    const int64_t first = span.output_first + threadIdx.x;
    const int slot = (int)(first % THREADS);
    double squares = state->squares[slot], sum = state->sums[slot];
    int damaged = 0;
    for (int64_t i = first; i < span.output_first + span.output_count; i += THREADS) {
        const double x = read_sample(span, 0, i, &damaged);
        squares += x * x;
        sum += x;
    }
    state->squares[slot] = squares;
    if (((const SpfMomentsPlan *)span.plan)->with_sums)
        state->sums[slot] = sum;
    report_damage(tiling, tile, damaged);
}

__global__ void __launch_bounds__(THREADS) mix_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfMixPlan *)span.plan;
    int damaged = 0;
    fill_tile(span, tile, [&](int64_t t, int c) {
        if (t >= plan->end)
            return 0.0f;
        const float x = read_sample(span, spf_span_channel(&span, c), t, &damaged);
        const int side_size = plan->base.side_unit_size;
        return spf_mix_value(plan, x, span.side, side_size, side_size ? t % span.side_count : 0);
    });
    report_damage(tiling, tile, damaged);
}

__global__ void __launch_bounds__(THREADS) crop_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    int damaged = 0;
    fill_tile(span, tile, [&](int64_t t, int c) {
        const int64_t source = spf_crop_source((const SpfCropPlan *)span.plan, t, span.input_total);
        return read_sample(span, spf_span_channel(&span, c), source, &damaged) / SPF_FULL_SCALE;
    });
    report_damage(tiling, tile, damaged);
}

__global__ void __launch_bounds__(THREADS) warp_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    fill_tile(span, tile, [&](int64_t t, int c) {
        const SpfWarpTaps taps = spf_warp_taps((const SpfWarpPlan *)span.plan, t);
        const auto value = [&](int tap) { return spf_span_row(&span, taps.rows[tap])[c]; };
        return spf_warp_value(taps.weights, value(0), value(1), value(2), value(3));
    });
}

} // namespace

cudaError_t launch_moments(Tiling tiling, cudaStream_t stream)
{
    return start(moments_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_mix(Tiling tiling, cudaStream_t stream)
{
    return start(mix_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_crop(Tiling tiling, cudaStream_t stream)
{
    return start(crop_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_warp(Tiling tiling, cudaStream_t stream)
{
    return start(warp_kernel, tiling.tile_count, stream, tiling);
}

} // namespace spf
