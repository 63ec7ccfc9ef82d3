/* The events and the meta that announce corpora and utterances. docs/protocol.md has the rules. */
#pragma once

#include "gst/engine/hole.h"
#include "gst/engine/utterance.h"

#define SPF_EVENT_UTTERANCE "speechfeat/utterance"
#define SPF_EVENT_UTTERANCE_END "speechfeat/utterance-end"       /* duration */
#define SPF_EVENT_CORPUS_START "speechfeat/corpus-start"         /* on-error, position, shard */
#define SPF_EVENT_CORPUS_END "speechfeat/corpus-end"             /* count */
#define SPF_EVENT_UTTERANCE_LENGTH "speechfeat/utterance-length" /* length */
#define SPF_EVENT_INCOMPLETE "speechfeat/incomplete"             /* reason, failed */
#define SPF_EVENT_HOLE "speechfeat/hole"

#define SPF_INTERRUPTED "interrupted before the end of the input"

/* A field that is no member of an utterance becomes an attribute. */
SpfUtterance *spf_utterance_from_structure(const GstStructure *structure);
GstEvent *spf_utterance_to_event(const SpfUtterance *utterance);
/* A serialized event, with fields as for gst_structure_new(). */
GstEvent *spf_event_new(const char *name, const char *field, ...) G_GNUC_NULL_TERMINATED;

/* Goes before an EOS that is not the true end. If `failed`, an error has been posted for that. */
GstEvent *spf_incomplete_event_new(const char *reason, gboolean failed);

GstEvent *spf_corpus_end_event_new(gint64 count);
/* -1 if the event has none. */
gint64 spf_corpus_end_get_count(GstEvent *event);

/* `seqnum` is that of the input's segment, or GST_SEQNUM_INVALID if there has been none. */
GstEvent *spf_segment_event_new(const GstSegment *segment, guint32 seqnum);

GstEvent *spf_hole_to_event(const SpfHole *hole);
/* FALSE if a field is missing or out of range. */
gboolean spf_hole_from_structure(SpfHole *hole, const GstStructure *structure);

void spf_meta_register(void);
/* `ends` says that the buffer is known to be the utterance's last. */
void spf_buffer_set_utterance(GstBuffer *buffer, const SpfUtterance *utterance, gboolean ends);
/* The fields of a buffer's meta, or NULL. */
const GstStructure *spf_buffer_get_fields(GstBuffer *buffer);
/* Whether those, which may be NULL, call the buffer its utterance's last. */
gboolean spf_fields_get_ends(const GstStructure *fields);
