/* Every workaround for gst-launch-1.0. In any other program these do nothing. */
#pragma once

#include "gst/engine/settings.h"

#include <gst/gst.h>

/* Makes sure that the launcher acts on an error message. */
void spf_launcher_note_error(GstMessage *error);

/* Fails if an output is standard output, and the launcher would print its own lines into it. */
gboolean spf_launcher_check_outputs(const SpfSettings *settings, GError **error);
