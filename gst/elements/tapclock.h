/* The clock of a tap's line. It shows the player's running time, and stands while that is paused.
 * At a flush, where the running time starts again, it leaps over all audio that has passed. So the
 * line follows the player without ever being paused or flushed, and loses nothing that it holds. */
#pragma once

#include <gst/gst.h>

G_DECLARE_FINAL_TYPE(SpfTapClock, spf_tap_clock, SPF, TAP_CLOCK, GstClock)

/* `tap` is the element in the player. It is not kept alive. */
SpfTapClock *spf_tap_clock_new(GstElement *tap);
void spf_tap_clock_set_playing(SpfTapClock *clock, gboolean playing);
/* Audio up to this running time has passed. What lies more than `lead` before it is due. */
void spf_tap_clock_note_audio(SpfTapClock *clock, GstClockTime end, GstClockTime lead);
/* How long it takes to play what has passed. */
GstClockTime spf_tap_clock_audio_left(SpfTapClock *clock);
/* Until the next flush, everything is due. */
void spf_tap_clock_hurry(SpfTapClock *clock);
/* Before a flush is passed on. Returns the clock's time for the new running time 0. */
GstClockTime spf_tap_clock_flush(SpfTapClock *clock);
