/* The tracker turns the input into calls of on_open(), on_data(), on_hole() and on_skip(). Each
 * utterance is then in one of these states:
 *
 *   dropped     The line has skipped it, and its buffers are thrown away.
 *   collected   The line makes variants or needs the length, so its buffers are kept. At its end,
 *               each variant goes through one of the two states below.
 *   whole       It is one buffer of a corpus, and goes to a worker: ours, or the next element's.
 *   in pieces   Each buffer is computed here as it comes, and an event marks the end.
 *
 * Its holes and jumps go to the output at once, unless their place there is only known at its end.
 */
#include "gst/filter/filterutterance.h"

#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/engine/memory.h"
#include "gst/filter/filterchange.h"
#include "gst/filter/filteroutput.h"

void spf_filter_drop_utterance(SpfFilterStream *self)
{
    spf_open_utterance_clear(&self->open);
    g_clear_pointer(&self->collected, spf_backlog_free);
    g_clear_pointer(&self->open_line, spf_line_unref);
    g_clear_pointer(&self->earlier_line, spf_line_unref);
    g_clear_pointer(&self->holes, g_array_unref);
    g_clear_pointer(&self->jumps, g_array_unref);
}

static double crop_start(const SpfUtterance *utterance)
{
    double seconds = 0;
    if (utterance->attributes)
        gst_structure_get_double(utterance->attributes, "crop-start", &seconds);
    return seconds;
}

static void begin_course(SpfFilterStream *self, const SpfUtterance *input,
                         const SpfPrepared *prepared)
{
    const SpfUtterance *output = prepared->utterance;
    SpfCourse *course = &self->open.course;
    spf_course_begin(course, &prepared->format, prepared->time_scale);
    if (self->line->steps->operation->window && output->length >= 0)
        spf_course_set_window(course,
                              llround((crop_start(output) - crop_start(input)) * GST_SECOND),
                              spf_format_time(&prepared->format, output->length));
}

/* Marks that are missing are reported by the pass. */
static void follow_selection(SpfFilterStream *self)
{
    const SpfStep *step = self->line->steps;
    const SpfRequest request = {.settings = step->settings,
                                .input = &self->tracker.format,
                                .utterance = self->tracker.current};
    g_autoptr(SpfMarks) marks = step->operation->selection(&request, NULL);
    if (marks && spf_marks_values(marks))
        spf_course_set_selection(&self->open.course, spf_marks_values(marks));
}

static gboolean places_at_end(const SpfFilterStream *self)
{
    return self->collected || self->line->steps->operation->selection;
}

static void keep(GArray **array, gconstpointer element, guint size)
{
    if (!*array)
        *array = g_array_new(FALSE, FALSE, size);
    g_array_append_vals(*array, element, 1);
}

static void add_jump(SpfFilterStream *self, SpfJump jump)
{
    spf_element_debug(self->element, "the times jump by %" GST_STIME_FORMAT,
                      GST_STIME_ARGS(jump.shift));
    if (places_at_end(self))
        keep(&self->jumps, &jump, sizeof(jump));
    else if (self->open.piece.feed.pass)
        spf_course_add_jump(&self->open.course, jump);
}

static GstFlowReturn send_hole(SpfFilterStream *self, SpfHole hole)
{
    if (!self->open.piece.feed.pass || !spf_course_map_hole(&self->open.course, &hole))
        return GST_FLOW_OK;
    return spf_filter_send_event(self, spf_hole_to_event(&hole));
}

/* Gives the open variant the holes and jumps that were kept. */
static GstFlowReturn place_kept(SpfFilterStream *self)
{
    GstFlowReturn flow = GST_FLOW_OK;
    if (!self->open.piece.feed.pass || !(self->holes || self->jumps))
        return flow;
    if (self->line->steps->operation->selection)
        follow_selection(self);
    for (guint i = 0; self->jumps && i < self->jumps->len; i++)
        spf_course_add_jump(&self->open.course, g_array_index(self->jumps, SpfJump, i));
    for (guint i = 0; flow == GST_FLOW_OK && self->holes && i < self->holes->len; i++)
        flow = send_hole(self, g_array_index(self->holes, SpfHole, i));
    return flow;
}

