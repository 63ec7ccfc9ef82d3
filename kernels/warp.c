#include "kernels/warp.h"

#include "kernels/random.h"

#include <stdlib.h>

SpfPlan *spf_warp_plan(int dim, int64_t rows, int reach, uint64_t seed, SpfKernelError *error)
{
    SpfWarpPlan draft = {.base = {.geometry = &spf_within_delay,
                                  .kernel = SPF_KERNEL_WARP,
                                  .input_dim = dim,
                                  .output_dim = dim,
                                  .size = sizeof(draft)},
                         .rows = rows};
    const int64_t distances = 2 * (int64_t)reach + 1, points = rows - distances;
    if (points > 0) {
        draft.from = reach + 1 + (int64_t)(spf_random_uniform(seed, 0) * (double)points);
        draft.to = draft.from - reach + (int64_t)(spf_random_uniform(seed, 1) * (double)distances);
    }
    /* No row moves further than the point does, and the taps reach two rows beyond. */
    draft.base.delay = llabs(draft.to - draft.from) + 2;
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
