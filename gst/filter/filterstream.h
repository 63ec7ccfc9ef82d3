/* What flows through a computing element: utterances, their times, and the events between them. */
#pragma once

#include "gst/filter/filterstate.h"

void spf_filter_stream_init(SpfFilterStream *stream, GstElement *element, GstPad *sink_pad,
                            GstPad *source_pad);
/* The line has one step. It must be placed before anything flows. */
gboolean spf_filter_stream_start(SpfFilterStream *stream, SpfLine *line, GError **error);
void spf_filter_stream_stop(SpfFilterStream *stream);

/* These take a buffer, a serialized event and FLUSH_STOP, as the functions of a pad do. */
GstFlowReturn spf_filter_stream_buffer(SpfFilterStream *stream, GstBuffer *buffer);
gboolean spf_filter_stream_event(SpfFilterStream *stream, GstEvent *event);
gboolean spf_filter_stream_flush(SpfFilterStream *stream, GstEvent *event);
/* Waits for the workers, as a serialized query must. */
void spf_filter_stream_drain(SpfFilterStream *stream);
/* The line, for a source that asks between two utterances. If it has a window, it holds until the
 * source asks again. */
SpfLine *spf_filter_stream_lend_line(SpfFilterStream *stream);

/* From any thread. The line is NULL once it has stopped. */
SpfLine *spf_filter_stream_ref_line(SpfFilterStream *stream);
SpfTiming spf_filter_stream_timing(SpfFilterStream *stream);
