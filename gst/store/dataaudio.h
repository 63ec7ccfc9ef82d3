/* The files of a data directory that tell where its audio is. A copy with another speed or tempo
 * gets a recording of its own, through SoX, and so does each channel that a segment chooses. */
#pragma once

#include "gst/store/datarows.h"

/* Each is NULL where the input has none, or none that covers all the rows. */
typedef struct {
    SpfKeyed *recordings, *segments, *durations, *channels;
    const char *unlisted; /* an utterance that the input's wav.scp or segments lack, or NULL */
} SpfDataAudio;

/* Fills a zeroed one. */
gboolean spf_data_audio_make(SpfDataAudio *audio, const SpfDataRows *rows,
                             const SpfInputLists *lists, GError **error);
void spf_data_audio_clear(SpfDataAudio *audio);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfDataAudio, spf_data_audio_clear)
