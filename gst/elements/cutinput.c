/* To the tracker, an input is one utterance: a whole stream, or a recording of a corpus. Each gets
 * a cutter. Outside a corpus its cuts leave at once. Within one they wait for the recording's end,
 * because it may yet be withdrawn, and because its last cut carries its checkpoint. */
#include "gst/elements/cutinput.h"

#include "gst/base/foreign.h"
#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/base/source.h"
#include "gst/engine/corpuslists.h"
#include "gst/engine/memory.h"

/* With these digits, keys sort for ten million utterances. */
#define KEY_FORMAT "%s-%07" G_GINT64_FORMAT
/* Times that go back by more end an utterance, since no start and end could describe it. */
#define MAX_DRIFT ((GstClockTimeDiff)(200 * GST_MSECOND))

typedef struct {
    SpfUtterance *utterance;
    GstClockTime time;
} Waiting;

static void free_waiting(gpointer data)
{
    g_autofree Waiting *waiting = data;
    spf_utterance_unref(waiting->utterance);
}

void spf_cut_send_segment(SpfCutStream *self, GstClockTime position)
{
    if (!self->has_caps)
        return;
    spf_timeline_begin_output(&self->timeline, 1);
    GstSegment segment = self->timeline.output;
    segment.position = MAX(position, segment.start);
    gst_pad_push_event(self->source_pad, spf_segment_event_new(&segment, self->segment_seqnum));
}

static void announce(SpfCutStream *self, const SpfUtterance *utterance, GstClockTime time)
{
    spf_cut_send_segment(self, time);
    gst_pad_push_event(self->source_pad, spf_utterance_to_event(utterance));
    self->surplus++;
}

static void send_audio(SpfCutStream *self, const SpfUtterance *utterance, GstBuffer *buffer,
                       GstClockTime time)
{
    spf_format_stamp(&self->tracker.format, buffer, time, 0);
    spf_buffer_set_utterance(buffer, utterance, TRUE);
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    self->pushed = gst_pad_push(self->source_pad, buffer);
    self->may_preroll = TRUE;
    /* A branch may be linked later. */
    if (self->pushed != GST_FLOW_NOT_LINKED)
        self->flow = self->pushed;
}

static GstFlowReturn fail(SpfCutStream *self, GError *error)
{
    return self->flow = spf_post_error(self->element, error);
}

/* An input with a key counts from its own beginning, and any other in the stream's time. */
static double seconds_in_recording(const SpfCutStream *self, GstClockTime time)
{
    if (self->tracker.current->key)
        return self->whole->start + (double)(time - MIN(self->origin, time)) / GST_SECOND;
    time = gst_segment_to_stream_time(&self->timeline.output, GST_FORMAT_TIME, time);
    return time == GST_CLOCK_TIME_NONE ? 0 : (double)time / GST_SECOND;
}

static SpfUtterance *describe(SpfCutStream *self, const SpfCut *cut)
{
    const SpfUtterance *input = self->tracker.current;
    const SpfFormat *format = &self->tracker.format;
    SpfUtterance *utterance = spf_utterance_copy(input);
    g_free(utterance->key);
    utterance->key = g_strdup_printf(KEY_FORMAT, self->name, ++self->number);
    /* A recording without a speaker is its own, as in Kaldi. */
    if (self->tracker.in_corpus && !input->speaker)
        utterance->speaker = g_strdup(self->name);
    utterance->last_of_speaker = FALSE;
    utterance->checkpoint = 0;

    spf_forget_true_length(utterance);
    spf_utterance_set_length(
        utterance, format,
        (gint64)(gst_buffer_get_size(cut->buffer) / spf_format_unit_size(format)));
    utterance->duration = spf_format_seconds(format, utterance->length);
    spf_utterance_rename_attribute(utterance, "text", "recording-");
    SpfExcerpt excerpt = *self->whole;
    excerpt.start = seconds_in_recording(self, cut->start);
    excerpt.end = seconds_in_recording(self, cut->end);
    spf_utterance_set_excerpt(utterance, &excerpt);
    spf_element_debug(self->element, "utterance %s lasts from %.3f to %.3f s", utterance->key,
                      excerpt.start, excerpt.end);
    return utterance;
}

