/* A window of an utterance. The output is float in +-1. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* What becomes of an input that is shorter than the window. */
typedef enum {
    SPF_CROP_REPEAT,
    SPF_CROP_PAD,
    SPF_CROP_KEEP,
} SpfCropShort;

typedef struct {
    SpfPlan base;
    int64_t first, count;
    SpfCropShort when_short;
} SpfCropPlan;

/* `first` must be 0 unless the window lies within the input. */
SpfPlan *spf_crop_plan(int64_t first, int64_t count, SpfCropShort when_short, int channels,
                       SpfKernelError *error);

/* The input that an output is. It lies past the input's end where the output is padding. */
SPF_INLINE int64_t spf_crop_source(const SpfCropPlan *plan, int64_t output, int64_t input_total)
{
    const int64_t index = plan->first + output;
    return plan->when_short == SPF_CROP_REPEAT ? index % input_total : index;
}

SPF_END_DECLS
