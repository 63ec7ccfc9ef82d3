/* Audio kernels whose output samples are computed one by one. */
#include "kernels/cuda/device.cuh"
#include "kernels/gain.h"
#include "kernels/resample.h"

namespace spf
{
namespace
{

__global__ void __launch_bounds__(THREADS) gain_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const float scale = ((const SpfGainPlan *)span.plan)->scale;
    int damaged = 0;
    fill_tile(span, tile, [&](int64_t t, int c) {
        return read_sample(span, spf_span_channel(&span, c), t, &damaged) * scale;
    });
    report_damage(tiling, tile, damaged);
}

__global__ void __launch_bounds__(THREADS) resample_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfResamplePlan *)span.plan;
    const int taps = plan->taps, stride = plan->stride;
    int damaged = 0;

    fill_tile(span, tile, [&](int64_t m, int c) {
        const int64_t position = m * plan->numerator, whole = position / plan->denominator;
        const int64_t first = whole - plan->before;
        const int channel = spf_span_channel(&span, c);
        float share;
        const int phase = spf_resample_phase(plan, position - whole * plan->denominator, &share);
        const float *row = SPF_TABLE(float, plan, table) + phase * stride;
        const auto add_tap = [&](int n, float sum) {
            const float tap = share == 0 ? row[n] : fmaf(share, row[stride + n] - row[n], row[n]);
            return fmaf(read_sample(span, channel, first + n, &damaged), tap, sum);
        };

        /* From both ends inwards, so that the small terms are added while the sums are small. */
        float left = 0, right = 0;
        for (int n = 0; n < taps / 2; n++) {
            left = add_tap(n, left);
            right = add_tap(taps - 1 - n, right);
        }
        return left + right;
    });
    report_damage(tiling, tile, damaged);
}

} // namespace

cudaError_t launch_gain(Tiling tiling, cudaStream_t stream)
{
    return start(gain_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_resample(Tiling tiling, cudaStream_t stream)
{
    return start(resample_kernel, tiling.tile_count, stream, tiling);
}

} // namespace spf
