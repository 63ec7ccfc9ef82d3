/* Matrices as KEY.npy files in a folder. They gather in a folder of their own until all are
 * complete. */
#include "gst/store/storage.h"

#include "gst/formats/npy.h"
#include "gst/system/file.h"
#include "gst/system/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

typedef struct {
    SpfStorage storage;
    const char *staging; /* beside the folder or, if that exists already, inside it */
    int staging_fd;

    /* The open matrix. */
    char *name;
    int fd;
    gint64 size;
    gboolean needs_rows;
} NpyStorage;

static gboolean throw_write(const NpyStorage *self, GError **error)
{
    return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write '%s/%s'", self->staging,
                           self->name ? self->name : "");
}

static gboolean open_staging(SpfStorage *storage, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    self->staging = storage->partial;
    if (mkdir(self->staging, 0777) == 0 || errno == EEXIST)
        self->staging_fd = open(self->staging, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return self->staging_fd >= 0 || throw_write(self, error);
}

/* Removes the staged files, but for those of `keys`, which may be NULL. */
static gboolean remove_staged(NpyStorage *self, GHashTable *keys, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(self->staging, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!g_str_has_suffix(name, ".npy"))
            continue;
        g_autofree char *key = g_uri_unescape_segment(name, strrchr(name, '.'), NULL);
        if (!(keys && key && g_hash_table_contains(keys, key)) &&
            unlinkat(self->staging_fd, name, 0) != 0)
            return throw_write(self, error);
    }
    return TRUE;
}

static void close_staging(SpfStorage *storage, gboolean keep_partial)
{
    NpyStorage *self = (NpyStorage *)storage;
    if (self->staging && self->staging_fd >= 0 && !keep_partial && remove_staged(self, NULL, NULL))
        rmdir(self->staging);
    if (self->fd >= 0)
        close(g_steal_fd(&self->fd));
    if (self->staging_fd >= 0)
        close(g_steal_fd(&self->staging_fd));
    g_clear_pointer(&self->name, g_free);
    self->staging = NULL;
}

static gboolean holds(SpfStorage *storage, const SpfRecord *record)
{
    g_autofree char *name = spf_npy_file_name(record->key);
    struct stat status;
    return fstatat(((NpyStorage *)storage)->staging_fd, name, &status, 0) == 0 &&
           status.st_size == record->end;
}

static gboolean rewind_staging(SpfStorage *storage, GHashTable *keys, gint64 end, GError **error)
{
    return remove_staged((NpyStorage *)storage, keys, error);
}

static gboolean write_header(NpyStorage *self, gint64 rows, int dim, GError **error)
{
    char header[SPF_NPY_HEADER_BYTES];
    spf_npy_header(header, rows, dim);
    return spf_write_at(self->fd, header, sizeof(header), 0) || throw_write(self, error);
}

