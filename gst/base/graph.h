/* Finds the elements around one of ours, by following links through any bins. Each result is a new
 * array of references, with every element once. */
#pragma once

#include <gst/gst.h>

/* All that lie before a pad, from the sources on. */
GPtrArray *spf_graph_upstream(GstPad *sink_pad);
/* The same, as far back as the last element of ours and without it. */
GPtrArray *spf_graph_foreign_upstream(GstPad *sink_pad);
/* All that an element is linked with in any way, and itself. */
GPtrArray *spf_graph_connected(GstElement *element);

/* The name of an element's factory, or else of its type. It is interned. */
const char *spf_element_kind(gpointer element);
/* An element's pads of one direction. */
GPtrArray *spf_graph_pads(GstElement *element, GstPadDirection direction);
/* Whether the data that reaches a pad also goes elsewhere, as behind a tee. */
gboolean spf_graph_is_branch(GstPad *sink_pad);
/* Whether an element's output meets another stream further on, as in a mixer or a muxer. */
gboolean spf_graph_is_merged(GstElement *element);

/* Whether an element has sync=true, as a sink or clocksync may. */
gboolean spf_graph_waits_for_clock(GstElement *element);
