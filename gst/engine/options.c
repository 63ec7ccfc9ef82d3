#include "gst/engine/options.h"

#include "gst/formats/conf.h"
#include "gst/formats/lines.h"

/* What an element has been told. */
typedef struct {
    GstStructure *given;
    SpfSettings *resolved;
    GError *error;
} Store;

/* Guards every Store. Settings are resolved under it, which is rare and brief. */
static GMutex lock;

#define SET_QUARK g_quark_from_static_string("speechfeat-option-set")
#define STORE_QUARK g_quark_from_static_string("speechfeat-option-store")

#define FOR_EACH_OPTION(option, set)                                                               \
    for (const SpfOption *const *table = (set)->tables; *table; table++)                           \
        for (const SpfOption *option = *table; (option)->name; (option)++)

static const SpfOptionSet *set_of(gpointer element)
{
    return g_type_get_qdata(G_OBJECT_TYPE(element), SET_QUARK);
}

static const SpfOption *find(const SpfOptionSet *set, const char *name)
{
    FOR_EACH_OPTION (option, set)
        if (g_str_equal(option->name, name))
            return option;
    return NULL;
}

static void forget(Store *store)
{
    g_clear_pointer(&store->resolved, spf_settings_unref);
    g_clear_error(&store->error);
}

static void free_store(gpointer data)
{
    g_autofree Store *store = data;
    forget(store);
    gst_structure_free(store->given);
}

static Store *store_of(gpointer element)
{
    Store *store = g_object_get_qdata(element, STORE_QUARK);
    if (!store) {
        store = g_new0(Store, 1);
        store->given = gst_structure_new_empty("given");
        g_object_set_qdata_full(element, STORE_QUARK, store, free_store);
    }
    return store;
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

static gboolean check_range(const SpfOption *option, const GValue *value, GError **error)
{
    if (option->type == G_TYPE_INT64 && g_value_get_int64(value) < 0)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s=%" G_GINT64_FORMAT " must not be negative",
                         option->name, g_value_get_int64(value));
    if (option->type != G_TYPE_INT && option->type != G_TYPE_DOUBLE)
        return TRUE;
    const double number =
        option->type == G_TYPE_INT ? g_value_get_int(value) : g_value_get_double(value);
    return (number >= option->min && number <= option->max) ||
           spf_throw(error, SPF_ERROR_SETTINGS,
                     "%s=%.10g is out of range: it must be %.10g to %.10g", option->name, number,
                     option->min, option->max);
}

static gboolean parse_option(gpointer element, const char *name, const char *text, GValue *value,
                             GError **error)
{
    const SpfOption *option = find(set_of(element), name);
    if (!option)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s has no option '%.80s'",
                         GST_OBJECT_NAME(gst_element_get_factory(element)), name);
    if (!text && option->type != G_TYPE_BOOLEAN)
        return spf_throw(error, SPF_ERROR_SETTINGS, "expected --%s=VALUE", name);
    g_value_init(value,
                 g_object_class_find_property(G_OBJECT_GET_CLASS(element), name)->value_type);
    return parse_value(option, text ? text : "", value, error) && check_range(option, value, error);
}

gboolean spf_option_set(gpointer element, const char *name, const char *text, GError **error)
{
    g_auto(GValue) value = G_VALUE_INIT;
    if (!parse_option(element, name, text, &value, error))
        return FALSE;
    g_object_set_property(element, name, &value);
    return TRUE;
}

typedef struct {
    gpointer element;
    GstStructure *given;
} Layers;

static gboolean add_setting(const char *name, const char *text, gpointer data, GError **error)
{
    const Layers *layers = data;
    const char *const *ignored = set_of(layers->element)->ignored;
    g_autofree char *setting = g_strconcat(name, "=", text, NULL);
    if (ignored && (g_strv_contains(ignored, name) || g_strv_contains(ignored, setting)))
        return TRUE;
    if (g_str_equal(name, "preset"))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "preset is a property, not a conf file setting");

    g_auto(GValue) value = G_VALUE_INIT;
    if (!parse_option(layers->element, name, text, &value, error))
        return FALSE;
    gst_structure_set_value(layers->given, name, &value);
    return TRUE;
}

static gboolean copy_field(GQuark field, const GValue *value, gpointer structure)
{
    gst_structure_id_set_value(structure, field, value);
    return TRUE;
}

