/* Sets the level of audio, and adds a second signal to it. The output is float, unclipped. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* y[t] = (x[t] + shift) gain + side[t] side_gain, for samples from -1 to 1. The side input has one
 * channel, goes into all of the output's, and repeats if it is shorter. */
typedef struct {
    double shift, gain;
    double side_gain; /* 0 for a plan without a side input */
    int64_t end;      /* the output is silent from here on, or SPF_OPEN_ENDED */
} SpfMixOptions;

typedef struct {
    SpfPlan base;
    float shift, scale; /* for input on the 16-bit scale */
    float side_scale;
    int64_t end;
} SpfMixPlan;

SpfPlan *spf_mix_plan(const SpfMixOptions *options, int channels, SpfKernelError *error);

SPF_END_DECLS
