/* A recording that can be read at any position. */
#pragma once

#include "kernels/pcm.h"

#include <glib.h>

typedef struct SpfDecoder SpfDecoder;

typedef struct {
    SpfSampleFormat format;
    int channels, rate;
    gint64 frames;
    /* It took a command or a whole decoding pass to open, so it is worth keeping. */
    gboolean costly;

    int fd;
    gint64 offset;       /* of the interleaved samples in fd, unless there is a decoder */
    SpfDecoder *decoder; /* or NULL */
} SpfAudio;

static inline int spf_audio_sample_size(const SpfAudio *audio)
{
    return spf_sample_size(audio->format);
}
