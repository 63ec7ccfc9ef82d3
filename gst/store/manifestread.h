/* Reading a manifest back, as the merge of shards does. */
#pragma once

#include "gst/store/keyed.h"
#include "gst/store/provenance.h"

typedef struct {
    SpfProvenance *line; /* it has the values of settings, but not the journal's texts */
    gint64 total;
    double seconds;
    GStrv skipped;       /* key, reason, key, reason, ... */
    SpfKeyed *truncated; /* with their reasons */
} SpfStoredManifest;

/* Fills a zeroed one, which must be cleared even on error. */
gboolean spf_manifest_read(SpfStoredManifest *manifest, const char *path, GError **error);
void spf_stored_manifest_clear(SpfStoredManifest *manifest);
