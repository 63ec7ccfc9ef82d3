#include "gst/store/manifestread.h"

#include <yajl/yajl_tree.h>

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(yajl_val, yajl_tree_free, NULL)

static yajl_val member(yajl_val object, const char *name, yajl_type type)
{
    return yajl_tree_get(object, (const char *[]){name, NULL}, type);
}

static const char *text_of(yajl_val object, const char *name)
{
    yajl_val value = member(object, name, yajl_t_string);
    return value ? value->u.string : NULL;
}

/* YAJL's own conversion depends on the locale. */
static double number_of(yajl_val object, const char *name)
{
    yajl_val value = member(object, name, yajl_t_number);
    return value ? g_ascii_strtod(value->u.number.r, NULL) : -1;
}

static GStrv strings_of(yajl_val array)
{
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (gsize i = 0; i < array->u.array.len; i++)
        if (YAJL_IS_STRING(array->u.array.values[i]))
            g_strv_builder_add(strings, array->u.array.values[i]->u.string);
    return g_strv_builder_end(strings);
}

/* Gives it a type that is written as it was. */
static void read_value(yajl_val json, GValue *value)
{
    if (json->type == yajl_t_array)
        g_value_take_boxed(g_value_init(value, G_TYPE_STRV), strings_of(json));
    else if (json->type == yajl_t_true || json->type == yajl_t_false)
        g_value_set_boolean(g_value_init(value, G_TYPE_BOOLEAN), json->type == yajl_t_true);
    else if (json->type != yajl_t_number)
        g_value_set_string(g_value_init(value, G_TYPE_STRING), YAJL_GET_STRING(json));
    else if (strpbrk(json->u.number.r, ".eE"))
        g_value_set_double(g_value_init(value, G_TYPE_DOUBLE),
                           g_ascii_strtod(json->u.number.r, NULL));
    else
        g_value_set_int64(g_value_init(value, G_TYPE_INT64),
                          g_ascii_strtoll(json->u.number.r, NULL, 10));
}

static gboolean read_element(yajl_val json, SpfProvenance *line)
{
    yajl_val settings = member(json, "settings", yajl_t_object);
    const char *name = text_of(json, "element");
    if (!settings || !name)
        return FALSE;
    SpfRecordedElement *element = spf_provenance_add(line, g_intern_string(name));
    element->backend = g_intern_string(text_of(json, "backend"));
    for (gsize i = 0; i < settings->u.object.len; i++) {
        SpfRecordedSetting setting = {.name = g_intern_string(settings->u.object.keys[i])};
        read_value(settings->u.object.values[i], &setting.value);
        g_array_append_val(element->settings, setting);
    }
    return TRUE;
}

static GStrv read_reasons(yajl_val root, const char *name)
{
    yajl_val list = member(root, name, yajl_t_array);
    g_autoptr(GStrvBuilder) reasons = g_strv_builder_new();
    for (gsize i = 0; list && i < list->u.array.len; i++) {
        const char *key = text_of(list->u.array.values[i], "key");
        const char *reason = text_of(list->u.array.values[i], "reason");
        if (key && reason)
            g_strv_builder_add_many(reasons, key, reason, NULL);
    }
    return g_strv_builder_end(reasons);
}

gboolean spf_manifest_read(SpfStoredManifest *self, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return FALSE;
    g_auto(yajl_val) root = yajl_tree_parse(text, NULL, 0);
    if (number_of(root, "format_version") > 1)
        return spf_throw(error, SPF_ERROR_SETTINGS, "'%s' was written by a later speechfeat", path);

    yajl_val elements = member(root, "elements", yajl_t_array);
    gboolean ok = elements && elements->u.array.len >= 2;
    *self = (SpfStoredManifest){
        .line = spf_provenance_new(),
        .total = (gint64)number_of(member(root, "counts", yajl_t_object), "total"),
        .seconds = number_of(root, "hours") * 3600,
        .skipped = read_reasons(root, "skipped"),
        .truncated = spf_keyed_new()};
    g_auto(GStrv) truncated = read_reasons(root, "truncated");
    for (guint i = 0; truncated[i]; i += 2)
        spf_keyed_set(self->truncated, truncated[i], truncated[i + 1]);
    for (gsize i = 0; ok && i < elements->u.array.len; i++)
        ok = read_element(elements->u.array.values[i], self->line);
    return ok || spf_throw(error, SPF_ERROR_FORMAT, "'%s' is damaged", path);
}

void spf_stored_manifest_clear(SpfStoredManifest *self)
{
    g_clear_pointer(&self->line, g_array_unref);
    g_clear_pointer(&self->skipped, g_strfreev);
    g_clear_pointer(&self->truncated, g_hash_table_unref);
}
