/* cuts=FILE: the output as a lhotse cut manifest. Each utterance is a cut without a recording, with
 * its features and one supervision. */
#pragma once

#include "gst/store/inputlists.h"
#include "gst/store/storage.h"

/* Fails if JSON cannot hold this name of a key, a speaker or a file. */
gboolean spf_cuts_check_name(const char *name, GError **error);

typedef struct {
    SpfJournal *journal;
    SpfStorage *storage;
    const SpfInputLists *lists;
    const SpfProvenance *line;
    gboolean gzip;
} SpfCutSource;

/* Adds texts to `warnings`. */
gboolean spf_cuts_write(const SpfCutSource *source, SpfOutput *output, GPtrArray *warnings,
                        GError **error);
