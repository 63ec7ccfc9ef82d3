#include "gst/base/foreign.h"

#include "gst/base/graph.h"
#include "gst/base/pads.h"
#include "gst/corpus/folder.h"
#include "gst/engine/objectrecord.h"

/* Of the low 32 bits of the number of samples, in the first header that flacparse puts into its
 * caps. */
#define FLAC_SAMPLES_OFFSET 31

static gboolean has_class(GstElement *element, const char *word)
{
    const char *class = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
    return class && strstr(class, word);
}

static void record_element(GstElement *element, SpfProvenance *provenance)
{
    /* These only carry data, and what they lose is noticed. A resumed run may have others. */
    static const char *const carriers[] = {"identity", "multiqueue",     "queue",
                                           "queue2",   "progressreport", "tee",
                                           "valve",    SPF_TAP_NAME,     NULL};
    SpfRecordedElement *record = spf_provenance_add(provenance, spf_element_kind(element));
    record->is_foreign = !g_strv_contains(carriers, record->element);
    spf_record_properties(record, G_OBJECT(element));
}

void spf_foreign_record(GstPad *sink_pad, SpfProvenance *provenance)
{
    g_autoptr(GPtrArray) elements = spf_graph_foreign_upstream(sink_pad);
    for (guint i = 0; i < elements->len; i++)
        record_element(elements->pdata[i], provenance);
}

static gboolean keeps_length(GstElement *element)
{
    static const char *const plugins[] = {
        "audioconvert", "audiofx", "audioresample",     "coreelements", "debug", "equalizer",
        "gdp",          "level",   "typefindfunctions", "volume",       NULL};
    static const char *const others[] = {"streamsynchronizer", SPF_TAP_NAME, NULL};
    if (g_strv_contains(others, spf_element_kind(element)))
        return TRUE;
    GstElementFactory *factory = gst_element_get_factory(element);
    const char *plugin =
        factory ? gst_plugin_feature_get_plugin_name(GST_PLUGIN_FEATURE(factory)) : NULL;
    return plugin && g_strv_contains(plugins, plugin) &&
           !g_str_equal(spf_element_kind(element), "scaletempo");
}

gboolean spf_foreign_keep_length(GstPad *sink_pad, gboolean *resamples)
{
    g_autoptr(GPtrArray) elements = spf_graph_foreign_upstream(sink_pad);
    gboolean keep = TRUE;
    *resamples = FALSE;
    for (guint i = 0; i < elements->len; i++) {
        keep &= keeps_length(elements->pdata[i]);
        *resamples |= g_str_equal(spf_element_kind(elements->pdata[i]), "audioresample");
    }
    return keep;
}

static gboolean may_drop(GstElement *element)
{
    const char *kind = spf_element_kind(element);
    int leaky = 0;
    float probability = 0;
    if (g_str_equal(kind, "queue"))
        g_object_get(element, "leaky", &leaky, NULL);
    if (g_str_equal(kind, "identity"))
        g_object_get(element, "drop-probability", &probability, NULL);
    return leaky || probability > 0 || g_str_equal(kind, "valve");
}

gboolean spf_foreign_may_drop(GstPad *sink_pad)
{
    g_autoptr(GPtrArray) elements = spf_graph_foreign_upstream(sink_pad);
    for (guint i = 0; i < elements->len; i++)
        if (may_drop(elements->pdata[i]))
            return TRUE;
    return FALSE;
}

/* An encoder that writes to a pipe leaves the number of samples at 0. */
static gboolean flac_states_length(GstPad *parser_output)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(parser_output);
    const GValue *headers =
        caps ? gst_structure_get_value(gst_caps_get_structure(caps, 0), "streamheader") : NULL;
    if (!headers || !gst_value_array_get_size(headers))
        return FALSE;
    GstBuffer *info = gst_value_get_buffer(gst_value_array_get_value(headers, 0));
    return gst_buffer_memcmp(info, FLAC_SAMPLES_OFFSET, "\0\0\0", 4) != 0;
}

