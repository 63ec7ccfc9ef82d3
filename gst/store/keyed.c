#include "gst/store/keyed.h"

#include "gst/formats/linestream.h"

#include <stdlib.h>

SpfKeyed *spf_keyed_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void spf_keyed_set(SpfKeyed *table, const char *key, const char *value)
{
    g_hash_table_insert(table, g_strdup(key), g_strdup(value));
}

static gboolean take_line(gpointer table, const SpfLines *lines, char *line, GError **error)
{
    const char *key = spf_next_field(&line);
    if (!g_hash_table_contains(table, key))
        spf_keyed_set(table, key, line);
    return TRUE;
}

SpfKeyed *spf_keyed_read(const char *path, GError **error)
{
    g_autoptr(SpfKeyed) table = spf_keyed_new();
    return spf_read_each_line(path, take_line, table, error) ? g_steal_pointer(&table) : NULL;
}

gboolean spf_keyed_read_if_there(const char *folder, const char *name, SpfKeyed **table,
                                 GError **error)
{
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return TRUE;
    *table = spf_keyed_read(path, error);
    return *table != NULL;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GString *spf_keyed_print(SpfKeyed *table)
{
    guint count;
    g_autofree gpointer *keys = g_hash_table_get_keys_as_array(table, &count);
    GString *text = g_string_new(NULL);
    qsort(keys, count, sizeof(*keys), compare_keys);
    for (guint i = 0; i < count; i++) {
        const char *value = g_hash_table_lookup(table, keys[i]);
        g_string_append(text, keys[i]);
        if (value && *value)
            g_string_append(g_string_append_c(text, ' '), value);
        g_string_append_c(text, '\n');
    }
    return text;
}
