/* The bounded queue between a player and a tap's line, and the thread that empties it. The line may
 * block that thread for ever, so every wait here has an end. */
#pragma once

#include "gst/elements/tapline.h"

typedef struct SpfTapQueue SpfTapQueue;

/* Takes the line, which lives as long as the queue. `capacity` is a duration of audio, and
 * `timeout` is how long the line is waited for. It begins by holding. */
SpfTapQueue *spf_tap_queue_new(SpfTapLine *line, GstClockTime capacity, GstClockTime timeout);
void spf_tap_queue_unref(SpfTapQueue *queue);

/* What a paused player prerolls may never be heard. So what is added from now on is held back,
 * until it is released, or the queue is full or waited for. What is held already is discarded. */
void spf_tap_queue_hold(SpfTapQueue *queue);
gboolean spf_tap_queue_is_holding(SpfTapQueue *queue);
/* Returns whether the line has been given anything so far. */
gboolean spf_tap_queue_release(SpfTapQueue *queue);
/* While it is set, nothing waits. */
void spf_tap_queue_set_flushing(SpfTapQueue *queue, gboolean flushing);
/* FALSE if flushing has cut it short. */
gboolean spf_tap_queue_sleep(SpfTapQueue *queue, GstClockTime time);

typedef enum {
    SPF_TAP_ROOM,
    SPF_TAP_FULL,
    SPF_TAP_FLUSHING,
} SpfTapRoom;

/* If it `waits`, it does so for as long as the line moves. Otherwise a queue that was full has no
 * room until it is half empty, so that holes are few. */
SpfTapRoom spf_tap_queue_find_room(SpfTapQueue *queue, gboolean waits);
/* Takes a buffer or an event, whether there is room or not. */
void spf_tap_queue_add(SpfTapQueue *queue, SpfTapContext *context, GstMiniObject *data,
                       GstClockTime duration);
/* Waits until the line has dealt with everything: for `time`, and if `is_patient` for as long as it
 * moves. FALSE if the time has run out. */
gboolean spf_tap_queue_drain(SpfTapQueue *queue, GstClockTime time, gboolean is_patient);

typedef enum {
    SPF_TAP_FINISHED,  /* the line has had everything */
    SPF_TAP_CUT_OFF,   /* it was stopped before that */
    SPF_TAP_ABANDONED, /* it does not stop, and its pipeline must not be used again */
} SpfTapEnding;

/* Stops the line when the queue is empty, or after the timeout. */
SpfTapEnding spf_tap_queue_close(SpfTapQueue *queue);
