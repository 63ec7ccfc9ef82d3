#include "kernels/voice.h"

SpfPlan *spf_vad_plan(int dim, int64_t rows, int64_t true_rows, float threshold, int context,
                      float proportion, SpfKernelError *error)
{
    const SpfVadPlan draft = {.base = {.geometry = &spf_within_delay,
                                       .kernel = SPF_KERNEL_VAD,
                                       .output_kind = SPF_OUTPUT_STATE,
                                       .input_dim = dim,
                                       .delay = context,
                                       .state_size = rows,
                                       .size = sizeof(draft)},
                              .threshold = threshold,
                              .proportion = proportion,
                              .context = context,
                              .true_rows = true_rows};
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}

static int64_t kept_before(const SpfPlan *base, int64_t row)
{
    const SpfSelectPlan *plan = (const SpfSelectPlan *)base;
    int64_t low = 0, high = plan->count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (SPF_TABLE(int64_t, plan, kept)[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t select_needs(const SpfPlan *base, int64_t output)
{
    const SpfSelectPlan *plan = (const SpfSelectPlan *)base;
    return output < plan->count ? SPF_TABLE(int64_t, plan, kept)[output] : SPF_OPEN_ENDED;
}

SpfPlan *spf_select_plan(int dim, const uint8_t *marks, int64_t rows, SpfKernelError *error)
{
    static const SpfGeometry geometry = {kept_before, kept_before, select_needs};
    SpfSelectPlan draft = {.base = {.geometry = &geometry,
                                    .kernel = SPF_KERNEL_SELECT,
                                    .input_dim = dim,
                                    .output_dim = dim,
                                    .size = sizeof(draft)}};
    for (int64_t t = 0; t < rows; t++)
        draft.count += marks[t];
    draft.kept = spf_plan_reserve(&draft.base, sizeof(int64_t) * draft.count);

    SpfSelectPlan *plan = spf_plan_allocate(&draft.base, sizeof(draft), error);
    if (!plan)
        return NULL;
    int64_t *kept = SPF_FILL(int64_t, plan, kept);
    for (int64_t t = 0; t < rows; t++)
        if (marks[t])
            *kept++ = t;
    return &plan->base;
}
