/* Buffers go to the tracker. Each event is shown to that first, and then has its answer here. */
#include "gst/filter/filterstream.h"

#include "gst/base/eventpacking.h"
#include "gst/base/negotiation.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/base/run.h"
#include "gst/filter/filterchange.h"
#include "gst/filter/filteroutput.h"
#include "gst/filter/filterutterance.h"

SpfTiming spf_filter_stream_timing(SpfFilterStream *self)
{
    GST_OBJECT_LOCK(self->element);
    const SpfTiming timing = self->timing;
    GST_OBJECT_UNLOCK(self->element);
    return timing;
}

SpfLine *spf_filter_stream_ref_line(SpfFilterStream *self)
{
    GST_OBJECT_LOCK(self->element);
    SpfLine *line = self->line ? spf_line_ref(self->line) : NULL;
    GST_OBJECT_UNLOCK(self->element);
    return line;
}

SpfLine *spf_filter_stream_lend_line(SpfFilterStream *self)
{
    self->source_has_line = self->line->steps->operation->window != NULL;
    if (self->source_has_line && self->flow == GST_FLOW_OK)
        self->flow = spf_filter_change(self);
    return spf_line_ref(self->line);
}

GstFlowReturn spf_filter_stream_buffer(SpfFilterStream *self, GstBuffer *buffer)
{
    if (self->pushed == GST_FLOW_NOT_LINKED && gst_pad_is_linked(self->source_pad))
        self->pushed = GST_FLOW_OK;
    if (self->flow == GST_FLOW_OK)
        self->flow = spf_tracker_buffer(&self->tracker, buffer);
    else
        gst_buffer_unref(buffer);
    if (self->flow == GST_FLOW_OK && !self->may_preroll)
        self->flow = spf_filter_let_preroll(self);
    if (self->flow != GST_FLOW_OK || self->pushed != GST_FLOW_NOT_LINKED)
        return self->flow;
    self->told_not_linked = TRUE;
    return GST_FLOW_NOT_LINKED;
}

static GstFlowReturn handle_caps(SpfFilterStream *self, GstEvent *event)
{
    GstCaps *input_caps;
    SpfFormat output;
    GError *error = NULL;
    gst_event_parse_caps(event, &input_caps);
    if (!spf_line_output_format(self->line, &self->tracker.format, &output, &error))
        return spf_post_error(self->element, error);

    self->to_device = spf_line_on_gpu(self->line) && spf_peer_wants_device(self->source_pad);
    g_autoptr(GstCaps) caps = spf_output_caps(&output, self->to_device, input_caps);
    if (self->output_caps && gst_caps_is_equal(caps, self->output_caps))
        return GST_FLOW_OK;
    if (!spf_check_peer_accepts(self->source_pad, caps, &error))
        return error ? spf_post_error(self->element, error) : GST_FLOW_FLUSHING;
    spf_element_info(self->element, "the output is %" GST_PTR_FORMAT, (void *)caps);
    gst_caps_replace(&self->output_caps, caps);
    return spf_filter_send_event(self, gst_event_new_caps(caps));
}

/* A segment is kept until its utterance opens. One that `is_resent` only moves the open one. */
static GstFlowReturn handle_segment(SpfFilterStream *self, GstEvent *event, gboolean is_resent)
{
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    self->segment_seqnum = gst_event_get_seqnum(event);
    if (!is_resent) {
        spf_timeline_set_segment(&self->timeline, segment);
        return GST_FLOW_OK;
    }
    spf_timeline_shift(&self->timeline, segment);
    return self->open.piece.utterance ? spf_filter_send_output_segment(self) : GST_FLOW_OK;
}

/* The same gap in the times of an output that has, or has had, another tempo. */
static GstEvent *scale_gap(SpfFilterStream *self, GstEvent *event)
{
    const SpfFormat *format = &self->tracker.format;
    const SpfCourse *course = &self->open.course;
    GstClockTime time, duration;
    gst_event_parse_gap(event, &time, &duration);
    if (!self->open.piece.feed.pass || (course->time_scale == 1 && !self->pass_input) ||
        time > SPF_MAX_TIME)
        return gst_event_ref(event);

    const GstClockTime expected = spf_timeline_expected(&self->timeline, format);
    const GstClockTime offset = spf_format_time(format, self->timeline.consumed);
    time = spf_course_time(course, offset, self->open.piece.origin) +
           spf_course_scale(course, (GstClockTimeDiff)(time - MIN(time, expected)));
    duration = duration <= SPF_MAX_TIME
                   ? (GstClockTime)spf_course_scale(course, (GstClockTimeDiff)duration)
                   : GST_CLOCK_TIME_NONE;
    GstEvent *scaled = gst_event_new_gap(time, duration);
    gst_event_set_seqnum(scaled, gst_event_get_seqnum(event));
    return scaled;
}

