#include "gst/base/writerprivate.h"

#include "gst/base/queries.h"
#include "gst/corpus/folder.h"

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(SpfWriter, spf_writer, GST_TYPE_BASE_SINK)

#define SPF_SETTINGS SpfWriterSettings
const SpfOption spf_writer_options[] = {
    {SPF_STRING("scp", sides[SPF_SIDE_SCP]), "File to list where each key's matrix is",
     .neutral = TRUE},
    {SPF_STRING("utt2num-frames", sides[SPF_SIDE_UTT2NUM_FRAMES]),
     "File to list each key's number of frames", .neutral = TRUE},
    {SPF_STRING("utt2dur", sides[SPF_SIDE_UTT2DUR]), "File to list each key's seconds of audio",
     .neutral = TRUE},
    {SPF_STRING("utt2spk", sides[SPF_SIDE_UTT2SPK]), "File to list each key's speaker",
     .neutral = TRUE},
    {SPF_STRING("manifest", sides[SPF_SIDE_MANIFEST]),
     "JSON file for the settings, the counts and the skipped keys", .neutral = TRUE},
    {SPF_STRING("key", key), "Key of input that has none; by default the file's name, or 'stream'",
     .neutral = TRUE},
    {SPF_BOOL("resume", resume, FALSE), "Go on from where an unfinished corpus run stopped",
     .neutral = TRUE},
    {SPF_DOUBLE("sync-interval", sync_interval, 30, 0, 1e6),
     "Seconds of a corpus run's work that a power cut may cost", .neutral = TRUE},
    {0},
};

/* A finished utterance, waiting for its turn or for a worker to encode it. */
typedef struct {
    SpfJob job;
    const SpfWriterPrivate *priv;
    SpfUtterance *utterance;
    int dim;
    gint64 rows;
    GstBuffer *buffer;
    GstMapInfo map;
    GBytes *encoded;
    GError *error;
} Entry;

SpfWriterPrivate *spf_writer_private(gpointer writer)
{
    return spf_writer_get_instance_private(writer);
}

gconstpointer spf_writer_settings(SpfWriter *self)
{
    return spf_writer_private(self)->settings;
}

static GstFlowReturn fail(SpfWriter *self, GError *error)
{
    spf_writer_private(self)->failed = TRUE;
    return spf_post_error(self, error);
}

static void free_entry(gpointer data)
{
    g_autofree Entry *entry = data;
    if (entry->map.memory)
        gst_buffer_unmap(entry->buffer, &entry->map);
    gst_clear_buffer(&entry->buffer);
    spf_utterance_free(entry->utterance);
    g_clear_pointer(&entry->encoded, g_bytes_unref);
    g_clear_error(&entry->error);
}

static void encode_entry(SpfJob *job)
{
    Entry *entry = (Entry *)job;
    entry->encoded =
        entry->priv->layout.encode(entry->priv->settings, (const float *)entry->map.data,
                                   entry->rows, entry->dim, &entry->error);
}

static gboolean store_entry(SpfWriter *self, Entry *entry, GError **error)
{
    const SpfWriterClass *class = SPF_WRITER_GET_CLASS(self);
    SpfUtterance *utterance = entry->utterance;
    if (entry->error && !spf_fault_is_skipped(entry->priv->tracker.skip_faults, entry->error)) {
        spf_utterance_blame(utterance, &entry->error);
        g_propagate_error(error, g_steal_pointer(&entry->error));
        return FALSE;
    }
    if (entry->error)
        spf_report_fault(self, TRUE, utterance, g_steal_pointer(&entry->error));

    SpfRecord record = {utterance->key, utterance->skipped, spf_utterance_speaker(utterance),
                        .rows = entry->rows, .duration = utterance->duration};
    if (entry->encoded && !class->write_encoded(self, &record, entry->encoded, error))
        return FALSE;
    if (!entry->encoded && !record.skipped &&
        !(class->begin(self, &record, entry->rows, entry->dim, error) &&
          class->append(self, (const float *)entry->map.data, entry->rows, entry->dim, error) &&
          class->end(self, &record, entry->dim, error)))
        return FALSE;
    return spf_writer_account(self, &record, utterance->checkpoint, error);
}

