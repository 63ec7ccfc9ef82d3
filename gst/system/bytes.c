#include "gst/system/bytes.h"

gboolean spf_throw_out_of_memory(GError **error, const char *what, gsize size)
{
    return spf_throw(error, SPF_ERROR_FAILED, "out of memory for %s of %" G_GSIZE_FORMAT " bytes",
                     what, size);
}

gpointer spf_allocate(gsize size, const char *what, GError **error)
{
    gpointer data = g_try_malloc(MAX(size, 1));
    if (!data)
        spf_throw_out_of_memory(error, what, size);
    return data;
}

void spf_bytes_clear(SpfBytes *self)
{
    g_free(self->data);
    *self = (SpfBytes){0};
}

void *spf_bytes_extend(SpfBytes *self, gsize size, const char *what, GError **error)
{
    if (size > self->capacity - self->size) {
        const gsize capacity = MAX(self->size + size, 2 * self->capacity);
        guint8 *grown = g_try_realloc(self->data, capacity);
        if (!grown) {
            spf_throw_out_of_memory(error, what, capacity);
            return NULL;
        }
        self->data = grown;
        self->capacity = capacity;
    }
    self->size += size;
    return self->data + self->size - size;
}

gboolean spf_bytes_append(SpfBytes *self, const void *data, gsize size, const char *what,
                          GError **error)
{
    if (!size)
        return TRUE;
    void *room = spf_bytes_extend(self, size, what, error);
    if (room)
        memcpy(room, data, size);
    return room != NULL;
}

void spf_bytes_drop_first(SpfBytes *self, gsize size)
{
    self->size -= size;
    if (self->size)
        memmove(self->data, self->data + size, self->size);
}
