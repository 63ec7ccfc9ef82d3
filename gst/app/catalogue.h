/* A catalogue as speechfeat.h offers it is the engine's corpus. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/engine/corpus.h"

#define spf_corpus_of(catalogue) ((SpfCorpus *)(catalogue))

/* What a corpus holds. Anything but features means audio. */
SpfMedia spf_corpus_media(SpeechfeatMedia media);
/* Those of corpussrc, or of arkreader. */
const SpfOptionSet *spf_corpus_options_for(SpfMedia media);

/* Whether the catalogue has an entry of this number. */
gboolean spf_has_entry(const SpeechfeatCatalogue *catalogue, gint64 entry);
