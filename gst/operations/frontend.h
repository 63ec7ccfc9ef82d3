/* What the front ends share: Kaldi's framing, mel and energy options, and the kernels they lead to.
 */
#pragma once

#include "gst/operations/addpitch.h"
#include "gst/operations/audio.h"
#include "gst/operations/postprocess.h"
#include "kernels/spectral.h"

typedef struct {
    SpfComputeSettings compute;
    SpfSpectralOptions spectral;
    SpfPostprocess post;
    SpfAddPitch pitch;
    int preset, return_raw_fft;
    const char *config, *vtln_map;
    SpfMonoOptions mono;
    double min_duration;
    gint64 seed;

    SpfSharedPlan *plan;
    char *warning; /* about the settings, or NULL */
    GHashTable *warps;
    SpfPlanCache *warped_plans;
} SpfFrontEndSettings;

extern const SpfOption spf_framing_options[];
/* What follows the framing options, for a front end with mel filters and for one without. */
extern const SpfOption spf_mel_options[], spf_unfiltered_options[];
extern const char *const spf_front_end_ignored[];
/* For a front end's own finish() to call. */
gboolean spf_front_end_finish(SpfFrontEndSettings *settings, SpfSpectralOutput output,
                              GError **error);
void spf_front_end_clear(gpointer settings);

/* The SpfOptionSet of a front end with these options of its own. */
#define SPF_FRONT_END_OPTIONS(own_name, own_options, later_options, own_presets, own_finish)       \
    {                                                                                              \
        .name = own_name, .size = sizeof(SpfFrontEndSettings),                                     \
        .tables = {own_options, spf_framing_options, later_options, spf_gap_options,               \
                   spf_compute_options},                                                           \
        .presets = own_presets, .ignored = spf_front_end_ignored, .finish = own_finish,            \
        .clear = spf_front_end_clear,                                                              \
    }

/* The functions of the operation. */
gboolean spf_front_end_output_format(gconstpointer settings, const SpfFormat *input,
                                     SpfFormat *output, GError **error);
gboolean spf_front_end_prepare(SpfRequest *request, GError **error);
void spf_front_end_describe_columns(gconstpointer settings, SpfColumns *columns);
void spf_front_end_get_traits(gconstpointer settings, SpfTraits *traits);
int spf_front_end_rate(gconstpointer settings);
