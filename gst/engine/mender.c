#include "gst/engine/mender.h"

#include "gst/engine/memory.h"

#define MAX_SILENCE_BYTES ((gsize)32 << 10)

void spf_mender_clear(SpfMender *self)
{
    g_queue_clear_full(&self->holes, g_free);
    *self = (SpfMender){0};
}

void spf_mender_add(SpfMender *self, const SpfHole *hole)
{
    SpfHole *last = g_queue_peek_tail(&self->holes);
    if (!last || !spf_hole_extend(last, hole))
        g_queue_push_tail(&self->holes, g_memdup2(hole, sizeof(*hole)));
}

const SpfHole *spf_mender_peek(const SpfMender *self)
{
    return self->holes.head ? self->holes.head->data : NULL;
}

SpfHole spf_mender_pop(SpfMender *self, const SpfFormat *format)
{
    g_autofree SpfHole *hole = g_queue_pop_head(&self->holes);
    hole->offset = MIN(hole->offset + spf_format_time(format, self->silence), SPF_MAX_TIME);
    return *hole;
}

SpfHole spf_mender_fill(SpfMender *self, const SpfFormat *format, gint64 samples)
{
    SpfHole hole = spf_mender_pop(self, format);
    hole.offset = spf_format_time(format, samples + self->silence);
    hole.filled = TRUE;
    /* From the sum, so that rounding never adds up. */
    self->filled += hole.duration;
    const gint64 silence =
        (gint64)gst_util_uint64_scale_round(self->filled, format->rate_n, GST_SECOND);
    self->owed += silence - self->silence;
    self->silence = silence;
    return hole;
}

gboolean spf_mender_owes_silence(const SpfMender *self)
{
    return self->owed > 0;
}

GstBuffer *spf_mender_take_silence(SpfMender *self, const SpfFormat *format, GError **error)
{
    const gsize unit = spf_format_unit_size(format);
    const gsize count = MIN((gsize)self->owed, MAX_SILENCE_BYTES / unit);
    gpointer data;
    GstBuffer *buffer = spf_buffer_new(count * unit, &data, error);
    if (buffer)
        memset(data, 0, count * unit);
    self->owed -= (gint64)count;
    return buffer;
}
