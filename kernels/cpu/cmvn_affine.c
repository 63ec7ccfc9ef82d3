/* CMVN with fixed statistics: a shift and a scale by column. Compiled once for each level. */
#include "kernels/cmvn.h"
#include "kernels/cpu/functions.h"

#define LINE 16 /* floats in a cache line */
#define AHEAD 1024

static bool affine(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfAffinePlan *plan = (const SpfAffinePlan *)span->plan;
    const float *restrict shift = SPF_TABLE(float, plan, shift);
    const float *restrict scale = SPF_TABLE(float, plan, scale);
    const float floor = plan->floor, *x = spf_span_row(span, span->output_first);
    const int dim = plan->base.input_dim;
    float *out = span->output;

    for (int64_t i = 0; i < span->output_count; i++, x += dim, out += dim) {
        /* Rows that have waited for their statistics come from main memory. */
        for (int c = 0; c < dim; c += LINE)
            __builtin_prefetch(x + AHEAD + c);
        for (int c = 0; c < dim; c++)
            out[c] = ((x[c] < floor ? floor : x[c]) + shift[c]) * scale[c];
    }
    return true;
}

void SPF_LEVELLED(spf_init_affine)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_AFFINE] = affine;
}
