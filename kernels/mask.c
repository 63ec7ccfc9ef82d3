#include "kernels/mask.h"

#include "kernels/random.h"

static SpfMask draw(uint64_t seed, int64_t widest, int64_t size)
{
    const int64_t width = (int64_t)(spf_random_uniform(seed, 0) * (spf_min(widest, size) + 1));
    const int64_t first = (int64_t)(spf_random_uniform(seed, 1) * (size - width + 1));
    return (SpfMask){first, first + width};
}

SpfPlan *spf_mask_plan(const SpfMaskOptions *options, int dim, int64_t rows, float fill,
                       uint64_t seed, SpfKernelError *error)
{
    SpfMaskPlan draft = {
        .base = {.geometry = &spf_pointwise,
                 .kernel = SPF_KERNEL_MASK,
                 .input_dim = dim,
                 .output_dim = dim,
                 .size = sizeof(draft)},
        .time_masks = options->time_masks,
        .freq_masks = options->freq_masks,
        .fill = fill,
    };
    draft.masks =
        spf_plan_reserve(&draft.base, sizeof(SpfMask) * (draft.time_masks + draft.freq_masks));
    SpfMaskPlan *plan = spf_plan_allocate(&draft.base, sizeof(draft), error);
    if (!plan)
        return NULL;

    int64_t time_width = options->time_width;
    if (options->time_share > 0)
        time_width = spf_min(time_width, (int64_t)(options->time_share * (double)rows));

    SpfMask *mask = SPF_FILL(SpfMask, plan, masks);
    for (int i = 0; i < plan->time_masks; i++)
        *mask++ = draw(spf_random_mix(seed, 2 * i), time_width, rows);
    for (int i = 0; i < plan->freq_masks; i++)
        *mask++ = draw(spf_random_mix(seed, 2 * i + 1), options->freq_width, dim);
    return &plan->base;
}
