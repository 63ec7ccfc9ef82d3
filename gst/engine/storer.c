#include "gst/engine/storer.h"

#include "gst/engine/backlog.h"
#include "gst/engine/memory.h"
#include "gst/formats/lines.h"
#include "gst/system/log.h"
#include "gst/system/pool.h"

struct SpfStorer {
    SpfLedger *ledger;
    SpfStorage *storage; /* the ledger's */
    SpfStorerOptions options;
    SpfQueue *queue;
    guint unnamed;

    /* The admitted utterance. */
    char *key;
    GError *key_fault; /* the storage cannot take its key, so its rows are dropped */
    SpfRecord record;
    gboolean streaming;
    SpfBacklog *backlog;
};

/* A finished utterance in the queue. */
typedef struct {
    SpfJob job;
    const SpfStorage *storage;
    SpfUtterance *utterance;
    SpfLayout layout;
    gint64 rows;
    GstBuffer *buffer;
    GstMapInfo map;
    GBytes *encoded;
    GError *error;
} Entry;

static SpfLayout layout_of(const SpfFormat *format)
{
    SpfLayout layout = {.dim = format->dim, .frame_shift = spf_format_seconds(format, 1)};
    g_strlcpy(layout.kind, format->kind, sizeof(layout.kind));
    return layout;
}

static void free_entry(gpointer data)
{
    g_autofree Entry *entry = data;
    if (entry->map.memory)
        gst_buffer_unmap(entry->buffer, &entry->map);
    gst_clear_buffer(&entry->buffer);
    spf_utterance_unref(entry->utterance);
    g_clear_pointer(&entry->encoded, g_bytes_unref);
    g_clear_error(&entry->error);
}

SpfStorer *spf_storer_new(SpfLedger *ledger, SpfStorerOptions options)
{
    SpfStorage *storage = ledger->storage;
    SpfStorer *self = g_new(SpfStorer, 1);
    *self =
        (SpfStorer){.ledger = ledger,
                    .storage = storage,
                    .options = options,
                    .queue = spf_queue_new(storage->encodes ? storage->threads : 1, free_entry)};
    return self;
}

void spf_storer_free(SpfStorer *self)
{
    spf_queue_free(self->queue);
    g_clear_pointer(&self->backlog, spf_backlog_free);
    g_clear_error(&self->key_fault);
    g_free(self->key);
    g_free(self);
}

/* Outside a corpus, no utterance waits in the queue while the next one comes. */
static const SpfHoles *holes_of(const SpfStorer *self)
{
    const SpfHoles *holes = self->options.holes;
    return holes && holes->count ? holes : NULL;
}

gboolean spf_storer_note_holes(SpfStorer *self, GError **error)
{
    const SpfRecord record = {.key = self->key, .holes = holes_of(self)};
    return !self->streaming || !record.holes ||
           spf_ledger_draft_holes(self->ledger, &record, error);
}

static void encode_entry(SpfJob *job)
{
    Entry *entry = (Entry *)job;
    entry->encoded = entry->storage->funcs->encode(entry->storage, (const float *)entry->map.data,
                                                   entry->rows, entry->layout.dim, &entry->error);
}

