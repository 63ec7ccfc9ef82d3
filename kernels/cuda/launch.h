/* Where host code meets the kernels. A ragged batch is cut into tiles, and one launch covers them
 * all. */
#pragma once

#include "kernels/spectral.h"

#include <cuda_runtime.h>

namespace spf
{

/* Spans are divided into tiles, which are computed in parallel. For a kernel with a state, a whole
 * span is one tile. */
constexpr int TILE_VALUES = 2048; /* output values, where each is computed on its own */
constexpr int TILE_FRAMES = 16;   /* in the fused spectral kernel; around cuFFT it is one frame */

constexpr int FUSED_FFT_SIZE = 512, FUSED_MAX_BINS = 256;

struct Tile {
    uint32_t span, index;
};

/* The spans of one launch and their tiles. All pointers, those in the spans too, are to device
 * memory. A span that starts its output has a state of zeros. */
struct Tiling {
    SpfSpan *spans;
    const Tile *tiles;
    uint32_t tile_count;
};

size_t input_bytes(const SpfSpan &span);
size_t side_bytes(const SpfSpan &span);
size_t output_bytes(const SpfSpan &span);

/* The size of the transform that a plan needs from cuFFT, or 0. */
int cufft_size(const SpfPlan *plan);
int64_t count_tiles(const SpfPlan *plan, int64_t outputs);
/* Lists those of the span with this number, and returns the end of the list. */
Tile *write_tiles(Tile *tiles, uint32_t number, const SpfSpan &span);
/* For plans that need no cuFFT. */
cudaError_t launch(SpfKernel kernel, Tiling tiling, cudaStream_t stream);

cudaError_t launch_fused(Tiling tiling, cudaStream_t stream);
cudaError_t launch_resample(Tiling tiling, cudaStream_t stream);
cudaError_t launch_tempo(Tiling tiling, cudaStream_t stream);
cudaError_t launch_gain(Tiling tiling, cudaStream_t stream);
cudaError_t launch_deltas(Tiling tiling, cudaStream_t stream);
cudaError_t launch_splice(Tiling tiling, cudaStream_t stream);
cudaError_t launch_mask(Tiling tiling, cudaStream_t stream);
cudaError_t launch_stats(Tiling tiling, cudaStream_t stream);
cudaError_t launch_affine(Tiling tiling, cudaStream_t stream);
cudaError_t launch_sliding(Tiling tiling, cudaStream_t stream);
cudaError_t launch_moments(Tiling tiling, cudaStream_t stream);
cudaError_t launch_mix(Tiling tiling, cudaStream_t stream);
cudaError_t launch_crop(Tiling tiling, cudaStream_t stream);
cudaError_t launch_convolve(Tiling tiling, cudaStream_t stream);
cudaError_t launch_warp(Tiling tiling, cudaStream_t stream);

/* Before and after cuFFT. Tile i has row i, of fft_size + 2 floats. */
cudaError_t launch_frames(Tiling tiling, float *rows, cudaStream_t stream);
cudaError_t launch_filters(Tiling tiling, float *rows, cudaStream_t stream);

} // namespace spf
