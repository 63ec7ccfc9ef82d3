#include "gst/system/spool.h"

#include "gst/system/file.h"

#include <fcntl.h>

void spf_spool_clear(SpfSpool *self)
{
    if (self->fd >= 0)
        close(self->fd);
    *self = SPF_SPOOL_INIT;
}

gboolean spf_spool_reserve(SpfSpool *self, gint64 size, gint64 *offset, GError **error)
{
    if (self->fd < 0)
        self->fd = spf_open_temporary(error);
    if (self->fd < 0)
        return FALSE;
    *offset = self->end;
    self->end += size;
    self->held += size;
    return TRUE;
}

gboolean spf_spool_append(SpfSpool *self, const void *data, gsize size, gint64 *offset,
                          GError **error)
{
    return spf_spool_reserve(self, (gint64)size, offset, error) &&
           spf_write_temporary(self->fd, data, size, *offset, error);
}

gboolean spf_spool_read(const SpfSpool *self, gint64 offset, void *data, gsize size, GError **error)
{
    if (spf_read_at(self->fd, data, size, offset) != (gssize)size)
        return spf_throw_errno(error, SPF_ERROR_FAILED, "cannot read a temporary file in TMPDIR");
    return TRUE;
}

void spf_spool_discard(SpfSpool *self, gint64 offset, gint64 size)
{
    fallocate(self->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
    self->held -= size;
    if (self->held == 0)
        self->end = 0;
}
