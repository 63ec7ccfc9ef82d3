/* Each option is described once, in a table. Properties, conf files, presets, their validation, the
 * manifest and the manual are all derived from that. */
#pragma once

#include "gst/system/error.h"

#include <glib-object.h>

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
    gboolean free_on_resume;     /* a resumed run may have another value than the run before it */
    gboolean unrecorded;         /* it is also left out of the manifest */
    gboolean unrecorded_default; /* its default is left out of the manifest and the journal */
    gboolean incidental;         /* statistics that were made with another value still fit */
    /* A release had the element without it, and its default does what that release did. */
    gboolean added_later;
    gboolean live;       /* it can change while the element plays */
    const char *cancels; /* an option whose value from a preset or conf file gives way to this */
    enum {
        SPF_NO_FILE,
        SPF_READS_FILE,
        SPF_WRITES_FILE,
        SPF_WRITES_TABLE, /* so it takes Kaldi's write specifiers */
    } file;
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

/* All the options of an element or operation. */
typedef struct {
    const char *name;
    gsize size;                 /* of its settings struct, which begins with SpfSettings */
    const SpfOption *tables[6]; /* each ends with a NULL name, and this ends with NULL */
    /* For each value of an option called "preset", its "name=value name=value". */
    const char *const *presets;
    /* "name" or "name=value" entries of a conf file that are accepted and change nothing. */
    const char *const *ignored;
    /* Checks the options against each other and derives what it needs. Both are optional. */
    gboolean (*finish)(gpointer settings, GError **error);
    void (*clear)(gpointer settings);
} SpfOptionSet;

#define FOR_EACH_OPTION(option, set)                                                               \
    for (const SpfOption *const *table = (set)->tables; *table; table++)                           \
        for (const SpfOption *option = *table; (option)->name; (option)++)

const SpfOption *spf_option_find(const SpfOptionSet *set, const char *name);
GType spf_option_value_type(const SpfOption *option);
gboolean spf_option_check_range(const SpfOption *option, const GValue *value, GError **error);

/* The values that some options were given: a table from SpfOption to GValue. */
typedef GHashTable SpfValues;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfValues, g_hash_table_unref)

SpfValues *spf_values_new(void);
/* A string of NULL unsets the option. */
void spf_values_set(SpfValues *values, const SpfOption *option, const GValue *value);
void spf_values_merge(SpfValues *values, SpfValues *stronger);
/* Sets an option from text, as a conf file does. `text` is NULL for a bare --name. */
gboolean spf_values_parse(SpfValues *values, const SpfOptionSet *set, const char *name,
                          const char *text, GError **error);
