/* CMVN statistics in plain C. */
#include "kernels/cmvn.h"
#include "kernels/cpu/functions.h"

#include <math.h>
#include <string.h>

double *spf_stats_begin(SpfSpan *span)
{
    const int dim = span->plan->input_dim;
    double *stats = span->state, *peak = stats + spf_stats_count(dim);
    if (span->output_first == 0)
        memset(stats, 0, span->plan->state_size);
    stats[dim] += (double)span->output_count;

    if (((const SpfStatsPlan *)span->plan)->find_peak) {
        const float *x = spf_span_row(span, span->output_first);
        float greatest = span->output_first ? (float)*peak : -INFINITY;
        for (int64_t i = 0; i < span->output_count * dim; i++)
            if (x[i] > greatest && x[i] <= SPF_FEATURE_LIMIT)
                greatest = x[i];
        *peak = greatest;
    }
    return stats;
}

bool spf_stats_c(const SpfCpu *cpu, SpfSpan *span)
{
    const int dim = span->plan->input_dim;
    const bool exact = ((const SpfStatsPlan *)span->plan)->exact_squares;
    double *sums = spf_stats_begin(span), *squares = sums + dim + 1;
    for (int64_t t = span->output_first; t < span->output_first + span->output_count; t++) {
        const float *x = spf_span_row(span, t);
        for (int c = 0; c < dim; c++) {
            if (fabsf(x[c]) <= SPF_FEATURE_LIMIT) {
                sums[c] += x[c];
                squares[c] += exact ? (double)x[c] * x[c] : (float)(x[c] * x[c]);
            } else {
                span->saw_non_finite = true;
            }
        }
    }
    return true;
}