static gboolean store_ready(SpfWriter *self, gboolean drain, GError **error)
{
    SpfQueue *queue = spf_writer_private(self)->queue;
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
    SpfWriterPrivate *priv = spf_writer_private(self);
    const SpfFormat *format = &priv->tracker.format;
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.priv = priv, spf_utterance_copy(utterance), format->dim, .buffer = buffer};
    g_free(entry->utterance->key);
    entry->utterance->key = g_steal_pointer(&priv->key);

    if (buffer && !gst_buffer_map(buffer, &entry->map, GST_MAP_READ))
        g_set_error(&entry->error, SPF_ERROR, SPF_ERROR_FAILED, "cannot map a buffer");
    else if (entry->map.size)
        entry->rows = (gint64)(entry->map.size / spf_format_unit_size(format));
    if (entry->rows && utterance->duration < 0)
        entry->utterance->duration = spf_format_seconds(format, entry->rows);
    if (!entry->rows && !utterance->skipped && !entry->error)
        g_set_error(&entry->error, SPF_ERROR, SPF_ERROR_LEFT_OUT, "too short for one frame");

    entry->job =
        (SpfJob){entry->rows && priv->layout.encode ? encode_entry : NULL, entry->map.size};
    spf_queue_push(priv->queue, &entry->job);
    return store_ready(self, !priv->tracker.in_corpus, error);
}

static char *default_key(SpfWriter *self)
{
    const char *key = spf_writer_private(self)->settings->key;
    g_autoptr(GstQuery) query = gst_query_new_uri();
    g_autofree char *uri = NULL;
    if (!key && gst_pad_peer_query(GST_BASE_SINK_PAD(self), query))
        gst_query_parse_uri(query, &uri);
    g_autofree char *path = uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
    return path ? spf_key_from_path(path) : g_strdup(key ? key : "stream");
}

/* Finds the utterance's key, and starts the run if this is the first of a stream. */
static gboolean admit(SpfWriter *self, const SpfUtterance *utterance, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    if (priv->state == SPF_WRITER_FINISHED)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "more features came after the output was finished");
    if (priv->state == SPF_WRITER_OPEN &&
        !spf_writer_begin_run(
            self, spf_upstream_is_live(GST_BASE_SINK_PAD(self)) ? SPF_RUN_LIVE : SPF_RUN_STREAM, 0,
            error))
        return FALSE;

    g_free(priv->key);
    priv->key = g_strdup(utterance->key);
    if (!priv->key) {
        g_autofree char *name = default_key(self);
        g_autofree char *stem = g_strconcat(utterance->prefix ? utterance->prefix : "", name, NULL);
        priv->key = g_strdup(stem);
        while (g_hash_table_contains(priv->keys, priv->key)) {
            g_free(priv->key);
            priv->key = g_strdup_printf("%s-%u", stem, ++priv->unnamed + 1);
        }
    }
    if (!spf_check_key(priv->key, error) ||
        (utterance->speaker && !spf_check_key(utterance->speaker, error)))
        return FALSE;
    return g_hash_table_add(priv->keys, g_strdup(priv->key)) ||
           spf_throw(error, SPF_ERROR_FORMAT, "duplicate key %s", priv->key);
}

static GstFlowReturn on_open(gpointer self, GstBuffer *first, gboolean whole)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    GError *error = NULL;
    if (!admit(self, priv->tracker.current, &error))
        return fail(self, error);

    const gboolean live = priv->kind == SPF_RUN_LIVE;
    if (live && !whole && !priv->layout.can_stream)
        return fail(self,
                    g_error_new(SPF_ERROR, SPF_ERROR_SETTINGS,
                                "%s needs each utterance whole, so it cannot work on live input",
                                priv->layout.why_no_stream));
    priv->streaming =
        first && !whole && priv->layout.can_stream && (live || priv->layout.can_abort);
    priv->record = (SpfRecord){priv->key};
    g_string_truncate(priv->collected, 0);
    if (priv->streaming && !(store_ready(self, TRUE, &error) &&
                             SPF_WRITER_GET_CLASS(self)->begin(self, &priv->record, -1,
                                                               priv->tracker.format.dim, &error)))
        return fail(self, error);
    return GST_FLOW_OK;
}