static GstFlowReturn handle_gap(SpfFilterStream *self, GstEvent *event)
{
    GstClockTime time, duration;
    gst_event_parse_gap(event, &time, &duration);
    if (duration && spf_tracker_is_filling(&self->tracker))
        return self->may_preroll ? GST_FLOW_OK : spf_filter_let_preroll(self);
    if (duration)
        spf_timeline_add_gap(&self->timeline, time, duration);
    /* An utterance that is being collected has not begun in the output. */
    if (self->collected)
        return GST_FLOW_OK;
    const GstFlowReturn flow =
        self->tracker.opened ? GST_FLOW_OK : spf_filter_send_closing_segment(self);
    return flow == GST_FLOW_OK ? spf_filter_send_event(self, scale_gap(self, event)) : flow;
}

static GstFlowReturn handle_corpus_start(SpfFilterStream *self, GstEvent *event)
{
    const SpfTraits *traits = &self->line->steps->traits;
    if (self->tracker.splits_speakers && traits->gathering != SPF_GATHER_NOTHING &&
        traits->grouping == SPF_GROUP_SPEAKER)
        return spf_post_failure(self->element, SPF_ERROR_SETTINGS,
                                "statistics by speaker need whole speakers, which "
                                "shard-by=utterance splits; leave that out, or set stats");
    GError *error = NULL;
    if (!spf_runner_begin_corpus(self->runner, self->tracker.is_shard, &error))
        return spf_post_error(self->element, error);

    /* With one thread, each utterance goes through the whole pipeline anyway. */
    const int threads = spf_runner_cpu_threads(self->runner);
    self->defers = threads > 1 && traits->gathering == SPF_GATHER_NOTHING && !self->byproduct &&
                   spf_query_workers(self->source_pad) == threads;
    spf_element_info(self->element, "whole utterances are computed by %s",
                     self->defers ? "the next element's workers" : "this element's workers");
    return spf_filter_send_event(self, gst_event_ref(event));
}

static GstFlowReturn handle_corpus_end(SpfFilterStream *self, GstEvent *event)
{
    GError *error = NULL;
    const GstFlowReturn flow = spf_filter_send_closing_segment(self);
    if (flow != GST_FLOW_OK)
        return flow;
    if (!spf_runner_finish(self->runner, &error))
        return spf_filter_failure(self, error);
    self->has_whole_corpus = TRUE;
    const gint64 count = spf_corpus_end_get_count(event) * self->line->steps->traits.variants;
    gst_pad_push_event(self->source_pad, spf_corpus_end_event_new(count));
    return GST_FLOW_OK;
}

static gboolean offer_byproduct(SpfFilterStream *self, GError **error)
{
    const SpfTracker *tracker = &self->tracker;
    const char *location = self->line->steps->traits.byproduct_location;
    if (tracker->upstream_failed) {
        spf_post_warning(self->element, "the input has failed: '%s' was not written", location);
        return TRUE;
    }
    /* Whether a stream that ends early will do is for a writer downstream to say. */
    if (tracker->in_corpus ? !self->has_whole_corpus
                           : tracker->lack && !spf_run_feeds_writer(self->element))
        return spf_throw(error, SPF_ERROR_FAILED, "%s: '%s' was not written",
                         tracker->lack ? tracker->lack : SPF_INTERRUPTED, location);
    g_autoptr(SpfCommit) files = spf_commit_new();
    return spf_byproduct_stage(self->byproduct, self->line->steps->front_end, tracker->is_shard,
                               files, error) &&
           spf_run_offer(self->element, g_steal_pointer(&files), NULL, FALSE, error);
}

/* A corpus that is complete has been finished by now. What still waits at a barrier when the input
 * breaks off has no true statistics, and stays behind. */
static GstFlowReturn handle_eos(SpfFilterStream *self)
{
    GError *error = NULL;
    if (!spf_runner_drain(self->runner, &error))
        return spf_filter_failure(self, error);
    if (self->tracker.in_corpus || self->tracker.upstream_failed)
        spf_runner_discard(self->runner);
    else if (!spf_runner_finish(self->runner, &error))
        return spf_filter_failure(self, error);
    if (!self->byproduct)
        return GST_FLOW_OK;
    const gboolean ok = offer_byproduct(self, &error);
    g_clear_pointer(&self->byproduct, spf_byproduct_free);
    return ok ? GST_FLOW_OK : spf_post_error(self->element, error);
}

static GstFlowReturn handle_event(SpfFilterStream *self, GstEvent *event)
{
    GError *error = NULL;
    if (self->byproduct && !self->has_checked_outputs &&
        !spf_run_check_outputs(self->element, &error))
        return spf_post_error(self->element, error);
    self->has_checked_outputs = TRUE;
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        spf_tracker_judge(&self->tracker);
    const GstFlowReturn flow = spf_tracker_event(&self->tracker, event);
    if (flow != GST_FLOW_OK)
        return flow;

    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS:
        return handle_caps(self, event);
    case GST_EVENT_SEGMENT:
        /* An utterance is only still open after a segment that repeats the last. */
        return handle_segment(self, event, self->tracker.opened);
    case GST_EVENT_EOS:
        return handle_eos(self);
    case GST_EVENT_GAP:
        return handle_gap(self, event);
    case GST_EVENT_CUSTOM_DOWNSTREAM:
        if (spf_tracker_consumes(event))
            return GST_FLOW_OK;
        if (gst_event_has_name(event, SPF_EVENT_CORPUS_START))
            return handle_corpus_start(self, event);
        if (gst_event_has_name(event, SPF_EVENT_CORPUS_END))
            return handle_corpus_end(self, event);
        break;
    default:
        break;
    }
    return spf_filter_send_event(self, gst_event_ref(event));
}

