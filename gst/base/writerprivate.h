/* Shared by the two parts of SpfWriter: writer.c follows the stream, and writerfiles.c takes the
 * files from opening, through resuming, to their final names. */
#pragma once

#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/tracker.h"
#include "gst/base/writer.h"
#include "gst/system/output.h"
#include "gst/system/pool.h"

typedef enum {
    SPF_WRITER_OPEN, /* nothing on disk has been changed */
    SPF_WRITER_BEGUN,
    SPF_WRITER_FINISHED,
} SpfWriterState;

typedef struct {
    SpfWriterSettings *settings;
    SpfWriterLayout layout;
    SpfJournal *journal;
    SpfOutput *sides[SPF_SIDE_COUNT];
    SpfErrorWatch *watch;

    SpfWriterState state;
    gboolean failed; /* this element has posted an error */
    SpfRunKind kind;
    GArray *elements;  /* SpfAncestor, from the source to this writer */
    GHashTable *keys;  /* every key so far */
    gint64 written;    /* utterances, those of earlier runs too */
    gint64 accounted;  /* keys written or skipped by this run */
    gboolean has_data; /* the partial output is worth keeping */
    gint64 next_sync;
    char *first_skipped; /* for an error, after which gst-launch-1.0 shows no more warnings */

    SpfTracker tracker;
    SpfQueue *queue;
    guint unnamed;
    /* The open utterance. */
    char *key;
    SpfRecord record;
    GString *collected;
    gboolean streaming;
} SpfWriterPrivate;

SpfWriterPrivate *spf_writer_private(gpointer writer);

gboolean spf_writer_open_files(SpfWriter *self, GError **error);
void spf_writer_close_files(SpfWriter *self);
/* The list position that this writer could go on from. */
gboolean spf_writer_find_resume(SpfWriter *self, gint64 *position, GError **error);
gboolean spf_writer_begin_run(SpfWriter *self, SpfRunKind kind, gint64 position, GError **error);
/* Notes what became of a key. `checkpoint` is the utterance's. */
gboolean spf_writer_account(SpfWriter *self, const SpfRecord *record, gint64 checkpoint,
                            GError **error);
gboolean spf_writer_finish(SpfWriter *self, GError **error);
