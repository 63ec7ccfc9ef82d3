/* The pull interface: a launch line with a bounded appsink at its end. */
#include "gst/app/block.h"
#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/threads.h"

#include <gst/app/gstappsink.h>

#define SINK_NAME "speechfeat-reader"
#define MAX_QUEUED_BUFFERS 8
#define MAX_WARNINGS 1000
/* An element that fails need not send EOS, so the wait for a block looks up now and then. */
#define ERROR_POLL_SECONDS 0.05

struct SpeechfeatReader {
    GstElement *pipeline;
    GstAppSink *sink;
    gboolean started, ended;
    GstSample *sample; /* the next, once it has been waited for */
    GThread *finisher;

    GMutex lock;
    GError *error;
    GQueue warnings;
};

/* Takes the error. The first one is the cause, and any others follow from it. */
static void fail(SpeechfeatReader *self, GError *error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (self->error)
        g_error_free(error);
    else
        self->error = error;
}

static gboolean has_failed(SpeechfeatReader *self, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (self->error)
        g_propagate_error(error, g_error_copy(self->error));
    return self->error != NULL;
}

/* Every message is dropped here, because nobody else would empty the bus. */
static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer data)
{
    SpeechfeatReader *self = data;
    /* Our elements listen for errors through this signal, which a dropped message never gives. */
    gst_bus_sync_signal_handler(bus, message, NULL);

    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        fail(self, spf_message_to_error(message));
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) {
        g_autoptr(GError) warning = spf_message_to_error(message);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        g_queue_push_tail(&self->warnings, g_strdup(warning->message));
        if (self->warnings.length > MAX_WARNINGS)
            g_free(g_queue_pop_head(&self->warnings));
    }
    gst_message_unref(message);
    return GST_BUS_DROP;
}

static gboolean check_process(GError **error)
{
    g_autoptr(GError) forked = NULL;
    if (!spf_check_process(&forked))
        g_set_error_literal(error, GST_CORE_ERROR, GST_CORE_ERROR_THREAD, forked->message);
    return !forked;
}

static GstElement *build_pipeline(const char *launch_line, GError **error)
{
    if (!launch_line || !launch_line[strspn(launch_line, " \t\r\n")]) {
        g_set_error(error, GST_PARSE_ERROR, GST_PARSE_ERROR_EMPTY, "the launch line is empty");
        return NULL;
    }
    g_autofree char *line =
        g_strconcat(launch_line, " ! appsink name=" SINK_NAME " caps=" SPF_FEATURES_TYPE, NULL);
    GError *cause = NULL;
    GstElement *pipeline = gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &cause);
    if (!cause)
        return gst_object_ref_sink(pipeline);
    if (g_error_matches(cause, GST_PARSE_ERROR, GST_PARSE_ERROR_LINK) &&
        strstr(cause->message, SINK_NAME))
        g_prefix_error(&cause, "the line must end in features, without a sink: ");
    g_propagate_error(error, cause);
    return NULL;
}

SpeechfeatReader *speechfeat_reader_open(const char *launch_line, GError **error)
{
    GstElement *pipeline =
        check_process(error) && speechfeat_init(error) ? build_pipeline(launch_line, error) : NULL;
    if (!pipeline)
        return NULL;

    SpeechfeatReader *self = g_new0(SpeechfeatReader, 1);
    g_mutex_init(&self->lock);
    self->pipeline = pipeline;
    self->sink = GST_APP_SINK(gst_bin_get_by_name(GST_BIN(pipeline), SINK_NAME));
    g_object_set(self->sink, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE,
                 "max-buffers", MAX_QUEUED_BUFFERS, NULL);
    gst_base_sink_set_drop_out_of_segment(GST_BASE_SINK(self->sink), FALSE);
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline), on_message, self, NULL);
    return self;
}

GstElement *speechfeat_reader_get_pipeline(SpeechfeatReader *self)
{
    return self->pipeline;
}