gboolean spf_filter_stream_event(SpfFilterStream *self, GstEvent *event)
{
    if (self->flow == GST_FLOW_OK)
        self->flow = handle_event(self, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        return spf_tracker_pass_eos(&self->tracker, self->source_pad, event, self->flow,
                                    self->pushed == GST_FLOW_NOT_LINKED && !self->told_not_linked);
    gst_event_unref(event);
    /* A refused event would come back as "not negotiated" and bury the error that was posted. */
    return self->flow != GST_FLOW_NOT_NEGOTIATED;
}

void spf_filter_stream_drain(SpfFilterStream *self)
{
    GError *error = NULL;
    if (self->flow == GST_FLOW_OK && !spf_runner_drain(self->runner, &error))
        self->flow = spf_filter_failure(self, error);
}

static void reset(SpfFilterStream *self)
{
    spf_tracker_flush(&self->tracker);
    spf_filter_drop_utterance(self);
    spf_timeline_reset(&self->timeline);
    self->segment_seqnum = GST_SEQNUM_INVALID;
    self->flow = self->pushed = GST_FLOW_OK;
    self->may_preroll = self->told_not_linked = self->has_whole_corpus = FALSE;
}

gboolean spf_filter_stream_flush(SpfFilterStream *self, GstEvent *event)
{
    spf_element_debug(self->element, "flushing");
    if (self->runner)
        spf_runner_discard(self->runner);
    reset(self);
    const gboolean forwarded = gst_pad_push_event(self->source_pad, event);
    /* Caps that were waiting in the runner went with it. */
    if (self->output_caps)
        gst_pad_push_event(self->source_pad, gst_event_new_caps(self->output_caps));
    return forwarded;
}

void spf_filter_stream_init(SpfFilterStream *self, GstElement *element, GstPad *sink_pad,
                            GstPad *source_pad)
{
    *self = (SpfFilterStream){.element = element,
                              .sink_pad = sink_pad,
                              .source_pad = source_pad,
                              .timing = {.time_scale = 1},
                              .tracker = {.element = element,
                                          .pad = sink_pad,
                                          .funcs = &spf_filter_tracker_funcs,
                                          .owner = self}};
}

static gboolean is_running(gpointer source_pad)
{
    return !GST_PAD_IS_FLUSHING(source_pad);
}

gboolean spf_filter_stream_start(SpfFilterStream *self, SpfLine *line, GError **error)
{
    const SpfTraits *traits = &line->steps->traits;
    spf_run_forget(self->element);
    if (traits->byproduct_location) {
        const SpfPatience patience = {.keep_waiting = is_running, .owner = self->source_pad};
        self->byproduct = spf_byproduct_new(traits, patience, error);
        if (!self->byproduct)
            return FALSE;
        spf_run_join(self->element, traits->byproduct_location, FALSE);
    }
    self->warnings = (SpfWarnings){.warn = spf_post_warning_text, .owner = self->element};
    self->runner = spf_runner_new(
        line,
        (SpfOutlet){.deliver = spf_filter_push_piece, .owner = self, .markers = &spf_event_packing},
        &self->warnings, self->byproduct ? self->byproduct->statistics : NULL);
    self->live = self->defers = self->has_checked_outputs = self->source_has_line = FALSE;
    self->tracker.gaps = line->steps->settings->gaps;
    GST_OBJECT_LOCK(self->element);
    self->line = spf_line_ref(line);
    self->timing = (SpfTiming){.time_scale = 1};
    GST_OBJECT_UNLOCK(self->element);
    if (traits->gathering != SPF_GATHER_NOTHING || self->byproduct ||
        spf_run_has_members(self->element))
        spf_tracker_watch(&self->tracker);
    reset(self);
    return TRUE;
}

void spf_filter_stream_stop(SpfFilterStream *self)
{
    if (!self->runner)
        return;
    if (self->byproduct)
        spf_post_discarded(self->element, SPF_INTERRUPTED ": '%s' was not written",
                           self->line->steps->traits.byproduct_location);
    spf_run_leave(self->element);
    reset(self);
    spf_tracker_reset(&self->tracker);
    g_clear_pointer(&self->runner, spf_runner_free);
    g_clear_pointer(&self->byproduct, spf_byproduct_free);
    gst_clear_caps(&self->output_caps);
    GST_OBJECT_LOCK(self->element);
    g_autoptr(SpfLine) line = g_steal_pointer(&self->line);
    GST_OBJECT_UNLOCK(self->element);
}
