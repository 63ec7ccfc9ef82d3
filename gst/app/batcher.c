/* The pipeline behind a loader: a source that is told its keys, the user's line, and a sink that
 * pads utterances into the planned batches and queues a few of them. */
#include "gst/app/fence.h"
#include "gst/app/line.h"
#include "gst/app/padding.h"
#include "gst/base/pads.h"
#include "gst/base/tracker.h"
#include "gst/engine/memory.h"
#include "kernels/cuda/cuda.h"

#define WAIT_US (50 * G_TIME_SPAN_MILLISECOND)
#define RECYCLED_BATCHES 6

G_DECLARE_FINAL_TYPE(SpfBatchSink, spf_batch_sink, SPF, BATCH_SINK, GstElement)
struct _SpfBatchSink {
    GstElement parent;
    SpfBatchPlan plan;
    SpfBackend *device;

    /* For the streaming thread. */
    SpfTracker tracker;
    GstFlowReturn flow;
    GArray *pieces;
    gint64 slot;         /* the current key's index */
    gint64 batch, taken; /* the current batch's index, and how many of its keys are done */
    gint64 rows;         /* of the current utterance so far */
    gint64 shape[3];
    gssize reserved; /* of recycled memory */

    GMutex lock;
    GCond changed;
    GQueue ready;
    GString *news;
    GError *error;
    gboolean ended, closing;
};
G_DEFINE_FINAL_TYPE(SpfBatchSink, spf_batch_sink, GST_TYPE_ELEMENT)

struct SpfBatcher {
    GstElement *pipeline;
    SpfBatchSink *sink;
    char *news;
};

/* Waits until at most `most` batches are queued. */
static GstFlowReturn wait_for_room(SpfBatchSink *self, guint most)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    while (self->ready.length > most && !self->closing && !self->error)
        g_cond_wait(&self->changed, &self->lock);
    /* After an error an utterance may have been cut short, so no batch may follow. */
    return self->closing ? GST_FLOW_FLUSHING : self->error ? GST_FLOW_ERROR : GST_FLOW_OK;
}

/* Batches and their pieces come back in bursts, which would overflow the usual store of blocks. */
static void reserve_for(SpfBatchSink *self, gsize batch_size)
{
    const gssize wanted = (gssize)batch_size * RECYCLED_BATCHES;
    if (wanted > self->reserved) {
        spf_buffers_reserve(wanted - self->reserved);
        self->reserved = wanted;
    }
}

static GstFlowReturn allocate(SpfBatchSink *self, SpfBatch *batch)
{
    const gsize size = batch->shape[0] * batch->shape[1] * batch->shape[2] * sizeof(float);
    if (!self->device) {
        reserve_for(self, size);
        batch->buffer = spf_buffer_new(size, &batch->data);
        return GST_FLOW_OK;
    }
    spf_fences_collect(FALSE);
    if ((batch->buffer = spf_device_buffer_new(self->device, size, &batch->data)))
        return GST_FLOW_OK;

    /* The room may be held by batches that are queued, or that a stream is still reading. */
    const GstFlowReturn flow = wait_for_room(self, 0);
    if (flow != GST_FLOW_OK)
        return flow;
    spf_fences_collect(TRUE);
    if ((batch->buffer = spf_device_buffer_new(self->device, size, &batch->data)))
        return GST_FLOW_OK;
    return spf_post_failure(self, SPF_ERROR_FAILED,
                            "%s has no room for a batch of %" G_GSIZE_FORMAT " bytes; let go of "
                            "earlier batches, raise max_device_memory or lower max_frames",
                            self->device->name, size);
}

