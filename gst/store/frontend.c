#include "gst/store/frontend.h"

#include "gst/system/log.h"
#include "gst/system/output.h"

#define HEAD "speechfeat-frontend\t1\t"

char *spf_front_end_describe(const SpfProvenance *line)
{
    g_autoptr(GString) names = g_string_new(NULL), settings = g_string_new(NULL);
    for (guint i = 0; i < line->len; i++) {
        const SpfRecordedElement *record = &g_array_index(line, SpfRecordedElement, i);
        const gboolean counts = names->len ? record->shapes_features : record->is_front_end;
        if (!counts)
            continue;
        g_string_append_printf(names, "%s%s", names->len ? " ! " : "", record->element);
        for (guint s = 0; s < record->settings->len; s++) {
            const SpfRecordedSetting *setting =
                &g_array_index(record->settings, SpfRecordedSetting, s);
            if (!setting->text || setting->incidental)
                continue;
            char number[G_ASCII_DTOSTR_BUF_SIZE];
            const char *text = setting->text;
            if (G_VALUE_HOLDS_DOUBLE(&setting->value))
                text = g_ascii_formatd(number, sizeof(number), "%.9g",
                                       g_value_get_double(&setting->value));
            g_string_append_printf(settings, "%s %s=%s\n", record->element, setting->name, text);
        }
    }
    return names->len ? g_strconcat(names->str, "\n", settings->str, NULL) : NULL;
}

/* The first of the lines that gives a value to the same setting as `wanted`, or NULL. */
static char **find_setting(char **lines, const char *wanted)
{
    for (; *lines; lines++)
        if (strncmp(*lines, wanted, strcspn(wanted, "=") + 1) == 0)
            return lines;
    return NULL;
}

char *spf_front_end_compare(const char *stored, const char *current)
{
    if (g_str_equal(stored, current))
        return NULL;
    g_auto(GStrv) before = g_strsplit(stored, "\n", -1);
    g_auto(GStrv) now = g_strsplit(current, "\n", -1);
    char **old = before, **line = now;
    while (*old && *line && g_str_equal(*old, *line)) {
        /* A setting that only one of two releases has is passed over. */
        char **match = NULL;
        while (!match && *++old)
            match = find_setting(line + 1, *old);
        if (match)
            line = match;
    }
    if (!*old || !*line)
        return NULL;
    return g_strdup_printf("%s, but these features with %s", *old, *line);
}

gboolean spf_front_end_stage(const char *path, const char *digest, const char *description,
                             SpfCommit *commit, GError **error)
{
    g_autofree char *location = g_strconcat(path, SPF_FRONT_END_SUFFIX, NULL);
    SpfOutput *output = spf_output_open(location, (SpfPatience){0}, error);
    if (!output)
        return FALSE;
    g_autofree char *text = g_strconcat(HEAD, digest, "\n", description, NULL);
    return spf_output_stage_bytes(output, text, strlen(text), SPF_ROLE_LIST, commit, error);
}

char *spf_front_end_read(const char *path)
{
    g_autofree char *location = g_strconcat(path, SPF_FRONT_END_SUFFIX, NULL);
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(location, &text, NULL, NULL))
        return NULL;
    g_autoptr(GMappedFile) statistics = g_mapped_file_new(path, FALSE, NULL);
    if (!statistics)
        return NULL;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(statistics);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    g_autofree char *head = g_strconcat(HEAD, digest, "\n", NULL);
    if (g_str_has_prefix(text, head))
        return g_strdup(text + strlen(head));
    spf_info(SPF_LOG_STORE, "'%s' describes other statistics, and is ignored", location);
    return NULL;
}
