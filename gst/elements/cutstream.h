/* What flows through endpointer: its inputs, the utterances that are cut from them, and events. */
#pragma once

#include "gst/elements/cutstate.h"

void spf_cut_stream_init(SpfCutStream *stream, GstElement *element, GstPad *sink_pad,
                         GstPad *source_pad);
/* Takes the settings. */
void spf_cut_stream_start(SpfCutStream *stream, SpfEndpointerSettings *settings);
void spf_cut_stream_stop(SpfCutStream *stream);

/* These take a buffer and a serialized event, as the functions of a pad do. */
GstFlowReturn spf_cut_stream_buffer(SpfCutStream *stream, GstBuffer *buffer);
gboolean spf_cut_stream_event(SpfCutStream *stream, GstEvent *event);
