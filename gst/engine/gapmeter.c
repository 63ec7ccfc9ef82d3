#include "gst/engine/gapmeter.h"

#include "gst/engine/hole.h"

/* How long it takes to follow the timestamps, and to forget their jitter. A clock that is fast by
 * 1% is then 10 ms ahead of what is expected. */
#define MEMORY GST_SECOND
/* Timestamps are taken at their word once so many in a row have been this exact. */
#define STEADY_BUFFERS 4
#define EXACT (GST_MSECOND / 2)
#define MIN_PACKET (5 * GST_MSECOND)

static GstClockTimeDiff expected_time(const SpfGapMeter *self)
{
    return self->origin + self->elapsed;
}

/* By how much a time that is marked as following a loss may be off all the same. */
static GstClockTimeDiff tolerance(const SpfGapMeter *self)
{
    return MIN(2 * self->wobble, SPF_JITTER);
}

static void start_at(SpfGapMeter *self, GstClockTime time)
{
    if (!self->has_time)
        self->origin = (GstClockTimeDiff)time - self->elapsed;
    self->has_time = TRUE;
}

static SpfLoss lose(SpfGapMeter *self, GstClockTimeDiff duration)
{
    const SpfLoss loss = {.start = MAX(expected_time(self), 0), .duration = MAX(duration, 0)};
    self->origin += (GstClockTimeDiff)loss.duration;
    return loss;
}

/* After a stray buffer with an old time, the times jump forward again. Returns what is left of a
 * lead over the expected time. */
static GstClockTimeDiff come_back(SpfGapMeter *self, GstClockTimeDiff lead)
{
    if (!self->went_back || self->elapsed > self->return_by || lead < self->went_back - SPF_JITTER)
        return lead;
    const GstClockTimeDiff way = CLAMP(lead, 0, self->went_back);
    self->origin += way;
    self->went_back -= way;
    return lead - way;
}

SpfLoss spf_gap_meter_add_gap(SpfGapMeter *self, GstClockTime time, GstClockTime duration)
{
    if (!duration || time > SPF_MAX_TIME)
        return (SpfLoss){0};
    if (duration > SPF_MAX_TIME)
        duration = 0;
    /* Samples without timestamps have begun at 0. */
    start_at(self, self->samples ? (GstClockTime)self->elapsed : time);
    const GstClockTimeDiff end = (GstClockTimeDiff)(time + duration);
    const GstClockTimeDiff start = MAX((GstClockTimeDiff)time, self->after_gap ? self->gap_end : 0);
    self->gap_end = MAX(start, end);
    self->after_gap = TRUE;

    const GstClockTimeDiff lead = come_back(self, start - expected_time(self));
    if (end <= start)
        return (SpfLoss){0};
    return lose(self, end - start + (ABS(lead) > tolerance(self) ? lead : 0));
}

/* Takes a timestamp that is only a little off. The buffer lasts `duration`. */
static void follow(SpfGapMeter *self, GstClockTime time, GstClockTimeDiff lead,
                   GstClockTimeDiff duration)
{
    const GstClockTimeDiff step = GST_CLOCK_DIFF(self->last_time, time) - self->last_duration;
    if (!self->after_gap)
        self->steady = ABS(step) < EXACT ? MIN(self->steady + 1, STEADY_BUFFERS) : 0;
    if (self->steady == STEADY_BUFFERS && ABS(step) < EXACT) {
        self->origin += lead;
        self->wobble = ABS(step);
        return;
    }
    const double weight = MIN((double)duration / MEMORY, 1);
    self->origin += (GstClockTimeDiff)(weight * (double)lead);
    self->wobble = MAX(ABS(lead), (GstClockTimeDiff)((1 - weight) * (double)self->wobble));
}

/* A sender that suppresses one or two packets leaves a step that nothing marks, and that is no
 * larger than jitter may be. But no jitter is that exact. */
static gboolean skips_packets(const SpfGapMeter *self, GstClockTimeDiff lead,
                              GstClockTimeDiff packet)
{
    return self->steady == STEADY_BUFFERS && packet >= MIN_PACKET && lead > packet - EXACT &&
           (lead + EXACT) % packet < 2 * EXACT;
}

static SpfLoss compare(SpfGapMeter *self, const SpfFormat *format, GstBuffer *buffer,
                       GstClockTimeDiff duration)
{
    const GstClockTimeDiff lead =
        come_back(self, (GstClockTimeDiff)GST_BUFFER_PTS(buffer) - expected_time(self));
    const GstClockTimeDiff half_sample = GST_SECOND / 2 / format->rate_n;
    const gboolean is_marked = self->after_gap || GST_BUFFER_IS_DISCONT(buffer);
    if (lead > half_sample && lead > (is_marked ? tolerance(self) : SPF_JITTER))
        return lose(self, lead);
    if (skips_packets(self, lead, duration))
        return lose(self, lead);
    if (lead >= -SPF_JITTER) {
        follow(self, GST_BUFFER_PTS(buffer), lead, duration);
    } else {
        self->origin += lead;
        self->went_back = -lead;
        self->return_by = self->elapsed + duration + MEMORY;
    }
    return (SpfLoss){0};
}

SpfLoss spf_gap_meter_add_buffer(SpfGapMeter *self, const SpfFormat *format, GstBuffer *buffer)
{
    const GstClockTime time = GST_BUFFER_PTS(buffer);
    /* Some applications give every buffer the same time. */
    const gboolean is_timed = time <= SPF_MAX_TIME && !(self->samples && time == self->last_time);
    SpfLoss loss = {0};
    self->samples += (gint64)(gst_buffer_get_size(buffer) / spf_format_unit_size(format));
    const GstClockTimeDiff elapsed = (GstClockTimeDiff)spf_format_time(format, self->samples);
    if (is_timed) {
        start_at(self, time);
        loss = compare(self, format, buffer, elapsed - self->elapsed);
        self->last_time = time;
        self->last_duration = elapsed - self->elapsed;
    }
    self->elapsed = elapsed;
    self->after_gap = FALSE;
    return loss;
}
