/* feattap passes audio through untouched, and hands a copy to a line of its own. Nothing in that
 * line can change the player's format, hold up its preroll or stop it.
 *
 *   gst-launch-1.0 playbin uri=file:///music/a.flac \
 *     audio-filter="feattap line='fbank num-mel-bins=80 ! arkwriter location=a.ark'"
 *
 * It posts a warning for each error in the line, and for audio that does not reach the line. The
 * details of the latter are a structure "speechfeat/dropped", with the stream time "start" and the
 * "duration". The line's own warnings, summaries and element messages are passed on. The action
 * signal "get-by-name" gives an element of the line, such as an appsink.
 *
 * This file is the player's side. tapqueue.c has the queue, and tapline.c the line. */
#include "gst/base/foreign.h"
#include "gst/base/launcher.h"
#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/protocol.h"
#include "gst/elements/tapclock.h"
#include "gst/elements/tapqueue.h"
#include "gst/engine/coverage.h"

/* The line is ended when this much is left to play, as an audio sink has in its buffer. */
#define TAIL (200 * GST_MSECOND)
/* Until then the player is looked at in steps, of which so many may pass without a move. */
#define STEP (20 * GST_MSECOND)
#define IDLE_STEPS 10

typedef enum {
    AUTO,
    DROP,
    WAIT,
} Overflow;

typedef struct {
    SpfSettings head;
    const char *line;
    Overflow overflow;
    double max_backlog, timeout;
} Settings;

/* Audio that was dropped in one piece. Its times may be unknown. */
typedef struct {
    GstClockTime timestamp, stream_time, duration;
} Hole;

/* From PAUSED on, if the line could be made. It is counted, for events on other threads. */
typedef struct {
    Settings *settings;
    SpfTapClock *clock;
    SpfTapQueue *queue;
    SpfTapLine *line;

    /* For the streaming thread. */
    SpfTapContext *context;
    gboolean has_new_context, ended, refused_reverse;
    GstClockTime origin;
    Hole hole; /* open while it has a duration */
    SpfCoverage coverage;
} Run;

G_DECLARE_FINAL_TYPE(GstFeatTap, spf_feat_tap, SPF, FEAT_TAP, GstElement)
struct _GstFeatTap {
    GstElement parent;
    GstPad *sink_pad, *source_pad;
    Run *run; /* changed under the object lock, while nothing streams */

    GMutex lock;
    GstElement *pipeline; /* kept between runs, with what the application has connected to it */
    char *description;    /* of that */
    gboolean playing;
};
G_DEFINE_FINAL_TYPE(GstFeatTap, spf_feat_tap, GST_TYPE_ELEMENT)

static const SpfChoices overflows = SPF_CHOICES(
    "SpfTapOverflow", {AUTO, "Drop if the player is live or follows the clock; else wait", "auto"},
    {DROP, "Drop audio for the line, with a warning", "drop"},
    {WAIT, "Slow the player down to the line's pace", "wait"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_STRING("line", line),
     "The elements that get the audio, as for gst-launch-1.0, with a sink at each end"},
    {SPF_DOUBLE("max-backlog", max_backlog, 30, 0.1, 3600),
     "Seconds of audio that may wait for the line"},
    {SPF_ENUM("overflow", overflow, AUTO), "What happens when more would wait",
     .choices = &overflows},
    {SPF_DOUBLE("timeout", timeout, 5, 0.01, 86400),
     "Seconds to wait for a line that takes nothing, and for it to finish at EOS or a stop"},
    {0},
};

static GstClockTime nanoseconds(double seconds)
{
    return (GstClockTime)(seconds * GST_SECOND);
}

static void clear_run(gpointer data)
{
    Run *run = data;
    g_clear_pointer(&run->context, spf_tap_context_unref);
    spf_tap_queue_unref(run->queue);
    gst_object_unref(run->clock);
    spf_settings_unref(run->settings);
}

static void run_unref(Run *run)
{
    g_atomic_rc_box_release_full(run, clear_run);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_unref)

static Run *ref_run(GstFeatTap *self)
{
    GST_OBJECT_LOCK(self);
    Run *run = self->run ? g_atomic_rc_box_acquire(self->run) : NULL;
    GST_OBJECT_UNLOCK(self);
    return run;
}

