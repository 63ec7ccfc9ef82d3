#include "gst/store/inputlists.h"

#include "gst/formats/blob.h"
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

SpfInputLists *spf_input_lists_new(void)
{
    SpfInputLists *self = g_new0(SpfInputLists, 1);
    self->texts = spf_keyed_new();
    return self;
}

void spf_input_lists_free(SpfInputLists *self)
{
    g_free(self->directory);
    g_hash_table_unref(self->texts);
    g_clear_pointer(&self->recordings, g_hash_table_unref);
    g_clear_pointer(&self->segments, g_hash_table_unref);
    g_free(self->why_no_audio);
    g_free(self);
}

const char *spf_skip_copy_prefix(const char *key)
{
    if (!g_str_has_prefix(key, "sp") && !g_str_has_prefix(key, "tp"))
        return NULL;
    const char *factor = key + 2, *end = factor + strspn(factor, "0123456789.");
    return *end == '-' && memchr(factor, '.', end - factor) ? end + 1 : NULL;
}

const char *spf_input_lists_original(const SpfInputLists *self, const char *key)
{
    while (self->expands && !g_hash_table_contains(self->texts, key) && spf_skip_copy_prefix(key))
        key = spf_skip_copy_prefix(key);
    return key;
}

char *spf_shell_word(const char *text)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+,:";
    return text[strspn(text, plain)] ? g_shell_quote(text) : g_strdup(text);
}

char *spf_wav_entry_with_effects(const char *entry, const char *effects)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    const SpfBlob blob = spf_blob_parse(entry, strings);
    if (blob.kind == SPF_BLOB_COMMAND)
        return g_strdup_printf("%s sox -t wav - -t wav - %s |", entry, effects);

    /* Even in quotes, SoX takes a name for an option, a command, a URL or a pattern if it can. */
    const gboolean has_scheme = *entry != '/' && !blob.offset && strchr(entry, ':');
    const gboolean is_path = !has_scheme && !strchr("-|~", *entry);
    g_autofree char *path = g_strconcat(is_path ? "" : "./", entry, NULL);
    g_autofree char *word = spf_shell_word(path);
    if (blob.offset)
        return g_strdup_printf("wav-copy %s - | sox -t wav - -t wav - %s |", word, effects);
    return g_strdup_printf("sox %s%s -t wav - %s |", strpbrk(path, "*?[{\\") ? "--no-glob " : "",
                           word, effects);
}
