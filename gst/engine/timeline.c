#include "gst/engine/timeline.h"

void spf_timeline_reset(SpfTimeline *self)
{
    *self = (SpfTimeline){.retimed = GST_CLOCK_TIME_NONE};
    gst_segment_init(&self->input, GST_FORMAT_TIME);
}

void spf_timeline_set_segment(SpfTimeline *self, const GstSegment *segment)
{
    if (segment->format == GST_FORMAT_TIME)
        self->input = *segment;
    else
        gst_segment_init(&self->input, GST_FORMAT_TIME);
    self->next_time = self->input.start;
}

void spf_timeline_shift(SpfTimeline *self, const GstSegment *segment)
{
    if (segment->format != GST_FORMAT_TIME)
        return;
    const double skipped = (double)(gint64)(segment->offset - self->input.offset);
    const gint64 shift =
        (gint64)(segment->base - self->input.base) - (gint64)(skipped / ABS(segment->rate));
    self->input = *segment;
    if (self->retimed != GST_CLOCK_TIME_NONE)
        self->retimed = MAX((gint64)self->retimed + shift, 0);
    if (self->output.format == GST_FORMAT_TIME)
        gst_segment_offset_running_time(&self->output, GST_FORMAT_TIME, shift);
}

/* The time of a buffer, if it has one, within the segment. */
static GstClockTime time_of(const SpfTimeline *self, GstBuffer *buffer)
{
    if (!buffer || !GST_BUFFER_PTS_IS_VALID(buffer))
        return GST_CLOCK_TIME_NONE;
    return MAX(GST_BUFFER_PTS(buffer), self->input.start);
}

void spf_timeline_open(SpfTimeline *self, GstBuffer *first)
{
    const GstClockTime time = time_of(self, first);
    self->origin = time != GST_CLOCK_TIME_NONE ? time : self->next_time;
    self->consumed = self->jumped = 0;
    self->after_gap = FALSE;
}

GstClockTime spf_timeline_expected(const SpfTimeline *self, const SpfFormat *format)
{
    return self->origin + self->jumped + spf_format_time(format, self->consumed);
}

void spf_timeline_add_gap(SpfTimeline *self, GstClockTime time, GstClockTime duration)
{
    self->after_gap = TRUE;
    self->gap_end = MAX(time, duration) <= SPF_MAX_TIME ? time + duration : GST_CLOCK_TIME_NONE;
}

/* Where the input's times jump, the samples are joined, as they would be in a recording, but the
 * times jump with them, so that they stay on the clock. */
static GstClockTimeDiff find_shift(const SpfTimeline *self, const SpfFormat *format,
                                   GstBuffer *buffer)
{
    GstClockTime time = time_of(self, buffer);
    /* Some applications give every buffer the same time. */
    if (time == GST_CLOCK_TIME_NONE || time == self->last_time)
        time = self->after_gap ? self->gap_end : GST_CLOCK_TIME_NONE;
    if (time > SPF_MAX_TIME)
        return 0;
    const gboolean is_marked = self->after_gap || GST_BUFFER_IS_DISCONT(buffer);
    const GstClockTimeDiff shift = (GstClockTimeDiff)(time - spf_timeline_expected(self, format));
    return shift < -SPF_JITTER || shift > (is_marked ? 0 : SPF_JITTER) ? shift : 0;
}

gboolean spf_timeline_add(SpfTimeline *self, const SpfFormat *format, GstBuffer *buffer,
                          gboolean ends, SpfJump *jump)
{
    gboolean jumps = FALSE;
    if (buffer && self->consumed) {
        jump->shift = find_shift(self, format, buffer);
        /* A gap event overtakes the frames that are not complete yet, so it marks only audio. */
        jumps = jump->shift || GST_BUFFER_IS_DISCONT(buffer) || (self->after_gap && !format->dim);
        jump->offset = jumps ? spf_format_time(format, self->consumed) : 0;
        self->jumped = (GstClockTimeDiff)((guint64)self->jumped + (guint64)jump->shift);
    }
    if (buffer) {
        self->after_gap = FALSE;
        self->last_time = time_of(self, buffer);
        self->consumed += (gint64)(gst_buffer_get_size(buffer) / spf_format_unit_size(format));
    }
    if (ends)
        self->next_time = spf_timeline_expected(self, format);
    return jumps;
}

/* Padding may reach past the input's stop, where a sink would drop it. */
static GstSegment endless_input(const SpfTimeline *self)
{
    GstSegment segment = self->input;
    if (segment.rate > 0)
        segment.stop = segment.duration = GST_CLOCK_TIME_NONE;
    return segment;
}

void spf_timeline_retime(SpfTimeline *self)
{
    const GstSegment segment = endless_input(self);
    if (self->retimed == GST_CLOCK_TIME_NONE)
        self->retimed = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, self->origin);
}

void spf_timeline_begin_output(SpfTimeline *self, double time_scale)
{
    GstSegment *segment = &self->output;
    *segment = endless_input(self);
    segment->position = self->origin;
    if (time_scale != 1)
        spf_timeline_retime(self);
    if (self->retimed == GST_CLOCK_TIME_NONE)
        return;
    const guint64 time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, self->origin);
    segment->time = (guint64)((double)(time == GST_CLOCK_TIME_NONE ? 0 : time) / time_scale);
    segment->start = segment->position = (guint64)((double)self->origin / time_scale);
    segment->base = self->retimed;
    segment->offset = 0;
}

void spf_timeline_end_output(SpfTimeline *self, GstClockTime duration)
{
    if (self->retimed != GST_CLOCK_TIME_NONE)
        self->retimed += duration;
}