static gboolean waits_for_line(const Run *run)
{
    const Overflow overflow = run->settings->overflow;
    return overflow == WAIT || (overflow == AUTO && !run->context->is_real_time);
}

static void send_event(Run *run, GstEvent *event)
{
    spf_tap_queue_add(run->queue, run->context, GST_MINI_OBJECT_CAST(event), 0);
}

/* Returns whether one was open. With `marks`, the line is told by a gap event. */
static gboolean close_hole(GstFeatTap *self, Run *run, gboolean marks)
{
    const Hole hole = run->hole;
    if (!hole.duration)
        return FALSE;
    run->hole.duration = 0;
    if (marks && hole.timestamp != GST_CLOCK_TIME_NONE)
        send_event(run, gst_event_new_gap(hole.timestamp, hole.duration));
    g_autofree char *text =
        g_strdup_printf("%.3f s of audio did not reach the line", (double)hole.duration / 1e9);
    spf_post_detailed_warning(self, text,
                              gst_structure_new("speechfeat/dropped", "start", G_TYPE_UINT64,
                                                hole.stream_time, "duration", G_TYPE_UINT64,
                                                hole.duration, NULL));
    return TRUE;
}

static void widen_hole(GstFeatTap *self, Run *run, GstClockTime timestamp, GstClockTime duration)
{
    const GstSegment *segment = &run->context->segment;
    if (!run->hole.duration) {
        run->hole = (Hole){.timestamp = timestamp, .stream_time = GST_CLOCK_TIME_NONE};
        if (segment->format == GST_FORMAT_TIME)
            run->hole.stream_time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, timestamp);
        spf_tap_line_note_loss(run->line, "audio was dropped, because the line fell behind");
        spf_post_warning(self,
                         "the line is max-backlog=%g s behind the player, and gets no audio until "
                         "it catches up",
                         run->settings->max_backlog);
    }
    run->hole.duration += MAX(duration, 1);
}

static void update_context(GstFeatTap *self, Run *run)
{
    if (run->context && !run->has_new_context)
        return;
    close_hole(self, run, FALSE);
    g_clear_pointer(&run->context, spf_tap_context_unref);
    run->context = spf_tap_context_new(self->sink_pad, run->origin);
    run->has_new_context = run->ended = FALSE;
    spf_element_info(self, "audio of %s, %s", GST_STR_NULL(run->context->uri),
                     run->context->is_real_time ? "in real time" : "without a clock");
}

/* Backwards, audio comes in pieces that each run forwards, which gives no true features. */
static gboolean plays_forwards(GstFeatTap *self, Run *run)
{
    const gboolean is_reverse = run->context->segment.rate < 0;
    if (is_reverse && !run->refused_reverse)
        spf_post_warning(self, "the line gets no audio while the player runs backwards");
    run->refused_reverse = is_reverse;
    return !is_reverse;
}

static void note_time(Run *run, GstClockTime timestamp, GstClockTime duration)
{
    const GstSegment *segment = &run->context->segment;
    guint64 end;
    if (segment->format == GST_FORMAT_TIME && timestamp != GST_CLOCK_TIME_NONE &&
        gst_segment_to_running_time_full(segment, GST_FORMAT_TIME, timestamp + duration, &end) > 0)
        spf_tap_clock_note_audio(run->clock, end,
                                 nanoseconds(run->settings->max_backlog / 2 / segment->rate));
}

