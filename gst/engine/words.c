/* GStreamer 1.22 cannot read a GStrv, <"a","b">, from a launch line, and a parser for that type
 * would change every element of the host. So there the property has a type of ours, which converts
 * to and from a GStrv. PyGObject turns a Python list into no other type than GStrv, so with it the
 * parser is for that after all. */
#include "gst/engine/words.h"

#include <gst/gst.h>

static gboolean parse(GValue *value, const char *text)
{
    const gsize length = strlen(text);
    if (length < 2 || text[0] != '<' || text[length - 1] != '>')
        return FALSE;
    g_autofree char *inside = g_strndup(text + 1, length - 2);
    char **words = g_strsplit(inside, ",", -1);
    for (char **word = words; *word; word++)
        g_strstrip(g_strdelimit(*word, "\"", ' '));
    g_value_take_boxed(value, words);
    return TRUE;
}

static void convert(const GValue *from, GValue *to)
{
    g_value_set_boxed(to, g_value_get_boxed(from));
}

static gpointer choose_type(gpointer unused)
{
    g_auto(GValue) probe = G_VALUE_INIT;
    GType type = G_TYPE_STRV;
    if (gst_value_deserialize(g_value_init(&probe, type), "<\"a\">"))
        return GSIZE_TO_POINTER(type);
    if (!g_type_from_name("PyObject")) {
        type = g_boxed_type_register_static("SpfWords", (GBoxedCopyFunc)g_strdupv,
                                            (GBoxedFreeFunc)g_strfreev);
        g_value_register_transform_func(G_TYPE_STRV, type, convert);
        g_value_register_transform_func(type, G_TYPE_STRV, convert);
    }
    static GstValueTable table = {.deserialize = parse};
    table.type = type;
    gst_value_register(&table);
    return GSIZE_TO_POINTER(type);
}

GType spf_words_get_type(void)
{
    static GOnce once = G_ONCE_INIT;
    return GPOINTER_TO_SIZE(g_once(&once, choose_type, NULL));
}
