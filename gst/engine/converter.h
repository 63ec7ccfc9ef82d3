/* Brings audio in any of GStreamer's raw formats and layouts into one that the kernels read. */
#pragma once

#include "gst/engine/dataformat.h"

#include <gst/audio/audio.h>

/* All that it takes, for a pad template. */
#define SPF_CONVERTIBLE_CAPS                                                                       \
    "audio/x-raw, format = (string) " GST_AUDIO_FORMATS_ALL                                        \
    ", layout = (string) { interleaved, non-interleaved }, " SPF_AUDIO_RANGES

typedef struct SpfConverter SpfConverter;

/* Sets `output`, which loses nothing that a float could hold. NULL if the caps are not raw audio.
 */
SpfConverter *spf_converter_new(const GstCaps *caps, SpfFormat *output);
void spf_converter_free(SpfConverter *converter);

/* Takes a buffer of any size, and returns one with its times, flags and metas. NULL on error. */
GstBuffer *spf_converter_process(SpfConverter *converter, GstBuffer *buffer, GError **error);
/* Forgets the beginning of a sample frame that the last buffer ended with. */
void spf_converter_reset(SpfConverter *converter);
