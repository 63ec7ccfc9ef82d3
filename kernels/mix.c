#include "kernels/mix.h"

SpfPlan *spf_mix_plan(const SpfMixOptions *options, int channels, SpfKernelError *error)
{
    SpfMixPlan draft = {
        .base = {.geometry = &spf_pointwise,
                 .kernel = SPF_KERNEL_MIX,
                 .output_kind = SPF_OUTPUT_AUDIO,
                 .output_dim = channels,
                 .side_unit_size = spf_sample_size(options->side_format),
                 .size = sizeof(draft)},
        .end = options->end,
    };
    spf_mix_set_level(&draft, options->shift, options->gain);
    spf_mix_set_side_gain(&draft, options->side_gain);
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
