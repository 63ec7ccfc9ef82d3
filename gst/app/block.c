#include "gst/app/block.h"

#include "gst/app/call.h"
#include "gst/base/protocol.h"
#include "gst/engine/memory.h"

SpeechfeatBlock *spf_block_wrap(GstBuffer *buffer, const SpfFormat *format, GError **error)
{
    g_autofree SpeechfeatBlock *self = g_new(SpeechfeatBlock, 1);
    *self = (SpeechfeatBlock){.buffer = buffer,
                              .dim = spf_format_width(format),
                              .time = GST_BUFFER_PTS(buffer),
                              .frame_rate = (double)format->rate_n / format->rate_d};
    if (spf_buffer_map(buffer, &self->map, GST_MAP_READ, error))
        return g_steal_pointer(&self);
    gst_buffer_unref(buffer);
    return NULL;
}

static GstBuffer *copy_buffer(GstBuffer *buffer, GError **error)
{
    const gsize size = gst_buffer_get_size(buffer);
    gpointer data;
    GstBuffer *copy = spf_buffer_new_exact(size, &data, error);
    if (copy)
        gst_buffer_extract(buffer, 0, data, size);
    gst_buffer_unref(buffer);
    return copy;
}

SpeechfeatBlock *spf_block_new(GstBuffer *output, const SpfFormat *format,
                               const SpfUtterance *utterance, gint64 first, gboolean ends,
                               GError **error)
{
    if (!output)
        output = gst_buffer_new();
    else if (!spf_buffer_can_overwrite(output))
        output = copy_buffer(output, error);
    if (!output)
        return NULL;
    if (gst_buffer_get_size(output) > 0)
        spf_format_stamp(format, output, 0, first);
    spf_buffer_set_utterance(output, utterance, ends);
    return spf_block_wrap(output, format, error);
}

const float *speechfeat_block_get_data(const SpeechfeatBlock *self, gint64 *rows, int *dim)
{
    if (rows)
        *rows = self->map.size ? (gint64)(self->map.size / (self->dim * sizeof(float))) : 0;
    if (dim)
        *dim = self->dim;
    return (const float *)self->map.data;
}

double speechfeat_block_get_frame_rate(const SpeechfeatBlock *self)
{
    return self->frame_rate;
}

double speechfeat_block_get_time(const SpeechfeatBlock *self)
{
    return self->time == GST_CLOCK_TIME_NONE ? NAN : (double)self->time / GST_SECOND;
}

const char *speechfeat_block_get_field_name(const SpeechfeatBlock *self, int index)
{
    const GstStructure *fields = spf_buffer_get_fields(self->buffer);
    if (!fields || index < 0 || index >= gst_structure_n_fields(fields))
        return NULL;
    return gst_structure_nth_field_name(fields, index);
}

const char *speechfeat_block_get_text(const SpeechfeatBlock *self, const char *name)
{
    const GValue *value = speechfeat_buffer_get_attribute(self->buffer, name);
    return value && G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : NULL;
}

double speechfeat_block_get_number(const SpeechfeatBlock *self, const char *name)
{
    const GValue *value = speechfeat_buffer_get_attribute(self->buffer, name);
    if (value && G_VALUE_HOLDS_BOOLEAN(value))
        return g_value_get_boolean(value);
    g_auto(GValue) number = G_VALUE_INIT;
    if (!value || G_VALUE_HOLDS_STRING(value) ||
        !g_value_transform(value, g_value_init(&number, G_TYPE_DOUBLE)))
        return NAN;
    return g_value_get_double(&number);
}

GstBuffer *speechfeat_block_get_buffer(const SpeechfeatBlock *self)
{
    return self->buffer;
}

const char *speechfeat_block_get_warning(const SpeechfeatBlock *self, int index)
{
    return spf_nth_warning(self->warnings, index);
}

void speechfeat_block_release(SpeechfeatBlock *self)
{
    if (!self)
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    gst_buffer_unmap(self->buffer, &self->map);
    gst_buffer_unref(self->buffer);
    g_clear_pointer(&self->warnings, g_ptr_array_unref);
    g_free(self);
}
