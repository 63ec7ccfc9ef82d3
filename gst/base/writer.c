/* An utterance that comes whole waits in a queue, for its turn or for a worker to encode it. One
 * that comes in pieces is written as it comes if the storage can do that, and is else collected. */
#include "gst/base/writer.h"

#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/base/threads.h"
#include "gst/base/tracker.h"
#include "gst/corpus/folder.h"
#include "gst/engine/memory.h"
#include "gst/system/pool.h"

/* All of it is set from start to stop. */
typedef struct {
    SpfWriterSettings *settings;
    SpfLedger *ledger;
    SpfStorage *storage; /* the ledger's */
    SpfErrorWatch *watch;
    SpfTracker tracker;
    SpfQueue *queue;
    gboolean failed; /* this element has posted an error */
    guint unnamed;

    /* The open utterance. */
    char *key;
    SpfRecord record;
    GString *collected;
    gboolean streaming;
} SpfWriterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(SpfWriter, spf_writer, GST_TYPE_BASE_SINK)

#define SPF_SETTINGS SpfWriterSettings
const SpfOption spf_writer_options[] = {
    {SPF_STRING("scp", ledger.sides[SPF_SIDE_SCP]), "File to list where each key's matrix is",
     .free_on_resume = TRUE, .is_output = TRUE},
    {SPF_STRING("utt2num-frames", ledger.sides[SPF_SIDE_UTT2NUM_FRAMES]),
     "File to list each key's number of frames", .free_on_resume = TRUE, .is_output = TRUE},
    {SPF_STRING("utt2dur", ledger.sides[SPF_SIDE_UTT2DUR]),
     "File to list each key's seconds of audio", .free_on_resume = TRUE, .is_output = TRUE},
    {SPF_STRING("utt2spk", ledger.sides[SPF_SIDE_UTT2SPK]), "File to list each key's speaker",
     .free_on_resume = TRUE, .is_output = TRUE},
    {SPF_STRING("manifest", ledger.sides[SPF_SIDE_MANIFEST]),
     "JSON file for the settings, the counts and the skipped keys", .free_on_resume = TRUE,
     .is_output = TRUE},
    {SPF_STRING("key", key), "Key of input that has none; by default the file's name, or 'stream'",
     .free_on_resume = TRUE},
    {SPF_BOOL("resume", ledger.resume, FALSE), "Go on from where an unfinished corpus run stopped",
     .free_on_resume = TRUE, .unrecorded = TRUE},
    {SPF_DOUBLE("sync-interval", ledger.sync_interval, 30, 0, 1e6),
     "Seconds of a corpus run's work that a power cut may cost", .free_on_resume = TRUE},
    {0},
};

/* A finished utterance, waiting for its turn or for a worker to encode it. */
typedef struct {
    SpfJob job;
    const SpfStorage *storage;
    SpfUtterance *utterance;
    int dim;
    gint64 rows;
    GstBuffer *buffer;
    GstMapInfo map;
    GBytes *encoded;
    GError *error;
} Entry;

static SpfWriterPrivate *private_of(gpointer writer)
{
    return spf_writer_get_instance_private(writer);
}