static gboolean store_entry(SpfStorer *self, Entry *entry, GError **error)
{
    SpfStorage *storage = self->storage;
    SpfUtterance *utterance = entry->utterance;
    if (entry->error && (entry->error->code == SPF_ERROR_SETTINGS ||
                         !spf_fault_is_skipped(self->options.skip_faults, entry->error))) {
        spf_utterance_blame(utterance, &entry->error);
        g_propagate_error(error, g_steal_pointer(&entry->error));
        return FALSE;
    }
    if (entry->error)
        self->options.report(self->options.owner, utterance, g_steal_pointer(&entry->error));

    g_autoptr(SpfExcerpt) excerpt = spf_utterance_dup_excerpt(utterance);
    SpfRecord record = {.key = utterance->key,
                        .skipped = utterance->skipped,
                        .speaker = spf_utterance_speaker(utterance),
                        .rows = entry->rows,
                        .duration = utterance->duration,
                        .truncated = spf_utterance_get_text(utterance, SPF_ATTRIBUTE_TRUNCATED),
                        .layout = entry->layout,
                        .holes = holes_of(self),
                        .excerpt = excerpt,
                        .text = spf_utterance_get_text(utterance, "text")};
    if (entry->encoded && !storage->funcs->write_encoded(storage, &record, entry->encoded, error))
        return FALSE;
    if (!entry->encoded && !record.skipped &&
        !(storage->funcs->begin(storage, &record, entry->rows, entry->layout.dim, error) &&
          storage->funcs->append(storage, (const float *)entry->map.data, entry->rows,
                                 entry->layout.dim, error) &&
          storage->funcs->end(storage, &record, entry->layout.dim, error)))
        return FALSE;
    return spf_ledger_account(self->ledger, &record, utterance->checkpoint, error);
}

static gboolean store_ready(SpfStorer *self, gboolean drain, GError **error)
{
    gboolean ok = TRUE;
    for (Entry *entry;
         ok && (entry = spf_queue_pop(self->queue, drain || spf_queue_is_full(self->queue)));) {
        ok = store_entry(self, entry, error);
        free_entry(entry);
    }
    return ok;
}

gboolean spf_storer_drain(SpfStorer *self, GError **error)
{
    return store_ready(self, TRUE, error);
}

/* Takes all the rows of the admitted utterance. Without rows, `buffer` and `format` may be NULL. */
static gboolean queue_entry(SpfStorer *self, const SpfUtterance *utterance, const SpfFormat *format,
                            GstBuffer *buffer, GError **error)
{
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){
        .storage = self->storage, .utterance = spf_utterance_copy(utterance), .buffer = buffer};
    g_free(entry->utterance->key);
    entry->utterance->key = g_steal_pointer(&self->key);

    if (!utterance->skipped)
        entry->error = g_steal_pointer(&self->key_fault);
    if (buffer && spf_buffer_map(buffer, &entry->map, GST_MAP_READ, &entry->error)) {
        entry->layout = layout_of(format);
        entry->rows = (gint64)(entry->map.size / spf_format_unit_size(format));
    }
    if (entry->rows && utterance->duration < 0)
        entry->utterance->duration = spf_format_seconds(format, entry->rows);
    if (!entry->rows && !utterance->skipped && !entry->error)
        g_set_error(&entry->error, SPF_ERROR, SPF_ERROR_LEFT_OUT, "too short for one frame");

    entry->job = (SpfJob){.run = entry->rows && self->storage->encodes ? encode_entry : NULL,
                          .bytes = entry->map.size};
    spf_queue_push(self->queue, &entry->job);
    return store_ready(self, self->ledger->kind != SPF_RUN_CORPUS, error);
}

gboolean spf_storer_admit(SpfStorer *self, const SpfUtterance *utterance, const char *name,
                          GError **error)
{
    g_free(self->key);
    self->key = g_strdup(utterance->key);
    if (!self->key) {
        g_autofree char *stem = g_strconcat(utterance->prefix ? utterance->prefix : "", name, NULL);
        self->key = g_strdup(stem);
        while (g_hash_table_contains(self->ledger->keys, self->key)) {
            g_free(self->key);
            self->key = g_strdup_printf("%s-%u", stem, ++self->unnamed + 1);
        }
    }
    if (!spf_check_key(self->key, error) ||
        (utterance->speaker && !spf_check_key(utterance->speaker, error)))
        return FALSE;
    g_autoptr(SpfExcerpt) excerpt = spf_utterance_dup_excerpt(utterance);
    if (self->ledger->options->sides[SPF_SIDE_SEGMENTS] && !utterance->skipped && !excerpt)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "segments lists what endpointer has cut, and utterance %s is not that; "
                         "put endpointer before the front end, or leave out segments",
                         self->key);
    if (excerpt &&
        !(spf_check_key(excerpt->cut_from, error) && spf_check_key(excerpt->recording, error)))
        return FALSE;
    if (!g_hash_table_add(self->ledger->keys, g_strdup(self->key)))
        return spf_throw(error, SPF_ERROR_FORMAT, "duplicate key %s", self->key);
    self->record = (SpfRecord){.key = self->key};
    g_clear_error(&self->key_fault);
    if (self->storage->funcs->check_key)
        self->storage->funcs->check_key(self->storage, self->key, &self->key_fault);
    return TRUE;
}

