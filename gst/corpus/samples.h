/* A recording that can be read at any position, and how one is opened. */
#pragma once

#include "gst/corpus/stash.h"
#include "gst/formats/flac.h"
#include "gst/system/bytes.h"
#include "gst/system/command.h"
#include "kernels/pcm.h"

typedef struct {
    SpfAccess access;
    gboolean allow_truncated; /* of a damaged recording, what is there is kept */
    gboolean has_segments; /* so nothing after a hole is kept, because its times would be wrong */
    gboolean length_only;  /* no samples will be read */
    SpfStash *stash;       /* may be NULL */
} SpfAudioOptions;

typedef struct {
    SpfSampleFormat format;
    int channels, rate;
    gint64 frames;
    char *damage; /* what is wrong with it, where that is allowed; or NULL */
    /* It took a command or a pass over the whole file to open, so it is worth keeping. */
    gboolean costly;

    /*< private >*/
    enum {
        SPF_AUDIO_PLAIN, /* the source is the interleaved samples */
        SPF_AUDIO_FLAC,
        SPF_AUDIO_LIBRARY_PCM,
    } kind;
    SpfExtent source;
    SpfFlac flac;
    gboolean is_bare_wave;
    const SpfCancel *cancel;
    /* What it owns of its source: -1 and NULL for nothing. */
    int fd;
    guint8 *memory;
} SpfAudio;

static inline int spf_audio_sample_size(const SpfAudio *audio)
{
    return spf_sample_size(audio->format);
}

static inline gint64 spf_audio_frame_size(const SpfAudio *audio)
{
    return (gint64)audio->channels * spf_audio_sample_size(audio);
}