static GstFlowReturn fail(SpfWriter *self, GError *error)
{
    private_of(self)->failed = TRUE;
    return spf_post_error(self, error);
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

static void encode_entry(SpfJob *job)
{
    Entry *entry = (Entry *)job;
    entry->encoded = entry->storage->funcs->encode(entry->storage, (const float *)entry->map.data,
                                                   entry->rows, entry->dim, &entry->error);
}

static gboolean store_entry(SpfWriter *self, Entry *entry, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    SpfUtterance *utterance = entry->utterance;
    if (entry->error && !spf_fault_is_skipped(priv->tracker.skip_faults, entry->error)) {
        spf_utterance_blame(utterance, &entry->error);
        g_propagate_error(error, g_steal_pointer(&entry->error));
        return FALSE;
    }
    if (entry->error)
        spf_report_fault(self, TRUE, utterance, g_steal_pointer(&entry->error));

    SpfRecord record = {.key = utterance->key,
                        .skipped = utterance->skipped,
                        .speaker = spf_utterance_speaker(utterance),
                        .rows = entry->rows,
                        .duration = utterance->duration};
    if (entry->encoded &&
        !priv->storage->funcs->write_encoded(priv->storage, &record, entry->encoded, error))
        return FALSE;
    if (!entry->encoded && !record.skipped &&
        !(priv->storage->funcs->begin(priv->storage, &record, entry->rows, entry->dim, error) &&
          priv->storage->funcs->append(priv->storage, (const float *)entry->map.data, entry->rows,
                                       entry->dim, error) &&
          priv->storage->funcs->end(priv->storage, &record, entry->dim, error)))
        return FALSE;
    return spf_ledger_account(priv->ledger, &record, utterance->checkpoint, error);
}

static gboolean store_ready(SpfWriter *self, gboolean drain, GError **error)
{
    SpfQueue *queue = private_of(self)->queue;
    gboolean ok = TRUE;
    for (Entry *entry; ok && (entry = spf_queue_pop(queue, drain || spf_queue_is_full(queue)));) {
        ok = store_entry(self, entry, error);
        free_entry(entry);
    }
    return ok;
}

/* Takes the open utterance, with all its rows in `buffer`, or with none. */
static gboolean queue_entry(SpfWriter *self, const SpfUtterance *utterance, GstBuffer *buffer,
                            GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    const SpfFormat *format = &priv->tracker.format;
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.storage = priv->storage,
                     .utterance = spf_utterance_copy(utterance),
                     .dim = format->dim,
                     .buffer = buffer};
    g_free(entry->utterance->key);
    entry->utterance->key = g_steal_pointer(&priv->key);

    if (buffer && spf_buffer_map(buffer, &entry->map, GST_MAP_READ, &entry->error))
        entry->rows = (gint64)(entry->map.size / spf_format_unit_size(format));
    if (entry->rows && utterance->duration < 0)
        entry->utterance->duration = spf_format_seconds(format, entry->rows);
    if (!entry->rows && !utterance->skipped && !entry->error)
        g_set_error(&entry->error, SPF_ERROR, SPF_ERROR_LEFT_OUT, "too short for one frame");

    entry->job = (SpfJob){.run = entry->rows && priv->storage->encodes ? encode_entry : NULL,
                          .bytes = entry->map.size};
    spf_queue_push(priv->queue, &entry->job);
    return store_ready(self, !priv->tracker.in_corpus, error);
}

static char *default_key(SpfWriter *self)
{
    const char *key = private_of(self)->settings->key;
    g_autoptr(GstQuery) query = gst_query_new_uri();
    g_autofree char *uri = NULL;
    if (!key && gst_pad_peer_query(GST_BASE_SINK_PAD(self), query))
        gst_query_parse_uri(query, &uri);
    g_autofree char *path = uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
    return path ? spf_key_from_path(path) : g_strdup(key ? key : "stream");
}

/* The line that leads here, with this element at its end. */
static SpfProvenance *ask_provenance(SpfWriter *self)
{
    g_auto(SpfUpstream) upstream;
    spf_query_upstream(GST_BASE_SINK_PAD(self), &upstream);
    spf_settings_record(private_of(self)->settings, upstream.provenance);
    return g_array_ref(upstream.provenance);
}

static gboolean begin_run(SpfWriter *self, SpfRunKind kind, gint64 position, GError **error)
{
    static const char *const names[] = {
        [SPF_RUN_CORPUS] = "a corpus", [SPF_RUN_STREAM] = "a stream", [SPF_RUN_LIVE] = "live"};
    g_autoptr(GArray) provenance = ask_provenance(self);
    spf_element_info(self, "the input is %s", names[kind]);
    return spf_ledger_begin(private_of(self)->ledger, kind, provenance, position, error);
}

