#include "gst/engine/course.h"

/* A jump in the output's terms. */
typedef struct {
    gint64 unit;
    GstClockTimeDiff shift;
} Step;

void spf_course_clear(SpfCourse *self)
{
    g_clear_pointer(&self->kept, g_array_unref);
    g_queue_clear_full(&self->jumps, g_free);
}

void spf_course_begin(SpfCourse *self, const SpfFormat *output, double time_scale)
{
    spf_course_clear(self);
    *self =
        (SpfCourse){.time_scale = time_scale, .output = *output, .input_end = GST_CLOCK_TIME_NONE};
}

void spf_course_set_window(SpfCourse *self, GstClockTime start, GstClockTime duration)
{
    self->input_start = start;
    self->input_end = start + duration;
}

void spf_course_set_selection(SpfCourse *self, GBytes *marks)
{
    gsize rows;
    const guint8 *is_kept = g_bytes_get_data(marks, &rows);
    gint64 count = 0;
    self->kept = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (gsize row = 0; row < rows; count += is_kept[row++] != 0)
        g_array_append_val(self->kept, count);
    g_array_append_val(self->kept, count);
}

void spf_course_rescale(SpfCourse *self, GstClockTime offset, gint64 unit, double time_scale)
{
    self->input_start = offset;
    self->output_start = spf_format_time(&self->output, unit);
    self->time_scale = time_scale;
}

static GstClockTimeDiff limit(GstClockTimeDiff time)
{
    return CLAMP(time, -(GstClockTimeDiff)SPF_MAX_TIME, (GstClockTimeDiff)SPF_MAX_TIME);
}

GstClockTimeDiff spf_course_scale(const SpfCourse *self, GstClockTimeDiff time)
{
    if (self->time_scale == 1)
        return limit(time);
    const GstClockTimeDiff most = SPF_MAX_TIME / 2;
    return llround(CLAMP((double)time / self->time_scale, -most, most));
}

static GstClockTime map_offset(const SpfCourse *self, GstClockTime offset)
{
    if (self->kept) {
        const gint64 row = MIN(spf_format_units_before(&self->output, offset), self->kept->len - 1);
        return spf_format_time(&self->output, g_array_index(self->kept, gint64, row));
    }
    offset = CLAMP(offset, self->input_start, self->input_end);
    const GstClockTime time =
        self->output_start + spf_course_scale(self, (GstClockTimeDiff)(offset - self->input_start));
    /* Audio is joined or filled between two samples. */
    if (self->output.dim)
        return time;
    return spf_format_time(&self->output, spf_format_units_before(&self->output, time));
}

static gboolean is_outside(const SpfCourse *self, GstClockTime start, GstClockTime end)
{
    return self->input_end != GST_CLOCK_TIME_NONE &&
           (end <= self->input_start || start >= self->input_end);
}

gboolean spf_course_map_hole(const SpfCourse *self, SpfHole *hole)
{
    const GstClockTime end = hole->offset + (hole->filled ? hole->duration : 0);
    if (is_outside(self, hole->offset, end))
        return FALSE;
    hole->offset = MIN(map_offset(self, hole->offset), SPF_MAX_TIME);
    hole->duration = hole->filled
                         ? MIN(map_offset(self, end), SPF_MAX_TIME) - hole->offset
                         : (GstClockTime)spf_course_scale(self, (GstClockTimeDiff)hole->duration);
    return TRUE;
}

void spf_course_add_jump(SpfCourse *self, SpfJump jump)
{
    if (is_outside(self, jump.offset, jump.offset))
        return;
    const Step step = {.unit =
                           spf_format_units_before(&self->output, map_offset(self, jump.offset)),
                       .shift = spf_course_scale(self, jump.shift)};
    Step *last = g_queue_peek_tail(&self->jumps);
    if (last && last->unit >= step.unit)
        last->shift = limit(last->shift + step.shift);
    else
        g_queue_push_tail(&self->jumps, g_memdup2(&step, sizeof(step)));
}

gint64 spf_course_next_jump(const SpfCourse *self)
{
    return self->jumps.head ? ((const Step *)self->jumps.head->data)->unit : G_MAXINT64;
}

gboolean spf_course_reach(SpfCourse *self, gint64 unit, GstClockTime *origin)
{
    const gboolean jumps = spf_course_next_jump(self) <= unit;
    while (spf_course_next_jump(self) <= unit) {
        g_autofree Step *step = g_queue_pop_head(&self->jumps);
        /* No output falls before 0. The origin may, and then wraps. */
        const GstClockTime time = *origin + spf_format_time(&self->output, unit);
        *origin += MAX(step->shift, -(GstClockTimeDiff)time);
    }
    return jumps;
}

GstClockTime spf_course_time(const SpfCourse *self, GstClockTime offset, GstClockTime origin)
{
    GstClockTime time = origin + map_offset(self, offset);
    for (const GList *link = self->jumps.head; link; link = link->next)
        time += ((const Step *)link->data)->shift;
    return MAX((GstClockTimeDiff)time, 0);
}
