/* The mel filters of a spectral plan. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/spectral_options.h"

SPF_BEGIN_DECLS

/* Mel filters and DCT rows come in groups of this many, padded with zeros. */
#define SPF_FILTER_GROUP 4

/* Weighs FFT bins [first, first + width). The filters of a group have the same width. */
typedef struct {
    int32_t first, width;
    int32_t weights; /* index of the first weight */
} SpfMelFilter;

/* Fills in options->num_mel_bins filters, padded to whole groups, and returns the number of weights
 * that they take, or 0 on error. `weights` may be NULL, to ask for that number. */
size_t spf_mel_design(const SpfSpectralOptions *options, int fft_size, SpfMelFilter *filters,
                      float *weights, SpfKernelError *error);
/* Where a filter has its peak, in Hz, after any warp. */
double spf_mel_centre(const SpfSpectralOptions *options, int filter);

SPF_END_DECLS
