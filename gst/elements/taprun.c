#include "gst/elements/taprun.h"

#include "gst/base/foreign.h"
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
#define IDLE_STEPS 25

/* Audio that was dropped in one piece. Its times may be unknown. */
typedef struct {
    GstClockTime timestamp, stream_time, duration;
} Hole;

/* How the player's EOS waits for the line. */
typedef enum {
    NO_WAIT,
    TIMED_WAIT,   /* for the timeout */
    PATIENT_WAIT, /* for as long as the line moves */
} EndWait;

struct SpfTapRun {
    GstElement *tap;
    GstPad *sink_pad;
    SpfTapSettings *settings;
    SpfTapClock *clock;
    SpfTapQueue *queue;
    SpfTapLine *line;

    GMutex lock;
    gboolean playing;
    gboolean holds_end; /* the line's EOS is among what the queue holds back */
    EndWait end_wait;   /* for that */

    /* For the streaming thread. */
    SpfTapContext *context;
    gboolean has_new_context, ended, refused_reverse;
    GstClockTime origin;
    Hole hole; /* open while it has a duration */
    SpfCoverage coverage;
};

static GstClockTime nanoseconds(double seconds)
{
    return (GstClockTime)(seconds * GST_SECOND);
}

SpfTapRun *spf_tap_run_new(GstPad *sink_pad, SpfTapSettings *settings, GstElement *pipeline)
{
    SpfTapRun *self = g_atomic_rc_box_new0(SpfTapRun);
    g_mutex_init(&self->lock);
    self->tap = GST_PAD_PARENT(sink_pad);
    self->sink_pad = sink_pad;
    self->settings = settings;
    self->clock = spf_tap_clock_new(self->tap);
    self->line = spf_tap_line_new(self->tap, pipeline, GST_CLOCK(self->clock));
    self->queue = spf_tap_queue_new(self->line, nanoseconds(settings->max_backlog),
                                    nanoseconds(settings->timeout));
    return self;
}

