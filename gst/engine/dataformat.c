#include "gst/engine/dataformat.h"

#include "gst/system/error.h"

static const char *const sample_formats[] = {
    [SPF_S16] = "S16LE", [SPF_S24] = "S24LE", [SPF_S24_32] = "S24_32LE",
    [SPF_S32] = "S32LE", [SPF_F32] = "F32LE",
};

SpfFormat spf_audio_format(SpfSampleFormat sample_format, int channels, int rate)
{
    return (SpfFormat){.pcm = {sample_format, channels, 0}, .rate_n = rate, .rate_d = 1};
}

SpfFormat spf_feature_format(int dim, gint64 rate_n, gint64 rate_d, const char *kind)
{
    const gint64 divisor = gst_util_greatest_common_divisor_int64(rate_n, rate_d);
    SpfFormat format = {.dim = dim,
                        .rate_n = (int)(rate_n / divisor),
                        .rate_d = (int)MIN(rate_d / divisor, G_MAXINT)};
    g_strlcpy(format.kind, kind ? kind : "", sizeof(format.kind));
    return format;
}

const char *spf_media_name(SpfMedia media)
{
    return media == SPF_AUDIO ? "audio" : "features";
}

SpfMedia spf_format_media(const SpfFormat *format)
{
    return format->dim ? SPF_FEATURES : SPF_AUDIO;
}

int spf_format_width(const SpfFormat *format)
{
    return format->dim ? format->dim : format->pcm.channels;
}

gboolean spf_format_from_structure(SpfFormat *format, const GstStructure *structure)
{
    int width, rate_n, rate_d;
    if (gst_structure_has_name(structure, SPF_FEATURES_TYPE)) {
        if (!gst_structure_get_int(structure, "dim", &width) ||
            !gst_structure_get_fraction(structure, "framerate", &rate_n, &rate_d) || width < 1 ||
            rate_n < 1)
            return FALSE;
        *format =
            spf_feature_format(width, rate_n, rate_d, gst_structure_get_string(structure, "kind"));
        return TRUE;
    }

    if (!g_strcmp0(gst_structure_get_string(structure, "layout"), "non-interleaved") ||
        !gst_structure_get_int(structure, "channels", &width) ||
        !gst_structure_get_int(structure, "rate", &rate_n) || width < 1 || rate_n < 1)
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(sample_formats); i++)
        if (!g_strcmp0(gst_structure_get_string(structure, "format"), sample_formats[i])) {
            *format = spf_audio_format(i, width, rate_n);
            return TRUE;
        }
    return FALSE;
}

GstCaps *spf_format_to_caps(const SpfFormat *format, gboolean on_device)
{
    GstCaps *caps;
    if (format->dim) {
        caps = gst_caps_new_simple(SPF_FEATURES_TYPE, "format", G_TYPE_STRING, "F32LE", "dim",
                                   G_TYPE_INT, format->dim, "framerate", GST_TYPE_FRACTION,
                                   format->rate_n, format->rate_d, NULL);
        if (*format->kind)
            gst_caps_set_simple(caps, "kind", G_TYPE_STRING, format->kind, NULL);
    } else {
        caps = gst_caps_new_simple("audio/x-raw", "format", G_TYPE_STRING,
                                   sample_formats[format->pcm.format], "layout", G_TYPE_STRING,
                                   "interleaved", "rate", G_TYPE_INT, format->rate_n, "channels",
                                   G_TYPE_INT, format->pcm.channels, NULL);
        if (format->pcm.channels > 2)
            gst_caps_set_simple(caps, "channel-mask", GST_TYPE_BITMASK, (guint64)0, NULL);
    }
    if (on_device)
        gst_caps_set_features(caps, 0, gst_caps_features_from_string(SPF_DEVICE_FEATURE));
    return caps;
}

gboolean spf_format_equal(const SpfFormat *a, const SpfFormat *b)
{
    return a->dim == b->dim && a->pcm.format == b->pcm.format &&
           a->pcm.channels == b->pcm.channels && a->rate_n == b->rate_n && a->rate_d == b->rate_d &&
           g_str_equal(a->kind, b->kind);
}

gsize spf_format_unit_size(const SpfFormat *format)
{
    return format->dim ? format->dim * sizeof(float) : spf_pcm_frame_size(format->pcm);
}

GstClockTime spf_format_time(const SpfFormat *format, gint64 units)
{
    return gst_util_uint64_scale(units, GST_SECOND * format->rate_d, format->rate_n);
}

gint64 spf_format_units_before(const SpfFormat *format, GstClockTime time)
{
    const GstClockTime rounding = MIN(time, 16);
    return (gint64)MIN(
        gst_util_uint64_scale_ceil(time - rounding, format->rate_n, GST_SECOND * format->rate_d),
        G_MAXINT64 / 4);
}

double spf_format_seconds(const SpfFormat *format, gint64 units)
{
    return (double)units * format->rate_d / format->rate_n;
}

void spf_format_stamp(const SpfFormat *format, GstBuffer *buffer, GstClockTime origin, gint64 first)
{
    const gint64 end = first + (gint64)(gst_buffer_get_size(buffer) / spf_format_unit_size(format));
    const GstClockTime start = spf_format_time(format, first);
    GST_BUFFER_PTS(buffer) = origin + start;
    GST_BUFFER_DTS(buffer) = GST_CLOCK_TIME_NONE;
    GST_BUFFER_DURATION(buffer) = spf_format_time(format, end) - start;
    GST_BUFFER_OFFSET(buffer) = first;
    GST_BUFFER_OFFSET_END(buffer) = end;
}

gboolean spf_format_check_channel(const SpfFormat *audio, int channel, GError **error)
{
    if (channel < audio->pcm.channels)
        return TRUE;
    return spf_throw(error, SPF_ERROR_FORMAT, "the audio has no channel %d, only 0 to %d", channel,
                     audio->pcm.channels - 1);
}
