#include "kernels/cuda/launch.h"

#include "kernels/convolve.h"
#include "kernels/pcm.h"

namespace spf
{

size_t input_bytes(const SpfSpan &span)
{
    return span.input_count * spf_span_unit_size(&span);
}

size_t side_bytes(const SpfSpan &span)
{
    return span.side_count * span.plan->side_unit_size;
}

size_t output_bytes(const SpfSpan &span)
{
    return span.output_count * span.plan->output_dim * sizeof(float);
}

int cufft_size(const SpfPlan *base)
{
    if (base->kernel != SPF_KERNEL_SPECTRAL)
        return 0;
    const auto *plan = (const SpfSpectralPlan *)base;
    const bool fused = plan->fft_size == FUSED_FFT_SIZE && plan->num_bins <= FUSED_MAX_BINS &&
                       plan->output != SPF_SPECTRAL_RAW_FFT;
    return fused ? 0 : plan->fft_size;
}

int64_t count_tiles(const SpfPlan *plan, int64_t outputs)
{
    if (plan->state_size)
        return 1;
    if (plan->kernel == SPF_KERNEL_SPECTRAL)
        return cufft_size(plan) ? outputs : (outputs + TILE_FRAMES - 1) / TILE_FRAMES;
    /* The outputs may begin and end within a block. */
    if (plan->kernel == SPF_KERNEL_CONVOLVE)
        return (outputs / SPF_CONVOLVE_BLOCK + 2) * plan->output_dim;
    if (plan->kernel == SPF_KERNEL_RESAMPLE)
        return (outputs + TILE_VALUES - 1) / TILE_VALUES * plan->output_dim;
    return (outputs * plan->output_dim + TILE_VALUES - 1) / TILE_VALUES;
}

Tile *write_tiles(Tile *tiles, uint32_t number, const SpfSpan &span)
{
    const auto count = (uint32_t)count_tiles(span.plan, span.output_count);
    for (uint32_t n = 0; n < count; n++)
        tiles[n] = {number, n};
    return tiles + count;
}

cudaError_t launch(SpfKernel kernel, Tiling tiling, cudaStream_t stream)
{
    switch (kernel) {
    case SPF_KERNEL_SPECTRAL:
        return launch_fused(tiling, stream);
    case SPF_KERNEL_RESAMPLE:
        return launch_resample(tiling, stream);
    case SPF_KERNEL_TEMPO:
        return launch_tempo(tiling, stream);
    case SPF_KERNEL_GAIN:
        return launch_gain(tiling, stream);
    case SPF_KERNEL_DELTAS:
        return launch_deltas(tiling, stream);
    case SPF_KERNEL_SPLICE:
        return launch_splice(tiling, stream);
    case SPF_KERNEL_MASK:
        return launch_mask(tiling, stream);
    case SPF_KERNEL_STATS:
        return launch_stats(tiling, stream);
    case SPF_KERNEL_AFFINE:
        return launch_affine(tiling, stream);
    case SPF_KERNEL_SLIDING:
        return launch_sliding(tiling, stream);
    case SPF_KERNEL_MOMENTS:
        return launch_moments(tiling, stream);
    case SPF_KERNEL_MIX:
        return launch_mix(tiling, stream);
    case SPF_KERNEL_CROP:
        return launch_crop(tiling, stream);
    case SPF_KERNEL_CONVOLVE:
        return launch_convolve(tiling, stream);
    case SPF_KERNEL_WARP:
        return launch_warp(tiling, stream);
    case SPF_KERNEL_PITCH:
    case SPF_KERNEL_PITCH_FEATURES:
    case SPF_KERNEL_VAD:
    case SPF_KERNEL_SELECT:
    case SPF_KERNEL_COUNT:
        break;
    }
    return cudaErrorInvalidValue;
}

} // namespace spf
