/* Reads the matrices of an archive or an scp file in turn. A vector has rows, and a dim of 0. */
#include "gst/app/call.h"
#include "gst/corpus/kaldi.h"
#include "gst/formats/arkread.h"

#include <unistd.h>

struct SpeechfeatArchive {
    char *path;
    SpfCatalogue *catalogue; /* of an scp file; otherwise `input` is open */
    guint next;
    SpfArkInput input;

    SpfAccess access;
    SpfMatrixType type;
    GString *key;
    SpfMatrix matrix;
};

/* Kaldi writes a transform or global statistics as one matrix without a key. */
static gboolean is_bare_matrix(int fd)
{
    char head[8] = {0};
    if (pread(fd, head, sizeof(head) - 1, 0) < 2)
        return FALSE;
    const char *text = head + strspn(head, " \t");
    return (head[0] == '\0' && head[1] == 'B') || (text > head && *text == '[');
}

static gboolean open_location(SpeechfeatArchive *self, const char *location, GError **error)
{
    const char *path;
    const gboolean is_scp = spf_ark_names_scp(location, &path);
    self->path = g_strdup(path);
    if (is_scp) {
        self->catalogue = spf_kaldi_read_scp(path, error);
        return self->catalogue != NULL;
    }
    const int fd = spf_open_input(path, &self->input.size, error);
    if (fd < 0)
        return FALSE;
    if (self->input.size >= 0 && is_bare_matrix(fd)) {
        close(fd);
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'%s' is one matrix without a key, not an archive; to make it one, put a "
                         "key and a space before its bytes",
                         path);
    }
    /* A forked child may go on reading, and so may its parent. */
    self->input.stream = self->input.size >= 0 ? spf_private_stream_of(fd, error)
                                               : spf_stream_of(fd, -1, NULL, error);
    return self->input.stream != NULL;
}

SpeechfeatArchive *speechfeat_archive_open(const char *location, gboolean doubles,
                                           gboolean allow_commands, GError **error)
{
    g_return_val_if_fail(location, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(SpeechfeatArchive) self = g_new0(SpeechfeatArchive, 1);
    self->access.allow_commands = allow_commands;
    self->type = doubles ? SPF_MATRIX_DOUBLE : SPF_MATRIX_FLOAT;
    self->key = g_string_new(NULL);
    GError *cause = NULL;
    if (!open_location(self, location, &cause))
        return spf_return_error(error, cause);
    return g_steal_pointer(&self);
}

void speechfeat_archive_free(SpeechfeatArchive *self)
{
    if (!self)
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_clear_pointer(&self->catalogue, spf_catalogue_free);
    spf_ark_close(&self->input);
    spf_matrix_clear(&self->matrix);
    g_string_free(self->key, TRUE);
    g_free(self->path);
    g_free(self);
}

static gboolean read_listed(SpeechfeatArchive *self, GError **error)
{
    g_string_truncate(self->key, 0);
    if (self->next == self->catalogue->entries->len)
        return TRUE;
    const SpfEntry *entry = spf_catalogue_entry(self->catalogue, self->next++);
    g_string_assign(self->key, entry->key);
    if (!spf_ark_read_blob(&entry->blob, &self->access, self->type, &self->matrix, error))
        return spf_rethrow(error, "%s:%u: utterance %s: ", self->path, entry->line, entry->key);
    return TRUE;
}

static gboolean read_archived(SpeechfeatArchive *self, GError **error)
{
    if (!spf_ark_read_key(&self->input, self->key, error))
        return spf_rethrow(error, "%s: ", self->path);
    if (self->key->len && !spf_ark_read_matrix(&self->input, self->type, &self->matrix, error))
        return spf_rethrow(error, "%s: utterance %s: ", self->path, self->key->str);
    return TRUE;
}

const char *speechfeat_archive_next(SpeechfeatArchive *self, GError **error)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    GError *cause = NULL;
    spf_matrix_clear(&self->matrix);
    self->matrix = (SpfMatrix){0};
    if (!(self->catalogue ? read_listed : read_archived)(self, &cause))
        return spf_return_error(error, cause);
    return self->key->len ? self->key->str : NULL;
}

const void *speechfeat_archive_get_data(const SpeechfeatArchive *self, gint64 *rows, int *dim)
{
    if (rows)
        *rows = self->matrix.rows;
    if (dim)
        *dim = self->matrix.is_vector ? 0 : self->matrix.columns;
    return self->matrix.values;
}
