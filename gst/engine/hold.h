/* A queue of buffers and events that moves the data of buffers to a temporary file once it holds
 * too much. Each item has a tag of the caller's. */
#pragma once

#include "gst/system/error.h"

#include <gst/gst.h>

typedef struct SpfHold SpfHold;

SpfHold *spf_hold_new(gint64 max_memory, GDestroyNotify free_tag);
void spf_hold_free(SpfHold *hold);

/* Takes the item and the tag, even on error. */
gboolean spf_hold_push(SpfHold *hold, GstMiniObject *item, gpointer tag, GError **error);
/* FALSE if it is empty. Otherwise gives the oldest item's tag and, for a buffer, its size. */
gboolean spf_hold_peek(SpfHold *hold, gpointer *tag, gsize *size);
/* Gives up the oldest item, and frees its tag. NULL on error. */
GstMiniObject *spf_hold_pop(SpfHold *hold, GError **error);
