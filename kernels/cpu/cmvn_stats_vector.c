/* CMVN statistics in vectors. Compiled once for each vector level. */
#include "kernels/cmvn.h"
#include "kernels/cpu/lanes.h"

#define STATS_ROWS 16
#define LINE 16 /* floats in a cache line */

/* Half a vector of floats widens to one vector of doubles. */
typedef float HalfVec __attribute__((vector_size(2 * LANES)));
typedef int32_t HalfIntVec __attribute__((vector_size(2 * LANES)));
typedef double DoubleVec __attribute__((vector_size(4 * LANES)));

SPF_ALWAYS_INLINE DoubleVec widen(HalfVec v)
{
    DoubleVec wide;
    for (int i = 0; i < LANES / 2; i++)
        wide[i] = v[i];
    return wide;
}

/* Adds `rows` rows of LANES columns, or fewer at the right edge. Returns whether any value was NaN
 * or beyond SPF_FEATURE_LIMIT. */
SPF_ALWAYS_INLINE bool stats_tile(const float *x, int dim, int rows, int columns, bool exact,
                                  double *stats)
{
    DoubleVec sums[2] = {0}, squares[2] = {0};
    HalfIntVec all_valid = ~(HalfIntVec){0};
    memcpy(sums, stats, columns * sizeof(double));
    memcpy(squares, stats + dim + 1, columns * sizeof(double));

    for (int r = 0; r < rows; r++, x += dim) {
        HalfVec halves[2] = {0};
        memcpy(halves, x, columns * sizeof(float));
        for (int h = 0; h < 2; h++) {
            const HalfIntVec bits = (HalfIntVec)halves[h];
            const HalfIntVec valid = (HalfVec)(bits & INT32_MAX) <= SPF_FEATURE_LIMIT;
            const HalfVec value = (HalfVec)(bits & valid);
            all_valid &= valid;
            sums[h] += widen(value);
            squares[h] += exact ? widen(value) * widen(value) : widen(value * value);
        }
    }
    memcpy(stats, sums, columns * sizeof(double));
    memcpy(stats + dim + 1, squares, columns * sizeof(double));

    int32_t valid = -1;
    for (int i = 0; i < LANES / 2; i++)
        valid &= all_valid[i];
    return !valid;
}

SPF_ALWAYS_INLINE void add_rows(SpfSpan *span, bool exact)
{
    const int dim = span->plan->input_dim;
    double *totals = spf_stats_begin(span);
    for (int64_t done = 0; done < span->output_count; done += STATS_ROWS) {
        const float *x = spf_span_row(span, span->output_first + done);
        const int rows = (int)spf_min(span->output_count - done, STATS_ROWS);
        int c = 0;
        for (; c + LANES <= dim; c += LANES) {
            /* The hardware prefetcher does not follow a walk down columns, so each tile prefetches
             * a part of the next rows. */
            for (int i = 0; i < STATS_ROWS * LANES && done + 2 * STATS_ROWS <= span->output_count;
                 i += LINE)
                __builtin_prefetch(x + STATS_ROWS * (dim + c) + i);
            span->saw_non_finite |= stats_tile(x + c, dim, rows, LANES, exact, totals + c);
        }
        if (c < dim)
            span->saw_non_finite |= stats_tile(x + c, dim, rows, dim - c, exact, totals + c);
    }
}

static bool stats(const SpfCpu *cpu, SpfSpan *span)
{
    if (((const SpfStatsPlan *)span->plan)->exact_squares)
        add_rows(span, true);
    else
        add_rows(span, false);
    return true;
}

void SPF_LEVELLED(spf_init_stats)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_STATS] = stats;
}
