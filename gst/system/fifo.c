#include "gst/system/fifo.h"

#include "gst/system/spool.h"

/* A whole number of pages, because the file system gives back no part of one. */
#define BLOCK_BYTES (64 << 10)

/* The bytes are in this order: what is left of the head, the spool, the tail. */
struct SpfFifo {
    guint8 head[BLOCK_BYTES], tail[BLOCK_BYTES];
    gsize head_size, head_taken, tail_size;
    SpfSpool spool;
};

SpfFifo *spf_fifo_new(void)
{
    SpfFifo *self = g_new0(SpfFifo, 1);
    self->spool = SPF_SPOOL_INIT;
    return self;
}

void spf_fifo_free(SpfFifo *self)
{
    spf_spool_clear(&self->spool);
    g_free(self);
}

gboolean spf_fifo_write(SpfFifo *self, const void *data, gsize size, GError **error)
{
    for (gsize done = 0, count; done < size; done += count) {
        if (self->tail_size == BLOCK_BYTES) {
            if (!spf_spool_append(&self->spool, self->tail, BLOCK_BYTES, &(gint64){0}, error))
                return FALSE;
            self->tail_size = 0;
        }
        count = MIN(size - done, BLOCK_BYTES - self->tail_size);
        memcpy(self->tail + self->tail_size, (const guint8 *)data + done, count);
        self->tail_size += count;
    }
    return TRUE;
}

static gboolean refill_head(SpfFifo *self, GError **error)
{
    self->head_taken = 0;
    if (!self->spool.held) {
        g_assert(self->tail_size > 0);
        memcpy(self->head, self->tail, self->tail_size);
        self->head_size = self->tail_size;
        self->tail_size = 0;
        return TRUE;
    }
    const gint64 oldest = self->spool.end - self->spool.held;
    if (!spf_spool_read(&self->spool, oldest, self->head, BLOCK_BYTES, error))
        return FALSE;
    spf_spool_discard(&self->spool, oldest, BLOCK_BYTES);
    self->head_size = BLOCK_BYTES;
    return TRUE;
}

gboolean spf_fifo_read(SpfFifo *self, void *data, gsize size, GError **error)
{
    for (gsize done = 0, count; done < size; done += count) {
        if (self->head_taken == self->head_size && !refill_head(self, error))
            return FALSE;
        count = MIN(size - done, self->head_size - self->head_taken);
        memcpy((guint8 *)data + done, self->head + self->head_taken, count);
        self->head_taken += count;
    }
    return TRUE;
}
