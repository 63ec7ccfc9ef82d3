/* Convolution by its definition, in double precision. */
#include "kernels/convolve.h"
#include "kernels/cpu/functions.h"
#include "kernels/pcm.h"

#define OUTPUTS 1024

bool spf_convolve_c(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfConvolvePlan *plan = (const SpfConvolvePlan *)span->plan;
    const int channels = plan->base.output_dim, before = plan->taps - 1;
    const float *response = span->side;
    float *samples = spf_scratch(sizeof(float) * (before + OUTPUTS));
    if (!samples)
        return false;

    for (int c = 0; c < channels; c++)
        for (int64_t done = 0; done < span->output_count; done += OUTPUTS) {
            const int64_t count = spf_min(span->output_count - done, OUTPUTS);
            double sums[OUTPUTS] = {0};
            cpu->read(span, spf_span_channel(span, c),
                      span->output_first + done + plan->peak - before, before + count, samples);
            for (int j = 0; j < plan->taps; j++)
                for (int64_t t = 0; t < count; t++)
                    sums[t] += (double)response[j] * samples[before + t - j];
            for (int64_t t = 0; t < count; t++)
                span->output[(done + t) * channels + c] = (float)(sums[t] * plan->scale);
        }
    spf_scratch_free(samples);
    return true;
}
