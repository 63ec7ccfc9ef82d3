/* One reading of a corpus: the workers load its entries, and they are handed over in order. */
#pragma once

#include "gst/engine/corpus.h"
#include "gst/engine/item.h"

typedef struct {
    SpfCorpus *corpus;
    const GArray *schedule; /* entry numbers; NULL for a pipe */
    guint first;            /* the position in the schedule to begin at */
    gint64 epoch;
    gboolean shapes_only; /* the data is not wanted */
    SpfLine *line;        /* that the items go straight into, or NULL: see spf_item_load() */
    SpfCancel *cancel;    /* ends it, and is set if `take` ends it */

    /* Optional. Runs on the worker that has just loaded the item, unless that has failed. */
    void (*work)(gpointer data, SpfItem *item);
    /* Gets each item in order, on the caller's thread, with last_of_speaker and checkpoint set. It
     * may take the item's contents. FALSE ends the reading. */
    gboolean (*take)(gpointer data, guint number, SpfItem *item);
    /* Optional. Is asked before each item is taken, if the line has a window, for a reference to
     * the line as it is now, or NULL. A window that was read ahead for another line is read again.
     */
    SpfLine *(*ask_line)(gpointer data);
    gpointer data;
} SpfReading;

/* FALSE without an error if it was ended early. */
gboolean spf_reading_run(const SpfReading *reading, GError **error);

/* Opens one entry of a corpus in a file, on this thread. Its data may be left unread. */
void spf_corpus_open_entry(SpfCorpus *corpus, guint number, gint64 epoch, SpfItem *item);
