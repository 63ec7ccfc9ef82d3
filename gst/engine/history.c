#include "gst/engine/history.h"

#include "gst/system/bytes.h"

#define WHAT "a window of input"
/* Room beside a ring's window, so that a few units more than usual do not make it grow. */
#define RING_SLACK 8
/* A window of up to this many bytes gets its whole ring at once. */
#define FIRST_RING_BYTES (1 << 20)
/* Up to this size, moving the kept units forward costs less than having spent ones to fetch. */
#define SHORT_BYTES 4096

void spf_history_clear(SpfHistory *self)
{
    g_clear_pointer(&self->data, g_free);
    self->count = self->capacity = 0;
}

/* There must be room. */
static void add_to_ring(SpfHistory *self, const guint8 *units, gint64 count)
{
    const gint64 place = (self->first + self->count) % self->capacity;
    const gint64 before_turn = MIN(count, self->capacity - place);
    memcpy(self->data + place * self->unit_size, units, before_turn * self->unit_size);
    memcpy(self->data, units + before_turn * self->unit_size,
           (count - before_turn) * self->unit_size);
    self->count += count;
}

static gboolean grow_ring(SpfHistory *self, gint64 needed, GError **error)
{
    const gint64 generous = MAX(2 * needed, FIRST_RING_BYTES / (gint64)self->unit_size);
    SpfHistory grown = {.unit_size = self->unit_size,
                        .window = self->window,
                        .first = self->first,
                        .capacity = MAX(needed, MIN(self->window, generous)) + RING_SLACK};
    grown.data = spf_allocate(grown.capacity * self->unit_size, WHAT, error);
    if (!grown.data)
        return FALSE;
    while (grown.count < self->count) {
        const gint64 place = (self->first + grown.count) % self->capacity;
        add_to_ring(&grown, self->data + place * self->unit_size,
                    MIN(self->count - grown.count, self->capacity - place));
    }
    g_free(self->data);
    *self = grown;
    return TRUE;
}

static gboolean grow_row(SpfHistory *self, gint64 needed, GError **error)
{
    const gint64 capacity = MAX(needed, 2 * self->capacity);
    guint8 *grown = g_try_realloc(self->data, capacity * self->unit_size);
    if (!grown)
        return spf_throw_out_of_memory(error, WHAT, capacity * self->unit_size);
    self->data = grown;
    self->capacity = capacity;
    return TRUE;
}

gboolean spf_history_append(SpfHistory *self, const void *units, gint64 count, GError **error)
{
    const gint64 needed = self->count + count;
    if (!count)
        return TRUE;
    if (needed > self->capacity && !(self->window ? grow_ring : grow_row)(self, needed, error))
        return FALSE;
    if (self->window) {
        add_to_ring(self, units, count);
    } else {
        memcpy(self->data + self->count * self->unit_size, units, count * self->unit_size);
        self->count = needed;
    }
    return TRUE;
}

static const guint8 *place_in_ring(const SpfHistory *self, gint64 unit)
{
    return self->data + unit % self->capacity * self->unit_size;
}

void spf_history_prefetch(const SpfHistory *self, gint64 count)
{
    if (!self->window) {
        spf_prefetch(self->data, MIN(self->count + count, self->capacity) * self->unit_size);
    } else if (self->capacity) {
        /* Where the next unit goes, and the one that leaves CMVN's default window for it. */
        spf_prefetch(place_in_ring(self, self->first + self->count), self->unit_size);
        spf_prefetch(place_in_ring(self, self->first + 1), self->unit_size);
    }
}

void spf_history_release(SpfHistory *self, gint64 unit)
{
    const gint64 spent = CLAMP(unit - self->first, 0, self->count);
    const gint64 rest = self->count - spent;
    /* A long rest is moved only once half is spent, which costs a constant for each unit. */
    const gboolean is_long = !self->window && rest * self->unit_size > SHORT_BYTES;
    if (!spent || (is_long && spent < rest))
        return;
    self->first += spent;
    self->count = rest;
    if (!self->window)
        memmove(self->data, self->data + spent * self->unit_size, rest * self->unit_size);
}
