#include "gst/base/source.h"

#include "gst/base/graph.h"
#include "gst/base/lifecycle.h"
#include "gst/base/messages.h"
#include "gst/base/protocol.h"
#include "gst/base/queries.h"
#include "gst/base/run.h"
#include "gst/base/sender.h"
#include "gst/base/threads.h"
#include "gst/engine/reading.h"
#include "gst/engine/sorting.h"

#define FIRST_PROGRESS_US G_USEC_PER_SEC
#define PROGRESS_US (5 * G_USEC_PER_SEC)

typedef struct {
    GstPad *pad;
    SpfCancel cancel;

    /* Set from start to stop. */
    SpfCorpus *corpus; /* changed under the object lock */
    GArray *schedule;  /* NULL for a pipe */
    gboolean is_shard;
} SpfSourcePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(SpfSource, spf_source, GST_TYPE_ELEMENT)

/* What the pad's task keeps. */
typedef struct {
    SpfSender sender;
    GstFlowReturn flow;
    gint64 first, total; /* list positions; the total of a pipe is 0 */
    gint64 start_time, next_progress;
} Run;

static SpfSourcePrivate *private_of(gpointer source)
{
    return spf_source_get_instance_private(source);
}

static void post_progress(Run *run)
{
    const gint64 now = g_get_monotonic_time();
    const double elapsed = (double)MAX(now - run->start_time, 1) / G_USEC_PER_SEC;
    const gint64 position = run->first + run->sender.count;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *audio = spf_describe_duration(run->sender.seconds);

    g_string_printf(text, "read %" G_GINT64_FORMAT, position);
    if (run->total)
        g_string_append_printf(text, " of %" G_GINT64_FORMAT, run->total);
    g_string_append_printf(text, " utterances, %s at %.0f times real time", audio,
                           run->sender.seconds / elapsed);
    if (position < run->total) {
        g_autofree char *left = spf_describe_duration(elapsed * (double)(run->total - position) /
                                                      (double)run->sender.count);
        g_string_append_printf(text, ", %s left", left);
    }
    spf_post_progress(run->sender.element, "corpus", "%s", text->str);
    run->next_progress = now + PROGRESS_US;
}

static gboolean send_item(gpointer data, guint number, SpfItem *item)
{
    Run *run = data;
    spf_element_debug(run->sender.element, "sending utterance %s%s", item->utterance->key,
                      spf_item_is_unread(item) ? " in pieces, because it is long" : "");
    g_autofree char *warning = g_steal_pointer(&item->warning);
    if (warning)
        spf_post_warning(run->sender.element, "%s", warning);
    run->flow = spf_sender_send(&run->sender, item);
    if (run->flow == GST_FLOW_OK && g_get_monotonic_time() >= run->next_progress)
        post_progress(run);
    return run->flow == GST_FLOW_OK;
}

static SpfLine *ask_line(gpointer run)
{
    return spf_query_line(((Run *)run)->sender.pad);
}

static gboolean is_running(gpointer cancel)
{
    return !spf_is_cancelled(cancel);
}

/* This is the run's plan and not a result, so it does not wait for the run's commit. */
static gboolean write_order(SpfSource *self, const double *ranks, GError **error)
{
    SpfSourcePrivate *priv = private_of(self);
    const SpfPatience patience = {.keep_waiting = is_running, .owner = &priv->cancel};
    return spf_run_check_outputs(self, error) &&
           spf_schedule_write(priv->schedule, priv->corpus->catalogue, ranks,
                              priv->corpus->settings->write_order, patience, error);
}

static void post_sort_progress(gpointer data, guint done, guint total)
{
    Run *run = data;
    if (g_get_monotonic_time() < run->next_progress)
        return;
    spf_post_progress(run->sender.element, "durations", "read %u of %u durations", done, total);
    run->next_progress = g_get_monotonic_time() + PROGRESS_US;
}

