/* Follows the protocol, decides when the input is complete, and offers the files to the run.
 *
 *   open      The ledger has its lock, and nothing on the disk has changed.
 *   begun     There is a storer, from the start of a corpus or the first data of a stream.
 *   finished  The files have been offered, and there is no ledger.
 *   failed    Something was discarded, and the user has been told.
 *
 * The base class holds its preroll lock around data and events. So does all else here. */
#include "gst/base/writer.h"

#include "gst/base/foreign.h"
#include "gst/base/launcher.h"
#include "gst/base/lifecycle.h"
#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/base/run.h"
#include "gst/base/source.h"
#include "gst/base/threads.h"
#include "gst/base/tracker.h"
#include "gst/engine/corpuslists.h"
#include "gst/engine/storer.h"

/* All of it is set from start to stop. */
typedef struct {
    SpfWriterSettings *settings;
    GStrv resumed; /* the settings in the journal; under the object lock */
    SpfLedger *ledger;
    SpfStorer *storer;
    SpfTracker tracker;
    SpfHoles holes; /* of the tracker's utterance */
    gboolean live, has_whole_corpus, was_signalled, failed;
    gboolean is_streaming; /* the streaming thread is at work here */
    gboolean is_stopping;
    int unlocked;
} SpfWriterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(SpfWriter, spf_writer, GST_TYPE_BASE_SINK)

static SpfWriterPrivate *private_of(gpointer writer)
{
    return spf_writer_get_instance_private(writer);
}

static GstFlowReturn fail(SpfWriter *self, GError *error)
{
    private_of(self)->failed = TRUE;
    if (!g_error_matches(error, SPF_ERROR, SPF_ERROR_STOPPED))
        return spf_post_error(self, error);
    spf_post_discarded(self, "%s, so the output is incomplete", error->message);
    g_error_free(error);
    return GST_FLOW_FLUSHING;
}

/* A write that is stalled sits out a pause, and gives way to a flush or a stop. */
static gboolean keep_waiting(gpointer self)
{
    SpfWriterPrivate *priv = private_of(self);
    if (!g_atomic_int_get(&priv->unlocked))
        return !priv->is_stopping;
    return priv->is_streaming && gst_base_sink_wait_preroll(self) == GST_FLOW_OK;
}

static gboolean unlock(GstBaseSink *sink)
{
    g_atomic_int_set(&private_of(sink)->unlocked, TRUE);
    return TRUE;
}

static gboolean unlock_stop(GstBaseSink *sink)
{
    g_atomic_int_set(&private_of(sink)->unlocked, FALSE);
    return TRUE;
}

/* The line that leads here, with this element at its end. */
static SpfProvenance *ask_provenance(SpfWriter *self)
{
    g_auto(SpfUpstream) upstream;
    spf_query_upstream(GST_BASE_SINK_PAD(self), TRUE, &upstream);
    spf_settings_record(private_of(self)->settings, upstream.provenance);
    return g_array_ref(upstream.provenance);
}

static void report_skip(gpointer self, SpfUtterance *utterance, GError *fault)
{
    spf_report_fault(self, TRUE, utterance, fault);
}

static gboolean read_input_lists(SpfWriter *self, const SpfProvenance *line, GError **error)
{
    g_autoptr(SpfCorpus) corpus = spf_source_ref_upstream_corpus(GST_BASE_SINK_PAD(self));
    SpfInputLists *lists = spf_corpus_lists(corpus, line, error);
    return lists && spf_ledger_take_lists(private_of(self)->ledger, lists, error);
}

