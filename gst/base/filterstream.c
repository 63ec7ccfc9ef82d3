/* The tracker turns the input into calls of on_open(), on_data() and on_skip(). Each utterance is
 * then in one of these states:
 *
 *   dropped     The line has skipped it, and its buffers are thrown away.
 *   collected   The line makes variants, so its buffers are kept. At its end, each variant goes
 *               through one of the two states below.
 *   whole       It is one buffer of a corpus, and goes to a worker: ours, or the next element's.
 *   in pieces   Each buffer is computed here as it comes, and an event marks the end.
 *
 * Events go through the runner as markers, so that they leave in order with the data. */
#include "gst/base/filterstream.h"

#include "gst/base/eventpacking.h"
#include "gst/base/negotiation.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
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

    GstBuffer *buffer = gst_buffer_make_writable(g_steal_pointer(&piece->feed.buffer));
    spf_format_stamp(&piece->format, buffer, piece->origin, piece->first);
    spf_buffer_set_utterance(buffer, piece->utterance, piece->feed.ends);
    GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_GAP);
    if (piece->discont)
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    self->pushed = gst_pad_push(self->source_pad, buffer);
    return self->pushed == GST_FLOW_OK;
}

static void post_warning(gpointer element, const char *warning)
{
    spf_post_warning(element, "%s", warning);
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

static GstFlowReturn announce(SpfFilterStream *self, SpfUtterance *utterance)
{
    SpfPiece piece = {.marker = GST_MINI_OBJECT_CAST(spf_utterance_to_event(utterance))};
    if (utterance->skipped)
        piece.utterance = spf_utterance_ref(utterance);
    return send_piece(self, &piece);
}

/* Every utterance begins with a TIME segment, and so do the events after the last, because a
 * segment is what makes elements such as audioresample let go of their tails. */
static GstFlowReturn send_segment(SpfFilterStream *self, double time_scale, GstClockTime *origin)
{
    GstSegment segment = self->segment;
    if (!self->output_caps)
        return GST_FLOW_OK;

    /* Padding may reach past the input's stop, where a sink would drop it. */
    if (segment.rate > 0)
        segment.stop = segment.duration = GST_CLOCK_TIME_NONE;
    *origin = self->input_origin;
    if (time_scale != 1 && self->retimed == GST_CLOCK_TIME_NONE)
        self->retimed = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, *origin);
    if (self->retimed != GST_CLOCK_TIME_NONE) {
        const guint64 time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, *origin);
        segment.time = (guint64)((double)(time == GST_CLOCK_TIME_NONE ? 0 : time) / time_scale);
        segment.start = segment.position = *origin = (guint64)((double)*origin / time_scale);
        segment.base = self->retimed;
        segment.offset = 0;
    }
    GstEvent *event = gst_event_new_segment(&segment);
    if (self->segment_seqnum != GST_SEQNUM_INVALID)
        gst_event_set_seqnum(event, self->segment_seqnum);
    return send_event(self, event);
}

static GstFlowReturn send_closing_segment(SpfFilterStream *self)
{
    self->input_origin = self->next_time;
    return send_segment(self, 1, &(GstClockTime){0});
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
    GstClockTime origin = 0;
    GstFlowReturn flow = send_segment(self, prepared.time_scale, &origin);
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
        .origin = origin,
        .discont = TRUE,
    };
    return GST_FLOW_OK;
}

static void advance_retimed(SpfFilterStream *self, gint64 units)
{
    if (self->retimed != GST_CLOCK_TIME_NONE)
        self->retimed += spf_format_time(&self->open.format, units);
}

/* Tells downstream that what it has had of the open utterance is void. */
static GstFlowReturn withdraw(SpfFilterStream *self, const char *reason)
{
    g_autoptr(SpfUtterance) utterance = spf_utterance_copy(self->open.utterance);
    utterance->skipped = g_strdup(reason);
    return announce(self, utterance);
}

