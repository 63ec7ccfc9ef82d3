/* Completes plans from statistics that are on the card, one block for each. All pointers are to
 * device memory. */
#pragma once

#include "kernels/derive.h"

#include <cuda_runtime.h>

namespace spf
{

struct PlanToDerive {
    SpfDerivation derivation;
    SpfPlan *plan;
    int constant_column; /* set as by spf_cmvn_plan() */
};

cudaError_t launch_derive(PlanToDerive *plans, uint32_t count, cudaStream_t stream);

} // namespace spf
