/* Mean and variance normalisation: gathering statistics, applying them, and sliding windows. */
#pragma once

#include "kernels/kernel.h"

#include <math.h>

SPF_BEGIN_DECLS

/* Features beyond this would overflow when squared. Like NaN, they count as 0 in statistics. */
#define SPF_FEATURE_LIMIT 0x1p60f
#define SPF_VARIANCE_FLOOR 1e-20

/* Statistics have Kaldi's layout, double[2][dim + 1]: the sums and the count, then the sums of
 * squares and a zero. */
SPF_INLINE size_t spf_stats_count(int dim)
{
    return 2 * ((size_t)dim + 1);
}

/* What is gathered beside the count. The rest of the state stays 0. */
typedef enum {
    SPF_STATS_PEAK,
    SPF_STATS_SUMS,
    SPF_STATS_SQUARES,       /* and sums. Each square is rounded to single precision, as in Kaldi */
    SPF_STATS_EXACT_SQUARES, /* and sums */
} SpfStatsKind;

/* The statistics kernel has no output. Its state is the statistics of the rows so far, summed row
 * after row, and then one more double: the peak, which is the greatest value seen. */
typedef struct {
    SpfPlan base;
    SpfStatsKind kind;
} SpfStatsPlan;

SpfPlan *spf_stats_plan(int dim, SpfStatsKind kind, SpfKernelError *error);

/* y = (max(x, floor) + shift) scale, by column. The output may be the input. */
typedef struct {
    SpfPlan base;
    float floor;
    size_t shift, scale; /* float[dim] */
} SpfAffinePlan;

SpfPlan *spf_affine_plan(int dim, float floor, float shift, float scale, SpfKernelError *error);

typedef struct {
    int norm_means, norm_vars, reverse;
    /* The divisor is sqrt(variance + variance_offset) + deviation_offset. Not for windows. */
    int unbiased; /* the variance is over one frame fewer than there are */
    double variance_offset, deviation_offset;
    const bool *skip; /* columns to leave alone, or NULL */
    /* Sliding and online windows, in frames. */
    int cmn_window, min_cmn_window, center;
    int speaker_frames, global_frames;
} SpfCmvnOptions;

/* The plan that gathers as much as these options need. */
SpfPlan *spf_cmvn_stats_plan(const SpfCmvnOptions *options, int dim, SpfKernelError *error);

/* An affine plan from statistics. Under norm_vars without an offset, a constant column is only
 * centred, and the first such is reported in `constant_column`, which is otherwise left alone. */
SpfPlan *spf_cmvn_plan(const SpfCmvnOptions *options, int dim, const double *stats,
                       int *constant_column, SpfKernelError *error);

/* The same in two parts. In the blank plan, the columns that are to be filled in have a scale of 0.
 */
SpfPlan *spf_blank_cmvn_plan(const SpfCmvnOptions *options, int dim, SpfKernelError *error);

SPF_INLINE bool spf_cmvn_has_offset(const SpfCmvnOptions *options)
{
    return options->variance_offset > 0 || options->deviation_offset > 0;
}

SPF_INLINE double spf_cmvn_divisor(const SpfCmvnOptions *options, double variance, double count)
{
    if (options->unbiased && count > 1)
        variance *= count / (count - 1);
    return sqrt(fmax(variance, 0.0) + options->variance_offset) + options->deviation_offset;
}

/* Returns whether norm_vars leaves the column unscaled. The options' `skip` is not read. */
SPF_INLINE bool spf_cmvn_fill_column(const SpfCmvnOptions *options, const double *stats,
                                     SpfAffinePlan *plan, int c)
{
    float *shift = SPF_FILL(float, plan, shift), *scale = SPF_FILL(float, plan, scale);
    if (scale[c] != 0)
        return false;
    const int dim = plan->base.input_dim;
    const double count = stats[dim];
    const double mean = stats[c] / count, variance = stats[dim + 1 + c] / count - mean * mean;
    /* The squares were rounded to single precision, so a variance this small is only noise. */
    const bool constant = !spf_cmvn_has_offset(options) &&
                          variance <= fmax(SPF_VARIANCE_FLOOR, mean * mean * 0x1p-23);
    const double deviation =
        options->norm_vars && !constant ? spf_cmvn_divisor(options, variance, count) : 1;
    shift[c] = (float)(options->reverse ? mean / deviation : -mean);
    scale[c] = (float)(options->reverse ? deviation : 1 / deviation);
    return options->norm_vars && constant;
}

