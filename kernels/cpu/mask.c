/* Time and frequency masks. Compiled once for each level. */
#include "kernels/mask.h"
#include "kernels/cpu/functions.h"

#include <string.h>

static void fill(float *out, int64_t count, float value)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = value;
}

static bool mask(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfMaskPlan *plan = (const SpfMaskPlan *)span->plan;
    const SpfMask *times = SPF_TABLE(SpfMask, plan, masks), *bands = times + plan->time_masks;
    const int dim = plan->base.input_dim;

    for (int64_t t = span->output_first; t < span->output_first + span->output_count; t++) {
        float *out = span->output + (t - span->output_first) * dim;
        memmove(out, spf_span_row(span, t), sizeof(float) * dim);
        if (t >= plan->rows)
            continue;
        for (int m = 0; m < plan->time_masks; m++)
            if (t >= times[m].first && t < times[m].end)
                fill(out, dim, plan->fill);
        for (int m = 0; m < plan->freq_masks; m++)
            fill(out + bands[m].first, bands[m].end - bands[m].first, plan->fill);
    }
    return true;
}

void SPF_LEVELLED(spf_init_mask)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_MASK] = mask;
}
