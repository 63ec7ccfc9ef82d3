#include "gst/elements/tapqueue.h"

/* What an event or a tiny buffer counts as, so that their number is bounded too. */
#define LEAST_DURATION (GST_MSECOND / 10)

typedef struct {
    SpfTapContext *context;
    GstMiniObject *data;
    GstClockTime duration;
} Item;

/* It is counted, because its threads may outlive the tap. */
struct SpfTapQueue {
    SpfTapLine *line;
    GstClockTime capacity;
    gint64 timeout; /* microseconds */
    GThread *feeder;

    GMutex lock;
    GCond changed;
    GQueue items;
    guint held; /* of the last items */
    GstClockTime level;
    gboolean holding, flushing, closed, was_full, was_used;
    gboolean is_feeding;
    gboolean is_stuck; /* the line has not moved since a wait for it ran out */
    gint64 moved;      /* the monotonic time at which it last did */
    int threads;
};

static gint64 after(GstClockTime time)
{
    return g_get_monotonic_time() + (gint64)GST_TIME_AS_USECONDS(time);
}

static void free_item(gpointer data)
{
    g_autofree Item *item = data;
    gst_clear_mini_object(&item->data);
    spf_tap_context_unref(item->context);
}

static void clear_queue(gpointer queue)
{
    SpfTapQueue *self = queue;
    g_queue_clear_full(&self->items, free_item);
    spf_tap_line_free(self->line);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
}

void spf_tap_queue_unref(SpfTapQueue *self)
{
    g_atomic_rc_box_release_full(self, clear_queue);
}

/* The next item for the line, or NULL when the queue is closed and empty. */
static Item *take(SpfTapQueue *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->is_feeding = self->is_stuck = FALSE;
    self->moved = g_get_monotonic_time();
    g_cond_broadcast(&self->changed);
    while (self->items.length == self->held && !self->closed)
        g_cond_wait(&self->changed, &self->lock);
    Item *item = g_queue_pop_head(&self->items);
    self->level -= item ? item->duration : 0;
    self->is_feeding = item != NULL;
    self->moved = g_get_monotonic_time();
    return item;
}

static gpointer stop_line(gpointer queue)
{
    SpfTapQueue *self = queue;
    spf_tap_line_stop(self->line);
    g_mutex_lock(&self->lock);
    self->threads--;
    g_cond_broadcast(&self->changed);
    g_mutex_unlock(&self->lock);
    spf_tap_queue_unref(self);
    return NULL;
}

static gpointer feed_line(gpointer queue)
{
    SpfTapQueue *self = queue;
    for (Item *item; (item = take(self)); free_item(item))
        spf_tap_line_feed(self->line, item->context, g_steal_pointer(&item->data));
    spf_tap_line_finish(self->line);
    return stop_line(self);
}

SpfTapQueue *spf_tap_queue_new(SpfTapLine *line, GstClockTime capacity, GstClockTime timeout)
{
    SpfTapQueue *self = g_atomic_rc_box_new0(SpfTapQueue);
    self->line = line;
    self->capacity = capacity;
    self->timeout = (gint64)GST_TIME_AS_USECONDS(timeout);
    self->holding = TRUE;
    self->threads = 1;
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    self->feeder = g_thread_new("feattap", feed_line, g_atomic_rc_box_acquire(self));
    return self;
}

/* All the static functions below are called under the lock. */

static void discard_last(SpfTapQueue *self, guint count)
{
    for (; count; count--) {
        Item *item = g_queue_pop_tail(&self->items);
        self->level -= item->duration;
        free_item(item);
    }
    self->held = 0;
}

static void release(SpfTapQueue *self)
{
    if (!self->is_feeding)
        self->moved = g_get_monotonic_time();
    self->was_used |= self->held > 0;
    self->holding = FALSE;
    self->held = 0;
    g_cond_broadcast(&self->changed);
}

