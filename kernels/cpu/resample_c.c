/* The resampler in plain C. */
#include "kernels/cpu/functions.h"
#include "kernels/pcm.h"
#include "kernels/resample.h"

bool spf_resample_c(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfResamplePlan *plan = (const SpfResamplePlan *)span->plan;
    float *x = spf_scratch(plan->taps * sizeof(float)), *out = span->output;
    if (!x)
        return false;

    for (int64_t m = span->output_first; m < span->output_first + span->output_count; m++) {
        const int64_t position = m * plan->numerator;
        float share;
        const int phase = spf_resample_phase(plan, position % plan->denominator, &share);
        const float *row = SPF_TABLE(float, plan, table) + phase * plan->stride;
        for (int c = 0; c < plan->base.output_dim; c++) {
            cpu->read(span, spf_span_channel(span, c), position / plan->denominator - plan->before,
                      plan->taps, x);
            double sum = 0;
            for (int n = 0; n < plan->taps; n++)
                sum += x[n] * (row[n] + (double)share * (row[plan->stride + n] - row[n]));
            *out++ = (float)sum;
        }
    }
    spf_scratch_free(x);
    return true;
}
