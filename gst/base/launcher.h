/* Every workaround for gst-launch-1.0. In any other program these do nothing. */
#pragma once

#include "gst/engine/settings.h"

#include <gst/gst.h>

/* Turns on sync-message emission, so that errors of any element are seen here and by witnesses. */
void spf_launcher_watch(gpointer element);
/* Makes sure that the launcher acts on an error message. */
void spf_launcher_note_error(GstMessage *error);

/* The launcher exits with 0 after Ctrl-C, which would pass for a complete output. So this error is
 * posted by spf_launcher_conclude(), once all threads have stopped, unless there has been another.
 * FALSE in any other program. */
gboolean spf_launcher_fail_at_end(gpointer element, const GError *error);
void spf_launcher_conclude(void);

/* For any element, before it passes on EOS. GstBin notes a state after announcing it, so when
 * decodebin's thread announces PAUSED and the launcher is quick to go on, "not playing" is noted
 * last and EOS is never passed on. Announcing PLAYING once more puts that right. */
void spf_launcher_confirm_playing(gpointer element);

/* Fails if an output is standard output, and the launcher would print its own lines into it. */
gboolean spf_launcher_check_outputs(const SpfSettings *settings, GError **error);