static gboolean finish(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    /* An empty shard is a complete output. Any other empty one must not replace a good one. */
    g_autofree char *summary = spf_ledger_finish(priv->ledger, priv->tracker.is_shard, error);
    if (summary)
        spf_post_progress(self, "summary", "%s: %s", priv->settings->location, summary);
    return summary != NULL;
}

/* Finds the utterance's key, and starts the run if this is the first of a stream. */
static gboolean admit(SpfWriter *self, const SpfUtterance *utterance, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    if (priv->ledger->state == SPF_LEDGER_FINISHED)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "more features came after the output was finished");
    if (priv->ledger->state == SPF_LEDGER_OPEN &&
        !begin_run(self,
                   spf_upstream_is_live(GST_BASE_SINK_PAD(self)) ? SPF_RUN_LIVE : SPF_RUN_STREAM, 0,
                   error))
        return FALSE;

    g_free(priv->key);
    priv->key = g_strdup(utterance->key);
    if (!priv->key) {
        g_autofree char *name = default_key(self);
        g_autofree char *stem = g_strconcat(utterance->prefix ? utterance->prefix : "", name, NULL);
        priv->key = g_strdup(stem);
        while (g_hash_table_contains(priv->ledger->keys, priv->key)) {
            g_free(priv->key);
            priv->key = g_strdup_printf("%s-%u", stem, ++priv->unnamed + 1);
        }
    }
    if (!spf_check_key(priv->key, error) ||
        (utterance->speaker && !spf_check_key(utterance->speaker, error)))
        return FALSE;
    if (!g_hash_table_add(priv->ledger->keys, g_strdup(priv->key)))
        return spf_throw(error, SPF_ERROR_FORMAT, "duplicate key %s", priv->key);
    return TRUE;
}

static GstFlowReturn on_open(gpointer self, GstBuffer *first, gboolean whole)
{
    SpfWriterPrivate *priv = private_of(self);
    GError *error = NULL;
    if (!admit(self, priv->tracker.current, &error))
        return fail(self, error);

    const gboolean live = priv->ledger->kind == SPF_RUN_LIVE;
    if (live && !whole && !priv->storage->can_stream)
        return fail(self,
                    g_error_new(SPF_ERROR, SPF_ERROR_SETTINGS,
                                "%s needs each utterance whole, so it cannot work on live input",
                                priv->storage->why_no_stream));
    priv->streaming =
        first && !whole && priv->storage->can_stream && (live || priv->storage->can_abort);
    priv->record = (SpfRecord){.key = priv->key};
    g_string_truncate(priv->collected, 0);
    spf_element_debug(self, "utterance %s is written %s", priv->key,
                      priv->streaming ? "as it comes" : "whole");
    if (priv->streaming && !(store_ready(self, TRUE, &error) &&
                             priv->storage->funcs->begin(priv->storage, &priv->record, -1,
                                                         priv->tracker.format.dim, &error)))
        return fail(self, error);
    return GST_FLOW_OK;
}

static gboolean append_rows(SpfWriter *self, GstBuffer *buffer, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    const SpfFormat *format = &priv->tracker.format;
    GstMapInfo map;
    if (!spf_buffer_map(buffer, &map, GST_MAP_READ, error))
        return FALSE;
    const gint64 rows = (gint64)(map.size / spf_format_unit_size(format));
    const gboolean ok = priv->storage->funcs->append(priv->storage, (const float *)map.data, rows,
                                                     format->dim, error);
    gst_buffer_unmap(buffer, &map);
    priv->record.rows += rows;
    return ok;
}