static gboolean begin_run(SpfWriter *self, SpfRunKind kind, gint64 position, GError **error)
{
    static const char *const names[] = {
        [SPF_RUN_CORPUS] = "a corpus", [SPF_RUN_STREAM] = "a stream", [SPF_RUN_LIVE] = "live"};
    SpfWriterPrivate *priv = private_of(self);
    g_autoptr(GArray) provenance = ask_provenance(self);
    spf_element_info(self, "the input is %s", names[kind]);
    priv->live = kind == SPF_RUN_LIVE;
    const char *data_dir = priv->settings->ledger.data_dir;
    if (!spf_run_check_outputs(self, error) ||
        (data_dir && !spf_run_check_data_dir(self, data_dir, error)) ||
        (spf_ledger_needs_lists(priv->ledger) && !read_input_lists(self, provenance, error)) ||
        !spf_ledger_begin(priv->ledger, kind, provenance, position, error))
        return FALSE;
    priv->storer =
        spf_storer_new(priv->ledger, (SpfStorerOptions){.skip_faults = priv->tracker.skip_faults,
                                                        .report = report_skip,
                                                        .holes = &priv->holes,
                                                        .owner = self});
    return TRUE;
}

/* Starts the run if this is the first utterance of a stream. */
static gboolean admit(SpfWriter *self, const SpfUtterance *utterance, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    if (priv->has_whole_corpus)
        return spf_throw(error, SPF_ERROR_FORMAT, "more features came after the end of the corpus");
    if (!priv->storer) {
        const gboolean live = spf_foreign_is_capture(GST_BASE_SINK_PAD(self));
        if (!begin_run(self, live ? SPF_RUN_LIVE : SPF_RUN_STREAM, 0, error))
            return FALSE;
    }
    g_autofree char *name =
        utterance->key ? NULL
                       : spf_foreign_name(GST_BASE_SINK_PAD(self), priv->settings->key, utterance);
    return spf_storer_admit(priv->storer, utterance, name, error);
}

static GstFlowReturn on_open(gpointer self, GstBuffer *first, gboolean whole)
{
    SpfWriterPrivate *priv = private_of(self);
    GError *error = NULL;
    spf_element_debug(self, "utterance %s is written", GST_STR_NULL(priv->tracker.current->key));
    if (!admit(self, priv->tracker.current, &error) ||
        (first && !whole && !spf_storer_expect_pieces(priv->storer, &priv->tracker.format, &error)))
        return fail(self, error);
    return GST_FLOW_OK;
}

static GstFlowReturn on_data(gpointer self, GstBuffer *buffer, gboolean ends)
{
    const SpfTracker *tracker = &private_of(self)->tracker;
    GError *error = NULL;
    const gboolean ok = spf_storer_add(private_of(self)->storer, tracker->current, &tracker->format,
                                       buffer, ends, &error);
    gst_clear_buffer(&buffer);
    if (ends)
        spf_holes_clear(&private_of(self)->holes);
    return ok ? GST_FLOW_OK : fail(self, error);
}

static GstFlowReturn on_skip(gpointer self, const SpfUtterance *utterance, gboolean was_open)
{
    GError *error = NULL;
    if ((!was_open && !admit(self, utterance, &error)) ||
        !spf_storer_skip(private_of(self)->storer, utterance, &error))
        return fail(self, error);
    spf_holes_clear(&private_of(self)->holes);
    return GST_FLOW_OK;
}

static GstFlowReturn on_hole(gpointer self, const SpfHole *hole)
{
    SpfWriterPrivate *priv = private_of(self);
    const SpfFormat *format = &priv->tracker.format;
    const gint64 row = spf_format_units_before(format, hole->offset);
    const GstClockTime end = hole->offset + (hole->filled ? hole->duration : 0);
    GError *error = NULL;
    spf_holes_add(&priv->holes, (SpfStoredHole){.row = row,
                                                .rows = spf_format_units_before(format, end) - row,
                                                .time = (gint64)hole->stream_time,
                                                .duration = (gint64)hole->lost,
                                                .filled = hole->filled});
    if (priv->storer && !spf_storer_note_holes(priv->storer, &error))
        return fail(self, error);
    return GST_FLOW_OK;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer)
{
    SpfWriterPrivate *priv = private_of(sink);
    if (priv->failed)
        return GST_FLOW_ERROR;
    if (priv->was_signalled)
        return GST_FLOW_EOS;
    if (!priv->ledger)
        return spf_post_failure(sink, SPF_ERROR_FORMAT,
                                "more features came after the output was finished");
    priv->is_streaming = TRUE;
    const GstFlowReturn flow = spf_tracker_buffer(&priv->tracker, gst_buffer_ref(buffer));
    priv->is_streaming = FALSE;
    priv->failed |= flow != GST_FLOW_OK;
    return flow;
}

