/* Memory whose size the input or the options decide. Where GLib would abort, these give an error
 * that names the size. `what` completes "out of memory for", such as "a matrix". */
#pragma once

#include "gst/system/error.h"

/* Gives FALSE. */
gboolean spf_throw_out_of_memory(GError **error, const char *what, gsize size);
/* NULL on error. Release it with g_free(). */
gpointer spf_allocate(gsize size, const char *what, GError **error);

/* Starts to bring memory into the cache. It need not be valid. */
static inline void spf_prefetch(const void *memory, gsize size)
{
    const guintptr line = 64, end = (guintptr)memory + size;
    for (guintptr address = (guintptr)memory / line * line; address < end; address += line)
        __builtin_prefetch((const void *)address, 0, 2);
}

/* A block that grows. All zeros is an empty one. */
typedef struct {
    guint8 *data; /* whoever takes it releases it with g_free() */
    gsize size, capacity;
} SpfBytes;

void spf_bytes_clear(SpfBytes *bytes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfBytes, spf_bytes_clear)

gboolean spf_bytes_append(SpfBytes *bytes, const void *data, gsize size, const char *what,
                          GError **error);
/* Adds at least one byte, for the caller to fill in. NULL on error. */
void *spf_bytes_extend(SpfBytes *bytes, gsize size, const char *what, GError **error);
void spf_bytes_drop_first(SpfBytes *bytes, gsize size);
