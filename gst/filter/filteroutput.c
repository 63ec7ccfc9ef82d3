#include "gst/filter/filteroutput.h"

#include "gst/base/graph.h"
#include "gst/base/properties.h"

gboolean spf_filter_push_piece(gpointer stream, SpfPiece *piece, GError **error)
{
    SpfFilterStream *self = stream;
    /* An event that fails says nothing of why. The next buffer will. */
    if (piece->marker)
        gst_pad_push_event(self->source_pad, GST_EVENT_CAST(g_steal_pointer(&piece->marker)));
    if (!piece->feed.buffer)
        return TRUE;
    if (self->byproduct && piece->feed.ends &&
        !spf_byproduct_add(self->byproduct, piece->utterance, error))
        return FALSE;

    GstBuffer *buffer = gst_buffer_make_writable(g_steal_pointer(&piece->feed.buffer));
    spf_format_stamp(&piece->format, buffer, piece->origin, piece->first);
    spf_buffer_set_utterance(buffer, piece->utterance, piece->feed.ends);
    GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_GAP);
    if (piece->discont)
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    self->pushed = gst_pad_push(self->source_pad, buffer);
    self->may_preroll = TRUE;
    /* A branch may be linked later. */
    return self->pushed == GST_FLOW_OK || self->pushed == GST_FLOW_NOT_LINKED;
}

GstFlowReturn spf_filter_failure(SpfFilterStream *self, GError *error)
{
    return error ? spf_post_error(self->element, error) : self->pushed;
}

GstFlowReturn spf_filter_send_piece(SpfFilterStream *self, SpfPiece *piece)
{
    GError *error = NULL;
    return spf_runner_add(self->runner, piece, &error) ? GST_FLOW_OK
                                                       : spf_filter_failure(self, error);
}

GstFlowReturn spf_filter_send_event(SpfFilterStream *self, GstEvent *event)
{
    return spf_filter_send_piece(self, &(SpfPiece){.marker = GST_MINI_OBJECT_CAST(event)});
}

GstFlowReturn spf_filter_send_output_segment(SpfFilterStream *self)
{
    return spf_filter_send_event(
        self, spf_segment_event_new(&self->timeline.output, self->segment_seqnum));
}

GstFlowReturn spf_filter_announce(SpfFilterStream *self, SpfUtterance *utterance)
{
    SpfPiece piece = {.marker = GST_MINI_OBJECT_CAST(spf_utterance_to_event(utterance))};
    if (utterance->skipped && self->byproduct)
        spf_byproduct_skip(self->byproduct, utterance);
    if (utterance->skipped)
        piece.utterance = spf_utterance_ref(utterance);
    return spf_filter_send_piece(self, &piece);
}

/* Every utterance begins with a TIME segment, and so do the events after the last, because a
 * segment is what makes elements such as audioresample let go of their tails. */
GstFlowReturn spf_filter_send_segment(SpfFilterStream *self, double time_scale)
{
    if (!self->output_caps)
        return GST_FLOW_OK;
    spf_timeline_begin_output(&self->timeline, time_scale);
    return spf_filter_send_output_segment(self);
}

GstFlowReturn spf_filter_send_closing_segment(SpfFilterStream *self)
{
    spf_timeline_open(&self->timeline, NULL);
    return spf_filter_send_segment(self, 1);
}

void spf_filter_set_timing(SpfFilterStream *self, const SpfPrepared *prepared)
{
    const SpfTiming timing = {
        .latency = spf_format_time(&self->tracker.format, spf_pass_delay(prepared->pass)),
        .time_scale = prepared->time_scale};
    GST_OBJECT_LOCK(self->element);
    const gboolean changed = timing.latency != self->timing.latency;
    self->timing = timing;
    GST_OBJECT_UNLOCK(self->element);
    if (changed && self->live) {
        spf_element_info(self->element, "the latency is %" GST_TIME_FORMAT,
                         GST_TIME_ARGS(timing.latency));
        gst_element_post_message(self->element, gst_message_new_latency(GST_OBJECT(self->element)));
    }
}

/* Behind a tee, the other branches stop after their first buffer until every sink has had one. So
 * an element that holds its input back sends a gap, which a sink takes in its place. */
GstFlowReturn spf_filter_let_preroll(SpfFilterStream *self)
{
    const gboolean is_branch = spf_graph_is_branch(self->sink_pad);
    const GstSegment *segment = &self->timeline.output;
    GError *error = NULL;
    if (is_branch && !spf_runner_drain(self->runner, &error))
        return spf_filter_failure(self, error);
    if (is_branch && !self->may_preroll && segment->format == GST_FORMAT_TIME)
        gst_pad_push_event(self->source_pad, gst_event_new_gap(segment->position, 0));
    self->may_preroll = TRUE;
    return GST_FLOW_OK;
}
