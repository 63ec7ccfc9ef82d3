/* What the elements say on the bus. The library itself prints nothing. */
#pragma once

#include "gst/system/error.h"
#include "kernels/kernel.h"

#include <gst/gst.h>

/* Posts the error, frees it and returns GST_FLOW_ERROR. */
GstFlowReturn spf_post_error(gpointer element, GError *error);
GstFlowReturn spf_post_failure(gpointer element, SpfErrorCode code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void spf_post_warning(gpointer element, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A progress message, which gst-launch-1.0 shows without any flag. */
void spf_post_progress(gpointer element, const char *code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* "41.2 s", "12.5 min" or "960.10 h". */
char *spf_format_duration(double seconds);

/* Turns a kernel's error into a GError, and gives FALSE. */
#define spf_throw_kernel(error, code, cause) spf_throw(error, code, "%s", (cause)->message)

/* For any element, before it passes on EOS. GstBin notes a state after announcing it,
 * so when decodebin's thread announces PAUSED and the application is quick to go on, "not playing"
 * is noted last and EOS is never passed on. Announcing PLAYING once more puts that right. */
void spf_confirm_playing(gpointer element);

/* Notices an error from any element of a pipeline. A sink needs that, because it gets EOS after a
 * failure upstream just as after success. */
typedef struct SpfErrorWatch SpfErrorWatch;
SpfErrorWatch *spf_error_watch_new(gpointer element);
gboolean spf_error_watch_fired(SpfErrorWatch *watch);
void spf_error_watch_free(SpfErrorWatch *watch);

/* Whether this process is gst-launch-1.0. */
gboolean spf_in_launcher(void);
