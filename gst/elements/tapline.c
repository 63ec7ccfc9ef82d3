/* The line is in one of these states:
 *
 *   stopped  Until the first data, and after a start that has failed.
 *   running  It is PLAYING, even while the player is paused.
 *   failed   After an error. Data is thrown away.
 *   ended    It has had EOS.
 *
 * Another context, such as that of a new track or a seek, makes it run again. Once it has started
 * that is done by a flush, because after a new start a writer would replace what it has stored. */
#include "gst/elements/tapline.h"

#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/protocol.h"
#include "gst/base/run.h"
#include "gst/elements/tapsinks.h"

#include <gst/app/gstappsink.h>

#define ENTRY_NAME "tap-entry"

struct SpfTapLine {
    GWeakRef tap;
    GstElement *pipeline, *entry;
    GstClock *clock;
    GstPad *pad;
    gboolean started, ended; /* for the feeding thread */

    GMutex lock;
    GCond changed;
    SpfTapContext *context; /* only the feeding thread changes it */
    gboolean failed, stopped;
    gboolean is_ending; /* EOS is on its way to some sink */
    gboolean has_new_latency;
    GstClockTime player_latency;
    GPtrArray *unfinished; /* the sinks that EOS waits for */
    GPtrArray *impatient;  /* the appsinks whose wait-on-eos has been turned off */
    char *loss;
};

GstElement *spf_tap_line_parse(const char *description, GError **error)
{
    if (!description || !description[strspn(description, " \t\r\n")]) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS, "line is not set");
        return NULL;
    }
    /* Within another launch line, single quotes hold the words together, but are not removed. */
    const int length = (int)strlen(description);
    const int quotes = length > 1 && description[0] == '\'' && description[length - 1] == '\'';
    g_autofree char *whole = g_strdup_printf("identity name=" ENTRY_NAME " ! %.*s",
                                             length - 2 * quotes, description + quotes);
    g_autoptr(GstElement) pipeline =
        gst_parse_launch_full(whole, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    if (!pipeline)
        return NULL;
    gst_object_ref_sink(pipeline);
    if (!GST_OBJECT_FLAG_IS_SET(pipeline, GST_ELEMENT_FLAG_SINK)) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS,
                    "it must end in a sink, such as arkwriter or appsink");
        return NULL;
    }
    gst_object_set_name(GST_OBJECT(pipeline), "line");
    g_object_set(pipeline, "message-forward", TRUE, NULL);
    gst_element_set_start_time(pipeline, GST_CLOCK_TIME_NONE);
    spf_mark_tapped(pipeline);
    return g_steal_pointer(&pipeline);
}

void spf_tap_line_note_loss(SpfTapLine *self, const char *reason)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (!self->loss)
        self->loss = g_strdup(reason);
}

const char *spf_tap_line_loss(SpfTapLine *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return self->loss;
}

static gboolean has_failed(SpfTapLine *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return self->failed || self->stopped;
}

static void fail(SpfTapLine *self, const char *cause)
{
    g_autoptr(GstElement) tap = g_weak_ref_get(&self->tap);
    g_autofree char *text = g_strconcat("the line has failed: ", cause, NULL);
    spf_tap_line_note_loss(self, text);
    if (tap)
        spf_post_warning(tap, "%s", text);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->failed = TRUE;
    g_cond_broadcast(&self->changed);
}

/* A pipeline shows its sinks' own EOS messages only in this wrapping. */
static void on_forwarded(SpfTapLine *self, GstMessage *wrapping)
{
    g_autoptr(GstMessage) message = NULL;
    gst_structure_get(gst_message_get_structure(wrapping), "message", GST_TYPE_MESSAGE, &message,
                      NULL);
    if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_EOS)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    g_ptr_array_remove(self->unfinished, GST_MESSAGE_SRC(message));
    g_cond_broadcast(&self->changed);
}