/* Takes what has come for all of the input. Of a corpus, that is its whole utterances. */
static gboolean finish(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    if (!priv->tracker.in_corpus && spf_tracker_close(&priv->tracker) != GST_FLOW_OK) {
        priv->failed = TRUE;
        return TRUE;
    }
    if (priv->storer &&
        !(spf_storer_drop(priv->storer, error) && spf_storer_drain(priv->storer, error)))
        return FALSE;
    g_clear_pointer(&priv->storer, spf_storer_free);

    /* An empty shard is a complete output. Any other empty one must not replace a good one. */
    const gboolean may_be_empty = priv->tracker.is_shard && priv->has_whole_corpus;
    g_autoptr(SpfCommit) files = spf_commit_new();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *totals = spf_ledger_stage(priv->ledger, may_be_empty, files, warnings, error);
    if (!totals)
        return FALSE;
    priv->ledger = NULL;
    for (guint i = 0; i < warnings->len; i++)
        spf_post_warning(self, "%s", (char *)warnings->pdata[i]);
    if (priv->tracker.lack)
        spf_post_warning(self, "the output is kept, but is incomplete: %s", priv->tracker.lack);
    g_autofree char *summary = g_strconcat(priv->settings->location, ": ", totals, NULL);
    return spf_run_offer(self, g_steal_pointer(&files), summary, priv->live, error);
}

/* "'feats.ark' was not written", with any remedy. */
static char *describe_loss(SpfWriter *self)
{
    const SpfLedger *ledger = private_of(self)->ledger;
    const char *remedy = "";
    if (ledger->has_data && ledger->storage->stem && ledger->kind == SPF_RUN_CORPUS)
        remedy = "; run again with resume=true to go on";
    else if (ledger->has_data && ledger->storage->stem)
        remedy = "; the next run will recover the capture";
    return g_strdup_printf("'%s' %s%s", private_of(self)->settings->location,
                           ledger->storage->stem ? "was not written" : "is incomplete", remedy);
}

static gboolean end_input(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    SpfTracker *tracker = &priv->tracker;
    spf_tracker_judge(tracker);
    if (priv->settings->finish == SPF_FINISH_SIGNAL)
        return TRUE;
    if (priv->live && priv->storer)
        return finish(self, error);

    g_autofree char *loss = describe_loss(self);
    if (tracker->upstream_failed) {
        priv->failed = TRUE;
        spf_post_warning(self, "the input has failed: %s", loss);
        return TRUE;
    }
    if (priv->settings->finish == SPF_FINISH_EOS)
        return finish(self, error);
    if (tracker->in_corpus ? !priv->has_whole_corpus : tracker->lack != NULL)
        return spf_throw(error, SPF_ERROR_FAILED, "%s: %s%s",
                         tracker->lack ? tracker->lack : SPF_INTERRUPTED, loss,
                         tracker->in_corpus ? "" : "; finish=eos accepts that");
    return finish(self, error);
}

static gboolean end_corpus(SpfWriter *self, gint64 count, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    if (priv->storer && !spf_storer_drain(priv->storer, error))
        return FALSE;
    if (count != priv->ledger->accounted || priv->ledger->kind != SPF_RUN_CORPUS)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the source sent %" G_GINT64_FORMAT " utterances, but %" G_GINT64_FORMAT
                         " arrived; an element between drops data",
                         count, priv->ledger->accounted);
    priv->has_whole_corpus = TRUE;
    return TRUE;
}

/* A seek discards the open utterance. A capture cannot be made again, so it keeps what it has. */
static gboolean flush_open(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    if (priv->live)
        spf_tracker_close(&priv->tracker);
    else if (priv->tracker.opened)
        spf_post_warning(self, "a flush has discarded what came of the open utterance");
    spf_tracker_flush(&priv->tracker);
    spf_holes_clear(&priv->holes);
    return !priv->storer || spf_storer_drop(priv->storer, error);
}

