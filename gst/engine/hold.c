/* The queue has an entry for each piece in memory, and one for each run of pieces in the file. In
 * the file a piece is its record, its packed utterance and marker, and its data. The record of a
 * run's first piece is in the entry instead, where it can be seen without reading. */
#include "gst/engine/hold.h"

#include "gst/engine/memory.h"
#include "gst/system/fifo.h"
#include "gst/system/log.h"

/* About what the heap gives to an utterance, an event or a buffer, beyond its strings and data. */
#define OBJECT_BYTES 512

typedef struct {
    SpfPiece piece; /* in the file, without anything that it points to */
    gpointer tag;
    gsize data_size, packed_size;
    gboolean has_buffer, has_utterance, has_marker;
    gboolean is_packed; /* if not, its utterance and marker wait among the unpackable */
} Record;

typedef struct {
    Record record;
    gint64 memory;  /* that a piece in memory takes */
    gint64 spilled; /* the pieces of a run; else 0 */
} Entry;

struct SpfHold {
    GQueue entries;
    gint64 max_memory, memory;
    const SpfMarkerPacking *markers;
    GByteArray *packed; /* of the piece that is coming or going */
    SpfFifo *file;      /* made on first use */
    GQueue unpackable;  /* of SpfPiece */
};

SpfHold *spf_hold_new(gint64 max_memory, const SpfMarkerPacking *markers)
{
    SpfHold *self = g_new(SpfHold, 1);
    *self = (SpfHold){.max_memory = max_memory, .markers = markers, .packed = g_byte_array_new()};
    return self;
}

void spf_hold_free(SpfHold *self)
{
    for (Entry *entry; (entry = g_queue_pop_head(&self->entries)); g_free(entry))
        spf_piece_clear(&entry->record.piece);
    for (SpfPiece *piece; (piece = g_queue_pop_head(&self->unpackable)); g_free(piece))
        spf_piece_clear(piece);
    g_byte_array_unref(self->packed);
    g_clear_pointer(&self->file, spf_fifo_free);
    g_free(self);
}

static gboolean pack(SpfHold *self, const SpfPiece *piece)
{
    g_byte_array_set_size(self->packed, 0);
    if (piece->utterance && !spf_pack_utterance(self->packed, piece->utterance))
        return FALSE;
    if (!piece->marker)
        return TRUE;
    return self->markers && self->markers->pack(self->packed, piece->marker);
}

/* Takes the piece's buffer and marker. A piece that stays in memory is packed too, because that
 * measures its strings. */
static Record make_record(SpfHold *self, SpfPiece *piece, gpointer tag)
{
    Record record = {.piece = *piece,
                     .tag = tag,
                     .data_size = piece->feed.buffer ? gst_buffer_get_size(piece->feed.buffer) : 0,
                     .has_buffer = piece->feed.buffer != NULL,
                     .has_utterance = piece->utterance != NULL,
                     .has_marker = piece->marker != NULL,
                     .is_packed = pack(self, piece)};
    record.packed_size = record.is_packed ? self->packed->len : 0;
    record.piece.feed.pass = NULL;
    if (piece->utterance)
        spf_utterance_ref(piece->utterance);
    piece->feed.buffer = NULL;
    piece->marker = NULL;
    return record;
}

static gint64 memory_of(const Record *record)
{
    gsize capacity = 0;
    if (record->has_buffer)
        gst_buffer_get_sizes(record->piece.feed.buffer, NULL, &capacity);
    const gsize objects = record->has_buffer + record->has_utterance + record->has_marker;
    return (gint64)(sizeof(Entry) + objects * OBJECT_BYTES + record->packed_size + capacity);
}

/* One long utterance would otherwise fill every hold of a line to its limit. */
static gboolean is_late_in_utterance(const SpfPiece *piece)
{
    return piece->feed.buffer &&
           piece->first * (gint64)spf_format_unit_size(&piece->format) >= SPF_MAX_BACKLOG_BYTES;
}

