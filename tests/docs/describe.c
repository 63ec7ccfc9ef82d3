/* Prints docs/elements.md from the registered elements. */
#include "gst/app/speechfeat.h"

#include <stdio.h>

/* The properties that several elements have are described once. */
typedef struct {
    const char *title;
    const char *elements[16];
} Family;

static const Family families[] = {
    {"Every computing element",
     {"fbank", "mfcc", "plp", "spectrogram", "pitchfeat", "energy-vad", "select-voiced", "deltas",
      "splice", "cmvn", "tempo-augment", "speed-augment", "volume-augment", "spec-augment"}},
    {"Every spectral front end", {"fbank", "mfcc", "plp", "spectrogram"}},
    {"Front ends with mel filters", {"fbank", "mfcc", "plp"}},
    {"Both sources", {"corpussrc", "arkreader"}},
    {"Both writers", {"arkwriter", "npywriter"}},
};

static char *default_of(GParamSpec *spec)
{
    const GValue *value = g_param_spec_get_default_value(spec);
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

static char *row_of(GParamSpec *spec)
{
    g_autofree char *fallback = default_of(spec);
    GString *meaning = g_string_new(g_param_spec_get_blurb(spec));
    g_string_replace(meaning, "|", "\\|", 0);
    if (G_IS_PARAM_SPEC_ENUM(spec))
        for (const GEnumValue *choice = G_PARAM_SPEC_ENUM(spec)->enum_class->values;
             choice->value_nick; choice++)
            g_string_append_printf(meaning, "<br>`%s`: %s", choice->value_nick, choice->value_name);
    else if (G_IS_PARAM_SPEC_INT(spec))
        g_string_append_printf(meaning, " (%d to %d)", G_PARAM_SPEC_INT(spec)->minimum,
                               G_PARAM_SPEC_INT(spec)->maximum);
    else if (G_IS_PARAM_SPEC_DOUBLE(spec))
        g_string_append_printf(meaning, " (%g to %g)", G_PARAM_SPEC_DOUBLE(spec)->minimum,
                               G_PARAM_SPEC_DOUBLE(spec)->maximum);
    g_autofree char *text = g_string_free(meaning, FALSE);
    return g_strdup_printf("| `%s` | %s | %s |", spec->name,
                           spec->flags & G_PARAM_WRITABLE ? fallback : "read-only", text);
}

/* One table row for each property that the element does not have from GStreamer. */
static GPtrArray *rows_of(const char *name)
{
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_element_factory_make(name, NULL));
    guint count;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < count; i++)
        if (specs[i]->owner_type == G_OBJECT_TYPE(element))
            g_ptr_array_add(rows, row_of(specs[i]));
    return rows;
}

static void keep_rows(GPtrArray *rows, GPtrArray *others, gboolean shared)
{
    for (guint i = rows->len; i-- > 0;)
        if (g_ptr_array_find_with_equal_func(others, rows->pdata[i], g_str_equal, NULL) != shared)
            g_ptr_array_remove_index(rows, i);
}

static GPtrArray *common_rows(const Family *family)
{
    GPtrArray *rows = rows_of(family->elements[0]);
    for (const char *const *name = family->elements; *name; name++) {
        g_autoptr(GPtrArray) others = rows_of(*name);
        keep_rows(rows, others, TRUE);
    }
    return rows;
}

static void print_link(const char *title)
{
    g_autofree char *anchor = g_strdelimit(g_ascii_strdown(title, -1), " ", '-');
    printf("[%s](#%s)", title, anchor);
}

/* Prints the rows, but for those that one of the first `count` families of `element` has. */
static void print_table(GPtrArray *rows, const char *element, gsize count)
{
    const char *before = "See also: ";
    for (const Family *family = families; family < families + count; family++)
        if (g_strv_contains(family->elements, element)) {
            g_autoptr(GPtrArray) shared = common_rows(family);
            keep_rows(rows, shared, FALSE);
            printf("%s", before);
            print_link(family->title);
            before = ", ";
        }
    printf("%s| Property | Default | Meaning |\n|---|---|---|\n", *before == ',' ? ".\n\n" : "");
    for (guint i = 0; i < rows->len; i++)
        puts(rows->pdata[i]);
}

static const char *description_of(const char *name)
{
    g_autoptr(GstElementFactory) factory = gst_element_factory_find(name);
    return gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_DESCRIPTION);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Those of our authors, in order, and then NULL. */
static GPtrArray *list_elements(void)
{
    GList *factories = gst_registry_get_feature_list(gst_registry_get(), GST_TYPE_ELEMENT_FACTORY);
    GPtrArray *names = g_ptr_array_new();
    for (const GList *link = factories; link; link = link->next)
        if (!g_strcmp0(gst_element_factory_get_metadata(link->data, GST_ELEMENT_METADATA_AUTHOR),
                       "The speechfeat authors"))
            g_ptr_array_add(names, GST_OBJECT_NAME(link->data));
    gst_plugin_feature_list_free(factories);
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return names;
}

int main(void)
{
    if (!speechfeat_init(NULL))
        return 1;
    g_autoptr(GPtrArray) elements = list_elements();
    const char *const *names = (const char *const *)elements->pdata;

    puts("<!-- Made by: build/tests/docs/describe > docs/elements.md -->\n# Elements\n\n"
         "`gst-inspect-1.0 NAME` shows the same, and the caps. Properties are read when the "
         "pipeline starts.\n\n| Element | Job |\n|---|---|");
    for (const char *const *name = names; *name; name++)
        printf("| [`%s`](#%s) | %s |\n", *name, *name, description_of(*name));
    for (const char *const *name = names; *name; name++) {
        g_autoptr(GPtrArray) rows = rows_of(*name);
        printf("\n## %s\n\n", *name);
        print_table(rows, *name, G_N_ELEMENTS(families));
    }
    for (gsize i = 0; i < G_N_ELEMENTS(families); i++) {
        g_autoptr(GPtrArray) rows = common_rows(&families[i]);
        printf("\n## %s\n\n", families[i].title);
        print_table(rows, families[i].elements[0], i);
    }
    return 0;
}
