/* A tap's line, for one run of the player. It is a pipeline of its own, so that its states, its
 * caps and its errors stay out of the player's. */
#pragma once

#include "gst/elements/tapcontext.h"

typedef struct SpfTapLine SpfTapLine;

/* The pipeline for a description. It serves one run after another. */
GstElement *spf_tap_line_parse(const char *description, GError **error);

/* `tap` posts the messages, and is not kept alive. */
SpfTapLine *spf_tap_line_new(GstElement *tap, GstElement *pipeline, GstClock *clock);
void spf_tap_line_free(SpfTapLine *line);

/* For one thread, which the line may block for ever. Takes a buffer or a serialized event. After
 * EOS it returns when every sink has finished, but for those that show pictures by the clock. */
void spf_tap_line_feed(SpfTapLine *line, SpfTapContext *context, GstMiniObject *data);
/* For the same thread: waits for those too. */
void spf_tap_line_finish(SpfTapLine *line);
/* Stops the pipeline, which wakes the feeding thread where the elements allow that. This too may
 * block for ever. */
void spf_tap_line_stop(SpfTapLine *line);

/* The rest is for any thread, and does not block. */

/* Whether EOS has nothing to wait for. */
gboolean spf_tap_line_only_shows(SpfTapLine *line);
/* The player stops, so the application will not empty an appsink any more. */
void spf_tap_line_expect_stop(SpfTapLine *line);
/* What the player's sinks add to their times. */
void spf_tap_line_set_latency(SpfTapLine *line, GstClockTime latency);

/* Why the output is incomplete. The first reason is kept, and goes to the line before EOS. */
void spf_tap_line_note_loss(SpfTapLine *line, const char *reason);
/* That reason, or NULL. */
const char *spf_tap_line_loss(SpfTapLine *line);
