/* A queue of pieces that moves their data to a temporary file once it holds too much. Each piece
 * has a tag of the caller's. */
#pragma once

#include "gst/engine/piece.h"

typedef struct SpfHold SpfHold;

SpfHold *spf_hold_new(gint64 max_memory, GDestroyNotify free_tag);
void spf_hold_free(SpfHold *hold);

/* Takes the tag and the piece's buffer and marker, even on error. The pass is not kept. */
gboolean spf_hold_push(SpfHold *hold, SpfPiece *piece, gpointer tag, GError **error);
/* FALSE if it is empty. Otherwise gives the oldest piece's tag and the size of its data. */
gboolean spf_hold_peek(SpfHold *hold, gpointer *tag, gsize *size);
/* Gives up the oldest piece, even on error. Its tag then belongs to the caller. */
gboolean spf_hold_pop(SpfHold *hold, SpfPiece *piece, GError **error);
