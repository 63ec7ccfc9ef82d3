#include "gst/base/foreign.h"

#include "gst/base/graph.h"

static const char *kind_of(GstElement *element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return g_intern_string(factory ? GST_OBJECT_NAME(factory) : G_OBJECT_TYPE_NAME(element));
}

static gboolean has_class(GstElement *element, const char *word)
{
    const char *class = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
    return class && strstr(class, word);
}

/* A manifest is passed around, so it must not hold a password. */
static gboolean is_secret(const char *name)
{
    return g_regex_match_simple("pw$|passw|passphrase|secret|token|cookie|header|key$", name, 0, 0);
}

static char *without_password(const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED, NULL);
    if (uri && g_uri_get_password(uri))
        return g_uri_to_string_partial(uri, G_URI_HIDE_PASSWORD);
    return g_strdup(text);
}

/* Brings a value into a type that an option can have. FALSE if it has no text, as an object. */
static gboolean simplify(const GValue *value, GValue *simple)
{
    const GType type = G_TYPE_FUNDAMENTAL(G_VALUE_TYPE(value));
    if (type == G_TYPE_OBJECT || type == G_TYPE_POINTER)
        return FALSE;
    if (type == G_TYPE_BOOLEAN)
        return g_value_transform(value, g_value_init(simple, G_TYPE_BOOLEAN));
    if (type >= G_TYPE_INT && type <= G_TYPE_UINT64)
        return g_value_transform(value, g_value_init(simple, G_TYPE_INT64));
    if (type == G_TYPE_FLOAT || type == G_TYPE_DOUBLE)
        return g_value_transform(value, g_value_init(simple, G_TYPE_DOUBLE));
    g_autofree char *text =
        type == G_TYPE_STRING ? g_value_dup_string(value) : gst_value_serialize(value);
    if (text)
        g_value_take_string(g_value_init(simple, G_TYPE_STRING), without_password(text));
    return text != NULL;
}

static void record_element(GstElement *element, SpfProvenance *provenance)
{
    /* These only carry data, and what they lose is noticed. A resumed run may have others. */
    static const char *const carriers[] = {"identity",       "multiqueue", "queue", "queue2",
                                           "progressreport", "tee",        "valve", NULL};
    SpfRecordedElement *record = spf_provenance_add(provenance, kind_of(element));
    record->is_foreign = !g_strv_contains(carriers, record->element);

    guint count;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
    for (guint i = 0; i < count; i++) {
        g_auto(GValue) value = G_VALUE_INIT;
        SpfRecordedSetting setting = {.name = g_intern_string(specs[i]->name)};
        if (specs[i]->owner_type == GST_TYPE_OBJECT || is_secret(setting.name) ||
            (specs[i]->flags & (G_PARAM_READWRITE | G_PARAM_DEPRECATED)) != G_PARAM_READWRITE)
            continue;
        g_object_get_property(G_OBJECT(element), setting.name, &value);
        if (g_param_value_defaults(specs[i], &value) || !simplify(&value, &setting.value))
            continue;
        setting.text = record->is_foreign ? gst_value_serialize(&setting.value) : NULL;
        g_array_append_val(record->settings, setting);
    }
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
    GstElementFactory *factory = gst_element_get_factory(element);
    const char *plugin =
        factory ? gst_plugin_feature_get_plugin_name(GST_PLUGIN_FEATURE(factory)) : NULL;
    return plugin && g_strv_contains(plugins, plugin) &&
           !g_str_equal(kind_of(element), "scaletempo");
}

gboolean spf_foreign_keep_length(GstPad *sink_pad)
{
    g_autoptr(GPtrArray) elements = spf_graph_foreign_upstream(sink_pad);
    for (guint i = 0; i < elements->len; i++)
        if (!keeps_length(elements->pdata[i]))
            return FALSE;
    return TRUE;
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
    if (g_strv_contains(guessers, kind_of(element)) || inputs->len > 1)
        return FALSE;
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
        *is_decoded |= has_class(elements->pdata[i], "Decoder");
    }
    if (!elements->len || !gst_pad_peer_query_duration(sink_pad, GST_FORMAT_TIME, &duration))
        return GST_CLOCK_TIME_NONE;
    return (GstClockTime)duration;
}

char *spf_foreign_file(GstElement *element)
{
    if (!GST_IS_URI_HANDLER(element) ||
        gst_uri_handler_get_uri_type(GST_URI_HANDLER(element)) != GST_URI_SRC)
        return NULL;
    g_autofree char *uri = gst_uri_handler_get_uri(GST_URI_HANDLER(element));
    return uri ? g_filename_from_uri(uri, NULL, NULL) : NULL;
}
