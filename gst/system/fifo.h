/* A queue of bytes in a temporary file. Only its first and last blocks are in memory, so that small
 * reads and writes cost no system call. After an error it can only be freed. */
#pragma once

#include "gst/system/error.h"

typedef struct SpfFifo SpfFifo;

SpfFifo *spf_fifo_new(void);
void spf_fifo_free(SpfFifo *fifo);

gboolean spf_fifo_write(SpfFifo *fifo, const void *data, gsize size, GError **error);
/* Takes the oldest bytes. That many must have been written. */
gboolean spf_fifo_read(SpfFifo *fifo, void *data, gsize size, GError **error);
