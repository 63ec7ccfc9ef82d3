/* Making what a killed live capture left behind readable again. A writer appends rows and then
 * accounts for them, so only the end of a file can be torn. */
#pragma once

#include "gst/system/error.h"

/* Cuts an archive, or each .npy file of a folder, back to its last whole row. Where that would cost
 * more than a torn write explains, the file is left alone and `intact` is set to FALSE. */
gboolean spf_mend_capture(const char *path, gboolean *intact, GError **error);