static void tap_buffer(GstFeatTap *self, Run *run, GstBuffer *buffer)
{
    update_context(self, run);
    if (!plays_forwards(self, run))
        return;
    g_autoptr(GstBuffer) copy = spf_tap_context_copy_audio(run->context, buffer);
    if (!copy)
        return;
    const GstClockTime timestamp = GST_BUFFER_PTS(copy);
    const GstClockTime duration = spf_tap_context_duration(run->context, copy);
    note_time(run, timestamp, duration);
    spf_coverage_starts_over(&run->coverage, timestamp);
    run->coverage.seconds += (double)duration / GST_SECOND;

    const SpfTapRoom room = spf_tap_queue_find_room(run->queue, waits_for_line(run));
    if (room == SPF_TAP_FULL)
        widen_hole(self, run, timestamp, duration);
    if (room != SPF_TAP_ROOM)
        return;
    if (close_hole(self, run, TRUE))
        GST_BUFFER_FLAG_SET(copy, GST_BUFFER_FLAG_DISCONT);
    spf_tap_queue_add(run->queue, run->context, GST_MINI_OBJECT_CAST(g_steal_pointer(&copy)),
                      duration);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    GstFeatTap *self = SPF_FEAT_TAP(parent);
    if (self->run)
        tap_buffer(self, self->run, buffer);
    return gst_pad_push(self->source_pad, buffer);
}

static GstFlowReturn chain_list(GstPad *pad, GstObject *parent, GstBufferList *list)
{
    GstFeatTap *self = SPF_FEAT_TAP(parent);
    for (guint i = 0; self->run && i < gst_buffer_list_length(list); i++)
        tap_buffer(self, self->run, gst_buffer_list_get(list, i));
    return gst_pad_push_list(self->source_pad, list);
}

static void tap_event(GstFeatTap *self, Run *run, GstEvent *event)
{
    update_context(self, run);
    if (!plays_forwards(self, run))
        return;
    const SpfTapRoom room = spf_tap_queue_find_room(run->queue, waits_for_line(run));
    if (room == SPF_TAP_ROOM)
        send_event(run, gst_event_ref(event));
    else if (room == SPF_TAP_FULL)
        widen_hole(self, run, GST_CLOCK_TIME_NONE, 0);
}

/* Why EOS is not the end of the track, as after Ctrl-C in gst-launch-1.0 -e; or NULL. */
static char *find_lack(GstFeatTap *self, const Run *run)
{
    const int rate = run->context->info.rate;
    gboolean is_decoded;
    if (!rate)
        return NULL;
    const SpfFormat format = spf_audio_format(SPF_S16, 1, rate);
    const GstClockTime duration = spf_foreign_duration(self->sink_pad, &is_decoded);
    return spf_coverage_check(&run->coverage, &format, duration, is_decoded);
}

static void end_line(GstFeatTap *self, Run *run, const char *lack)
{
    close_hole(self, run, TRUE);
    if (lack)
        send_event(run, spf_incomplete_event_new(lack, FALSE));
    send_event(run, gst_event_new_eos());
    run->ended = TRUE;
}

/* EOS comes to a tap about a second before the listener has heard the end, and a seek may still
 * follow. A player that stands and is not paused may need EOS to go on. FALSE after a flush. */
static gboolean wait_for_tail(GstFeatTap *self, Run *run)
{
    GstClockTime left = spf_tap_clock_audio_left(run->clock);
    for (int idle = 0; left > TAIL && idle < IDLE_STEPS;) {
        if (!spf_tap_queue_sleep(run->queue, STEP))
            return FALSE;
        const GstClockTime before = left;
        left = spf_tap_clock_audio_left(run->clock);
        idle = left < before || spf_top_rests_in(self, GST_STATE_PAUSED) ? 0 : idle + 1;
    }
    return TRUE;
}

/* The player's EOS waits for the line's, so that an application finds its files finished. */
static void tap_eos(GstFeatTap *self, Run *run)
{
    update_context(self, run);
    const gboolean only_shows = spf_tap_line_only_shows(run->line);
    if (run->ended || (run->context->is_real_time && !only_shows && !wait_for_tail(self, run)))
        return;
    g_autofree char *lack = find_lack(self, run);
    end_line(self, run, lack);
    spf_tap_queue_release(run->queue);
    if (only_shows || spf_tap_queue_drain(run->queue, TAIL / 2, FALSE))
        return;
    spf_tap_clock_hurry(run->clock);
    if (!spf_tap_queue_drain(run->queue, nanoseconds(run->settings->timeout), waits_for_line(run)))
        spf_post_warning(self, "the line has not finished within timeout=%g s of the end",
                         run->settings->timeout);
}

static void tap_flush(GstFeatTap *self, Run *run)
{
    run->origin = spf_tap_clock_flush(run->clock);
    run->has_new_context = TRUE;
    spf_tap_queue_set_flushing(run->queue, FALSE);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (!self->playing)
        spf_tap_queue_hold(run->queue);
}

