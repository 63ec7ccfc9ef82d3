/* Cuts audio at the pauses that kernels/endpoint.h finds. It holds the samples that may still be
 * needed, and knows their times. */
#pragma once

#include "gst/engine/dataformat.h"
#include "gst/engine/hole.h"
#include "gst/system/error.h"
#include "kernels/endpoint.h"

typedef struct {
    GstBuffer *buffer;       /* which the receiver takes */
    GstClockTime start, end; /* lost time between them is not in the buffer, unless it is filled */
    GArray *holes;           /* SpfHole; the receiver takes it too */
} SpfCut;

typedef struct {
    SpfEndpointOptions endpoint;
    int channel;    /* to listen to, or SPF_DOWNMIX */
    gboolean fills; /* the holes within an utterance, with silence */
    /* Each is called from within the functions below. */
    void (*speech)(gpointer owner, gboolean begins, GstClockTime time);
    void (*cut)(gpointer owner, SpfCut cut);
    gpointer owner;
} SpfCutterOptions;

typedef struct SpfCutter SpfCutter;

/* `time` is that of the first sample. */
SpfCutter *spf_cutter_new(const SpfCutterOptions *options, const SpfFormat *format,
                          GstClockTime time, GError **error);
void spf_cutter_free(SpfCutter *cutter);

/* `time` is that of its first sample. */
gboolean spf_cutter_add(SpfCutter *cutter, GstBuffer *buffer, GstClockTime time, GError **error);
/* Takes a hole, for the cut that it lies in. One that is not filled counts as a pause. */
gboolean spf_cutter_add_hole(SpfCutter *cutter, const SpfHole *hole, GError **error);
/* The time after all the samples and holes so far. */
GstClockTime spf_cutter_time(const SpfCutter *cutter);
/* Gives any open utterance. More may follow. */
gboolean spf_cutter_finish(SpfCutter *cutter, GError **error);
gboolean spf_cutter_saw_damage(const SpfCutter *cutter);
