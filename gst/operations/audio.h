/* Stages that several operations on audio have. */
#pragma once

#include "gst/engine/operation.h"
#include "kernels/moments.h"

/* How audio becomes one channel at one rate. */
typedef struct {
    int channel;
    gboolean downmix, allow_downsample, allow_upsample;
    SpfPlanCache *resamplers;
} SpfMonoOptions;

gboolean spf_mono_finish(SpfMonoOptions *options, GError **error);
void spf_mono_clear(SpfMonoOptions *options);
/* Makes the next stage read the chosen channel, and adds a resampler if the rate is another. */
gboolean spf_audio_add_mono(SpfRequest *request, const SpfMonoOptions *options, int wanted,
                            GError **error);

/* Turns the samples into floats, unless they are. */
gboolean spf_audio_add_floats(SpfRequest *request, GError **error);
/* Measures the audio so far, without its padding. The result lasts as long as the pass, and is
 * complete at the utterance's end. */
const SpfMoments *spf_audio_add_moments(SpfRequest *request, gboolean with_sums, GError **error);
