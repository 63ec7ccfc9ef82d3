#include "tests/kernels/augmentcases.h"

#include "kernels/convolve.h"
#include "kernels/crop.h"
#include "kernels/mix.h"
#include "kernels/moments.h"
#include "kernels/warp.h"

#include <math.h>
#include <stdlib.h>

/* Noise that dies away on both sides of a peak, with little enough energy that the convolution
 * stays near +-1. */
static void make_side(Random *random, int64_t count, int64_t peak, SpfSpan *span)
{
    float *side = malloc(sizeof(float) * count);
    for (int64_t i = 0; i < count; i++) {
        const double level =
            exp(-2.0 * (double)llabs(i - peak) / (double)count) / sqrt((double)count);
        side[i] = (float)(level * (double)random_between(random, -999, 999) / 1000);
    }
    side[peak] = 1;
    span->side = side;
    span->side_count = count;
}

static SpfPlan *convolution(Random *random, int64_t taps, int64_t peak, SpfSpan *span)
{
    make_side(random, taps, peak, span);
    return spf_convolve_plan(span->side, (int)taps, span->pcm.channels, &(SpfKernelError){0});
}

static SpfPlan *random_convolution(Random *random, SpfSpan *span)
{
    static const int64_t edges[] = {1, 2, SPF_CONVOLVE_BLOCK, SPF_CONVOLVE_BLOCK + 1};
    const int64_t kind = random_between(random, 0, 11);
    const int64_t taps = kind < 4 ? edges[kind] : random_between(random, 1, kind < 10 ? 500 : 9000);
    return convolution(random, taps, random_between(random, 0, taps - 1), span);
}

static SpfPlan *random_mix(Random *random, int64_t length, SpfSpan *span)
{
    SpfMixOptions options = {.shift = -0.01, .gain = 1.3, .end = SPF_OPEN_ENDED};
    if (random_between(random, 0, 2) == 0)
        options.end = random_between(random, 0, length);
    if (random_between(random, 0, 2) > 0) {
        options.side_gain = 0.7;
        /* The bytes of floats also serve as integers. */
        options.side_format = random_between(random, 0, 1) ? SPF_F32 : SPF_S16;
        make_side(random, random_between(random, 1, 2 * length + 1), 0, span);
    }
    return spf_mix_plan(&options, span->pcm.channels, &(SpfKernelError){0});
}

static SpfPlan *random_crop(Random *random, int64_t length, int channels)
{
    const int64_t count = random_between(random, 1, 3 * length + 1);
    const int64_t first = random_between(random, 0, spf_max(length - count, 0));
    const SpfCropShort when_short = (SpfCropShort)random_between(random, 0, SPF_CROP_KEEP);
    return spf_crop_plan(first, count, when_short, channels, &(SpfKernelError){0});
}

static SpfPlan *random_warp(Random *random, int64_t length)
{
    const int dim = (int)random_between(random, 1, 83), reach = (int)random_between(random, 0, 80);
    const int64_t rows = spf_max(length - random_between(random, 0, 1) * 20, 0);
    return spf_warp_plan(dim, rows, reach, random->count++, &(SpfKernelError){0});
}

void random_augment_plan(Random *random, SpfKernel kernel, int64_t length, SpfSpan *span)
{
    if (kernel == SPF_KERNEL_MOMENTS)
        span->plan = spf_moments_plan(random_between(random, 0, 1), &(SpfKernelError){0});
    else if (kernel == SPF_KERNEL_MIX)
        span->plan = random_mix(random, length, span);
    else if (kernel == SPF_KERNEL_CROP)
        span->plan = random_crop(random, length, span->pcm.channels);
    else if (kernel == SPF_KERNEL_CONVOLVE)
        span->plan = random_convolution(random, span);
    else
        span->plan = random_warp(random, length);
}

void typical_augment_plan(SpfKernel kernel, SpfSpan *span)
{
    const SpfMixOptions noise = {
        .gain = 1, .side_gain = 0.1, .side_format = SPF_S16, .end = SPF_OPEN_ENDED};
    Random random = {2, 0};
    SpfKernelError error;
    if (kernel == SPF_KERNEL_MOMENTS) {
        span->plan = spf_moments_plan(false, &error);
    } else if (kernel == SPF_KERNEL_MIX) {
        make_side(&random, 16000, 0, span);
        span->plan = spf_mix_plan(&noise, 1, &error);
    } else if (kernel == SPF_KERNEL_CROP) {
        span->plan = spf_crop_plan(0, 32000, SPF_CROP_KEEP, 1, &error);
    } else if (kernel == SPF_KERNEL_CONVOLVE) {
        span->plan = convolution(&random, 16000, 100, span);
    } else {
        span->plan = spf_warp_plan(80, 1000, 80, 1, &error);
    }
}
