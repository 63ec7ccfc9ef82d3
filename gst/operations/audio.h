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

/* Rows of an option table, for a member of that type. */
/* clang-format off */
#define SPF_MONO_OPTIONS(mono)                                                                     \
    {SPF_BOOL("allow-downsample", mono.allow_downsample, TRUE),                                    \
     "Resample audio whose rate is above sample-frequency; if false, that is an error",            \
     .incidental = TRUE},                                                                          \
    {SPF_BOOL("allow-upsample", mono.allow_upsample, FALSE),                                       \
     "Resample audio whose rate is below sample-frequency; if false, that is an error",            \
     .incidental = TRUE},                                                                          \
    {SPF_INT("channel", mono.channel, 0, -1, SPF_MAX_CHANNELS - 1),                                \
     "The channel to use, counted from 0. Kaldi's -1 also means the first", .incidental = TRUE},   \
    {SPF_BOOL("downmix", mono.downmix, FALSE), "Use the mean of all channels", .incidental = TRUE}
/* clang-format on */

gboolean spf_mono_finish(SpfMonoOptions *options, GError **error);
void spf_mono_clear(SpfMonoOptions *options);
/* Makes the next stage read the chosen channel, and adds a resampler if the rate is another. */
gboolean spf_audio_add_mono(SpfRequest *request, const SpfMonoOptions *options, int wanted,
                            GError **error);

/* Measures the audio so far, without its padding. The result lasts as long as the pass, and is
 * complete at the utterance's end. */
const SpfMoments *spf_audio_add_moments(SpfRequest *request, gboolean with_sums, GError **error);
