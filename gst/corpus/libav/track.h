/* Reads the first audio track of a container to its end, and notices where some is missing. */
#pragma once

#include "gst/corpus/libav/input.h"

/* Adds the frames of an open input to its job. Returns FALSE if nothing more is to be added. `next`
 * is set to where another file that was joined to this one may begin, or to 0. */
gboolean spf_track_read(SpfInput *input, gint64 *next);
