/* Any kind of corpus as the lists that a writer repeats in a data directory or a cut manifest. */
#pragma once

#include "gst/engine/corpus.h"
#include "gst/store/excerpt.h"
#include "gst/store/inputlists.h"

/* `corpus` is NULL for a stream. `line` leads from it to the writer. */
SpfInputLists *spf_corpus_lists(const SpfCorpus *corpus, const SpfProvenance *line, GError **error);

/* The lines of Kaldi's segments file for a corpus, which may be NULL. NULL only on error. */
SpfKeyed *spf_corpus_segments(const SpfCorpus *corpus, GError **error);
/* One of those, from the sample at which its audio begins; or NULL if the key has none. */
SpfExcerpt *spf_corpus_excerpt(const SpfCorpus *corpus, SpfKeyed *segments, const char *key,
                               int rate);
