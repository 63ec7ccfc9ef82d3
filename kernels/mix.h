/* Sets the level of audio, and adds a second signal to it. The output is float, unclipped. */
#pragma once

#include "kernels/pcm.h"

#include <float.h>

SPF_BEGIN_DECLS

/* y[t] = (x[t] + shift) gain + side[t] side_gain, for samples from -1 to 1. The side input has one
 * channel, goes into all of the output's, and repeats if it is shorter. */
typedef struct {
    double shift, gain;
    double side_gain;            /* 0 for a plan without a side input */
    SpfSampleFormat side_format; /* SPF_S16, or SPF_F32 that is finite */
    int64_t end;                 /* the output is silent from here on, or SPF_OPEN_ENDED */
} SpfMixOptions;

typedef struct {
    SpfPlan base;
    float shift, scale; /* for input on the 16-bit scale */
    float side_scale;
    int64_t end;
} SpfMixPlan;

SpfPlan *spf_mix_plan(const SpfMixOptions *options, int channels, SpfKernelError *error);

/* A signal that is all but silent asks for a gain beyond any float. */
SPF_INLINE void spf_mix_set_level(SpfMixPlan *plan, double shift, double gain)
{
    plan->shift = (float)(shift * SPF_FULL_SCALE);
    plan->scale = (float)fmin(gain / SPF_FULL_SCALE, (double)FLT_MAX);
}

/* A gain of 0 takes the side input away. */
SPF_INLINE void spf_mix_set_side_gain(SpfMixPlan *plan, double gain)
{
    const double full_scale = plan->base.side_unit_size == sizeof(int16_t) ? SPF_FULL_SCALE : 1;
    plan->side_scale = (float)fmin(gain / full_scale, (double)FLT_MAX);
    if (gain == 0)
        plan->base.side_unit_size = 0;
}

/* `x` is on the 16-bit scale. `side_size` is the plan's side_unit_size. */
SPF_INLINE float spf_mix_value(const SpfMixPlan *plan, float x, const void *side, int side_size,
                               int64_t index)
{
    const float y = (x + plan->shift) * plan->scale;
    if (side_size == sizeof(int16_t))
        return y + (float)((const int16_t *)side)[index] * plan->side_scale;
    return side_size ? y + ((const float *)side)[index] * plan->side_scale : y;
}

SPF_END_DECLS
