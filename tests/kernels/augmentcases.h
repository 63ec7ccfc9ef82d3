/* Plans and side inputs for the kernels from SPF_KERNEL_MOMENTS on. */
#pragma once

#include "tests/kernels/cases.h"

/* Both set the plan of a span that has its sample format, and any side input. */
void random_augment_plan(Random *random, SpfKernel kernel, int64_t length, SpfSpan *span);
void typical_augment_plan(SpfKernel kernel, SpfSpan *span);
