/* What fbank and mfcc share: Kaldi's framing, mel and energy options, and the kernels they lead to.
 */
#pragma once

#include "gst/base/filter.h"
#include "kernels/spectral.h"

#define SPF_TYPE_FRONT_END (spf_front_end_get_type())
G_DECLARE_DERIVABLE_TYPE(SpfFrontEnd, spf_front_end, SPF, FRONT_END, SpfFilter)
struct _SpfFrontEndClass {
    SpfFilterClass parent;
};

typedef struct {
    SpfComputeSettings compute;
    SpfSpectralOptions spectral;
    int preset;
    const char *config, *vtln_map;
    int channel;
    gboolean downmix, allow_downsample, allow_upsample, subtract_mean;
    double min_duration;
    double dynamic_range, output_offset, output_scale;
    gint64 seed;

    SpfSharedPlan *plan;
    GHashTable *warps;
} SpfFrontEndSettings;

extern const SpfOption spf_front_end_options[];
extern const char *const spf_front_end_ignored[];
gboolean spf_front_end_finish(gpointer settings, GError **error);
void spf_front_end_clear(gpointer settings);

/* The SpfOptionSet of a subclass with these options of its own. */
#define SPF_FRONT_END_OPTIONS(own_options, own_presets)                                            \
    {                                                                                              \
        sizeof(SpfFrontEndSettings), {own_options, spf_front_end_options, spf_compute_options},    \
            own_presets, spf_front_end_ignored, spf_front_end_finish, spf_front_end_clear,         \
    }
