/* Convolution, by the transform that convolve.h describes. A tile is one block of one channel. It
 * transforms all the blocks that it needs itself, so that nothing but its output leaves the chip.
 */
#include "kernels/convolve.h"
#include "kernels/cuda/device.cuh"

namespace spf
{
namespace
{

constexpr int BLOCK = SPF_CONVOLVE_BLOCK, SHARE = BLOCK / THREADS;

/* Takes the numbers in shared memory through all levels, between barriers of its own. The way back
 * leaves them BLOCK times too great. */
template <bool FORWARD> SPF_DEVICE void transform(const SpfConvolveRoots *roots, float2 *z)
{
#pragma unroll 1
    for (int step = 0; step < SPF_CONVOLVE_LEVELS; step++) {
        const int level = FORWARD ? step : SPF_CONVOLVE_LEVELS - 1 - step;
        const int shift = SPF_CONVOLVE_LEVELS - 1 - level, half = 1 << shift;
        __syncthreads();
#pragma unroll 1
        for (int n = threadIdx.x; n < BLOCK / 2; n += THREADS) {
            const int index = n >> shift, low = n + index * half;
            const int at = spf_convolve_root(level, index);
            const float re = roots->re[at], im = roots->im[at];
            const float2 a = z[low], b = z[low + half];
            if (FORWARD) {
                const float2 turned =
                    make_float2(fmaf(re, b.x, -im * b.y), fmaf(re, b.y, im * b.x));
                z[low] = make_float2(a.x + turned.x, a.y + turned.y);
                z[low + half] = make_float2(a.x - turned.x, a.y - turned.y);
            } else {
                const float2 d = make_float2(a.x - b.x, a.y - b.y);
                z[low] = make_float2(a.x + b.x, a.y + b.y);
                z[low + half] = make_float2(fmaf(d.x, re, d.y * im), fmaf(d.y, re, -d.x * im));
            }
        }
    }
    __syncthreads();
}

/* Between transforms, a thread touches only the numbers threadIdx.x + THREADS j. */
__global__ void __launch_bounds__(THREADS) convolve_kernel(Tiling tiling)
{
    __shared__ float2 z[BLOCK];
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfConvolvePlan *)span.plan;
    const SpfConvolveRoots *roots = SPF_TABLE(SpfConvolveRoots, plan, roots);
    const auto *taps = (const float *)span.side;
    const int channels = plan->base.output_dim, c = (int)(tile.index % channels);
    const int channel = spf_span_channel(&span, c);
    /* In the full convolution. */
    const int64_t first = span.output_first + plan->peak, end = first + span.output_count;
    const int64_t block = first / BLOCK + tile.index / channels;
    if (block * BLOCK >= end)
        return;

    float2 sums[SHARE] = {}, response[SHARE];
    int damaged = 0;
#pragma unroll 1
    for (int p = 0; p < plan->partitions && p <= block; p++) {
#pragma unroll 1
        for (int n = threadIdx.x; n < BLOCK; n += THREADS) {
            const int tap = p * BLOCK + n;
            z[n] = make_float2(tap < plan->taps ? taps[tap] * plan->scale : 0, 0);
        }
        transform<true>(roots, z);
#pragma unroll
        for (int j = 0; j < SHARE; j++)
            response[j] = z[threadIdx.x + THREADS * j];

#pragma unroll 1
        for (int n = threadIdx.x; n < BLOCK; n += THREADS) {
            const int64_t t = (block - p) * BLOCK + n;
            z[n] = make_float2(read_sample(span, channel, t - BLOCK, &damaged),
                               read_sample(span, channel, t, &damaged));
        }
        transform<true>(roots, z);
#pragma unroll
        for (int j = 0; j < SHARE; j++) {
            const float2 x = z[threadIdx.x + THREADS * j], h = response[j];
            sums[j] = make_float2(fmaf(x.x, h.x, fmaf(-x.y, h.y, sums[j].x)),
                                  fmaf(x.x, h.y, fmaf(x.y, h.x, sums[j].y)));
        }
    }

#pragma unroll
    for (int j = 0; j < SHARE; j++)
        z[threadIdx.x + THREADS * j] = sums[j];
    transform<false>(roots, z);
    for (int n = threadIdx.x; n < BLOCK; n += THREADS) {
        const int64_t t = block * BLOCK + n;
        if (t >= first && t < end)
            span.output[(t - first) * channels + c] = z[n].y * (1.0f / BLOCK);
    }
    report_damage(tiling, tile, damaged);
}

} // namespace

cudaError_t launch_convolve(Tiling tiling, cudaStream_t stream)
{
    return start(convolve_kernel, tiling.tile_count, stream, tiling);
}

} // namespace spf