static gboolean is_of_protocol(GstEvent *event)
{
    const GstStructure *fields = gst_event_get_structure(event);
    return fields && g_str_has_prefix(gst_structure_get_name(fields), "speechfeat/");
}

static void follow_event(GstFeatTap *self, GstEvent *event)
{
    g_autoptr(Run) run = ref_run(self);
    const GstSegment *segment;
    if (!run)
        return;
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_FLUSH_START:
        spf_tap_queue_set_flushing(run->queue, TRUE);
        break;
    case GST_EVENT_FLUSH_STOP:
        tap_flush(self, run);
        break;
    case GST_EVENT_SEGMENT:
        gst_event_parse_segment(event, &segment);
        spf_coverage_set_segment(&run->coverage, segment, gst_event_get_seqnum(event), TRUE);
        run->has_new_context = TRUE;
        break;
    case GST_EVENT_STREAM_START:
    case GST_EVENT_CAPS:
        run->has_new_context = TRUE;
        break;
    case GST_EVENT_GAP:
    case GST_EVENT_SEGMENT_DONE:
        tap_event(self, run, event);
        break;
    case GST_EVENT_CUSTOM_DOWNSTREAM:
        if (is_of_protocol(event))
            tap_event(self, run, event);
        break;
    case GST_EVENT_EOS:
        tap_eos(self, run);
        spf_launcher_confirm_playing(self);
        break;
    default:
        break;
    }
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    follow_event(SPF_FEAT_TAP(parent), event);
    return gst_pad_event_default(pad, parent, event);
}

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_LATENCY) {
        g_autoptr(Run) run = ref_run(SPF_FEAT_TAP(parent));
        GstClockTime latency;
        gst_event_parse_latency(event, &latency);
        if (run)
            spf_tap_line_set_latency(run->line, latency);
    }
    return gst_pad_event_default(pad, parent, event);
}

/* A reference to the pipeline for this description. */
static GstElement *find_pipeline(GstFeatTap *self, const char *description, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (!self->pipeline || g_strcmp0(description, self->description) != 0) {
        gst_clear_object(&self->pipeline);
        g_free(self->description);
        self->pipeline = spf_tap_line_parse(description, error);
        self->description = g_strdup(description);
    }
    return self->pipeline ? gst_object_ref(self->pipeline) : NULL;
}

static GstElement *get_by_name(GstFeatTap *self, const char *name)
{
    g_autoptr(Run) run = ref_run(self);
    g_autofree char *description = NULL;
    g_object_get(self, "line", &description, NULL);
    g_autoptr(GstElement) pipeline =
        find_pipeline(self, run ? run->settings->line : description, NULL);
    return pipeline && name ? gst_bin_get_by_name(GST_BIN(pipeline), name) : NULL;
}

/* gst-launch-1.0 then exits with an error, though the player has had none. */
static void fail_launcher(GstFeatTap *self, const char *reason)
{
    g_autoptr(GError) error =
        g_error_new(SPF_ERROR, SPF_ERROR_FAILED, "the tap's output is incomplete: %s", reason);
    spf_error_publish(error);
    spf_launcher_fail_at_end(self, error);
}

static void start(GstFeatTap *self)
{
    g_autoptr(GError) error = NULL;
    Settings *settings = spf_properties_start(self, &error);
    g_autoptr(GstElement) pipeline = settings ? find_pipeline(self, settings->line, &error) : NULL;
    if (!pipeline) {
        spf_post_warning(self, "the line cannot be made: %s", error->message);
        fail_launcher(self, error->message);
        g_clear_pointer(&settings, spf_settings_unref);
        return;
    }
    Run *run = g_atomic_rc_box_new0(Run);
    run->settings = settings;
    run->clock = spf_tap_clock_new(GST_ELEMENT(self));
    run->line = spf_tap_line_new(GST_ELEMENT(self), pipeline, GST_CLOCK(run->clock));
    run->queue = spf_tap_queue_new(run->line, nanoseconds(settings->max_backlog),
                                   nanoseconds(settings->timeout));
    GST_OBJECT_LOCK(self);
    self->run = run;
    GST_OBJECT_UNLOCK(self);
}

