#include "gst/engine/hold.h"

#include "gst/engine/memory.h"
#include "gst/system/file.h"

typedef struct {
    GstMiniObject *item;
    gpointer tag;
    gsize size;
    gint64 offset; /* in the file, or -1 while the buffer has its data */
} Held;

struct SpfHold {
    GQueue items;
    GDestroyNotify free_tag;
    gint64 max_memory, memory;
    int fd;
    gint64 file_end;
};

SpfHold *spf_hold_new(gint64 max_memory, GDestroyNotify free_tag)
{
    const SpfHold hold = {.free_tag = free_tag, .max_memory = max_memory, .fd = -1};
    return g_memdup2(&hold, sizeof(hold));
}

static GstMiniObject *take(SpfHold *self)
{
    g_autofree Held *held = g_queue_pop_head(&self->items);
    if (held->tag)
        self->free_tag(held->tag);
    return held->item;
}

void spf_hold_free(SpfHold *self)
{
    while (self->items.length)
        gst_mini_object_unref(take(self));
    if (self->fd >= 0)
        close(self->fd);
    g_free(self);
}

/* The buffer stays, with its times and metas, and only its memory goes. */
static gboolean spill(SpfHold *self, Held *held, GError **error)
{
    GstBuffer *buffer = GST_BUFFER_CAST(held->item = gst_mini_object_make_writable(held->item));
    GstMapInfo map;
    if (self->fd < 0 && (self->fd = spf_open_temporary(error)) < 0)
        return FALSE;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return spf_throw(error, SPF_ERROR_FAILED, "cannot map a buffer");
    const gboolean ok = spf_write_temporary(self->fd, map.data, map.size, self->file_end, error);
    gst_buffer_unmap(buffer, &map);
    gst_buffer_remove_all_memory(buffer);
    held->offset = self->file_end;
    self->file_end += (gint64)held->size;
    return ok;
}

gboolean spf_hold_push(SpfHold *self, GstMiniObject *item, gpointer tag, GError **error)
{
    Held *held = g_new(Held, 1);
    *held =
        (Held){item, tag, GST_IS_BUFFER(item) ? gst_buffer_get_size(GST_BUFFER_CAST(item)) : 0, -1};
    g_queue_push_tail(&self->items, held);
    if (held->size && self->memory + (gint64)held->size > self->max_memory)
        return spill(self, held, error);
    self->memory += (gint64)held->size;
    return TRUE;
}

gboolean spf_hold_peek(SpfHold *self, gpointer *tag, gsize *size)
{
    const Held *held = g_queue_peek_head(&self->items);
    if (held) {
        *tag = held->tag;
        *size = held->size;
    }
    return held != NULL;
}

GstMiniObject *spf_hold_pop(SpfHold *self, GError **error)
{
    const Held held = *(Held *)g_queue_peek_head(&self->items);
    GstMiniObject *item = take(self);
    if (held.offset < 0) {
        self->memory -= (gint64)held.size;
        return item;
    }

    gpointer data;
    GstBuffer *buffer = gst_buffer_append(GST_BUFFER_CAST(item), spf_buffer_new(held.size, &data));
    if (spf_read_at(self->fd, data, held.size, held.offset) != (gssize)held.size) {
        spf_set_errno_error(error, SPF_ERROR_FAILED, "cannot read a temporary file back");
        gst_buffer_unref(buffer);
        return NULL;
    }
    spf_discard_range(self->fd, held.offset, (gint64)held.size);
    if (held.offset + (gint64)held.size == self->file_end)
        self->file_end = 0;
    return GST_MINI_OBJECT_CAST(buffer);
}
