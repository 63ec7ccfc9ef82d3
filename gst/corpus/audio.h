/* Opens and reads a recording: PCM WAV directly, the rest through libsndfile. */
#pragma once

#include "gst/corpus/samples.h"
#include "gst/corpus/stash.h"
#include "gst/formats/blob.h"

/* Decodes what libsndfile cannot into a temporary file, and fills in `audio`. */
typedef gboolean (*SpfAudioFallback)(int fd, const SpfCancel *cancel, SpfAudio *audio,
                                     GError **error);
extern SpfAudioFallback spf_audio_fallback;

typedef struct {
    SpfAccess access;
    gboolean allow_truncated; /* of a damaged recording, what is there is kept */
    gboolean length_only;     /* no samples will be read */
    SpfStash *stash;          /* may be NULL */
} SpfAudioOptions;

SpfAudio *spf_audio_open(const SpfBlob *blob, const SpfAudioOptions *options, GError **error);
void spf_audio_free(SpfAudio *audio);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfAudio, spf_audio_free)

/* Whether spf_audio_open() would need allow-commands. */
gboolean spf_audio_needs_shell(const SpfBlob *blob);

gboolean spf_audio_read(SpfAudio *audio, gint64 first, gint64 count, void *frames, GError **error);
