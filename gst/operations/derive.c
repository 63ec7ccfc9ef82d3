#include "gst/operations/derive.h"

SpfPlan *spf_derive_numbers(SpfWholeInput *input, SpfPlan *plan, SpfDerivation derivation)
{
    derivation.state = input->stats;
    derivation.count = (double)MAX(input->true_rows, 1) * input->dim;
    if (input->later)
        *input->later = derivation;
    else if (plan)
        spf_derive(&derivation, plan);
    return plan;
}

SpfPlan *spf_derive_cmvn(SpfWholeInput *input, const SpfCmvnOptions *options, int *constant_column,
                         SpfKernelError *error)
{
    if (!input->later)
        return spf_cmvn_plan(options, input->dim, input->stats, constant_column, error);
    *input->later =
        (SpfDerivation){.rule = SPF_DERIVE_CMVN, .state = input->stats, .cmvn = *options};
    return spf_blank_cmvn_plan(options, input->dim, error);
}
