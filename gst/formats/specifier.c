#include "gst/formats/specifier.h"

static gboolean read_flags(SpfTarget *target, char **flags, gboolean *has_scp, GError **error)
{
    /* Flushing and permissiveness change nothing in what is written. */
    static const char *const known[] = {"ark", "scp", "b", "t", "f", "nf", "p", NULL};
    gboolean has_ark = FALSE;
    target->form = SPF_BINARY_TABLE;
    for (char **flag = flags; *flag; flag++) {
        if (!g_strv_contains(known, *flag))
            return spf_throw(error, SPF_ERROR_SETTINGS, "'%s' is no flag of a write specifier",
                             *flag);
        has_ark |= g_str_equal(*flag, "ark");
        *has_scp |= g_str_equal(*flag, "scp");
        if (*has_scp && !has_ark)
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "writing to the files that an scp lists is not offered; use "
                             "ark,scp:ARCHIVE,LIST, or a plain path");
        if (g_str_equal(*flag, "b") || g_str_equal(*flag, "t"))
            target->form = **flag == 't' ? SPF_TEXT_TABLE : SPF_BINARY_TABLE;
    }
    return TRUE;
}

static gboolean check_path(const char *path, GError **error)
{
    g_autofree char *bare = g_strstrip(g_strdup(path));
    if (!*path)
        return spf_throw(error, SPF_ERROR_SETTINGS, "it names no file");
    if (*bare == '|' || g_str_has_suffix(bare, "|"))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "an output cannot be a command; write to - and pipe it on, as in "
                         "gst-launch-1.0 -q ... location=- | gzip");
    return TRUE;
}

gboolean spf_target_parse(SpfTarget *target, const char *location, GError **error)
{
    const gsize head = strspn(location, "abcdefghijklmnopqrstuvwxyz,");
    g_autofree char *prefix = g_strndup(location, location[head] == ':' ? head : 0);
    g_auto(GStrv) flags = g_strsplit(prefix, ",", -1);
    *target = (SpfTarget){0};
    if (!g_strv_contains((const char **)flags, "ark") &&
        !g_strv_contains((const char **)flags, "scp")) {
        target->path = g_strdup(location);
        return check_path(location, error);
    }

    gboolean has_scp = FALSE;
    if (!read_flags(target, flags, &has_scp, error))
        return FALSE;
    target->path = g_strdup(location + head + 1);
    if (!has_scp)
        return check_path(target->path, error);
    char *comma = strchr(target->path, ',');
    if (!comma)
        return spf_throw(error, SPF_ERROR_SETTINGS, "ark,scp: needs two files, as ARCHIVE,LIST");
    *comma = '\0';
    target->scp = g_strdup(comma + 1);
    if (g_str_equal(target->path, "-"))
        return spf_throw(error, SPF_ERROR_SETTINGS, "scp cannot point into standard output");
    return check_path(target->path, error) && check_path(target->scp, error);
}

void spf_target_clear(SpfTarget *target)
{
    g_clear_pointer(&target->path, g_free);
    g_clear_pointer(&target->scp, g_free);
}
