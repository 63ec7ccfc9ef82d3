/* Takes utterances of a corpus through a line, and hands them over in order.
 *
 * The worker that reads an utterance takes it on through the line while it is in cache, as far as
 * the first step that gathers or runs on a card. Runners do the rest. A line that needs a pipeline
 * goes through a bridge instead. Runners do all of a line that expands, because only they know an
 * utterance's place in the schedule, and so its variant. */
#pragma once

#include "gst/app/bridge.h"
#include "gst/engine/corpus.h"

typedef struct {
    const SpeechfeatLine *line;
    SpfCorpus *corpus;
    const GArray *schedule;
    const guint *variants; /* for each place in the schedule; NULL unless the line expands */
    gint64 epoch;
    gboolean to_device;     /* outputs may stay on a card */
    gboolean only_prepares; /* items come as from spf_item_prepare(); no step may gather */
    SpfCancel *cancel;

    /* As for a bridge. */
    gboolean (*take)(gpointer owner, SpfItem *item);
    void (*warn)(gpointer owner, const char *warning);
    /* After a failure: `take` must return, even if it is waiting on another thread. */
    void (*stop)(gpointer owner);
    gpointer owner;
} SpfEpoch;

/* FALSE without an error if it was cancelled, or stopped by `take`. */
gboolean spf_epoch_run(const SpfEpoch *epoch, GError **error);
