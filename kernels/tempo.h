/* Tempo change by overlap-add with a similarity search, with SoX's parameters. The output is float
 * in +-1. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

typedef enum {
    SPF_TEMPO_DEFAULT,
    SPF_TEMPO_SPEECH,
    SPF_TEMPO_MUSIC,
    SPF_TEMPO_LINEAR,
} SpfTempoProfile;

/* Segment k starts at input a(k) and at output k hop, and a(0) = 0. Of the `candidates` positions
 * from spf_tempo_candidate(k) on, a(k) is the first with the least sum of squared differences from
 * the `overlap` samples at a(k - 1) + hop. The two are then cross-faded.
 *
 * So that every back end makes the same choice, that sum is taken in single precision, sample after
 * sample and within a sample channel after channel, without fused multiply-add.
 *
 * The state is a(k) of the last segment, as an int64_t. */
typedef struct {
    SpfPlan base;
    double factor;
    int hop, overlap;
    int candidates, lead;
} SpfTempoPlan;

SpfPlan *spf_tempo_plan(double factor, SpfTempoProfile profile, int rate, int channels,
                        SpfKernelError *error);

SPF_INLINE int64_t spf_tempo_candidate(const SpfTempoPlan *plan, int64_t segment)
{
    /* The product is rounded on its own, so that no compiler fuses it with the sum. */
#ifdef __CUDA_ARCH__
    const double position = __dmul_rn(plan->factor, (double)(segment * plan->hop));
#else
    const volatile double position = plan->factor * (double)(segment * plan->hop);
#endif
    return (int64_t)(position + 0.5) - plan->lead;
}

SPF_END_DECLS
