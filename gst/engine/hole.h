/* Time that the audio of an utterance lacks. */
#pragma once

#include "gst/engine/options.h"

#include <gst/gst.h>

/* No time of a hole is greater, so that sums of a few do not wrap. It is 36 years. */
#define SPF_MAX_TIME ((GstClockTime)G_MAXINT64 / 8)
/* Times that are off by less are jitter unless they are marked, as in GStreamer's audio classes. */
#define SPF_JITTER ((GstClockTimeDiff)(40 * GST_MSECOND))

typedef struct {
    /* In the stream that it travels with, so a change of tempo scales them. */
    GstClockTime offset; /* how much of the utterance's data comes before it */
    GstClockTime duration;
    /* Where it was found: the stream time of its start, and its duration. */
    GstClockTime stream_time, lost;
    gboolean filled; /* with silence; or else the data on both sides is joined */
} SpfHole;

/* If `next` goes on where `hole` ends, adds it to that and returns TRUE. */
gboolean spf_hole_extend(SpfHole *hole, const SpfHole *next);

/* What becomes of holes. */
typedef enum {
    SPF_GAPS_CLOSE,
    SPF_GAPS_FILL,
} SpfGaps;

/* The option "gaps" of an element that takes audio, for an SpfGaps in its settings. */
extern const SpfChoices spf_gap_choices;
#define SPF_GAPS_OPTION(member)                                                                    \
    SPF_ENUM("gaps", member, SPF_GAPS_CLOSE),                                                      \
        "What to do where a stream's audio has a gap, as after packet loss",                       \
        .choices = &spf_gap_choices, .incidental = TRUE, .added_later = TRUE,                      \
        .unrecorded_default = TRUE
