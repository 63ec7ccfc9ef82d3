/* Volume change. The output is float in +-1, unclipped; a gain of 1 only converts the format. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

typedef struct {
    SpfPlan base;
    float scale; /* the gain, with the step from the 16-bit scale to +-1 */
} SpfGainPlan;

SpfPlan *spf_gain_plan(double gain, int channels, SpfKernelError *error);

SPF_END_DECLS