static gboolean write_data(SpfHold *self, GstBuffer *buffer, GError **error)
{
    GstMapInfo map;
    if (!spf_buffer_map(buffer, &map, GST_MAP_READ, error))
        return FALSE;
    const gboolean ok = spf_fifo_write(self->file, map.data, map.size, error);
    gst_buffer_unmap(buffer, &map);
    return ok;
}

static gboolean extend_run(SpfHold *self, const Record *record, GError **error)
{
    Entry *last = g_queue_peek_tail(&self->entries);
    if (last && last->spilled) {
        last->spilled++;
        return spf_fifo_write(self->file, record, sizeof(*record), error);
    }
    const Entry run = {.record = *record, .spilled = 1};
    g_queue_push_tail(&self->entries, g_memdup2(&run, sizeof(run)));
    return TRUE;
}

static gboolean spill(SpfHold *self, Record *record, GError **error)
{
    g_autoptr(GstBuffer) buffer = g_steal_pointer(&record->piece.feed.buffer);
    SpfPiece objects = {.utterance = g_steal_pointer(&record->piece.utterance),
                        .marker = g_steal_pointer(&record->piece.marker)};
    if (record->is_packed)
        spf_piece_clear(&objects);
    else
        g_queue_push_tail(&self->unpackable, g_memdup2(&objects, sizeof(objects)));

    if (!self->file) {
        spf_info(SPF_LOG_ENGINE, "%" G_GINT64_FORMAT " bytes wait in memory, so more go to TMPDIR",
                 self->memory);
        self->file = spf_fifo_new();
    }
    if (!extend_run(self, record, error) ||
        !spf_fifo_write(self->file, self->packed->data, record->packed_size, error))
        return FALSE;
    return !buffer || write_data(self, buffer, error);
}

gboolean spf_hold_push(SpfHold *self, SpfPiece *piece, gpointer tag, GError **error)
{
    Entry entry = {.record = make_record(self, piece, tag)};
    entry.memory = memory_of(&entry.record);
    if (entry.memory > self->max_memory - self->memory || is_late_in_utterance(&entry.record.piece))
        return spill(self, &entry.record, error);
    self->memory += entry.memory;
    g_queue_push_tail(&self->entries, g_memdup2(&entry, sizeof(entry)));
    return TRUE;
}

gboolean spf_hold_peek(SpfHold *self, gpointer *tag, gsize *size)
{
    const Entry *entry = g_queue_peek_head(&self->entries);
    if (!entry)
        return FALSE;
    *tag = entry->record.tag;
    *size = entry->record.data_size;
    return TRUE;
}

static gboolean read_objects(SpfHold *self, const Record *record, SpfPiece *piece, GError **error)
{
    if (!record->is_packed) {
        g_autofree SpfPiece *objects = g_queue_pop_head(&self->unpackable);
        piece->utterance = objects->utterance;
        piece->marker = objects->marker;
        return TRUE;
    }
    g_byte_array_set_size(self->packed, (guint)record->packed_size);
    if (!spf_fifo_read(self->file, self->packed->data, record->packed_size, error))
        return FALSE;
    const guint8 *cursor = self->packed->data;
    if (record->has_utterance)
        piece->utterance = spf_unpack_utterance(&cursor);
    if (record->has_marker)
        piece->marker = self->markers->unpack(&cursor);
    return TRUE;
}

static gboolean read_data(SpfHold *self, const Record *record, SpfPiece *piece, GError **error)
{
    gpointer data;
    if (!record->has_buffer)
        return TRUE;
    piece->feed.buffer = spf_buffer_new(record->data_size, &data, error);
    return piece->feed.buffer && spf_fifo_read(self->file, data, record->data_size, error);
}

gboolean spf_hold_pop(SpfHold *self, SpfPiece *piece, GError **error)
{
    Entry *entry = g_queue_peek_head(&self->entries);
    *piece = entry->record.piece;
    if (entry->spilled) {
        if (!read_objects(self, &entry->record, piece, error) ||
            !read_data(self, &entry->record, piece, error))
            return FALSE;
        if (--entry->spilled > 0)
            return spf_fifo_read(self->file, &entry->record, sizeof(entry->record), error);
    }
    self->memory -= entry->memory;
    g_free(g_queue_pop_head(&self->entries));
    return TRUE;
}
