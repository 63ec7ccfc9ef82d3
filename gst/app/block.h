/* The rows that a line, a stream or a reader gives. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/engine/utterance.h"

struct SpeechfeatBlock {
    GstBuffer *buffer;
    GstMapInfo map;
    int dim;
    double frame_rate;
    GstClockTime time;
    GPtrArray *warnings; /* or NULL */
};

/* Takes the buffer as it is. */
SpeechfeatBlock *spf_block_wrap(GstBuffer *buffer, const SpfFormat *format, GError **error);
/* Takes the output of a line, which may be NULL, from its unit `first` on. It gets its times and
 * its meta, and is copied if it is still the caller's memory. */
SpeechfeatBlock *spf_block_new(GstBuffer *output, const SpfFormat *format,
                               const SpfUtterance *utterance, gint64 first, gboolean ends,
                               GError **error);
