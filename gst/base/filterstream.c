/* The tracker turns the input into calls of on_open(), on_data() and on_skip(). Each utterance is
 * then in one of these states:
 *
 *   dropped     The line has skipped it, and its buffers are thrown away.
 *   collected   The line makes variants or needs the length, so its buffers are kept. At its end,
 *               each variant goes through one of the two states below.
 *   whole       It is one buffer of a corpus, and goes to a worker: ours, or the next element's.
 *   in pieces   Each buffer is computed here as it comes, and an event marks the end.
 *
 * Events go through the runner as markers, so that they leave in order with the data. */
#include "gst/base/filterstream.h"

#include "gst/base/eventpacking.h"
#include "gst/base/graph.h"
#include "gst/base/launcher.h"
#include "gst/base/negotiation.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/base/run.h"
#include "gst/engine/memory.h"

static const SpfStep *step_of(const SpfFilterStream *self)
{
    return self->line->steps;
}

static gboolean push_piece(gpointer stream, SpfPiece *piece, GError **error)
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

/* The result of a call of the runner that has failed: by its own error, or by a push. */
static GstFlowReturn failure(SpfFilterStream *self, GError *error)
{
    return error ? spf_post_error(self->element, error) : self->pushed;
}

static GstFlowReturn send_piece(SpfFilterStream *self, SpfPiece *piece)
{
    GError *error = NULL;
    return spf_runner_add(self->runner, piece, &error) ? GST_FLOW_OK : failure(self, error);
}

static GstFlowReturn send_event(SpfFilterStream *self, GstEvent *event)
{
    return send_piece(self, &(SpfPiece){.marker = GST_MINI_OBJECT_CAST(event)});
}

static GstFlowReturn send_output_segment(SpfFilterStream *self)
{
    GstEvent *event = gst_event_new_segment(&self->timeline.output);
    if (self->segment_seqnum != GST_SEQNUM_INVALID)
        gst_event_set_seqnum(event, self->segment_seqnum);
    return send_event(self, event);
}

static GstFlowReturn announce(SpfFilterStream *self, SpfUtterance *utterance)
{
    SpfPiece piece = {.marker = GST_MINI_OBJECT_CAST(spf_utterance_to_event(utterance))};
    if (utterance->skipped)
        piece.utterance = spf_utterance_ref(utterance);
    return send_piece(self, &piece);
}

/* Every utterance begins with a TIME segment, and so do the events after the last, because a
 * segment is what makes elements such as audioresample let go of their tails. */
static GstFlowReturn send_segment(SpfFilterStream *self, double time_scale)
{
    if (!self->output_caps)
        return GST_FLOW_OK;
    spf_timeline_begin_output(&self->timeline, time_scale);
    return send_output_segment(self);
}

static GstFlowReturn send_closing_segment(SpfFilterStream *self)
{
    spf_timeline_open(&self->timeline, NULL);
    return send_segment(self, 1);
}

SpfTiming spf_filter_stream_timing(SpfFilterStream *self)
{
    GST_OBJECT_LOCK(self->element);
    const SpfTiming timing = self->timing;
    GST_OBJECT_UNLOCK(self->element);
    return timing;
}

