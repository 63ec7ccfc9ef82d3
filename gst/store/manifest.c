#include "gst/store/manifest.h"

#include "gst/system/log.h"

#include <json-glib/json-glib.h>

#define FORMAT_VERSION 1

struct SpfManifest {
    GArray *elements;
    GArray *lengths; /* gint64 */
    double seconds;
    GPtrArray *skipped; /* key, reason, key, reason, ... */
};

SpfManifest *spf_manifest_new(SpfProvenance *elements)
{
    const SpfManifest manifest = {.elements = g_array_ref(elements),
                                  .lengths = g_array_new(FALSE, FALSE, sizeof(gint64)),
                                  .skipped = g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&manifest, sizeof(manifest));
}

void spf_manifest_free(SpfManifest *self)
{
    g_array_unref(self->elements);
    g_array_unref(self->lengths);
    g_ptr_array_unref(self->skipped);
    g_free(self);
}

void spf_manifest_add(SpfManifest *self, const SpfRecord *record)
{
    if (record->skipped) {
        g_ptr_array_add(self->skipped, g_strdup(record->key));
        g_ptr_array_add(self->skipped, g_strdup(record->skipped));
    } else {
        g_array_append_val(self->lengths, record->rows);
        self->seconds += record->duration;
    }
}

/* Each back end that took part, once. */
static char *backends_of(const SpfManifest *self)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < self->elements->len; i++) {
        const char *name = g_array_index(self->elements, SpfRecordedElement, i).backend;
        if (name && !strstr(names->str, name))
            g_string_append_printf(names, "%s%s", names->len ? " and " : "", name);
    }
    return g_string_free(names, !names->len);
}

char *spf_manifest_summary(const SpfManifest *self)
{
    g_autofree char *audio = spf_describe_duration(self->seconds);
    g_autofree char *backends = backends_of(self);
    return g_strdup_printf("wrote %u utterance%s (%s of audio), skipped %u%s%s", self->lengths->len,
                           self->lengths->len == 1 ? "" : "s", audio, self->skipped->len / 2,
                           backends ? ", on " : "", backends ? backends : "");
}

static void add_string(JsonBuilder *json, const char *name, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    json_builder_set_member_name(json, name);
    if (valid)
        json_builder_add_string_value(json, valid);
    else
        json_builder_add_null_value(json);
}

static void add_strings(JsonBuilder *json, const char *name, const char *const *texts)
{
    if (!texts) {
        add_string(json, name, NULL);
        return;
    }
    json_builder_begin_array(json_builder_set_member_name(json, name));
    for (; *texts; texts++) {
        g_autofree char *valid = g_utf8_make_valid(*texts, -1);
        json_builder_add_string_value(json, valid);
    }
    json_builder_end_array(json);
}

static void add_integer(JsonBuilder *json, const char *name, gint64 value)
{
    json_builder_add_int_value(json_builder_set_member_name(json, name), value);
}

static void add_number(JsonBuilder *json, const char *name, double value)
{
    json_builder_add_double_value(json_builder_set_member_name(json, name), value);
}

static void add_setting(JsonBuilder *json, const SpfRecordedSetting *setting)
{
    const char *name = setting->name;
    const GValue *value = &setting->value;
    if (G_VALUE_HOLDS(value, G_TYPE_STRV))
        add_strings(json, name, g_value_get_boxed(value));
    else if (G_VALUE_HOLDS_STRING(value))
        add_string(json, name, g_value_get_string(value));
    else if (G_VALUE_HOLDS_ENUM(value))
        add_string(json, name,
                   g_enum_get_value(g_type_class_peek(G_VALUE_TYPE(value)), g_value_get_enum(value))
                       ->value_nick);
    else if (G_VALUE_HOLDS_BOOLEAN(value))
        json_builder_add_boolean_value(json_builder_set_member_name(json, name),
                                       g_value_get_boolean(value));
    else if (G_VALUE_HOLDS_DOUBLE(value))
        add_number(json, name, g_value_get_double(value));
    else if (G_VALUE_HOLDS_INT(value) || G_VALUE_HOLDS_INT64(value))
        add_integer(json, name,
                    G_VALUE_HOLDS_INT(value) ? g_value_get_int(value) : g_value_get_int64(value));
}

static void add_elements(const SpfManifest *self, JsonBuilder *json)
{
    json_builder_begin_array(json_builder_set_member_name(json, "elements"));
    for (guint i = 0; i < self->elements->len; i++) {
        const SpfRecordedElement *element = &g_array_index(self->elements, SpfRecordedElement, i);
        json_builder_begin_object(json);
        add_string(json, "element", element->element);
        add_string(json, "backend", element->backend);
        json_builder_begin_object(json_builder_set_member_name(json, "settings"));
        for (guint s = 0; s < element->settings->len; s++)
            add_setting(json, &g_array_index(element->settings, SpfRecordedSetting, s));
        json_builder_end_object(json_builder_end_object(json));
    }
    json_builder_end_array(json);
}

static int compare_lengths(gconstpointer a, gconstpointer b)
{
    const gint64 x = *(const gint64 *)a, y = *(const gint64 *)b;
    return (x > y) - (x < y);
}

static void add_frames(SpfManifest *self, JsonBuilder *json)
{
    static const struct {
        const char *name;
        gint64 percent;
    } points[] = {{"min", 0}, {"p5", 5}, {"median", 50}, {"p95", 95}, {"max", 100}};
    const gint64 count = self->lengths->len;
    gint64 total = 0;
    g_array_sort(self->lengths, compare_lengths);
    for (gint64 i = 0; i < count; i++)
        total += g_array_index(self->lengths, gint64, i);

    json_builder_begin_object(json_builder_set_member_name(json, "frames"));
    add_integer(json, "total", total);
    for (guint i = 0; i < G_N_ELEMENTS(points); i++)
        add_integer(
            json, points[i].name,
            count ? g_array_index(self->lengths, gint64, (count - 1) * points[i].percent / 100)
                  : 0);
    json_builder_end_object(json);
}

char *spf_manifest_to_json(SpfManifest *self)
{
    g_autoptr(JsonBuilder) json = json_builder_new();
    g_autofree char *backends = backends_of(self);
    json_builder_begin_object(json);
    add_string(json, "format", "speechfeat-manifest");
    add_integer(json, "format_version", FORMAT_VERSION);
    add_string(json, "version", SPF_VERSION);
    add_string(json, "backend", backends);

    json_builder_begin_object(json_builder_set_member_name(json, "counts"));
    add_integer(json, "total", self->lengths->len + self->skipped->len / 2);
    add_integer(json, "written", self->lengths->len);
    add_integer(json, "skipped", self->skipped->len / 2);
    json_builder_end_object(json);
    add_number(json, "hours", self->seconds / 3600);
    add_frames(self, json);
    add_elements(self, json);

    json_builder_begin_array(json_builder_set_member_name(json, "skipped"));
    for (guint i = 0; i < self->skipped->len; i += 2) {
        json_builder_begin_object(json);
        add_string(json, "key", self->skipped->pdata[i]);
        add_string(json, "reason", self->skipped->pdata[i + 1]);
        json_builder_end_object(json);
    }
    json_builder_end_object(json_builder_end_array(json));

    g_autoptr(JsonNode) root = json_builder_get_root(json);
    return json_to_string(root, TRUE);
}
