/* Takes utterances to a ledger's storage. One that comes whole waits in a queue, for its turn or
 * for a worker to encode it. One that comes in pieces is written as it comes if the storage can do
 * that, and else waits in a backlog. */
#pragma once

#include "gst/engine/utterance.h"
#include "gst/store/ledger.h"

typedef struct SpfStorer SpfStorer;

typedef struct {
    gboolean skip_faults;
    /* Takes a fault that is skipped, and sets the utterance's reason. */
    void (*report)(gpointer owner, SpfUtterance *utterance, GError *fault);
    gpointer owner;
    /* Those of the admitted utterance, which the owner keeps. A corpus has none. */
    const SpfHoles *holes;
} SpfStorerOptions;

/* The ledger must have begun, and must outlive it. */
SpfStorer *spf_storer_new(SpfLedger *ledger, SpfStorerOptions options);
void spf_storer_free(SpfStorer *storer);

/* Comes first for each utterance. One without a key is called `name`, with a number if need be. */
gboolean spf_storer_admit(SpfStorer *storer, const SpfUtterance *utterance, const char *name,
                          GError **error);
/* Then, if it comes in more than one buffer. */
gboolean spf_storer_expect_pieces(SpfStorer *storer, const SpfFormat *format, GError **error);
/* `buffer` may be NULL when the utterance `ends`. */
gboolean spf_storer_add(SpfStorer *storer, const SpfUtterance *utterance, const SpfFormat *format,
                        GstBuffer *buffer, gboolean ends, GError **error);
/* To be told when the holes have changed. */
gboolean spf_storer_note_holes(SpfStorer *storer, GError **error);
/* Lists the admitted utterance with its reason, in place of any rows that it had. */
gboolean spf_storer_skip(SpfStorer *storer, const SpfUtterance *utterance, GError **error);
/* Forgets the admitted utterance, if it has not ended. */
gboolean spf_storer_drop(SpfStorer *storer, GError **error);
/* Writes all that waits in the queue. */
gboolean spf_storer_drain(SpfStorer *storer, GError **error);
