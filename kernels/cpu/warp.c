/* Time warp. Compiled once for each level. */
#include "kernels/warp.h"
#include "kernels/cpu/functions.h"

static bool warp(const SpfCpu *cpu, SpfSpan *span)
{
    const int dim = span->plan->input_dim;
    for (int64_t i = 0; i < span->output_count; i++) {
        const SpfWarpTaps taps =
            spf_warp_taps((const SpfWarpPlan *)span->plan, span->output_first + i);
        const float *rows[4];
        for (int j = 0; j < 4; j++)
            rows[j] = spf_span_row(span, taps.rows[j]);
        float *restrict out = span->output + i * dim;
        for (int c = 0; c < dim; c++)
            out[c] = spf_warp_value(taps.weights, rows[0][c], rows[1][c], rows[2][c], rows[3][c]);
    }
    return true;
}

void SPF_LEVELLED(spf_init_warp)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_WARP] = warp;
}
