/* The input that a stage keeps for its later outputs. */
#pragma once

#include "gst/system/error.h"

/* Zeros, with a unit_size, are an empty one. */
typedef struct {
    gsize unit_size;
    /* If this is 0, unit `first` lies at the start of the data. Otherwise the data is a ring, with
     * unit i at i % capacity, and this many units will be kept in it. A long window is then never
     * moved, and takes no more memory than it fills. */
    gint64 window;

    guint8 *data;
    gint64 first, count, capacity;
} SpfHistory;

void spf_history_clear(SpfHistory *history);
gboolean spf_history_append(SpfHistory *history, const void *units, gint64 count, GError **error);
/* Asks the cache for what the next `count` units will be written to and computed with. */
void spf_history_prefetch(const SpfHistory *history, gint64 count);
/* The units before this one are no longer needed. */
void spf_history_release(SpfHistory *history, gint64 unit);
