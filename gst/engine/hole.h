/* Time that the audio of an utterance lacks. */
#pragma once

#include <gst/gst.h>

/* No time of a hole is greater, so that sums of a few do not wrap. It is 36 years. */
#define SPF_MAX_TIME ((GstClockTime)G_MAXINT64 / 8)

typedef struct {
    /* In the stream that it travels with, so a change of tempo scales them. */
    GstClockTime offset;              /* how much of the utterance's data comes before it */
    GstClockTime timestamp, duration; /* on the scale of the buffers' times */
    /* Where it was found: the stream time of its start, and its duration. */
    GstClockTime stream_time, lost;
    gboolean filled; /* with silence; or else the data on both sides is joined */
} SpfHole;
