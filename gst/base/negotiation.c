#include "gst/base/negotiation.h"

#include "gst/base/pads.h"
#include "gst/engine/converter.h"

#define KERNEL_AUDIO_CAPS SPF_ANYWHERE("audio/x-raw", SPF_AUDIO_FIELDS(SPF_SAMPLE_FORMATS))

void spf_negotiation_add_templates(gpointer element_class, const SpfOperation *operation)
{
    static const char *const inputs[] = {[SPF_AUDIO] = KERNEL_AUDIO_CAPS "; " SPF_CONVERTIBLE_CAPS,
                                         [SPF_FEATURES] =
                                             SPF_ANYWHERE(SPF_FEATURES_TYPE, SPF_FEATURE_FIELDS)};
    static const char *const outputs[] = {
        [SPF_AUDIO] = SPF_ANYWHERE("audio/x-raw", SPF_AUDIO_FIELDS("F32LE")),
        [SPF_FEATURES] = SPF_ANYWHERE(SPF_FEATURES_TYPE, SPF_FEATURE_FIELDS)};
    spf_add_pad_template(element_class, GST_PAD_SINK, inputs[operation->input]);
    spf_add_pad_template(element_class, GST_PAD_SRC, outputs[operation->output]);
}

static gboolean is_on_device(const GstCaps *caps, guint index)
{
    const GstCapsFeatures *features = gst_caps_get_features(caps, index);
    return !gst_caps_features_is_any(features) &&
           gst_caps_features_contains(features, SPF_DEVICE_FEATURE);
}

/* The template of `pad`, narrowed to the rates and channels that lie beyond the element's other
 * pad, in their order of preference. */
static GstCaps *proxy_audio(GstPad *pad, GstPad *other)
{
    static const char *const kept[] = {"rate", "channels", "channel-mask"};
    g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(pad);
    g_autoptr(GstCaps) other_template = gst_pad_get_pad_template_caps(other);
    g_autoptr(GstCaps) beyond = gst_pad_peer_query_caps(other, NULL);
    g_autoptr(GstCaps) usable =
        gst_caps_intersect_full(beyond, other_template, GST_CAPS_INTERSECT_FIRST);
    GstCaps *result = gst_caps_new_empty();

    for (guint i = 0; i < gst_caps_get_size(usable); i++) {
        GstCaps *narrowed = gst_caps_copy(template);
        for (guint f = 0; f < G_N_ELEMENTS(kept); f++) {
            const GValue *value =
                gst_structure_get_value(gst_caps_get_structure(usable, i), kept[f]);
            if (value)
                gst_caps_set_value(narrowed, kept[f], value);
        }
        result = gst_caps_merge(result, narrowed);
    }
    return result;
}

static gboolean keeps_audio_shape(const SpfOperation *operation)
{
    return operation->output == SPF_AUDIO && !operation->preferred_rate;
}

static GstCaps *sink_caps(const SpfNegotiation *self)
{
    if (keeps_audio_shape(self->operation))
        return proxy_audio(self->sink_pad, self->source_pad);

    GstCaps *caps = gst_pad_get_pad_template_caps(self->sink_pad);
    if (!self->settings || !self->operation->preferred_rate)
        return caps;
    GstCaps *preferred = gst_caps_copy(caps);
    gst_caps_set_simple(preferred, "rate", G_TYPE_INT,
                        self->operation->preferred_rate(self->settings), NULL);
    gst_caps_append(preferred, caps);
    return preferred;
}

static gboolean find_input_features(GstPad *sink_pad, SpfFormat *input)
{
    g_autoptr(GstCaps) upstream = gst_pad_get_current_caps(sink_pad);
    if (!upstream)
        upstream = gst_pad_peer_query_caps(sink_pad, NULL);
    return gst_caps_get_size(upstream) > 0 &&
           spf_format_from_structure(input, gst_caps_get_structure(upstream, 0)) && input->dim;
}

