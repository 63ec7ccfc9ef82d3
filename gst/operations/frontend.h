/* What fbank and mfcc share: Kaldi's framing, mel and energy options, and the kernels they lead to.
 */
#pragma once

#include "gst/operations/audio.h"
#include "gst/operations/postprocess.h"
#include "kernels/spectral.h"

typedef struct {
    SpfComputeSettings compute;
    SpfSpectralOptions spectral;
    SpfPostprocess post;
    int preset;
    const char *config, *vtln_map;
    SpfMonoOptions mono;
    double min_duration;
    gint64 seed;

    SpfSharedPlan *plan;
    char *warning; /* about the settings, or NULL */
    GHashTable *warps;
    SpfPlanCache *warped_plans;
} SpfFrontEndSettings;

extern const SpfOption spf_front_end_options[];
extern const char *const spf_front_end_ignored[];
gboolean spf_front_end_finish(gpointer settings, GError **error);
void spf_front_end_clear(gpointer settings);

/* The SpfOptionSet of a front end with these options of its own. */
#define SPF_FRONT_END_OPTIONS(own_name, own_options, own_presets)                                  \
    {                                                                                              \
        .name = own_name, .size = sizeof(SpfFrontEndSettings),                                     \
        .tables = {own_options, spf_front_end_options, spf_compute_options},                       \
        .presets = own_presets, .ignored = spf_front_end_ignored, .finish = spf_front_end_finish,  \
        .clear = spf_front_end_clear,                                                              \
    }

/* The functions of the operation. */
gboolean spf_front_end_output_format(gconstpointer settings, const SpfFormat *input,
                                     SpfFormat *output, GError **error);
gboolean spf_front_end_prepare(SpfRequest *request, GError **error);
void spf_front_end_get_traits(gconstpointer settings, SpfTraits *traits);
int spf_front_end_rate(gconstpointer settings);
