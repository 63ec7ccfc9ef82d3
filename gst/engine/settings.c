#include "gst/engine/settings.h"

#include "gst/formats/conf.h"
#include "gst/formats/lines.h"
#include "gst/formats/specifier.h"
#include "gst/system/log.h"

#include <gst/gst.h>

/* The options that name conf files, where a set has them. The later beats the earlier. */
static const char *const conf_options[] = {"config", "postprocess-config", NULL};

static void cancel_rival(const SpfSettings *self, const SpfOption *option)
{
    if (option && option->cancels)
        g_hash_table_remove(self->given, spf_option_find(self->set, option->cancels));
}

/* One setting of a preset or a conf file. */
static gboolean add_setting(const char *name, const char *text, gpointer data, GError **error)
{
    const SpfSettings *settings = data;
    const char *const *ignored = settings->set->ignored;
    g_autofree char *setting = g_strconcat(name, "=", text, NULL);
    if (ignored && (g_strv_contains(ignored, name) || g_strv_contains(ignored, setting))) {
        spf_info(SPF_LOG_ENGINE, "%s: --%s changes nothing here", settings->set->name, name);
        return TRUE;
    }
    if (g_str_equal(name, "preset"))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "preset is a property, not a conf file setting");
    cancel_rival(settings, spf_option_find(settings->set, name));
    return spf_values_parse(settings->given, settings->set, name, text, error);
}

static const GValue *find_value(const SpfOptionSet *set, SpfValues *values, const char *name)
{
    return g_hash_table_lookup(values, spf_option_find(set, name));
}

static const GValue *find_strongest(const SpfOptionSet *set, SpfValues *defaults, SpfValues *values,
                                    const char *name)
{
    const GValue *value = find_value(set, values, name);
    return value || !defaults ? value : find_value(set, defaults, name);
}

static gboolean stack_layers(SpfSettings *self, SpfValues *defaults, SpfValues *values,
                             GError **error)
{
    if (defaults)
        spf_values_merge(self->given, defaults);
    const GValue *preset = find_strongest(self->set, defaults, values, "preset");
    if (preset) {
        g_auto(GStrv) words =
            g_strsplit_set(self->set->presets[g_value_get_enum(preset)], " =", -1);
        for (char **word = words; *word; word += 2)
            if (!add_setting(word[0], word[1], self, error))
                return FALSE;
    }
    for (const char *const *name = conf_options; *name; name++) {
        const GValue *path = find_strongest(self->set, defaults, values, *name);
        if (path && !spf_conf_read(g_value_get_string(path), add_setting, self, error))
            return spf_rethrow(error, "%s: ", *name);
    }
    FOR_EACH_OPTION (option, self->set)
        if (g_hash_table_contains(values, option))
            cancel_rival(self, option);
    spf_values_merge(self->given, values);
    return TRUE;
}

/* `value` is NULL for the option's default. */
static void store_member(SpfSettings *self, const SpfOption *option, const GValue *value)
{
    gpointer member = G_STRUCT_MEMBER_P(self, option->offset);
    switch (option->type) {
    case G_TYPE_DOUBLE:
        *(double *)member = value ? g_value_get_double(value) : option->fallback;
        break;
    case G_TYPE_INT64:
        *(gint64 *)member = value ? g_value_get_int64(value) : (gint64)option->fallback;
        break;
    case G_TYPE_INT:
        *(int *)member = value ? g_value_get_int(value) : (int)option->fallback;
        break;
    case G_TYPE_BOOLEAN:
        *(int *)member = value ? g_value_get_boolean(value) : (int)option->fallback;
        break;
    case G_TYPE_ENUM:
        *(int *)member = value ? g_value_get_enum(value) : (int)option->fallback;
        break;
    default:
        *(gconstpointer *)member = value ? g_value_peek_pointer(value) : option->text;
    }
}

/* Fills a value that has not been initialised. */
static void get_value(gconstpointer settings, const SpfOption *option, GValue *value)
{
    gconstpointer member = (const char *)settings + option->offset;
    g_value_init(value, spf_option_value_type(option));
    switch (option->type) {
    case G_TYPE_DOUBLE:
        g_value_set_double(value, *(const double *)member);
        break;
    case G_TYPE_INT64:
        g_value_set_int64(value, *(const gint64 *)member);
        break;
    case G_TYPE_INT:
        g_value_set_int(value, *(const int *)member);
        break;
    case G_TYPE_BOOLEAN:
        g_value_set_boolean(value, *(const int *)member);
        break;
    case G_TYPE_ENUM:
        g_value_set_enum(value, *(const int *)member);
        break;
    case G_TYPE_STRING:
        g_value_set_string(value, *(const char *const *)member);
        break;
    default:
        g_value_set_boxed(value, *(const gconstpointer *)member);
    }
}

static const char *file_of(gconstpointer settings, const SpfOption *option)
{
    return option->file ? G_STRUCT_MEMBER(const char *, settings, option->offset) : NULL;
}

static gboolean check_output(const SpfOption *option, const char *location, GError **error)
{
    g_auto(SpfTarget) target = {0};
    if (!spf_target_parse(&target, location, error))
        return spf_rethrow(error, "%s=%s: ", option->name, location);
    if (target.form != SPF_PLAIN_PATH && option->file != SPF_WRITES_TABLE)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "%s=%s: this is no Kaldi table, so give a plain path", option->name,
                         location);
    return TRUE;
}

