/* Kaldi's features from the pitch tracker's rows. The columns that are asked for come in this
 * order: the voicing, the log pitch less its weighted mean, its derivative, and the log pitch
 * itself. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* These have the names of Kaldi's options. */
typedef struct {
    int add_pov_feature, add_normalized_log_pitch, add_delta_pitch, add_raw_log_pitch;
    double pov_scale, pov_offset, pitch_scale, delta_pitch_scale, delta_pitch_noise_stddev;
    int normalization_left_context, normalization_right_context, delta_window, delay;
} SpfPitchFeatureOptions;

typedef struct {
    SpfPlan base;
    SpfPitchFeatureOptions options;
    int before, after; /* rows that a frame's features read */
} SpfPitchFeaturePlan;

SpfPlan *spf_pitch_feature_plan(const SpfPitchFeatureOptions *options, SpfKernelError *error);

SPF_END_DECLS
