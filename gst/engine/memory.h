/* Buffers in recycled host memory, and in a device's memory. */
#pragma once

#include "gst/system/bytes.h"
#include "kernels/kernel.h"

#include <gst/gst.h>

/* An utterance of more bytes is not held whole, but is read and computed in pieces. They are
 * small, because deltas and splice make them some thirty times as large. */
#define SPF_MAX_WHOLE_BYTES (16 << 20)
#define SPF_PIECE_BYTES (1 << 20)
/* The most of one utterance that a stage keeps in memory while it waits for the rest. */
#define SPF_MAX_BACKLOG_BYTES (32 << 20)

/* Large blocks are recycled, because fresh pages cost more than the arithmetic that fills them. */
GstBuffer *spf_buffer_new(gsize size, gpointer *data, GError **error);
/* Not recycled, and no larger than asked for. Both return NULL if there is no such memory. */
GstBuffer *spf_buffer_new_exact(gsize size, gpointer *data, GError **error);
gboolean spf_buffer_map(GstBuffer *buffer, GstMapInfo *map, GstMapFlags flags, GError **error);
/* `what` is as for spf_bytes_append(). */
gboolean spf_buffer_append_to(GstBuffer *buffer, SpfBytes *bytes, const char *what, GError **error);
/* Whether nobody else can see the buffer's memory, and it may be written to. */
gboolean spf_buffer_can_overwrite(GstBuffer *buffer);
/* The buffers of a list as one, on the host unless it is only one. */
GstBuffer *spf_buffers_join(GstBufferList *buffers, GError **error);
/* Lets that many more bytes lie idle, or fewer, for a user of large blocks. */
void spf_buffers_reserve(gssize bytes);

/* NULL if the device has no room. Mapping the buffer downloads it. */
GstBuffer *spf_device_buffer_new(SpfBackend *backend, gsize size, gpointer *address);
/* Takes memory that the back end's release() will take back. */
GstBuffer *spf_device_buffer_wrap(SpfBackend *backend, gsize size, gpointer address);
/* The back end whose device holds the buffer, or NULL. `address` may be NULL. */
SpfBackend *spf_buffer_device(GstBuffer *buffer, gpointer *address);