static gpointer make_settings(const SpfOptionSet *set, SpfValues *defaults, SpfValues *values,
                              SpfSettings *original, GError **error)
{
    g_autoptr(SpfSettings) self = g_atomic_rc_box_alloc0(set->size);
    self->set = set;
    self->original = original ? spf_settings_ref(original) : NULL;
    self->given = spf_values_new();
    self->notes = g_ptr_array_new();
    if (!stack_layers(self, defaults, values, error))
        return NULL;

    FOR_EACH_OPTION (option, set) {
        const GValue *value = g_hash_table_lookup(self->given, option);
        if (value && !spf_option_check_range(option, value, error))
            return NULL;
        store_member(self, option, value);
        const char *location = option->file >= SPF_WRITES_FILE ? file_of(self, option) : NULL;
        if (location && *location && !check_output(option, location, error))
            return NULL;
    }
    if (set->finish && !set->finish(self, error))
        return NULL;
    return g_steal_pointer(&self);
}

gpointer spf_settings_new(const SpfOptionSet *set, SpfValues *defaults, SpfValues *values,
                          GError **error)
{
    return make_settings(set, defaults, values, NULL, error);
}

gpointer spf_settings_revise(gpointer earlier, SpfValues *values, GError **error)
{
    SpfSettings *self = earlier;
    return make_settings(self->set, NULL, values, self->original ? self->original : self, error);
}

gpointer spf_settings_ref(gpointer settings)
{
    return g_atomic_rc_box_acquire(settings);
}

static void clear_settings(gpointer data)
{
    SpfSettings *self = data;
    if (self->set->clear)
        self->set->clear(self);
    for (guint i = 1; i < self->notes->len; i += 2)
        g_free(self->notes->pdata[i]);
    g_ptr_array_unref(self->notes);
    g_hash_table_unref(self->given);
    g_clear_pointer(&self->original, spf_settings_unref);
}

void spf_settings_unref(gpointer settings)
{
    g_atomic_rc_box_release_full(settings, clear_settings);
}

gboolean spf_settings_given(gconstpointer settings, const char *name)
{
    const SpfSettings *self = settings;
    return find_value(self->set, self->given, name) != NULL;
}

void spf_settings_note(gpointer settings, const char *name, const char *value)
{
    SpfSettings *self = settings;
    g_ptr_array_add(self->notes, (gpointer)name);
    g_ptr_array_add(self->notes, g_strdup(value));
}

static void append_setting(SpfRecordedElement *record, SpfRecordedSetting setting,
                           gboolean free_on_resume)
{
    if (!free_on_resume) {
        g_autofree char *text = gst_value_serialize(&setting.value);
        setting.text = g_strdup(text ? text : "");
    }
    g_array_append_val(record->settings, setting);
}

/* For an option that is a number, a flag or a choice. */
static gboolean is_default(const SpfOption *option, const GValue *value)
{
    g_auto(GValue) number = G_VALUE_INIT;
    if (option->type == G_TYPE_DOUBLE)
        return g_value_get_double(value) == option->fallback;
    return g_value_transform(value, g_value_init(&number, G_TYPE_INT64)) &&
           g_value_get_int64(&number) == (gint64)option->fallback;
}

SpfRecordedElement *spf_settings_record(gconstpointer settings, SpfProvenance *provenance)
{
    const SpfSettings *self = settings;
    SpfRecordedElement *record = spf_provenance_add(provenance, self->set->name);
    FOR_EACH_OPTION (option, self->set) {
        if (option->unrecorded)
            continue;
        SpfRecordedSetting setting = {.name = option->name, .incidental = option->incidental};
        get_value(self, option, &setting.value);
        const gboolean is_unset =
            option->type == G_TYPE_STRING && !g_value_get_string(&setting.value);
        if (option->unrecorded_default && (is_unset || is_default(option, &setting.value)))
            continue;
        setting.implied = option->added_later && is_default(option, &setting.value);
        append_setting(record, setting, option->free_on_resume);
    }
    for (guint i = 0; i < self->notes->len; i += 2) {
        SpfRecordedSetting setting = {.name = self->notes->pdata[i], .incidental = TRUE};
        g_value_set_string(g_value_init(&setting.value, G_TYPE_STRING), self->notes->pdata[i + 1]);
        append_setting(record, setting, FALSE);
    }
    return record;
}

GPtrArray *spf_settings_inputs(gconstpointer settings)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_OPTION (option, ((const SpfSettings *)settings)->set)
        if (option->file == SPF_READS_FILE && file_of(settings, option))
            g_ptr_array_add(paths, g_strdup(spf_skip_specifier(file_of(settings, option), NULL)));
    return paths;
}

GPtrArray *spf_settings_outputs(gconstpointer settings)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_OPTION (option, ((const SpfSettings *)settings)->set) {
        g_auto(SpfTarget) target = {0};
        const char *location = option->file >= SPF_WRITES_FILE ? file_of(settings, option) : NULL;
        if (!location || !spf_target_parse(&target, location, NULL))
            continue;
        g_ptr_array_add(paths, g_steal_pointer(&target.path));
        if (target.scp)
            g_ptr_array_add(paths, g_steal_pointer(&target.scp));
    }
    return paths;
}
