#include "gst/base/decodebin.h"

#include "gst/engine/dataformat.h"

#define POLL_NS (50 * GST_MSECOND)
/* Integers of any width keep their values in floats, as far as features can tell. */
#define LINE                                                                                       \
    "filesrc name=file ! decodebin name=decoder caps=audio/x-raw expose-all-streams=false ! "      \
    "audioconvert dithering=none ! audio/x-raw,format=F32LE,layout=interleaved ! "                 \
    "fakesink name=sink sync=false signal-handoffs=true enable-last-sample=false"

typedef struct {
    int fd;
    SpfFormat format;
    gint64 size;
    GError *error;
} Output;

static void on_buffer(GstElement *sink, GstBuffer *buffer, GstPad *pad, Output *output)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    SpfFormat format;
    GstMapInfo map;
    if (output->error)
        return;
    if (!spf_format_from_structure(&format, gst_caps_get_structure(caps, 0)) ||
        (output->size && !spf_format_equal(&format, &output->format))) {
        g_set_error(&output->error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "its rate or channels change midway");
    } else if (gst_buffer_map(buffer, &map, GST_MAP_READ)) {
        spf_write_temporary(output->fd, map.data, map.size, output->size, &output->error);
        output->format = format;
        output->size += (gint64)map.size;
        gst_buffer_unmap(buffer, &map);
    }
}

/* Keeps decodebin from decoding the pictures of a video. The values are GstAutoplugSelectResult's.
 */
static int select_audio(GstElement *bin, GstPad *pad, GstCaps *caps, GstElementFactory *factory,
                        gpointer unused)
{
    enum {
        TRY,
        EXPOSE
    };
    return gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_IMAGE)
               ? EXPOSE
               : TRY;
}

static gboolean run(GstElement *pipeline, const SpfCancel *cancel, GError **error)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(GString) missing = g_string_new(NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);

    while (!cancel || !g_atomic_int_get(cancel)) {
        g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
            bus, POLL_NS, GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_ELEMENT);
        if (!message)
            continue;
        if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
            return TRUE;
        if (gst_message_has_name(message, "missing-plugin"))
            g_string_append_printf(
                missing, "; a plugin is missing: %s",
                gst_structure_get_string(gst_message_get_structure(message), "name"));
        if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
            g_autoptr(GError) cause = NULL;
            gst_message_parse_error(message, &cause, NULL);
            return spf_throw(error, SPF_ERROR_FORMAT, "nor can GStreamer (%s%s)", cause->message,
                             missing->str);
        }
    }
    return spf_throw(error, SPF_ERROR_FAILED, "reading was cancelled");
}

static void connect_to(GstElement *pipeline, const char *name, const char *signal,
                       GCallback callback, gpointer data)
{
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);
    g_signal_connect(element, signal, callback, data);
}

gboolean spf_decode_with_gstreamer(int fd, const SpfCancel *cancel, SpfAudio *audio, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GstElement) pipeline =
        gst_parse_launch_full(LINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &cause);
    if (!pipeline)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "GStreamer's decoders need gstreamer1.0-plugins-base (%s)",
                         cause->message);
    gst_object_ref_sink(pipeline);
    if ((audio->fd = spf_open_temporary(error)) < 0)
        return FALSE;

    Output output = {.fd = audio->fd};
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "file::location", path, NULL);
    connect_to(pipeline, "decoder", "autoplug-select", G_CALLBACK(select_audio), NULL);
    connect_to(pipeline, "sink", "handoff", G_CALLBACK(on_buffer), &output);
    const gboolean ok = run(pipeline, cancel, error);
    gst_element_set_state(pipeline, GST_STATE_NULL);

    g_autoptr(GError) failure = output.error;
    if (!ok)
        return FALSE;
    if (failure)
        return spf_throw(error, failure->code, "%s", failure->message);
    if (!output.size)
        return spf_throw(error, SPF_ERROR_FORMAT, "GStreamer finds no audio in it");
    audio->format = SPF_AUDIO_F32;
    audio->channels = output.format.pcm.channels;
    audio->rate = output.format.rate_n;
    audio->frames = output.size / (gint64)spf_format_unit_size(&output.format);
    return TRUE;
}