/* Writes rows of the open utterance as they come. `buffer` may be NULL at its end. */
static gboolean stream_rows(SpfWriter *self, GstBuffer *buffer, gboolean ends, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    const SpfFormat *format = &priv->tracker.format;

    if (buffer && !append_rows(self, buffer, error))
        return FALSE;
    if (!ends)
        return priv->ledger->kind != SPF_RUN_LIVE ||
               priv->storage->funcs->seal(priv->storage, &priv->record, format->dim, error);

    const SpfUtterance *utterance = priv->tracker.current;
    priv->streaming = FALSE;
    priv->record.speaker = utterance->speaker ? utterance->speaker : priv->key;
    priv->record.duration = utterance->duration >= 0
                                ? utterance->duration
                                : spf_format_seconds(format, priv->record.rows);
    if (!priv->record.rows)
        return priv->storage->funcs->abort(priv->storage, &priv->record, error) &&
               queue_entry(self, utterance, NULL, error);
    return priv->storage->funcs->end(priv->storage, &priv->record, format->dim, error) &&
           spf_ledger_account(priv->ledger, &priv->record, utterance->checkpoint, error);
}

static gboolean take_data(SpfWriter *self, GstBuffer *buffer, gboolean ends, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    GString *collected = priv->collected;
    priv->ledger->has_data |= priv->ledger->kind == SPF_RUN_LIVE;
    if (priv->streaming)
        return stream_rows(self, buffer, ends, error);
    if (ends && !collected->len)
        return queue_entry(self, priv->tracker.current, buffer ? gst_buffer_ref(buffer) : NULL,
                           error);

    const gsize held = collected->len, size = buffer ? gst_buffer_get_size(buffer) : 0;
    g_string_set_size(collected, held + size);
    if (size && gst_buffer_extract(buffer, 0, collected->str + held, size) != size)
        return spf_throw(error, SPF_ERROR_FAILED, "cannot map a buffer");
    if (!ends)
        return TRUE;

    priv->collected = g_string_new(NULL);
    return queue_entry(self, priv->tracker.current,
                       gst_buffer_new_wrapped(g_string_free(collected, FALSE), held + size), error);
}

static GstFlowReturn on_data(gpointer self, GstBuffer *buffer, gboolean ends)
{
    GError *error = NULL;
    const gboolean ok = take_data(self, buffer, ends, &error);
    gst_clear_buffer(&buffer);
    return ok ? GST_FLOW_OK : fail(self, error);
}

static gboolean abort_open(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    const gboolean streaming = priv->streaming;
    priv->streaming = FALSE;
    return !streaming || priv->storage->funcs->abort(priv->storage, &priv->record, error);
}

static GstFlowReturn on_skip(gpointer self, const SpfUtterance *utterance, gboolean was_open)
{
    GError *error = NULL;
    const gboolean has_key = was_open ? abort_open(self, &error) : admit(self, utterance, &error);
    if (!has_key || !queue_entry(self, utterance, NULL, &error))
        return fail(self, error);
    return GST_FLOW_OK;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer)
{
    SpfWriterPrivate *priv = private_of(sink);
    if (priv->failed)
        return GST_FLOW_ERROR;
    const GstFlowReturn flow = spf_tracker_buffer(&priv->tracker, gst_buffer_ref(buffer));
    priv->failed |= flow != GST_FLOW_OK;
    return flow;
}

static gboolean throw_unfinished(SpfWriter *self, GError **error)
{
    const SpfWriterPrivate *priv = private_of(self);
    const gboolean resumable = priv->ledger->kind == SPF_RUN_CORPUS && priv->ledger->has_data;
    return spf_throw(error, SPF_ERROR_FAILED, "interrupted before the end of the input: '%s' %s%s",
                     priv->settings->location,
                     priv->storage->journal ? "was not written" : "is incomplete",
                     resumable ? "; run again with resume=true to go on" : "");
}

