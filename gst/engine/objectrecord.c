#include "gst/engine/objectrecord.h"

#include <gst/gst.h>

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
    /* GLib's arrays of values, such as a filter's kernel, only have a text as GStreamer's. */
    g_auto(GValue) array = G_VALUE_INIT;
    if (type == G_TYPE_BOXED && g_value_get_boxed(value) &&
        g_value_transform(value, g_value_init(&array, GST_TYPE_ARRAY)))
        value = &array;
    g_autofree char *text =
        type == G_TYPE_STRING ? g_value_dup_string(value) : gst_value_serialize(value);
    if (text)
        g_value_take_string(g_value_init(simple, G_TYPE_STRING), without_password(text));
    return text != NULL;
}

static void record_own(SpfRecordedElement *record, GObject *object, const char *prefix)
{
    guint count;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(object), &count);
    for (guint i = 0; i < count; i++) {
        g_auto(GValue) value = G_VALUE_INIT;
        g_autofree char *name = g_strconcat(prefix, specs[i]->name, NULL);
        SpfRecordedSetting setting = {.name = g_intern_string(name)};
        if (specs[i]->owner_type == GST_TYPE_OBJECT || is_secret(setting.name) ||
            (specs[i]->flags & (G_PARAM_READWRITE | G_PARAM_DEPRECATED)) != G_PARAM_READWRITE)
            continue;
        g_object_get_property(object, specs[i]->name, &value);
        if (g_param_value_defaults(specs[i], &value) || !simplify(&value, &setting.value))
            continue;
        setting.text = record->is_foreign ? gst_value_serialize(&setting.value) : NULL;
        g_array_append_val(record->settings, setting);
    }
}

void spf_record_properties(SpfRecordedElement *record, GObject *object)
{
    record_own(record, object, "");
    GstChildProxy *parent = GST_IS_CHILD_PROXY(object) ? GST_CHILD_PROXY(object) : NULL;
    for (guint i = 0; parent && i < gst_child_proxy_get_children_count(parent); i++) {
        g_autoptr(GObject) child = gst_child_proxy_get_child_by_index(parent, i);
        if (!child || !GST_IS_OBJECT(child))
            continue;
        g_autofree char *prefix = g_strconcat(GST_OBJECT_NAME(child), "::", NULL);
        record_own(record, child, prefix);
    }
}
