/* What tempo-augment and speed-augment share: the ways to choose a factor, and expand=true. */
#pragma once

#include "gst/base/filter.h"

#define SPF_TYPE_STRETCH (spf_stretch_get_type())
G_DECLARE_DERIVABLE_TYPE(SpfStretch, spf_stretch, SPF, STRETCH, SpfFilter)

struct _SpfStretchClass {
    SpfFilterClass parent;
    /* The plan for a factor other than 1. */
    SpfPlan *(*make_plan)(gconstpointer settings, double factor, const SpfFormat *input,
                          SpfKernelError *error);
    /* The member of SpfUtterance that the factor is noted in. */
    gsize draw_offset;
};

typedef struct {
    SpfComputeSettings compute;
    double factor, min_factor, max_factor;
    const char *factors_text;
    double probability;
    gboolean expand;
    gint64 seed;

    GArray *factors;    /* NULL where they come from the range */
    gboolean fixed;     /* `factor` is the only one */
    const char *prefix; /* of expanded keys, before the factor */
} SpfStretchSettings;

#define SPF_MIN_FACTOR 0.1
#define SPF_MAX_FACTOR 10

/* All options but "factors", the range and "probability", whose defaults differ. */
extern const SpfOption spf_stretch_options[];
gboolean spf_stretch_finish(SpfStretchSettings *settings, const char *prefix, GError **error);
void spf_stretch_clear(gpointer settings);
