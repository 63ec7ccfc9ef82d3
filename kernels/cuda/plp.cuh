/* The steps that are PLP's own, for both spectral paths. cpu/spectral_c.c has the formulas. */
#pragma once

#include "kernels/cuda/device.cuh"

namespace spf
{

/* The floats that a frame's recursions work in: the autocorrelation, which the cepstra replace, and
 * then the predictor. */
constexpr int PREDICTOR_OFFSET = SPF_MAX_LPC_ORDER + 1, PLP_FLOATS = 2 * PREDICTOR_OFFSET;

SPF_DEVICE float compress_loudness(const SpfSpectralPlan *plan, float power, int j)
{
    const float loudness = __ldg(SPF_TABLE(float, plan, loudness) + j);
    return exp2f(plan->compress_factor * log2f(fmaxf(loudness * power, plan->loudness_floor)));
}

SPF_DEVICE float within(float value, float bound)
{
    return fminf(fmaxf(value, -bound), bound);
}

/* From the autocorrelation r[0..order] to the predictor a[1..order]. Returns the prediction error.
 */
SPF_DEVICE float levinson(const float *r, int order, float *a)
{
    float error = r[0];
    for (int i = 1; i <= order; i++) {
        float rest = r[i];
        for (int j = 1; j < i; j++)
            rest = fmaf(-a[j], r[i - j], rest);
        const float k = within(rest / error, 1);
        for (int j = 1; 2 * j <= i; j++) {
            const float low = a[j], high = a[i - j];
            a[j] = fmaf(-k, high, low);
            a[i - j] = fmaf(-k, low, high);
        }
        a[i] = k;
        error *= fmaxf(fmaf(-k, k, 1), SPF_MIN_ERROR_SHARE);
    }
    return error;
}

/* Each step needs the one before, so one thread does this for a frame. For n > 0 it leaves n times
 * cepstrum n, which takes the factors out of the sum. */
SPF_DEVICE void predictor_cepstra(const SpfSpectralPlan *plan, float *work)
{
    float *a = work + PREDICTOR_OFFSET;
    work[0] = logf(fmaxf(levinson(work, plan->lpc_order, a), 1));
    for (int n = 1; n < plan->num_ceps; n++) {
        float sum = a[n] * (float)n;
        for (int j = 1; j < n; j++)
            sum = fmaf(work[j], a[n - j], sum);
        work[n] = within(sum, (float)plan->lpc_order);
    }
}

/* A column of the output, from what predictor_cepstra() has left. */
SPF_DEVICE float plp_value(const SpfSpectralPlan *plan, const float *work, int column)
{
    const int n = (plan->first_cepstrum + column) % plan->num_ceps;
    return work[n] * (__ldg(SPF_TABLE(float, plan, lifter) + n) / (float)(n ? n : 1));
}

} // namespace spf
