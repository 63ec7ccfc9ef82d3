/* The steps that are PLP's own, with one frame in each lane. spectral_c.c has the formulas. */
#pragma once

#include "kernels/cpu/lanes.h"
#include "kernels/spectral.h"

static void compress_loudness(const SpfSpectralPlan *plan, Vec *mel)
{
    const float *loudness = SPF_TABLE(float, plan, loudness);
    const float floor = plan->loudness_floor, scale = plan->compress_factor / 0.693147180559945f;
    for (int j = 0, bins = plan->num_bins; j < bins; j++)
        mel[j] = vexp2(vlog(vmax(mel[j] * loudness[j], splat(floor)), scale));
}

SPF_ALWAYS_INLINE Vec within(Vec value, float bound)
{
    return vmin(vmax(value, splat(-bound)), splat(bound));
}

/* From the autocorrelation r[0..order] to the predictor a[1..order]. Returns the prediction error.
 */
static Vec levinson(const Vec *r, int order, Vec *restrict a)
{
    Vec error = r[0];
    for (int i = 1; i <= order; i++) {
        Vec rest = r[i];
        for (int j = 1; j < i; j++)
            rest = vfma(-a[j], r[i - j], rest);
        const Vec k = within(rest / error, 1);
        for (int j = 1; 2 * j <= i; j++) {
            const Vec low = a[j], high = a[i - j];
            a[j] = vfma(-k, high, low);
            a[i - j] = vfma(-k, low, high);
        }
        a[i] = k;
        error *= vmax(vfma(-k, k, splat(1)), splat(SPF_MIN_ERROR_SHARE));
    }
    return error;
}

/* Replaces the autocorrelation with the output's columns. */
static void predictor_cepstra(const SpfSpectralPlan *plan, Vec *values)
{
    const float *lifter = SPF_TABLE(float, plan, lifter);
    const int count = plan->num_ceps;
    /* For n > 0, c[n] holds n times the cepstrum, which takes the factors out of the sum. */
    Vec a[SPF_MAX_LPC_ORDER + 1], c[SPF_MAX_LPC_ORDER + 1];

    c[0] = vlog(vmax(levinson(values, plan->lpc_order, a), splat(1)), 1);
    for (int n = 1; n < count; n++) {
        Vec sum = a[n] * (float)n;
        for (int j = 1; j < n; j++)
            sum = vfma(c[j], a[n - j], sum);
        c[n] = within(sum, (float)plan->lpc_order);
    }
    for (int column = 0, n = plan->first_cepstrum; column < count; column++, n++) {
        if (n == count)
            n = 0;
        values[column] = c[n] * (lifter[n] / (float)spf_max(n, 1));
    }
}
