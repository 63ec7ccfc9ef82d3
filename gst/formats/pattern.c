#include "gst/formats/pattern.h"

#include "gst/formats/limits.h"

#include <glob.h>

#define MAX_BRACES 8

/* Numbers count by their value, so that "audio_2.tar" comes before "audio_10.tar". */
static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static gboolean add_matches(GPtrArray *paths, const char *pattern)
{
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return FALSE;
    qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_paths);
    for (gsize i = 0; i < found.gl_pathc; i++)
        g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    globfree(&found);
    return TRUE;
}

static gboolean throw_too_many(GError **error)
{
    return spf_throw(error, SPF_ERROR_SETTINGS,
                     "a pattern may have %d pairs of braces, and stand for %d files", MAX_BRACES,
                     SPF_MAX_PATTERN_PATHS);
}

/* Adds the words that the inside of a pair of braces stands for. */
static gboolean list_words(const char *inside, GPtrArray *words, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(inside, "..", 2);
    guint64 first, last;
    if (g_strv_length(ends) == 2 &&
        g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXINT64, &first, NULL) &&
        g_ascii_string_to_unsigned(ends[1], 10, first, G_MAXINT64, &last, NULL)) {
        if (last - first >= SPF_MAX_PATTERN_PATHS)
            return throw_too_many(error);
        const int width = (int)MIN(strlen(ends[0]), 20);
        for (guint64 number = first; number <= last; number++)
            g_ptr_array_add(words, g_strdup_printf("%0*" G_GUINT64_FORMAT, width, number));
    } else if (strchr(inside, ',')) {
        g_auto(GStrv) choices = g_strsplit(inside, ",", -1);
        for (char **choice = choices; *choice; choice++)
            g_ptr_array_add(words, g_strdup(*choice));
    } else {
        g_ptr_array_add(words, g_strconcat("{", inside, "}", NULL));
    }
    return TRUE;
}

static gboolean expand(const char *done, const char *rest, int depth, GPtrArray *paths,
                       GError **error)
{
    const char *open = strchr(rest, '{'), *close = open ? strchr(open, '}') : NULL;
    if (paths->len >= SPF_MAX_PATTERN_PATHS || (close && depth == MAX_BRACES))
        return throw_too_many(error);
    if (!close) {
        g_autofree char *path = g_strconcat(done, rest, NULL);
        if (!strchr(path, '*') || !add_matches(paths, path))
            g_ptr_array_add(paths, g_steal_pointer(&path));
        return TRUE;
    }

    g_autofree char *before = g_strndup(rest, open - rest);
    g_autofree char *inside = g_strndup(open + 1, close - open - 1);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    gboolean ok = list_words(inside, words, error);
    for (guint i = 0; ok && i < words->len; i++) {
        g_autofree char *start = g_strconcat(done, before, words->pdata[i], NULL);
        ok = expand(start, close + 1, depth + 1, paths, error);
    }
    return ok;
}

GPtrArray *spf_expand_pattern(const char *pattern, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (g_file_test(pattern, G_FILE_TEST_EXISTS) || strlen(pattern) >= PATH_MAX) {
        g_ptr_array_add(paths, g_strdup(pattern));
        return g_steal_pointer(&paths);
    }
    g_autoptr(GString) braces = g_string_new(pattern);
    if (strstr(pattern, "_OP_") && strstr(pattern, "_CL_")) {
        g_string_replace(braces, "_OP_", "{", 0);
        g_string_replace(braces, "_CL_", "}", 0);
    }
    return expand("", braces->str, 0, paths, error) ? g_steal_pointer(&paths) : NULL;
}

GPtrArray *spf_find_in_folder(const char *folder, const char *const *patterns)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (const char *c = folder; *c; c++)
        g_string_append_printf(escaped, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    for (; patterns && *patterns && !paths->len; patterns++) {
        g_autofree char *pattern = g_build_filename(escaped->str, *patterns, NULL);
        add_matches(paths, pattern);
    }
    return paths;
}
