/* Follows the utterance protocol on a sink pad, and turns events and buffers into a few calls. It
 * also finds out whether anything was lost on the way. */
#pragma once

#include "gst/base/trackerholes.h"

/* From now on, looks out for failures upstream. */
void spf_tracker_watch(SpfTracker *tracker);
/* At EOS: brings `lack` and `upstream_failed` up to date, if it has been watching. */
void spf_tracker_judge(SpfTracker *tracker);

/* Takes EOS and pushes it, after saying if it is not the true end. `flow` is the owner's.
 * `is_unlinked` says that its last push has found no peer, which upstream may not know. */
gboolean spf_tracker_pass_eos(const SpfTracker *tracker, GstPad *source_pad, GstEvent *eos,
                              GstFlowReturn flow, gboolean is_unlinked);

/* After a flush: forgets the open utterance and what was lacking, without any call. */
void spf_tracker_flush(SpfTracker *tracker);
/* Forgets the format and the corpus too. */
void spf_tracker_reset(SpfTracker *tracker);

/* To be shown every serialized event, before the element acts on it. */
GstFlowReturn spf_tracker_event(SpfTracker *tracker, GstEvent *event);
/* Whether an event has said all that it has to say through the tracker. It is not passed on, since
 * the owner sends its own for the output. */
gboolean spf_tracker_consumes(GstEvent *event);
GstFlowReturn spf_tracker_buffer(SpfTracker *tracker, GstBuffer *buffer);
GstFlowReturn spf_tracker_close(SpfTracker *tracker);
