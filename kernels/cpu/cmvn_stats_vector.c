/* CMVN statistics in vectors. These take every value for valid, and only note whether it was. If
 * one was not, plain C does that part again. Compiled once for each vector level. */
#include "kernels/cmvn.h"
#include "kernels/cpu/lanes.h"

#define STATS_ROWS 16
#define LINE 16 /* floats in a cache line */
#define PEAKS 4 /* vectors that are searched side by side */

/* Half a vector of floats widens to one vector of doubles. */
typedef float HalfVec __attribute__((vector_size(2 * LANES)));
typedef double DoubleVec __attribute__((vector_size(4 * LANES)));

SPF_ALWAYS_INLINE DoubleVec widen(HalfVec v)
{
    DoubleVec wide;
    for (int i = 0; i < LANES / 2; i++)
        wide[i] = v[i];
    return wide;
}

/* Its sign bit is set where a value is NaN or beyond SPF_FEATURE_LIMIT. */
SPF_ALWAYS_INLINE IntVec excess(Vec v)
{
    return (IntVec)splat(SPF_FEATURE_LIMIT) - ((IntVec)v & INT32_MAX);
}

/* Adds `rows` rows of LANES columns, or fewer at the right edge. If any value is not valid, it adds
 * nothing and returns false. */
SPF_ALWAYS_INLINE bool stats_tile(const float *x, int dim, int rows, int columns, SpfStatsKind kind,
                                  double *stats)
{
    DoubleVec sums[2] = {0}, squares[2] = {0};
    IntVec invalid = {0};
    memcpy(sums, stats, columns * sizeof(double));
    if (kind != SPF_STATS_SUMS)
        memcpy(squares, stats + dim + 1, columns * sizeof(double));

    for (int r = 0; r < rows; r++, x += dim) {
        Vec whole = {0};
        HalfVec halves[2] = {0};
        memcpy(&whole, x, columns * sizeof(float));
        memcpy(halves, x, columns * sizeof(float));
        invalid |= excess(whole);
        for (int h = 0; h < 2; h++) {
            const DoubleVec value = widen(halves[h]);
            sums[h] += value;
            if (kind == SPF_STATS_SQUARES)
                squares[h] += widen(halves[h] * halves[h]);
            if (kind == SPF_STATS_EXACT_SQUARES)
                squares[h] += value * value;
        }
    }
    if (any(invalid < 0))
        return false;
    memcpy(stats, sums, columns * sizeof(double));
    if (kind != SPF_STATS_SUMS)
        memcpy(stats + dim + 1, squares, columns * sizeof(double));
    return true;
}

SPF_ALWAYS_INLINE void add_rows(SpfSpan *span, SpfStatsKind kind)
{
    const int dim = span->plan->input_dim;
    double *totals = span->state;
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
            if (!stats_tile(x + c, dim, rows, LANES, kind, totals + c))
                spf_stats_add(span, x, rows, c, LANES);
        }
        if (c < dim && !stats_tile(x + c, dim, rows, dim - c, kind, totals + c))
            spf_stats_add(span, x, rows, c, dim - c);
    }
}

static void find_peak(SpfSpan *span)
{
    const int dim = span->plan->input_dim;
    const int64_t count = span->output_count * dim;
    const float *x = spf_span_row(span, span->output_first);
    double *peak = (double *)span->state + spf_stats_count(dim);
    Vec peaks[PEAKS];
    IntVec invalid = {0};

    for (int j = 0; j < PEAKS; j++)
        peaks[j] = splat(-INFINITY);
    int64_t i = 0;
    for (; i + PEAKS * LANES <= count; i += PEAKS * LANES)
        for (int j = 0; j < PEAKS; j++) {
            const Vec v = load(x + i + j * LANES);
            peaks[j] = vmax(v, peaks[j]);
            invalid |= excess(v);
        }

    const int64_t rows_done = any(invalid < 0) ? 0 : i / dim;
    for (int j = 0; j < PEAKS * LANES && rows_done; j++)
        *peak = peaks[j / LANES][j % LANES] > *peak ? peaks[j / LANES][j % LANES] : *peak;
    spf_stats_add(span, x + rows_done * dim, span->output_count - rows_done, 0, dim);
}

static bool stats(const SpfCpu *cpu, SpfSpan *span)
{
    spf_stats_begin(span);
    switch (((const SpfStatsPlan *)span->plan)->kind) {
    case SPF_STATS_PEAK:
        find_peak(span);
        break;
    case SPF_STATS_SUMS:
        add_rows(span, SPF_STATS_SUMS);
        break;
    case SPF_STATS_SQUARES:
        add_rows(span, SPF_STATS_SQUARES);
        break;
    case SPF_STATS_EXACT_SQUARES:
        add_rows(span, SPF_STATS_EXACT_SQUARES);
        break;
    }
    return true;
}

void SPF_LEVELLED(spf_init_stats)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_STATS] = stats;
}
