/* Kernels that look at neighbouring rows. The first and last rows repeat beyond the ends, unless
 * a plan says otherwise. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* Block n of output row t is the sum over |j| <= n window of taps[n][j] x[t + j], on the first
 * `columns` of the input. */
typedef struct {
    SpfPlan base;
    int order, window, columns;
    size_t taps; /* float[order + 1][2 order window + 1] */
} SpfDeltasPlan;

/* `truncate`, if not 0, is the number of leading columns to keep. */
SpfPlan *spf_deltas_plan(int dim, int order, int window, int truncate, SpfKernelError *error);

/* The taps of block n, to be indexed by j. */
SPF_INLINE const float *spf_deltas_taps(const SpfDeltasPlan *plan, int n)
{
    const int reach = plan->order * plan->window;
    return SPF_TABLE(float, plan, taps) + n * (2 * reach + 1) + reach;
}

/* Output row t is input rows t stride - left to t stride + right, side by side. */
typedef struct {
    SpfPlan base;
    int left, right, stride;
    bool fills; /* rows beyond the ends hold `fill` */
    float fill;
    int64_t min_rows, max_rows; /* of the output, unless the input is empty */
} SpfSplicePlan;

SpfPlan *spf_splice_plan(int dim, int left, int right, int stride, SpfKernelError *error);
/* The same with rows of zeros beyond the ends. */
SpfPlan *spf_zero_splice_plan(int dim, int left, int right, int stride, SpfKernelError *error);
/* A splice that copies its input, but cuts it to max_rows or pads it with `fill` to min_rows. */
SpfPlan *spf_resize_plan(int dim, int64_t min_rows, int64_t max_rows, float fill,
                         SpfKernelError *error);

/* Whether input row `index` reads as the plan's fill. */
SPF_INLINE bool spf_splice_fills(const SpfSpan *span, int64_t index)
{
    return ((const SpfSplicePlan *)span->plan)->fills && (index < 0 || index >= span->input_total);
}

SPF_END_DECLS