/* Sorts the schedule, and asks where in it to begin. */
static GstFlowReturn find_start(SpfSource *self, Run *run)
{
    SpfSourcePrivate *priv = private_of(self);
    g_autofree double *ranks = NULL;
    GError *error = NULL;
    run->next_progress = g_get_monotonic_time() + FIRST_PROGRESS_US;
    if (!spf_corpus_sort(priv->corpus, priv->schedule, &priv->cancel, post_sort_progress, run,
                         &ranks))
        return GST_FLOW_FLUSHING;
    if (priv->corpus->settings->write_order && !write_order(self, ranks, &error))
        return spf_post_error(self, error);

    run->total = priv->schedule->len;
    run->first = spf_query_resume(priv->pad);
    if (run->first > run->total)
        return spf_post_failure(self, SPF_ERROR_FORMAT,
                                "the journal is damaged: it runs past the list");
    if (run->first)
        spf_post_progress(self, "resume", "resuming after %" G_GINT64_FORMAT " of %u utterances",
                          run->first, priv->schedule->len);
    return GST_FLOW_OK;
}

static GstFlowReturn send_corpus(SpfSource *self, Run *run)
{
    SpfSourcePrivate *priv = private_of(self);
    g_autofree char *stream_id = gst_pad_create_stream_id(priv->pad, GST_ELEMENT(self), NULL);
    const SpfCorpusSettings *settings = priv->corpus->settings;
    const GPtrArray *warnings = priv->corpus->catalogue->warnings;
    if (priv->corpus->catalogue->format && settings->format == SPF_LIST_AUTO)
        spf_post_progress(self, "format", "reading '%s' as format=%s", settings->location,
                          priv->corpus->catalogue->format);
    for (guint i = 0; i < warnings->len; i++)
        spf_post_warning(self, "%s", (char *)warnings->pdata[i]);
    spf_sender_start_stream(&run->sender, stream_id);
    const GstFlowReturn flow = priv->schedule ? find_start(self, run) : GST_FLOW_OK;
    if (flow != GST_FLOW_OK)
        return flow;

    spf_element_info(self, "the corpus begins at position %" G_GINT64_FORMAT, run->first);
    spf_sender_start_corpus(&run->sender, run->first, priv->is_shard,
                            priv->is_shard && priv->corpus->settings->shards_split_speakers);
    g_autoptr(SpfLine) line = spf_query_line(priv->pad);
    const SpfReading reading = {.corpus = priv->corpus,
                                .schedule = priv->schedule,
                                .first = (guint)run->first,
                                .epoch = priv->corpus->settings->epoch,
                                .line = line,
                                .cancel = &priv->cancel,
                                .take = send_item,
                                .ask_line = ask_line,
                                .data = run};
    GError *error = NULL;
    if (!spf_reading_run(&reading, &error)) {
        if (error)
            return spf_post_error(self, error);
        return run->flow != GST_FLOW_OK ? run->flow : GST_FLOW_FLUSHING;
    }
    post_progress(run);
    spf_sender_end_corpus(&run->sender);
    return GST_FLOW_OK;
}

