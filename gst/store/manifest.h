/* The account of a run: its totals, and manifest=FILE. docs/corpora.md has the format. */
#pragma once

#include "gst/store/journal.h"
#include "gst/store/provenance.h"

typedef struct SpfManifest SpfManifest;

/* `elements` ends with the writer. */
SpfManifest *spf_manifest_new(SpfProvenance *elements);
void spf_manifest_free(SpfManifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfManifest, spf_manifest_free)

void spf_manifest_add(SpfManifest *manifest, const SpfRecord *record);
char *spf_manifest_to_json(SpfManifest *manifest);
/* "wrote 10 utterances (34.4 s of audio), skipped 0, on cpu (avx2)" */
char *spf_manifest_summary(const SpfManifest *manifest);
