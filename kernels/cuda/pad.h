/* The last kernel of a program: it pads the batch, and writes its lengths. All pointers are to
 * device memory. */
#pragma once

#include "kernels/kernel.h"

#include <cuda_runtime.h>

namespace spf
{

/* The values that a block copies or pads. */
constexpr int PAD_VALUES = 16384;

struct PaddedItem {
    const float *values; /* to copy to its place, or null if they are there */
    int64_t length, true_length;
    /* A few of these are looked at, and set `too_loud` if they are on the scale of integers. */
    const float *samples;
    int64_t sample_count;
    bool too_loud;
};

struct Padding {
    PaddedItem *items;
    float *output;
    int64_t *lengths, *true_lengths; /* or null */
    int64_t rows, dim;
    uint32_t blocks_each; /* at least 1 */
    float value;
};

cudaError_t launch_pad(Padding padding, uint32_t count, cudaStream_t stream);

} // namespace spf
