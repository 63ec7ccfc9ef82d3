/* endpointer cuts audio into utterances at its pauses. Each leaves whole, with a key and with the
 * attributes "recording", "start" and "end".
 *
 *   gst-launch-1.0 -e pulsesrc ! endpointer ! fbank preset=whisper \
 *     ! arkwriter location=mic.ark segments=segments
 *
 * It posts the element messages "speechfeat/speech-start" and "speechfeat/speech-end", with the
 * fields "recording", "time" (double, seconds in that) and "running-time".
 *
 * cutstream.c has what flows through it, and kernels/endpoint.c the decisions. */
#include "gst/base/lifecycle.h"
#include "gst/base/negotiation.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/elements/cutstream.h"
#include "gst/formats/lines.h"

G_DECLARE_FINAL_TYPE(GstEndpointer, spf_endpointer, SPF, ENDPOINTER, GstElement)
struct _GstEndpointer {
    GstElement parent;
    SpfCutStream stream;
};
G_DEFINE_FINAL_TYPE(GstEndpointer, spf_endpointer, GST_TYPE_ELEMENT)

#define SPF_SETTINGS SpfEndpointerSettings
static const SpfOption options[] = {
    {SPF_DOUBLE("min-silence", endpoint.min_silence, 0.6, 0.05, 60),
     "Seconds of pause that end an utterance"},
    {SPF_DOUBLE("min-speech", endpoint.min_speech, 0.1, 0, 60),
     "Seconds of speech that an utterance needs; a shorter sound is dropped"},
    {SPF_DOUBLE("max-duration", endpoint.max_duration, 30, 0.5, 600),
     "Longest utterance in seconds, padding included; longer speech is cut where it is quietest"},
    {SPF_DOUBLE("padding", endpoint.padding, 0.25, 0, 60),
     "Seconds of audio to keep before and after the speech; after it, at most min-silence is kept"},
    {SPF_DOUBLE("threshold", endpoint.threshold, 4, 0.5, 80),
     "How far above the background noise a sound must be to count as speech, in dB"},
    {SPF_INT("channel", channel, 0, 0, 1023),
     "The channel to detect speech in, from 0; the output has all channels"},
    {SPF_BOOL("downmix", downmix, FALSE), "Detect speech in the mean of all channels"},
    {SPF_GAPS_OPTION(gaps)},
    {SPF_STRING("key", key), "What the utterances' keys begin with if the input has no key; by "
                             "default the file's name, or 'stream'"},
    {SPF_BOOL("post-messages", post_messages, TRUE),
     "Post an element message when speech begins and when it has ended", .free_on_resume = TRUE,
     .unrecorded = TRUE},
    {0},
};

static gboolean check(gpointer data, GError **error)
{
    const SpfEndpointerSettings *settings = data;
    const SpfEndpointOptions *endpoint = &settings->endpoint;
    if (settings->downmix && settings->channel > 0)
        return spf_throw(error, SPF_ERROR_SETTINGS, "downmix and channel exclude each other");
    if (2 * MAX(endpoint->padding, endpoint->min_speech) > endpoint->max_duration)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "max-duration must be at least twice padding, and twice min-speech");
    if (settings->key && !spf_check_key(settings->key, error))
        return spf_rethrow(error, "key: ");
    return TRUE;
}

static GstFlowReturn sink_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    return spf_cut_stream_buffer(&SPF_ENDPOINTER(parent)->stream, buffer);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    if (!GST_EVENT_IS_SERIALIZED(event))
        return gst_pad_event_default(pad, parent, event);
    return spf_cut_stream_event(&SPF_ENDPOINTER(parent)->stream, event);
}

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    double rate = 1;
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK)
        gst_event_parse_seek(event, &rate, NULL, NULL, NULL, NULL, NULL, NULL);
    if (rate > 0)
        return gst_pad_event_default(pad, parent, event);
    spf_element_info(parent, "refusing a seek that goes backwards");
    gst_event_unref(event);
    return FALSE;
}