/* The pad's task. It sends the whole corpus, and pauses. */
static void run_task(gpointer self)
{
    SpfSourcePrivate *priv = private_of(self);
    const gint64 now = g_get_monotonic_time();
    Run run = {.sender = {.element = self,
                          .pad = priv->pad,
                          .cancel = &priv->cancel,
                          .skip_faults = priv->corpus->settings->skip_faults},
               .start_time = now,
               .next_progress = now + FIRST_PROGRESS_US};
    const GstFlowReturn flow = send_corpus(self, &run);
    spf_element_info(self, "ending after %" G_GINT64_FORMAT " utterances: %s", run.sender.count,
                     gst_flow_get_name(flow));

    /* Whoever returned GST_FLOW_ERROR has said why. */
    if (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR(self, flow);
    if (flow != GST_FLOW_OK)
        gst_pad_push_event(priv->pad,
                           spf_incomplete_event_new(SPF_INTERRUPTED, flow < GST_FLOW_EOS));
    gst_pad_push_event(priv->pad, gst_event_new_eos());
    gst_pad_pause_task(priv->pad);
}

static void stop(gpointer self)
{
    SpfSourcePrivate *priv = private_of(self);
    GST_OBJECT_LOCK(self);
    g_autoptr(SpfCorpus) corpus = g_steal_pointer(&priv->corpus);
    GST_OBJECT_UNLOCK(self);
    g_clear_pointer(&priv->schedule, g_array_unref);
}

static gboolean start(gpointer self, GError **error)
{
    SpfSourcePrivate *priv = private_of(self);
    spf_cancel_reset(&priv->cancel);
    if (!spf_check_process(error))
        return FALSE;
    g_autoptr(SpfSettings) settings = spf_properties_start(self, error);
    if (!settings)
        return FALSE;
    g_autoptr(SpfCorpus) corpus =
        spf_corpus_open((SpfCorpusSettings *)settings, &priv->cancel, error);
    if (!corpus || !spf_corpus_choose(corpus, &priv->schedule, &priv->is_shard, error))
        return FALSE;

    /* All shards have the digest of the whole list, so a merge can tell that they read the same. */
    const GArray *chosen = corpus->settings->keys ? priv->schedule : NULL;
    g_autofree char *digest =
        priv->schedule ? spf_schedule_digest(chosen, corpus->catalogue) : g_strdup("pipe");
    spf_settings_note(settings, SPF_LIST_DIGEST, digest);
    GST_OBJECT_LOCK(self);
    priv->corpus = g_steal_pointer(&corpus);
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

static SpfCorpus *ref_corpus(SpfSource *self)
{
    GST_OBJECT_LOCK(self);
    SpfCorpus *corpus = private_of(self)->corpus ? spf_corpus_ref(private_of(self)->corpus) : NULL;
    GST_OBJECT_UNLOCK(self);
    return corpus;
}

SpfCorpus *spf_source_ref_upstream_corpus(GstPad *sink_pad)
{
    g_autoptr(GPtrArray) before = spf_graph_upstream(sink_pad);
    if (!before->len || !SPF_IS_SOURCE(before->pdata[0]))
        return NULL;
    return ref_corpus(before->pdata[0]);
}

static gboolean answer_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    /* A query may come while the element stops. */
    g_autoptr(SpfCorpus) corpus = ref_corpus(SPF_SOURCE(parent));
    SpfUpstream *upstream = spf_parse_upstream_query(query);
    const char *path = spf_parse_reads_query(query);
    GstFormat format;

    if (path)
        return corpus && spf_corpus_reads(corpus, path);
    if (upstream) {
        if (corpus)
            spf_settings_record(corpus->settings, upstream->provenance);
    } else if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
        gst_query_set_latency(query, FALSE, 0, GST_CLOCK_TIME_NONE);
    } else if (GST_QUERY_TYPE(query) == GST_QUERY_SEEKING) {
        gst_query_parse_seeking(query, &format, NULL, NULL, NULL);
        gst_query_set_seeking(query, format, FALSE, 0, -1);
    } else {
        return gst_pad_query_default(pad, parent, query);
    }
    return TRUE;
}

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    const gboolean is_seek = GST_EVENT_TYPE(event) == GST_EVENT_SEEK;
    gst_event_unref(event);
    return !is_seek;
}

static gboolean activate(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
    if (mode != GST_PAD_MODE_PUSH)
        return FALSE;
    if (active)
        return gst_pad_start_task(pad, run_task, parent, NULL);
    spf_cancel(&private_of(parent)->cancel);
    return gst_pad_stop_task(pad);
}

/* EOS from the application ends the run without the event that says it is complete. */
static gboolean send_event(GstElement *element, GstEvent *event)
{
    const gboolean eos = GST_EVENT_TYPE(event) == GST_EVENT_EOS;
    if (eos) {
        spf_element_info(element, "interrupted by EOS from the application");
        spf_cancel(&private_of(element)->cancel);
    }
    gst_event_unref(event);
    return eos;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    static const SpfLifeCycle life_cycle = {.start = start, .stop = stop};
    return spf_change_state(element, transition, spf_source_parent_class, &life_cycle);
}

static void constructed(GObject *object)
{
    SpfSourcePrivate *priv = private_of(object);
    G_OBJECT_CLASS(spf_source_parent_class)->constructed(object);
    priv->pad = spf_add_pad(GST_ELEMENT(object), "src", source_event, answer_query);
    gst_pad_set_activatemode_function(priv->pad, activate);
}

static void finalize(GObject *object)
{
    spf_cancel_clear(&private_of(object)->cancel);
    G_OBJECT_CLASS(spf_source_parent_class)->finalize(object);
}

static void spf_source_init(SpfSource *self)
{
    GST_OBJECT_FLAG_SET(self, GST_ELEMENT_FLAG_SOURCE);
    spf_cancel_init(&private_of(self)->cancel);
}

static void spf_source_class_init(SpfSourceClass *class)
{
    G_OBJECT_CLASS(class)->constructed = constructed;
    G_OBJECT_CLASS(class)->finalize = finalize;
    GST_ELEMENT_CLASS(class)->change_state = change_state;
    GST_ELEMENT_CLASS(class)->send_event = send_event;
}
