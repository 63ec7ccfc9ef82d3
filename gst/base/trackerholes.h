/* For an owner that takes holes, a tracker finds the time that a stream of audio has lost, and
 * closes it up or fills it with silence. The first of our elements does that by the timestamps and
 * gap events. Those behind it go by that one's events, so that each hole is told once. */
#pragma once

#include "gst/base/trackerstate.h"

/* Whether silence now takes the place of gap events, which then must not be passed on. */
gboolean spf_tracker_is_filling(const SpfTracker *tracker);

/* The rest is for tracker.c. */

void spf_tracker_forget_holes(SpfTracker *tracker);
/* A gap event, and the fields of an event SPF_EVENT_HOLE. */
GstFlowReturn spf_tracker_take_gap(SpfTracker *tracker, GstEvent *event);
GstFlowReturn spf_tracker_take_hole(SpfTracker *tracker, const GstStructure *fields);
/* Opens an utterance that begins with a hole to be filled, which ends at this time. */
GstFlowReturn spf_tracker_open_in_silence(SpfTracker *tracker, GstClockTime end);
/* Tells the holes that are known. One to be filled waits for the samples that an element upstream
 * still holds, unless the utterance `ends`. */
GstFlowReturn spf_tracker_mend(SpfTracker *tracker, gboolean ends);
/* `buffer` has whole units, and is next. It gets DISCONT after a closed hole, not a filled one. */
GstFlowReturn spf_tracker_mend_before(SpfTracker *tracker, GstBuffer **buffer);
