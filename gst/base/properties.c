#include "gst/base/properties.h"

#include "gst/base/launcher.h"
#include "gst/engine/debug.h"

/* What an element has been told. */
typedef struct {
    GMutex lock;
    SpfValues *values;
    guint changes;
    /* What came of resolving them, if that has been done. */
    SpfSettings *resolved;
    GError *error;
    gboolean is_adopted;

    /* While it runs: its settings, and the values at its start with the live ones set since. */
    SpfSettings *running;
    SpfValues *running_values;
    int needs_refresh;
} Store;

#define SET_QUARK g_quark_from_static_string("speechfeat-option-set")
#define CATEGORY_QUARK g_quark_from_static_string("speechfeat-debug-category")

/* It is needed for every buffer, and looking a quark up takes a lock of the whole process. */
static GQuark store_quark(void)
{
    static gsize quark;
    if (g_once_init_enter(&quark))
        g_once_init_leave(&quark, g_quark_from_static_string("speechfeat-option-store"));
    return (GQuark)quark;
}

static const SpfOptionSet *set_of(gpointer element)
{
    return g_type_get_qdata(G_OBJECT_TYPE(element), SET_QUARK);
}

gboolean spf_element_is_ours(gpointer element)
{
    return set_of(element) != NULL;
}

GstDebugCategory *spf_element_category(gpointer element)
{
    GstDebugCategory *category = g_type_get_qdata(G_OBJECT_TYPE(element), CATEGORY_QUARK);
    return category ? category : GST_CAT_DEFAULT;
}

static void forget(Store *store)
{
    g_clear_pointer(&store->resolved, spf_settings_unref);
    g_clear_error(&store->error);
    store->is_adopted = FALSE;
    store->changes++;
}

static void free_store(gpointer data)
{
    g_autofree Store *store = data;
    forget(store);
    g_hash_table_unref(store->values);
    g_hash_table_unref(store->running_values);
    g_mutex_clear(&store->lock);
}

static Store *store_of(gpointer element)
{
    Store *store = g_object_get_qdata(element, store_quark());
    if (store)
        return store;
    store = g_new0(Store, 1);
    g_mutex_init(&store->lock);
    store->values = spf_values_new();
    store->running_values = spf_values_new();
    if (!g_object_replace_qdata(element, store_quark(), NULL, store, free_store, NULL))
        free_store(store); /* another thread was first */
    return g_object_get_qdata(element, store_quark());
}

SpfValues *spf_properties_get_values(gpointer element)
{
    Store *store = store_of(element);
    SpfValues *values = spf_values_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    spf_values_merge(values, store->values);
    return values;
}

/* The result is kept until a property changes, because a pipe can be read only once. */
static gpointer resolve(gpointer element, GError **error)
{
    Store *store = store_of(element);
    g_mutex_lock(&store->lock);
    const guint changes = store->changes;
    SpfSettings *settings = store->resolved ? spf_settings_ref(store->resolved) : NULL;
    GError *failure = store->error ? g_error_copy(store->error) : NULL;
    g_mutex_unlock(&store->lock);

    /* This may read files, so it is done without the lock. */
    if (!settings && !failure) {
        g_autoptr(SpfValues) values = spf_properties_get_values(element);
        settings = spf_settings_new(set_of(element), NULL, values, &failure);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
        if (store->changes == changes && !g_error_matches(failure, SPF_ERROR, SPF_ERROR_READ)) {
            forget(store);
            store->resolved = settings ? spf_settings_ref(settings) : NULL;
            store->error = failure ? g_error_copy(failure) : NULL;
        }
    }
    if (failure)
        g_propagate_error(error, failure);
    return settings;
}

/* Whether the properties name a file to read: any, or only one that is no regular file. */
static gboolean names_input(gpointer element, gboolean only_pipes)
{
    g_autoptr(SpfValues) values = spf_properties_get_values(element);
    FOR_EACH_OPTION (option, set_of(element)) {
        const GValue *value = g_hash_table_lookup(values, option);
        if (value && option->file == SPF_READS_FILE &&
            !(only_pipes && g_file_test(g_value_get_string(value), G_FILE_TEST_IS_REGULAR)))
            return TRUE;
    }
    return FALSE;
}

gpointer spf_properties_preview(gpointer element)
{
    return names_input(element, FALSE) ? NULL : resolve(element, NULL);
}

static void log_settings(gpointer element, const SpfSettings *settings)
{
    FOR_EACH_OPTION (option, settings->set) {
        const GValue *value = g_hash_table_lookup(settings->given, option);
        if (!value || option->type == G_TYPE_BOXED)
            continue;
        g_autofree char *text = gst_value_serialize(value);
        spf_element_info(element, "%s=%s", option->name, text);
    }
}

