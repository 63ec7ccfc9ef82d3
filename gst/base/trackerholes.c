#include "gst/base/trackerholes.h"

#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"

void spf_tracker_forget_holes(SpfTracker *self)
{
    self->meter = (SpfGapMeter){0};
    spf_mender_clear(&self->mender);
    self->just_filled = FALSE;
}

static gboolean may_fill(const SpfTracker *self)
{
    return self->gaps == SPF_GAPS_FILL && !self->format.dim && !self->in_corpus &&
           !(self->announced && self->current->length >= 0);
}

gboolean spf_tracker_is_filling(const SpfTracker *self)
{
    return self->opened && self->current && may_fill(self) && self->current->length < 0;
}

static gboolean is_too_long(const SpfHole *hole)
{
    return hole->duration > GST_SECOND * 60 * SPF_MAX_FILL_MINUTES;
}

static GstFlowReturn leave_hole(SpfTracker *self)
{
    const SpfHole hole = spf_mender_pop(&self->mender, &self->format);
    if (self->gaps == SPF_GAPS_FILL && !hole.filled && !self->told_unfilled) {
        self->told_unfilled = TRUE;
        spf_post_warning(self->element,
                         "a hole of %g s at %g s is closed and not filled, because %s",
                         (double)hole.lost / GST_SECOND, (double)hole.stream_time / GST_SECOND,
                         is_too_long(&hole)
                             ? "it is longer than " G_STRINGIFY(SPF_MAX_FILL_MINUTES) " minutes"
                             : "its utterance has a fixed length; set gaps=fill further upstream");
    }
    self->just_filled = FALSE;
    return self->funcs->hole(self->owner, &hole);
}

static GstFlowReturn fill_hole(SpfTracker *self)
{
    const SpfHole hole = spf_mender_fill(&self->mender, &self->format, self->received);
    GstFlowReturn flow = self->funcs->hole(self->owner, &hole);
    self->coverage.seconds += (double)hole.duration / GST_SECOND;
    self->just_filled = TRUE;
    while (flow == GST_FLOW_OK && spf_mender_owes_silence(&self->mender)) {
        GError *error = NULL;
        GstBuffer *silence = spf_mender_take_silence(&self->mender, &self->format, &error);
        flow = silence ? self->funcs->data(self->owner, silence, FALSE)
                       : spf_post_error(self->element, error);
    }
    return flow;
}

GstFlowReturn spf_tracker_mend(SpfTracker *self, gboolean ends)
{
    GstFlowReturn flow = GST_FLOW_OK;
    for (const SpfHole *hole;
         flow == GST_FLOW_OK && self->opened && (hole = spf_mender_peek(&self->mender));) {
        if (hole->filled || is_too_long(hole) || !spf_tracker_is_filling(self))
            flow = leave_hole(self);
        else if (ends || spf_format_units_before(&self->format, hole->offset) <= self->received)
            flow = fill_hole(self);
        else
            break;
    }
    return flow;
}

GstFlowReturn spf_tracker_open_in_silence(SpfTracker *self, GstClockTime end)
{
    const SpfHole *hole = spf_mender_peek(&self->mender);
    if (!hole || hole->offset || hole->filled || is_too_long(hole) || self->opened ||
        !may_fill(self) || !self->format.rate_n)
        return GST_FLOW_OK;
    g_autoptr(GstBuffer) first = gst_buffer_new();
    if (end != GST_CLOCK_TIME_NONE)
        GST_BUFFER_PTS(first) = end - MIN(hole->duration, end);
    if (!self->current)
        self->current = spf_utterance_new(NULL, NULL);
    self->opened = TRUE;
    return self->funcs->open(self->owner, first, FALSE);
}

static gboolean takes_holes(const SpfTracker *self)
{
    return self->funcs->hole && !self->in_corpus && !self->discarding;
}

static gboolean finds_holes(const SpfTracker *self)
{
    return takes_holes(self) && !self->format.dim && !self->follows_ours;
}

static void add_loss(SpfTracker *self, SpfLoss loss)
{
    if (!loss.duration)
        return;
    const GstClockTime start = spf_coverage_stream_time(&self->coverage, loss.start);
    const GstClockTime end = spf_coverage_stream_time(&self->coverage, loss.start + loss.duration);
    const SpfHole hole = {.offset =
                              self->received ? spf_format_time(&self->format, self->received) : 0,
                          .duration = MIN(loss.duration, SPF_MAX_TIME),
                          .stream_time = MIN(start, SPF_MAX_TIME),
                          .lost = MIN(MAX(end, start) - MIN(end, start), SPF_MAX_TIME)};
    spf_element_debug(self->element, "%" GST_TIME_FORMAT " are lost at %" GST_TIME_FORMAT,
                      GST_TIME_ARGS(hole.lost), GST_TIME_ARGS(hole.stream_time));
    spf_mender_add(&self->mender, &hole);
}

GstFlowReturn spf_tracker_take_gap(SpfTracker *self, GstEvent *event)
{
    GstClockTime time, duration;
    gst_event_parse_gap(event, &time, &duration);
    if (!finds_holes(self) || (!self->current && self->has_keys))
        return GST_FLOW_OK;
    /* A demuxer sends these while other tracks run ahead. The timestamps tell what is missing. */
    if (self->pad && spf_upstream_is_recording(self->pad))
        return GST_FLOW_OK;
    /* What lies before the segment was never to be heard. */
    const GstClockTime start = MAX(time, spf_coverage_start(&self->coverage));
    if (duration != GST_CLOCK_TIME_NONE)
        duration -= MIN(start - time, duration);
    const SpfLoss loss = spf_gap_meter_add_gap(&self->meter, start, duration);
    add_loss(self, loss);
    const GstFlowReturn flow =
        loss.duration ? spf_tracker_open_in_silence(self, loss.start + loss.duration) : GST_FLOW_OK;
    return flow == GST_FLOW_OK ? spf_tracker_mend(self, FALSE) : flow;
}

GstFlowReturn spf_tracker_take_hole(SpfTracker *self, const GstStructure *fields)
{
    SpfHole hole;
    if (!spf_hole_from_structure(&hole, fields))
        return spf_post_failure(self->element, SPF_ERROR_FORMAT,
                                "an event " SPF_EVENT_HOLE " lacks a field, or has a wrong one");
    /* A branch or a client that has joined late does not know where the utterance began. */
    if (!self->announced && self->opened)
        hole.offset = spf_format_time(&self->format, self->received);
    /* Behind an element that may move the samples, a hole that is still open is found anew. */
    if (self->current && takes_holes(self) && (hole.filled || !finds_holes(self)))
        spf_mender_add(&self->mender, &hole);
    return spf_tracker_mend(self, FALSE);
}

GstFlowReturn spf_tracker_mend_before(SpfTracker *self, GstBuffer **buffer)
{
    SpfLoss loss = {0};
    if (finds_holes(self))
        loss = spf_gap_meter_add_buffer(&self->meter, &self->format, *buffer);
    add_loss(self, loss);
    const GstFlowReturn flow = spf_tracker_mend(self, FALSE);
    if (self->just_filled && GST_BUFFER_IS_DISCONT(*buffer)) {
        *buffer = gst_buffer_make_writable(*buffer);
        GST_BUFFER_FLAG_UNSET(*buffer, GST_BUFFER_FLAG_DISCONT);
    } else if (!self->just_filled && loss.duration) {
        *buffer = gst_buffer_make_writable(*buffer);
        GST_BUFFER_FLAG_SET(*buffer, GST_BUFFER_FLAG_DISCONT);
    }
    self->just_filled = FALSE;
    return flow;
}
