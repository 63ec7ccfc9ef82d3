/* The part of SpfAudio that goes through libsndfile. */
#pragma once

#include "gst/corpus/samples.h"
#include "gst/formats/wav.h"
#include "gst/system/file.h"

/* Opens bytes [offset, size) of audio->fd; `wav` is their header, if they are a wave. Formats that
 * cannot seek to an exact sample, or do not state their length, are decoded at once into a
 * temporary file, and leave no decoder. */
gboolean spf_decoder_open(SpfAudio *audio, gint64 offset, gint64 size, const SpfWav *wav,
                          const SpfCancel *cancel, GError **error);
gboolean spf_decoder_read(SpfAudio *audio, gint64 first, gint64 count, void *frames,
                          GError **error);
void spf_decoder_free(SpfDecoder *decoder);