static void on_cut(gpointer stream, SpfCut cut)
{
    SpfCutStream *self = stream;
    g_autoptr(GstBuffer) buffer = cut.buffer;
    g_autoptr(GArray) holes = cut.holes;
    if (self->flow != GST_FLOW_OK)
        return;
    g_autoptr(SpfUtterance) utterance = describe(self, &cut);
    self->has_speech = TRUE;
    if (self->backlog) {
        const Waiting waiting = {.utterance = g_steal_pointer(&utterance), .time = cut.start};
        GError *error = NULL;
        g_queue_push_tail(&self->waiting, g_memdup2(&waiting, sizeof(waiting)));
        if (!spf_backlog_add(self->backlog, buffer, &error))
            fail(self, error);
        return;
    }
    announce(self, utterance, cut.start);
    for (guint i = 0; i < holes->len; i++)
        gst_pad_push_event(self->source_pad, spf_hole_to_event(&g_array_index(holes, SpfHole, i)));
    send_audio(self, utterance, g_steal_pointer(&buffer), cut.start);
    if (self->flow == GST_FLOW_OK)
        self->unsent_from = seconds_in_recording(self, cut.end);
    /* Elements such as audioresample let go of their tails at a segment. */
    spf_cut_send_segment(self, cut.end);
}

static void on_speech(gpointer stream, gboolean begins, GstClockTime time)
{
    SpfCutStream *self = stream;
    self->is_speaking = begins;
    if (begins && self->flow == GST_FLOW_OK)
        self->unsent_from = seconds_in_recording(self, time);
    if (!self->settings->post_messages || self->flow != GST_FLOW_OK)
        return;
    g_autofree char *recording = g_utf8_make_valid(self->whole->recording, -1);
    const GstClockTime running_time =
        gst_segment_to_running_time(&self->timeline.output, GST_FORMAT_TIME, time);
    GstStructure *fields = gst_structure_new(
        begins ? "speechfeat/speech-start" : "speechfeat/speech-end", "recording", G_TYPE_STRING,
        recording, "time", G_TYPE_DOUBLE, seconds_in_recording(self, time), "running-time",
        G_TYPE_UINT64, running_time, NULL);
    gst_element_post_message(self->element,
                             gst_message_new_element(GST_OBJECT(self->element), fields));
}

void spf_cut_end_speech(SpfCutStream *self)
{
    if (self->cutter && self->is_speaking)
        on_speech(self, FALSE, spf_cutter_time(self->cutter));
}

static void send_waiting(SpfCutStream *self)
{
    const SpfUtterance *input = self->tracker.current;
    SpfUtterance *last = ((Waiting *)g_queue_peek_tail(&self->waiting))->utterance;
    last->checkpoint = input->checkpoint;
    last->last_of_speaker = input->last_of_speaker || !input->speaker;

    gint64 offset = 0;
    for (GList *link = self->waiting.head; link && self->flow == GST_FLOW_OK; link = link->next) {
        const Waiting *waiting = link->data;
        const gsize size = waiting->utterance->length * spf_format_unit_size(&self->tracker.format);
        GError *error = NULL;
        gpointer data;
        g_autoptr(GstBuffer) buffer = spf_buffer_new(size, &data, &error);
        if (!buffer || !spf_backlog_read(self->backlog, offset, data, size, &error)) {
            fail(self, error);
            return;
        }
        offset += (gint64)size;
        announce(self, waiting->utterance, waiting->time);
        send_audio(self, waiting->utterance, g_steal_pointer(&buffer), waiting->time);
    }
}

void spf_cut_forget_input(SpfCutStream *self)
{
    g_clear_pointer(&self->cutter, spf_cutter_free);
    g_clear_pointer(&self->whole, spf_excerpt_free);
    g_clear_pointer(&self->name, g_free);
    g_clear_pointer(&self->backlog, spf_backlog_free);
    g_queue_clear_full(&self->waiting, free_waiting);
}

/* Lists the open input with a reason, and drops the rest of it. */
static GstFlowReturn leave_out(SpfCutStream *self, GError *fault)
{
    g_autoptr(SpfUtterance) utterance = spf_utterance_copy(self->tracker.current);
    self->flow = spf_report_fault(self->element, self->tracker.skip_faults, utterance, fault);
    if (self->flow == GST_FLOW_OK)
        announce(self, utterance, self->origin);
    spf_cut_forget_input(self);
    return self->flow;
}

/* Times after those elements are not the recording's, and nothing could say where a cut lies. */
static gboolean begin_run(SpfCutStream *self, GError **error)
{
    static const char *const changers[] = {"crop-augment", "speed-augment", "tempo-augment"};
    g_auto(SpfUpstream) upstream;
    spf_query_upstream(self->sink_pad, FALSE, &upstream);
    for (guint i = 0; i < G_N_ELEMENTS(changers); i++)
        if (spf_provenance_count(upstream.provenance, changers[i]))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "%s changes the recording's times; put it behind endpointer",
                             changers[i]);
    self->corpus = spf_source_ref_upstream_corpus(self->sink_pad);
    self->segments = spf_corpus_segments(self->corpus, error);
    self->has_begun = self->segments != NULL;
    return self->has_begun;
}

