/* What a tap's line must know about some audio. Each buffer that waits has a reference, so any of
 * them can be dropped without losing an event. It is counted, and never changes. */
#pragma once

#include <gst/audio/audio.h>

typedef struct {
    GstEvent *stream_start, *caps; /* each may be NULL */
    GstSegment segment;            /* the player's; without a format if there is none yet */
    guint32 segment_seqnum;
    GstClockTime origin; /* the line's running time for the player's 0 */
    GstAudioInfo info;   /* with a rate of 0 unless the audio is raw */
    char *uri;           /* of the track, or NULL */

    gboolean live;
    GstClockTime latency;  /* upstream */
    gboolean is_real_time; /* the player is live, or an element of it follows the clock */
    gboolean is_offline;   /* it is not, and none of its sinks can have a listener */
    gboolean is_merged;    /* the audio meets another stream behind the tap */
} SpfTapContext;

/* From the sticky events of a tap's sink pad, and from the elements around it. */
SpfTapContext *spf_tap_context_new(GstPad *sink_pad, GstClockTime origin);
SpfTapContext *spf_tap_context_ref(SpfTapContext *context);
void spf_tap_context_unref(SpfTapContext *context);

/* A copy of the part of a buffer that is played, with the track's URI. NULL if no part is. */
GstBuffer *spf_tap_context_copy_audio(const SpfTapContext *context, GstBuffer *buffer);
/* How long a buffer lasts. Of encoded audio without a duration, this is a guess. */
GstClockTime spf_tap_context_duration(const SpfTapContext *context, GstBuffer *buffer);
