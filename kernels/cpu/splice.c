/* Splicing of neighbouring rows. Compiled once for each level. */
#include "kernels/context.h"
#include "kernels/cpu/functions.h"

#include <string.h>

static void copy_row(const SpfSpan *span, int64_t index, float *out)
{
    const SpfSplicePlan *plan = (const SpfSplicePlan *)span->plan;
    const int dim = plan->base.input_dim;
    const float fill = plan->fill;
    if (spf_splice_fills(span, index))
        for (int c = 0; c < dim; c++)
            out[c] = fill;
    else
        memcpy(out, spf_span_row(span, index), sizeof(float) * dim);
}

static bool splice(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfSplicePlan *plan = (const SpfSplicePlan *)span->plan;
    const int dim = plan->base.input_dim;

    for (int64_t i = 0; i < span->output_count; i++) {
        const int64_t first = (span->output_first + i) * plan->stride - plan->left;
        const int rows = plan->left + 1 + plan->right;
        float *out = span->output + i * plan->base.output_dim;
        if (first >= 0 && first + rows <= span->input_total)
            memcpy(out, spf_span_row(span, first), sizeof(float) * rows * dim);
        else
            for (int j = 0; j < rows; j++)
                copy_row(span, first + j, out + j * dim);
    }
    return true;
}

void SPF_LEVELLED(spf_init_splice)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_SPLICE] = splice;
}