gpointer spf_properties_start(gpointer element, GError **error)
{
    Store *store = store_of(element);
    spf_launcher_watch(element);
    if (!store->is_adopted && !names_input(element, TRUE))
        spf_properties_forget(element);
    g_autoptr(SpfSettings) settings = resolve(element, error);
    if (!settings || !spf_launcher_check_outputs(settings, error))
        return NULL;
    g_mutex_lock(&store->lock);
    store->running = spf_settings_ref(settings);
    spf_values_merge(store->running_values, store->values);
    g_mutex_unlock(&store->lock);
    spf_element_info(element, "starting");
    log_settings(element, settings);
    return g_steal_pointer(&settings);
}

gpointer spf_properties_running(gpointer element)
{
    if (!spf_element_is_ours(element))
        return NULL;
    Store *store = store_of(element);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    return store->running ? spf_settings_ref(store->running) : NULL;
}

void spf_properties_forget(gpointer element)
{
    Store *store = store_of(element);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    g_clear_pointer(&store->running, spf_settings_unref);
    g_hash_table_remove_all(store->running_values);
    g_atomic_int_set(&store->needs_refresh, FALSE);
    forget(store);
}

static void warn_of_settings(gpointer element, const char *text)
{
    g_autoptr(GError) warning =
        g_error_new_literal(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, text);
    gst_element_post_message(element, gst_message_new_warning(element, warning, NULL));
}

void spf_properties_refuse(gpointer element, const GError *reason)
{
    g_autofree char *valid = g_utf8_make_valid(reason->message, -1);
    g_autofree char *text = g_strconcat(valid, "; the settings stay as they were", NULL);
    warn_of_settings(element, text);
}

gpointer spf_properties_refresh(gpointer element)
{
    Store *store = store_of(element);
    if (!g_atomic_int_get(&store->needs_refresh))
        return NULL;
    g_autoptr(SpfValues) values = spf_values_new();
    g_mutex_lock(&store->lock);
    g_atomic_int_set(&store->needs_refresh, FALSE);
    spf_values_merge(values, store->running_values);
    g_autoptr(SpfSettings) running = spf_settings_ref(store->running);
    g_mutex_unlock(&store->lock);

    g_autoptr(GError) error = NULL;
    SpfSettings *settings = spf_settings_revise(running, values, &error);
    if (!settings) {
        spf_properties_refuse(element, error);
        return NULL;
    }
    g_mutex_lock(&store->lock);
    g_autoptr(SpfSettings) before = store->running;
    store->running = spf_settings_ref(settings);
    g_mutex_unlock(&store->lock);
    log_settings(element, settings);
    return settings;
}

void spf_properties_adopt(gpointer element, gpointer settings)
{
    Store *store = store_of(element);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    forget(store);
    store->resolved = spf_settings_ref(settings);
    store->is_adopted = TRUE;
}

static void set_property(GObject *element, guint id, const GValue *value, GParamSpec *spec)
{
    Store *store = store_of(element);
    const SpfOption *option = spf_option_find(set_of(element), spec->name);
    g_mutex_lock(&store->lock);
    spf_values_set(store->values, option, value);
    forget(store);
    const gboolean is_running = store->running != NULL;
    if (is_running && option->live) {
        spf_values_set(store->running_values, option, value);
        g_atomic_int_set(&store->needs_refresh, TRUE);
    }
    g_mutex_unlock(&store->lock);
    if (!is_running || option->live)
        return;
    g_autofree char *text = g_strconcat(
        spec->name, " was set while the element runs, and waits for its next start", NULL);
    warn_of_settings(element, text);
}

/* A property that a preset or a conf file has set reads back with that value. */
static void get_property(GObject *element, guint id, GValue *value, GParamSpec *spec)
{
    const SpfOptionSet *set = set_of(element);
    Store *store = store_of(element);
    g_autoptr(SpfSettings) settings = set->presets ? resolve(element, NULL) : NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    const GValue *given = g_hash_table_lookup(settings ? settings->given : store->values,
                                              spf_option_find(set, spec->name));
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

static GParamSpec *make_spec(const SpfOption *o)
{
    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                              (o->live ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY);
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
    if (o->type == G_TYPE_ENUM)
        return g_param_spec_enum(o->name, o->name, o->blurb, spf_option_value_type(o),
                                 (int)o->fallback, flags);
    if (o->type == G_TYPE_BOOLEAN)
        return g_param_spec_boolean(o->name, o->name, o->blurb, o->fallback != 0, flags);
    if (o->type == G_TYPE_BOXED)
        return g_param_spec_boxed(o->name, o->name, o->blurb, spf_option_value_type(o), flags);
    return g_param_spec_string(o->name, o->name, o->blurb, o->text, flags);
}

void spf_properties_install(gpointer object_class, const SpfOptionSet *set)
{
    GObjectClass *class = object_class;
    guint id = 0;
    class->set_property = set_property;
    class->get_property = get_property;
    g_type_set_qdata(G_TYPE_FROM_CLASS(class), SET_QUARK, (gpointer)set);
    g_type_set_qdata(G_TYPE_FROM_CLASS(class), CATEGORY_QUARK, spf_debug_category(set->name));
    FOR_EACH_OPTION (option, set)
        g_object_class_install_property(class, ++id, make_spec(option));
}
