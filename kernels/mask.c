#include "kernels/mask.h"

#include "kernels/random.h"

#include <math.h>

static SpfMask draw(uint64_t seed, int64_t widest, int64_t size)
{
    const int64_t width = (int64_t)(spf_random_uniform(seed, 0) * (spf_min(widest, size) + 1));
    const int64_t first = (int64_t)(spf_random_uniform(seed, 1) * (size - width + 1));
    return (SpfMask){first, first + width};
}

/* The time masks that an utterance has room for. Under max_time_share this is lhotse's rule, whose
 * masks are narrower than their size: as few as can fill the share, and each a part of it. */
static void fit_time_masks(const SpfMaskOptions *options, int64_t rows, int *count, int64_t *widest)
{
    *count = options->time_masks;
    *widest = options->time_width;
    if (options->time_share > 0)
        *widest = spf_min(*widest, (int64_t)(options->time_share * (double)rows));
    if (options->max_time_share == 0)
        return;
    const double room = options->max_time_share * (double)rows;
    *count = (int)fmin(*count, ceil(room / (double)(*widest + 1)));
    if (*count > 0)
        *widest = spf_clamp((int64_t)(room / *count) - 1, 0, *widest);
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
        .freq_masks = options->freq_masks,
        .fill = fill,
        .rows = rows,
    };
    int64_t time_width;
    fit_time_masks(options, rows, &draft.time_masks, &time_width);
    draft.masks =
        spf_plan_reserve(&draft.base, sizeof(SpfMask) * (draft.time_masks + draft.freq_masks));
    SpfMaskPlan *plan = spf_plan_allocate(&draft.base, sizeof(draft), error);
    if (!plan)
        return NULL;

    SpfMask *mask = SPF_FILL(SpfMask, plan, masks);
    for (int i = 0; i < plan->time_masks; i++)
        *mask++ = draw(spf_random_mix(seed, 2 * i), time_width, rows);
    for (int i = 0; i < plan->freq_masks; i++)
        *mask++ = draw(spf_random_mix(seed, 2 * i + 1), options->freq_width, dim);
    return &plan->base;
}
