#include "gst/engine/coverage.h"

#include "gst/engine/hole.h"

#include <gst/audio/audio.h>

/* By how much a stream may be shorter than its duration. A codec's delay and padding count in that,
 * but are not decoded. */
#define RAW_SLACK_SECONDS 0.005
#define CODEC_SLACK_SECONDS 0.1
#define CODEC_SLACK_SAMPLES 4096

gboolean spf_coverage_set_segment(SpfCoverage *self, const GstSegment *segment, guint32 seqnum,
                                  gboolean may_go_on)
{
    /* GStreamer repeats a segment as the same event, or with another offset as a new one. */
    const gboolean is_moved =
        segment->base != self->segment.base || segment->offset != self->segment.offset;
    self->segment.base = segment->base;
    self->segment.offset = segment->offset;
    self->was_resent = may_go_on && (is_moved || seqnum == self->seqnum) &&
                       gst_segment_is_equal(segment, &self->segment);
    self->segment = *segment;
    self->seqnum = seqnum;
    if (!self->was_resent)
        self->seconds = 0;
    return self->was_resent;
}

gboolean spf_coverage_starts_over(SpfCoverage *self, GstClockTime time)
{
    const gboolean starts_over = self->was_resent && time != GST_CLOCK_TIME_NONE &&
                                 self->last_time != GST_CLOCK_TIME_NONE && time <= self->last_time;
    self->was_resent = FALSE;
    self->last_time = time;
    if (starts_over)
        self->seconds = 0;
    if (self->seconds == 0)
        self->first_time = time;
    return starts_over;
}

GstClockTime spf_coverage_stream_time(const SpfCoverage *self, GstClockTime time)
{
    if (self->segment.format == GST_FORMAT_TIME &&
        gst_segment_to_stream_time_full(&self->segment, GST_FORMAT_TIME, time, &time) <= 0)
        return 0;
    return time;
}

GstClockTime spf_coverage_start(const SpfCoverage *self)
{
    return self->segment.format == GST_FORMAT_TIME ? self->segment.start : 0;
}

/* A timestamp that jumps back within a stream costs no samples. */
static gboolean clips_start(const SpfCoverage *self)
{
    return self->seconds == 0 || self->was_resent || self->segment.rate < 0;
}

/* After a seek without a stop, matroskademux gives the file's rounded duration as one, and auparse
 * gives 0. Neither counts. */
static GstClockTime find_stop(const GstSegment *segment)
{
    if (segment->stop == GST_CLOCK_TIME_NONE || segment->stop == 0 ||
        segment->stop < segment->start ||
        gst_segment_to_stream_time(segment, GST_FORMAT_TIME, segment->stop) >= segment->duration)
        return GST_CLOCK_TIME_NONE;
    return segment->stop;
}

/* The whole samples from one time to another, or 0 if that is the earlier. */
static guint64 samples_between(const SpfFormat *format, GstClockTime from, GstClockTime to)
{
    return to > from ? gst_util_uint64_scale(to - from, format->rate_n, GST_SECOND) : 0;
}

/* Unlike gst_audio_buffer_clip(), this counts the samples and trusts no buffer's duration. */
GstBuffer *spf_coverage_clip(const SpfCoverage *self, const SpfFormat *format, GstBuffer *buffer)
{
    const GstSegment *segment = &self->segment;
    const GstClockTime time = GST_BUFFER_PTS(buffer);
    const gsize size = gst_buffer_get_size(buffer), unit = spf_format_unit_size(format);
    if (segment->format != GST_FORMAT_TIME || time > SPF_MAX_TIME || size == 0 || size % unit)
        return buffer;

    const guint64 count = size / unit;
    const GstClockTime end = time + spf_format_time(format, (gint64)count);
    const GstClockTime stop = find_stop(segment);
    const guint64 early = clips_start(self) ? samples_between(format, time, segment->start) : 0;
    const guint64 late = samples_between(format, stop, end);
    if (early + late == 0)
        return buffer;
    if (early + late >= count || end <= segment->start || time >= stop) {
        gst_buffer_unref(buffer);
        return NULL;
    }
    buffer = gst_audio_buffer_truncate(buffer, (int)unit, early, count - early - late);
    GST_BUFFER_PTS(buffer) = early ? segment->start : time;
    return buffer;
}

char *spf_coverage_check(const SpfCoverage *self, const SpfFormat *format, GstClockTime duration,
                         gboolean is_decoded)
{
    const GstSegment *segment = &self->segment;
    GstClockTime start = 0, end = duration;
    if (duration == GST_CLOCK_TIME_NONE || self->seconds == 0)
        return NULL;

    /* A seek asks for a part. */
    if (segment->format == GST_FORMAT_TIME) {
        if (segment->rate != 1 || segment->applied_rate != 1)
            return NULL;
        end = MIN(end, gst_segment_to_stream_time(segment, GST_FORMAT_TIME, segment->stop));
        start = segment->time;
    }
    /* Audio need not begin with its container, and Matroska counts its duration from the timestamp
     * 0, wherever its first one lies. */
    if (segment->format == GST_FORMAT_TIME && is_decoded) {
        const GstClockTime first =
            gst_segment_to_stream_time(segment, GST_FORMAT_TIME, self->first_time);
        if (first != GST_CLOCK_TIME_NONE)
            start = first;
        if (self->first_time < end)
            start = MAX(start, self->first_time);
    }
    const double expected = (double)GST_CLOCK_DIFF(start, end) / GST_SECOND;
    const double slack =
        is_decoded ? MAX(CODEC_SLACK_SECONDS, spf_format_seconds(format, CODEC_SLACK_SAMPLES))
                   : RAW_SLACK_SECONDS;
    if (self->seconds + slack >= expected)
        return NULL;
    return g_strdup_printf("only %.3f s of the input's %.3f s arrived", self->seconds, expected);
}