static gboolean stack_layers(Layers *layers, const GstStructure *properties, GError **error)
{
    const GValue *preset = gst_structure_get_value(properties, "preset");
    const char *config = gst_structure_get_string(properties, "config");

    if (preset) {
        const char *line = set_of(layers->element)->presets[g_value_get_enum(preset)];
        g_auto(GStrv) words = g_strsplit_set(line, " =", -1);
        for (char **word = words; *word; word += 2)
            if (!add_setting(word[0], word[1], layers, error))
                return FALSE;
    }
    if (config && !spf_conf_read(config, add_setting, layers, error))
        return spf_rethrow(error, "config: ");
    gst_structure_foreach(properties, copy_field, layers->given);
    return TRUE;
}

static void store_member(const SpfOption *option, const GValue *value, gpointer member)
{
    if (option->type == G_TYPE_DOUBLE)
        *(double *)member = g_value_get_double(value);
    else if (option->type == G_TYPE_INT64)
        *(gint64 *)member = g_value_get_int64(value);
    else if (option->type == G_TYPE_INT)
        *(int *)member = g_value_get_int(value);
    else if (option->type == G_TYPE_BOOLEAN)
        *(int *)member = g_value_get_boolean(value);
    else if (option->type == G_TYPE_ENUM)
        *(int *)member = g_value_get_enum(value);
    else
        *(gpointer *)member = g_value_peek_pointer(value);
}

static SpfSettings *resolve(gpointer element, const GstStructure *properties, GError **error)
{
    const SpfOptionSet *set = set_of(element);
    g_autoptr(SpfSettings) settings = g_atomic_rc_box_alloc0(set->size);
    *settings =
        (SpfSettings){set, gst_structure_new_empty("values"), gst_structure_new_empty("given")};
    if (!stack_layers(&(Layers){element, settings->given}, properties, error))
        return NULL;

    FOR_EACH_OPTION (option, set) {
        const GValue *value = gst_structure_get_value(settings->given, option->name);
        if (value && !check_range(option, value, error))
            return NULL;
        if (!value)
            value = g_param_spec_get_default_value(
                g_object_class_find_property(G_OBJECT_GET_CLASS(element), option->name));
        gst_structure_set_value(settings->values, option->name, value);
        store_member(option, gst_structure_get_value(settings->values, option->name),
                     G_STRUCT_MEMBER_P(settings, option->offset));
    }
    return !set->finish || set->finish(settings, error) ? g_steal_pointer(&settings) : NULL;
}

gpointer spf_settings_get(gpointer element, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Store *store = store_of(element);
    /* A file that was missing when the pipeline was linked may be there by now. */
    if (g_error_matches(store->error, SPF_ERROR, SPF_ERROR_READ))
        forget(store);
    if (!store->resolved && !store->error)
        store->resolved = resolve(element, store->given, &store->error);
    if (store->resolved)
        return g_atomic_rc_box_acquire(store->resolved);
    g_propagate_error(error, g_error_copy(store->error));
    return NULL;
}

void spf_settings_forget(gpointer element)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    forget(store_of(element));
}

static void clear_settings(gpointer data)
{
    SpfSettings *settings = data;
    if (settings->set->clear)
        settings->set->clear(settings);
    gst_structure_free(settings->values);
    gst_structure_free(settings->given);
}

void spf_settings_unref(gpointer settings)
{
    g_atomic_rc_box_release_full(settings, clear_settings);
}

gboolean spf_settings_given(gconstpointer settings, const char *name)
{
    return gst_structure_has_field(((const SpfSettings *)settings)->given, name);
}

void spf_settings_note(gpointer settings, const char *name, const char *value)
{
    gst_structure_set(((SpfSettings *)settings)->values, name, G_TYPE_STRING, value, NULL);
}

void spf_settings_pin(gconstpointer data, const char *element, GString *lines)
{
    const SpfSettings *settings = data;
    for (int i = 0; i < gst_structure_n_fields(settings->values); i++) {
        const char *name = gst_structure_nth_field_name(settings->values, i);
        const SpfOption *option = find(settings->set, name);
        if (option && option->neutral)
            continue;
        g_autofree char *text =
            gst_value_serialize(gst_structure_get_value(settings->values, name));
        g_string_append_printf(lines, "%s.%s=%s\n", element, name, text ? text : "");
    }
}

