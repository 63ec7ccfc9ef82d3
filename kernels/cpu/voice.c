/* Marks voiced frames, and keeps them. Compiled once for each level. */
#include "kernels/voice.h"
#include "kernels/cpu/functions.h"

#include <string.h>

static bool vad(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfVadPlan *plan = (const SpfVadPlan *)span->plan;
    uint8_t *marks = span->state;
    for (int64_t t = span->output_first; t < span->output_first + span->output_count; t++) {
        const int64_t first = spf_max(t - plan->context, 0);
        const int64_t end = spf_min(t + plan->context + 1, plan->true_rows);
        int above = 0;
        for (int64_t k = first; k < end; k++)
            above += spf_span_row(span, k)[0] > plan->threshold;
        marks[t] = t < plan->true_rows && (float)above >= (float)(end - first) * plan->proportion;
    }
    return true;
}

static bool select_rows(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfSelectPlan *plan = (const SpfSelectPlan *)span->plan;
    const int64_t *kept = SPF_TABLE(int64_t, plan, kept) + span->output_first;
    const int dim = plan->base.output_dim;
    for (int64_t i = 0; i < span->output_count; i++)
        memcpy(span->output + i * dim, spf_span_row(span, kept[i]), dim * sizeof(float));
    return true;
}

void SPF_LEVELLED(spf_init_voice)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_VAD] = vad;
    cpu->kernels[SPF_KERNEL_SELECT] = select_rows;
}