SpfTapRun *spf_tap_run_ref(SpfTapRun *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void clear_run(gpointer run)
{
    SpfTapRun *self = run;
    g_clear_pointer(&self->context, spf_tap_context_unref);
    spf_tap_queue_unref(self->queue);
    gst_object_unref(self->clock);
    spf_settings_unref(self->settings);
    g_mutex_clear(&self->lock);
}

void spf_tap_run_unref(SpfTapRun *self)
{
    g_atomic_rc_box_release_full(self, clear_run);
}

static gboolean waits_for_line(const SpfTapRun *self)
{
    const SpfTapOverflow overflow = self->settings->overflow;
    return overflow == SPF_TAP_WAIT || (overflow == SPF_TAP_AUTO && self->context->is_offline);
}

static void send_event(SpfTapRun *self, GstEvent *event)
{
    spf_tap_queue_add(self->queue, self->context, GST_MINI_OBJECT_CAST(event), 0);
}

/* Returns whether one was open. With `marks`, the line is told by a gap event. */
static gboolean close_hole(SpfTapRun *self, gboolean marks)
{
    const Hole hole = self->hole;
    if (!hole.duration)
        return FALSE;
    self->hole.duration = 0;
    if (marks && hole.timestamp != GST_CLOCK_TIME_NONE)
        send_event(self, gst_event_new_gap(hole.timestamp, hole.duration));
    g_autofree char *text =
        g_strdup_printf("%.3f s of audio did not reach the line", (double)hole.duration / 1e9);
    spf_post_detailed_warning(self->tap, text,
                              gst_structure_new("speechfeat/dropped", "start", G_TYPE_UINT64,
                                                hole.stream_time, "duration", G_TYPE_UINT64,
                                                hole.duration, NULL));
    return TRUE;
}

static void widen_hole(SpfTapRun *self, GstClockTime timestamp, GstClockTime duration)
{
    const GstSegment *segment = &self->context->segment;
    if (!self->hole.duration) {
        self->hole = (Hole){.timestamp = timestamp, .stream_time = GST_CLOCK_TIME_NONE};
        if (segment->format == GST_FORMAT_TIME)
            self->hole.stream_time =
                gst_segment_to_stream_time(segment, GST_FORMAT_TIME, timestamp);
        spf_tap_line_note_loss(self->line, "audio was dropped, because the line fell behind");
        spf_post_warning(self->tap,
                         "the line is max-backlog=%g s behind the player, and gets no audio until "
                         "it catches up%s",
                         self->settings->max_backlog,
                         self->context->is_real_time || waits_for_line(self)
                             ? ""
                             : "; with overflow=wait the player would wait for it");
    }
    self->hole.duration += MAX(duration, 1);
}

static void update_context(SpfTapRun *self)
{
    if (self->context && !self->has_new_context)
        return;
    close_hole(self, FALSE);
    g_clear_pointer(&self->context, spf_tap_context_unref);
    self->context = spf_tap_context_new(self->sink_pad, self->origin);
    self->has_new_context = self->ended = FALSE;
    spf_element_info(self->tap, "audio of %s, %s", GST_STR_NULL(self->context->uri),
                     self->context->is_real_time ? "in real time" : "without a clock");
}

/* Backwards, audio comes in pieces that each run forwards, which gives no true features. */
static gboolean plays_forwards(SpfTapRun *self)
{
    const gboolean is_reverse = self->context->segment.rate < 0;
    if (is_reverse && !self->refused_reverse)
        spf_post_warning(self->tap, "the line gets no audio while the player runs backwards");
    self->refused_reverse = is_reverse;
    return !is_reverse;
}

static void note_time(SpfTapRun *self, GstClockTime timestamp, GstClockTime duration)
{
    const GstSegment *segment = &self->context->segment;
    guint64 end;
    if (segment->format == GST_FORMAT_TIME && timestamp != GST_CLOCK_TIME_NONE &&
        gst_segment_to_running_time_full(segment, GST_FORMAT_TIME, timestamp + duration, &end) > 0)
        spf_tap_clock_note_audio(self->clock, end,
                                 nanoseconds(self->settings->max_backlog / 2 / segment->rate));
}

void spf_tap_run_buffer(SpfTapRun *self, GstBuffer *buffer)
{
    update_context(self);
    if (!plays_forwards(self))
        return;
    g_autoptr(GstBuffer) copy = spf_tap_context_copy_audio(self->context, buffer);
    if (!copy)
        return;
    const GstClockTime timestamp = GST_BUFFER_PTS(copy);
    const GstClockTime duration = spf_tap_context_duration(self->context, copy);
    note_time(self, timestamp, duration);
    spf_coverage_starts_over(&self->coverage, timestamp);
    self->coverage.seconds += (double)duration / GST_SECOND;

    const SpfTapRoom room = spf_tap_queue_find_room(self->queue, waits_for_line(self));
    if (room == SPF_TAP_FULL)
        widen_hole(self, timestamp, duration);
    if (room != SPF_TAP_ROOM)
        return;
    if (close_hole(self, TRUE))
        GST_BUFFER_FLAG_SET(copy, GST_BUFFER_FLAG_DISCONT);
    spf_tap_queue_add(self->queue, self->context, GST_MINI_OBJECT_CAST(g_steal_pointer(&copy)),
                      duration);
}

static void tap_event(SpfTapRun *self, GstEvent *event)
{
    update_context(self);
    if (!plays_forwards(self))
        return;
    const SpfTapRoom room = spf_tap_queue_find_room(self->queue, waits_for_line(self));
    if (room == SPF_TAP_ROOM)
        send_event(self, gst_event_ref(event));
    else if (room == SPF_TAP_FULL)
        widen_hole(self, GST_CLOCK_TIME_NONE, 0);
}

/* Why EOS is not the end of the track, as after Ctrl-C in gst-launch-1.0 -e; or NULL. */
static char *find_lack(const SpfTapRun *self)
{
    const int rate = self->context->info.rate;
    gboolean is_decoded;
    if (!rate)
        return NULL;
    const SpfFormat format = spf_audio_format(SPF_S16, 1, rate);
    const GstClockTime duration = spf_foreign_duration(self->sink_pad, &is_decoded);
    return spf_coverage_check(&self->coverage, &format, duration, is_decoded);
}

static void end_line(SpfTapRun *self, const char *lack)
{
    close_hole(self, TRUE);
    if (lack)
        send_event(self, spf_incomplete_event_new(lack, FALSE));
    send_event(self, gst_event_new_eos());
    self->ended = TRUE;
}

/* EOS comes to a tap about a second before the listener has heard the end, and a seek may still
 * follow. A player that stands and is not paused may need EOS to go on. FALSE after a flush. */
static gboolean wait_for_tail(SpfTapRun *self)
{
    GstClockTime left = spf_tap_clock_audio_left(self->clock);
    for (int idle = 0; left > TAIL && idle < IDLE_STEPS;) {
        if (!spf_tap_queue_sleep(self->queue, STEP))
            return FALSE;
        const GstClockTime before = left;
        left = spf_tap_clock_audio_left(self->clock);
        idle = left < before || spf_top_rests_in(self->tap, GST_STATE_PAUSED) ? 0 : idle + 1;
    }
    return TRUE;
}

/* The player's EOS waits for the line's, so that an application finds its files finished. But a
 * mixer or a concat would hold up its other streams meanwhile. */
static EndWait choose_end_wait(const SpfTapRun *self)
{
    if (spf_tap_line_only_shows(self->line))
        return NO_WAIT;
    if (waits_for_line(self))
        return PATIENT_WAIT;
    return self->context->is_merged ? NO_WAIT : TIMED_WAIT;
}

static void wait_for_end(SpfTapRun *self, EndWait wait)
{
    if (wait == NO_WAIT || spf_tap_queue_drain(self->queue, TAIL / 2, FALSE))
        return;
    spf_tap_clock_hurry(self->clock);
    if (!spf_tap_queue_drain(self->queue, nanoseconds(self->settings->timeout),
                             wait == PATIENT_WAIT))
        spf_post_warning(self->tap, "the line has not finished within timeout=%g s of the end",
                         self->settings->timeout);
}

/* An EOS that is only prerolled, as when the slider of a paused player touches the end, is held
 * back with its audio. If the player goes on, the wait comes then: a pipeline posts no EOS before
 * all its elements play. */
static gboolean postpone_end(SpfTapRun *self, EndWait wait)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->holds_end = spf_tap_queue_is_holding(self->queue);
    self->end_wait = wait;
    return self->holds_end;
}

