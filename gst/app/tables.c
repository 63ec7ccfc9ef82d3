/* Archives, scp files and transcripts for the Python package, through the elements' own readers. */
#include "gst/app/python.h"

#include "gst/corpus/catalogue.h"
#include "gst/formats/arkread.h"

struct SpfTable {
    char *path;
    SpfList *list; /* of an scp file; otherwise `input` is open */
    guint next;
    SpfArkInput input;

    SpfCancel cancel;
    SpfAccess access;
    SpfMatrixType type;
    GString *key;
    SpfMatrix matrix;
};

static gboolean copy_transcripts(SpfLines *lines, GString *text, GError **error)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *line; (line = spf_lines_next(lines));) {
        char *key = spf_next_field(&line);
        if (!g_hash_table_add(keys, key))
            return spf_lines_throw(lines, error, "duplicate key %s", key);
        if (!g_utf8_validate(line, -1, NULL))
            return spf_lines_throw(lines, error,
                                   "the transcript of %s is not UTF-8; convert the file with iconv",
                                   key);
        g_string_append_printf(text, "%s %s\n", key, line);
    }
    return TRUE;
}

char *speechfeat_private_read_transcripts(const char *path, GError **error)
{
    g_autoptr(SpfLines) lines = spf_lines_open(path, error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!lines || !copy_transcripts(lines, text, error))
        return NULL;
    return g_string_free(g_steal_pointer(&text), FALSE);
}

SpfTable *speechfeat_private_table_new(const char *location, gboolean doubles,
                                       gboolean allow_commands, GError **error)
{
    gboolean is_scp = FALSE;
    const char *path = spf_skip_specifier(location, &is_scp);
    is_scp |= path == location && spf_ark_is_scp(path);

    SpfTable *self = g_new0(SpfTable, 1);
    self->path = g_strdup(path);
    self->access = (SpfAccess){allow_commands, &self->cancel};
    self->type = doubles ? SPF_MATRIX_DOUBLE : SPF_MATRIX_FLOAT;
    self->key = g_string_new(NULL);
    if (is_scp ? (self->list = spf_list_read_scp(path, error)) != NULL
               : spf_ark_open(&self->input, path, &self->cancel, error))
        return self;
    speechfeat_private_table_free(self);
    return NULL;
}

void speechfeat_private_table_free(SpfTable *self)
{
    g_clear_pointer(&self->list, spf_list_free);
    spf_ark_close(&self->input);
    spf_matrix_clear(&self->matrix);
    g_string_free(self->key, TRUE);
    g_free(self->path);
    g_free(self);
}

static gboolean read_listed(SpfTable *self, GError **error)
{
    g_string_truncate(self->key, 0);
    if (self->next == self->list->entries->len)
        return TRUE;
    const SpfEntry *entry = spf_list_entry(self->list, self->next++);
    g_string_assign(self->key, entry->key);
    return spf_ark_read_location(entry->location, &self->access, self->type, &self->matrix,
                                 error) ||
           spf_rethrow(error, "%s:%u: utterance %s: ", self->path, entry->line, entry->key);
}

static gboolean read_archived(SpfTable *self, GError **error)
{
    if (!spf_ark_read_key(&self->input, self->key, error))
        return spf_rethrow(error, "%s: ", self->path);
    return !self->key->len || spf_ark_read_matrix(&self->input, self->type, &self->matrix, error) ||
           spf_rethrow(error, "%s: utterance %s: ", self->path, self->key->str);
}

const char *speechfeat_private_table_next(SpfTable *self, gint64 shape[2], gpointer *values,
                                          GError **error)
{
    spf_matrix_clear(&self->matrix);
    self->matrix = (SpfMatrix){0};
    if (!(self->list ? read_listed : read_archived)(self, error))
        return NULL;
    shape[0] = self->matrix.rows;
    shape[1] = self->matrix.columns;
    *values = self->matrix.values;
    return self->key->str;
}
