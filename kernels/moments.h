/* The sum of an utterance's samples and of their squares, over all channels. */
#pragma once

#include "kernels/pcm.h"

SPF_BEGIN_DECLS

/* Value i of the interleaved samples is added to slot i mod this, in order. So every back end gets
 * the same sums from any spans, and none has to add one value after another. */
#define SPF_MOMENT_SLOTS 256

/* The kernel has no output but this state, which is on the 16-bit scale. */
typedef struct {
    double squares[SPF_MOMENT_SLOTS];
    double sums[SPF_MOMENT_SLOTS]; /* zeros unless `with_sums` */
} SpfMoments;

typedef struct {
    SpfPlan base;
    bool with_sums;
} SpfMomentsPlan;

SpfPlan *spf_moments_plan(bool with_sums, SpfKernelError *error);

SPF_INLINE double spf_moments_total(const double slots[SPF_MOMENT_SLOTS])
{
    double sum = 0;
    for (int i = 0; i < SPF_MOMENT_SLOTS; i++)
        sum += slots[i];
    return sum;
}

/* These two are of samples from -1 to 1. */
SPF_INLINE double spf_moments_sum(const SpfMoments *moments)
{
    return spf_moments_total(moments->sums) / SPF_FULL_SCALE;
}

SPF_INLINE double spf_moments_energy(const SpfMoments *moments)
{
    return spf_moments_total(moments->squares) / SPF_FULL_SCALE / SPF_FULL_SCALE;
}

/* A span of audio, seen as one channel that has all the interleaved values. */
SPF_INLINE SpfSpan spf_span_flatten(SpfSpan span)
{
    const int channels = span.pcm.channels;
    span.input_first *= channels;
    span.input_count *= channels;
    span.output_first *= channels;
    span.output_count *= channels;
    span.pcm.channels = 1;
    span.pcm.channel = 0;
    return span;
}

SPF_END_DECLS