/* Waits for a change. FALSE once the deadline has passed, or at once if the line is stuck. */
static gboolean wait_until(SpfTapQueue *self, gint64 deadline)
{
    const gint64 now = g_get_monotonic_time();
    if (self->is_stuck)
        return FALSE;
    if (now >= deadline) {
        self->is_stuck = self->is_feeding && now >= self->moved + self->timeout;
        return FALSE;
    }
    g_cond_wait_until(&self->changed, &self->lock, deadline);
    return TRUE;
}

void spf_tap_queue_hold(SpfTapQueue *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    discard_last(self, self->held);
    self->holding = TRUE;
}

gboolean spf_tap_queue_is_holding(SpfTapQueue *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return self->holding;
}

gboolean spf_tap_queue_release(SpfTapQueue *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    release(self);
    return self->was_used;
}

void spf_tap_queue_set_flushing(SpfTapQueue *self, gboolean flushing)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->flushing = flushing;
    g_cond_broadcast(&self->changed);
}

gboolean spf_tap_queue_sleep(SpfTapQueue *self, GstClockTime time)
{
    const gint64 deadline = after(time);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    while (!self->flushing && g_cond_wait_until(&self->changed, &self->lock, deadline))
        continue;
    return !self->flushing;
}

SpfTapRoom spf_tap_queue_find_room(SpfTapQueue *self, gboolean waits)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    const GstClockTime limit = self->was_full && !waits ? self->capacity / 2 : self->capacity;
    if (self->holding && self->level >= self->capacity / 2)
        release(self);
    while (self->level >= limit && !self->flushing &&
           wait_until(self, waits ? self->moved + self->timeout : 0))
        continue;
    if (self->flushing)
        return SPF_TAP_FLUSHING;
    self->was_full = self->level >= limit;
    return self->was_full ? SPF_TAP_FULL : SPF_TAP_ROOM;
}

void spf_tap_queue_add(SpfTapQueue *self, SpfTapContext *context, GstMiniObject *data,
                       GstClockTime duration)
{
    const Item item = {.context = spf_tap_context_ref(context),
                       .data = data,
                       .duration = MAX(duration, LEAST_DURATION)};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    g_queue_push_tail(&self->items, g_memdup2(&item, sizeof(item)));
    self->level += item.duration;
    self->held++;
    if (!self->holding)
        release(self);
}

gboolean spf_tap_queue_drain(SpfTapQueue *self, GstClockTime time, gboolean is_patient)
{
    const gint64 deadline = after(time);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    release(self);
    while ((self->items.length || self->is_feeding) && !self->flushing)
        if (!wait_until(self, is_patient ? MAX(deadline, self->moved + self->timeout) : deadline))
            return FALSE;
    return TRUE;
}

static void end_thread(GThread *thread, gboolean has_finished)
{
    if (has_finished)
        g_thread_join(thread);
    else
        g_thread_unref(thread);
}

SpfTapEnding spf_tap_queue_close(SpfTapQueue *self)
{
    gint64 deadline = g_get_monotonic_time() + self->timeout;
    GThread *stopper = NULL;
    g_mutex_lock(&self->lock);
    self->closed = TRUE;
    release(self);
    while (self->threads && g_cond_wait_until(&self->changed, &self->lock, deadline))
        continue;

    const gboolean is_cut_off = self->threads > 0;
    if (is_cut_off) {
        discard_last(self, self->items.length);
        self->threads++;
        stopper = g_thread_new("feattap-stop", stop_line, g_atomic_rc_box_acquire(self));
    }
    deadline = g_get_monotonic_time() + self->timeout;
    while (self->threads && g_cond_wait_until(&self->changed, &self->lock, deadline))
        continue;
    const gboolean has_stopped = !self->threads;
    g_mutex_unlock(&self->lock);

    end_thread(self->feeder, has_stopped);
    if (stopper)
        end_thread(stopper, has_stopped);
    if (!has_stopped)
        return SPF_TAP_ABANDONED;
    return is_cut_off ? SPF_TAP_CUT_OFF : SPF_TAP_FINISHED;
}
