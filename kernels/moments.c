#include "kernels/moments.h"

#include "kernels/pcm.h"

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

static double total(const double slots[SPF_MOMENT_SLOTS])
{
    double sum = 0;
    for (int i = 0; i < SPF_MOMENT_SLOTS; i++)
        sum += slots[i];
    return sum;
}

double spf_moments_sum(const SpfMoments *moments)
{
    return total(moments->sums) / SPF_FULL_SCALE;
}

double spf_moments_energy(const SpfMoments *moments)
{
    return total(moments->squares) / SPF_FULL_SCALE / SPF_FULL_SCALE;
}