static void set_property(GObject *element, guint id, const GValue *value, GParamSpec *spec)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Store *store = store_of(element);
    if (G_VALUE_HOLDS_STRING(value) && !g_value_get_string(value))
        gst_structure_remove_field(store->given, spec->name);
    else
        gst_structure_set_value(store->given, spec->name, value);
    forget(store);
}

static void get_property(GObject *element, guint id, GValue *value, GParamSpec *spec)
{
    g_autoptr(SpfSettings) settings =
        set_of(element)->presets ? spf_settings_get(element, NULL) : NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const GValue *given =
        gst_structure_get_value(settings ? settings->given : store_of(element)->given, spec->name);
    g_value_copy(given ? given : g_param_spec_get_default_value(spec), value);
}

/* GObject answers a value outside a property's range with a warning, and goes on with the default.
 * Our number properties state their range but let everything through, to be refused at start. */
static void init_lenient_class(gpointer class, gpointer data)
{
    ((GParamSpecClass *)class)->value_validate = NULL;
    ((GParamSpecClass *)class)->value_is_valid = NULL;
}

static gpointer lenient_spec(GType parent, const SpfOption *option, GParamFlags flags)
{
    g_autofree char *name = g_strconcat("SpfLenient", g_type_name(parent), NULL);
    GType type = g_type_from_name(name);
    if (!type) {
        GTypeQuery query;
        g_type_query(parent, &query);
        type = g_type_register_static_simple(parent, name, query.class_size, init_lenient_class,
                                             query.instance_size, NULL, 0);
    }
    return g_param_spec_internal(type, option->name, option->name, option->blurb, flags);
}

static gboolean parse_words(GValue *value, const char *text)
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

/* GStreamer 1.22 cannot read a list of strings, <"a","b">, from a launch line. */
static GParamSpec *words_spec(const SpfOption *option, GParamFlags flags)
{
    static GstValueTable table = {.deserialize = parse_words};
    table.type = G_TYPE_STRV;
    g_auto(GValue) probe = G_VALUE_INIT;
    if (!gst_value_deserialize(g_value_init(&probe, G_TYPE_STRV), "<\"a\">"))
        gst_value_register(&table);
    return g_param_spec_boxed(option->name, option->name, option->blurb, G_TYPE_STRV, flags);
}

static GParamSpec *make_spec(const SpfOption *o)
{
    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
    if (o->type == G_TYPE_INT) {
        GParamSpecInt *spec = lenient_spec(G_TYPE_PARAM_INT, o, flags);
        spec->minimum = (int)o->min;
        spec->maximum = (int)o->max;
        spec->default_value = (int)o->fallback;
        return &spec->parent_instance;
    }
    if (o->type == G_TYPE_INT64) {
        GParamSpecInt64 *spec = lenient_spec(G_TYPE_PARAM_INT64, o, flags);
        spec->minimum = 0;
        spec->default_value = (gint64)o->fallback;
        return &spec->parent_instance;
    }
    if (o->type == G_TYPE_DOUBLE) {
        GParamSpecDouble *spec = lenient_spec(G_TYPE_PARAM_DOUBLE, o, flags);
        spec->minimum = o->min;
        spec->maximum = o->max;
        spec->default_value = o->fallback;
        return &spec->parent_instance;
    }
    if (o->type == G_TYPE_ENUM) {
        GType type = g_type_from_name(o->choices->type_name);
        if (!type)
            type = g_enum_register_static(o->choices->type_name, o->choices->values);
        return g_param_spec_enum(o->name, o->name, o->blurb, type, (int)o->fallback, flags);
    }
    if (o->type == G_TYPE_BOOLEAN)
        return g_param_spec_boolean(o->name, o->name, o->blurb, o->fallback != 0, flags);
    if (o->type == G_TYPE_BOXED)
        return words_spec(o, flags);
    return g_param_spec_string(o->name, o->name, o->blurb, o->text, flags);
}

void spf_options_install(gpointer object_class, const SpfOptionSet *set)
{
    GObjectClass *class = object_class;
    guint id = 0;
    class->set_property = set_property;
    class->get_property = get_property;
    g_type_set_qdata(G_TYPE_FROM_CLASS(class), SET_QUARK, (gpointer)set);
    FOR_EACH_OPTION (option, set)
        g_object_class_install_property(class, ++id, make_spec(option));
}