/* Normalises each row by the statistics of a window of rows, in double precision. An online window
 * that is not full is topped up from the speaker's statistics, and then from global ones. */
typedef struct {
    SpfPlan base;
    bool online, center, norm_vars;
    int window, min_window;
    int first_window; /* rows that the first output waits for */
    int block;        /* no window is longer */
    int speaker_frames, global_frames;
    double variance_floor;
    size_t speaker, global; /* statistics; zeros if there are none */
    size_t keep;            /* double[dim]: 1, or 0 for a column that is left alone */
} SpfSlidingPlan;

/* A running sum that adds and subtracts for days would drift. So the rows are cut into blocks, and
 * a window's sum is put together from sums that start afresh at each block:
 * head - tail within one block, and previous - tail + head across two. */
typedef struct {
    int64_t first, end; /* the window of the last row */
    /* There follow three double[spf_sliding_sums()], of sums and then sums of squares:
     * head, from the start of the block of row end - 1 up to end;
     * tail, from the start of the block of row first up to first;
     * previous, over the block before head's. */
} SpfSlidingState;

/* Only norm_vars needs the sums of squares. The size matters to live streams, whose state has to be
 * fetched from memory for every row. */
SPF_INLINE int spf_sliding_sums(const SpfSlidingPlan *plan)
{
    return (plan->norm_vars ? 2 : 1) * plan->base.input_dim;
}

SpfPlan *spf_sliding_plan(const SpfCmvnOptions *options, int dim, SpfKernelError *error);
/* `speaker` may be NULL. */
SpfPlan *spf_online_plan(const SpfCmvnOptions *options, int dim, const double *global,
                         const double *speaker, SpfKernelError *error);

/* The window [first, end) of row t. */
SPF_INLINE void spf_sliding_window(const SpfSlidingPlan *plan, int64_t t, int64_t total,
                                   int64_t *first, int64_t *end)
{
    if (plan->online) {
        *first = spf_max(t - plan->window + 1, 0);
        *end = t + 1;
    } else if (plan->center) {
        *first = spf_clamp(t - plan->window / 2, 0, spf_max(total - plan->window, 0));
        *end = spf_min(*first + plan->window, total);
    } else {
        const int64_t wanted = spf_max(t + 1, plan->min_window);
        *first = spf_max(spf_max(t - plan->window, 0) - spf_max(wanted - total, 0), 0);
        *end = spf_min(wanted, total);
    }
}

/* The weights of the speaker's and the global statistics beside a window of `rows` rows. Returns
 * the count of all three together. */
SPF_INLINE double spf_sliding_priors(const SpfSlidingPlan *plan, int64_t rows, double *speaker,
                                     double *global)
{
    *speaker = *global = 0;
    if (!plan->online)
        return (double)rows;

    const double speaker_count = SPF_TABLE(double, plan, speaker)[plan->base.input_dim];
    const double global_count = SPF_TABLE(double, plan, global)[plan->base.input_dim];
    const double room = (double)(plan->window - rows);
    const double from_speaker = fmin(fmin(room, (double)plan->speaker_frames), speaker_count);
    const double from_global = fmin(room - from_speaker, (double)plan->global_frames);
    *speaker = speaker_count > 0 ? from_speaker / speaker_count : 0;
    *global = from_global / global_count;
    return (double)rows + from_speaker + from_global;
}

SPF_END_DECLS
