/* Chores with pads that several kinds of element have. */
#pragma once

#include <gst/gst.h>

/* The template is named "src" or "sink". */
void spf_add_pad_template(gpointer element_class, GstPadDirection direction, const char *caps);
GstPad *spf_add_pad(GstElement *element, const char *name, GstPadEventFunction event,
                    GstPadQueryFunction query);

gboolean spf_upstream_is_live(GstPad *sink_pad);
/* Whether the input has a duration and is not live, as with a file. */
gboolean spf_upstream_is_recording(GstPad *sink_pad);
/* Answers a latency query with that of upstream, and the element's own. */
gboolean spf_answer_latency(GstPad *sink_pad, GstQuery *query, GstClockTime own);

/* A reference to the outermost bin that holds an element, or to itself. */
GstElement *spf_top_of(gpointer element);
/* Whether that has reached a state, and is not on its way to another. */
gboolean spf_top_rests_in(gpointer element, GstState state);

/* The element that only passes data on, and so counts as another project's to those around it. */
#define SPF_TAP_NAME "feattap"
/* Marks a pipeline as the line of a tap; and whether an element is in such a one. */
void spf_mark_tapped(GstElement *pipeline);
gboolean spf_is_tapped(gpointer element);
