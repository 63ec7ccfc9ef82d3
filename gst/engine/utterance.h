/* Utterances, and the events and the meta that announce them. docs/protocol.md has the rules. */
#pragma once

#include "gst/engine/dataformat.h"

#define SPF_META_NAME "SpeechfeatUtterance"

#define SPF_EVENT_UTTERANCE "speechfeat/utterance"
#define SPF_EVENT_UTTERANCE_END "speechfeat/utterance-end" /* duration */
#define SPF_EVENT_CORPUS_START "speechfeat/corpus-start"   /* on-error, position */
#define SPF_EVENT_CORPUS_END "speechfeat/corpus-end"       /* count */

/* The strings are its own, and any may be NULL. */
typedef struct {
    char *key, *speaker;
    char *prefix;  /* goes before the name that a writer gives an utterance without a key */
    char *origin;  /* for messages: "wav.scp:12" */
    char *skipped; /* the reason why it has no data */
    gint64 epoch;
    gint64 length; /* in units at rate_n / rate_d; -1 if not known */
    int rate_n, rate_d;
    double duration; /* seconds of audio; -1 if not known */
    double tempo, speed, gain;
    gboolean last_of_speaker;
    /* If no speaker is open after this one, the list position at which a run can resume; else 0. */
    gint64 checkpoint;
} SpfUtterance;

SpfUtterance *spf_utterance_new(const char *key, const char *speaker);
SpfUtterance *spf_utterance_copy(const SpfUtterance *utterance);
void spf_utterance_free(SpfUtterance *utterance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfUtterance, spf_utterance_free)

void spf_utterance_set_length(SpfUtterance *utterance, const SpfFormat *format, gint64 length);
/* The length, if it is known and counts units of this format; else -1. */
gint64 spf_utterance_length_in(const SpfUtterance *utterance, const SpfFormat *format);
/* Its speaker, or else its key, or else "". */
const char *spf_utterance_speaker(const SpfUtterance *utterance);
/* Puts "wav.scp:12: utterance a-01: " before the message. */
void spf_utterance_blame(const SpfUtterance *utterance, GError **error);

SpfUtterance *spf_utterance_from_structure(const GstStructure *structure);
GstEvent *spf_utterance_to_event(const SpfUtterance *utterance);
/* A serialized event, with fields as for gst_structure_new(). */
GstEvent *spf_event_new(const char *name, const char *field, ...) G_GNUC_NULL_TERMINATED;

void spf_meta_register(void);
/* `ends` says that the buffer is known to be the utterance's last. */
void spf_buffer_set_utterance(GstBuffer *buffer, const SpfUtterance *utterance, gboolean ends);
/* The fields of a buffer's meta, or NULL. */
const GstStructure *spf_buffer_get_fields(GstBuffer *buffer);
