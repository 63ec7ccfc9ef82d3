#include "gst/store/revision.h"

void spf_revision_clear(SpfRevision *self)
{
    g_clear_pointer(&self->backup, g_free);
}

static char *new_backup_name(const char *folder)
{
    for (int i = 1;; i++) {
        g_autofree char *name = g_strdup_printf("speechfeat-%d", i);
        g_autofree char *path = g_build_filename(folder, ".backup", name, NULL);
        if (!g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
            return g_steal_pointer(&path);
    }
}

static gboolean back_up(SpfRevision *self, const char *path, const char *bytes, gsize size,
                        GError **error)
{
    if (!self->backup)
        self->backup = new_backup_name(self->folder);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *copy = g_build_filename(self->backup, name, NULL);
    g_autofree char *parent = g_path_get_dirname(self->backup);
    g_autoptr(SpfCommit) commit = spf_commit_new();
    SpfOutput *output = spf_output_open_name(copy, error);
    return output && spf_output_stage_bytes(output, bytes, size, SPF_ROLE_DATA, commit, error) &&
           spf_set_mode(output->partial, spf_mode_of(path), error) &&
           spf_commit_run(commit, error) && spf_sync_folder(parent, error);
}

typedef enum {
    MISSING,
    SAME,
    COPIED
} OldFile;

static gboolean keep_old(SpfRevision *self, const char *path, const GString *content, OldFile *old,
                         GError **error)
{
    g_autofree char *bytes = NULL;
    g_autoptr(GError) cause = NULL;
    gsize size;
    *old = MISSING;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return spf_throw(error, SPF_ERROR_WRITE, "'%s' must be a regular file", path);
    if (!g_file_get_contents(path, &bytes, &size, &cause))
        return spf_throw(error, SPF_ERROR_READ, "%s", cause->message);
    *old = content && content->len == size && !memcmp(content->str, bytes, size) ? SAME : COPIED;
    return *old == SAME || back_up(self, path, bytes, size, error);
}

gboolean spf_revision_put(SpfRevision *self, const char *name, const GString *content,
                          gboolean *changed, GError **error)
{
    g_autofree char *path = g_build_filename(self->folder, name, NULL);
    OldFile old;
    if (!keep_old(self, path, content, &old, error))
        return FALSE;
    *changed = old == COPIED;
    if (old == SAME)
        return TRUE;
    if (!content)
        return spf_stage_removal(path, self->commit, error);
    SpfOutput *output = spf_output_open_name(path, error);
    return output && spf_output_stage_bytes(output, content->str, content->len, SPF_ROLE_LIST,
                                            self->commit, error);
}

gboolean spf_revision_rewrite(SpfRevision *self, SpfOutput *output, const GString *content,
                              GError **error)
{
    OldFile old;
    if (keep_old(self, output->path, content, &old, error))
        return spf_output_stage_bytes(output, content->str, content->len, SPF_ROLE_LIST,
                                      self->commit, error);
    spf_output_close(output, FALSE);
    return FALSE;
}
