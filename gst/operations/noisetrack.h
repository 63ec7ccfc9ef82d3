/* The noise for one utterance: parts of some clips of a bank, at one level, added up. */
#pragma once

#include "gst/engine/bank.h"

/* A longer utterance hears its track again, so that memory does not grow with it. */
#define SPF_MAX_TRACK_SAMPLES (1 << 22)
#define SPF_MAX_TRACK_CLIPS 64

typedef struct {
    SpfBank *bank;
    int rate, count;
    guint clips[SPF_MAX_TRACK_CLIPS];
    double places[SPF_MAX_TRACK_CLIPS]; /* from 0 to 1, among those at which a clip can start */

    /* Set by spf_noise_track_read(). */
    GBytes *samples; /* NULL if there are none */
    SpfSampleFormat format;
    double power; /* over the utterance; 0 if all is silent */
    gint64 starts[SPF_MAX_TRACK_CLIPS];
    const char *silent;   /* the key of a clip that is silent in the part used, or NULL */
    const char *wasteful; /* the same for one that was wasteful to read */
} SpfNoiseTrack;

/* Draws the clips, without reading any. They differ from each other while the bank has enough. */
void spf_noise_track_draw(SpfNoiseTrack *track, SpfBank *bank, int rate, int count, guint64 seed);
/* For an utterance of `length` samples, which is not 0. */
gboolean spf_noise_track_read(SpfNoiseTrack *track, gint64 length, GError **error);
void spf_noise_track_clear(SpfNoiseTrack *track);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfNoiseTrack, spf_noise_track_clear)
