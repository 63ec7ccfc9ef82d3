/* Prints gst/python/speechfeat/_options.py, the types of Python's keywords, from the elements. */
#include "gst/app/speechfeat.h"

#include <stdio.h>

typedef struct {
    const char *name;
    const char *elements[6];
    const char *left_out[10]; /* Python has keywords of its own for these */
} Dictionary;

static const Dictionary dictionaries[] = {
    {"FbankOptions", {"fbank"}, {NULL}},
    {"MfccOptions", {"mfcc"}, {NULL}},
    {"FrontEndOptions", {"fbank", "mfcc", "plp", "spectrogram", "pitchfeat"}, {NULL}},
    {"TempoOptions", {"tempo-augment"}, {NULL}},
    {"SourceOptions",
     {"corpussrc", "arkreader"},
     {"location", "text", "on-error", "threads", "order", "seed", "epoch", "shard", "write-order",
      "keys"}},
};

/* The properties that the elements do not have from GStreamer, one element's after the other's. */
static GPtrArray *list_specs(const Dictionary *dictionary)
{
    GPtrArray *listed = g_ptr_array_new();
    for (const char *const *name = dictionary->elements; *name; name++) {
        g_autoptr(GstElement) element = gst_object_ref_sink(gst_element_factory_make(*name, NULL));
        guint count;
        g_autofree GParamSpec **specs =
            g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
        for (guint i = 0; i < count; i++)
            if (specs[i]->owner_type == G_OBJECT_TYPE(element) &&
                specs[i]->flags & G_PARAM_WRITABLE)
                g_ptr_array_add(listed, specs[i]);
    }
    return listed;
}

static gboolean is_left_out(const Dictionary *dictionary, const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(dictionary->left_out); i++)
        if (!g_strcmp0(dictionary->left_out[i], name))
            return TRUE;
    return FALSE;
}

static gboolean has_name(gconstpointer spec, gconstpointer name)
{
    return g_str_equal(((const GParamSpec *)spec)->name, name);
}

/* The choices of every property with this name. */
static char *list_choices(const GPtrArray *specs, const char *name)
{
    GString *text = g_string_new("Literal[");
    for (guint i = 0; i < specs->len; i++) {
        if (!has_name(specs->pdata[i], name))
            continue;
        for (const GEnumValue *choice = G_PARAM_SPEC_ENUM(specs->pdata[i])->enum_class->values;
             choice->value_nick; choice++) {
            g_autofree char *quoted = g_strdup_printf("\"%s\", ", choice->value_nick);
            if (!strstr(text->str, quoted))
                g_string_append(text, quoted);
        }
    }
    /* Only Python reads this one. */
    if (g_str_equal(name, "format"))
        g_string_append(text, "\"parquet\", ");
    g_string_truncate(text, text->len - strlen(", "));
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

static char *type_of(const GPtrArray *specs, const GParamSpec *spec)
{
    if (G_TYPE_IS_ENUM(spec->value_type))
        return list_choices(specs, spec->name);
    switch (spec->value_type) {
    case G_TYPE_BOOLEAN:
        return g_strdup("bool");
    case G_TYPE_INT:
    case G_TYPE_INT64:
        return g_strdup("int");
    case G_TYPE_DOUBLE:
        return g_strdup("float");
    default:
        return g_strdup("Text");
    }
}

static void print_dictionary(const Dictionary *dictionary)
{
    g_autoptr(GPtrArray) specs = list_specs(dictionary);
    printf("\n\nclass %s(TypedDict, total=False):\n", dictionary->name);
    for (guint i = 0, first; i < specs->len; i++) {
        GParamSpec *spec = specs->pdata[i];
        g_ptr_array_find_with_equal_func(specs, spec->name, has_name, &first);
        if (first < i || is_left_out(dictionary, spec->name))
            continue;
        g_autofree char *keyword = g_strdelimit(g_strdup(spec->name), "-", '_');
        g_autofree char *type = type_of(specs, spec);
        printf("    %s: %s | None\n    \"\"\"%s.\"\"\"\n", keyword, type,
               g_param_spec_get_blurb(spec));
    }
}

int main(void)
{
    if (!speechfeat_init(NULL))
        return 1;
    puts("# Made by: build/tests/docs/typeoptions > gst/python/speechfeat/_options.py\n"
         "# ruff: noqa: E501\n"
         "# fmt: off\n"
         "\"\"\"The elements' options as keywords, for editors and type checkers.\"\"\"\n\n"
         "from collections.abc import Sequence\n"
         "from typing import Literal, TypedDict\n\n"
         "from ._line import StrPath\n\n"
         "Text = StrPath | int | Sequence[float]  # a path, a word, or numbers that are joined");
    for (gsize i = 0; i < G_N_ELEMENTS(dictionaries); i++)
        print_dictionary(&dictionaries[i]);
    return 0;
}