static gboolean knows_size(GstElement *source)
{
    g_autoptr(GPtrArray) pads = spf_graph_pads(source, GST_PAD_SRC);
    gint64 size = -1;
    if (pads->len == 1 && !gst_pad_query_duration(pads->pdata[0], GST_FORMAT_BYTES, &size))
        gst_pad_query_duration(pads->pdata[0], GST_FORMAT_TIME, &size);
    return size > 0;
}

static gboolean passes_exact_duration(GstElement *element)
{
    /* These only estimate it from the bit rate. */
    static const char *const guessers[] = {"aacparse", "ac3parse",       "amrparse", "dcaparse",
                                           "sbcparse", "mpegaudioparse", NULL};
    g_autoptr(GPtrArray) inputs = spf_graph_pads(element, GST_PAD_SINK);
    g_autoptr(GPtrArray) outputs = spf_graph_pads(element, GST_PAD_SRC);
    if (g_strv_contains(guessers, spf_element_kind(element)) ||
        g_str_has_prefix(spf_element_kind(element), "avdemux_") || inputs->len > 1)
        return FALSE;
    if (g_str_equal(spf_element_kind(element), "flacparse"))
        return flac_states_length(outputs->pdata[0]);
    /* A header that was written to a pipe states any length. */
    if (!inputs->len)
        return knows_size(element);
    /* A container lasts as long as its longest track. */
    if (has_class(element, "Demuxer"))
        return outputs->len == 1;
    return has_class(element, "Decoder") || has_class(element, "Parser") || keeps_length(element);
}

GstClockTime spf_foreign_duration(GstPad *sink_pad, gboolean *is_decoded)
{
    g_autoptr(GPtrArray) elements = spf_graph_upstream(sink_pad);
    gint64 duration = -1;
    *is_decoded = FALSE;
    for (guint i = 0; i < elements->len; i++) {
        if (!passes_exact_duration(elements->pdata[i]))
            return GST_CLOCK_TIME_NONE;
        *is_decoded |= has_class(elements->pdata[i], "Decoder") ||
                       strstr(spf_element_kind(elements->pdata[i]), "demux");
    }
    if (!elements->len || !gst_pad_peer_query_duration(sink_pad, GST_FORMAT_TIME, &duration))
        return GST_CLOCK_TIME_NONE;
    return (GstClockTime)duration;
}

char *spf_foreign_file(GstElement *element)
{
    g_autoptr(GstQuery) query = gst_query_new_uri();
    g_autofree char *uri = NULL;
    if (GST_IS_URI_HANDLER(element) &&
        gst_uri_handler_get_uri_type(GST_URI_HANDLER(element)) == GST_URI_SRC)
        uri = gst_uri_handler_get_uri(GST_URI_HANDLER(element));
    else if (spf_is_tapped(element) && gst_element_query(element, query))
        gst_query_parse_uri(query, &uri);
    return uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
}

char *spf_foreign_name(GstPad *sink_pad, const char *key, const SpfUtterance *utterance)
{
    g_autoptr(GstQuery) query = gst_query_new_uri();
    /* A tap tells the track with the data, since a query may find the next one by now. */
    g_autofree char *uri =
        key ? NULL : g_strdup(spf_utterance_get_text(utterance, SPF_ATTRIBUTE_URI));
    if (!key && !spf_is_tapped(GST_PAD_PARENT(sink_pad)) && gst_pad_peer_query(sink_pad, query))
        gst_query_parse_uri(query, &uri);
    g_autofree char *path = uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
    return path ? spf_key_from_path(path) : g_strdup(key ? key : "stream");
}

gboolean spf_foreign_is_capture(GstPad *sink_pad)
{
    if (spf_is_tapped(GST_PAD_PARENT(sink_pad)))
        return TRUE;
    g_autoptr(GPtrArray) elements = spf_graph_upstream(sink_pad);
    g_autofree char *file = elements->len ? spf_foreign_file(elements->pdata[0]) : NULL;
    return spf_upstream_is_live(sink_pad) && !(file && g_file_test(file, G_FILE_TEST_IS_REGULAR));
}
