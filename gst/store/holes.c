#include "gst/store/holes.h"

/* Wild timestamps must not make a total wrap. */
static void add_time(gint64 *total, gint64 time)
{
    *total += MIN(time, G_MAXINT64 - *total);
}

void spf_holes_add(SpfHoles *self, SpfStoredHole hole)
{
    SpfStoredHole *last = &self->last;
    add_time(hole.filled ? &self->filled : &self->closed, hole.duration);
    if (self->count && hole.filled == last->filled && hole.time - last->time == last->duration) {
        add_time(&last->duration, hole.duration);
        if (hole.filled)
            last->rows = MAX(last->rows, hole.row + hole.rows - last->row);
    } else {
        *last = hole;
        self->count++;
    }
    if (self->count > SPF_MAX_LISTED_HOLES)
        return;
    if (!self->listed)
        self->listed = g_array_new(FALSE, FALSE, sizeof(SpfStoredHole));
    g_array_set_size(self->listed, (guint)self->count);
    g_array_index(self->listed, SpfStoredHole, self->count - 1) = *last;
}

void spf_holes_clear(SpfHoles *self)
{
    g_clear_pointer(&self->listed, g_array_unref);
    *self = (SpfHoles){0};
}
