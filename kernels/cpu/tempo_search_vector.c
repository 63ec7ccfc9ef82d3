/* The tempo search in vectors, with one candidate to a lane. Compiled once for each vector level.
 *
 * The sum of (x - t)^2 is that of x^2 - 2 x t and a constant, and the correlation takes one fused
 * operation for three. Its rounding is not that of the sum that tempo.h prescribes, so it only
 * rules out the candidates that are worse by more than both can err. Mostly, one is left. */
#include "kernels/cpu/lanes.h"

#include <float.h>

#define VECTORS 8
#define TAPS 4
#define RUN 8 /* every overlap is a multiple */

_Static_assert((VECTORS + TAPS) * LANES <= SPF_SEARCH_SLACK, "the correlation reads the slack");

/* Adds the correlations of VECTORS vectors of candidates. Taps that lie a vector apart meet the
 * same samples in neighbouring vectors, so they share their loads. */
SPF_ALWAYS_INLINE void correlate(const float *x, const float *target, int overlap, Vec *sums)
{
    for (int start = 0; start < overlap; start += TAPS * LANES)
        for (size_t n = start; n < (size_t)start + LANES; n++)
#pragma GCC unroll 16
            for (int u = 0; u < VECTORS + TAPS - 1; u++) {
                const Vec samples = keep_in_register(load(x + n + u * LANES));
#pragma GCC unroll 4
                for (int t = 0; t < TAPS; t++)
                    if (u >= t && u - t < VECTORS)
                        sums[u - t] = vfma(samples, splat(target[n + t * LANES]), sums[u - t]);
            }
}

/* The energy of the RUN samples from each of `count` positions, in all channels. */
static void run_energies(const float *x, int channels, int stride, int count, float *restrict runs)
{
    for (int i = 0; i < count; i += LANES) {
        Vec sum = {0};
        for (int c = 0; c < channels; c++)
            for (int n = 0; n < RUN; n++) {
                const Vec samples = load(x + c * stride + i + n);
                sum = vfma(samples, samples, sum);
            }
        store(runs + i, sum);
    }
}

static float target_energy(const float *target, int channels, int stride, int overlap)
{
    Vec sums = {0};
    for (int c = 0; c < channels; c++)
        for (int n = 0; n < overlap; n += LANES)
            sums = vfma(load(target + c * stride + n), load(target + c * stride + n), sums);
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

/* Fills in a lower bound of each candidate's score, and returns the least upper bound. A sum of m
 * terms errs by at most m half-ulps of its terms' magnitudes. For the energy, twice the correlation
 * and the prescribed sum, those magnitudes come to four times the two energies. */
static float bound_scores(const SpfTempoPlan *plan, const float *window, const float *target,
                          int stride, float *restrict runs, float *restrict lower)
{
    const int channels = plan->base.output_dim, overlap = plan->overlap;
    const int padded = (int)spf_round_up(plan->candidates, VECTORS * LANES);
    const float error = 2.5f * FLT_EPSILON * (float)(channels * overlap + 8);
    const float constant = target_energy(target, channels, stride, overlap);
    Vec least = splat(INFINITY), lanes;
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = (float)lane;

    run_energies(window, channels, stride, padded + overlap - RUN, runs);
    for (int first = 0; first < padded; first += VECTORS * LANES) {
        Vec sums[VECTORS] = {0}, energies[VECTORS] = {0};
        for (int c = 0; c < channels; c++)
            correlate(window + c * stride + first, target + c * stride, overlap, sums);
        for (int n = 0; n < overlap; n += RUN)
            for (int v = 0; v < VECTORS; v++)
                energies[v] += load(runs + first + v * LANES + n);
        for (int v = 0; v < VECTORS; v++) {
            const Vec score = energies[v] - 2 * sums[v];
            /* FLT_MIN covers products that underflow. */
            const Vec doubt = (energies[v] + constant) * error + FLT_MIN;
            const IntVec real = lanes < (float)(plan->candidates - first - v * LANES);
            store(lower + first + v * LANES, vselect(real, score - doubt, splat(INFINITY)));
            least = vselect(real & (score + doubt < least), score + doubt, least);
        }
    }
    float bound = INFINITY;
    for (int lane = 0; lane < LANES; lane++)
        bound = least[lane] < bound ? least[lane] : bound;
    return bound;
}

static Vec prescribed_sums(const SpfTempoPlan *plan, const float *x, const float *target,
                           int stride)
{
    Vec sums = {0};
    for (int n = 0; n < plan->overlap; n++)
        for (int c = 0; c < plan->base.output_dim; c++) {
            const Vec difference = load(x + c * stride + n) - target[c * stride + n];
            sums += difference * difference;
        }
    return sums;
}

static int search(const SpfTempoPlan *plan, const float *window, const float *target, int stride,
                  float *work)
{
    if (plan->candidates == 1)
        return 0;
    float *lower = work + stride;
    const float bound = bound_scores(plan, window, target, stride, work, lower);
    int best = 0, left = 0;
    for (int first = 0; first < plan->candidates; first += LANES)
        if (any(load(lower + first) <= bound))
            for (int i = first; i < first + LANES; i++)
                if (lower[i] <= bound && !left++)
                    best = i;

    /* No sum is below 0, so on silent audio, where all candidates tie, the first one ends the
     * search. */
    float least = INFINITY;
    for (int first = 0; left > 1 && least > 0 && first < plan->candidates; first += LANES) {
        if (!any(load(lower + first) <= bound))
            continue;
        const Vec sums = prescribed_sums(plan, window + first, target, stride);
        for (int lane = 0; lane < spf_min(plan->candidates - first, LANES); lane++)
            if (sums[lane] < least) {
                least = sums[lane];
                best = first + lane;
            }
    }
    return best;
}

void SPF_LEVELLED(spf_init_search)(SpfCpu *cpu)
{
    cpu->search = search;
}
