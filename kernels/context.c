#include "kernels/context.h"

#define MAX_DELTA_REACH 10000

static bool check_width(int64_t columns, SpfKernelError *error)
{
    return columns <= SPF_MAX_DIM ||
           spf_fail(error, "the output would have %lld columns, but the limit is %d",
                    (long long)columns, SPF_MAX_DIM);
}

static int64_t deltas_length(const SpfPlan *plan, int64_t rows)
{
    return rows;
}

static int64_t deltas_ready(const SpfPlan *plan, int64_t rows)
{
    return spf_max(rows - plan->delay, 0);
}

static int64_t deltas_needs(const SpfPlan *plan, int64_t row)
{
    return row - plan->delay;
}

SpfPlan *spf_deltas_plan(int dim, int order, int window, int truncate, SpfKernelError *error)
{
    static const SpfGeometry geometry = {deltas_length, deltas_ready, deltas_needs};
    const int columns = truncate ? truncate : dim, reach = order * window;
    if (truncate > dim) {
        spf_fail(error, "truncate=%d exceeds the %d columns of the input", truncate, dim);
        return NULL;
    }
    if (reach > MAX_DELTA_REACH) {
        spf_fail(error, "delta-order times delta-window must not exceed %d", MAX_DELTA_REACH);
        return NULL;
    }
    if (!check_width((int64_t)columns * (order + 1), error))
        return NULL;

    SpfDeltasPlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_DELTAS,
                 .input_dim = dim,
                 .output_dim = columns * (order + 1),
                 .delay = reach,
                 .size = sizeof(draft)},
        .order = order,
        .window = window,
        .columns = columns,
    };
    draft.taps = spf_plan_reserve(&draft.base, sizeof(float) * (order + 1) * (2 * reach + 1));
    SpfDeltasPlan *plan = spf_plan_allocate(&draft.base, sizeof(draft), error);
    if (!plan)
        return NULL;

    /* Each order is the one before, convolved with g[j] = j / (2 sum i^2). */
    const double norm = window * (window + 1.0) * (2 * window + 1) / 3;
    float *taps = SPF_FILL(float, plan, taps) + reach;
    taps[0] = 1;
    for (int n = 1; n <= order; n++) {
        const float *previous = taps;
        taps += 2 * reach + 1;
        for (int k = -n * window; k <= n * window; k++) {
            double sum = 0;
            for (int j = -window; j <= window; j++)
                if (k - j >= -reach && k - j <= reach)
                    sum += (double)previous[k - j] * j;
            taps[k] = (float)(sum / norm);
        }
    }
    return &plan->base;
}

static int64_t spliced_rows(const SpfSplicePlan *plan, int64_t rows)
{
    return spf_min((rows + plan->stride - 1) / plan->stride, plan->max_rows);
}

static int64_t splice_length(const SpfPlan *base, int64_t rows)
{
    const SpfSplicePlan *plan = (const SpfSplicePlan *)base;
    return rows ? spf_max(spliced_rows(plan, rows), plan->min_rows) : 0;
}

static int64_t splice_ready(const SpfPlan *base, int64_t rows)
{
    return spliced_rows((const SpfSplicePlan *)base, spf_max(rows - base->delay, 0));
}

static int64_t splice_needs(const SpfPlan *base, int64_t row)
{
    const SpfSplicePlan *plan = (const SpfSplicePlan *)base;
    return row < plan->max_rows ? row * plan->stride - plan->left : SPF_OPEN_ENDED;
}

SpfPlan *spf_splice_plan(int dim, int left, int right, int stride, SpfKernelError *error)
{
    static const SpfGeometry geometry = {splice_length, splice_ready, splice_needs};
    if (!check_width((int64_t)dim * (left + 1 + right), error))
        return NULL;

    const SpfSplicePlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_SPLICE,
                 .input_dim = dim,
                 .output_dim = dim * (left + 1 + right),
                 .delay = right,
                 .size = sizeof(draft)},
        .left = left,
        .right = right,
        .stride = stride,
        .max_rows = SPF_OPEN_ENDED,
    };
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}

SpfPlan *spf_zero_splice_plan(int dim, int left, int right, int stride, SpfKernelError *error)
{
    SpfSplicePlan *plan = (SpfSplicePlan *)spf_splice_plan(dim, left, right, stride, error);
    if (plan)
        plan->fills = true;
    return (SpfPlan *)plan;
}

SpfPlan *spf_resize_plan(int dim, int64_t min_rows, int64_t max_rows, float fill,
                         SpfKernelError *error)
{
    SpfSplicePlan *plan = (SpfSplicePlan *)spf_zero_splice_plan(dim, 0, 0, 1, error);
    if (!plan)
        return NULL;
    plan->fill = fill;
    plan->min_rows = min_rows;
    plan->max_rows = max_rows;
    return &plan->base;
}