/* As for any element from audio to audio, but formats that pass unchanged come first. */
static gboolean answer_caps(const SpfCutStream *stream, GstPad *pad, GstQuery *query)
{
    static const SpfOperation audio_to_audio = {.input = SPF_AUDIO, .output = SPF_AUDIO};
    const SpfNegotiation negotiation = {.operation = &audio_to_audio,
                                        .sink_pad = stream->sink_pad,
                                        .source_pad = stream->source_pad};
    GstCaps *possible;
    spf_negotiation_answer(&negotiation, pad, query);
    gst_query_parse_caps_result(query, &possible);

    g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(stream->source_pad);
    g_autoptr(GstCaps) unchanged = gst_pad_peer_query_caps(
        pad == stream->sink_pad ? stream->source_pad : stream->sink_pad, template);
    g_autoptr(GstCaps) caps =
        gst_caps_merge(gst_caps_intersect_full(possible, unchanged, GST_CAPS_INTERSECT_FIRST),
                       gst_caps_ref(possible));
    gst_query_set_caps_result(query, caps);
    return TRUE;
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS)
        return answer_caps(&SPF_ENDPOINTER(parent)->stream, pad, query);
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
        return FALSE;
    return gst_pad_query_default(pad, parent, query);
}

static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    const SpfCutStream *stream = &SPF_ENDPOINTER(parent)->stream;
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS)
        return answer_caps(stream, pad, query);

    /* A query may come while the element stops. */
    g_autoptr(SpfSettings) settings = spf_properties_running(parent);
    SpfUpstream *upstream = spf_parse_upstream_query(query);
    if (upstream) {
        spf_forward_upstream_query(stream->sink_pad, upstream);
        if (settings)
            spf_settings_record(settings, upstream->provenance);
        return TRUE;
    }
    /* This is the wait after an utterance's end. If its length counted too, a sink that follows
     * the clock would hold every utterance back for max-duration. */
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY && settings) {
        const double seconds = ((SpfEndpointerSettings *)settings)->endpoint.min_silence;
        return spf_answer_latency(stream->sink_pad, query, llround(seconds * GST_SECOND));
    }
    return gst_pad_query_default(pad, parent, query);
}

static gboolean start(gpointer element, GError **error)
{
    SpfEndpointerSettings *settings = spf_properties_start(element, error);
    if (settings)
        spf_cut_stream_start(&SPF_ENDPOINTER(element)->stream, settings);
    return settings != NULL;
}

static void stop(gpointer element)
{
    spf_cut_stream_stop(&SPF_ENDPOINTER(element)->stream);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    static const SpfLifeCycle life_cycle = {.start = start, .stop = stop};
    return spf_change_state(element, transition, spf_endpointer_parent_class, &life_cycle);
}

static void spf_endpointer_init(GstEndpointer *self)
{
    GstElement *element = GST_ELEMENT(self);
    GstPad *sink_pad = spf_add_pad(element, "sink", sink_event, sink_query);
    GstPad *source_pad = spf_add_pad(element, "src", source_event, source_query);
    gst_pad_set_chain_function(sink_pad, sink_buffer);
    GST_PAD_SET_ACCEPT_TEMPLATE(sink_pad);
    GST_PAD_SET_ACCEPT_INTERSECT(sink_pad);
    spf_cut_stream_init(&self->stream, element, sink_pad, source_pad);
}

static void spf_endpointer_class_init(GstEndpointerClass *class)
{
    static const SpfOptionSet set = {.name = "endpointer",
                                     .size = sizeof(SpfEndpointerSettings),
                                     .tables = {options},
                                     .finish = check};
    GST_ELEMENT_CLASS(class)->change_state = change_state;
    spf_properties_install(class, &set);
    spf_add_pad_template(class, GST_PAD_SINK,
                         SPF_AUDIO_CAPS(SPF_SAMPLE_FORMATS) "; " SPF_CONVERTIBLE_CAPS);
    spf_add_pad_template(class, GST_PAD_SRC, SPF_AUDIO_CAPS(SPF_SAMPLE_FORMATS));
    gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(class), "Endpointer",
                                          "Filter/Analyzer/Audio",
                                          "Cuts audio into utterances at its pauses", SPF_AUTHORS);
}