static GstCaps *source_caps(const SpfNegotiation *self)
{
    const SpfOperation *operation = self->operation;
    SpfFormat input = {0}, output;
    if (keeps_audio_shape(operation))
        return proxy_audio(self->source_pad, self->sink_pad);
    if (!self->settings ||
        (operation->input == SPF_FEATURES && !find_input_features(self->sink_pad, &input)) ||
        !operation->output_format(self->settings, &input, &output, NULL))
        return gst_pad_get_pad_template_caps(self->source_pad);
    return gst_caps_merge(spf_format_to_caps(&output, FALSE), spf_format_to_caps(&output, TRUE));
}

/* A capsfilter behind filesrc may name no layout, and fails unless we leave it only one. */
static gboolean leaves_layout_open(const GstCaps *filter)
{
    for (guint i = 0; i < gst_caps_get_size(filter); i++)
        if (gst_structure_has_field(gst_caps_get_structure(filter, i), "layout"))
            return FALSE;
    return !gst_caps_is_any(filter);
}

static gboolean choose_interleaved(GstCapsFeatures *features, GstStructure *structure,
                                   gpointer unused)
{
    gst_structure_fixate_field_string(structure, "layout", "interleaved");
    return TRUE;
}

/* Takes caps, and returns those that the kernels read, if there are any. Otherwise audioconvert
 * would leave its input as it is, and an audioresample after it would round to 8 bits or dither. */
static GstCaps *prefer_kernel_formats(GstCaps *caps)
{
    g_autoptr(GstCaps) all = gst_caps_from_string(KERNEL_AUDIO_CAPS);
    if (gst_caps_can_intersect(caps, all))
        gst_caps_take(&caps, gst_caps_intersect_full(caps, all, GST_CAPS_INTERSECT_FIRST));
    return caps;
}

void spf_negotiation_answer(const SpfNegotiation *self, GstPad *pad, GstQuery *query)
{
    g_autoptr(GstCaps) caps =
        gst_caps_make_writable(pad == self->sink_pad ? sink_caps(self) : source_caps(self));
    if (self->settings && self->settings->backend == SPF_BACKEND_CPU)
        for (guint i = gst_caps_get_size(caps); i-- > 0;)
            if (is_on_device(caps, i))
                gst_caps_remove_structure(caps, i);

    GstCaps *filter;
    gst_query_parse_caps(query, &filter);
    if (filter && leaves_layout_open(filter))
        gst_caps_map_in_place(caps, choose_interleaved, NULL);
    if (filter)
        gst_caps_take(&caps, gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST));
    if (filter && !gst_caps_is_any(filter) && pad == self->sink_pad)
        caps = prefer_kernel_formats(caps);
    gst_query_set_caps_result(query, caps);
}

gboolean spf_peer_wants_device(GstPad *pad)
{
    g_autoptr(GstCaps) caps = gst_pad_peer_query_caps(pad, NULL);
    for (guint i = 0; gst_pad_is_linked(pad) && i < gst_caps_get_size(caps); i++)
        if (is_on_device(caps, i))
            return TRUE;
    return FALSE;
}

GstCaps *spf_output_caps(const SpfFormat *output, gboolean on_device, const GstCaps *input_caps)
{
    GstCaps *caps = spf_format_to_caps(output, on_device);
    const GstStructure *input = gst_caps_get_structure(input_caps, 0);
    const GValue *mask = gst_structure_get_value(input, "channel-mask");
    int channels = 0;
    gst_structure_get_int(input, "channels", &channels);
    if (mask && !output->dim && channels == output->pcm.channels)
        gst_caps_set_value(caps, "channel-mask", mask);
    return caps;
}

gboolean spf_check_peer_accepts(GstPad *pad, GstCaps *caps, GError **error)
{
    if (gst_pad_peer_query_accept_caps(pad, caps))
        return TRUE;
    if (GST_PAD_IS_FLUSHING(pad))
        return FALSE;
    g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(pad, NULL);
    g_autofree char *ours = gst_caps_to_string(caps);
    g_autofree char *theirs = gst_caps_to_string(wanted);
    return spf_throw(error, SPF_ERROR_FORMAT,
                     "the output is %s, but what follows takes only %.400s", ours, theirs);
}
