/* What tempo-augment and speed-augment share: the ways to choose a factor, and expand=true. */
#pragma once

#include "gst/engine/operation.h"

typedef struct {
    const char *attribute;        /* that the factor is noted in */
    const char *prefix;           /* of expanded keys, before the factor */
    SpfMakePlanFunc make_plan;    /* for a factor other than 1 */
    SpfMakePlanFunc make_outline; /* optional: a cheaper one that only tells lengths */
} SpfStretchKind;

typedef struct {
    SpfComputeSettings compute;
    double factor, min_factor, max_factor;
    const char *factors_text;
    double probability;
    gboolean expand;
    gint64 seed;

    GArray *factors; /* NULL where they come from the range */
    gboolean fixed;  /* `factor` is the only one */
    const SpfStretchKind *kind;
    SpfPlanCache *plans; /* of the listed factors */
} SpfStretchSettings;

#define SPF_MIN_FACTOR 0.1
#define SPF_MAX_FACTOR 10

/* All options but "factors", the range and "probability", whose defaults differ. */
extern const SpfOption spf_stretch_options[];
gboolean spf_stretch_finish(SpfStretchSettings *settings, const SpfStretchKind *kind,
                            GError **error);
void spf_stretch_clear(gpointer settings);

/* The functions of the operation. */
gboolean spf_stretch_prepare(SpfRequest *request, GError **error);
void spf_stretch_get_traits(gconstpointer settings, SpfTraits *traits);
gboolean spf_stretch_check_change(gconstpointer settings, gconstpointer next, GError **error);
char *spf_stretch_variant_prefix(gconstpointer settings, guint variant);
