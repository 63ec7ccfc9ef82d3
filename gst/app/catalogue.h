/* A catalogue as speechfeat.h offers it is the engine's corpus. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/engine/corpus.h"

#define spf_corpus_of(catalogue) ((SpfCorpus *)(catalogue))

/* Whether the catalogue has an entry of this number. */
gboolean spf_has_entry(const SpeechfeatCatalogue *catalogue, gint64 entry);
