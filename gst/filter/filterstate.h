/* The state of what flows through a computing element. filterstream.c takes the input and its
 * events, filterutterance.c computes the utterances, filterchange.c changes their settings, and
 * filteroutput.c sends the results. */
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
    SpfLine *line;    /* changed under that lock, as its settings change */
    SpfTracker tracker;
    SpfWarnings warnings;
    SpfByproduct *byproduct; /* until it is offered to the run */
    gboolean has_checked_outputs, has_whole_corpus;
    GstFlowReturn pushed; /* the result of the last push */
    gboolean may_preroll; /* a buffer or a gap has gone out, or none is needed */
    gboolean told_not_linked;
    GstCaps *output_caps;
    gboolean to_device, defers, live;
    gboolean source_has_line; /* and reads only the line's window of each utterance */

    SpfTimeline timeline;
    guint32 segment_seqnum;

    /* The open utterance. */
    SpfOpenUtterance open;             /* without a pass if it is being dropped or collected */
    SpfLine *open_line, *earlier_line; /* that its pass and its handover belong to */
    gint64 pass_input, pass_output;    /* the units that came before that pass */
    GArray *holes, *jumps; /* SpfHole and SpfJump, until their place in the output is known */
    SpfBacklog *collected; /* for a line with variants */
    gboolean whole;
} SpfFilterStream;
