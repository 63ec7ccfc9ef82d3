/* GStreamer's streaming threads come from a pool of GLib's, which in a forked child still counts on
 * the parent's idle threads, and hands them work that is never done. */
#pragma once

#include "gst/system/error.h"

#include <gst/gst.h>

/* For the sync handler of a pipeline of our own: gives each of its tasks a new thread instead. */
void spf_use_own_thread(GstMessage *message);

/* For what runs in any other pipeline: fails in a child that was forked after such a one ran. */
gboolean spf_check_process(GError **error);