static SpfExcerpt *locate_input(const SpfCutStream *self)
{
    const SpfUtterance *input = self->tracker.current;
    SpfExcerpt *excerpt = spf_utterance_dup_excerpt(input);
    if (!excerpt && input->key)
        excerpt = spf_corpus_excerpt(self->corpus, self->segments, input->key,
                                     self->tracker.format.rate_n);
    if (excerpt)
        return excerpt;
    return spf_excerpt_copy(
        &(SpfExcerpt){.cut_from = self->name, .recording = self->name, .channel = -1});
}

static GstFlowReturn on_open(gpointer stream, GstBuffer *first, gboolean whole)
{
    SpfCutStream *self = stream;
    const SpfTracker *tracker = &self->tracker;
    const SpfEndpointerSettings *settings = self->settings;
    GError *error = NULL;
    if (!self->has_begun && !begin_run(self, &error))
        return fail(self, error);

    spf_timeline_open(&self->timeline, first);
    spf_timeline_begin_output(&self->timeline, 1);
    self->origin = self->timeline.output.position;
    self->is_live = !tracker->in_corpus && spf_upstream_is_live(self->sink_pad);
    self->is_capture = !tracker->in_corpus && spf_foreign_is_capture(self->sink_pad);
    self->name = tracker->current->key
                     ? g_strdup(tracker->current->key)
                     : spf_foreign_name(self->sink_pad, settings->key, tracker->current);
    self->whole = locate_input(self);
    self->has_speech = self->is_speaking = FALSE;
    self->surplus--;
    if (tracker->in_corpus) {
        self->number = 0;
        self->backlog = spf_backlog_new(SPF_MAX_BACKLOG_BYTES);
    }
    const SpfCutterOptions options = {.endpoint = settings->endpoint,
                                      .channel =
                                          settings->downmix ? SPF_DOWNMIX : settings->channel,
                                      .fills = settings->gaps == SPF_GAPS_FILL,
                                      .speech = on_speech,
                                      .cut = on_cut,
                                      .owner = self};
    self->cutter = spf_cutter_new(&options, &tracker->format, self->origin, &error);
    return self->cutter ? GST_FLOW_OK : leave_out(self, error);
}

static GstFlowReturn end_input(SpfCutStream *self)
{
    GError *error = NULL;
    if (!spf_cutter_finish(self->cutter, &error))
        return fail(self, error);
    /* A stream may go on after a seek or other caps, so it is judged as a whole. */
    const gboolean is_empty =
        self->tracker.current->key ? !self->has_speech : self->has_eos && !self->number;
    if (self->flow == GST_FLOW_OK && is_empty)
        return leave_out(
            self,
            g_error_new(SPF_ERROR, SPF_ERROR_LEFT_OUT, "endpointer has found no speech in its %g s",
                        spf_format_seconds(&self->tracker.format, self->timeline.consumed)));
    if (self->waiting.length)
        send_waiting(self);
    spf_cut_forget_input(self);
    return self->flow;
}

static GstFlowReturn on_hole(gpointer stream, const SpfHole *hole)
{
    SpfCutStream *self = stream;
    GError *error = NULL;
    if (self->cutter && !spf_cutter_add_hole(self->cutter, hole, &error))
        return fail(self, error);
    return self->flow;
}

static GstFlowReturn on_data(gpointer stream, GstBuffer *data, gboolean ends)
{
    SpfCutStream *self = stream;
    const SpfFormat *format = &self->tracker.format;
    g_autoptr(GstBuffer) buffer = data;
    const GstClockTime expected = spf_timeline_expected(&self->timeline, format);
    SpfJump jump = {0};
    spf_timeline_add(&self->timeline, format, buffer, ends, &jump);
    if (!self->cutter)
        return GST_FLOW_OK;

    GError *error = NULL;
    if (jump.shift < -MAX_DRIFT && !spf_cutter_finish(self->cutter, &error))
        return fail(self, error);
    if (buffer && !spf_cutter_add(self->cutter, buffer, expected + jump.shift, &error))
        return fail(self, error);
    if (!self->told_damage && spf_cutter_saw_damage(self->cutter)) {
        spf_post_warning(self->element, "%s has samples that are NaN or infinite; they count as 0",
                         self->name);
        self->told_damage = TRUE;
    }
    return ends ? end_input(self) : self->flow;
}

static GstFlowReturn on_skip(gpointer stream, const SpfUtterance *utterance, gboolean was_open)
{
    SpfCutStream *self = stream;
    self->surplus -= !was_open;
    /* One that is being dropped has been listed already. */
    if (!was_open || self->cutter)
        announce(self, utterance, 0);
    spf_cut_forget_input(self);
    return GST_FLOW_OK;
}

const SpfTrackerFuncs spf_cut_tracker_funcs = {
    .open = on_open, .data = on_data, .skip = on_skip, .hole = on_hole};
