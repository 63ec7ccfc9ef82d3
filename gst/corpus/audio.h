/* A recording that can be read at any position: PCM WAV directly, the rest through libsndfile. */
#pragma once

#include "gst/system/command.h"

typedef enum {
    SPF_AUDIO_S16,
    SPF_AUDIO_S24,
    SPF_AUDIO_S32,
    SPF_AUDIO_F32,
} SpfAudioFormat;

typedef struct SpfDecoder SpfDecoder;

typedef struct {
    SpfAudioFormat format;
    int channels, rate;
    gint64 frames;
    /* It took a command or a whole decoding pass to open, so it is worth keeping. */
    gboolean costly;

    int fd;
    gint64 offset;       /* of the interleaved samples in fd, unless there is a decoder */
    SpfDecoder *decoder; /* or NULL */
} SpfAudio;

/* Decodes what libsndfile cannot into a temporary file, and fills in `audio`. */
typedef gboolean (*SpfAudioFallback)(int fd, const SpfCancel *cancel, SpfAudio *audio,
                                     GError **error);

/* Opens a wav.scp location: a path, path:offset or "command |". `fallback` may be NULL. */
SpfAudio *spf_audio_open(const char *location, const SpfAccess *access, SpfAudioFallback fallback,
                         GError **error);
void spf_audio_free(SpfAudio *audio);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfAudio, spf_audio_free)

/* Whether spf_audio_open() would need allow-commands. */
gboolean spf_audio_needs_shell(const char *location);

int spf_audio_sample_size(const SpfAudio *audio);
gboolean spf_audio_read(SpfAudio *audio, gint64 first, gint64 count, void *frames, GError **error);
