/* Buffers in recycled host memory, and in a device's memory. */
#pragma once

#include "kernels/kernel.h"

#include <gst/gst.h>

/* Large blocks are recycled, because fresh pages cost more than the arithmetic that fills them. */
GstBuffer *spf_buffer_new(gsize size, gpointer *data);
/* Lets that many more bytes lie idle, or fewer, for a user of large blocks. */
void spf_buffers_reserve(gssize bytes);

/* NULL if the device has no room. Mapping the buffer downloads it. */
GstBuffer *spf_device_buffer_new(SpfBackend *backend, gsize size, gpointer *address);
/* The back end whose device holds the buffer, or NULL. `address` may be NULL. */
SpfBackend *spf_buffer_device(GstBuffer *buffer, gpointer *address);
