#include "gst/engine/backlog.h"

#include "gst/engine/memory.h"
#include "gst/system/log.h"
#include "gst/system/spool.h"

struct SpfBacklog {
    gint64 max_memory;
    GString *rows;
    SpfSpool spool; /* once it is in use, it has all the rows */
    gint64 taken;
};

SpfBacklog *spf_backlog_new(gint64 max_memory)
{
    SpfBacklog *self = g_new(SpfBacklog, 1);
    *self = (SpfBacklog){.max_memory = max_memory, .spool = SPF_SPOOL_INIT};
    return self;
}

void spf_backlog_free(SpfBacklog *self)
{
    if (self->rows)
        g_string_free(self->rows, TRUE);
    spf_spool_clear(&self->spool);
    g_free(self);
}

gint64 spf_backlog_size(const SpfBacklog *self)
{
    return self->rows ? (gint64)self->rows->len : self->spool.held;
}

static gboolean add_bytes(SpfBacklog *self, const void *data, gsize size, GError **error)
{
    gint64 offset;
    if (!self->spool.held && spf_backlog_size(self) + (gint64)size <= self->max_memory) {
        if (!self->rows)
            self->rows = g_string_new(NULL);
        g_string_append_len(self->rows, data, (gssize)size);
        return TRUE;
    }
    if (!self->spool.held)
        spf_debug(SPF_LOG_ENGINE,
                  "an utterance exceeds %" G_GINT64_FORMAT " bytes, and waits in TMPDIR",
                  self->max_memory);
    g_autoptr(GString) earlier = g_steal_pointer(&self->rows);
    if (earlier && !spf_spool_append(&self->spool, earlier->str, earlier->len, &offset, error))
        return FALSE;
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

GstBuffer *spf_backlog_take(SpfBacklog *self, gsize unit_size, GError **error)
{
    if (self->rows) {
        const gsize size = self->rows->len;
        return gst_buffer_new_wrapped(g_string_free(g_steal_pointer(&self->rows), FALSE), size);
    }
    const gint64 size = MIN(self->spool.held, (gint64)(SPF_PIECE_BYTES / unit_size * unit_size));
    gpointer data;
    g_autoptr(GstBuffer) piece = spf_buffer_new(size, &data, error);
    if (!piece || !spf_spool_read(&self->spool, self->taken, data, size, error))
        return NULL;
    spf_spool_discard(&self->spool, self->taken, size);
    self->taken += size;
    return g_steal_pointer(&piece);
}
