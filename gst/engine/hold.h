/* A queue of pieces that keeps to a limit of memory: beyond it, pieces wait in a temporary file.
 * Each piece has a tag, which stays the caller's. After an error it can only be freed. */
#pragma once

#include "gst/engine/piece.h"

typedef struct SpfHold SpfHold;

/* Without `markers`, every marker stays in memory. */
SpfHold *spf_hold_new(gint64 max_memory, const SpfMarkerPacking *markers);
void spf_hold_free(SpfHold *hold);

/* Takes the piece's buffer and marker, even on error. The pass is not kept. */
gboolean spf_hold_push(SpfHold *hold, SpfPiece *piece, gpointer tag, GError **error);
/* FALSE if it is empty. Otherwise gives the oldest piece's tag and the size of its data. */
gboolean spf_hold_peek(SpfHold *hold, gpointer *tag, gsize *size);
/* Gives up the oldest piece, which must be cleared even on error. */
gboolean spf_hold_pop(SpfHold *hold, SpfPiece *piece, GError **error);
