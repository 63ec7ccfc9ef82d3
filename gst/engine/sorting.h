/* Puts a schedule in the order that its corpus's settings ask for. */
#pragma once

#include "gst/engine/corpus.h"

/* Is called after each header that had to be read. */
typedef void (*SpfSortProgressFunc)(gpointer data, guint done, guint total);

/* `ranks` is set to what it was sorted by, for each entry, or to NULL. FALSE if it was cancelled.
 */
gboolean spf_corpus_sort(SpfCorpus *corpus, GArray *schedule, SpfCancel *cancel,
                         SpfSortProgressFunc progress, gpointer data, double **ranks);
