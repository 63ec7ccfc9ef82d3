#include "kernels/cmvn.h"

#include <string.h>

#define SLIDING_VARIANCE_FLOOR 1e-10

SpfPlan *spf_stats_plan(int dim, SpfStatsKind kind, SpfKernelError *error)
{
    const SpfStatsPlan draft = {
        .base = {.geometry = &spf_pointwise,
                 .kernel = SPF_KERNEL_STATS,
                 .output_kind = SPF_OUTPUT_STATE,
                 .input_dim = dim,
                 .state_size = (spf_stats_count(dim) + 1) * sizeof(double),
                 .size = sizeof(draft)},
        .kind = kind,
    };
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}

SpfPlan *spf_affine_plan(int dim, float floor, float shift, float scale, SpfKernelError *error)
{
    SpfAffinePlan draft = {
        .base = {.geometry = &spf_pointwise,
                 .kernel = SPF_KERNEL_AFFINE,
                 .input_dim = dim,
                 .output_dim = dim,
                 .size = sizeof(draft)},
        .floor = floor,
    };
    draft.shift = spf_plan_reserve(&draft.base, dim * sizeof(float));
    draft.scale = spf_plan_reserve(&draft.base, dim * sizeof(float));
    SpfAffinePlan *plan = spf_plan_allocate(&draft.base, sizeof(draft), error);
    if (!plan)
        return NULL;

    float *shifts = SPF_FILL(float, plan, shift), *scales = SPF_FILL(float, plan, scale);
    for (int c = 0; c < dim; c++) {
        shifts[c] = shift;
        scales[c] = scale;
    }
    return &plan->base;
}

static bool normalises(const SpfCmvnOptions *options, int column)
{
    return options->norm_means && !(options->skip && options->skip[column]);
}

/* With an offset even a column that hardly varies is scaled, such as a band above the audio's
 * bandwidth. Rounded squares would drown its variance. */
SpfPlan *spf_cmvn_stats_plan(const SpfCmvnOptions *options, int dim, SpfKernelError *error)
{
    if (!options->norm_vars)
        return spf_stats_plan(dim, SPF_STATS_SUMS, error);
    return spf_stats_plan(
        dim, spf_cmvn_has_offset(options) ? SPF_STATS_EXACT_SQUARES : SPF_STATS_SQUARES, error);
}

SpfPlan *spf_blank_cmvn_plan(const SpfCmvnOptions *options, int dim, SpfKernelError *error)
{
    SpfAffinePlan *plan = (SpfAffinePlan *)spf_affine_plan(dim, -INFINITY, 0, 1, error);
    for (int c = 0; plan && c < dim; c++)
        if (normalises(options, c))
            SPF_FILL(float, plan, scale)[c] = 0;
    return (SpfPlan *)plan;
}

SpfPlan *spf_cmvn_plan(const SpfCmvnOptions *options, int dim, const double *stats,
                       int *constant_column, SpfKernelError *error)
{
    const double count = stats[dim];
    if (!(count >= 1)) {
        spf_fail(error, "the statistics count %g frames, too few to normalise with", count);
        return NULL;
    }
    SpfPlan *plan = spf_blank_cmvn_plan(options, dim, error);
    for (int c = dim - 1; plan && c >= 0; c--)
        if (spf_cmvn_fill_column(options, stats, (SpfAffinePlan *)plan, c))
            *constant_column = c;
    return plan;
}

static int64_t sliding_length(const SpfPlan *plan, int64_t rows)
{
    return rows;
}

static int64_t sliding_ready(const SpfPlan *base, int64_t rows)
{
    const SpfSlidingPlan *plan = (const SpfSlidingPlan *)base;
    if (rows < plan->first_window)
        return 0;
    return plan->center ? rows - plan->window + plan->window / 2 + 1 : rows;
}

static int64_t sliding_needs(const SpfPlan *base, int64_t row)
{
    return row - 1 - ((const SpfSlidingPlan *)base)->block;
}

static SpfSlidingPlan *windowed(const SpfCmvnOptions *options, int dim, bool online,
                                SpfKernelError *error)
{
    static const SpfGeometry geometry = {sliding_length, sliding_ready, sliding_needs};
    const bool center = !online && options->center;
    const int first_window = online ? 1 : center ? options->cmn_window : options->min_cmn_window;
    SpfSlidingPlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_SLIDING,
                 .input_dim = dim,
                 .output_dim = dim,
                 /* Only the first output waits for a whole minimum window, so that wait is left out
                  * of the delay. */
                 .delay = center ? (options->cmn_window - 1) / 2 : 0,
                 .size = sizeof(draft)},
        .online = online,
        .center = center,
        .norm_vars = options->norm_vars,
        .window = options->cmn_window,
        .min_window = options->min_cmn_window,
        .first_window = first_window,
        .block = (int)spf_max(options->cmn_window + 1, first_window),
        .speaker_frames = options->speaker_frames,
        .global_frames = options->global_frames,
        .variance_floor = online ? SPF_VARIANCE_FLOOR : SLIDING_VARIANCE_FLOOR,
    };
    draft.base.state_size = sizeof(SpfSlidingState) + 3 * sizeof(double) * spf_sliding_sums(&draft);
    draft.speaker = spf_plan_reserve(&draft.base, spf_stats_count(dim) * sizeof(double));
    draft.global = spf_plan_reserve(&draft.base, spf_stats_count(dim) * sizeof(double));
    draft.keep = spf_plan_reserve(&draft.base, dim * sizeof(double));
    SpfSlidingPlan *plan = spf_plan_allocate(&draft.base, sizeof(draft), error);
    if (!plan)
        return NULL;

    double *keep = SPF_FILL(double, plan, keep);
    for (int c = 0; c < dim; c++)
        keep[c] = normalises(options, c);
    return plan;
}

SpfPlan *spf_sliding_plan(const SpfCmvnOptions *options, int dim, SpfKernelError *error)
{
    return (SpfPlan *)windowed(options, dim, false, error);
}

SpfPlan *spf_online_plan(const SpfCmvnOptions *options, int dim, const double *global,
                         const double *speaker, SpfKernelError *error)
{
    const size_t bytes = spf_stats_count(dim) * sizeof(double);
    if (!(global[dim] > 0)) {
        spf_fail(error, "the global statistics count no frames");
        return NULL;
    }
    SpfSlidingPlan *plan = windowed(options, dim, true, error);
    if (plan)
        memcpy(SPF_FILL(double, plan, global), global, bytes);
    if (plan && speaker)
        memcpy(SPF_FILL(double, plan, speaker), speaker, bytes);
    return (SpfPlan *)plan;
}