static void set_timing(SpfFilterStream *self, SpfTiming timing)
{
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

/* Announces one variant of an utterance and, unless it is skipped, opens it. */
static GstFlowReturn begin(SpfFilterStream *self, const SpfUtterance *utterance, guint variant)
{
    const SpfFormat *format = &self->tracker.format;
    SpfLineInput input = {
        .utterance = utterance, .format = format, .variant = variant, .live = self->live};
    GError *error = NULL;
    if (!spf_runner_recall(self->runner, &input, &error))
        return failure(self, error);

    g_auto(SpfPrepared) prepared;
    if (!spf_line_prepare(self->line, input, &prepared, &error)) {
        if (error->code == SPF_ERROR_SETTINGS)
            return spf_post_error(self->element, error);
        if (spf_report_fault(self->element, self->tracker.skip_faults, prepared.utterance, error) !=
            GST_FLOW_OK)
            return GST_FLOW_ERROR;
    }
    GstFlowReturn flow = send_segment(self, prepared.time_scale);
    if (flow == GST_FLOW_OK)
        flow = announce(self, prepared.utterance);
    if (flow != GST_FLOW_OK || prepared.utterance->skipped)
        return flow;

    if (!self->tracker.in_corpus)
        set_timing(self,
                   (SpfTiming){.latency = spf_format_time(format, spf_pass_delay(prepared.pass)),
                               .time_scale = prepared.time_scale});
    self->open = (SpfPiece){
        .utterance = g_steal_pointer(&prepared.utterance),
        .feed = {.pass = g_steal_pointer(&prepared.pass),
                 .place = self->to_device ? SPF_OUTPUT_ON_DEVICE : SPF_OUTPUT_RECYCLED},
        .format = prepared.format,
        .origin = self->timeline.output.position,
        .discont = TRUE,
    };
    return GST_FLOW_OK;
}

/* Tells downstream that what it has had of the open utterance is void. */
static GstFlowReturn withdraw(SpfFilterStream *self, const char *reason)
{
    g_autoptr(SpfUtterance) utterance = spf_utterance_copy(self->open.utterance);
    utterance->skipped = g_strdup(reason);
    return announce(self, utterance);
}

static GError *explain_no_frames(const SpfFilterStream *self)
{
    const char *cause = spf_pass_why_empty(self->open.feed.pass);
    if (cause)
        return g_error_new_literal(SPF_ERROR, SPF_ERROR_LEFT_OUT, cause);
    return g_error_new(SPF_ERROR, SPF_ERROR_LEFT_OUT, "too short for one frame (%g s)",
                       spf_format_seconds(&self->tracker.format, self->timeline.consumed));
}

/* Closes an utterance that came in pieces. */
static GstFlowReturn end(SpfFilterStream *self)
{
    const SpfFormat *input = &self->tracker.format;
    const gint64 consumed = self->timeline.consumed;
    spf_timeline_end_output(&self->timeline, spf_format_time(&self->open.format, self->open.first));
    if (self->open.utterance->length != self->open.first) {
        const GstFlowReturn flow =
            send_event(self, spf_event_new(SPF_EVENT_UTTERANCE_LENGTH, "length", G_TYPE_INT64,
                                           self->open.first, NULL));
        if (flow != GST_FLOW_OK)
            return flow;
    }

    /* Audio is closed by the next segment. An application that marks utterances may only push the
     * next one when it has the answer to this one, so then a segment is sent at once. */
    if (!self->open.format.dim) {
        const gboolean marked = self->open.utterance->key && !self->tracker.in_corpus;
        return marked && !self->whole ? send_closing_segment(self) : GST_FLOW_OK;
    }
    if (self->open.first == 0) {
        g_autoptr(SpfUtterance) utterance = spf_utterance_copy(self->open.utterance);
        spf_report_fault(self->element, TRUE, utterance, explain_no_frames(self));
        return announce(self, utterance);
    }
    double duration = self->tracker.current->duration;
    if (!input->dim && (duration < 0 || !self->tracker.in_corpus))
        duration = spf_format_seconds(input, consumed);
    return send_event(
        self, spf_event_new(SPF_EVENT_UTTERANCE_END, "duration", G_TYPE_DOUBLE, duration, NULL));
}

static GstFlowReturn feed(SpfFilterStream *self, GstBuffer *buffer, gboolean ends)
{
    SpfPiece *open = &self->open;
    if (!open->feed.pass) {
        gst_clear_buffer(&buffer);
        return GST_FLOW_OK;
    }
    if (self->whole && self->tracker.in_corpus && open->utterance->length >= 0) {
        spf_timeline_end_output(&self->timeline,
                                spf_format_time(&open->format, open->utterance->length));
        open->feed.buffer = buffer;
        open->feed.ends = TRUE;
        if (self->defers)
            spf_piece_defer(open, self->line, &self->warnings);
        return send_piece(self, open);
    }

    GError *error = NULL;
    GstFlowReturn flow = GST_FLOW_OK;
    if (!spf_runner_feed(self->runner, open, buffer, ends, &error))
        flow = failure(self, error);
    else if (ends)
        flow = end(self);
    if (ends)
        spf_piece_clear(open);
    return flow;
}

/* Feeds all that was collected to the open variant. */
static GstFlowReturn replay(SpfFilterStream *self, const SpfBacklog *collected)
{
    const gsize unit_size = spf_format_unit_size(&self->tracker.format);
    const gint64 size = spf_backlog_size(collected);
    gint64 offset = 0;
    GstFlowReturn flow;
    do {
        GError *error = NULL;
        GstBuffer *piece = spf_backlog_read_piece(collected, &offset, unit_size, &error);
        if (!piece)
            return spf_post_error(self->element, error);
        self->whole = !self->tracker.in_corpus || (gint64)gst_buffer_get_size(piece) == size;
        flow = feed(self, piece, offset == size);
    } while (flow == GST_FLOW_OK && offset < size);
    return flow;
}

/* `all` is the utterance if it came whole, and else NULL. */
static GstFlowReturn feed_variants(SpfFilterStream *self, GstBuffer *all)
{
    SpfTracker *tracker = &self->tracker;
    g_autoptr(SpfBacklog) collected = g_steal_pointer(&self->collected);
    spf_utterance_set_length(tracker->current, &tracker->format, self->timeline.consumed);
    GstFlowReturn flow = GST_FLOW_OK;
    for (guint i = 0; flow == GST_FLOW_OK && i < step_of(self)->traits.variants; i++) {
        spf_timeline_retime(&self->timeline);
        flow = begin(self, tracker->current, i);
        if (flow == GST_FLOW_OK)
            flow = all ? feed(self, gst_buffer_ref(all), TRUE) : replay(self, collected);
    }
    return flow;
}

static GstFlowReturn on_open(gpointer stream, GstBuffer *first, gboolean whole)
{
    SpfFilterStream *self = stream;
    spf_timeline_open(&self->timeline, first);
    self->whole = whole;
    self->live = !self->tracker.in_corpus && spf_upstream_is_live(self->sink_pad);
    self->may_preroll |= self->live;
    spf_element_debug(self->element, "utterance %s comes %s%s",
                      GST_STR_NULL(self->tracker.current->key), whole ? "whole" : "in pieces",
                      self->live ? ", live" : "");

    const SpfTraits *traits = &step_of(self)->traits;
    const gint64 length = spf_utterance_length_in(self->tracker.current, &self->tracker.format);
    const gboolean collects = traits->variants > 1 || (traits->needs_length && length < 0);
    /* On live input begin() refuses what would be collected. */
    if (!collects || (self->live && !whole))
        return begin(self, self->tracker.current, 0);
    self->collected = spf_backlog_new(SPF_MAX_BACKLOG_BYTES);
    return GST_FLOW_OK;
}

/* Behind a tee, the other branches stop after their first buffer until every sink has had one. So
 * an element that holds its input back sends a gap, which a sink takes in its place. */
static GstFlowReturn let_preroll(SpfFilterStream *self)
{
    const gboolean is_branch = spf_graph_is_branch(self->sink_pad);
    const GstSegment *segment = &self->timeline.output;
    GError *error = NULL;
    if (is_branch && !spf_runner_drain(self->runner, &error))
        return failure(self, error);
    if (is_branch && !self->may_preroll && segment->format == GST_FORMAT_TIME)
        gst_pad_push_event(self->source_pad, gst_event_new_gap(segment->position, 0));
    self->may_preroll = TRUE;
    return GST_FLOW_OK;
}

static GstFlowReturn on_data(gpointer stream, GstBuffer *buffer, gboolean ends)
{
    SpfFilterStream *self = stream;
    SpfPiece *open = &self->open;
    const GstClockTimeDiff jump =
        spf_timeline_add(&self->timeline, &self->tracker.format, buffer, ends, &open->discont);
    if (jump && open->feed.pass) {
        /* Frames that are still to come must not fall before 0. */
        const GstClockTime next = open->origin + spf_format_time(&open->format, open->first);
        open->origin += MAX(jump, -(GstClockTimeDiff)next);
        spf_element_debug(self->element, "the times jump by %" GST_STIME_FORMAT,
                          GST_STIME_ARGS(jump));
    }

    if (!self->collected)
        return feed(self, buffer, ends);
    g_autoptr(GstBuffer) input = buffer;
    GError *error = NULL;
    if (self->whole)
        return feed_variants(self, input);
    if (input && !spf_backlog_add(self->collected, input, &error))
        return spf_post_error(self->element, error);
    return ends ? feed_variants(self, NULL) : GST_FLOW_OK;
}

static GstFlowReturn on_skip(gpointer stream, const SpfUtterance *utterance, gboolean was_open)
{
    SpfFilterStream *self = stream;
    GstFlowReturn flow = GST_FLOW_OK;
    if (was_open && !self->collected) {
        /* Downstream has heard of it already: as open, or as skipped by this element. */
        if (self->open.utterance)
            flow = withdraw(self, utterance->skipped);
        spf_piece_clear(&self->open);
        return flow;
    }
    g_clear_pointer(&self->collected, spf_backlog_free);
    spf_timeline_open(&self->timeline, NULL);
    for (guint i = 0; flow == GST_FLOW_OK && i < step_of(self)->traits.variants; i++)
        flow = begin(self, utterance, i);
    return flow;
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
        self->flow = let_preroll(self);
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
    return send_event(self, gst_event_new_caps(caps));
}

/* A segment is kept until its utterance opens. One that `is_resent` only moves the open one. */
static GstFlowReturn handle_segment(SpfFilterStream *self, GstEvent *event, gboolean is_resent)
{
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    self->segment_seqnum = gst_event_get_seqnum(event);
    (is_resent ? spf_timeline_shift : spf_timeline_set_segment)(&self->timeline, segment);
    return is_resent && self->open.utterance ? send_output_segment(self) : GST_FLOW_OK;
}

static GstFlowReturn handle_gap(SpfFilterStream *self, GstEvent *event)
{
    GstClockTime duration;
    gst_event_parse_gap(event, NULL, &duration);
    self->timeline.after_gap |= duration != 0;
    const GstFlowReturn flow = self->tracker.opened ? GST_FLOW_OK : send_closing_segment(self);
    return flow == GST_FLOW_OK ? send_event(self, gst_event_ref(event)) : flow;
}

static GstFlowReturn handle_corpus_start(SpfFilterStream *self, GstEvent *event)
{
    const SpfTraits *traits = &step_of(self)->traits;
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
    return send_event(self, gst_event_ref(event));
}

static GstFlowReturn handle_corpus_end(SpfFilterStream *self, GstEvent *event)
{
    GError *error = NULL;
    gint64 count = -1;
    gst_structure_get_int64(gst_event_get_structure(event), "count", &count);
    const GstFlowReturn flow = send_closing_segment(self);
    if (flow != GST_FLOW_OK)
        return flow;
    if (!spf_runner_finish(self->runner, &error))
        return failure(self, error);
    self->has_whole_corpus = TRUE;
    gst_pad_push_event(self->source_pad,
                       spf_event_new(SPF_EVENT_CORPUS_END, "count", G_TYPE_INT64,
                                     count * step_of(self)->traits.variants, NULL));
    return GST_FLOW_OK;
}

static gboolean offer_byproduct(SpfFilterStream *self, GError **error)
{
    const SpfTracker *tracker = &self->tracker;
    const char *location = step_of(self)->traits.byproduct_location;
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
    return spf_byproduct_stage(self->byproduct, step_of(self)->front_end, tracker->is_shard, files,
                               error) &&
           spf_run_offer(self->element, g_steal_pointer(&files), NULL, FALSE, error);
}

/* A corpus that is complete has been finished by now. What still waits at a barrier when the input
 * breaks off has no true statistics, and stays behind. */
static GstFlowReturn handle_eos(SpfFilterStream *self)
{
    GError *error = NULL;
    if (!spf_runner_drain(self->runner, &error))
        return failure(self, error);
    if (self->tracker.in_corpus || self->tracker.upstream_failed)
        spf_runner_discard(self->runner);
    else if (!spf_runner_finish(self->runner, &error))
        return failure(self, error);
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
        if (gst_event_has_name(event, SPF_EVENT_UTTERANCE) ||
            gst_event_has_name(event, SPF_EVENT_UTTERANCE_END) ||
            gst_event_has_name(event, SPF_EVENT_UTTERANCE_LENGTH) ||
            gst_event_has_name(event, SPF_EVENT_INCOMPLETE))
            return GST_FLOW_OK;
        if (gst_event_has_name(event, SPF_EVENT_CORPUS_START))
            return handle_corpus_start(self, event);
        if (gst_event_has_name(event, SPF_EVENT_CORPUS_END))
            return handle_corpus_end(self, event);
        break;
    default:
        break;
    }
    return send_event(self, gst_event_ref(event));
}