/* Closes an utterance that came in pieces. */
static GstFlowReturn end(SpfFilterStream *self)
{
    const SpfFormat *input = &self->tracker.format;
    const gint64 consumed = self->consumed_bytes / (gint64)spf_format_unit_size(input);
    advance_retimed(self, self->open.first);

    /* Audio is closed by the next segment. An application that marks utterances may only push the
     * next one when it has the answer to this one, so then a segment is sent at once. */
    if (!self->open.format.dim) {
        const gboolean marked = self->open.utterance->key && !self->tracker.in_corpus;
        return marked && !self->whole ? send_closing_segment(self) : GST_FLOW_OK;
    }
    if (self->open.first == 0) {
        g_autoptr(SpfUtterance) utterance = spf_utterance_copy(self->open.utterance);
        spf_report_fault(self->element, TRUE, utterance,
                         g_error_new(SPF_ERROR, SPF_ERROR_LEFT_OUT,
                                     "too short for one frame (%g s)",
                                     spf_format_seconds(input, consumed)));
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
    if (self->whole && self->tracker.in_corpus) {
        advance_retimed(self, open->utterance->length);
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
    spf_utterance_set_length(tracker->current, &tracker->format,
                             self->consumed_bytes / (gint64)spf_format_unit_size(&tracker->format));
    GstFlowReturn flow = GST_FLOW_OK;
    for (guint i = 0; flow == GST_FLOW_OK && i < step_of(self)->traits.variants; i++) {
        if (self->retimed == GST_CLOCK_TIME_NONE)
            self->retimed =
                gst_segment_to_running_time(&self->segment, GST_FORMAT_TIME, self->input_origin);
        flow = begin(self, tracker->current, i);
        if (flow == GST_FLOW_OK)
            flow = all ? feed(self, gst_buffer_ref(all), TRUE) : replay(self, collected);
    }
    return flow;
}

/* The time of a buffer, if it has one that lies in the segment. */
static GstClockTime time_of(const SpfFilterStream *self, GstBuffer *buffer)
{
    if (!buffer || !GST_BUFFER_PTS_IS_VALID(buffer))
        return GST_CLOCK_TIME_NONE;
    return MAX(GST_BUFFER_PTS(buffer), self->segment.start);
}

static GstFlowReturn on_open(gpointer stream, GstBuffer *first, gboolean whole)
{
    SpfFilterStream *self = stream;
    const GstClockTime time = time_of(self, first);
    self->input_origin = time != GST_CLOCK_TIME_NONE ? time : self->next_time;
    self->consumed_bytes = 0;
    self->whole = whole;
    self->after_gap = FALSE;
    self->live = !self->tracker.in_corpus && spf_upstream_is_live(self->sink_pad);
    spf_element_debug(self->element, "utterance %s comes %s%s",
                      GST_STR_NULL(self->tracker.current->key), whole ? "whole" : "in pieces",
                      self->live ? ", live" : "");

    /* On live input begin() refuses variants. */
    if (step_of(self)->traits.variants == 1 || (self->live && !whole))
        return begin(self, self->tracker.current, 0);
    self->collected = spf_backlog_new(SPF_MAX_BACKLOG_BYTES);
    return GST_FLOW_OK;
}

static GstClockTime input_position(const SpfFilterStream *self)
{
    const SpfFormat *format = &self->tracker.format;
    return self->input_origin +
           spf_format_time(format, self->consumed_bytes / (gint64)spf_format_unit_size(format));
}

/* After lost input the samples are joined, as they would be in a recording, but the times jump
 * forward with the input's, so that they stay on the clock. */
static void bridge_gap(SpfFilterStream *self, GstBuffer *buffer)
{
    const GstClockTime time = time_of(self, buffer), expected = input_position(self);
    if (time != GST_CLOCK_TIME_NONE && time > expected) {
        spf_element_debug(self->element, "closing up a gap of %" GST_TIME_FORMAT,
                          GST_TIME_ARGS(time - expected));
        self->input_origin += time - expected;
        self->open.origin += time - expected;
    }
    self->open.discont = TRUE;
    self->after_gap = FALSE;
}

static GstFlowReturn on_data(gpointer stream, GstBuffer *buffer, gboolean ends)
{
    SpfFilterStream *self = stream;
    if (buffer && self->consumed_bytes && (self->after_gap || GST_BUFFER_IS_DISCONT(buffer)))
        bridge_gap(self, buffer);
    self->consumed_bytes += buffer ? (gint64)gst_buffer_get_size(buffer) : 0;
    if (ends)
        self->next_time = input_position(self);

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
    self->input_origin = self->next_time;
    for (guint i = 0; flow == GST_FLOW_OK && i < step_of(self)->traits.variants; i++)
        flow = begin(self, utterance, i);
    return flow;
}

GstFlowReturn spf_filter_stream_buffer(SpfFilterStream *self, GstBuffer *buffer)
{
    if (self->flow == GST_FLOW_OK)
        self->flow = spf_tracker_buffer(&self->tracker, buffer);
    else
        gst_buffer_unref(buffer);
    return self->flow;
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

/* A segment is kept until its utterance opens. Bytes have no time, so they are timed by count. */
static void handle_segment(SpfFilterStream *self, GstEvent *event)
{
    gst_event_copy_segment(event, &self->segment);
    if (self->segment.format != GST_FORMAT_TIME)
        gst_segment_init(&self->segment, GST_FORMAT_TIME);
    self->segment_seqnum = gst_event_get_seqnum(event);
    self->next_time = self->segment.start;
}

static GstFlowReturn handle_corpus_start(SpfFilterStream *self, GstEvent *event)
{
    GError *error = NULL;
    if (!spf_runner_begin_corpus(self->runner, self->tracker.is_shard, &error))
        return spf_post_error(self->element, error);

    /* With one thread, each utterance goes through the whole pipeline anyway. */
    const int threads = spf_runner_cpu_threads(self->runner);
    self->defers = threads > 1 && step_of(self)->traits.gathering == SPF_GATHER_NOTHING &&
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
    gst_pad_push_event(self->source_pad,
                       spf_event_new(SPF_EVENT_CORPUS_END, "count", G_TYPE_INT64,
                                     count * step_of(self)->traits.variants, NULL));
    return GST_FLOW_OK;
}

static gboolean has_seen_error(const SpfFilterStream *self)
{
    return self->watch && spf_error_watch_fired(self->watch);
}

/* A file that is never written must not pass in silence, unless another error has been told. */
static void abandon(SpfFilterStream *self)
{
    const char *location = spf_runner_abandon(self->runner);
    if (location && !has_seen_error(self))
        spf_post_failure(self->element, SPF_ERROR_FAILED,
                         "interrupted before the end of the input: '%s' was not written", location);
}

/* A corpus that is complete has been finished by now. What still waits at a barrier when the input
 * breaks off has no true statistics, and stays behind. */
static GstFlowReturn handle_eos(SpfFilterStream *self, GstEvent *event)
{
    GError *error = NULL;
    if (!spf_runner_drain(self->runner, &error))
        return failure(self, error);
    if (self->tracker.in_corpus || has_seen_error(self))
        abandon(self);
    else if (!spf_runner_finish(self->runner, &error))
        return failure(self, error);
    gst_pad_push_event(self->source_pad, gst_event_ref(event));
    return GST_FLOW_OK;
}

static GstFlowReturn handle_event(SpfFilterStream *self, GstEvent *event)
{
    GstFlowReturn flow = spf_tracker_event(&self->tracker, event);
    if (flow != GST_FLOW_OK)
        return flow;

    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS:
        return handle_caps(self, event);
    case GST_EVENT_SEGMENT:
        handle_segment(self, event);
        return GST_FLOW_OK;
    case GST_EVENT_EOS:
        return handle_eos(self, event);
    case GST_EVENT_GAP:
        self->after_gap = TRUE;
        if (!self->tracker.current)
            flow = send_closing_segment(self);
        break;
    case GST_EVENT_CUSTOM_DOWNSTREAM:
        if (gst_event_has_name(event, SPF_EVENT_UTTERANCE) ||
            gst_event_has_name(event, SPF_EVENT_UTTERANCE_END))
            return GST_FLOW_OK;
        if (gst_event_has_name(event, SPF_EVENT_CORPUS_START))
            return handle_corpus_start(self, event);
        if (gst_event_has_name(event, SPF_EVENT_CORPUS_END))
            return handle_corpus_end(self, event);
        break;
    default:
        break;
    }
    return flow == GST_FLOW_OK ? send_event(self, gst_event_ref(event)) : flow;
}

gboolean spf_filter_stream_event(SpfFilterStream *self, GstEvent *event)
{
    const gboolean eos = GST_EVENT_TYPE(event) == GST_EVENT_EOS;
    if (eos)
        spf_confirm_playing(self->element);
    if (self->flow == GST_FLOW_OK)
        self->flow = handle_event(self, event);
    if (eos && self->flow != GST_FLOW_OK) {
        /* No buffer follows that could carry this result upstream. */
        if (self->flow == GST_FLOW_NOT_NEGOTIATED || self->flow == GST_FLOW_NOT_LINKED)
            GST_ELEMENT_FLOW_ERROR(self->element, self->flow);
        return gst_pad_push_event(self->source_pad, event);
    }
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
    gst_segment_init(&self->segment, GST_FORMAT_TIME);
    self->segment_seqnum = GST_SEQNUM_INVALID;
    self->next_time = 0;
    self->retimed = GST_CLOCK_TIME_NONE;
    self->flow = GST_FLOW_OK;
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
    *self = (SpfFilterStream){.element = element,
                              .sink_pad = sink_pad,
                              .source_pad = source_pad,
                              .timing = {.time_scale = 1},
                              .tracker = {.element = element, .funcs = &funcs, .owner = self}};
}

gboolean spf_filter_stream_start(SpfFilterStream *self, SpfLine *line, GError **error)
{
    self->warnings = (SpfWarnings){.warn = post_warning, .owner = self->element};
    self->runner = spf_runner_new(
        line, (SpfOutlet){.deliver = push_piece, .owner = self, .markers = &spf_event_packing},
        &self->warnings, error);
    if (!self->runner)
        return FALSE;
    self->line = line;
    self->live = self->defers = FALSE;
    set_timing(self, (SpfTiming){.time_scale = 1});
    if (step_of(self)->traits.gathering != SPF_GATHER_NOTHING)
        self->watch = spf_error_watch_new(self->element);
    reset(self);
    return TRUE;
}

void spf_filter_stream_stop(SpfFilterStream *self)
{
    if (!self->runner)
        return;
    abandon(self);
    reset(self);
    spf_tracker_reset(&self->tracker);
    g_clear_pointer(&self->runner, spf_runner_free);
    g_clear_pointer(&self->watch, spf_error_watch_free);
    gst_clear_caps(&self->output_caps);
    self->line = NULL;
}
