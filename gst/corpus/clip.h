/* The audio of one utterance: a whole recording, or a segment and channel of one. */
#pragma once

#include "gst/corpus/catalogue.h"
#include "gst/corpus/recordings.h"

typedef struct {
    SpfSampleFormat format;
    int channels, rate;
    gint64 frames;
    const char *damage; /* why a part of it is missing, where that is allowed; or NULL */
    gboolean costly;    /* as in SpfAudio */

    /*< private >*/
    SpfAudio *audio;
    const char *name;
    gint64 first;
    int channel; /* or -1 for all */
    SpfRecordings *recordings;
    guint recording;
} SpfClip;

/* How clips are opened. */
typedef struct {
    SpfAudioOptions audio;
    double max_overshoot; /* seconds by which a segment may end after its recording */
    /* May be NULL. Each segment ends one expected use, when it fails or when its clip is freed. */
    SpfRecordings *recordings;
} SpfClipOptions;

/* The blob must outlive the clip. `segment` may be NULL. */
SpfClip *spf_clip_open(const SpfBlob *blob, const SpfSegment *segment,
                       const SpfClipOptions *options, GError **error);
void spf_clip_free(SpfClip *clip);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfClip, spf_clip_free)

/* Leaves only a range of its frames. */
void spf_clip_narrow(SpfClip *clip, gint64 first, gint64 count);

/* The room that spf_clip_read() needs for each frame: that of all the recording's channels. */
gsize spf_clip_room_per_frame(const SpfClip *clip);
gboolean spf_clip_read(SpfClip *clip, gint64 first, gint64 count, void *frames, GError **error);