/* Those that make no player change its state, or wait. */
static gboolean is_for_application(GstMessage *message)
{
    GstProgressType progress;
    switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_WARNING:
    case GST_MESSAGE_INFO:
    case GST_MESSAGE_ELEMENT:
    case GST_MESSAGE_APPLICATION:
    case GST_MESSAGE_NEED_CONTEXT:
    case GST_MESSAGE_HAVE_CONTEXT:
        return TRUE;
    case GST_MESSAGE_PROGRESS:
        gst_message_parse_progress(message, &progress, NULL, NULL);
        return progress == GST_PROGRESS_TYPE_COMPLETE;
    default:
        return FALSE;
    }
}

static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer line)
{
    SpfTapLine *self = line;
    g_autoptr(GstElement) tap = g_weak_ref_get(&self->tap);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
        g_autoptr(GError) error = spf_message_to_error(message);
        fail(self, error->message);
    } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        self->is_ending = FALSE;
        g_cond_broadcast(&self->changed);
    } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_LATENCY) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        self->has_new_latency = TRUE;
    } else if (gst_message_has_name(message, "GstBinForwarded")) {
        on_forwarded(self, message);
    } else if (tap && is_for_application(message)) {
        gst_element_post_message(tap, gst_message_ref(message));
    }
    gst_message_unref(message);
    return GST_BUS_DROP;
}

/* The line gets its answers from the context, and nothing that it sends reaches the player. */
static gboolean on_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    SpfTapLine *self = gst_pad_get_element_private(pad);
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS)
        return gst_pad_query_default(pad, parent, query);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    const SpfTapContext *context = self->context;
    if (context && GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
        gst_query_set_latency(query, context->live, context->latency, GST_CLOCK_TIME_NONE);
    else if (context && context->uri && GST_QUERY_TYPE(query) == GST_QUERY_URI)
        gst_query_set_uri(query, context->uri);
    else
        return FALSE;
    return TRUE;
}

static gboolean on_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    const gboolean is_latency = GST_EVENT_TYPE(event) == GST_EVENT_LATENCY;
    gst_event_unref(event);
    return is_latency;
}

SpfTapLine *spf_tap_line_new(GstElement *tap, GstElement *pipeline, GstClock *clock)
{
    SpfTapLine *self = g_new0(SpfTapLine, 1);
    g_weak_ref_init(&self->tap, tap);
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    self->pipeline = gst_object_ref(pipeline);
    self->entry = gst_bin_get_by_name(GST_BIN(pipeline), ENTRY_NAME);
    self->clock = gst_object_ref(clock);
    self->unfinished = g_ptr_array_new();
    self->impatient = g_ptr_array_new_with_free_func(gst_object_unref);
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline), on_message, self, NULL);

    self->pad = gst_object_ref_sink(gst_pad_new("tap", GST_PAD_SRC));
    gst_pad_set_element_private(self->pad, self);
    gst_pad_set_query_function(self->pad, on_query);
    gst_pad_set_event_function(self->pad, on_event);
    gst_pad_use_fixed_caps(self->pad);
    gst_pad_link_full(self->pad, self->entry->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
    return self;
}

void spf_tap_line_free(SpfTapLine *self)
{
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(self->pipeline), NULL, NULL, NULL);
    for (guint i = 0; i < self->impatient->len; i++)
        gst_app_sink_set_wait_on_eos(self->impatient->pdata[i], TRUE);
    gst_pad_unlink(self->pad, self->entry->sinkpads->data);
    gst_object_unref(self->pad);
    gst_object_unref(self->clock);
    gst_object_unref(self->entry);
    gst_object_unref(self->pipeline);
    g_clear_pointer(&self->context, spf_tap_context_unref);
    g_ptr_array_unref(self->unfinished);
    g_ptr_array_unref(self->impatient);
    g_free(self->loss);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
    g_weak_ref_clear(&self->tap);
    g_free(self);
}

