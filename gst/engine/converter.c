#include "gst/engine/converter.h"

#include "gst/engine/memory.h"
#include "gst/system/error.h"

struct SpfConverter {
    GstAudioInfo input, output;
    GstAudioConverter *converter;
    GstBuffer *remainder;
};

static SpfSampleFormat choose_format(const GstAudioInfo *input)
{
    if (GST_AUDIO_INFO_IS_FLOAT(input))
        return SPF_F32;
    return GST_AUDIO_INFO_DEPTH(input) <= 16 ? SPF_S16 : SPF_S32;
}

/* Where the channels sound from does not matter, and they keep their order. */
static GstCaps *without_positions(const GstCaps *caps)
{
    GstCaps *copy = gst_caps_copy(caps);
    gst_caps_set_simple(copy, "channel-mask", GST_TYPE_BITMASK, (guint64)0, NULL);
    return copy;
}

SpfConverter *spf_converter_new(const GstCaps *caps, SpfFormat *output)
{
    g_autofree SpfConverter *self = g_new0(SpfConverter, 1);
    g_autoptr(GstCaps) from = without_positions(caps);
    if (!gst_structure_has_name(gst_caps_get_structure(caps, 0), "audio/x-raw") ||
        !gst_audio_info_from_caps(&self->input, from))
        return NULL;

    *output = spf_audio_format(choose_format(&self->input), self->input.channels, self->input.rate);
    g_autoptr(GstCaps) plain = spf_format_to_caps(output, FALSE);
    g_autoptr(GstCaps) to = without_positions(plain);
    if (gst_audio_info_from_caps(&self->output, to))
        self->converter = gst_audio_converter_new(0, &self->input, &self->output, NULL);
    return self->converter ? g_steal_pointer(&self) : NULL;
}

void spf_converter_reset(SpfConverter *self)
{
    gst_clear_buffer(&self->remainder);
}

void spf_converter_free(SpfConverter *self)
{
    spf_converter_reset(self);
    gst_audio_converter_free(self->converter);
    g_free(self);
}

/* The buffer's whole sample frames, with the one that an earlier buffer began. */
static GstBuffer *whole_frames(SpfConverter *self, GstBuffer *buffer)
{
    if (self->input.layout != GST_AUDIO_LAYOUT_INTERLEAVED)
        return gst_buffer_ref(buffer);
    GstBuffer *joined = gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, 0, -1);
    if (self->remainder)
        joined = gst_buffer_append(g_steal_pointer(&self->remainder), joined);
    const gsize size = gst_buffer_get_size(joined), whole = size - size % self->input.bpf;
    if (whole < size)
        self->remainder = gst_buffer_copy_region(
            joined, GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP, whole, size - whole);
    gst_buffer_set_size(joined, (gssize)whole);
    return joined;
}

static GstBuffer *convert(SpfConverter *self, GstBuffer *frames, GError **error)
{
    if (gst_buffer_get_size(frames) == 0)
        return gst_buffer_new();
    /* Without a meta, the planes follow each other with no gap. */
    g_autoptr(GstBuffer) input = gst_buffer_copy(frames);
    if (!gst_buffer_get_audio_meta(input))
        gst_buffer_add_audio_meta(input, &self->input, gst_buffer_get_size(input) / self->input.bpf,
                                  NULL);
    gst_buffer_get_audio_meta(input)->info = self->input;

    GstAudioBuffer map;
    if (!gst_audio_buffer_map(&map, &self->input, input, GST_MAP_READ)) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FAILED, "cannot map a buffer of audio");
        return NULL;
    }
    gpointer data;
    GstBuffer *output = spf_buffer_new(map.n_samples * self->output.bpf, &data, error);
    if (output && map.n_samples > 0)
        gst_audio_converter_samples(self->converter, 0, map.planes, map.n_samples, &data,
                                    map.n_samples);
    gst_audio_buffer_unmap(&map);
    return output;
}

GstBuffer *spf_converter_process(SpfConverter *self, GstBuffer *buffer, GError **error)
{
    g_autoptr(GstBuffer) input = buffer;
    g_autoptr(GstBuffer) frames = whole_frames(self, input);
    GstBuffer *output = convert(self, frames, error);
    if (!output)
        return NULL;
    g_autoptr(GstBuffer) labels = gst_buffer_copy(input);
    GstAudioMeta *layout = gst_buffer_get_audio_meta(labels);
    if (layout)
        gst_buffer_remove_meta(labels, &layout->meta);
    gst_buffer_copy_into(output, labels, GST_BUFFER_COPY_METADATA, 0, -1);
    return output;
}
