#include "gst/engine/options.h"

#include "gst/engine/words.h"
#include "gst/formats/lines.h"
#include "gst/system/suggest.h"

const SpfOption *spf_option_find(const SpfOptionSet *set, const char *name)
{
    FOR_EACH_OPTION (option, set)
        if (g_str_equal(option->name, name))
            return option;
    return NULL;
}

/* "; did you mean 'NAME'?" for a name that is no option, or "". */
static char *suggest(const SpfOptionSet *set, const char *name)
{
    /* What torchaudio, librosa and transformers call them. The nearest spelling would mislead. */
    static const char *const synonyms[][2] = {
        {"sample-rate", "sample-frequency"},
        {"sampling-rate", "sample-frequency"},
        {"sr", "sample-frequency"},
        {"hop-length", "frame-shift"},
        {"win-length", "frame-length"},
        {"n-mels", "num-mel-bins"},
        {"num-filters", "num-mel-bins"},
        {"n-mfcc", "num-ceps"},
        {"f-min", "low-freq"},
        {"f-max", "high-freq"},
        {"fmin", "low-freq"},
        {"fmax", "high-freq"},
    };
    g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
    for (guint i = 0; i < G_N_ELEMENTS(synonyms); i++) {
        const SpfOption *meant =
            g_str_equal(dashed, synonyms[i][0]) ? spf_option_find(set, synonyms[i][1]) : NULL;
        if (meant)
            return g_strdup_printf("; did you mean '%s' (%s)?", meant->name, meant->blurb);
    }

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH_OPTION (option, set)
        g_ptr_array_add(names, (gpointer)option->name);
    return spf_suggest(dashed, names);
}

GType spf_option_value_type(const SpfOption *option)
{
    static GMutex lock;
    if (option->type != G_TYPE_ENUM)
        return option->type == G_TYPE_BOXED ? spf_words_get_type() : option->type;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GType type = g_type_from_name(option->choices->type_name);
    if (!type) {
        type = g_enum_register_static(option->choices->type_name, option->choices->values);
        g_type_class_ref(type);
    }
    return type;
}

static gboolean parse_boolean(const char *text, GValue *value)
{
    static const char *const yes[] = {"true", "t", "1", "", NULL};
    static const char *const no[] = {"false", "f", "0", NULL};
    g_autofree char *word = g_ascii_strdown(text, -1);
    g_value_set_boolean(value, g_strv_contains(yes, word));
    return g_strv_contains(yes, word) || g_strv_contains(no, word);
}

static gboolean parse_value(const SpfOption *option, const char *text, GValue *value,
                            GError **error)
{
    g_autoptr(GString) expected = g_string_new(NULL);
    gint64 integer;
    double number;

    if (option->type == G_TYPE_STRING) {
        g_value_set_string(value, text);
        return TRUE;
    } else if (option->type == G_TYPE_BOOLEAN) {
        if (parse_boolean(text, value))
            return TRUE;
        g_string_assign(expected, "true or false");
    } else if (option->type == G_TYPE_DOUBLE) {
        if (spf_parse_number(text, &number)) {
            g_value_set_double(value, number);
            return TRUE;
        }
        g_string_assign(expected, "a number");
    } else if (option->type == G_TYPE_ENUM) {
        for (const GEnumValue *choice = option->choices->values; choice->value_nick; choice++) {
            g_value_set_enum(value, choice->value);
            if (g_str_equal(choice->value_nick, text))
                return TRUE;
            g_string_append_printf(expected, "%s%s", expected->len ? ", " : "one of ",
                                   choice->value_nick);
        }
    } else if (option->type == G_TYPE_INT64) {
        if (g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &integer, NULL)) {
            g_value_set_int64(value, integer);
            return TRUE;
        }
        g_string_assign(expected, "a whole number");
    } else if (option->type == G_TYPE_INT) {
        if (g_ascii_string_to_signed(text, 10, G_MININT, G_MAXINT, &integer, NULL)) {
            g_value_set_int(value, (int)integer);
            return TRUE;
        }
        g_string_assign(expected, "a whole number");
    } else {
        g_string_assign(expected, "set by a program");
    }
    return spf_throw(error, SPF_ERROR_SETTINGS, "%s must be %s, not '%.80s'", option->name,
                     expected->str, text);
}

gboolean spf_option_check_range(const SpfOption *option, const GValue *value, GError **error)
{
    if (option->type == G_TYPE_INT64 && g_value_get_int64(value) < 0)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s=%" G_GINT64_FORMAT " must not be negative",
                         option->name, g_value_get_int64(value));
    if (option->type != G_TYPE_INT && option->type != G_TYPE_DOUBLE)
        return TRUE;
    const double number =
        option->type == G_TYPE_INT ? g_value_get_int(value) : g_value_get_double(value);
    if (number >= option->min && number <= option->max)
        return TRUE;
    return spf_throw(error, SPF_ERROR_SETTINGS,
                     "%s=%.10g is out of range: it must be %.10g to %.10g", option->name, number,
                     option->min, option->max);
}

static void free_value(gpointer value)
{
    g_value_unset(value);
    g_free(value);
}

SpfValues *spf_values_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_value);
}

void spf_values_set(SpfValues *values, const SpfOption *option, const GValue *value)
{
    if (G_VALUE_HOLDS_STRING(value) && !g_value_get_string(value)) {
        g_hash_table_remove(values, option);
        return;
    }
    GValue *copy = g_value_init(g_new0(GValue, 1), G_VALUE_TYPE(value));
    g_value_copy(value, copy);
    g_hash_table_insert(values, (gpointer)option, copy);
}

void spf_values_merge(SpfValues *values, SpfValues *stronger)
{
    GHashTableIter iterator;
    gpointer option, value;
    g_hash_table_iter_init(&iterator, stronger);
    while (g_hash_table_iter_next(&iterator, &option, &value))
        spf_values_set(values, option, value);
}

gboolean spf_values_parse(SpfValues *values, const SpfOptionSet *set, const char *name,
                          const char *text, GError **error)
{
    const SpfOption *option = spf_option_find(set, name);
    if (!option) {
        g_autofree char *suggestion = suggest(set, name);
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s has no option '%.80s'%s", set->name, name,
                         suggestion);
    }
    if (!text && option->type != G_TYPE_BOOLEAN)
        return spf_throw(error, SPF_ERROR_SETTINGS, "expected --%s=VALUE", name);

    g_auto(GValue) value = G_VALUE_INIT;
    g_value_init(&value, spf_option_value_type(option));
    if (!parse_value(option, text ? text : "", &value, error) ||
        !spf_option_check_range(option, &value, error))
        return FALSE;
    spf_values_set(values, option, &value);
    return TRUE;
}
