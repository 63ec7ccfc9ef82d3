#include "kernels/cuda/derive.h"

#include "kernels/cuda/device.cuh"

namespace spf
{
namespace
{

__global__ void __launch_bounds__(THREADS) derive_kernel(PlanToDerive *plans)
{
    PlanToDerive &own = plans[blockIdx.x];
    const SpfDerivation &derivation = own.derivation;
    if (derivation.rule != SPF_DERIVE_CMVN) {
        if (threadIdx.x == 0)
            spf_derive(&derivation, own.plan);
        return;
    }

    const int dim = own.plan->input_dim;
    int constant = dim;
    for (int c = threadIdx.x; c < dim; c += THREADS)
        if (spf_cmvn_fill_column(&derivation.cmvn, (const double *)derivation.state,
                                 (SpfAffinePlan *)own.plan, c))
            constant = c < constant ? c : constant;
    constant = least_in_block(constant);
    if (threadIdx.x == 0 && constant < dim)
        own.constant_column = constant;
}

} // namespace

cudaError_t launch_derive(PlanToDerive *plans, uint32_t count, cudaStream_t stream)
{
    return start(derive_kernel, count, stream, plans);
}

} // namespace spf
