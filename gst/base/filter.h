/* The base class of every computing element. A subclass says what its output format is and which
 * kernels an utterance needs. This class owns the pads, the utterance protocol, time, latency, the
 * choice of back end and the workers. */
#pragma once

#include "gst/base/messages.h"
#include "gst/engine/runner.h"

G_BEGIN_DECLS

#define SPF_TYPE_FILTER (spf_filter_get_type())
G_DECLARE_DERIVABLE_TYPE(SpfFilter, spf_filter, SPF, FILTER, GstElement)

/* What a subclass is given to prepare one utterance. */
typedef struct {
    gconstpointer settings;
    const SpfFormat *input;
    SpfUtterance *utterance; /* as it will leave, for the subclass to note its draws in */
    guint variant;
    guint64 seed; /* for this element, epoch and key */
    gboolean live;

    SpfChain *chain;   /* empty, to be filled */
    double time_scale; /* the output plays this many times as fast; 1 unless changed */
    /* The option that makes the chain wait for the utterance's end, if it is not the element
     * itself. */
    const char *needs_whole;
} SpfRequest;

/* Whether an augmenter acts on this utterance. It uses draw 0 of the request's seed. */
gboolean spf_augment_applies(const SpfRequest *request, double probability);

struct _SpfFilterClass {
    GstElementClass parent;

    /* The output format, from the settings and the input alone. It is also asked before there is
     * any input; an element from audio to features must answer for an empty format. */
    gboolean (*transform)(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                          GError **error);
    /* Fills the chain. An error is a fault of this utterance and follows on-error, unless its code
     * is SPF_ERROR_SETTINGS. */
    gboolean (*prepare)(SpfFilter *self, SpfRequest *request, GError **error);

    /* The rest is optional. */

    /* The sample rate to offer first. */
    int (*preferred_rate)(gconstpointer settings);
    /* How many utterances each one becomes, and the prefix of each one's key and speaker. */
    guint (*variants)(gconstpointer settings);
    char *(*variant_prefix)(gconstpointer settings, guint variant);
    /* Whether an utterance's plans depend on the results of those before it. */
    gboolean (*is_serial)(gconstpointer settings);
    /* Whether a resumed run would give other results than an unbroken one. */
    gboolean (*forbids_resume)(gconstpointer settings);

    /* Takes each buffer and serialized event that is ready to leave, in order. The default is
     * spf_filter_push(). */
    GstFlowReturn (*deliver)(SpfFilter *self, GstMiniObject *item);
    /* Follows the last buffer of an utterance whose chain has gathered statistics. */
    GstFlowReturn (*gathered)(SpfFilter *self, const SpfUtterance *utterance, int dim,
                              const double *stats);

    /* These run without any streaming, from READY to PAUSED and back, and after a flush. */
    gboolean (*start)(SpfFilter *self, GError **error);
    void (*stop)(SpfFilter *self);
    void (*flush)(SpfFilter *self);
};

typedef enum {
    SPF_AUDIO_TO_AUDIO,
    SPF_AUDIO_TO_FEATURES,
    SPF_FEATURES_TO_FEATURES,
} SpfFilterKind;

/* Sets up the pad templates, the metadata and the properties of a final class. Its settings begin
 * with SpfComputeSettings, and an option called "seed" goes into every request's seed. */
void spf_filter_class_describe(gpointer class, SpfFilterKind kind, const SpfOptionSet *options,
                               const char *name, const char *description);
/* A transform() for elements that keep the format. */
gboolean spf_filter_same_format(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                                GError **error);

/* For the streaming thread. */
gconstpointer spf_filter_settings(SpfFilter *self);
GstFlowReturn spf_filter_push(SpfFilter *self, GstMiniObject *item);
/* A second runner on the element's back end, and whether its results may stay on the device. */
SpfRunner *spf_filter_new_runner(SpfFilter *self, const SpfRunnerFuncs *funcs);
gboolean spf_filter_outputs_to_device(SpfFilter *self);

/* What the element will make of an utterance. */
typedef struct {
    SpfUtterance *utterance; /* with its predicted length, if the input's is known */
    SpfFormat format;
    SpfChain *chain;
    double time_scale;
} SpfOutcome;

void spf_outcome_clear(SpfOutcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfOutcome, spf_outcome_clear)

/* These also work outside a pipeline, between spf_filter_start() and spf_filter_stop(): to plan
 * batches before any audio is read, or to run the chain directly. */
gboolean spf_filter_start(SpfFilter *self, GError **error);
void spf_filter_stop(SpfFilter *self);
guint spf_filter_variants(SpfFilter *self);
/* `outcome->utterance` is set even on error, and an input that is skipped gets nothing else. */
gboolean spf_filter_predict(SpfFilter *self, const SpfUtterance *utterance, const SpfFormat *format,
                            guint variant, gboolean live, SpfOutcome *outcome, GError **error);
/* The back end, chosen on first use. */
const SpfBackends *spf_filter_backends(SpfFilter *self, GError **error);

G_END_DECLS
