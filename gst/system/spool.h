/* A temporary file for data that does not fit in memory. It is made on first use. */
#pragma once

#include "gst/system/error.h"

typedef struct {
    int fd;
    gint64 end;  /* where the next range begins */
    gint64 held; /* bytes that have not been discarded */
} SpfSpool;

#define SPF_SPOOL_INIT ((SpfSpool){.fd = -1})

void spf_spool_clear(SpfSpool *spool);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfSpool, spf_spool_clear)

/* Sets a range aside, for the caller to write to `fd`, and gives its offset. */
gboolean spf_spool_reserve(SpfSpool *spool, gint64 size, gint64 *offset, GError **error);
gboolean spf_spool_append(SpfSpool *spool, const void *data, gsize size, gint64 *offset,
                          GError **error);
gboolean spf_spool_read(const SpfSpool *spool, gint64 offset, void *data, gsize size,
                        GError **error);
/* Gives the space of a range back. */
void spf_spool_discard(SpfSpool *spool, gint64 offset, gint64 size);
