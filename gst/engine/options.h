/* An element describes each option once, in a table. Its properties, its conf file and preset
 * settings, their validation and its part of the manifest are all derived from that. */
#pragma once

#include "gst/system/error.h"

#include <gst/gst.h>

/* An enumeration. The values end with zeros. */
typedef struct {
    const char *type_name;
    const GEnumValue *values;
} SpfChoices;

#define SPF_CHOICES(type_name, ...)                                                                \
    {                                                                                              \
        type_name, (const GEnumValue[])                                                            \
        {                                                                                          \
            __VA_ARGS__,                                                                           \
            {                                                                                      \
                0                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

typedef struct {
    const char *name;
    GType type;
    gsize offset;
    double fallback, min, max;
    const char *blurb;
    const char *text; /* the default of a string */
    const SpfChoices *choices;
    gboolean neutral; /* it cannot change the output, so a resumed run may change it */
} SpfOption;

/* Each gives the first fields of an SpfOption, for `member` of the struct SPF_SETTINGS. */
#define SPF_OPTION(name, type, member) name, type, G_STRUCT_OFFSET(SPF_SETTINGS, member)
#define SPF_BOOL(name, member, fallback) SPF_OPTION(name, G_TYPE_BOOLEAN, member), fallback, 0, 1
#define SPF_INT(name, member, ...) SPF_OPTION(name, G_TYPE_INT, member), __VA_ARGS__
#define SPF_INT64(name, member, fallback) SPF_OPTION(name, G_TYPE_INT64, member), fallback, 0, 0
#define SPF_DOUBLE(name, member, ...) SPF_OPTION(name, G_TYPE_DOUBLE, member), __VA_ARGS__
#define SPF_STRING(name, member) SPF_OPTION(name, G_TYPE_STRING, member), 0, 0, 0
#define SPF_STRV(name, member) SPF_OPTION(name, G_TYPE_BOXED, member), 0, 0, 0
#define SPF_ENUM(name, member, fallback) SPF_OPTION(name, G_TYPE_ENUM, member), fallback, 0, 0

typedef struct SpfOptionSet SpfOptionSet;

/* The head of every settings struct: an immutable, counted snapshot that workers may share. */
typedef struct {
    const SpfOptionSet *set;
    GstStructure *values; /* every option; owns the strings */
    GstStructure *given;  /* those that a property, a conf file or a preset has set */
} SpfSettings;

struct SpfOptionSet {
    gsize size;
    const SpfOption *tables[5]; /* each ends with a NULL name, and so does this */
    /* For each value of an option called "preset", its "name=value name=value". */
    const char *const *presets;
    /* "name" or "name=value" entries that the file of an option called "config" may hold in vain.
     */
    const char *const *ignored;
    /* Checks the options against each other and derives what it needs. Both are optional. */
    gboolean (*finish)(gpointer settings, GError **error);
    void (*clear)(gpointer settings);
};

/* Installs the properties of a final class. */
void spf_options_install(gpointer object_class, const SpfOptionSet *set);

/* The element's settings: defaults, then preset, then config, then properties. They are kept until
 * a property changes or spf_settings_forget() is called, so that files are read once for a run. */
gpointer spf_settings_get(gpointer element, GError **error);
void spf_settings_forget(gpointer element);
void spf_settings_unref(gpointer settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfSettings, spf_settings_unref)

gboolean spf_settings_given(gconstpointer settings, const char *name);
/* Records a derived fact beside the options, such as the digest of a file. For finish(). */
void spf_settings_note(gpointer settings, const char *name, const char *value);
/* Appends an "element.name=value" line for all that can change the output. */
void spf_settings_pin(gconstpointer settings, const char *element, GString *lines);

/* Sets a property from text, as a conf file would. */
gboolean spf_option_set(gpointer element, const char *name, const char *text, GError **error);