static gboolean handle_event(SpfWriter *self, GstEvent *event, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        return flush_open(self, error);
    /* An utterance that EOS cuts off must not be closed as if it were whole. */
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        return end_input(self, error);
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS && !priv->storer)
        priv->live = spf_foreign_is_capture(GST_BASE_SINK_PAD(self));
    if (spf_tracker_event(&priv->tracker, event) != GST_FLOW_OK) {
        priv->failed = TRUE;
        return TRUE;
    }
    if (gst_event_has_name(event, SPF_EVENT_CORPUS_END))
        return end_corpus(self, spf_corpus_end_get_count(event), error);
    if (!gst_event_has_name(event, SPF_EVENT_CORPUS_START))
        return TRUE;
    if (priv->storer)
        return spf_throw(error, SPF_ERROR_FORMAT, "one writer takes one corpus, and nothing else");
    gint64 position = 0;
    gst_structure_get_int64(gst_event_get_structure(event), "position", &position);
    return begin_run(self, SPF_RUN_CORPUS, position, error);
}

static gboolean event(GstBaseSink *sink, GstEvent *event)
{
    SpfWriterPrivate *priv = private_of(sink);
    /* FLUSH_STOP is the one serialized event that comes without the lock. */
    const gboolean needs_lock = GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP;
    GError *error = NULL;
    if (needs_lock)
        GST_BASE_SINK_PREROLL_LOCK(sink);
    if (GST_EVENT_IS_SERIALIZED(event) && priv->ledger && !priv->failed) {
        priv->is_streaming = TRUE;
        if (!handle_event(SPF_WRITER(sink), event, &error))
            fail(SPF_WRITER(sink), error);
        priv->is_streaming = FALSE;
    }
    if (needs_lock)
        GST_BASE_SINK_PREROLL_UNLOCK(sink);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        spf_launcher_confirm_playing(sink);
    return GST_BASE_SINK_CLASS(spf_writer_parent_class)->event(sink, event);
}

static gboolean finish_on_signal(SpfWriter *self)
{
    SpfWriterPrivate *priv = private_of(self);
    GError *error = NULL;
    GST_BASE_SINK_PREROLL_LOCK(self);
    /* A stalled write lets go of the lock while the pipeline is paused. */
    if (priv->ledger && !priv->failed && !priv->is_streaming && !finish(self, &error))
        fail(self, error);
    const gboolean finished = priv->settings && !priv->ledger && !priv->failed;
    priv->was_signalled = finished;
    GST_BASE_SINK_PREROLL_UNLOCK(self);
    return finished;
}

static void answer_resume(SpfWriter *self, GstQuery *query)
{
    GError *error = NULL;
    gint64 position = 0;
    GST_BASE_SINK_PREROLL_LOCK(self);
    SpfLedger *ledger = private_of(self)->ledger;
    if (ledger) {
        g_autoptr(GArray) provenance = ask_provenance(self);
        if (!spf_ledger_find_resume(ledger, provenance, &position, &error))
            fail(self, error);
    }
    GST_BASE_SINK_PREROLL_UNLOCK(self);
    spf_offer_resume(query, position);
}

static gboolean query(GstBaseSink *sink, GstQuery *query)
{
    GST_OBJECT_LOCK(sink);
    const gboolean answered = spf_answer_resumed_backend(query, private_of(sink)->resumed);
    GST_OBJECT_UNLOCK(sink);
    if (answered)
        return TRUE;
    if (!spf_is_resume_query(query))
        return GST_BASE_SINK_CLASS(spf_writer_parent_class)->query(sink, query);
    answer_resume(SPF_WRITER(sink), query);
    return FALSE;
}