static gboolean append_rows(SpfWriter *self, GstBuffer *buffer, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    const SpfFormat *format = &priv->tracker.format;
    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return spf_throw(error, SPF_ERROR_FAILED, "cannot map a buffer");
    const gint64 rows = (gint64)(map.size / spf_format_unit_size(format));
    const gboolean ok =
        SPF_WRITER_GET_CLASS(self)->append(self, (const float *)map.data, rows, format->dim, error);
    gst_buffer_unmap(buffer, &map);
    priv->record.rows += rows;
    return ok;
}

/* Writes rows of the open utterance as they come. `buffer` may be NULL at its end. */
static gboolean stream_rows(SpfWriter *self, GstBuffer *buffer, gboolean ends, GError **error)
{
    const SpfWriterClass *class = SPF_WRITER_GET_CLASS(self);
    SpfWriterPrivate *priv = spf_writer_private(self);
    const SpfFormat *format = &priv->tracker.format;

    if (buffer && !append_rows(self, buffer, error))
        return FALSE;
    if (!ends)
        return priv->kind != SPF_RUN_LIVE || class->seal(self, &priv->record, format->dim, error);

    const SpfUtterance *utterance = priv->tracker.current;
    priv->streaming = FALSE;
    priv->record.speaker = utterance->speaker ? utterance->speaker : priv->key;
    priv->record.duration = utterance->duration >= 0
                                ? utterance->duration
                                : spf_format_seconds(format, priv->record.rows);
    if (!priv->record.rows)
        return class->abort(self, &priv->record, error) &&
               queue_entry(self, utterance, NULL, error);
    return class->end(self, &priv->record, format->dim, error) &&
           spf_writer_account(self, &priv->record, utterance->checkpoint, error);
}

static gboolean take_data(SpfWriter *self, GstBuffer *buffer, gboolean ends, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    GString *collected = priv->collected;
    priv->has_data |= priv->kind == SPF_RUN_LIVE;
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
    SpfWriterPrivate *priv = spf_writer_private(self);
    const gboolean streaming = priv->streaming;
    priv->streaming = FALSE;
    return !streaming || SPF_WRITER_GET_CLASS(self)->abort(self, &priv->record, error);
}

static GstFlowReturn on_skip(gpointer self, const SpfUtterance *utterance, gboolean was_open)
{
    GError *error = NULL;
    return (was_open ? abort_open(self, &error) : admit(self, utterance, &error)) &&
                   queue_entry(self, utterance, NULL, &error)
               ? GST_FLOW_OK
               : fail(self, error);
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer)
{
    SpfWriterPrivate *priv = spf_writer_private(sink);
    if (priv->failed)
        return GST_FLOW_ERROR;
    const GstFlowReturn flow = spf_tracker_buffer(&priv->tracker, gst_buffer_ref(buffer));
    priv->failed |= flow != GST_FLOW_OK;
    return flow;
}

static gboolean throw_unfinished(SpfWriter *self, GError **error)
{
    const SpfWriterPrivate *priv = spf_writer_private(self);
    const gboolean resumable = priv->kind == SPF_RUN_CORPUS && priv->has_data;
    return spf_throw(error, SPF_ERROR_FAILED, "interrupted before the end of the input: '%s' %s%s",
                     priv->settings->location,
                     priv->layout.journal ? "was not written" : "is incomplete",
                     resumable ? "; run again with resume=true to go on" : "");
}

