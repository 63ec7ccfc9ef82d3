/* Some plans take numbers from statistics of the utterance that they apply to. Such a plan is made
 * without them, and these formulas fill them in: on the host, or on the card that holds the
 * statistics, so that the host need not wait for them. */
#pragma once

#include "kernels/cmvn.h"
#include "kernels/mask.h"
#include "kernels/mix.h"
#include "kernels/moments.h"

SPF_BEGIN_DECLS

typedef enum {
    SPF_DERIVE_NOTHING,
    /* From the state of the statistics kernel. */
    SPF_DERIVE_CMVN,  /* the columns of a plan from spf_blank_cmvn_plan() */
    SPF_DERIVE_FLOOR, /* an affine plan's floor, `amount` below the greatest value */
    SPF_DERIVE_FILL,  /* a mask plan's fill, as the mean */
    /* From moments, for a mix plan. */
    SPF_DERIVE_NOISE,  /* the side gain, which is `amount` for a signal of power 1 */
    SPF_DERIVE_LEVEL,  /* the gain that gives the energy of the `reference` moments */
    SPF_DERIVE_NORMAL, /* mean 0 and variance 1, with `amount` added to the variance */
} SpfDerivationRule;

typedef struct {
    SpfDerivationRule rule;
    const void *state, *reference;
    double count; /* the values that the state has summed */
    double amount;
    SpfCmvnOptions cmvn;
} SpfDerivation;

SPF_INLINE double spf_derive_mean(const SpfDerivation *derivation, int dim)
{
    double sum = 0;
    for (int c = 0; c < dim; c++)
        sum += ((const double *)derivation->state)[c];
    return sum / derivation->count;
}

SPF_INLINE void spf_derive_mix(const SpfDerivation *derivation, SpfMixPlan *plan)
{
    const SpfMoments *moments = (const SpfMoments *)derivation->state;
    const double energy = spf_moments_energy(moments), power = energy / derivation->count;
    if (derivation->rule == SPF_DERIVE_NOISE) {
        spf_mix_set_side_gain(plan, derivation->amount * sqrt(power));
    } else if (derivation->rule == SPF_DERIVE_LEVEL) {
        const double wanted = spf_moments_energy((const SpfMoments *)derivation->reference);
        spf_mix_set_level(plan, 0, energy > 0 ? sqrt(wanted / energy) : 1);
    } else {
        const double mean = spf_moments_sum(moments) / derivation->count;
        const double variance = fmax(power - mean * mean, 0.0);
        spf_mix_set_level(plan, -mean, 1 / sqrt(variance + derivation->amount));
    }
}

/* For every rule but SPF_DERIVE_CMVN, which is spf_cmvn_fill_column() for each column. */
SPF_INLINE void spf_derive(const SpfDerivation *derivation, SpfPlan *plan)
{
    if (derivation->rule == SPF_DERIVE_FLOOR) {
        const double peak = ((const double *)derivation->state)[spf_stats_count(plan->input_dim)];
        ((SpfAffinePlan *)plan)->floor = (float)peak - (float)derivation->amount;
    } else if (derivation->rule == SPF_DERIVE_FILL) {
        ((SpfMaskPlan *)plan)->fill = (float)spf_derive_mean(derivation, plan->input_dim);
    } else {
        spf_derive_mix(derivation, (SpfMixPlan *)plan);
    }
}

SPF_END_DECLS