static gboolean end_corpus(SpfWriter *self, const GstStructure *fields, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    gint64 count = -1;
    gst_structure_get_int64(fields, "count", &count);
    if (!store_ready(self, TRUE, error))
        return FALSE;
    if (count != priv->ledger->accounted || priv->ledger->kind != SPF_RUN_CORPUS)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the source sent %" G_GINT64_FORMAT " utterances, but %" G_GINT64_FORMAT
                         " arrived; an element between drops data",
                         count, priv->ledger->accounted);
    return finish(self, error);
}

/* At EOS, or when the pipeline stops without one. A failure elsewhere needs no second message. */
static gboolean end_stream(SpfWriter *self, gboolean eos, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    if (priv->ledger->state == SPF_LEDGER_FINISHED)
        return TRUE;
    if (priv->ledger->kind == SPF_RUN_LIVE)
        return spf_tracker_close(&priv->tracker) != GST_FLOW_OK || finish(self, error);
    if (spf_error_watch_fired(priv->watch)) {
        spf_element_info(self, "not finishing the output, because the pipeline has failed");
        priv->failed = TRUE;
        return TRUE;
    }
    if (!eos || priv->ledger->kind == SPF_RUN_CORPUS)
        return throw_unfinished(self, error);
    return spf_tracker_close(&priv->tracker) != GST_FLOW_OK || finish(self, error);
}

/* A seek discards the open utterance. A capture cannot be made again, so it keeps what it has. */
static gboolean flush_open(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    if (priv->ledger->kind == SPF_RUN_LIVE) {
        spf_tracker_close(&priv->tracker);
        return TRUE;
    }
    if (priv->tracker.current && priv->key)
        g_hash_table_remove(priv->ledger->keys, priv->key);
    spf_tracker_flush(&priv->tracker);
    return abort_open(self, error);
}

static gboolean handle_event(SpfWriter *self, GstEvent *event, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    const GstStructure *fields = gst_event_get_structure(event);
    gint64 position = 0;

    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        return flush_open(self, error);
    /* An utterance that EOS cuts off must not be closed as if it were whole. */
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        return end_stream(self, TRUE, error);
    if (spf_tracker_event(&priv->tracker, event) != GST_FLOW_OK) {
        priv->failed = TRUE;
        return TRUE;
    }
    if (gst_event_has_name(event, SPF_EVENT_CORPUS_END))
        return end_corpus(self, fields, error);
    if (!gst_event_has_name(event, SPF_EVENT_CORPUS_START))
        return TRUE;
    if (priv->ledger->state != SPF_LEDGER_OPEN)
        return spf_throw(error, SPF_ERROR_FORMAT, "one writer takes one corpus, and nothing else");
    gst_structure_get_int64(fields, "position", &position);
    return begin_run(self, SPF_RUN_CORPUS, position, error);
}

static gboolean event(GstBaseSink *sink, GstEvent *event)
{
    SpfWriterPrivate *priv = private_of(sink);
    GError *error = NULL;
    if (GST_EVENT_IS_SERIALIZED(event) && !priv->failed &&
        !handle_event(SPF_WRITER(sink), event, &error))
        fail(SPF_WRITER(sink), error);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        spf_confirm_playing(sink);
    return GST_BASE_SINK_CLASS(spf_writer_parent_class)->event(sink, event);
}

static gboolean query(GstBaseSink *sink, GstQuery *query)
{
    if (!spf_is_resume_query(query))
        return GST_BASE_SINK_CLASS(spf_writer_parent_class)->query(sink, query);

    GError *error = NULL;
    gint64 position = 0;
    GST_PAD_STREAM_LOCK(GST_BASE_SINK_PAD(sink));
    SpfLedger *ledger = private_of(sink)->ledger;
    if (ledger) {
        g_autoptr(GArray) provenance = ask_provenance(SPF_WRITER(sink));
        if (!spf_ledger_find_resume(ledger, provenance, &position, &error))
            fail(SPF_WRITER(sink), error);
    }
    GST_PAD_STREAM_UNLOCK(GST_BASE_SINK_PAD(sink));
    spf_offer_resume(query, position);
    return FALSE;
}

