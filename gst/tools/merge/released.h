/* The shards of release 0.1.0 kept no journal. Their lists and their manifest tell the same. */
#pragma once

#include "gst/store/journal.h"
#include "gst/store/manifestread.h"

/* The name of each list follows `stem`. */
gboolean spf_replay_released_shard(const char *stem, const SpfStoredManifest *manifest,
                                   SpfRecordFunc func, gpointer data, GError **error);
