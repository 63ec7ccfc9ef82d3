#include "gst/corpus/catalogue.h"

#include "gst/system/names.h"

static void clear_field(gpointer field)
{
    g_free(((SpfField *)field)->values);
}

SpfCatalogue *spf_catalogue_new(const char *path)
{
    SpfCatalogue *self = g_new0(SpfCatalogue, 1);
    self->path = g_strdup(path);
    self->entries = g_array_new(FALSE, FALSE, sizeof(SpfEntry));
    self->fields = g_array_new(FALSE, FALSE, sizeof(SpfField));
    g_array_set_clear_func(self->fields, clear_field);
    self->strings = g_string_chunk_new(1 << 16);
    self->index = g_hash_table_new(g_str_hash, g_str_equal);
    self->faults = g_hash_table_new(NULL, NULL);
    self->warnings = g_ptr_array_new_with_free_func(g_free);
    self->files = g_ptr_array_new_with_free_func((GDestroyNotify)spf_lines_free);
    self->lists = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void spf_catalogue_free(SpfCatalogue *self)
{
    g_free(self->path);
    g_array_unref(self->entries);
    g_clear_pointer(&self->segments, g_array_unref);
    g_clear_pointer(&self->speakers, g_ptr_array_unref);
    g_array_unref(self->fields);
    g_string_chunk_free(self->strings);
    g_hash_table_unref(self->index);
    g_hash_table_unref(self->faults);
    g_ptr_array_unref(self->warnings);
    g_ptr_array_unref(self->files);
    g_ptr_array_unref(self->lists);
    g_free(self);
}

void spf_catalogue_note_file(SpfCatalogue *self, const char *path)
{
    g_ptr_array_add(self->lists, g_strdup(path));
}

SpfLines *spf_catalogue_open_file(SpfCatalogue *self, const char *path, GError **error)
{
    spf_catalogue_note_file(self, path);
    SpfLines *lines = spf_lines_open(path, error);
    if (lines)
        g_ptr_array_add(self->files, lines);
    return lines;
}

static gboolean throw_duplicate(const SpfCatalogue *self, const SpfEntry *entry, GError **error)
{
    const SpfEntry *first = spf_catalogue_entry(self, 0);
    while (!g_str_equal(first->key, entry->key))
        first++;
    if (entry->line)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s:%u: duplicate key %s, first on line %u",
                         self->path, entry->line, entry->key, first->line);
    return spf_throw(error, SPF_ERROR_FORMAT, "%s: duplicate key %s, for '%s' and '%s'", self->path,
                     entry->key, first->blob.name, entry->blob.name);
}

gboolean spf_catalogue_add(SpfCatalogue *self, const char *key, SpfBlob blob, guint line,
                           GError **error)
{
    const guint number = self->entries->len;
    const SpfEntry entry = {.key = key, .blob = blob, .line = line, .speaker = number};
    if (!g_hash_table_insert(self->index, (gpointer)key, GUINT_TO_POINTER(number + 1)))
        return throw_duplicate(self, &entry, error);
    g_array_append_val(self->entries, entry);
    return TRUE;
}

void spf_catalogue_set_fault(SpfCatalogue *self, guint number, const char *reason)
{
    if (!spf_catalogue_fault(self, number))
        g_hash_table_insert(self->faults, GUINT_TO_POINTER(number),
                            g_string_chunk_insert_const(self->strings, reason));
}

void spf_catalogue_warn(SpfCatalogue *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(self->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

const char **spf_catalogue_add_field(SpfCatalogue *self, const char *name)
{
    const SpfField field = {.name = name, .values = g_new0(const char *, self->entries->len + 1)};
    g_array_append_val(self->fields, field);
    return field.values;
}

gint64 spf_catalogue_find(const SpfCatalogue *self, const char *key)
{
    return (gint64)GPOINTER_TO_UINT(g_hash_table_lookup(self->index, key)) - 1;
}

guint spf_catalogue_speaker_count(const SpfCatalogue *self)
{
    return self->speakers ? self->speakers->len : self->entries->len;
}

const char *spf_catalogue_fault(const SpfCatalogue *self, guint number)
{
    return g_hash_table_lookup(self->faults, GUINT_TO_POINTER(number));
}

const char *spf_catalogue_speaker(const SpfCatalogue *self, guint number)
{
    if (!self->speakers)
        return NULL;
    return self->speakers->pdata[spf_catalogue_entry(self, number)->speaker];
}

const SpfSegment *spf_catalogue_segment(const SpfCatalogue *self, guint number)
{
    return self->segments ? &g_array_index(self->segments, SpfSegment, number) : NULL;
}

const char *spf_catalogue_field(const SpfCatalogue *self, guint number, const char *name)
{
    for (guint i = 0; i < self->fields->len; i++) {
        const SpfField *field = &g_array_index(self->fields, SpfField, i);
        if (g_str_equal(field->name, name))
            return field->values[number];
    }
    return NULL;
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

gboolean spf_catalogue_reads(const SpfCatalogue *self, const char *path, gboolean thorough)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FALSE;
    for (guint i = 0; i < self->lists->len; i++)
        if (spf_is_same_file(path, self->lists->pdata[i]))
            return TRUE;

    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const char *name = last_name(path);
    for (guint i = 0; i < self->entries->len; i++) {
        const SpfBlob *blob = &spf_catalogue_entry(self, i)->blob;
        if (blob->kind != SPF_BLOB_FILE ||
            !(thorough || g_str_equal(name, last_name(blob->source))))
            continue;
        if (g_hash_table_add(seen, (gpointer)blob->source) && spf_is_same_file(path, blob->source))
            return TRUE;
    }
    return spf_is_same_file(path, self->path);
}