static GstFlowReturn queue_batch(SpfBatchSink *self)
{
    SpfBatch batch = {.shape = {self->shape[0], self->shape[1], self->shape[2]}};
    GError *error = NULL;
    GstFlowReturn flow = wait_for_room(self, self->plan.prefetch - 1);
    if (flow == GST_FLOW_OK && batch.shape[0])
        flow = allocate(self, &batch);
    if (flow != GST_FLOW_OK)
        return flow;
    if (batch.buffer &&
        !spf_pad_batch(&batch, self->device, self->pieces, self->plan.pad_value, &error)) {
        gst_buffer_unref(batch.buffer);
        return spf_post_error(self, error);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    g_queue_push_tail(&self->ready, g_memdup2(&batch, sizeof(batch)));
    g_cond_broadcast(&self->changed);
    return GST_FLOW_OK;
}

static gboolean is_wanted(const SpfBatchSink *self)
{
    return self->plan.sizes[self->batch] > 0;
}

static GstFlowReturn check_key(SpfBatchSink *self, const char *key)
{
    if (self->batch < self->plan.count && !g_strcmp0(key, self->plan.keys[self->slot]))
        return GST_FLOW_OK;
    return spf_post_failure(self, SPF_ERROR_FAILED,
                            "utterance %s came out of turn; an element of the line drops, adds or "
                            "renames utterances",
                            GST_STR_NULL(key));
}

static GstFlowReturn end_utterance(SpfBatchSink *self)
{
    const char *key = self->plan.keys[self->slot];
    const gint64 rows = self->plan.lengths[self->slot++] = self->rows;
    self->rows = 0;
    if (rows && is_wanted(self)) {
        if (self->shape[2] && self->shape[2] != self->tracker.format.dim)
            return spf_post_failure(self, SPF_ERROR_FORMAT,
                                    "utterance %s has %d columns, but those before it have %d", key,
                                    self->tracker.format.dim, (int)self->shape[2]);
        self->shape[0]++;
        self->shape[1] = MAX(self->shape[1], rows);
        self->shape[2] = self->tracker.format.dim;
        if (self->shape[0] * self->shape[1] > self->plan.max_frames)
            return spf_post_failure(self, SPF_ERROR_FORMAT,
                                    "the batch with utterance %s exceeds max_frames, because the "
                                    "corpus has changed since its lengths were read",
                                    key);
    }
    if (++self->taken < ABS(self->plan.sizes[self->batch]))
        return GST_FLOW_OK;

    const GstFlowReturn flow = is_wanted(self) ? queue_batch(self) : GST_FLOW_OK;
    g_array_set_size(self->pieces, 0);
    self->batch++;
    self->taken = self->shape[0] = self->shape[1] = 0;
    return flow;
}

static GstFlowReturn on_open(gpointer sink, GstBuffer *first, gboolean whole)
{
    SpfBatchSink *self = sink;
    return check_key(self, self->tracker.current->key);
}

static GstFlowReturn on_data(gpointer sink, GstBuffer *buffer, gboolean ends)
{
    SpfBatchSink *self = sink;
    const gsize size = buffer ? gst_buffer_get_size(buffer) : 0;
    const gint64 rows = (gint64)(size / spf_format_unit_size(&self->tracker.format));
    self->rows += rows;
    if (rows && is_wanted(self))
        g_array_append_vals(self->pieces, &(SpfPiece){buffer, self->shape[0]}, 1);
    else
        gst_clear_buffer(&buffer);
    return ends ? end_utterance(self) : GST_FLOW_OK;
}

static GstFlowReturn on_skip(gpointer sink, const SpfUtterance *utterance, gboolean was_open)
{
    SpfBatchSink *self = sink;
    GArray *pieces = self->pieces;
    const GstFlowReturn flow = check_key(self, utterance->key);
    if (flow != GST_FLOW_OK)
        return flow;
    while (pieces->len && g_array_index(pieces, SpfPiece, pieces->len - 1).item == self->shape[0])
        g_array_set_size(pieces, pieces->len - 1);
    self->rows = 0;

    g_mutex_lock(&self->lock);
    spf_note_skipped(self->news, utterance->key, utterance->skipped);
    g_mutex_unlock(&self->lock);
    return end_utterance(self);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    SpfBatchSink *self = SPF_BATCH_SINK(parent);
    if (self->flow == GST_FLOW_OK)
        return self->flow = spf_tracker_buffer(&self->tracker, buffer);
    gst_buffer_unref(buffer);
    return self->flow;
}

static gboolean handle_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    SpfBatchSink *self = SPF_BATCH_SINK(parent);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
        if (self->batch < self->plan.count)
            spf_post_failure(self, SPF_ERROR_FAILED, "the pipeline ended before utterance %s",
                             GST_STR_NULL(self->plan.keys[self->slot]));
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        self->ended = TRUE;
        g_cond_broadcast(&self->changed);
    } else if (GST_EVENT_IS_SERIALIZED(event) && self->flow == GST_FLOW_OK) {
        self->flow = spf_tracker_event(&self->tracker, event);
    }
    gst_event_unref(event);
    return TRUE;
}

static gboolean answer_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS || SPF_BATCH_SINK(parent)->device)
        return gst_pad_query_default(pad, parent, query);
    GstCaps *filter;
    gst_query_parse_caps(query, &filter);
    g_autoptr(GstCaps) caps = gst_caps_from_string(SPF_FEATURE_CAPS);
    if (filter)
        gst_caps_take(&caps, gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST));
    gst_query_set_caps_result(query, caps);
    return TRUE;
}

static void clear_piece(gpointer piece)
{
    gst_buffer_unref(((SpfPiece *)piece)->buffer);
}

static void free_batch(gpointer data)
{
    g_autofree SpfBatch *batch = data;
    gst_clear_buffer(&batch->buffer);
}

static void finalize(GObject *object)
{
    SpfBatchSink *self = SPF_BATCH_SINK(object);
    spf_tracker_reset(&self->tracker);
    g_array_unref(self->pieces);
    g_queue_clear_full(&self->ready, free_batch);
    spf_buffers_reserve(-self->reserved);
    g_string_free(self->news, TRUE);
    g_clear_error(&self->error);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
    G_OBJECT_CLASS(spf_batch_sink_parent_class)->finalize(object);
}

