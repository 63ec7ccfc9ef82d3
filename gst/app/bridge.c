/* The pipeline has no source and no sink: a pad of ours is linked to each end. */
#include "gst/app/bridge.h"

#include "gst/app/description.h"
#include "gst/base/messages.h"
#include "gst/base/properties.h"
#include "gst/base/sender.h"
#include "gst/base/threads.h"
#include "gst/base/tracker.h"
#include "gst/engine/memory.h"
#include "gst/filter/filter.h"

struct SpfBridge {
    SpfBridgeOptions options;
    GstElement *pipeline;
    SpfSender sender;

    /* For the thread that reaches the sink pad. */
    GstPad *sink_pad;
    SpfTracker tracker;
    GstFlowReturn flow;
    GstBufferList *pieces;

    GMutex lock;
    GCond changed;
    GError *error; /* the first on the bus */
    gboolean ended, stopped;
};

static GstFlowReturn hand_out(SpfBridge *self, SpfItem *item)
{
    /* After an error an utterance may have been cut short. */
    g_mutex_lock(&self->lock);
    const gboolean failed = self->error != NULL;
    g_mutex_unlock(&self->lock);
    if (failed)
        return GST_FLOW_ERROR;
    if (self->options.take(self->options.owner, item))
        return GST_FLOW_OK;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->stopped = TRUE;
    g_cond_broadcast(&self->changed);
    return GST_FLOW_FLUSHING;
}

static GstFlowReturn on_open(gpointer bridge, GstBuffer *first, gboolean whole)
{
    SpfBridge *self = bridge;
    gst_clear_buffer_list(&self->pieces);
    self->pieces = gst_buffer_list_new();
    return GST_FLOW_OK;
}

static GstFlowReturn on_data(gpointer bridge, GstBuffer *buffer, gboolean ends)
{
    SpfBridge *self = bridge;
    if (buffer)
        gst_buffer_list_add(self->pieces, buffer);
    if (!ends)
        return GST_FLOW_OK;

    GError *error = NULL;
    g_auto(SpfItem) item = {.utterance = spf_utterance_copy(self->tracker.current),
                            .format = self->tracker.format,
                            .buffer = spf_buffers_join(self->pieces, &error)};
    gst_clear_buffer_list(&self->pieces);
    if (!item.buffer)
        return spf_post_error(self->pipeline, error);
    const gsize length = gst_buffer_get_size(item.buffer) / spf_format_unit_size(&item.format);
    spf_utterance_set_length(item.utterance, &item.format, (gint64)length);
    return hand_out(self, &item);
}

static GstFlowReturn on_skip(gpointer bridge, const SpfUtterance *utterance, gboolean was_open)
{
    SpfBridge *self = bridge;
    g_auto(SpfItem) item = {.utterance = spf_utterance_copy(utterance),
                            .format = self->tracker.format};
    return hand_out(self, &item);
}

static GstFlowReturn sink_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    SpfBridge *self = gst_pad_get_element_private(pad);
    if (self->flow == GST_FLOW_OK)
        self->flow = spf_tracker_buffer(&self->tracker, buffer);
    else
        gst_buffer_unref(buffer);
    return self->flow;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    SpfBridge *self = gst_pad_get_element_private(pad);
    if (GST_EVENT_IS_SERIALIZED(event) && self->flow == GST_FLOW_OK)
        self->flow = spf_tracker_event(&self->tracker, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        self->ended = TRUE;
        g_cond_broadcast(&self->changed);
    }
    gst_event_unref(event);
    return TRUE;
}

/* Every message is dropped here, because nobody else would empty the bus. */
static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer bridge)
{
    SpfBridge *self = bridge;
    spf_use_own_thread(message);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        if (!self->error)
            self->error = spf_message_to_error(message);
        g_cond_broadcast(&self->changed);
    } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING && !spf_warning_is_skip(message)) {
        g_autoptr(GError) warning = spf_message_to_error(message);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        self->options.warn(self->options.owner, warning->message);
    }
    gst_message_unref(message);
    return GST_BUS_DROP;
}

static GstPad *make_pad(SpfBridge *self, GstPadDirection direction)
{
    g_autoptr(GstCaps) caps =
        gst_caps_from_string(SPF_AUDIO_CAPS(SPF_SAMPLE_FORMATS) "; " SPF_FEATURE_CAPS);
    g_autoptr(GstPadTemplate) template =
        gst_object_ref_sink(gst_pad_template_new("bridge", direction, GST_PAD_ALWAYS, caps));
    GstPad *pad = gst_object_ref_sink(gst_pad_new_from_template(template, NULL));
    gst_pad_set_element_private(pad, self);
    return pad;
}

