/* Kaldi's resampler: a Hann-windowed sinc with its cutoff at 0.99 of the lower Nyquist frequency.
 * The output is float in +-1. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

#define SPF_KALDI_ZERO_CROSSINGS 6

/* Output m lies at input position m numerator / denominator. It is the dot product of the `taps`
 * samples from floor(position) - before on, with the table row for the position's fraction. Where
 * there are fewer rows than fractions, the two nearest rows are interpolated. */
typedef struct {
    SpfPlan base;
    int64_t numerator, denominator;
    double factor; /* the length is round(N / factor), or rounded up where this is 0 */
    int before, taps;
    int phases;
    int stride;   /* floats from one row to the next: taps, padded with zeros */
    size_t table; /* float[phases + 1][stride], with the step from the 16-bit scale to +-1 */
} SpfResamplePlan;

/* Converts one channel from one rate to another. */
SpfPlan *spf_resample_plan(int from_rate, int to_rate, SpfKernelError *error);
/* The same with another filter, whose cutoff is in Hz. */
SpfPlan *spf_lowpass_plan(int from_rate, int to_rate, double cutoff, int zero_crossings,
                          SpfKernelError *error);
/* Plays all channels `factor` times as fast. */
SpfPlan *spf_speed_plan(double factor, int zero_crossings, int channels, SpfKernelError *error);
/* The same without a filter. It tells lengths, and must not be run. */
SpfPlan *spf_speed_outline(double factor, int channels, SpfKernelError *error);

/* The table row for a position's fraction `remainder` / denominator, and the next row's share. */
SPF_INLINE int spf_resample_phase(const SpfResamplePlan *plan, int64_t remainder, float *share)
{
    if (plan->phases == plan->denominator) {
        *share = 0;
        return (int)remainder;
    }
    const double phase = (double)remainder * ((double)plan->phases / (double)plan->denominator);
    *share = (float)(phase - (int)phase);
    return (int)phase;
}

SPF_END_DECLS
