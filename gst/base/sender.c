#include "gst/base/sender.h"

#include "gst/base/messages.h"
#include "gst/base/protocol.h"

void spf_sender_start_stream(SpfSender *self, const char *stream_id)
{
    GstEvent *event = gst_event_new_stream_start(stream_id);
    self->warnings = (SpfWarnings){.warn = spf_post_warning_text, .owner = self->element};
    gst_event_set_group_id(event, gst_util_group_id_next());
    gst_pad_push_event(self->pad, event);
}

void spf_sender_start_corpus(SpfSender *self, gint64 position, gboolean is_shard,
                             gboolean splits_speakers)
{
    gst_pad_push_event(self->pad,
                       spf_event_new(SPF_EVENT_CORPUS_START, "on-error", G_TYPE_STRING,
                                     self->skip_faults ? "skip" : "fail", "position", G_TYPE_INT64,
                                     position, "shard", G_TYPE_BOOLEAN, is_shard, "splits-speakers",
                                     G_TYPE_BOOLEAN, splits_speakers, NULL));
}

static void send_segment(SpfSender *self)
{
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.base = self->running_time;
    /* A segment must not come before caps, and before caps there is nothing for it to close. */
    if (self->format.rate_n)
        gst_pad_push_event(self->pad, gst_event_new_segment(&segment));
}

static GstFlowReturn send_format(SpfSender *self, const SpfFormat *format)
{
    if (spf_format_equal(format, &self->format))
        return GST_FLOW_OK;
    g_autoptr(GstCaps) caps = spf_format_to_caps(format, FALSE);
    self->format = *format;
    if (gst_pad_peer_query_accept_caps(self->pad, caps)) {
        gst_pad_push_event(self->pad, gst_event_new_caps(caps));
        return GST_FLOW_OK;
    }
    if (spf_is_cancelled(self->cancel))
        return GST_FLOW_FLUSHING;
    g_autofree char *text = gst_caps_to_string(caps);
    return spf_post_failure(self->element, SPF_ERROR_FORMAT, "what follows does not take %s", text);
}

static GstFlowReturn send_buffer(SpfSender *self, const SpfUtterance *utterance, GstBuffer *buffer,
                                 gint64 first)
{
    spf_format_stamp(&self->format, buffer, 0, first);
    spf_buffer_set_utterance(buffer, utterance,
                             (gint64)GST_BUFFER_OFFSET_END(buffer) == utterance->length);
    if (first == 0)
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    return gst_pad_push(self->pad, buffer);
}

/* A long recording or matrix goes in pieces. If one cannot be read, the utterance is withdrawn. */
static GstFlowReturn send_pieces(SpfSender *self, SpfItem *item)
{
    GstFlowReturn flow = GST_FLOW_OK;
    for (gint64 first = 0, count; flow == GST_FLOW_OK && first < item->utterance->length;
         first += count) {
        GError *error = NULL;
        if (spf_is_cancelled(self->cancel))
            return GST_FLOW_FLUSHING;
        GstBuffer *piece = spf_item_read_piece(item, first, &error);
        if (!piece) {
            flow = spf_report_fault(self->element, self->skip_faults, item->utterance, error);
            if (flow == GST_FLOW_OK)
                gst_pad_push_event(self->pad, spf_utterance_to_event(item->utterance));
            break;
        }
        if (item->is_too_loud)
            spf_warnings_tell_scale(&self->warnings, item->utterance);
        count = (gint64)(gst_buffer_get_size(piece) / spf_format_unit_size(&item->format));
        flow = send_buffer(self, item->utterance, piece, first);
    }
    return flow;
}

GstFlowReturn spf_sender_send(SpfSender *self, SpfItem *item)
{
    SpfUtterance *utterance = item->utterance;
    GstFlowReturn flow;
    self->count++;
    if (item->error)
        flow = spf_report_fault(self->element, self->skip_faults, utterance,
                                g_steal_pointer(&item->error));
    else
        flow = send_format(self, &item->format);
    if (flow != GST_FLOW_OK)
        return flow;

    send_segment(self);
    gst_pad_push_event(self->pad, spf_utterance_to_event(utterance));
    if (utterance->skipped)
        return GST_FLOW_OK;
    spf_item_tell_reading(item, &self->warnings);
    self->running_time += spf_format_time(&item->format, utterance->length);
    self->seconds += utterance->duration;
    if (item->buffer)
        return send_buffer(self, utterance, g_steal_pointer(&item->buffer), 0);
    return send_pieces(self, item);
}

void spf_sender_end_corpus(SpfSender *self)
{
    send_segment(self);
    gst_pad_push_event(self->pad, spf_corpus_end_event_new(self->count));
}