/* The pipeline stops, and the files have not been offered. */
static void stop_early(SpfWriter *self)
{
    SpfWriterPrivate *priv = private_of(self);
    const gboolean waits = priv->settings->finish == SPF_FINISH_SIGNAL;
    g_autofree char *loss = describe_loss(self);
    GError *error = NULL;
    priv->is_stopping = TRUE;
    if (waits)
        spf_post_discarded(self, "the signal finish was not emitted: %s", loss);
    else if (!priv->live)
        spf_post_discarded(self, SPF_INTERRUPTED ": %s", loss);
    else if (!priv->storer)
        spf_post_warning(self, "the capture was stopped before its first frame: %s", loss);
    else if (!finish(self, &error))
        fail(self, error);
}

static void stop(gpointer self)
{
    SpfWriterPrivate *priv = private_of(self);
    GST_BASE_SINK_PREROLL_LOCK(self);
    if (priv->ledger && !priv->failed)
        stop_early(self);
    spf_run_leave(self);

    g_clear_pointer(&priv->storer, spf_storer_free);
    g_clear_pointer(&priv->ledger, spf_ledger_free);
    g_clear_pointer(&priv->settings, spf_settings_unref);
    spf_tracker_reset(&priv->tracker);
    spf_holes_clear(&priv->holes);
    GST_OBJECT_LOCK(self);
    g_strfreev(priv->resumed);
    *priv = (SpfWriterPrivate){0};
    GST_OBJECT_UNLOCK(self);
    GST_BASE_SINK_PREROLL_UNLOCK(self);
}

static gboolean open_ledger(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = private_of(self);
    const SpfWriterSettings *settings = priv->settings;
    if (!settings->location || !*settings->location)
        return spf_throw(error, SPF_ERROR_SETTINGS, "location is not set");
    if (settings->key && !spf_check_key(settings->key, error))
        return spf_rethrow(error, "key: ");
    SpfStorage *storage = SPF_WRITER_GET_CLASS(self)->make_storage(settings, error);
    if (!storage)
        return FALSE;

    g_autofree char *warning = NULL;
    const SpfPatience patience = {.keep_waiting = keep_waiting, .owner = self};
    priv->ledger = spf_ledger_open(storage, &settings->ledger, patience, &warning, error);
    if (warning)
        spf_post_warning(self, "%s", warning);
    return priv->ledger != NULL;
}

static gboolean start(gpointer self, GError **error)
{
    static const SpfTrackerFuncs funcs = {
        .open = on_open, .data = on_data, .skip = on_skip, .hole = on_hole};
    SpfWriterPrivate *priv = private_of(self);
    if (!spf_check_process(error))
        return FALSE;
    priv->settings = spf_properties_start(self, error);
    if (!priv->settings || !open_ledger(self, error))
        return FALSE;

    spf_run_join(self, priv->settings->location, TRUE);
    priv->tracker = (SpfTracker){
        .element = self, .pad = GST_BASE_SINK_PAD(self), .funcs = &funcs, .owner = self};
    spf_tracker_watch(&priv->tracker);
    GStrv resumed = spf_ledger_resumed_settings(priv->ledger);
    GST_OBJECT_LOCK(self);
    priv->resumed = resumed;
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

/* GstBaseSink's start() and stop() run between NULL and READY, but a run lasts from READY to READY.
 */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    static const SpfLifeCycle life_cycle = {.start = start, .stop = stop};
    return spf_change_state(element, transition, spf_writer_parent_class, &life_cycle);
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
    sink_class->unlock = unlock;
    sink_class->unlock_stop = unlock_stop;
    spf_add_pad_template(class, GST_PAD_SINK, SPF_FEATURE_CAPS);

    g_signal_new_class_handler("finish", SPF_TYPE_WRITER, G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION,
                               G_CALLBACK(finish_on_signal), NULL, NULL, NULL, G_TYPE_BOOLEAN, 0);
}

void spf_writer_class_describe(gpointer class, const SpfOptionSet *options, const char *name,
                               const char *description)
{
    gst_element_class_set_static_metadata(class, name, "Sink/File", description, SPF_AUTHORS);
    spf_properties_install(class, options);
}
