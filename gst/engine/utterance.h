/* What is known about an utterance, apart from its samples or rows. */
#pragma once

#include "gst/engine/dataformat.h"
#include "gst/store/excerpt.h"

/* It is counted, and must not change once it is shared. Its strings are its own, and any may be
 * NULL. A new member that is a pointer must also be added to packing.c. */
typedef struct {
    char *key, *speaker;
    char *prefix;  /* goes before the name that a writer gives an utterance without a key */
    char *origin;  /* for messages: "wav.scp:12" */
    char *skipped; /* the reason why it has no data */
    gint64 epoch;
    gint64 length; /* in units at rate_n / rate_d; -1 if not known */
    int rate_n, rate_d;
    double duration; /* seconds of audio; -1 if not known */
    gboolean last_of_speaker;
    /* If a run can be resumed after this utterance, the list position to resume at; else 0. That is
     * so when every speaker who has begun has had all their utterances. */
    gint64 checkpoint;
    /* Anything else, by name, such as its text or what an augmenter drew. NULL if there is none. */
    GstStructure *attributes;
} SpfUtterance;

SpfUtterance *spf_utterance_new(const char *key, const char *speaker);
SpfUtterance *spf_utterance_copy(const SpfUtterance *utterance);
SpfUtterance *spf_utterance_ref(SpfUtterance *utterance);
void spf_utterance_unref(SpfUtterance *utterance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfUtterance, spf_utterance_unref)

/* The units that come from its audio, where an operation has padded that; else -1. This is the
 * attribute "true-length", and counts at the same rate as the length. */
gint64 spf_true_length(const SpfUtterance *utterance);
void spf_set_true_length(SpfUtterance *utterance, gint64 length);
void spf_forget_true_length(SpfUtterance *utterance);
/* Also brings the true length to the format's rate. */
void spf_utterance_set_length(SpfUtterance *utterance, const SpfFormat *format, gint64 length);
/* The length, if it is known and counts units of this format; else -1. */
gint64 spf_utterance_length_in(const SpfUtterance *utterance, const SpfFormat *format);
/* Fails if its length is known, and this many units of a format are not what that gives. */
gboolean spf_utterance_check_length(const SpfUtterance *utterance, const SpfFormat *format,
                                    gint64 count, gboolean is_resampled, GError **error);
/* Its speaker, or else its key, or else "". */
const char *spf_utterance_speaker(const SpfUtterance *utterance);

/* An attribute: why a part of its audio is missing. */
#define SPF_ATTRIBUTE_TRUNCATED "speechfeat-truncated"
/* An attribute: the track that a tap has heard it in. */
#define SPF_ATTRIBUTE_URI "uri"
/* An attribute that is text, or NULL. */
const char *spf_utterance_get_text(const SpfUtterance *utterance, const char *name);
/* The attributes, which are made if it has none yet. */
GstStructure *spf_utterance_edit_attributes(SpfUtterance *utterance);
/* Multiplies an attribute that counts as 1 while it is absent, such as "tempo". */
void spf_utterance_multiply(SpfUtterance *utterance, const char *name, double factor);
/* Says that it now begins this many units later, in the attribute "crop-start", which it returns.
 */
double spf_utterance_note_window(SpfUtterance *utterance, const SpfFormat *format, gint64 first);

/* The attributes "cut-from", "recording", "start", "end" and "recording-channel". Text of those
 * names, which comes from a list, becomes "list-NAME". */
void spf_utterance_set_excerpt(SpfUtterance *utterance, const SpfExcerpt *excerpt);
/* NULL if it has none. */
SpfExcerpt *spf_utterance_dup_excerpt(const SpfUtterance *utterance);
/* Does nothing if there is no such attribute. */
void spf_utterance_rename_attribute(SpfUtterance *utterance, const char *name, const char *prefix);

/* Puts "wav.scp:12: utterance a-01: " before the message. */
void spf_utterance_blame(const SpfUtterance *utterance, GError **error);
/* Decides what a fault of this utterance does, and blames it. Returns TRUE, and sets `skipped`, if
 * the run goes on without the utterance. */
gboolean spf_utterance_skip(SpfUtterance *utterance, gboolean skip_faults, GError **fault);
