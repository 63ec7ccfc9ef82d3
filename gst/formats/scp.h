/* Kaldi's scp files, of "key location" lines. */
#pragma once

#include "gst/formats/lines.h"

/* Reads the next line. At the end it succeeds, and sets `key` to NULL. */
gboolean spf_scp_next(SpfLines *lines, const char **key, const char **location, GError **error);
