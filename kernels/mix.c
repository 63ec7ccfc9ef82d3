#include "kernels/mix.h"

#include "kernels/pcm.h"

#include <float.h>

SpfPlan *spf_mix_plan(const SpfMixOptions *options, int channels, SpfKernelError *error)
{
    const SpfMixPlan draft = {
        .base = {.geometry = &spf_pointwise,
                 .kernel = SPF_KERNEL_MIX,
                 .output_kind = SPF_OUTPUT_AUDIO,
                 .output_dim = channels,
                 .side_dim = options->side_gain != 0,
                 .size = sizeof(draft)},
        .shift = (float)(options->shift * SPF_FULL_SCALE),
        /* A signal that is all but silent asks for a gain beyond any float. */
        .scale = (float)fmin(options->gain / SPF_FULL_SCALE, FLT_MAX),
        .side_scale = (float)fmin(options->side_gain, FLT_MAX),
        .end = options->end,
    };
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
