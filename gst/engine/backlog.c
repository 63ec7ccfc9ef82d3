#include "gst/engine/backlog.h"

#include "gst/engine/memory.h"
#include "gst/system/bytes.h"
#include "gst/system/log.h"
#include "gst/system/spool.h"

struct SpfBacklog {
    gint64 max_memory;
    SpfBytes memory;
    SpfSpool spool; /* once it is in use, it has everything */
};

SpfBacklog *spf_backlog_new(gint64 max_memory)
{
    SpfBacklog *self = g_new(SpfBacklog, 1);
    *self =
        (SpfBacklog){.max_memory = MIN(max_memory, SPF_MAX_BACKLOG_BYTES), .spool = SPF_SPOOL_INIT};
    return self;
}

void spf_backlog_free(SpfBacklog *self)
{
    spf_bytes_clear(&self->memory);
    spf_spool_clear(&self->spool);
    g_free(self);
}

gint64 spf_backlog_size(const SpfBacklog *self)
{
    return (gint64)self->memory.size + self->spool.held;
}

static gboolean add_bytes(SpfBacklog *self, const void *data, gsize size, GError **error)
{
    gint64 offset;
    if (!self->spool.held) {
        if (spf_backlog_size(self) + (gint64)size <= self->max_memory)
            return spf_bytes_append(&self->memory, data, size, "an utterance", error);
        spf_debug(SPF_LOG_ENGINE,
                  "an utterance exceeds %" G_GINT64_FORMAT " bytes, and waits in TMPDIR",
                  self->max_memory);
        if (!spf_spool_append(&self->spool, self->memory.data, self->memory.size, &offset, error))
            return FALSE;
        spf_bytes_clear(&self->memory);
    }
    return spf_spool_append(&self->spool, data, size, &offset, error);
}

gboolean spf_backlog_add(SpfBacklog *self, GstBuffer *buffer, GError **error)
{
    GstMapInfo map;
    if (!spf_buffer_map(buffer, &map, GST_MAP_READ, error))
        return FALSE;
    const gboolean ok = add_bytes(self, map.data, map.size, error);
    gst_buffer_unmap(buffer, &map);
    return ok;
}

gboolean spf_backlog_read(const SpfBacklog *self, gint64 offset, void *data, gsize size,
                          GError **error)
{
    if (self->spool.held)
        return spf_spool_read(&self->spool, offset, data, size, error);
    if (size)
        memcpy(data, self->memory.data + offset, size);
    return TRUE;
}

GstBuffer *spf_backlog_read_piece(const SpfBacklog *self, gint64 *offset, gsize unit_size,
                                  GError **error)
{
    gint64 size = spf_backlog_size(self) - *offset;
    if (self->spool.held || self->memory.size > SPF_MAX_WHOLE_BYTES)
        size = MIN(size, (gint64)(SPF_PIECE_BYTES / unit_size * unit_size));
    gpointer data;
    g_autoptr(GstBuffer) piece = spf_buffer_new(size, &data, error);
    if (!piece || !spf_backlog_read(self, *offset, data, size, error))
        return NULL;
    *offset += size;
    return g_steal_pointer(&piece);
}
