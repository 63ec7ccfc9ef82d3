#include "gst/base/decodebin.h"

#include "gst/base/threads.h"
#include "gst/engine/dataformat.h"

#define POLL_NS (50 * GST_MSECOND)
/* Integers of any width keep their values in floats, as far as features can tell. */
#define LINE                                                                                       \
    "filesrc name=file ! decodebin name=decoder caps=audio/x-raw expose-all-streams=false ! "      \
    "audioconvert dithering=none ! audio/x-raw,format=F32LE,layout=interleaved ! "                 \
    "fakesink name=sink"
#define ENDED "speechfeat/ended"

typedef struct {
    int fd;
    SpfFormat format;
    gint64 size;
    GError *error;
} Output;

static void write_buffer(GstBuffer *buffer, GstPad *pad, Output *output)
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

/* The data is taken in front of the sink, which therefore never prerolls. The pipeline runs to its
 * end while it is on its way to PAUSED, and needs none of GStreamer's shared threads for a change
 * of state. A forked child has none. */
static GstPadProbeReturn on_data(GstPad *pad, GstPadProbeInfo *info, gpointer output)
{
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
        write_buffer(GST_PAD_PROBE_INFO_BUFFER(info), pad, output);
        return GST_PAD_PROBE_DROP;
    }
    const GstEventType type = GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info));
    if (type == GST_EVENT_EOS)
        gst_element_post_message(GST_PAD_PARENT(pad),
                                 gst_message_new_application(NULL, gst_structure_new_empty(ENDED)));
    return type == GST_EVENT_EOS || type == GST_EVENT_GAP ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer unused)
{
    spf_use_own_thread(message);
    return GST_BUS_PASS;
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
    gst_bus_set_sync_handler(bus, on_message, NULL, NULL);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);

    while (!spf_is_cancelled(cancel)) {
        g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
            bus, POLL_NS, GST_MESSAGE_APPLICATION | GST_MESSAGE_ERROR | GST_MESSAGE_ELEMENT);
        if (!message)
            continue;
        if (gst_message_has_name(message, ENDED))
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
    g_autoptr(GstElement) decoder = gst_bin_get_by_name(GST_BIN(pipeline), "decoder");
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
    g_signal_connect(decoder, "autoplug-select", G_CALLBACK(select_audio), NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_data,
                      &output, NULL);
    const gboolean ok = run(pipeline, cancel, error);
    gst_element_set_state(pipeline, GST_STATE_NULL);

    g_autoptr(GError) failure = output.error;
    if (!ok)
        return FALSE;
    if (failure)
        return spf_throw(error, failure->code, "%s", failure->message);
    if (!output.size)
        return spf_throw(error, SPF_ERROR_FORMAT, "GStreamer finds no audio in it");
    audio->format = SPF_F32;
    audio->channels = output.format.pcm.channels;
    audio->rate = output.format.rate_n;
    audio->frames = output.size / (gint64)spf_format_unit_size(&output.format);
    return TRUE;
}