static void stop(SpfWriter *self)
{
    SpfWriterPrivate *priv = private_of(self);
    GError *error = NULL;
    if (priv->ledger && !priv->failed && !end_stream(self, FALSE, &error))
        spf_post_error(self, error);

    g_clear_pointer(&priv->queue, spf_queue_free);
    g_clear_pointer(&priv->ledger, spf_ledger_free);
    g_clear_pointer(&priv->watch, spf_error_watch_free);
    g_clear_pointer(&priv->settings, spf_settings_unref);
    spf_tracker_reset(&priv->tracker);
    if (priv->collected)
        g_string_free(priv->collected, TRUE);
    g_free(priv->key);
    spf_properties_forget(self);
    *priv = (SpfWriterPrivate){0};
}

static gboolean open_ledger(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    const SpfWriterSettings *settings = priv->settings;
    if (!settings->location || !*settings->location)
        return spf_throw(error, SPF_ERROR_SETTINGS, "location is not set");
    if (settings->key && !spf_check_key(settings->key, error))
        return spf_rethrow(error, "key: ");
    priv->storage = SPF_WRITER_GET_CLASS(self)->make_storage(settings, error);
    if (!priv->storage)
        return FALSE;

    g_autofree char *warning = NULL;
    priv->ledger = spf_ledger_open(priv->storage, &settings->ledger, &warning, error);
    if (warning)
        spf_post_warning(self, "%s", warning);
    return priv->ledger != NULL;
}

static gboolean start(SpfWriter *self, GError **error)
{
    static const SpfTrackerFuncs funcs = {.open = on_open, .data = on_data, .skip = on_skip};
    SpfWriterPrivate *priv = private_of(self);
    if (!spf_check_process(error))
        return FALSE;
    priv->settings = spf_properties_start(self, error);
    if (!priv->settings || !open_ledger(self, error))
        return FALSE;

    priv->tracker = (SpfTracker){.element = self, .funcs = &funcs, .owner = self};
    priv->watch = spf_error_watch_new(self);
    priv->collected = g_string_new(NULL);
    priv->queue = spf_queue_new(priv->storage->encodes ? priv->storage->threads : 1, free_entry);
    return TRUE;
}

/* GstBaseSink's start() and stop() run between NULL and READY, but a run lasts from READY to READY.
 */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GError *error = NULL;
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start(SPF_WRITER(element), &error)) {
        stop(SPF_WRITER(element));
        spf_post_error(element, error);
        return GST_STATE_CHANGE_FAILURE;
    }
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(spf_writer_parent_class)->change_state(element, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
        /* The source still runs, and its question where to resume is not held up by a flush. */
        GST_PAD_STREAM_LOCK(GST_BASE_SINK_PAD(element));
        stop(SPF_WRITER(element));
        GST_PAD_STREAM_UNLOCK(GST_BASE_SINK_PAD(element));
    }
    return result;
}

static void spf_writer_init(SpfWriter *self)
{
    gst_base_sink_set_sync(GST_BASE_SINK(self), FALSE);
    gst_base_sink_set_async_enabled(GST_BASE_SINK(self), FALSE);
    gst_base_sink_set_last_sample_enabled(GST_BASE_SINK(self), FALSE);
    gst_base_sink_set_drop_out_of_segment(GST_BASE_SINK(self), FALSE);
}

static void spf_writer_class_init(SpfWriterClass *class)
{
    GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS(class);
    GST_ELEMENT_CLASS(class)->change_state = change_state;
    sink_class->render = render;
    sink_class->event = event;
    sink_class->query = query;
    spf_add_pad_template(class, GST_PAD_SINK, SPF_FEATURE_CAPS);
}

void spf_writer_class_describe(gpointer class, const SpfOptionSet *options, const char *name,
                               const char *description)
{
    gst_element_class_set_static_metadata(class, name, "Sink/File", description, SPF_AUTHORS);
    spf_properties_install(class, options);
}
