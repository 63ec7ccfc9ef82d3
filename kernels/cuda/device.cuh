/* What the kernels share.
 *
 * They are compiled without contraction, and call fmaf() where they want it. A value therefore does
 * not depend on the branch that computed it, and so not on how a span was cut. */
#pragma once

#include "kernels/cuda/launch.h"
#include "kernels/pcm.h"

#define SPF_DEVICE static __device__ __forceinline__

namespace spf
{

constexpr int WARP = 32, THREADS = 256, WARPS = THREADS / WARP;
constexpr unsigned ALL_LANES = 0xffffffffu;

template <typename... Arguments>
static cudaError_t start(void (*kernel)(Arguments...), uint32_t blocks, cudaStream_t stream,
                         Arguments... arguments)
{
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(blocks);
    config.blockDim = dim3(THREADS);
    config.stream = stream;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

/* The sum over each WIDTH neighbouring lanes, in all of them. */
template <int WIDTH> SPF_DEVICE float sum_over_lanes(float value)
{
#pragma unroll
    for (int distance = WIDTH / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

/* The least value in the block, in every thread. A barrier must pass before the next call. */
template <typename Value> SPF_DEVICE Value least_in_block(Value value)
{
    __shared__ Value of_warp[WARPS];
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const Value other = __shfl_xor_sync(ALL_LANES, value, distance);
        value = other < value ? other : value;
    }
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
        value = of_warp[warp] < value ? of_warp[warp] : value;
    return value;
}

/* Fills a tile of output values with formula(unit, column). Neighbouring threads take neighbouring
 * values, and a thread reads before it writes, so a pointwise formula may work in place. */
template <typename Formula>
SPF_DEVICE void fill_tile(const SpfSpan &span, Tile tile, Formula formula)
{
    const unsigned dim = span.plan->output_dim;
    const int64_t first = (int64_t)tile.index * TILE_VALUES;
    const int64_t unit = span.output_first + first / dim;
    const unsigned column = (unsigned)(first % dim);
    const unsigned count = (unsigned)spf_min(span.output_count * dim - first, TILE_VALUES);
    for (unsigned i = threadIdx.x; i < count; i += THREADS)
        span.output[first + i] = formula(unit + (column + i) / dim, (int)((column + i) % dim));
}

/* Whether one channel of a span can be read as an array of a machine type. */
SPF_DEVICE bool is_array_of(const SpfSpan &span, SpfSampleFormat format, int channel)
{
    return span.pcm.format == format && channel != SPF_DOWNMIX &&
           (uintptr_t)span.input % spf_sample_size(format) == 0;
}

SPF_DEVICE float decode(int16_t sample, int *)
{
    return sample;
}

SPF_DEVICE float decode(float sample, int *damaged)
{
    return spf_sample_decode(SPF_F32, (const uint8_t *)&sample, damaged);
}

/* Sample `index` of a channel, in the 16-bit scale, or zero if the span does not hold it. */
SPF_DEVICE float read_sample(const SpfSpan &span, int channel, int64_t index, int *damaged)
{
    const int64_t i = index - span.input_first;
    if (i < 0 || i >= span.input_count)
        return 0;
    /* The general decoder assumes no alignment, and so loads a byte at a time. */
    if (is_array_of(span, SPF_S16, channel))
        return decode(((const int16_t *)span.input)[i * span.pcm.channels + channel], damaged);
    if (is_array_of(span, SPF_F32, channel))
        return decode(((const float *)span.input)[i * span.pcm.channels + channel], damaged);
    const uint8_t *frame = (const uint8_t *)span.input + i * spf_pcm_frame_size(span.pcm);
    return spf_pcm_decode(span.pcm, channel, frame, damaged);
}

SPF_DEVICE void report_damage(const Tiling &tiling, Tile tile, int damaged)
{
    if (damaged)
        tiling.spans[tile.span].saw_non_finite = true;
}

} // namespace spf