/* Announces one variant of an utterance and, unless it is skipped, opens it. */
static GstFlowReturn begin(SpfFilterStream *self, const SpfUtterance *utterance, guint variant)
{
    const SpfFormat *format = &self->tracker.format;
    SpfLineInput input = {
        .utterance = utterance, .format = format, .variant = variant, .live = self->live};
    GError *error = NULL;
    if (!spf_runner_recall(self->runner, &input, &error))
        return spf_filter_failure(self, error);

    g_auto(SpfPrepared) prepared;
    if (!spf_line_prepare(self->line, input, &prepared, &error)) {
        if (error->code == SPF_ERROR_SETTINGS)
            return spf_post_error(self->element, error);
        if (spf_report_fault(self->element, self->tracker.skip_faults, prepared.utterance, error) !=
            GST_FLOW_OK)
            return GST_FLOW_ERROR;
    }
    GstFlowReturn flow = spf_filter_send_segment(self, prepared.time_scale);
    if (flow == GST_FLOW_OK)
        flow = spf_filter_announce(self, prepared.utterance);
    if (flow != GST_FLOW_OK || prepared.utterance->skipped)
        return flow;

    if (!self->tracker.in_corpus)
        spf_filter_set_timing(self, &prepared);
    begin_course(self, utterance, &prepared);
    self->pass_input = self->pass_output = 0;
    self->open.piece = (SpfPiece){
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
    g_autoptr(SpfUtterance) utterance = spf_utterance_copy(self->open.piece.utterance);
    utterance->skipped = g_strdup(reason);
    return spf_filter_announce(self, utterance);
}

static GError *explain_no_frames(const SpfFilterStream *self)
{
    const char *cause = spf_pass_why_empty(self->open.piece.feed.pass);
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
    const SpfPiece *open = &self->open.piece;
    const GstClockTime start = self->timeline.output.position;
    const GstClockTime stop = open->origin + spf_format_time(&open->format, open->first);
    spf_timeline_end_output(&self->timeline, MAX(stop, start) - start);
    if (open->utterance->length != open->first) {
        const GstFlowReturn flow =
            spf_filter_send_event(self, spf_event_new(SPF_EVENT_UTTERANCE_LENGTH, "length",
                                                      G_TYPE_INT64, open->first, NULL));
        if (flow != GST_FLOW_OK)
            return flow;
    }

    /* Audio is closed by the next segment. An application that marks utterances may only push the
     * next one when it has the answer to this one, so then a segment is sent at once, unless it has
     * left as one buffer. */
    if (!open->format.dim) {
        const gboolean marked = open->utterance->key && !self->tracker.in_corpus;
        const gboolean was_cut = open->origin != start && self->line->steps->traits.variants == 1;
        return marked && (!self->whole || was_cut) ? spf_filter_send_closing_segment(self)
                                                   : GST_FLOW_OK;
    }
    if (open->first == 0) {
        g_autoptr(SpfUtterance) utterance = spf_utterance_copy(open->utterance);
        spf_report_fault(self->element, TRUE, utterance, explain_no_frames(self));
        return spf_filter_announce(self, utterance);
    }
    double duration = self->tracker.current->duration;
    if (!input->dim && (duration < 0 || !self->tracker.in_corpus))
        duration = spf_format_seconds(input, consumed);
    return spf_filter_send_event(
        self, spf_event_new(SPF_EVENT_UTTERANCE_END, "duration", G_TYPE_DOUBLE, duration, NULL));
}

static GstFlowReturn feed(SpfFilterStream *self, GstBuffer *buffer, gboolean ends)
{
    SpfPiece *open = &self->open.piece;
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
        return spf_filter_send_piece(self, open);
    }

    GError *error = NULL;
    GstFlowReturn flow = GST_FLOW_OK;
    if (!spf_runner_feed(self->runner, &self->open, buffer, ends, &error))
        flow = spf_filter_failure(self, error);
    else if (ends)
        flow = end(self);
    if (ends)
        spf_open_utterance_clear(&self->open);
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
    for (guint i = 0; flow == GST_FLOW_OK && i < self->line->steps->traits.variants; i++) {
        spf_timeline_retime(&self->timeline);
        flow = begin(self, tracker->current, i);
        if (flow == GST_FLOW_OK)
            flow = place_kept(self);
        if (flow == GST_FLOW_OK)
            flow = all ? feed(self, gst_buffer_ref(all), TRUE) : replay(self, collected);
    }
    return flow;
}

