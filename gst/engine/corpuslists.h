/* Any kind of corpus as the lists that a writer repeats in a data directory or a cut manifest. */
#pragma once

#include "gst/engine/corpus.h"
#include "gst/store/inputlists.h"

/* `corpus` is NULL for a stream. `line` leads from it to the writer. */
SpfInputLists *spf_corpus_lists(const SpfCorpus *corpus, const SpfProvenance *line, GError **error);
