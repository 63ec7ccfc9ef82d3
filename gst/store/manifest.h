/* The account of a run: its totals, and manifest=FILE. docs/storing.md has the format. */
#pragma once

#include "gst/store/journal.h"
#include "gst/store/provenance.h"
#include "gst/system/output.h"

typedef struct SpfManifest SpfManifest;

/* `elements` ends with the writer. */
SpfManifest *spf_manifest_new(SpfProvenance *elements);
void spf_manifest_free(SpfManifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfManifest, spf_manifest_free)

void spf_manifest_add(SpfManifest *manifest, const SpfRecord *record);
/* The skipped and truncated keys come from the journal. */
gboolean spf_manifest_write(SpfManifest *manifest, SpfJournal *journal, SpfOutput *output,
                            GError **error);
/* Writes the holes in the journal of a killed capture to a file, if there are any. */
gboolean spf_manifest_salvage_holes(SpfJournal *journal, const char *path, GError **error);
/* "wrote 10 utterances (34.4 s of audio), skipped 0, on cpu (avx2)" */
char *spf_manifest_summary(const SpfManifest *manifest);
