/* Names for several files at once. */
#pragma once

#include "gst/system/error.h"

/* The paths that a name stands for: itself if it exists, and else what its ranges ("{000..127}" or
 * NeMo's "_OP_0..127_CL_"), choices ("{a,b}") and wildcards give. Those need not exist. */
GPtrArray *spf_expand_pattern(const char *pattern, GError **error);
/* The files in a folder that match the first of these wildcard patterns to match any. */
GPtrArray *spf_find_in_folder(const char *folder, const char *const *patterns);