static void spf_batch_sink_init(SpfBatchSink *self)
{
    static const SpfTrackerFuncs funcs = {on_open, on_data, on_skip};
    GstPad *pad = spf_add_pad(GST_ELEMENT(self), "sink", handle_event, answer_query);
    gst_pad_set_chain_function(pad, chain);
    GST_OBJECT_FLAG_SET(self, GST_ELEMENT_FLAG_SINK);
    self->tracker = (SpfTracker){.element = self, .funcs = &funcs};
    self->pieces = g_array_new(FALSE, FALSE, sizeof(SpfPiece));
    g_array_set_clear_func(self->pieces, clear_piece);
    self->news = g_string_new(NULL);
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
}

static void spf_batch_sink_class_init(SpfBatchSinkClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    spf_add_pad_template(class, GST_PAD_SINK, SPF_ANYWHERE(SPF_FEATURES_TYPE, SPF_FEATURE_FIELDS));
}

/* Every message is dropped here, because nobody else would empty the bus. */
static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer sink)
{
    SpfBatchSink *self = sink;
    g_autoptr(GError) warning = NULL;
    /* cmvn listens for errors through this signal. */
    gst_bus_sync_signal_handler(bus, message, NULL);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR && !self->error) {
        gst_message_parse_error(message, &self->error, NULL);
        g_cond_broadcast(&self->changed);
    } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) {
        gst_message_parse_warning(message, &warning, NULL);
        if (!g_str_has_prefix(warning->message, "skipped "))
            spf_note_skipped(self->news, "", warning->message);
    }
    gst_message_unref(message);
    return GST_BUS_DROP;
}

static gboolean open_device(SpfBatchSink *sink, GError **error)
{
    g_autofree char *number = g_strdup_printf("%d", sink->plan.device);
    SpfKernelError cause;
    return sink->plan.device < 0 ||
           spf_cuda_open(number, sink->plan.max_device_memory, &sink->device, 1, &cause) ||
           spf_throw(error, SPF_ERROR_SETTINGS, "backend=cuda: %s", cause.message);
}

static gboolean play(SpfBatcher *self, GstElement *source, SpfLine *line, GError **error)
{
    GstElement *sink = GST_ELEMENT(self->sink);
    gst_bin_add_many(GST_BIN(self->pipeline), source, line->bin, sink, NULL);
    if (!gst_element_link(source, line->elements->pdata[0]))
        return spf_throw(error, SPF_ERROR_SETTINGS, "the line does not take what the corpus holds");
    if (!gst_element_link(line->elements->pdata[line->elements->len - 1], sink))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "the line must end in features: add fbank or mfcc");
    if (gst_element_set_state(self->pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
        return TRUE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->sink->lock);
    return spf_throw(error, SPF_ERROR_FAILED, "%s",
                     self->sink->error ? self->sink->error->message : "the pipeline did not start");
}

SpfBatcher *speechfeat_private_batcher_new(SpfLine *line, const char *kind,
                                           const char *const *options, const SpfBatchPlan *plan,
                                           GError **error)
{
    g_autoptr(GstElement) source = spf_line_make_source(kind, options, error);
    if (!source)
        return NULL;
    g_object_set(source, "keys", plan->keys, NULL);

    SpfBatcher *self = g_new0(SpfBatcher, 1);
    self->pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
    self->sink = gst_object_ref_sink(g_object_new(spf_batch_sink_get_type(), NULL));
    self->sink->plan = *plan;
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(self->pipeline), on_message, self->sink, NULL);
    if (open_device(self->sink, error) && play(self, source, line, error))
        return self;
    speechfeat_private_batcher_free(self);
    return NULL;
}

void speechfeat_private_batcher_free(SpfBatcher *self)
{
    g_mutex_lock(&self->sink->lock);
    self->sink->closing = TRUE;
    g_cond_broadcast(&self->sink->changed);
    g_mutex_unlock(&self->sink->lock);

    gst_element_set_state(self->pipeline, GST_STATE_NULL);
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(self->pipeline), NULL, NULL, NULL);
    gst_object_unref(self->pipeline);
    gst_object_unref(self->sink);
    g_free(self->news);
    g_free(self);
}

SpfBatchResult speechfeat_private_batcher_next(SpfBatcher *batcher, SpfBatch *batch, GError **error)
{
    SpfBatchSink *self = batcher->sink;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (!self->ready.length && !self->error && !self->ended)
        g_cond_wait_until(&self->changed, &self->lock, g_get_monotonic_time() + WAIT_US);

    g_autofree SpfBatch *oldest = g_queue_pop_head(&self->ready);
    if (oldest) {
        *batch = *oldest;
        g_cond_broadcast(&self->changed);
        return SPF_BATCH_READY;
    }
    if (!self->error)
        return self->ended ? SPF_BATCH_END : SPF_BATCH_PENDING;
    g_propagate_error(error, g_error_copy(self->error));
    return SPF_BATCH_FAILED;
}

const char *speechfeat_private_batcher_news(SpfBatcher *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->sink->lock);
    g_free(self->news);
    self->news = g_strdup(self->sink->news->str);
    g_string_truncate(self->sink->news, 0);
    return self->news;
}

void speechfeat_private_batch_release(GstBuffer *buffer)
{
    gst_buffer_unref(buffer);
}
