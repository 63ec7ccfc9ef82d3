#include "kernels/kernel.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Within the plan. A device puts the plan itself at such an address, and the CPU needs none. */
#define TABLE_ALIGNMENT 64

bool spf_fail(SpfKernelError *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    return false;
}

size_t spf_plan_reserve(SpfPlan *draft, size_t bytes)
{
    const size_t offset = spf_round_up(draft->size, TABLE_ALIGNMENT);
    draft->size = offset + bytes;
    return offset;
}

void *spf_plan_allocate(const SpfPlan *draft, size_t head, SpfKernelError *error)
{
    /* Not aligned_alloc(), for the reason given at spf_scratch(): many plans serve one utterance.
     */
    char *plan = malloc(spf_round_up(draft->size, TABLE_ALIGNMENT));
    if (!plan) {
        spf_fail(error, "out of memory for %zu bytes of tables", draft->size);
        return NULL;
    }
    memcpy(plan, draft, head);
    memset(plan + head, 0, draft->size - head);
    return plan;
}

static int64_t same(const SpfPlan *plan, int64_t count)
{
    return count;
}

const SpfGeometry spf_pointwise = {same, same, same};

static int64_t ready_after_delay(const SpfPlan *plan, int64_t inputs)
{
    return spf_max(inputs - plan->delay, 0);
}

static int64_t needs_within_delay(const SpfPlan *plan, int64_t output)
{
    return output - plan->delay;
}

const SpfGeometry spf_within_delay = {same, ready_after_delay, needs_within_delay};
