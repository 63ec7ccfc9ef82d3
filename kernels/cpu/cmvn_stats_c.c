/* CMVN statistics in plain C. */
#include "kernels/cmvn.h"
#include "kernels/cpu/functions.h"

#include <math.h>
#include <string.h>

void spf_stats_begin(SpfSpan *span)
{
    const int dim = span->plan->input_dim;
    double *stats = span->state;
    if (span->output_first == 0) {
        memset(stats, 0, span->plan->state_size);
        if (((const SpfStatsPlan *)span->plan)->kind == SPF_STATS_PEAK)
            stats[spf_stats_count(dim)] = -INFINITY;
    }
    stats[dim] += (double)span->output_count;
}

void spf_stats_add(SpfSpan *span, const float *x, int64_t rows, int first, int columns)
{
    const int dim = span->plan->input_dim;
    const SpfStatsKind kind = ((const SpfStatsPlan *)span->plan)->kind;
    double *sums = span->state, *squares = sums + dim + 1, *peak = sums + spf_stats_count(dim);
    for (int64_t t = 0; t < rows; t++, x += dim)
        for (int c = first; c < first + columns; c++) {
            if (kind == SPF_STATS_PEAK && x[c] > *peak && x[c] <= SPF_FEATURE_LIMIT)
                *peak = x[c];
            if (!(fabsf(x[c]) <= SPF_FEATURE_LIMIT)) {
                span->saw_non_finite = true;
                continue;
            }
            if (kind >= SPF_STATS_SUMS)
                sums[c] += x[c];
            if (kind == SPF_STATS_SQUARES)
                squares[c] += (float)(x[c] * x[c]);
            if (kind == SPF_STATS_EXACT_SQUARES)
                squares[c] += (double)x[c] * x[c];
        }
}

bool spf_stats_c(const SpfCpu *cpu, SpfSpan *span)
{
    spf_stats_begin(span);
    spf_stats_add(span, spf_span_row(span, span->output_first), span->output_count, 0,
                  span->plan->input_dim);
    return true;
}