static void stop(GstFeatTap *self)
{
    GST_OBJECT_LOCK(self);
    g_autoptr(Run) run = g_steal_pointer(&self->run);
    GST_OBJECT_UNLOCK(self);
    spf_properties_forget(self);
    if (!run)
        return;

    spf_tap_queue_hold(run->queue);
    if (spf_tap_queue_release(run->queue) && !run->ended)
        end_line(self, run, run->context->live ? NULL : "the player was stopped before the end");
    spf_tap_clock_hurry(run->clock);
    spf_tap_line_expect_stop(run->line);
    const SpfTapEnding ending = spf_tap_queue_close(run->queue);
    if (ending != SPF_TAP_FINISHED) {
        const char *text = ending == SPF_TAP_CUT_OFF ? "the line was stopped before it had finished"
                                                     : "the line does not stop, and is left behind";
        spf_tap_line_note_loss(run->line, text);
        spf_post_warning(self, "%s", text);
    }
    if (ending == SPF_TAP_ABANDONED) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        gst_clear_object(&self->pipeline);
    }
    if (spf_tap_line_loss(run->line))
        fail_launcher(self, spf_tap_line_loss(run->line));
}

static void set_playing(GstFeatTap *self, gboolean playing)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->playing = playing;
    if (self->run)
        spf_tap_clock_set_playing(self->run->clock, playing);
    if (self->run && playing)
        spf_tap_queue_release(self->run->queue);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GstFeatTap *self = SPF_FEAT_TAP(element);
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
        start(self);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY && self->run)
        spf_tap_queue_set_flushing(self->run->queue, TRUE);
    set_playing(self, GST_STATE_TRANSITION_NEXT(transition) == GST_STATE_PLAYING);
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(spf_feat_tap_parent_class)->change_state(element, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
        stop(self);
    if (transition == GST_STATE_CHANGE_READY_TO_NULL)
        spf_launcher_conclude();
    return result;
}

static void finalize(GObject *object)
{
    GstFeatTap *self = SPF_FEAT_TAP(object);
    gst_clear_object(&self->pipeline);
    g_free(self->description);
    g_mutex_clear(&self->lock);
    G_OBJECT_CLASS(spf_feat_tap_parent_class)->finalize(object);
}

static void spf_feat_tap_init(GstFeatTap *self)
{
    const GstPadFlags proxy = GST_PAD_FLAG_PROXY_CAPS | GST_PAD_FLAG_PROXY_ALLOCATION;
    g_mutex_init(&self->lock);
    self->sink_pad = spf_add_pad(GST_ELEMENT(self), "sink", sink_event, gst_pad_query_default);
    self->source_pad = spf_add_pad(GST_ELEMENT(self), "src", source_event, gst_pad_query_default);
    gst_pad_set_chain_function(self->sink_pad, chain);
    gst_pad_set_chain_list_function(self->sink_pad, chain_list);
    GST_OBJECT_FLAG_SET(self->sink_pad, proxy);
    GST_OBJECT_FLAG_SET(self->source_pad, proxy);
}

static void spf_feat_tap_class_init(GstFeatTapClass *class)
{
    static const SpfOptionSet set = {
        .name = SPF_TAP_NAME, .size = sizeof(Settings), .tables = {options}};
    G_OBJECT_CLASS(class)->finalize = finalize;
    GST_ELEMENT_CLASS(class)->change_state = change_state;
    spf_properties_install(class, &set);
    /* Any narrower caps would have a say in the player's format. */
    spf_add_pad_template(class, GST_PAD_SINK, "ANY");
    spf_add_pad_template(class, GST_PAD_SRC, "ANY");
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(class), "Feature tap", "Filter/Analyzer/Audio",
        "Passes a player's audio through untouched, and hands a copy to a line", SPF_AUTHORS);
    g_signal_new_class_handler("get-by-name", G_TYPE_FROM_CLASS(class),
                               G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK(get_by_name), NULL,
                               NULL, NULL, GST_TYPE_ELEMENT, 1, G_TYPE_STRING);
}
