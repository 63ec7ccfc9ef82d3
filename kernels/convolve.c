#include "kernels/convolve.h"

#include "kernels/pcm.h"

#include <float.h>
#include <pthread.h>

static int64_t length(const SpfPlan *plan, int64_t samples)
{
    return samples;
}

static int64_t ready(const SpfPlan *base, int64_t samples)
{
    const SpfConvolvePlan *plan = (const SpfConvolvePlan *)base;
    return spf_max(samples - samples % SPF_CONVOLVE_BLOCK - plan->peak, 0);
}

static int64_t needs(const SpfPlan *base, int64_t output)
{
    const SpfConvolvePlan *plan = (const SpfConvolvePlan *)base;
    return ((output + plan->peak) / SPF_CONVOLVE_BLOCK - plan->partitions) * SPF_CONVOLVE_BLOCK;
}

static const SpfGeometry geometry = {length, ready, needs};

/* They are the same for all plans, and each utterance has its own plan. */
static SpfConvolveRoots roots;

/* The remainder is modulo z^n - exp(i angle). */
static void fill_roots_below(int level, int index, double angle)
{
    if (level == SPF_CONVOLVE_LEVELS)
        return;
    roots.re[spf_convolve_root(level, index)] = (float)cos(angle / 2);
    roots.im[spf_convolve_root(level, index)] = (float)sin(angle / 2);
    fill_roots_below(level + 1, 2 * index, angle / 2);
    fill_roots_below(level + 1, 2 * index + 1, angle / 2 + SPF_PI);
}

static void fill_roots(void)
{
    fill_roots_below(0, 0, SPF_PI / 2);
}

SpfPlan *spf_convolve_plan(const float *response, int taps, int channels, SpfKernelError *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_roots);

    int peak = 0;
    float greatest = response[0], least = response[0];
    for (int j = 1; j < taps; j++) {
        if (response[j] > greatest)
            greatest = response[peak = j];
        else if (response[j] < least)
            least = response[j];
    }
    SpfConvolvePlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_CONVOLVE,
                 .output_kind = SPF_OUTPUT_AUDIO,
                 .output_dim = channels,
                 .side_unit_size = sizeof(float),
                 .delay = peak + SPF_CONVOLVE_BLOCK - 1,
                 .size = sizeof(draft)},
        .taps = taps,
        .peak = peak,
        .partitions = (taps + SPF_CONVOLVE_BLOCK - 1) / SPF_CONVOLVE_BLOCK,
        .scale = (float)fmin(1.0 / fmaxf(greatest, -least) / SPF_FULL_SCALE, FLT_MAX),
    };
    draft.roots = spf_plan_reserve(&draft.base, sizeof(roots));
    SpfConvolvePlan *plan = spf_plan_allocate(&draft.base, sizeof(draft), error);
    if (plan)
        *SPF_FILL(SpfConvolveRoots, plan, roots) = roots;
    return (SpfPlan *)plan;
}
