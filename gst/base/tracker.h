/* Follows the utterance protocol on a sink pad, and turns events and buffers into three calls. */
#pragma once

#include "gst/engine/utterance.h"

typedef struct {
    /* An utterance begins, in the tracker's `current`. `first` is its first buffer, or NULL if it
     * has none. Where it is `whole`, that buffer is all of it. */
    GstFlowReturn (*open)(gpointer element, GstBuffer *first, gboolean whole);
    /* Takes the next buffer, of one or more whole units. It may be NULL when the utterance `ends`.
     */
    GstFlowReturn (*data)(gpointer element, GstBuffer *buffer, gboolean ends);
    /* An utterance has no data. If it `was_open`, what came of it so far is void. */
    GstFlowReturn (*skip)(gpointer element, const SpfUtterance *utterance, gboolean was_open);
} SpfTrackerFuncs;

typedef struct {
    gpointer element;
    const SpfTrackerFuncs *funcs;

    SpfFormat format;
    SpfUtterance *current;
    gboolean in_corpus, complete, skip_faults;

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

gboolean spf_fault_is_skipped(gboolean skip_faults, const GError *error);
/* Reports a fault of one utterance, and frees it. Under on-error=skip, or for SPF_ERROR_LEFT_OUT,
 * that is a warning and sets `skipped`; otherwise it is an error. */
GstFlowReturn spf_report_fault(gpointer element, gboolean skip_faults, SpfUtterance *utterance,
                               GError *error);
