/* The mel filters of a spectral plan. */
#pragma once

#include "kernels/spectral.h"

/* Fills in options->num_mel_bins filters, padded to whole groups, and returns the number of weights
 * that they take, or 0 on error. `weights` may be NULL, to ask for that number. */
size_t spf_mel_design(const SpfSpectralOptions *options, int fft_size, SpfMelFilter *filters,
                      float *weights, SpfKernelError *error);
