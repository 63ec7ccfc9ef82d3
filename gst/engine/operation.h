/* An operation is a constant table: its options, its output format, and the plans for one
 * utterance. It has no pad, no bus and no state, so any thread may call any of its functions. Each
 * file of gst/operations defines one. */
#pragma once

#include "gst/engine/columns.h"
#include "gst/engine/debug.h"
#include "gst/engine/marks.h"
#include "gst/engine/pass.h"
#include "gst/engine/utterance.h"

/* What an operation is given to prepare one utterance. */
typedef struct {
    gconstpointer settings;
    const SpfFormat *input;
    guint variant;
    guint64 seed; /* for this operation, epoch and key */
    gboolean live;
    gboolean length_only; /* the pass will not be fed, and the draws are not wanted */
    /* Under SPF_GATHER_HISTORY, the statistics of the speaker's earlier utterances, if any. */
    const double *history;
    const char *front_end; /* describes what made its input features, or is NULL */
    GstDebugCategory *log;

    /* For it to fill in. */
    SpfUtterance *utterance; /* still with the input's length; it takes the draws */
    SpfPass *pass;           /* takes the stages */
    double time_scale;       /* the output plays this many times as fast; 1 unless changed */
    /* The option that makes it wait for the utterance's end, if it does not always. */
    const char *needs_whole;
} SpfRequest;

/* Logs a decision about the request's utterance. */
#define spf_request_log(request, format, ...)                                                      \
    GST_CAT_DEBUG((request)->log, "utterance %s: " format,                                         \
                  GST_STR_NULL((request)->utterance->key), __VA_ARGS__)

typedef enum {
    SPF_GROUP_UTTERANCE,
    SPF_GROUP_SPEAKER,
    SPF_GROUP_ALL,
} SpfGrouping;

/* What becomes of the statistics of a group of utterances. They are the sum of what the last
 * statistics stage has found in each. */
typedef enum {
    SPF_GATHER_NOTHING,
    SPF_GATHER_ONLY,    /* they are written to the file, and rows pass at once */
    SPF_GATHER_HISTORY, /* the sum so far goes into the next request */
    SPF_GATHER_BARRIER, /* rows wait for the whole sum, and then go through a plan from it */
} SpfGathering;

typedef enum {
    SPF_BYPRODUCT_STATISTICS,
    SPF_BYPRODUCT_MARKS,
    SPF_BYPRODUCT_VOICED_MARKS, /* only of the utterances that have a voiced frame */
} SpfByproductKind;

/* How an operation with given settings differs from one that maps each utterance on its own. */
typedef struct {
    gboolean expands; /* it names its outputs apart, even if there is one variant */
    guint variants;   /* utterances that each one becomes; 1 unless changed */
    /* Its plans or attributes depend on the input's length, so an utterance of unknown length is
     * collected before it is prepared. */
    gboolean needs_length;
    /* Its length depends on what the steps before it compute, and so cannot be predicted. Those
     * steps have run before it is prepared, unless the utterance comes in pieces. */
    gboolean needs_results;
    const char *cpu_only; /* its name or an option's, if that needs a kernel that cards lack */
    gboolean is_slow_to_prepare; /* it reads clips, or makes a large plan for each utterance */
    double silence; /* the value that pads its output best; NAN, the default, keeps its input's */
    const SpfPlan *spectral; /* for a front end: a plan with its FFT size */

    /* If its output depends on other utterances: the setting that causes it, and what to do. */
    const char *dependence, *remedy;
    const char *shard_error; /* the message, if it cannot work on a part of a corpus */

    SpfGathering gathering;
    SpfGrouping grouping;
    SpfDeriveFunc derive; /* for a barrier */
    gint64 max_memory;    /* of the rows that wait at a barrier */

    const char *byproduct_location; /* the file that it writes, or NULL */
    SpfByproductKind byproduct;
} SpfTraits;

typedef struct {
    gint64 first, count;
} SpfRange;

typedef struct {
    /* These hold its name. Its settings begin with SpfComputeSettings. */
    SpfOptionSet options;
    const char *title, *description;
    SpfMedia input, output;
    gboolean augments; /* its output is its input, varied at random */
    gboolean observes; /* its output is its input */
    /* It gives audio as it comes, at the same rate, so new settings can take over within a stream.
     */
    gboolean changes_at_once;

    /* From the settings and the input alone. One from audio to features must also answer for an
     * input that is all zeros. */
    gboolean (*output_format)(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                              GError **error);
    /* Adds the stages. It reads no file but a bank's clips. An error is a fault of this utterance
     * and follows on-error, unless its code is SPF_ERROR_SETTINGS. */
    gboolean (*prepare)(SpfRequest *request, GError **error);

    /* The rest is optional. */

    void (*get_traits)(gconstpointer settings, SpfTraits *traits);
    /* For one that makes or moves columns: turns those of its input into those of its output. */
    void (*describe_columns)(gconstpointer settings, SpfColumns *columns);
    /* What goes before the key and speaker of a variant, or NULL. */
    char *(*variant_prefix)(gconstpointer settings, guint variant);
    /* For one that turns any audio into one channel at one rate: that rate. */
    int (*preferred_rate)(gconstpointer settings);
    /* For one that reads only a window of an input of this rate and length. Given just that window,
     * it must give the same output. */
    SpfRange (*window)(gconstpointer settings, guint64 seed, int rate, gint64 length);
    /* For one that drops rows: the marks of those that it keeps. The request has only its settings,
     * input and utterance. */
    SpfMarks *(*selection)(const SpfRequest *request, GError **error);
    /* Fails if a playing element cannot go from the one settings to the other. */
    gboolean (*check_change)(gconstpointer settings, gconstpointer next, GError **error);
} SpfOperation;

/* An output_format() that keeps the format, but gives audio as floats. */
gboolean spf_keep_format(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                         GError **error);
/* Whether an augmenter acts on this utterance. It uses draw 0 of the request's seed. */
gboolean spf_augment_applies(const SpfRequest *request, double probability);
