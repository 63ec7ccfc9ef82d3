#include "kernels/mix.h"

#include <float.h>

SpfPlan *spf_mix_plan(const SpfMixOptions *options, int channels, SpfKernelError *error)
{
    const double side_full_scale = options->side_format == SPF_S16 ? SPF_FULL_SCALE : 1;
    const SpfMixPlan draft = {
        .base = {.geometry = &spf_pointwise,
                 .kernel = SPF_KERNEL_MIX,
                 .output_kind = SPF_OUTPUT_AUDIO,
                 .output_dim = channels,
                 .side_unit_size =
                     options->side_gain != 0 ? spf_sample_size(options->side_format) : 0,
                 .size = sizeof(draft)},
        .shift = (float)(options->shift * SPF_FULL_SCALE),
        /* A signal that is all but silent asks for a gain beyond any float. */
        .scale = (float)fmin(options->gain / SPF_FULL_SCALE, FLT_MAX),
        .side_scale = (float)fmin(options->side_gain / side_full_scale, FLT_MAX),
        .end = options->end,
    };
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
