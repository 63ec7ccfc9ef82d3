/* Deltas in plain C. */
#include "kernels/context.h"
#include "kernels/cpu/functions.h"

bool spf_deltas_c(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfDeltasPlan *plan = (const SpfDeltasPlan *)span->plan;
    float *out = span->output;
    for (int64_t t = span->output_first; t < span->output_first + span->output_count; t++)
        for (int n = 0; n <= plan->order; n++)
            for (int c = 0; c < plan->columns; c++) {
                float sum = 0;
                for (int j = -n * plan->window; j <= n * plan->window; j++)
                    sum += spf_deltas_taps(plan, n)[j] * spf_span_row(span, t + j)[c];
                *out++ = sum;
            }
    return true;
}
