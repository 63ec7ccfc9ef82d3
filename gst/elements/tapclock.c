#include "gst/elements/tapclock.h"

#include "gst/base/pads.h"

/* The player's clock has a pace of its own, and nothing tells of a new base time. */
#define LOOK_AGAIN (20 * GST_MSECOND)

struct _SpfTapClock {
    GstClock parent;
    GWeakRef tap;

    GMutex lock;
    GCond changed;
    gboolean playing;
    GstClockTime origin, now; /* this clock's times: of running time 0, and the last one read */
    GstClockTime due;         /* no wait for an earlier time blocks */
    GstClockTime audio_end;   /* a running time */
    GstClockTime flushed_base_time;
};
G_DEFINE_FINAL_TYPE(SpfTapClock, spf_tap_clock, GST_TYPE_CLOCK)

/* The player's running time, or GST_CLOCK_TIME_NONE. After a flush its base time is a wrong one
 * until it has prerolled. */
static GstClockTime read_player(SpfTapClock *self, GstClockTime flushed_base_time)
{
    g_autoptr(GstElement) tap = g_weak_ref_get(&self->tap);
    if (!tap)
        return GST_CLOCK_TIME_NONE;
    const gboolean has_prerolled = spf_top_rests_in(tap, GST_STATE_PLAYING);
    const GstClockTime base_time = gst_element_get_base_time(tap);
    const GstClockTime time = gst_element_get_current_clock_time(tap);
    if (time == GST_CLOCK_TIME_NONE || time < base_time ||
        (base_time == flushed_base_time && !has_prerolled))
        return GST_CLOCK_TIME_NONE;
    return time - base_time;
}

static GstClockTime get_internal_time(GstClock *clock)
{
    SpfTapClock *self = SPF_TAP_CLOCK(clock);
    g_mutex_lock(&self->lock);
    const gboolean playing = self->playing;
    const GstClockTime origin = self->origin, flushed_base_time = self->flushed_base_time;
    g_mutex_unlock(&self->lock);
    const GstClockTime time = playing ? read_player(self, flushed_base_time) : GST_CLOCK_TIME_NONE;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (time != GST_CLOCK_TIME_NONE && origin == self->origin)
        self->now = MAX(self->now, origin + time);
    return self->now;
}

static GstClockReturn wait_for(GstClock *clock, GstClockEntry *entry, GstClockTimeDiff *jitter)
{
    SpfTapClock *self = SPF_TAP_CLOCK(clock);
    const GstClockTime time = GST_CLOCK_ENTRY_TIME(entry);
    GstClockTime now = get_internal_time(clock);
    const GstClockReturn result = now > time ? GST_CLOCK_EARLY : GST_CLOCK_OK;
    if (jitter)
        *jitter = GST_CLOCK_DIFF(time, now);

    for (;; now = get_internal_time(clock)) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        if (GST_CLOCK_ENTRY_STATUS(entry) == GST_CLOCK_UNSCHEDULED)
            return GST_CLOCK_UNSCHEDULED;
        if (time <= MAX(now, self->due))
            return result;
        const gint64 microseconds = (gint64)GST_TIME_AS_USECONDS(MIN(time - now, LOOK_AGAIN)) + 1;
        if (self->playing)
            g_cond_wait_until(&self->changed, &self->lock, g_get_monotonic_time() + microseconds);
        else
            g_cond_wait(&self->changed, &self->lock);
    }
}

static void unschedule(GstClock *clock, GstClockEntry *entry)
{
    SpfTapClock *self = SPF_TAP_CLOCK(clock);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    GST_CLOCK_ENTRY_STATUS(entry) = GST_CLOCK_UNSCHEDULED;
    g_cond_broadcast(&self->changed);
}

void spf_tap_clock_set_playing(SpfTapClock *self, gboolean playing)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->playing = playing;
    g_cond_broadcast(&self->changed);
}

void spf_tap_clock_note_audio(SpfTapClock *self, GstClockTime end, GstClockTime lead)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->audio_end = MAX(self->audio_end, end);
    if (end > lead)
        self->due = MAX(self->due, self->origin + end - lead);
    if (self->due > self->now)
        g_cond_broadcast(&self->changed);
}

GstClockTime spf_tap_clock_audio_left(SpfTapClock *self)
{
    const GstClockTime now = get_internal_time(GST_CLOCK(self));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return MAX(self->origin + self->audio_end, now) - now;
}

void spf_tap_clock_hurry(SpfTapClock *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->due = G_MAXUINT64;
    g_cond_broadcast(&self->changed);
}

GstClockTime spf_tap_clock_flush(SpfTapClock *self)
{
    g_autoptr(GstElement) tap = g_weak_ref_get(&self->tap);
    const GstClockTime base_time = gst_element_get_base_time(tap);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->origin = MAX(self->now, self->origin + self->audio_end);
    self->now = self->due = self->origin;
    self->audio_end = 0;
    self->flushed_base_time = base_time;
    g_cond_broadcast(&self->changed);
    return self->origin;
}

SpfTapClock *spf_tap_clock_new(GstElement *tap)
{
    SpfTapClock *self = gst_object_ref_sink(g_object_new(spf_tap_clock_get_type(), NULL));
    g_weak_ref_set(&self->tap, tap);
    return self;
}

static void finalize(GObject *object)
{
    SpfTapClock *self = SPF_TAP_CLOCK(object);
    g_weak_ref_clear(&self->tap);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
    G_OBJECT_CLASS(spf_tap_clock_parent_class)->finalize(object);
}

static void spf_tap_clock_init(SpfTapClock *self)
{
    g_weak_ref_init(&self->tap, NULL);
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    self->flushed_base_time = GST_CLOCK_TIME_NONE;
    GST_OBJECT_FLAG_SET(self, GST_CLOCK_FLAG_CAN_DO_SINGLE_SYNC);
}

static void spf_tap_clock_class_init(SpfTapClockClass *class)
{
    GstClockClass *clock_class = GST_CLOCK_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    clock_class->get_internal_time = get_internal_time;
    clock_class->wait = wait_for;
    clock_class->unschedule = unschedule;
}
