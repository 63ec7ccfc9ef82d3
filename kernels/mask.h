/* Time and frequency masks (SpecAugment). */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

typedef struct {
    int time_masks, freq_masks;
    int time_width, freq_width; /* widths are uniform from 0 to these */
    double time_share;          /* if positive, a time mask covers at most this share of the rows */
    double max_time_share;      /* the same for all time masks together */
} SpfMaskOptions;

typedef struct {
    int64_t first, end;
} SpfMask;

typedef struct {
    SpfPlan base;
    int time_masks, freq_masks;
    float fill;
    int64_t rows; /* any after these are padding, and stay as they are */
    size_t masks; /* SpfMask[time_masks + freq_masks]: ranges of rows, then of columns */
} SpfMaskPlan;

/* Draws the masks of one utterance of `rows` rows, without its padding. */
SpfPlan *spf_mask_plan(const SpfMaskOptions *options, int dim, int64_t rows, float fill,
                       uint64_t seed, SpfKernelError *error);

SPF_END_DECLS
