/* Buffers go to the tracker. Each event is shown to that first, and then has its answer here. */
#include "gst/elements/cutstream.h"

#include "gst/base/graph.h"
#include "gst/base/messages.h"
#include "gst/base/negotiation.h"
#include "gst/base/pads.h"
#include "gst/base/run.h"
#include "gst/elements/cutinput.h"

/* No sink has a buffer until somebody has spoken, so a gap takes its place. A sink that follows
 * the clock waits for the gap's time and the latency, so on live input it goes when both are past.
 */
static void let_preroll(SpfCutStream *self)
{
    const double seconds =
        (double)GST_CLOCK_DIFF(self->origin, spf_cutter_time(self->cutter)) / GST_SECOND;
    if (self->is_live && seconds < self->settings->endpoint.min_silence)
        return;
    self->may_preroll = TRUE;
    if (self->is_live || spf_graph_is_branch(self->sink_pad)) {
        spf_cut_send_segment(self, self->origin);
        gst_pad_push_event(self->source_pad, gst_event_new_gap(self->origin, 0));
    }
}

GstFlowReturn spf_cut_stream_buffer(SpfCutStream *self, GstBuffer *buffer)
{
    if (self->pushed == GST_FLOW_NOT_LINKED && gst_pad_is_linked(self->source_pad))
        self->pushed = GST_FLOW_OK;
    if (self->flow == GST_FLOW_OK)
        self->flow = spf_tracker_buffer(&self->tracker, buffer);
    else
        gst_buffer_unref(buffer);
    if (self->flow == GST_FLOW_OK && self->cutter && !self->may_preroll)
        let_preroll(self);
    return self->flow == GST_FLOW_OK ? self->pushed : self->flow;
}

static GstFlowReturn handle_caps(SpfCutStream *self, GstEvent *event)
{
    GstCaps *input_caps;
    GError *error = NULL;
    gst_event_parse_caps(event, &input_caps);
    g_autoptr(GstCaps) caps = spf_output_caps(&self->tracker.format, FALSE, input_caps);
    if (!spf_check_peer_accepts(self->source_pad, caps, &error))
        return error ? spf_post_error(self->element, error) : GST_FLOW_FLUSHING;
    self->has_caps = TRUE;
    gst_pad_push_event(self->source_pad, gst_event_new_caps(caps));
    return GST_FLOW_OK;
}

static GstFlowReturn handle_segment(SpfCutStream *self, GstEvent *event)
{
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    if (segment->rate < 0)
        return spf_post_failure(self->element, SPF_ERROR_FORMAT, "audio cannot be cut backwards");
    self->segment_seqnum = gst_event_get_seqnum(event);
    /* An input is only still open after a segment that repeats the last. */
    if (self->tracker.opened)
        spf_timeline_shift(&self->timeline, segment);
    else
        spf_timeline_set_segment(&self->timeline, segment);
    spf_cut_send_segment(self, 0);
    return GST_FLOW_OK;
}

/* It is not passed on, because an utterance that is still held begins before it. */
static void handle_gap(SpfCutStream *self, GstEvent *event)
{
    GstClockTime time, duration;
    gst_event_parse_gap(event, &time, &duration);
    if (duration)
        spf_timeline_add_gap(&self->timeline, time, duration);
    if (self->may_preroll || !self->has_caps)
        return;
    if (self->cutter)
        let_preroll(self);
    else if (!spf_upstream_is_live(self->sink_pad))
        gst_pad_push_event(self->source_pad, gst_event_ref(event));
}

static void end_corpus(SpfCutStream *self, GstEvent *event)
{
    const gint64 count = spf_corpus_end_get_count(event) + self->surplus;
    gst_pad_push_event(self->source_pad, spf_corpus_end_event_new(count));
}

static GstFlowReturn handle_event(SpfCutStream *self, GstEvent *event)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    self->has_eos = type == GST_EVENT_EOS;
    if (self->has_eos)
        spf_tracker_judge(&self->tracker);
    const GstFlowReturn flow = spf_tracker_event(&self->tracker, event);
    if (flow != GST_FLOW_OK || type == GST_EVENT_EOS)
        return flow;
    if (type == GST_EVENT_CAPS)
        return handle_caps(self, event);
    if (type == GST_EVENT_SEGMENT)
        return handle_segment(self, event);

    if (gst_event_has_name(event, SPF_EVENT_CORPUS_START))
        self->surplus = 0;
    if (type == GST_EVENT_GAP)
        handle_gap(self, event);
    else if (gst_event_has_name(event, SPF_EVENT_CORPUS_END))
        end_corpus(self, event);
    else if (!spf_tracker_consumes(event))
        gst_pad_push_event(self->source_pad, gst_event_ref(event));
    return GST_FLOW_OK;
}

/* It cannot be sent at a flush or a stop, because the sinks have paused or stopped by then. */
static gboolean loses_speech(const SpfCutStream *self)
{
    return self->cutter &&
           (self->flow == GST_FLOW_OK ? self->is_speaking : self->flow == GST_FLOW_FLUSHING);
}

static void reset(SpfCutStream *self)
{
    spf_cut_forget_input(self);
    spf_tracker_flush(&self->tracker);
    spf_timeline_reset(&self->timeline);
    self->segment_seqnum = GST_SEQNUM_INVALID;
    self->flow = self->pushed = GST_FLOW_OK;
    self->may_preroll = FALSE;
}

gboolean spf_cut_stream_event(SpfCutStream *self, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
        if (loses_speech(self) && (self->is_capture || spf_run_feeds_writer(self->element)))
            spf_post_warning(self->element, "a flush has discarded the speech in %s from %.2f s on",
                             self->name, self->unsent_from);
        self->flow = GST_FLOW_OK;
        spf_cut_end_speech(self);
        reset(self);
        return gst_pad_push_event(self->source_pad, event);
    }
    if (self->flow == GST_FLOW_OK)
        self->flow = handle_event(self, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        return spf_tracker_pass_eos(&self->tracker, self->source_pad, event, self->flow,
                                    self->pushed == GST_FLOW_NOT_LINKED);
    gst_event_unref(event);
    /* A refused event would come back as "not negotiated" and bury the error that was posted. */
    return self->flow != GST_FLOW_NOT_NEGOTIATED;
}

void spf_cut_stream_init(SpfCutStream *self, GstElement *element, GstPad *sink_pad,
                         GstPad *source_pad)
{
    *self = (SpfCutStream){
        .element = element,
        .sink_pad = sink_pad,
        .source_pad = source_pad,
        .tracker = {
            .element = element, .pad = sink_pad, .funcs = &spf_cut_tracker_funcs, .owner = self}};
}

void spf_cut_stream_start(SpfCutStream *self, SpfEndpointerSettings *settings)
{
    self->settings = settings;
    if (spf_run_has_members(self->element))
        spf_tracker_watch(&self->tracker);
    reset(self);
}

void spf_cut_stream_stop(SpfCutStream *self)
{
    if (loses_speech(self) && self->is_capture)
        spf_post_discarded(self->element,
                           "the capture was stopped within an utterance, so the speech in %s from "
                           "%.2f s on is lost; end it with EOS, as gst-launch-1.0 -e does",
                           self->name, self->unsent_from);
    reset(self);
    spf_tracker_reset(&self->tracker);
    g_clear_pointer(&self->segments, g_hash_table_unref);
    g_clear_pointer(&self->corpus, spf_corpus_unref);
    g_clear_pointer(&self->settings, spf_settings_unref);
    spf_cut_stream_init(self, self->element, self->sink_pad, self->source_pad);
}
