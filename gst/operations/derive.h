/* For an SpfDeriveFunc whose plan takes numbers from the statistics. These put them in at once, or
 * leave that to the card. */
#pragma once

#include "gst/engine/pass.h"

/* Returns the plan, which may be NULL. The derivation's state and count are set here. */
SpfPlan *spf_derive_numbers(SpfWholeInput *input, SpfPlan *plan, SpfDerivation derivation);
/* As spf_cmvn_plan(). */
SpfPlan *spf_derive_cmvn(SpfWholeInput *input, const SpfCmvnOptions *options, int *constant_column,
                         SpfKernelError *error);