/* Sets the first error on the bus, or else one with this text, unless the flow was stopped. */
static gboolean fail(SpfBridge *self, const char *text, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (self->stopped || spf_is_cancelled(self->options.cancel))
        return FALSE;
    if (self->error)
        g_propagate_error(error, g_error_copy(self->error));
    else
        g_set_error_literal(error, SPF_ERROR, SPF_ERROR_FORMAT, text);
    return FALSE;
}

static gboolean play(SpfBridge *self, const SpeechfeatLine *line, GError **error)
{
    g_auto(SpfDescription) description;
    if (!spf_description_parse(&description, line->description, error))
        return FALSE;
    const GPtrArray *elements = description.elements;
    const SpfStep *step = line->steps->steps;
    for (guint i = 0; i < elements->len; i++)
        if (spf_filter_get_operation(elements->pdata[i]))
            spf_properties_adopt(elements->pdata[i], step++->settings);

    gst_bin_add(GST_BIN(self->pipeline), description.bin);
    const GstElement *first = elements->pdata[0], *last = elements->pdata[elements->len - 1];
    if (GST_PAD_LINK_FAILED(gst_pad_link(self->sender.pad, first->sinkpads->data)))
        return spf_throw(error, SPF_ERROR_SETTINGS, "the line must take audio or features");
    if (GST_PAD_LINK_FAILED(gst_pad_link(last->srcpads->data, self->sink_pad)))
        return spf_throw(error, SPF_ERROR_SETTINGS, "the line must end in features or raw audio");

    gst_pad_set_active(self->sink_pad, TRUE);
    gst_pad_set_active(self->sender.pad, TRUE);
    if (gst_element_set_state(self->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
        return fail(self, "the pipeline did not start", error);
    spf_sender_start_stream(&self->sender, "speechfeat");
    if (!self->options.alone)
        spf_sender_start_corpus(&self->sender, 0, FALSE, FALSE);
    return TRUE;
}

SpfBridge *spf_bridge_new(const SpeechfeatLine *line, const SpfBridgeOptions *options,
                          GError **error)
{
    static const SpfTrackerFuncs funcs = {.open = on_open, .data = on_data, .skip = on_skip};
    g_autoptr(SpfBridge) self = g_new0(SpfBridge, 1);
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    self->options = *options;
    self->pipeline = gst_object_ref_sink(gst_pipeline_new("line"));
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(self->pipeline), on_message, self, NULL);

    self->sender = (SpfSender){.element = self->pipeline,
                               .pad = make_pad(self, GST_PAD_SRC),
                               .cancel = options->cancel,
                               .skip_faults = options->skip_faults};
    self->sink_pad = make_pad(self, GST_PAD_SINK);
    self->tracker = (SpfTracker){
        .element = self->pipeline, .pad = self->sink_pad, .funcs = &funcs, .owner = self};
    gst_pad_set_chain_function(self->sink_pad, sink_buffer);
    gst_pad_set_event_function(self->sink_pad, sink_event);
    return play(self, line, error) ? g_steal_pointer(&self) : NULL;
}

void spf_bridge_free(SpfBridge *self)
{
    gst_pad_set_active(self->sink_pad, FALSE);
    gst_element_set_state(self->pipeline, GST_STATE_NULL);
    gst_pad_set_active(self->sender.pad, FALSE);
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(self->pipeline), NULL, NULL, NULL);
    gst_object_unref(self->pipeline);
    gst_object_unref(self->sender.pad);
    gst_object_unref(self->sink_pad);
    spf_tracker_reset(&self->tracker);
    gst_clear_buffer_list(&self->pieces);
    g_clear_error(&self->error);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
    g_free(self);
}

gboolean spf_bridge_send(SpfBridge *self, SpfItem *item, GError **error)
{
    const GstFlowReturn flow = spf_sender_send(&self->sender, item);
    if (flow == GST_FLOW_OK)
        return TRUE;
    const char *key = item->utterance->key;
    g_autofree char *text = g_strdup_printf("the line stopped%s%s: %s", key ? " at utterance " : "",
                                            key ? key : "", gst_flow_get_name(flow));
    return fail(self, text, error);
}

gboolean spf_bridge_finish(SpfBridge *self, GError **error)
{
    if (!self->options.alone)
        spf_sender_end_corpus(&self->sender);
    const gboolean sent = gst_pad_push_event(self->sender.pad, gst_event_new_eos());

    g_mutex_lock(&self->lock);
    while (sent && !self->ended && !self->stopped && !self->error)
        g_cond_wait(&self->changed, &self->lock);
    const gboolean ok = self->ended && !self->stopped && !self->error;
    g_mutex_unlock(&self->lock);
    return ok || fail(self, "an element of the line refuses the end of its input", error);
}
