/* The arithmetic of the pitch tracker in plain C. Costs stay in single precision and are grouped as
 * in Kaldi, because a move by one state costs so little that rounding decides between paths. */
#include "kernels/cpu/functions.h"

#include <math.h>

static double sum_of(const float *values, int count)
{
    double sum = 0;
    for (int n = 0; n < count; n++)
        sum += values[n];
    return sum;
}

static double dot(const float *a, const float *b, int count)
{
    double sum = 0;
    for (int n = 0; n < count; n++)
        sum += (double)a[n] * b[n];
    return sum;
}

static void correlate(const SpfPitchPlan *plan, float *frame, float *work, float *products,
                      float *energies)
{
    const float mean = (float)(sum_of(frame, plan->window) / plan->window);
    for (int n = 0; n < plan->frame_length; n++) {
        frame[n] -= mean;
        work[n] = frame[n] * frame[n];
    }

    const double energy = sum_of(work, plan->window);
    for (int l = 0; l < plan->lags; l++) {
        const int lag = plan->first_lag + l;
        products[l] = (float)dot(frame, frame + lag, plan->window);
        energies[l] = (float)(energy * sum_of(work + lag, plan->window));
    }
    for (int l = plan->lags; l < plan->lag_stride; l++)
        products[l] = energies[l] = 0;
}

static int source(const SpfPitchPlan *plan, const float *costs, int state)
{
    const float *jumps = spf_pitch_jump_costs(plan) - state;
    float least = INFINITY;
    int best = 0;
    for (int j = 0; j < plan->states; j++) {
        if (costs[j] + jumps[j] < least) {
            least = costs[j] + jumps[j];
            best = j;
        }
    }
    return best;
}

static void advance(const SpfPitchPlan *plan, const float *curve, const float *costs, float *next)
{
    const float *base = SPF_TABLE(float, plan, cost_base);
    const float *slope = SPF_TABLE(float, plan, cost_slope);
    const int padded = plan->groups * SPF_PITCH_GROUP;
    float least = INFINITY;
    for (int i = 0; i < padded; i++) {
        const float c = spf_pitch_interpolate(plan, curve, i);
        const int j = source(plan, costs, i);
        next[i] = (costs[j] + spf_pitch_jump_costs(plan)[j - i]) + ((base[i] - c) + slope[i] * c);
        least = fminf(least, next[i]);
    }
    for (int i = 0; i < padded; i++)
        next[i] -= least;
}

const SpfPitchFunctions spf_pitch_c = {correlate, advance, source};