gboolean spf_storer_expect_pieces(SpfStorer *self, const SpfFormat *format, GError **error)
{
    SpfStorage *storage = self->storage;
    const gboolean live = self->ledger->kind == SPF_RUN_LIVE;
    if (self->key_fault && !self->options.skip_faults)
        return spf_throw(error, SPF_ERROR_FORMAT, "utterance %s: %s", self->key,
                         self->key_fault->message);
    if (self->key_fault)
        return TRUE;
    if (live && !storage->can_stream)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "%s needs each utterance whole, so it cannot work on live input; put "
                         "endpointer before the front end",
                         storage->why_no_stream);
    self->streaming = storage->can_stream && (live || storage->can_abort);
    spf_debug(SPF_LOG_STORE, "utterance %s is written %s", self->key,
              self->streaming ? "as it comes" : "at its end");
    if (!self->streaming) {
        self->backlog = spf_backlog_new(SPF_MAX_BACKLOG_BYTES);
        return TRUE;
    }
    return spf_storer_drain(self, error) &&
           storage->funcs->begin(storage, &self->record, -1, format->dim, error) &&
           spf_storer_note_holes(self, error);
}

static gboolean append_rows(SpfStorer *self, const SpfFormat *format, GstBuffer *buffer,
                            GError **error)
{
    GstMapInfo map;
    if (!spf_buffer_map(buffer, &map, GST_MAP_READ, error))
        return FALSE;
    const gint64 rows = (gint64)(map.size / spf_format_unit_size(format));
    const gboolean ok = self->storage->funcs->append(self->storage, (const float *)map.data, rows,
                                                     format->dim, error);
    gst_buffer_unmap(buffer, &map);
    self->record.rows += rows;
    return ok;
}

/* For an utterance whose rows have been written outside the queue. */
static gboolean account(SpfStorer *self, const SpfUtterance *utterance, const SpfFormat *format,
                        GError **error)
{
    g_autofree char *key = g_steal_pointer(&self->key);
    g_autoptr(SpfExcerpt) excerpt = spf_utterance_dup_excerpt(utterance);
    SpfRecord *record = &self->record;
    record->excerpt = excerpt;
    record->speaker = utterance->speaker ? utterance->speaker : key;
    record->truncated = spf_utterance_get_text(utterance, SPF_ATTRIBUTE_TRUNCATED);
    record->layout = layout_of(format);
    record->holes = holes_of(self);
    record->text = spf_utterance_get_text(utterance, "text");
    record->duration =
        utterance->duration >= 0 ? utterance->duration : spf_format_seconds(format, record->rows);
    return spf_ledger_account(self->ledger, record, utterance->checkpoint, error);
}

static gboolean discard_rows(SpfStorer *self, GError **error)
{
    const gboolean streaming = self->streaming;
    self->streaming = FALSE;
    g_clear_pointer(&self->backlog, spf_backlog_free);
    return !streaming || self->storage->funcs->abort(self->storage, &self->record, error);
}

static gboolean stream_rows(SpfStorer *self, const SpfUtterance *utterance, const SpfFormat *format,
                            GstBuffer *buffer, gboolean ends, GError **error)
{
    SpfStorage *storage = self->storage;
    if (buffer && !append_rows(self, format, buffer, error))
        return FALSE;
    if (!ends)
        return self->ledger->kind != SPF_RUN_LIVE ||
               storage->funcs->seal(storage, &self->record, format->dim, error);
    if (!self->record.rows)
        return spf_storer_skip(self, utterance, error);
    self->streaming = FALSE;
    return storage->funcs->end(storage, &self->record, format->dim, error) &&
           account(self, utterance, format, error);
}

