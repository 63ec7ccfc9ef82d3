/* Tempo change. Each segment depends on the one before, so a block walks through one span, and its
 * threads each try a candidate. */
#include "kernels/cuda/device.cuh"
#include "kernels/tempo.h"

namespace spf
{
namespace
{

/* In interleaved values: how much of the overlap is compared at a time, and how far apart the
 * candidates that are tried together may start. */
constexpr int STRETCH = 1024, SPREAD = 2048;

/* Value i of the interleaved output channels, counted from sample `first`. */
SPF_DEVICE float read_value(const SpfSpan &span, int64_t first, unsigned i, int *damaged)
{
    const unsigned channels = span.plan->output_dim;
    return read_sample(span, spf_span_channel(&span, i % channels), first + i / channels, damaged);
}

/* The best of the candidates from sample `first` on, for the overlap at sample `wanted`. */
SPF_DEVICE int search(const SpfSpan &span, int64_t first, int64_t wanted, int *damaged)
{
    __shared__ float window[SPREAD + STRETCH], target[STRETCH];
    const auto *plan = (const SpfTempoPlan *)span.plan;
    const int channels = plan->base.output_dim, values = plan->overlap * channels;
    const int thread = threadIdx.x, together = (int)spf_clamp(SPREAD / channels, 1, THREADS);

    /* The key has the sum in its high half, as floats that are not negative sort as their bits do,
     * and the candidate in its low half, to break ties. */
    unsigned long long best = ~0ull;
    for (int base = 0; base < plan->candidates; base += together) {
        const int count = (int)spf_min(plan->candidates - base, together);
        float sum = 0;
        for (int done = 0; done < values; done += STRETCH) {
            const int length = (int)spf_min(values - done, STRETCH);
            __syncthreads();
            for (int i = thread; i < (count - 1) * channels + length; i += THREADS)
                window[i] = read_value(span, first + base, done + i, damaged);
            for (int i = thread; i < length; i += THREADS)
                target[i] = read_value(span, wanted, done + i, damaged);
            __syncthreads();
            if (thread >= count)
                continue;
#pragma unroll 8
            for (int i = 0; i < length; i++) {
                const float difference = window[thread * channels + i] - target[i];
                sum = __fadd_rn(sum, __fmul_rn(difference, difference));
            }
        }
        const auto key = (unsigned long long)__float_as_uint(sum) << 32 | (base + thread);
        if (thread < count && key < best)
            best = key;
    }
    return (int)(least_in_block(best) & 0xffffffffu);
}

/* Checks every input for NaN and absurd values, so that saw_non_finite does not depend on which
 * samples the search happens to read. */
SPF_DEVICE void look_for_damage(const SpfSpan &span, int *damaged)
{
    for (int64_t i = threadIdx.x; i < span.input_count && span.pcm.format == SPF_F32; i += THREADS)
        for (int c = 0; c < span.plan->output_dim; c++)
            read_value(span, span.input_first + i, c, damaged);
}

__global__ void __launch_bounds__(THREADS) tempo_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfTempoPlan *)span.plan;
    const int channels = plan->base.output_dim, hop = plan->hop;
    const float step = 1.0f / (float)plan->overlap;
    int64_t position = *(const int64_t *)span.state, segment = span.output_first / hop;
    int damaged = 0;
    look_for_damage(span, &damaged);

    for (int64_t done = 0; done < span.output_count; done += hop, segment++) {
        const int64_t tail = position + hop, first = spf_tempo_candidate(plan, segment);
        position = segment ? first + search(span, first, tail, &damaged) : 0;

        const int count = (int)spf_min(span.output_count - done, hop) * channels;
        const int faded = segment ? plan->overlap * channels : 0;
        for (int i = threadIdx.x; i < count; i += THREADS) {
            float value = read_value(span, position, i, &damaged);
            if (i < faded) {
                const float share = step * (float)(i / channels);
                value = read_value(span, tail, i, &damaged) * (1.0f - share) + value * share;
            }
            span.output[done * channels + i] = value * (1 / SPF_FULL_SCALE);
        }
    }
    __syncthreads();
    if (threadIdx.x == 0)
        *(int64_t *)span.state = position;
    report_damage(tiling, tile, damaged);
}

} // namespace

cudaError_t launch_tempo(Tiling tiling, cudaStream_t stream)
{
    return start(tempo_kernel, tiling.tile_count, stream, tiling);
}

} // namespace spf
