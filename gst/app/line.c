#include "gst/app/line.h"

#include "gst/system/pool.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfLine, speechfeat_private_line_free)

gboolean speechfeat_private_init(GError **error)
{
    return spf_check_process(error) && speechfeat_init(error);
}

static const char *kind_of(gpointer element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return factory ? GST_OBJECT_NAME(factory) : "bin";
}

static gboolean list_elements(SpfLine *line, GError **error)
{
    GstBin *bin = GST_BIN(line->bin);
    g_autoptr(GstPad) pad = gst_bin_find_unlinked_pad(bin, GST_PAD_SINK);
    while (pad && line->elements->len < (guint)bin->numchildren) {
        GstElement *element = GST_PAD_PARENT(pad);
        if (element->numsinkpads != 1 || element->numsrcpads != 1)
            break;
        g_ptr_array_add(line->elements, element);
        if (SPF_IS_FILTER(element))
            g_ptr_array_add(line->filters, element);
        gst_object_unref(pad);
        pad = gst_pad_get_peer(element->srcpads->data);
    }
    return (!pad && line->elements->len && line->elements->len == (guint)bin->numchildren) ||
           spf_throw(error, SPF_ERROR_SETTINGS,
                     "the line must be one row of elements without a source, a sink or a branch, "
                     "such as 'tempo-augment ! fbank'");
}

static gboolean apply_setting(SpfLine *line, const char *const setting[3], GError **error)
{
    gboolean found = FALSE;
    for (guint i = 0; i < line->filters->len; i++) {
        gpointer filter = line->filters->pdata[i];
        if (!g_str_equal(setting[0], GST_OBJECT_NAME(filter)) &&
            !g_str_equal(setting[0], kind_of(filter)))
            continue;
        if (!spf_option_set(filter, setting[1], setting[2], error))
            return FALSE;
        found = TRUE;
    }
    return found || spf_throw(error, SPF_ERROR_SETTINGS,
                              "the line has no speechfeat element called '%s'", setting[0]);
}

static gboolean apply_defaults(gpointer filter, const char *const *defaults, GError **error)
{
    g_autoptr(SpfSettings) settings = spf_settings_get(filter, error);
    if (!settings)
        return FALSE;
    if (spf_settings_given(settings, "write-stats"))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "write-stats needs one pass over a whole corpus; use gst-launch-1.0");
    for (; *defaults; defaults += 2)
        if (gst_structure_has_field(settings->values, defaults[0]) &&
            !spf_settings_given(settings, defaults[0]) &&
            !spf_option_set(filter, defaults[0], defaults[1], error))
            return FALSE;
    return TRUE;
}

SpfLine *speechfeat_private_line_new(const char *description, const char *const *settings,
                                     const char *const *defaults, GError **error)
{
    GstElement *bin = gst_parse_bin_from_description_full(description, FALSE, NULL,
                                                          GST_PARSE_FLAG_FATAL_ERRORS, error);
    if (!bin)
        return NULL;
    g_autoptr(SpfLine) line = g_new0(SpfLine, 1);
    line->bin = gst_object_ref_sink(bin);
    line->elements = g_ptr_array_new();
    line->filters = g_ptr_array_new();
    g_mutex_init(&line->lock);
    if (!list_elements(line, error))
        return NULL;

    for (; *settings; settings += 3)
        if (!apply_setting(line, settings, error))
            return NULL;
    for (guint i = 0; i < line->filters->len; i++)
        if (!apply_defaults(line->filters->pdata[i], defaults, error)) {
            g_prefix_error(error, "%s: ", kind_of(line->filters->pdata[i]));
            return NULL;
        }
    return g_steal_pointer(&line);
}

void speechfeat_private_line_free(SpfLine *line)
{
    while (line->started)
        spf_filter_stop(line->filters->pdata[--line->started]);
    g_ptr_array_unref(line->filters);
    g_ptr_array_unref(line->elements);
    gst_object_unref(line->bin);
    g_mutex_clear(&line->lock);
    g_free(line);
}

gboolean speechfeat_private_line_start(SpfLine *line, GError **error)
{
    while (line->started < line->filters->len) {
        SpfFilter *filter = line->filters->pdata[line->started];
        if (!spf_filter_start(filter, error))
            return spf_rethrow(error, "%s: ", kind_of(filter));
        line->started++;
        if (spf_filter_variants(filter) > 1)
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "%s: expand is for writing a larger corpus; leave it out, and each "
                             "epoch draws from the factors",
                             kind_of(filter));
    }
    return TRUE;
}

static gboolean carries_audio(GstPad *pad)
{
    g_autoptr(GstCaps) caps = gst_pad_get_pad_template_caps(pad);
    return gst_structure_has_name(gst_caps_get_structure(caps, 0), "audio/x-raw");
}

gboolean speechfeat_private_line_takes_audio(SpfLine *line)
{
    const GPtrArray *filters = line->filters;
    return filters->len && carries_audio(GST_ELEMENT(filters->pdata[0])->sinkpads->data);
}

gboolean speechfeat_private_line_gives_features(SpfLine *line)
{
    const GPtrArray *filters = line->filters;
    return filters->len &&
           !carries_audio(GST_ELEMENT(filters->pdata[filters->len - 1])->srcpads->data);
}

const char *speechfeat_private_line_foreign(SpfLine *line)
{
    static const char *const harmless[] = {"capsfilter", "identity", "queue", NULL};
    for (guint i = 0; i < line->elements->len; i++) {
        gpointer element = line->elements->pdata[i];
        if (!SPF_IS_FILTER(element) && !g_strv_contains(harmless, kind_of(element)))
            return kind_of(element);
    }
    return NULL;
}

const char *speechfeat_private_line_shared_cmvn(SpfLine *line)
{
    for (guint i = 0; i < line->filters->len; i++) {
        gpointer filter = line->filters->pdata[i];
        if (!g_str_equal(kind_of(filter), "cmvn"))
            continue;
        g_autofree char *stats = NULL;
        int mode, speaker_frames;
        gboolean norm_means;
        g_object_get(filter, "mode", &mode, "stats", &stats, "norm-means", &norm_means,
                     "speaker-frames", &speaker_frames, NULL);
        const GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(filter), "mode");
        const char *name = g_enum_get_value(G_PARAM_SPEC_ENUM(spec)->enum_class, mode)->value_nick;
        const gboolean gathers = g_str_equal(name, "speaker") || g_str_equal(name, "global");
        if (norm_means && (gathers ? !stats : g_str_equal(name, "online") && speaker_frames))
            return name;
    }
    return NULL;
}

GstElement *spf_line_make_source(const char *kind, const char *const *options, GError **error)
{
    g_autoptr(GstElement) source = gst_object_ref_sink(gst_element_factory_make(kind, NULL));
    for (; *options; options += 2)
        if (!spf_option_set(source, options[0], options[1], error))
            return NULL;
    return g_steal_pointer(&source);
}

void spf_note_skipped(GString *lines, const char *key, const char *reason)
{
    g_autofree char *flat = g_strdelimit(g_strdup(reason), "\n", ' ');
    g_string_append_printf(lines, "%s %s\n", key, flat);
}
