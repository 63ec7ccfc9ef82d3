#include "kernels/crop.h"

static int64_t ready(const SpfPlan *base, int64_t samples)
{
    const SpfCropPlan *plan = (const SpfCropPlan *)base;
    return spf_clamp(samples - plan->first, 0, plan->count);
}

static int64_t length(const SpfPlan *base, int64_t samples)
{
    const SpfCropPlan *plan = (const SpfCropPlan *)base;
    return samples == 0 || plan->when_short == SPF_CROP_KEEP ? ready(base, samples) : plan->count;
}

static int64_t needs(const SpfPlan *base, int64_t output)
{
    const SpfCropPlan *plan = (const SpfCropPlan *)base;
    if (output >= plan->count)
        return SPF_OPEN_ENDED;
    return plan->when_short == SPF_CROP_REPEAT && plan->first == 0 ? 0 : plan->first + output;
}

static const SpfGeometry geometry = {length, ready, needs};

SpfPlan *spf_crop_plan(int64_t first, int64_t count, SpfCropShort when_short, int channels,
                       SpfKernelError *error)
{
    const SpfCropPlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_CROP,
                 .output_kind = SPF_OUTPUT_AUDIO,
                 .output_dim = channels,
                 .size = sizeof(draft)},
        .first = first,
        .count = count,
        .when_short = when_short,
    };
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
