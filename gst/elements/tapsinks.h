/* What a tap does with the sinks of its line. */
#pragma once

#include <gst/gst.h>

/* References to the GstBaseSinks of a bin, at any depth. */
GPtrArray *spf_tap_sinks_all(GstElement *pipeline);
/* References to those that EOS waits for: all but those that show pictures by the clock. */
GPtrArray *spf_tap_sinks_awaited(GstElement *pipeline);
/* Then no sink waits for another, whose branch may gather, or fail. */
void spf_tap_sinks_disable_preroll(GstElement *pipeline);
/* Turns off wait-on-eos of the appsinks, and adds references to those that had it. */
void spf_tap_sinks_give_up_waiting(GstElement *pipeline, GPtrArray *changed);
/* Waits until what has been pushed on a pad has gone through the queues to the sinks. */
void spf_tap_sinks_drain(GstElement *pipeline, GstPad *pad);
