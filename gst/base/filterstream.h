/* What flows through a computing element: utterances, their times, and the events between them. */
#pragma once

#include "gst/base/messages.h"
#include "gst/base/tracker.h"
#include "gst/engine/backlog.h"
#include "gst/engine/byproduct.h"
#include "gst/engine/runner.h"
#include "gst/engine/timeline.h"

typedef struct {
    GstClockTime latency;
    double time_scale; /* the output plays this many times as fast as the input */
} SpfTiming;

typedef struct {
    GstElement *element;
    GstPad *sink_pad, *source_pad;
    SpfRunner *runner;  /* from start to stop */
    GstFlowReturn flow; /* once it is not OK, everything is dropped until a flush */

    /*< private >*/
    SpfTiming timing; /* under the element's lock; all else is the streaming thread's */
    SpfLine *line;
    SpfTracker tracker;
    SpfWarnings warnings;
    SpfByproduct *byproduct; /* until it is offered to the run */
    gboolean has_checked_outputs, has_whole_corpus;
    GstFlowReturn pushed; /* the result of the last push */
    gboolean may_preroll; /* a buffer or a gap has gone out, or none is needed */
    gboolean told_not_linked;
    GstCaps *output_caps;
    gboolean to_device, defers, live;

    SpfTimeline timeline;
    guint32 segment_seqnum;

    /* The open utterance. */
    SpfPiece open;         /* without a pass if it is being dropped or collected */
    SpfBacklog *collected; /* for a line with variants */
    gboolean whole;
} SpfFilterStream;

void spf_filter_stream_init(SpfFilterStream *stream, GstElement *element, GstPad *sink_pad,
                            GstPad *source_pad);
/* The line has one step. It must be placed before anything flows. */
gboolean spf_filter_stream_start(SpfFilterStream *stream, SpfLine *line, GError **error);
void spf_filter_stream_stop(SpfFilterStream *stream);

/* These take a buffer, a serialized event and FLUSH_STOP, as the functions of a pad do. */
GstFlowReturn spf_filter_stream_buffer(SpfFilterStream *stream, GstBuffer *buffer);
gboolean spf_filter_stream_event(SpfFilterStream *stream, GstEvent *event);
gboolean spf_filter_stream_flush(SpfFilterStream *stream, GstEvent *event);
/* Waits for the workers, as a serialized query must. */
void spf_filter_stream_drain(SpfFilterStream *stream);

/* From any thread. */
SpfTiming spf_filter_stream_timing(SpfFilterStream *stream);
