/* The state of what flows through endpointer. cutstream.c takes the buffers and the events, and
 * cutinput.c cuts each input and sends its utterances. */
#pragma once

#include "gst/base/tracker.h"
#include "gst/engine/backlog.h"
#include "gst/engine/corpus.h"
#include "gst/engine/cutter.h"
#include "gst/engine/timeline.h"
#include "gst/store/inputlists.h"

typedef struct {
    SpfSettings head;
    SpfEndpointOptions endpoint;
    char *key;
    int channel;
    SpfGaps gaps; /* the cutter fills, so that the tracker makes no silence between utterances */
    gboolean downmix, post_messages;
} SpfEndpointerSettings;

typedef struct {
    GstElement *element;
    GstPad *sink_pad, *source_pad;

    /*< private >*/
    SpfEndpointerSettings *settings; /* from start to stop */
    SpfTracker tracker;
    SpfTimeline timeline;
    guint32 segment_seqnum;
    GstFlowReturn flow;   /* once it is not OK, everything is dropped until a flush */
    GstFlowReturn pushed; /* the result of the last push */
    gboolean has_begun, has_caps, has_eos, may_preroll, told_damage;
    SpfCorpus *corpus;  /* of the source, if it is ours */
    SpfKeyed *segments; /* of that */
    gint64 number;      /* of the last key */
    gint64 surplus;     /* in a corpus, the utterances that have gone out less those that came in */

    /* The open input. */
    SpfCutter *cutter;   /* NULL if it is being dropped */
    SpfExcerpt *whole;   /* where it begins in its recording */
    char *name;          /* that its utterances' keys begin with */
    GstClockTime origin; /* the time of its first sample */
    double unsent_from;  /* the seconds at which the speech that is still held begins */
    gboolean is_live, is_capture, is_speaking, has_speech;
    /* In a corpus, its utterances wait until it is known to be whole. */
    GQueue waiting;
    SpfBacklog *backlog; /* their samples */
} SpfCutStream;