static gboolean read_backlog(gpointer backlog, gint64 offset, void *data, gsize size,
                             GError **error)
{
    return spf_backlog_read(backlog, offset, data, size, error);
}

/* Writes an utterance that is too long to be held whole, now that its length is known. */
static gboolean store_long(SpfStorer *self, const SpfUtterance *utterance, const SpfFormat *format,
                           GError **error)
{
    SpfStorage *storage = self->storage;
    const SpfLongRows rows = {.read = read_backlog,
                              .owner = self->backlog,
                              .count = spf_backlog_size(self->backlog) /
                                       (gint64)spf_format_unit_size(format),
                              .dim = format->dim};
    g_autoptr(GError) fault = NULL;
    self->record.rows = rows.count;
    if (!spf_storer_drain(self, error))
        return FALSE;
    if (storage->funcs->write_long(storage, &self->record, &rows, &fault))
        return account(self, utterance, format, error);

    if (!g_error_matches(fault, SPF_ERROR, SPF_ERROR_FORMAT) || !self->options.skip_faults) {
        spf_utterance_blame(utterance, &fault);
        g_propagate_error(error, g_steal_pointer(&fault));
        return FALSE;
    }
    g_autoptr(SpfUtterance) skipped = spf_utterance_copy(utterance);
    self->options.report(self->options.owner, skipped, g_steal_pointer(&fault));
    return queue_entry(self, skipped, NULL, NULL, error);
}

static gboolean end_backlog(SpfStorer *self, const SpfUtterance *utterance, const SpfFormat *format,
                            GError **error)
{
    const gint64 size = spf_backlog_size(self->backlog);
    if (size > SPF_MAX_WHOLE_BYTES)
        return store_long(self, utterance, format, error);
    if (!size)
        return queue_entry(self, utterance, NULL, NULL, error);
    GstBuffer *all =
        spf_backlog_read_piece(self->backlog, &(gint64){0}, spf_format_unit_size(format), error);
    return all && queue_entry(self, utterance, format, all, error);
}

gboolean spf_storer_add(SpfStorer *self, const SpfUtterance *utterance, const SpfFormat *format,
                        GstBuffer *buffer, gboolean ends, GError **error)
{
    if (self->key_fault)
        return !ends || queue_entry(self, utterance, NULL, NULL, error);
    self->ledger->has_data |= self->ledger->kind == SPF_RUN_LIVE;
    if (self->streaming)
        return stream_rows(self, utterance, format, buffer, ends, error);
    /* Text is several times as large as the values, so a long matrix is not printed whole. */
    if (!self->backlog && self->storage->encodes && buffer &&
        gst_buffer_get_size(buffer) > SPF_MAX_WHOLE_BYTES)
        self->backlog = spf_backlog_new(0);
    if (!self->backlog)
        return queue_entry(self, utterance, format, buffer ? gst_buffer_ref(buffer) : NULL, error);
    if (buffer && !spf_backlog_add(self->backlog, buffer, error))
        return FALSE;
    if (!ends)
        return TRUE;
    const gboolean ok = end_backlog(self, utterance, format, error);
    g_clear_pointer(&self->backlog, spf_backlog_free);
    return ok;
}

gboolean spf_storer_skip(SpfStorer *self, const SpfUtterance *utterance, GError **error)
{
    return discard_rows(self, error) && queue_entry(self, utterance, NULL, NULL, error);
}

gboolean spf_storer_drop(SpfStorer *self, GError **error)
{
    const gboolean ok = discard_rows(self, error);
    if (self->key)
        g_hash_table_remove(self->ledger->keys, self->key);
    g_clear_pointer(&self->key, g_free);
    return ok;
}