static gboolean end_corpus(SpfWriter *self, const GstStructure *fields, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    gint64 count = -1;
    gst_structure_get_int64(fields, "count", &count);
    if (!store_ready(self, TRUE, error))
        return FALSE;
    if (count != priv->accounted || priv->kind != SPF_RUN_CORPUS)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the source sent %" G_GINT64_FORMAT " utterances, but %" G_GINT64_FORMAT
                         " arrived; an element between drops data",
                         count, priv->accounted);
    return spf_writer_finish(self, error);
}

/* At EOS, or when the pipeline stops without one. A failure elsewhere needs no second message. */
static gboolean end_stream(SpfWriter *self, gboolean eos, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    if (priv->state == SPF_WRITER_FINISHED)
        return TRUE;
    if (priv->kind == SPF_RUN_LIVE)
        return spf_tracker_close(&priv->tracker) != GST_FLOW_OK || spf_writer_finish(self, error);
    if (spf_error_watch_fired(priv->watch)) {
        priv->failed = TRUE;
        return TRUE;
    }
    if (!eos || priv->kind == SPF_RUN_CORPUS)
        return throw_unfinished(self, error);
    return spf_tracker_close(&priv->tracker) != GST_FLOW_OK || spf_writer_finish(self, error);
}

/* A seek discards the open utterance. A capture cannot be made again, so it keeps what it has. */
static gboolean flush_open(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    if (priv->kind == SPF_RUN_LIVE) {
        spf_tracker_close(&priv->tracker);
        return TRUE;
    }
    if (priv->tracker.current && priv->key)
        g_hash_table_remove(priv->keys, priv->key);
    spf_tracker_flush(&priv->tracker);
    return abort_open(self, error);
}

static gboolean handle_event(SpfWriter *self, GstEvent *event, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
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
    if (priv->state != SPF_WRITER_OPEN)
        return spf_throw(error, SPF_ERROR_FORMAT, "one writer takes one corpus, and nothing else");
    gst_structure_get_int64(fields, "position", &position);
    return spf_writer_begin_run(self, SPF_RUN_CORPUS, position, error);
}

static gboolean event(GstBaseSink *sink, GstEvent *event)
{
    SpfWriterPrivate *priv = spf_writer_private(sink);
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
    if (spf_writer_private(sink)->journal &&
        !spf_writer_find_resume(SPF_WRITER(sink), &position, &error))
        fail(SPF_WRITER(sink), error);
    GST_PAD_STREAM_UNLOCK(GST_BASE_SINK_PAD(sink));
    spf_offer_resume(query, position);
    return FALSE;
}

static void stop(SpfWriter *self)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    GError *error = NULL;
    if (!priv->settings)
        return;
    if (!priv->failed && !end_stream(self, FALSE, &error))
        spf_post_error(self, error);

    g_clear_pointer(&priv->queue, spf_queue_free);
    spf_writer_close_files(self);
    spf_tracker_reset(&priv->tracker);
    spf_error_watch_free(priv->watch);
    g_hash_table_unref(priv->keys);
    g_string_free(priv->collected, TRUE);
    g_free(priv->key);
    g_free(priv->first_skipped);
    spf_settings_unref(priv->settings);
    spf_settings_forget(self);
    *priv = (SpfWriterPrivate){0};
}

static gboolean start(SpfWriter *self, GError **error)
{
    static const SpfTrackerFuncs funcs = {on_open, on_data, on_skip};
    SpfWriterPrivate *priv = spf_writer_private(self);
    if (!spf_check_process(error) || !(priv->settings = spf_settings_get(self, error)))
        return FALSE;

    priv->tracker = (SpfTracker){.element = self, .funcs = &funcs};
    priv->watch = spf_error_watch_new(self);
    priv->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    priv->collected = g_string_new(NULL);
    if (!spf_writer_open_files(self, error)) {
        priv->failed = TRUE;
        stop(self);
        return FALSE;
    }
    priv->queue = spf_queue_new(priv->layout.encode ? priv->layout.threads : 1, free_entry);
    return TRUE;
}

/* GstBaseSink's start() and stop() run between NULL and READY, but a run lasts from READY to READY.
 */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GError *error = NULL;
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start(SPF_WRITER(element), &error)) {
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
    spf_options_install(class, options);
}
