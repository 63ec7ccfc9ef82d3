/* Opens and reads a recording. Plain PCM WAV and ordinary FLAC are most of the time that is spent
 * on audio, so they are read here. All else goes to the library (decoder.h). */
#pragma once

#include "gst/corpus/samples.h"
#include "gst/formats/blob.h"

/* Ends the error about a damaged recording. */
#define SPF_ALLOW_TRUNCATED_HINT "; allow-truncated=true keeps what is there"

/* The blob must outlive the audio. */
SpfAudio *spf_audio_open(const SpfBlob *blob, const SpfAudioOptions *options, GError **error);
void spf_audio_free(SpfAudio *audio);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfAudio, spf_audio_free)

/* Whether spf_audio_open() would need allow-commands. */
gboolean spf_audio_needs_shell(const SpfBlob *blob);

gboolean spf_audio_read(SpfAudio *audio, gint64 first, gint64 count, void *frames, GError **error);
