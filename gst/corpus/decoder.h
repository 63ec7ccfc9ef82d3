/* Audio that is not plain PCM WAV or ordinary FLAC, through the module in libav/. */
#pragma once

#include "gst/corpus/samples.h"

/* Fills in the shape of audio->source, and notes any damage. Unless it is PCM, or only its length
 * is wanted, it is also decoded, into memory or, if it is long, into a temporary file. */
gboolean spf_decoder_open(SpfAudio *audio, const SpfAudioOptions *options, GError **error);
/* For SPF_AUDIO_LIBRARY_PCM. */
gboolean spf_decoder_read(const SpfAudio *audio, gint64 first, gint64 count, void *frames,
                          GError **error);
/* Fails unless these first bytes of a file may begin audio. */
gboolean spf_decoder_recognise(const SpfExtent *beginning, GError **error);
