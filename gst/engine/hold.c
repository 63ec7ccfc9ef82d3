#include "gst/engine/hold.h"

#include "gst/engine/memory.h"
#include "gst/system/log.h"
#include "gst/system/spool.h"

typedef struct {
    SpfPiece piece;
    gpointer tag;
    gsize size;
    gint64 offset; /* in the spool, or -1 while the piece has its buffer */
} Held;

struct SpfHold {
    GQueue pieces;
    GDestroyNotify free_tag;
    gint64 max_memory, memory;
    SpfSpool spool;
};

SpfHold *spf_hold_new(gint64 max_memory, GDestroyNotify free_tag)
{
    SpfHold *self = g_new(SpfHold, 1);
    *self = (SpfHold){.free_tag = free_tag, .max_memory = max_memory, .spool = SPF_SPOOL_INIT};
    return self;
}

void spf_hold_free(SpfHold *self)
{
    for (Held *held; (held = g_queue_pop_head(&self->pieces)); g_free(held)) {
        spf_piece_clear(&held->piece);
        g_clear_pointer(&held->tag, self->free_tag);
    }
    spf_spool_clear(&self->spool);
    g_free(self);
}

static gboolean spill(SpfHold *self, Held *held, GError **error)
{
    g_autoptr(GstBuffer) buffer = g_steal_pointer(&held->piece.feed.buffer);
    GstMapInfo map;
    if (self->spool.fd < 0)
        spf_info(SPF_LOG_ENGINE, "more than %" G_GINT64_FORMAT " bytes wait, so some go to TMPDIR",
                 self->max_memory);
    if (!spf_buffer_map(buffer, &map, GST_MAP_READ, error))
        return FALSE;
    const gboolean ok = spf_spool_append(&self->spool, map.data, map.size, &held->offset, error);
    gst_buffer_unmap(buffer, &map);
    return ok;
}

gboolean spf_hold_push(SpfHold *self, SpfPiece *piece, gpointer tag, GError **error)
{
    Held *held = g_new(Held, 1);
    *held = (Held){.piece = *piece, .tag = tag, .offset = -1};
    held->piece.feed.pass = NULL;
    if (piece->utterance)
        spf_utterance_ref(piece->utterance);
    if (piece->feed.buffer)
        held->size = gst_buffer_get_size(piece->feed.buffer);
    piece->feed.buffer = NULL;
    piece->marker = NULL;
    g_queue_push_tail(&self->pieces, held);

    if (held->size && self->memory + (gint64)held->size > self->max_memory)
        return spill(self, held, error);
    self->memory += (gint64)held->size;
    return TRUE;
}

gboolean spf_hold_peek(SpfHold *self, gpointer *tag, gsize *size)
{
    const Held *held = g_queue_peek_head(&self->pieces);
    if (!held)
        return FALSE;
    *tag = held->tag;
    *size = held->size;
    return TRUE;
}

gboolean spf_hold_pop(SpfHold *self, SpfPiece *piece, GError **error)
{
    g_autofree Held *held = g_queue_pop_head(&self->pieces);
    *piece = held->piece;
    if (held->offset < 0) {
        self->memory -= (gint64)held->size;
        return TRUE;
    }
    gpointer data;
    piece->feed.buffer = spf_buffer_new(held->size, &data, error);
    if (!piece->feed.buffer || !spf_spool_read(&self->spool, held->offset, data, held->size, error))
        return FALSE;
    spf_spool_discard(&self->spool, held->offset, (gint64)held->size);
    return TRUE;
}
