#include "kernels/resample.h"

#include "kernels/pcm.h"

#include <complex.h>
#include <math.h>

#define MAX_RATIO 1000
#define MAX_DENOMINATOR (1 << 20)
#define MAX_EXACT_PHASES 1024
/* Interpolating between this many rows leaves an error below -100 dB. */
#define INTERPOLATED_PHASES 512
#define WIDEST_VECTOR 16

static int64_t outputs_before(const SpfResamplePlan *plan, int64_t position)
{
    return (spf_max(position, 0) * plan->denominator + plan->numerator - 1) / plan->numerator;
}

static int64_t length(const SpfPlan *base, int64_t samples)
{
    const SpfResamplePlan *plan = (const SpfResamplePlan *)base;
    return plan->factor > 0 ? (int64_t)((double)samples / plan->factor + 0.5)
                            : outputs_before(plan, samples);
}

static int64_t ready(const SpfPlan *base, int64_t samples)
{
    const SpfResamplePlan *plan = (const SpfResamplePlan *)base;
    return spf_min(outputs_before(plan, samples - base->delay), length(base, samples));
}

static int64_t needs(const SpfPlan *base, int64_t output)
{
    const SpfResamplePlan *plan = (const SpfResamplePlan *)base;
    return output * plan->numerator / plan->denominator - plan->before;
}

static const SpfGeometry geometry = {length, ready, needs};

/* The closest continued fraction, which is exact for rates and for factors of six decimals. */
static void approximate(double ratio, int64_t *numerator, int64_t *denominator)
{
    int64_t p = 1, q = 0, previous_p = 0, previous_q = 1;
    for (double rest = ratio;; rest = 1 / (rest - floor(rest))) {
        const int64_t next_p = (int64_t)rest * p + previous_p;
        const int64_t next_q = (int64_t)rest * q + previous_q;
        if (next_q > MAX_DENOMINATOR)
            break;
        previous_p = p, previous_q = q;
        p = next_p, q = next_q;
        if ((double)p / (double)q == ratio || rest - floor(rest) < 1.0 / MAX_DENOMINATOR)
            break;
    }
    *numerator = p;
    *denominator = q;
}

/* h(d) = sin(w d) / (pi d) (1 + cos(w d / Z)) / 2 for |d| < Z pi / w, with w the cutoff in radians.
 * A drawn factor needs a new table for each utterance, so the sines come from rotating phasors. */
static void fill_table(SpfResamplePlan *plan, double cutoff, int zero_crossings)
{
    const double reach = zero_crossings * SPF_PI / cutoff, slow = cutoff / zero_crossings;
    const double complex sinc_step = cexp(-I * cutoff / plan->phases);
    const double complex hann_step = cexp(-I * slow / plan->phases);
    float *table = SPF_FILL(float, plan, table);

    for (int tap = 0; tap < plan->taps; tap++) {
        const double start = tap - plan->before;
        double complex sinc = cexp(I * cutoff * start), hann = cexp(I * slow * start);
        for (int phase = 0; phase <= plan->phases; phase++) {
            const double d = start - (double)phase / plan->phases;
            const double h = d == 0 ? cutoff : cimag(sinc) / d * (1 + creal(hann)) / 2;
            if (fabs(d) < reach)
                table[phase * plan->stride + tap] = (float)(h * (1 / (SPF_PI * SPF_FULL_SCALE)));
            sinc *= sinc_step;
            hann *= hann_step;
        }
    }
}

/* In radians for each input sample. */
static double usual_cutoff(double ratio)
{
    return 0.99 * SPF_PI * fmin(1, 1 / ratio);
}

static SpfPlan *design(double ratio, double factor, double cutoff, int zero_crossings, int channels,
                       SpfKernelError *error)
{
    const int half = (int)ceil(zero_crossings * SPF_PI / cutoff);
    SpfResamplePlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_RESAMPLE,
                 .output_kind = SPF_OUTPUT_AUDIO,
                 .output_dim = channels,
                 .delay = half,
                 .size = sizeof(draft)},
        .factor = factor,
        .before = half - 1,
        .taps = 2 * half,
        .stride = (int)spf_round_up(2 * half, WIDEST_VECTOR),
    };
    approximate(ratio, &draft.numerator, &draft.denominator);
    draft.phases =
        draft.denominator <= MAX_EXACT_PHASES ? (int)draft.denominator : INTERPOLATED_PHASES;
    draft.table = spf_plan_reserve(&draft.base, sizeof(float) * draft.stride * (draft.phases + 1));

    SpfResamplePlan *plan = spf_plan_allocate(&draft.base, sizeof(draft), error);
    if (plan)
        fill_table(plan, cutoff, zero_crossings);
    return (SpfPlan *)plan;
}

static SpfPlan *convert(int from_rate, int to_rate, double cutoff, int zero_crossings,
                        SpfKernelError *error)
{
    const double ratio = (double)from_rate / to_rate;
    if (ratio > MAX_RATIO || ratio * MAX_RATIO < 1) {
        spf_fail(error, "cannot resample from %d to %d Hz: the rates differ more than %d times",
                 from_rate, to_rate, MAX_RATIO);
        return NULL;
    }
    return design(ratio, 0, cutoff, zero_crossings, 1, error);
}

SpfPlan *spf_resample_plan(int from_rate, int to_rate, SpfKernelError *error)
{
    return convert(from_rate, to_rate, usual_cutoff((double)from_rate / to_rate),
                   SPF_KALDI_ZERO_CROSSINGS, error);
}

SpfPlan *spf_lowpass_plan(int from_rate, int to_rate, double cutoff, int zero_crossings,
                          SpfKernelError *error)
{
    return convert(from_rate, to_rate, 2 * SPF_PI * cutoff / from_rate, zero_crossings, error);
}

SpfPlan *spf_speed_plan(double factor, int zero_crossings, int channels, SpfKernelError *error)
{
    return design(factor, factor, usual_cutoff(factor), zero_crossings, channels, error);
}

SpfPlan *spf_speed_outline(double factor, int channels, SpfKernelError *error)
{
    const SpfResamplePlan draft = {.base = {.geometry = &geometry,
                                            .kernel = SPF_KERNEL_RESAMPLE,
                                            .output_kind = SPF_OUTPUT_AUDIO,
                                            .output_dim = channels,
                                            .size = sizeof(draft)},
                                   .factor = factor};
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