static gboolean push_eos(SpfFilterStream *self, GstEvent *event)
{
    const SpfTracker *tracker = &self->tracker;
    /* No buffer follows that could carry these results upstream. */
    if (self->flow == GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR(self->element, self->flow);
    else if (self->pushed == GST_FLOW_NOT_LINKED && !self->told_not_linked &&
             !spf_graph_is_branch(self->sink_pad))
        GST_ELEMENT_FLOW_ERROR(self->element, self->pushed);

    const gboolean failed = self->flow < GST_FLOW_EOS || tracker->upstream_failed;
    if (failed || tracker->lack || self->flow != GST_FLOW_OK)
        gst_pad_push_event(
            self->source_pad,
            spf_incomplete_event_new(tracker->lack ? tracker->lack : SPF_INTERRUPTED, failed));
    spf_launcher_confirm_playing(self->element);
    return gst_pad_push_event(self->source_pad, event) || self->flow == GST_FLOW_OK;
}

gboolean spf_filter_stream_event(SpfFilterStream *self, GstEvent *event)
{
    if (self->flow == GST_FLOW_OK)
        self->flow = handle_event(self, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        return push_eos(self, event);
    gst_event_unref(event);
    /* A refused event would come back as "not negotiated" and bury the error that was posted. */
    return self->flow != GST_FLOW_NOT_NEGOTIATED;
}

void spf_filter_stream_drain(SpfFilterStream *self)
{
    GError *error = NULL;
    if (self->flow == GST_FLOW_OK && !spf_runner_drain(self->runner, &error))
        self->flow = failure(self, error);
}

static void reset(SpfFilterStream *self)
{
    spf_tracker_flush(&self->tracker);
    spf_piece_clear(&self->open);
    g_clear_pointer(&self->collected, spf_backlog_free);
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
    static const SpfTrackerFuncs funcs = {.open = on_open, .data = on_data, .skip = on_skip};
    *self = (SpfFilterStream){
        .element = element,
        .sink_pad = sink_pad,
        .source_pad = source_pad,
        .timing = {.time_scale = 1},
        .tracker = {.element = element, .pad = sink_pad, .funcs = &funcs, .owner = self}};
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
        line, (SpfOutlet){.deliver = push_piece, .owner = self, .markers = &spf_event_packing},
        &self->warnings, self->byproduct ? self->byproduct->statistics : NULL);
    self->line = line;
    self->live = self->defers = self->has_checked_outputs = FALSE;
    set_timing(self, (SpfTiming){.time_scale = 1});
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
                           step_of(self)->traits.byproduct_location);
    spf_run_leave(self->element);
    reset(self);
    spf_tracker_reset(&self->tracker);
    g_clear_pointer(&self->runner, spf_runner_free);
    g_clear_pointer(&self->byproduct, spf_byproduct_free);
    gst_clear_caps(&self->output_caps);
    self->line = NULL;
}
