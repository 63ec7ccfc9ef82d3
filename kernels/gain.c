#include "kernels/gain.h"

#include "kernels/pcm.h"

SpfPlan *spf_gain_plan(double gain, int channels, SpfKernelError *error)
{
    const SpfGainPlan draft = {
        .base = {.geometry = &spf_pointwise,
                 .kernel = SPF_KERNEL_GAIN,
                 .output_kind = SPF_OUTPUT_AUDIO,
                 .output_dim = channels,
                 .size = sizeof(draft)},
        .scale = (float)gain / SPF_FULL_SCALE,
    };
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
