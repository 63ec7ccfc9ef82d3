/* Sends a corpus on a source pad: the other end of what tracker.h follows. */
#pragma once

#include "gst/engine/item.h"

typedef struct {
    gpointer element; /* that posts the errors */
    GstPad *pad;
    const SpfCancel *cancel; /* may be NULL */
    gboolean skip_faults;

    gint64 count;   /* utterances so far, skipped ones too */
    double seconds; /* of those that were not */

    /*< private >*/
    SpfWarnings warnings;
    SpfFormat format;
    GstClockTime running_time;
} SpfSender;

/* In this order. `position` is the place in the list at which the run begins. */
void spf_sender_start_stream(SpfSender *sender, const char *stream_id);
void spf_sender_start_corpus(SpfSender *sender, gint64 position, gboolean is_shard,
                             gboolean splits_speakers);
/* Takes the item's data or error. */
GstFlowReturn spf_sender_send(SpfSender *sender, SpfItem *item);
void spf_sender_end_corpus(SpfSender *sender);