static void tap_eos(SpfTapRun *self)
{
    update_context(self);
    const EndWait wait = choose_end_wait(self);
    if (self->ended || (self->context->is_real_time && wait != NO_WAIT && !wait_for_tail(self)))
        return;
    g_autofree char *lack = find_lack(self);
    end_line(self, lack);
    if (!postpone_end(self, wait))
        wait_for_end(self, wait);
}

static void tap_flush(SpfTapRun *self)
{
    self->origin = spf_tap_clock_flush(self->clock);
    self->has_new_context = TRUE;
    spf_tap_queue_set_flushing(self->queue, FALSE);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (self->holds_end)
        self->ended = self->holds_end = FALSE;
    if (!self->playing)
        spf_tap_queue_hold(self->queue);
}

static gboolean is_of_protocol(GstEvent *event)
{
    const GstStructure *fields = gst_event_get_structure(event);
    return fields && g_str_has_prefix(gst_structure_get_name(fields), "speechfeat/");
}

void spf_tap_run_event(SpfTapRun *self, GstEvent *event)
{
    const GstSegment *segment;
    GstClockTime latency;
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_FLUSH_START:
        spf_tap_queue_set_flushing(self->queue, TRUE);
        break;
    case GST_EVENT_FLUSH_STOP:
        tap_flush(self);
        break;
    case GST_EVENT_SEGMENT:
        gst_event_parse_segment(event, &segment);
        spf_coverage_set_segment(&self->coverage, segment, gst_event_get_seqnum(event), TRUE);
        self->has_new_context = TRUE;
        break;
    case GST_EVENT_STREAM_START:
    case GST_EVENT_CAPS:
        self->has_new_context = TRUE;
        break;
    case GST_EVENT_GAP:
    case GST_EVENT_SEGMENT_DONE:
        tap_event(self, event);
        break;
    case GST_EVENT_CUSTOM_DOWNSTREAM:
        if (is_of_protocol(event))
            tap_event(self, event);
        break;
    case GST_EVENT_EOS:
        tap_eos(self);
        break;
    case GST_EVENT_LATENCY:
        gst_event_parse_latency(event, &latency);
        spf_tap_line_set_latency(self->line, latency);
        break;
    default:
        break;
    }
}

void spf_tap_run_set_state(SpfTapRun *self, GstState state)
{
    EndWait wait = NO_WAIT;
    g_mutex_lock(&self->lock);
    self->playing = state == GST_STATE_PLAYING;
    spf_tap_clock_set_playing(self->clock, self->playing);
    if (self->playing) {
        spf_tap_queue_release(self->queue);
        wait = self->holds_end ? self->end_wait : NO_WAIT;
        self->holds_end = FALSE;
    }
    g_mutex_unlock(&self->lock);
    wait_for_end(self, wait);
    if (state == GST_STATE_READY)
        spf_tap_queue_set_flushing(self->queue, TRUE);
}

gboolean spf_tap_run_stop(SpfTapRun *self)
{
    spf_tap_queue_hold(self->queue);
    if (spf_tap_queue_release(self->queue) && (!self->ended || self->holds_end))
        end_line(self, self->context->live ? NULL : "the player was stopped before the end");
    spf_tap_clock_hurry(self->clock);
    spf_tap_line_expect_stop(self->line);
    const SpfTapEnding ending = spf_tap_queue_close(self->queue);
    if (ending != SPF_TAP_FINISHED) {
        const char *text = ending == SPF_TAP_CUT_OFF ? "the line was stopped before it had finished"
                                                     : "the line does not stop, and is left behind";
        spf_tap_line_note_loss(self->line, text);
        spf_post_warning(self->tap, "%s", text);
    }
    return ending != SPF_TAP_ABANDONED;
}

const char *spf_tap_run_loss(SpfTapRun *self)
{
    return spf_tap_line_loss(self->line);
}
