#include "kernels/cuda/pad.h"

#include "kernels/cuda/device.cuh"

namespace spf
{
namespace
{

/* Samples that are looked at, and a multiple of full scale that no gain or mixing reaches. */
constexpr int PROBES = 16;
constexpr float LOUDEST = 32;

__global__ void __launch_bounds__(THREADS) pad_kernel(Padding padding)
{
    const unsigned item = blockIdx.x / padding.blocks_each, part = blockIdx.x % padding.blocks_each;
    PaddedItem &own = padding.items[item];
    const float *from = own.values;
    const int64_t size = padding.rows * padding.dim, filled = own.length * padding.dim;
    const int64_t first = (int64_t)part * PAD_VALUES, end = spf_min(first + PAD_VALUES, size);
    float *to = padding.output + item * size;
    for (int64_t i = spf_max(first, from ? 0 : filled) + threadIdx.x; i < end; i += THREADS)
        to[i] = i < filled ? from[i] : padding.value;
    if (part > 0)
        return;

    if (threadIdx.x == 0 && padding.lengths)
        padding.lengths[item] = own.length;
    if (threadIdx.x == 0 && padding.true_lengths)
        padding.true_lengths[item] = own.true_length;
    const int64_t probe = threadIdx.x * (own.sample_count / PROBES + 1);
    if (probe < own.sample_count && fabsf(own.samples[probe]) > LOUDEST &&
        fabsf(own.samples[probe]) <= SPF_SAMPLE_LIMIT)
        own.too_loud = true;
}

} // namespace

cudaError_t launch_pad(Padding padding, uint32_t count, cudaStream_t stream)
{
    return start(pad_kernel, count * padding.blocks_each, stream, padding);
}

} // namespace spf