static gboolean begin(SpfStorage *storage, SpfRecord *record, gint64 rows, int dim, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    g_free(self->name);
    self->name = spf_npy_file_name(record->key);
    self->size = SPF_NPY_HEADER_BYTES;
    self->needs_rows = rows < 0;
    /* Exclusive, because on some file systems keys that differ in case name one file. */
    self->fd = openat(self->staging_fd, self->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return self->fd >= 0 ? write_header(self, MAX(rows, 0), dim, error) : throw_write(self, error);
}

static gboolean append(SpfStorage *storage, const float *values, gint64 rows, int dim,
                       GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    const gsize size = rows * dim * sizeof(float);
    if (!spf_write_at(self->fd, values, size, self->size))
        return throw_write(self, error);
    self->size += (gint64)size;
    return TRUE;
}

static gboolean seal(SpfStorage *storage, const SpfRecord *record, int dim, GError **error)
{
    return write_header((NpyStorage *)storage, record->rows, dim, error);
}

static gboolean end(SpfStorage *storage, SpfRecord *record, int dim, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    record->end = self->size;
    if (self->needs_rows && !seal(storage, record, dim, error))
        return FALSE;
    sync_file_range(self->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return close(g_steal_fd(&self->fd)) == 0 || throw_write(self, error);
}

static gboolean abort_matrix(SpfStorage *storage, const SpfRecord *record, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    close(g_steal_fd(&self->fd));
    return unlinkat(self->staging_fd, self->name, 0) == 0 || throw_write(self, error);
}

/* One sync of the file system costs far less than one for each file. */
static gboolean flush(SpfStorage *storage, gboolean sync, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    return !sync || syncfs(self->staging_fd) == 0 ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot sync '%s'", self->staging);
}

static char *address(SpfStorage *storage, const SpfRecord *record)
{
    g_autofree char *name = spf_npy_file_name(record->key);
    return g_build_filename(storage->location, name, NULL);
}

static gboolean move_file(const SpfRecord *record, gpointer storage, GError **error)
{
    g_autofree char *name = spf_npy_file_name(record->key);
    g_autofree char *path = address(storage, record);
    return record->skipped ||
           renameat(((NpyStorage *)storage)->staging_fd, name, AT_FDCWD, path) == 0 ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot rename a file to '%s'", path);
}

static gboolean commit(SpfStorage *storage, SpfJournal *journal, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    if (g_file_test(storage->location, G_FILE_TEST_EXISTS))
        return spf_journal_replay(journal, move_file, self, error) && flush(storage, TRUE, error);
    return spf_rename(g_steal_pointer(&self->staging), storage->location, error);
}

static gboolean holds_side_file(const char *folder, const char *const sides[SPF_SIDE_COUNT])
{
    g_autofree char *whole = g_canonicalize_filename(folder, NULL);
    for (int i = 0; i < SPF_SIDE_COUNT; i++) {
        g_autofree char *parent = g_path_get_dirname(sides[i] ? sides[i] : "/");
        g_autofree char *place = g_canonicalize_filename(parent, NULL);
        if (g_str_equal(place, whole))
            return TRUE;
    }
    return FALSE;
}

static gboolean make_room(const char *folder, const char *const sides[SPF_SIDE_COUNT],
                          GError **error)
{
    if (g_file_test(folder, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) &&
        !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return spf_throw(error, SPF_ERROR_SETTINGS, "location '%s' is not a folder", folder);
    g_autofree char *needed =
        holds_side_file(folder, sides) ? g_strdup(folder) : g_path_get_dirname(folder);
    if (g_mkdir_with_parents(needed, 0777) != 0)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot create '%s'", needed);
    return TRUE;
}

SpfStorage *spf_npy_storage_new(const char *location, const char *const sides[SPF_SIDE_COUNT],
                                GError **error)
{
    static const SpfStorageFuncs funcs = {
        .open = open_staging,
        .close = close_staging,
        .holds = holds,
        .rewind = rewind_staging,
        .begin = begin,
        .append = append,
        .seal = seal,
        .end = end,
        .abort = abort_matrix,
        .flush = flush,
        .commit = commit,
        .address = address,
    };
    g_autofree char *folder = g_strdup(location);
    for (gsize last = strlen(folder) - 1; last > 0 && folder[last] == '/'; last--)
        folder[last] = '\0';
    if (!make_room(folder, sides, error))
        return NULL;

    /* A run that began beside the folder goes on there, and keeps others out, even if the folder
     * has appeared since. */
    g_autofree char *beside = g_strconcat(folder, SPF_JOURNAL_SUFFIX, NULL);
    const gboolean inside =
        g_file_test(folder, G_FILE_TEST_IS_DIR) && !g_file_test(beside, G_FILE_TEST_EXISTS);
    NpyStorage *self = g_new0(NpyStorage, 1);
    self->fd = self->staging_fd = -1;
    self->storage = (SpfStorage){
        .funcs = &funcs,
        .location = g_strdup(folder),
        .journal = g_strconcat(folder, inside ? "/" : "", SPF_JOURNAL_SUFFIX, NULL),
        .partial = g_strconcat(folder, inside ? "/" : "", SPF_PARTIAL_SUFFIX, NULL),
        .can_stream = TRUE,
        .can_abort = TRUE,
    };
    return &self->storage;
}
