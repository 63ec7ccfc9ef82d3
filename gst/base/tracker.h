/* Follows the utterance protocol on a sink pad, and turns events and buffers into three calls. */
#pragma once

#include "gst/base/protocol.h"

typedef struct {
    /* An utterance begins, in the tracker's `current`. `first` is its first buffer, or NULL if it
     * has none. Where it is `whole`, that buffer is all of it. */
    GstFlowReturn (*open)(gpointer owner, GstBuffer *first, gboolean whole);
    /* Takes the next buffer, of one or more whole units. It may be NULL when the utterance `ends`.
     */
    GstFlowReturn (*data)(gpointer owner, GstBuffer *buffer, gboolean ends);
    /* An utterance has no data. If it `was_open`, what came of it so far is void. */
    GstFlowReturn (*skip)(gpointer owner, const SpfUtterance *utterance, gboolean was_open);
} SpfTrackerFuncs;

typedef struct {
    gpointer element; /* that posts its errors */
    const SpfTrackerFuncs *funcs;
    gpointer owner;

    SpfFormat format;
    SpfUtterance *current;
    gboolean in_corpus, is_shard, skip_faults;

    /*< private >*/
    gboolean opened, announced, discarding;
    GstBuffer *remainder; /* the start of a unit */
} SpfTracker;

/* Forgets the open utterance, without any call. */
void spf_tracker_flush(SpfTracker *tracker);
/* Forgets the format and the corpus too. */
void spf_tracker_reset(SpfTracker *tracker);

/* To be shown every serialized event, before the element acts on it. */
GstFlowReturn spf_tracker_event(SpfTracker *tracker, GstEvent *event);
GstFlowReturn spf_tracker_buffer(SpfTracker *tracker, GstBuffer *buffer);
GstFlowReturn spf_tracker_close(SpfTracker *tracker);
