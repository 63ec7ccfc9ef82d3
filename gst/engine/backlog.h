/* The samples or rows of one utterance, kept for whoever can only begin when all have come. Beyond
 * a limit they wait in a temporary file. Everything is added before anything is read. */
#pragma once

#include "gst/system/error.h"

#include <gst/gst.h>

typedef struct SpfBacklog SpfBacklog;

/* It never keeps more than SPF_MAX_BACKLOG_BYTES in memory. */
SpfBacklog *spf_backlog_new(gint64 max_memory);
void spf_backlog_free(SpfBacklog *backlog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfBacklog, spf_backlog_free)

gboolean spf_backlog_add(SpfBacklog *backlog, GstBuffer *buffer, GError **error);
/* The bytes that were added. */
gint64 spf_backlog_size(const SpfBacklog *backlog);

/* Any part can be read, any number of times. */
gboolean spf_backlog_read(const SpfBacklog *backlog, gint64 offset, void *data, gsize size,
                          GError **error);
/* Reads everything if it is short and in memory, and else the next piece, in whole units.
 * Moves `offset` on. NULL on error. */
GstBuffer *spf_backlog_read_piece(const SpfBacklog *backlog, gint64 *offset, gsize unit_size,
                                  GError **error);
