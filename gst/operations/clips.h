/* What noise-augment and reverb-augment share: a bank of clips, and the choice whether to act. */
#pragma once

#include "gst/engine/bank.h"
#include "gst/engine/operation.h"

/* The head of their settings. */
typedef struct {
    SpfComputeSettings compute;
    SpfBankOptions options;
    double probability;
    const char *one_of;
    gint64 seed;

    SpfBank *bank; /* it belongs to the original settings */
    char *digest;
} SpfClipSettings;

extern const SpfOption spf_clip_options[];
gboolean spf_clips_finish(gpointer settings, GError **error);
void spf_clips_clear(gpointer settings);
void spf_clips_get_traits(gconstpointer settings, SpfTraits *traits);
gboolean spf_clips_check_change(gconstpointer settings, gconstpointer next, GError **error);

/* Adds the stages of an augmenter that acts. Draws 1 and up of the seed are its own. */
typedef gboolean (*SpfAddStagesFunc)(SpfRequest *request, GError **error);
/* The operation's prepare(). */
gboolean spf_clips_prepare(SpfRequest *request, SpfAddStagesFunc add_stages, GError **error);

/* Room for samples that become a side input. */
GBytes *spf_clips_allocate(gsize size, gpointer *samples, GError **error);