static GstFlowReturn on_open(gpointer stream, GstBuffer *first, gboolean whole)
{
    SpfFilterStream *self = stream;
    spf_filter_drop_utterance(self);
    spf_timeline_open(&self->timeline, first);
    self->whole = whole;
    self->live = !self->tracker.in_corpus && spf_upstream_is_live(self->sink_pad);
    self->may_preroll |= self->live;
    spf_element_debug(self->element, "utterance %s comes %s%s",
                      GST_STR_NULL(self->tracker.current->key), whole ? "whole" : "in pieces",
                      self->live ? ", live" : "");

    const GstFlowReturn flow = self->source_has_line ? GST_FLOW_OK : spf_filter_change(self);
    if (flow != GST_FLOW_OK)
        return flow;
    self->open_line = spf_line_ref(self->line);

    const SpfTraits *traits = &self->line->steps->traits;
    const gint64 length = spf_utterance_length_in(self->tracker.current, &self->tracker.format);
    const gboolean collects = traits->variants > 1 || (traits->needs_length && length < 0);
    /* On live input begin() refuses what would be collected. */
    if (!collects || (self->live && !whole))
        return begin(self, self->tracker.current, 0);
    self->collected = spf_backlog_new(SPF_MAX_BACKLOG_BYTES);
    return GST_FLOW_OK;
}

static GstFlowReturn on_data(gpointer stream, GstBuffer *buffer, gboolean ends)
{
    SpfFilterStream *self = stream;
    SpfJump jump;
    if (buffer && self->timeline.consumed)
        spf_filter_change_at_once(self);
    if (spf_timeline_add(&self->timeline, &self->tracker.format, buffer, ends, &jump))
        add_jump(self, jump);

    if (!self->collected) {
        const GstFlowReturn flow = ends ? place_kept(self) : GST_FLOW_OK;
        if (flow == GST_FLOW_OK)
            return feed(self, buffer, ends);
        gst_clear_buffer(&buffer);
        return flow;
    }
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
        if (self->open.piece.utterance)
            flow = withdraw(self, utterance->skipped);
        spf_filter_drop_utterance(self);
        return flow;
    }
    spf_filter_drop_utterance(self);
    spf_timeline_open(&self->timeline, NULL);
    for (guint i = 0; flow == GST_FLOW_OK && i < self->line->steps->traits.variants; i++)
        flow = begin(self, utterance, i);
    return flow;
}

static GstFlowReturn on_hole(gpointer stream, const SpfHole *hole)
{
    SpfFilterStream *self = stream;
    /* One buffer has no timestamps inside it that could jump. */
    if (self->whole && !hole->filled && hole->offset)
        add_jump(self,
                 (SpfJump){.offset = hole->offset, .shift = (GstClockTimeDiff)hole->duration});
    if (!places_at_end(self))
        return send_hole(self, *hole);
    keep(&self->holes, hole, sizeof(*hole));
    return GST_FLOW_OK;
}

const SpfTrackerFuncs spf_filter_tracker_funcs = {
    .open = on_open, .data = on_data, .skip = on_skip, .hole = on_hole};
