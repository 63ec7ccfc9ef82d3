/* Lets language bindings write to a buffer's meta. They only ever get a copy of its structure, and
 * cannot pass a buffer to a plain C function, but they can emit a signal of any object:
 *
 *   GstBuffer *mark(SpeechfeatMarker *marker, GstBuffer *buffer, GstStructure *fields)
 *
 * The result shares the buffer's memory, and its meta has those fields. */
#pragma once

#include <gst/gst.h>

G_DECLARE_FINAL_TYPE(SpeechfeatMarker, spf_marker, SPF, MARKER, GObject)
