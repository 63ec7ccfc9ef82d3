/* CMVN statistics in vectors. These take every value for valid, and only note whether it was. If
 * one was not, plain C does that part again. Compiled once for each vector level. */
#include "kernels/cmvn.h"
#include "kernels/cpu/lanes.h"

#define STATS_ROWS 16
#define LINE 16 /* floats in a cache line */
#define HALF (LANES / 2)
#define PEAKS 4 /* vectors that are searched side by side */

/* Half a vector of floats widens to one vector of doubles. */
typedef float HalfVec __attribute__((vector_size(2 * LANES)));
typedef double DoubleVec __attribute__((vector_size(4 * LANES)));

SPF_ALWAYS_INLINE DoubleVec widen(HalfVec v)
{
    DoubleVec wide = {0};
    for (int i = 0; i < LANES / 2; i++)
        wide[i] = v[i];
    return wide;
}

SPF_ALWAYS_INLINE HalfVec load_half(const float *source)
{
    HalfVec v;
    memcpy(&v, source, sizeof(v));
    return v;
}

SPF_ALWAYS_INLINE DoubleVec load_doubles(const double *source)
{
    return (DoubleVec)load((const float *)source);
}

/* Adds `rows` rows of LANES columns, `stride` apart. If any value is not valid, it adds nothing and
 * returns false. */
SPF_ALWAYS_INLINE bool add_tile(const float *x, int stride, int rows, SpfStatsKind kind,
                                double *all_sums, double *all_squares)
{
    DoubleVec sums[2], squares[2];
    IntVec invalid = {0};
    for (int h = 0; h < 2; h++) {
        sums[h] = load_doubles(all_sums + h * HALF);
        squares[h] = load_doubles(all_squares + h * HALF);
    }
    for (int r = 0; r < rows; r++, x += stride) {
        invalid |= excess(load(x), SPF_FEATURE_LIMIT);
        for (int h = 0; h < 2; h++) {
            const HalfVec half = load_half(x + h * HALF);
            const DoubleVec value = widen(half);
            sums[h] += value;
            squares[h] += kind == SPF_STATS_EXACT_SQUARES ? value * value : widen(half * half);
        }
    }
    if (any(invalid < 0))
        return false;
    for (int h = 0; h < 2; h++) {
        store((float *)(all_sums + h * HALF), (Vec)sums[h]);
        if (kind != SPF_STATS_SUMS)
            store((float *)(all_squares + h * HALF), (Vec)squares[h]);
    }
    return true;
}

/* The same for the columns at the right edge, which are fewer, in a copy. */
SPF_ALWAYS_INLINE bool add_edge(const float *x, int stride, int rows, int columns,
                                SpfStatsKind kind, double *all_sums, double *all_squares)
{
    float tile[STATS_ROWS * LANES] = {0};
    double sums[LANES] = {0}, squares[LANES] = {0};
    for (int r = 0; r < rows; r++)
        memcpy(tile + r * LANES, x + r * stride, columns * sizeof(float));
    memcpy(sums, all_sums, columns * sizeof(double));
    memcpy(squares, all_squares, columns * sizeof(double));
    if (!add_tile(tile, LANES, rows, kind, sums, squares))
        return false;
    memcpy(all_sums, sums, columns * sizeof(double));
    memcpy(all_squares, squares, columns * sizeof(double));
    return true;
}

SPF_ALWAYS_INLINE void add_rows(SpfSpan *span, SpfStatsKind kind)
{
    const int dim = span->plan->input_dim;
    double *sums = span->state, *squares = sums + dim + 1;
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
            if (!add_tile(x + c, dim, rows, kind, sums + c, squares + c))
                spf_stats_add(span, x, rows, c, LANES);
        }
        if (c < dim && !add_edge(x + c, dim, rows, dim - c, kind, sums + c, squares + c))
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
            invalid |= excess(v, SPF_FEATURE_LIMIT);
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