gboolean spf_tap_line_only_shows(SpfTapLine *self)
{
    g_autoptr(GPtrArray) sinks = spf_tap_sinks_awaited(self->pipeline);
    return !sinks->len;
}

void spf_tap_line_expect_stop(SpfTapLine *self)
{
    spf_tap_sinks_give_up_waiting(self->pipeline, self->impatient);
}

void spf_tap_line_set_latency(SpfTapLine *self, GstClockTime latency)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->player_latency = latency;
    self->has_new_latency = TRUE;
}

/* Pictures wait as long as the sound does, or longer if they must. */
static void update_latency(SpfTapLine *self)
{
    g_mutex_lock(&self->lock);
    const gboolean is_new = self->has_new_latency;
    const GstClockTime of_player = self->player_latency;
    self->has_new_latency = FALSE;
    g_mutex_unlock(&self->lock);
    if (!is_new)
        return;
    g_autoptr(GstQuery) query = gst_query_new_latency();
    GstClockTime own = 0;
    if (gst_element_query(self->pipeline, query))
        gst_query_parse_latency(query, NULL, &own, NULL);
    gst_element_send_event(self->pipeline, gst_event_new_latency(MAX(own, of_player)));
}

static void start(SpfTapLine *self)
{
    /* Where the player keeps to no clock, neither does the line. */
    gst_pipeline_use_clock(GST_PIPELINE(self->pipeline),
                           self->context->is_real_time ? self->clock : NULL);
    gst_pad_set_active(self->pad, TRUE);
    if (gst_element_set_state(self->pipeline, GST_STATE_READY) != GST_STATE_CHANGE_FAILURE) {
        spf_tap_sinks_disable_preroll(self->pipeline);
        self->started =
            gst_element_set_state(self->pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
    }
    if (self->started)
        return;
    gst_element_set_state(self->pipeline, GST_STATE_NULL);
    if (!has_failed(self))
        fail(self, "an element does not start");
}

static void clear_failure(SpfTapLine *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->failed = FALSE;
}

static void flush(SpfTapLine *self)
{
    spf_tap_sinks_drain(self->pipeline, self->pad);
    gst_pad_push_event(self->pad, gst_event_new_flush_start());
    clear_failure(self);
    gst_pad_push_event(self->pad, gst_event_new_flush_stop(FALSE));
    self->ended = FALSE;
}

static void send_caps(SpfTapLine *self, GstEvent *event)
{
    GstCaps *caps;
    gst_event_parse_caps(event, &caps);
    if (gst_pad_peer_query_accept_caps(self->pad, caps)) {
        gst_pad_push_event(self->pad, gst_event_new_caps(caps));
        return;
    }
    g_autofree char *text = gst_caps_to_string(caps);
    g_autofree char *cause = g_strdup_printf("it does not take %.200s", text);
    fail(self, cause);
}

static void send_segment(SpfTapLine *self, const SpfTapContext *context)
{
    GstSegment segment = context->segment;
    if (segment.format == GST_FORMAT_TIME)
        segment.base += context->origin;
    gst_pad_push_event(self->pad, spf_segment_event_new(&segment, context->segment_seqnum));
}

/* Sends the events by which a context differs from the last one, which may be NULL. */
static void announce(SpfTapLine *self, const SpfTapContext *next, const SpfTapContext *last)
{
    const gboolean is_new_stream = !last || next->stream_start != last->stream_start;
    const gboolean was_flushed = last && next->origin != last->origin;
    /* This ends the utterance, even if the next segment is the same as the last. */
    if (was_flushed)
        gst_pad_push_event(self->pad, gst_event_new_segment_done(GST_FORMAT_TIME, -1));
    if (next->stream_start && is_new_stream)
        gst_pad_push_event(self->pad, gst_event_ref(next->stream_start));
    if (next->caps && (is_new_stream || next->caps != last->caps))
        send_caps(self, next->caps);
    if (has_failed(self) || next->segment.format == GST_FORMAT_UNDEFINED || next->segment.rate < 0)
        return;
    if (is_new_stream || was_flushed || next->segment_seqnum != last->segment_seqnum ||
        !gst_segment_is_equal(&next->segment, &last->segment))
        send_segment(self, next);
}

static void enter_context(SpfTapLine *self, SpfTapContext *context)
{
    g_mutex_lock(&self->lock);
    SpfTapContext *last = g_steal_pointer(&self->context);
    self->context = spf_tap_context_ref(context);
    g_mutex_unlock(&self->lock);

    const gboolean goes_on = self->started && !self->ended && !has_failed(self);
    if (!self->started) {
        clear_failure(self);
        start(self);
    } else if (!goes_on) {
        flush(self);
    }
    if (self->started)
        announce(self, context, goes_on ? last : NULL);
    g_clear_pointer(&last, spf_tap_context_unref);
}

static void feed_buffer(SpfTapLine *self, GstBuffer *buffer)
{
    update_latency(self);
    const GstFlowReturn flow = gst_pad_push(self->pad, buffer);
    if (flow < GST_FLOW_OK && flow != GST_FLOW_EOS && !has_failed(self)) {
        g_autofree char *cause =
            g_strdup_printf("it takes no more audio (%s)", gst_flow_get_name(flow));
        fail(self, cause);
    }
}

static void feed_event(SpfTapLine *self, GstEvent *event)
{
    /* To stop early is no fault of a line that only shows or passes on features. */
    if (gst_event_has_name(event, SPF_EVENT_INCOMPLETE) && spf_run_has_members(self->entry))
        spf_tap_line_note_loss(self,
                               gst_structure_get_string(gst_event_get_structure(event), "reason"));
    gst_pad_push_event(self->pad, event);
}

/* Even a line that has failed is ended, so that its writers keep what they have. */
static void feed_eos(SpfTapLine *self, GstEvent *event)
{
    if (has_failed(self))
        flush(self);
    g_autoptr(GPtrArray) sinks = spf_tap_sinks_awaited(self->pipeline);
    g_mutex_lock(&self->lock);
    g_ptr_array_extend(self->unfinished, sinks, NULL, NULL);
    self->is_ending = TRUE;
    g_mutex_unlock(&self->lock);

    const char *loss = spf_tap_line_loss(self);
    if (loss)
        gst_pad_push_event(self->pad, spf_incomplete_event_new(loss, FALSE));
    const gboolean is_taken = gst_pad_push_event(self->pad, event);
    self->ended = TRUE;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->is_ending &= is_taken;
    while (self->is_ending && self->unfinished->len && !self->failed && !self->stopped)
        g_cond_wait(&self->changed, &self->lock);
    g_ptr_array_set_size(self->unfinished, 0);
}

void spf_tap_line_feed(SpfTapLine *self, SpfTapContext *context, GstMiniObject *data)
{
    if (context != self->context)
        enter_context(self, context);
    if (self->started && GST_IS_EVENT(data) && GST_EVENT_TYPE(data) == GST_EVENT_EOS)
        feed_eos(self, GST_EVENT(data));
    else if (has_failed(self))
        gst_mini_object_unref(data);
    else if (GST_IS_EVENT(data))
        feed_event(self, GST_EVENT(data));
    else
        feed_buffer(self, GST_BUFFER(data));
}

void spf_tap_line_finish(SpfTapLine *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    while (self->ended && self->is_ending && !self->failed && !self->stopped)
        g_cond_wait(&self->changed, &self->lock);
}

void spf_tap_line_stop(SpfTapLine *self)
{
    g_mutex_lock(&self->lock);
    self->stopped = TRUE;
    g_cond_broadcast(&self->changed);
    g_mutex_unlock(&self->lock);
    gst_element_set_state(self->pipeline, GST_STATE_NULL);
}
