/* Bytes that can be read at any position: a range of a file, or of memory. */
#pragma once

#include "gst/system/file.h"

/* It owns nothing. */
typedef struct {
    int fd;
    const guint8 *memory; /* if it is set, `fd` is not used */
    gint64 offset, size;
    /* It is an entry of an archive, whose end is not known, so other entries may follow it. */
    gboolean is_open_ended;
    /* It is the output of a command that succeeded, so no size in a header is to be trusted. */
    gboolean is_piped;
} SpfExtent;

/* Returns fewer bytes only at the end, or -1 with errno set. `position` counts from its start. */
static inline gssize spf_extent_read(const SpfExtent *self, void *data, gint64 size,
                                     gint64 position)
{
    size = MIN(size, self->size - position);
    if (size <= 0)
        return 0;
    if (!self->memory)
        return spf_read_at(self->fd, data, size, self->offset + position);
    memcpy(data, self->memory + self->offset + position, size);
    return size;
}

/* The same bytes, from `position` on. */
static inline SpfExtent spf_extent_part(SpfExtent extent, gint64 position, gint64 size)
{
    extent.offset += position;
    extent.size = MIN(size, extent.size - position);
    return extent;
}
