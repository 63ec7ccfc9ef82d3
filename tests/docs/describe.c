/* Writes the table of properties on each element's page, from the registered elements.
 *
 *   build/tests/docs/describe docs/elements
 *
 * What a page has above the heading "Properties" is kept. */
#include "gst/app/speechfeat.h"

#define HEADING "\n## Properties\n"

static char *default_of(GParamSpec *spec)
{
    const GValue *value = g_param_spec_get_default_value(spec);
    if (!(spec->flags & G_PARAM_WRITABLE))
        return g_strdup("read-only");
    if (G_VALUE_HOLDS_ENUM(value))
        return g_strdup(
            g_enum_get_value(G_PARAM_SPEC_ENUM(spec)->enum_class, g_value_get_enum(value))
                ->value_nick);
    if (G_VALUE_HOLDS_DOUBLE(value))
        return g_strdup_printf("%g", g_value_get_double(value));
    if (G_VALUE_HOLDS_STRING(value))
        return g_strdup(g_value_get_string(value) ? g_value_get_string(value) : "");
    return G_VALUE_HOLDS_BOXED(value) ? g_strdup("") : gst_value_serialize(value);
}

static char *range_of(GParamSpec *spec)
{
    if (G_IS_PARAM_SPEC_INT(spec))
        return g_strdup_printf("%d to %d", G_PARAM_SPEC_INT(spec)->minimum,
                               G_PARAM_SPEC_INT(spec)->maximum);
    if (G_IS_PARAM_SPEC_INT64(spec))
        return g_strdup_printf("%" G_GINT64_FORMAT " or more", G_PARAM_SPEC_INT64(spec)->minimum);
    if (G_IS_PARAM_SPEC_DOUBLE(spec))
        return g_strdup_printf("%.7g to %.7g", G_PARAM_SPEC_DOUBLE(spec)->minimum,
                               G_PARAM_SPEC_DOUBLE(spec)->maximum);
    return g_strdup("");
}

static char *meaning_of(GParamSpec *spec)
{
    GString *meaning = g_string_new(g_param_spec_get_blurb(spec));
    if (spec->flags & GST_PARAM_MUTABLE_PLAYING)
        g_string_append(meaning, ". *Can change while playing*");
    if (G_IS_PARAM_SPEC_ENUM(spec))
        for (const GEnumValue *choice = G_PARAM_SPEC_ENUM(spec)->enum_class->values;
             choice->value_nick; choice++)
            g_string_append_printf(meaning, "<br>`%s`: %s", choice->value_nick, choice->value_name);
    g_string_replace(meaning, "|", "\\|", 0);
    return g_string_free(meaning, FALSE);
}

/* One row for each property that this class adds to its parent's. */
static void append_rows(GString *page, GstElement *element, GType owner)
{
    guint count;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
    for (guint i = 0; i < count; i++) {
        if (specs[i]->owner_type != owner)
            continue;
        g_autofree char *fallback = default_of(specs[i]);
        g_autofree char *range = range_of(specs[i]);
        g_autofree char *meaning = meaning_of(specs[i]);
        g_string_append_printf(page, "| `%s` | %s | %s | %s |\n", specs[i]->name, fallback, range,
                               meaning);
    }
}

/* The element's own properties, and then those of our base class. GStreamer's are left out. */
static void append_table(GString *page, GstElementFactory *factory)
{
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_element_factory_create(factory, NULL));
    const GType base = g_type_parent(G_OBJECT_TYPE(element));
    g_string_append(page, "| Property | Default | Range | Meaning |\n|---|---|---|---|\n");
    append_rows(page, element, G_OBJECT_TYPE(element));
    if (g_str_has_prefix(g_type_name(base), "Spf"))
        append_rows(page, element, base);
}

static gboolean update_page(const char *folder, GstElementFactory *factory, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.md", folder, GST_OBJECT_NAME(factory));
    g_autofree char *old = NULL;
    if (!g_file_get_contents(path, &old, NULL, error))
        return FALSE;

    const char *heading = strstr(old, HEADING);
    g_autoptr(GString) page = g_string_new_len(old, heading ? heading - old : -1);
    g_string_append(page,
                    HEADING "\n<!-- Made by: build/tests/docs/describe docs/elements -->\n\n");
    append_table(page, factory);
    return g_file_set_contents_full(path, page->str, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        g_printerr("Usage: describe FOLDER\n");
        return 2;
    }
    g_autoptr(GError) error = NULL;
    speechfeat_init(&error);
    GList *factories = gst_registry_get_feature_list(gst_registry_get(), GST_TYPE_ELEMENT_FACTORY);
    for (const GList *link = factories; link && !error; link = link->next)
        if (!g_strcmp0(gst_element_factory_get_metadata(link->data, GST_ELEMENT_METADATA_AUTHOR),
                       "The speechfeat authors"))
            update_page(argv[1], link->data, &error);
    gst_plugin_feature_list_free(factories);
    if (error)
        g_printerr("describe: %s\n", error->message);
    return error != NULL;
}
