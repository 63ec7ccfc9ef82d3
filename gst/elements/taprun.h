/* The player's side of a tap, from PAUSED to READY: what is copied or dropped, and when the line is
 * ended and waited for. */
#pragma once

#include "gst/engine/settings.h"

#include <gst/gst.h>

typedef enum {
    SPF_TAP_AUTO,
    SPF_TAP_DROP,
    SPF_TAP_WAIT,
} SpfTapOverflow;

typedef struct {
    SpfSettings head;
    const char *line;
    SpfTapOverflow overflow;
    double max_backlog, timeout; /* seconds */
} SpfTapSettings;

/* It is counted, because events also come on other threads. */
typedef struct SpfTapRun SpfTapRun;

/* Takes the settings. `pipeline` is from spf_tap_line_parse(). */
SpfTapRun *spf_tap_run_new(GstPad *sink_pad, SpfTapSettings *settings, GstElement *pipeline);
SpfTapRun *spf_tap_run_ref(SpfTapRun *run);
void spf_tap_run_unref(SpfTapRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfTapRun, spf_tap_run_unref)

/* To be shown what the tap is about to pass on, and the state that it is about to enter. */
void spf_tap_run_buffer(SpfTapRun *run, GstBuffer *buffer);
void spf_tap_run_event(SpfTapRun *run, GstEvent *event);
void spf_tap_run_set_state(SpfTapRun *run, GstState state);

/* Once nothing streams. FALSE if the line does not stop, so that its pipeline is still in use. */
gboolean spf_tap_run_stop(SpfTapRun *run);
/* Why the line's output is incomplete, or NULL. */
const char *spf_tap_run_loss(SpfTapRun *run);
