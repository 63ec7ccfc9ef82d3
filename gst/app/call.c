#include "gst/app/call.h"

#include "gst/base/messages.h"

gpointer spf_return_error(GError **error, GError *cause)
{
    spf_error_publish(cause);
    g_propagate_error(error, cause);
    return NULL;
}

gboolean spf_return_status(GError **error, GError *cause)
{
    if (!cause)
        return TRUE;
    spf_return_error(error, cause);
    return FALSE;
}

char *spf_split_option(const char *option, const char **value, GError **error)
{
    const char *sign = strchr(option, '=');
    if (!sign) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS, "expected NAME=VALUE, not '%.80s'",
                    option);
        return NULL;
    }
    *value = sign + 1;
    return g_strndup(option, sign - option);
}

gboolean spf_parse_options(SpfValues *values, const SpfOptionSet *set, const char *const *options,
                           GError **error)
{
    for (; options && *options; options++) {
        const char *value;
        g_autofree char *name = spf_split_option(*options, &value, error);
        if (!name || !spf_values_parse(values, set, name, value, error))
            return FALSE;
    }
    return TRUE;
}

void spf_collect_warning(gpointer owner, const char *warning)
{
    GPtrArray **warnings = owner;
    if (!*warnings)
        *warnings = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(*warnings, g_strdup(warning));
}

const char *spf_nth_warning(const GPtrArray *warnings, int index)
{
    return warnings && index >= 0 && (guint)index < warnings->len ? warnings->pdata[index] : NULL;
}
