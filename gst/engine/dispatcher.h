/* Has the workers compute whole utterances, a few to a job, and gives every piece back in the order
 * it came. Everything but the computing happens on the caller's thread. */
#pragma once

#include "gst/engine/piece.h"

typedef struct SpfDispatcher SpfDispatcher;

/* The back ends tell how much work makes a job. Pieces come back with their passes. */
SpfDispatcher *spf_dispatcher_new(const SpfBackends *backends, int threads, SpfOutlet outlet);
/* Drops what has not left. */
void spf_dispatcher_free(SpfDispatcher *dispatcher);

/* Takes the piece's contents. Results only leave during these calls, so a piece with a pass must be
 * followed by more, or by a drain. */
gboolean spf_dispatcher_add(SpfDispatcher *dispatcher, SpfPiece *piece, GError **error);
/* Waits until everything has left. */
gboolean spf_dispatcher_drain(SpfDispatcher *dispatcher, GError **error);

/* The jobs that run at once. */
int spf_dispatcher_threads(const SpfDispatcher *dispatcher);
