#include "kernels/moments.h"

SpfPlan *spf_moments_plan(bool with_sums, SpfKernelError *error)
{
    const SpfMomentsPlan draft = {
        .base = {.geometry = &spf_pointwise,
                 .kernel = SPF_KERNEL_MOMENTS,
                 .output_kind = SPF_OUTPUT_STATE,
                 .state_size = sizeof(SpfMoments),
                 .size = sizeof(draft)},
        .with_sums = with_sums,
    };
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
