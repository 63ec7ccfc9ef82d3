/* What many streams in one call need of a single one. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/engine/line.h"

/* As speechfeat_stream_new(), with an internal error. */
SpeechfeatStream *spf_app_stream_new(SpeechfeatLine *line, const SpeechfeatInput *like,
                                     gboolean live, GError **error);
const SpfFormat *spf_app_stream_input(const SpeechfeatStream *stream);
const SpfPrepared *spf_app_stream_prepared(const SpeechfeatStream *stream);
/* Takes more input, and sets `output` to the floats that it gives, or leaves it NULL. */
gboolean spf_app_stream_feed(SpeechfeatStream *stream, const void *data, gint64 count,
                             gboolean ends, GstBuffer **output, GError **error);
/* Makes a live stream that has ended as it was when it was new. */
gboolean spf_app_stream_restart(SpeechfeatStream *stream, GError **error);
