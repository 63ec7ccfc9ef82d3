/* The rows of one utterance, kept for a stage that cannot start before it has seen them all. Beyond
 * a limit they wait in a temporary file. */
#pragma once

#include "gst/system/error.h"

#include <gst/gst.h>

typedef struct SpfBacklog SpfBacklog;

SpfBacklog *spf_backlog_new(gint64 max_memory);
void spf_backlog_free(SpfBacklog *backlog);

gboolean spf_backlog_add(SpfBacklog *backlog, GstBuffer *buffer, GError **error);
/* The bytes that have not been taken. */
gint64 spf_backlog_size(const SpfBacklog *backlog);
/* After the last buffer was added: takes everything if it is in memory, and else the next few
 * megabytes, in whole units. NULL on error. */
GstBuffer *spf_backlog_take(SpfBacklog *backlog, gsize unit_size, GError **error);
