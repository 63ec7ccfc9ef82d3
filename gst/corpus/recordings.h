/* Keeps recordings that are costly to open until their last segment has been read, so that each is
 * decoded once. They share one temporary file, however many there are. Safe across threads. */
#pragma once

#include "gst/corpus/audio.h"

typedef struct SpfRecordings SpfRecordings;

SpfRecordings *spf_recordings_new(guint count, const SpfAudioOptions *options);
void spf_recordings_free(SpfRecordings *recordings);

/* Announces one more use of a recording, to be ended by spf_recordings_release(). */
void spf_recordings_expect(SpfRecordings *recordings, guint number);
SpfAudio *spf_recordings_open(SpfRecordings *recordings, guint number, const SpfBlob *blob,
                              GError **error);
void spf_recordings_release(SpfRecordings *recordings, guint number);
