/* A buffer that is computed when it is first needed.
 *
 * This is how a worker takes an utterance through several elements while it is in cache. Each but
 * the last sends such a buffer at once, and the last one's worker computes them all in turn.
 * Anything else that maps one, such as a probe, has it computed there and sees the right bytes. */
#pragma once

#include "gst/system/error.h"

#include <gst/gst.h>

/* Runs at most once, on any thread. Returns a buffer of the promised size, or NULL. */
typedef GstBuffer *(*SpfComputeFunc)(gpointer data, GError **error);

GstBuffer *spf_deferred_buffer_new(gsize size, SpfComputeFunc compute, gpointer data,
                                   GDestroyNotify free_data);

/* `buffer` may be NULL. */
gboolean spf_buffer_is_deferred(GstBuffer *buffer);
/* Replaces a deferred buffer by its result, and leaves any other alone. */
gboolean spf_buffer_compute(GstBuffer **buffer, GError **error);
