/* SpecAugment's time warp, as lhotse has it: the rows before a point and those after it are each
 * resized by cubic interpolation, so that the point moves and the length stays. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* Rows [0, from) become [0, to), and [from, rows) become [to, rows). Any later rows stay. */
typedef struct {
    SpfPlan base;
    int64_t from, to, rows;
} SpfWarpPlan;

/* Draws a point that is more than `reach` from both ends, and moves it by at most that. An
 * utterance that is too short for this stays as it is. */
SpfPlan *spf_warp_plan(int dim, int64_t rows, int reach, uint64_t seed, SpfKernelError *error);

/* The four input rows of an output row, with their weights. */
typedef struct {
    int64_t rows[4];
    float weights[4];
} SpfWarpTaps;

/* Keys's cubic with a = -0.75, for distances up to 1, and from 1 to 2. */
SPF_INLINE float spf_cubic_near(double d)
{
    return (float)((1.25 * d - 2.25) * d * d + 1);
}

SPF_INLINE float spf_cubic_far(double d)
{
    return (float)(-0.75 * (((d - 5) * d + 8) * d - 4));
}

SPF_INLINE SpfWarpTaps spf_warp_taps(const SpfWarpPlan *plan, int64_t t)
{
    if (plan->from == plan->to || t >= plan->rows) {
        const SpfWarpTaps same = {{t, t, t, t}, {0, 1, 0, 0}};
        return same;
    }
    const bool is_early = t < plan->to;
    const int64_t first = is_early ? 0 : plan->from, end = is_early ? plan->from : plan->rows;
    const int64_t place = is_early ? t : t - plan->to;
    const int64_t outputs = is_early ? plan->to : plan->rows - plan->to;

    /* One more than the position within the part, so that truncating rounds down. */
    const double position = ((double)place + 0.5) * (double)(end - first) / (double)outputs + 0.5;
    const int64_t next = first + (int64_t)position;
    const double d = position - (double)(int64_t)position;
    const SpfWarpTaps taps = {
        {spf_max(next - 2, first), spf_max(next - 1, first), spf_min(next, end - 1),
         spf_min(next + 1, end - 1)},
        {spf_cubic_far(1 + d), spf_cubic_near(d), spf_cubic_near(1 - d), spf_cubic_far(2 - d)}};
    return taps;
}

SPF_INLINE float spf_warp_value(const float weights[4], float a, float b, float c, float d)
{
    return (weights[0] * a + weights[1] * b) + (weights[2] * c + weights[3] * d);
}

SPF_END_DECLS
