#include "gst/elements/tapcontext.h"

#include "gst/base/graph.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/protocol.h"
#include "gst/elements/tapsinks.h"

#define GUESSED_BYTES_A_SECOND 32000

/* In gapless playback, what answers the query may be the next track already. A stream's ID begins
 * with the digest of its URI, which tells. */
static char *find_uri(GstPad *sink_pad)
{
    g_autoptr(GstQuery) query = gst_query_new_uri();
    g_autofree char *stream_id = gst_pad_get_stream_id(sink_pad);
    g_autofree char *uri = NULL;
    if (gst_pad_peer_query(sink_pad, query))
        gst_query_parse_uri(query, &uri);
    if (!uri || !stream_id)
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, uri, -1);
    return g_str_has_prefix(stream_id, digest) ? g_steal_pointer(&uri) : NULL;
}

static void read_format(SpfTapContext *self)
{
    GstCaps *caps = NULL;
    if (self->caps)
        gst_event_parse_caps(self->caps, &caps);
    if (!caps || !gst_structure_has_name(gst_caps_get_structure(caps, 0), "audio/x-raw") ||
        !gst_audio_info_from_caps(&self->info, caps))
        gst_audio_info_init(&self->info);
}

/* Without the clock, a sound card, a pipe or an application may still take audio as it is heard.
 * So only what is known to store or discard it counts. */
static gboolean has_no_listener(GstElement *sink)
{
    const char *kind = spf_element_kind(sink);
    if (!g_str_equal(kind, "filesink"))
        return g_str_equal(kind, "fakesink") || spf_element_is_ours(sink);
    g_autofree char *location = NULL;
    g_object_get(sink, "location", &location, NULL);
    return location && g_file_test(location, G_FILE_TEST_IS_REGULAR);
}

/* While playbin starts, the links from a tap may not reach a sink yet. Then all sinks count. */
static GPtrArray *find_player(GstElement *tap)
{
    GPtrArray *elements = spf_graph_connected(tap);
    for (guint i = 0; i < elements->len; i++)
        if (GST_OBJECT_FLAG_IS_SET(elements->pdata[i], GST_ELEMENT_FLAG_SINK))
            return elements;
    g_autoptr(GstElement) top = spf_top_of(tap);
    if (GST_IS_BIN(top))
        g_ptr_array_extend_and_steal(elements, spf_tap_sinks_all(top));
    return elements;
}

static void read_pace(SpfTapContext *self, GstElement *tap)
{
    g_autoptr(GPtrArray) elements = find_player(tap);
    gboolean has_sink = FALSE, may_be_heard = FALSE;
    self->is_real_time = self->live;
    for (guint i = 0; i < elements->len; i++) {
        GstElement *element = elements->pdata[i];
        self->is_real_time |= spf_graph_waits_for_clock(element);
        if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK)) {
            has_sink = TRUE;
            may_be_heard |= !has_no_listener(element);
        }
    }
    self->is_offline = has_sink && !may_be_heard && !self->is_real_time;
}

SpfTapContext *spf_tap_context_new(GstPad *sink_pad, GstClockTime origin)
{
    SpfTapContext *self = g_atomic_rc_box_new0(SpfTapContext);
    self->stream_start = gst_pad_get_sticky_event(sink_pad, GST_EVENT_STREAM_START, 0);
    self->caps = gst_pad_get_sticky_event(sink_pad, GST_EVENT_CAPS, 0);
    self->origin = origin;
    self->uri = find_uri(sink_pad);
    read_format(self);

    g_autoptr(GstEvent) segment = gst_pad_get_sticky_event(sink_pad, GST_EVENT_SEGMENT, 0);
    if (segment) {
        gst_event_copy_segment(segment, &self->segment);
        self->segment_seqnum = gst_event_get_seqnum(segment);
    }
    g_autoptr(GstQuery) latency = gst_query_new_latency();
    if (gst_pad_peer_query(sink_pad, latency))
        gst_query_parse_latency(latency, &self->live, &self->latency, NULL);
    read_pace(self, GST_PAD_PARENT(sink_pad));
    self->is_merged = spf_graph_is_merged(GST_PAD_PARENT(sink_pad));
    return self;
}

SpfTapContext *spf_tap_context_ref(SpfTapContext *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void clear_context(gpointer context)
{
    SpfTapContext *self = context;
    gst_clear_event(&self->stream_start);
    gst_clear_event(&self->caps);
    g_free(self->uri);
}

void spf_tap_context_unref(SpfTapContext *self)
{
    g_atomic_rc_box_release_full(self, clear_context);
}

GstBuffer *spf_tap_context_copy_audio(const SpfTapContext *self, GstBuffer *buffer)
{
    /* A reference could keep a buffer from a pool that the player waits for. */
    GstBuffer *copy = gst_buffer_copy_deep(buffer);
    if (copy && self->info.rate && self->segment.format == GST_FORMAT_TIME)
        copy = gst_audio_buffer_clip(copy, &self->segment, self->info.rate, self->info.bpf);
    if (!copy || !self->uri || spf_buffer_get_fields(copy))
        return copy;

    g_autoptr(SpfUtterance) track = spf_utterance_new(NULL, NULL);
    gst_structure_set(spf_utterance_edit_attributes(track), SPF_ATTRIBUTE_URI, G_TYPE_STRING,
                      self->uri, NULL);
    spf_buffer_set_utterance(copy, track, FALSE);
    return copy;
}

GstClockTime spf_tap_context_duration(const SpfTapContext *self, GstBuffer *buffer)
{
    const gsize size = gst_buffer_get_size(buffer);
    const GstAudioMeta *planes = gst_buffer_get_audio_meta(buffer);
    if (self->info.rate)
        return gst_util_uint64_scale(planes ? planes->samples : size / self->info.bpf, GST_SECOND,
                                     self->info.rate);
    if (GST_BUFFER_DURATION_IS_VALID(buffer))
        return GST_BUFFER_DURATION(buffer);
    return gst_util_uint64_scale(size, GST_SECOND, GUESSED_BYTES_A_SECOND);
}