static gboolean check_sample(GstSample *sample, SpfFormat *format, GError **error)
{
    const GstCaps *caps = gst_sample_get_caps(sample);
    if (!caps || !spf_format_from_structure(format, gst_caps_get_structure(caps, 0)) ||
        !format->dim)
        return spf_throw(error, SPF_ERROR_FORMAT, "the line gave something but features");
    if (gst_buffer_get_size(gst_sample_get_buffer(sample)) % spf_format_unit_size(format))
        return spf_throw(error, SPF_ERROR_FORMAT, "the line gave a buffer that ends within a row");
    return TRUE;
}

static SpeechfeatBlock *make_block(SpeechfeatReader *self, GstSample *sample)
{
    SpeechfeatBlock *block = NULL;
    SpfFormat format;
    GError *error = NULL;
    if (check_sample(sample, &format, &error))
        block = spf_block_wrap(gst_buffer_ref(gst_sample_get_buffer(sample)), &format, &error);
    if (!block) {
        spf_error_publish(error);
        fail(self, error);
        return NULL;
    }
    const GstSegment *segment = gst_sample_get_segment(sample);
    if (segment->format == GST_FORMAT_TIME)
        block->time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, block->time);
    return block;
}

static void start(SpeechfeatReader *self)
{
    if (!self->started &&
        gst_element_set_state(self->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
        fail(self, g_error_new(GST_CORE_ERROR, GST_CORE_ERROR_STATE_CHANGE,
                               "the pipeline did not start"));
        self->ended = TRUE;
    }
    self->started = TRUE;
}

/* What was computed before a failure is handed out first. But a live source may run on for ever
 * when another branch has failed. */
static void pull_sample(SpeechfeatReader *self, GstClockTime timeout)
{
    const gboolean failed = has_failed(self, NULL);
    if (!failed || !spf_upstream_is_live(GST_BASE_SINK_PAD(self->sink)))
        self->sample = gst_app_sink_try_pull_sample(self->sink, timeout);
    self->ended = !self->sample && (failed || gst_app_sink_is_eos(self->sink));
}

gboolean speechfeat_reader_wait(SpeechfeatReader *self, double seconds)
{
    if (!check_process(NULL))
        return TRUE;
    start(self);
    double left = fmax(seconds, 0);
    while (!self->sample && !self->ended) {
        pull_sample(self, (GstClockTime)(fmin(left, ERROR_POLL_SECONDS) * GST_SECOND));
        left -= ERROR_POLL_SECONDS;
        if (left <= 0)
            break;
    }
    return self->sample || self->ended;
}

SpeechfeatBlock *speechfeat_reader_next(SpeechfeatReader *self, GError **error)
{
    if (!check_process(error))
        return NULL;
    speechfeat_reader_wait(self, INFINITY);
    g_autoptr(GstSample) sample = g_steal_pointer(&self->sample);
    SpeechfeatBlock *block = sample ? make_block(self, sample) : NULL;
    self->ended = !block;
    if (self->ended)
        has_failed(self, error);
    return block;
}

static gpointer send_eos(gpointer pipeline)
{
    gst_element_send_event(pipeline, gst_event_new_eos());
    return NULL;
}

/* A source takes EOS only between two buffers, and may be waiting for room in our sink. */
void speechfeat_reader_finish(SpeechfeatReader *self)
{
    if (self->finisher || !check_process(NULL))
        return;
    start(self);
    self->finisher = g_thread_new("speechfeat-eos", send_eos, self->pipeline);
}

char *speechfeat_reader_take_warning(SpeechfeatReader *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return g_queue_pop_head(&self->warnings);
}

void speechfeat_reader_close(SpeechfeatReader *self)
{
    /* A forked child has no threads to stop, and would wait for them for ever. */
    if (!self || !check_process(NULL))
        return;
    if (self->finisher) {
        gst_pad_send_event(GST_BASE_SINK_PAD(self->sink), gst_event_new_flush_start());
        g_thread_join(self->finisher);
    }
    gst_element_set_state(self->pipeline, GST_STATE_NULL);
    g_clear_pointer(&self->sample, gst_sample_unref);
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(self->pipeline), NULL, NULL, NULL);
    gst_object_unref(self->sink);
    gst_object_unref(self->pipeline);
    g_queue_clear_full(&self->warnings, g_free);
    g_clear_error(&self->error);
    g_mutex_clear(&self->lock);
    g_free(self);
}
