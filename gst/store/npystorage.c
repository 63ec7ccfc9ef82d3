/* Matrices as KEY.npy files in a folder. They gather in a folder of their own until all are
 * complete. */
#include "gst/store/storage.h"

#include "gst/formats/npy.h"
#include "gst/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* One sync of the file system costs far less than one for each of many files, but it also waits for
 * every other program's data. */
#define MOST_SINGLE_SYNCS 256

typedef struct {
    SpfStorage storage;
    char *staging; /* beside the folder or, if that exists already, inside it */
    int staging_fd;
    long max_name_bytes; /* -1 if there is no limit */
    GPtrArray *unsynced; /* file names; NULL once there are too many */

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

static gboolean open_staging(SpfStorage *storage, SpfPatience patience, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    self->staging = g_strconcat(storage->stem, SPF_PARTIAL_SUFFIX, NULL);
    if (mkdir(self->staging, 0777) == 0 || errno == EEXIST)
        self->staging_fd = open(self->staging, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (self->staging_fd < 0)
        return throw_write(self, error);
    self->max_name_bytes = fpathconf(self->staging_fd, _PC_NAME_MAX);
    return TRUE;
}

/* `keys` may be NULL. */
static gboolean is_file_of(const char *name, GHashTable *keys)
{
    if (!keys || !g_str_has_suffix(name, ".npy"))
        return FALSE;
    g_autofree char *key = g_uri_unescape_segment(name, strrchr(name, '.'), NULL);
    return key && g_hash_table_contains(keys, key);
}

/* Removes the staged files, but for those of `keys`, which may be NULL. */
static gboolean remove_staged(NpyStorage *self, GHashTable *keys, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(self->staging, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        const gboolean is_ours =
            g_str_has_suffix(name, ".npy") || g_str_has_suffix(name, SPF_GONE_SUFFIX);
        if (is_ours && !is_file_of(name, keys) && unlinkat(self->staging_fd, name, 0) != 0)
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
    g_clear_pointer(&self->staging, g_free);
    g_clear_pointer(&self->unsynced, g_ptr_array_unref);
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
    NpyStorage *self = (NpyStorage *)storage;
    /* The files of an earlier run may not be on the disk yet. */
    if (!g_hash_table_size(keys))
        self->unsynced = g_ptr_array_new_with_free_func(g_free);
    return remove_staged(self, keys, error);
}

static gboolean write_header(NpyStorage *self, gint64 rows, int dim, GError **error)
{
    char header[SPF_NPY_HEADER_BYTES];
    spf_npy_header(header, rows, dim);
    return spf_write_at(self->fd, header, sizeof(header), 0) || throw_write(self, error);
}

static gboolean check_key(SpfStorage *storage, const char *key, GError **error)
{
    const long most = ((NpyStorage *)storage)->max_name_bytes;
    g_autofree char *name = spf_npy_file_name(key);
    if (most > 0 && strlen(name) > (gsize)most)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the key is too long for a file name, which may have %ld bytes in '%s'; "
                         "shorten it, or use arkwriter",
                         most, storage->location);
    return TRUE;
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
    if (self->unsynced && self->unsynced->len == MOST_SINGLE_SYNCS)
        g_clear_pointer(&self->unsynced, g_ptr_array_unref);
    if (self->unsynced)
        g_ptr_array_add(self->unsynced, g_strdup(self->name));
    return close(g_steal_fd(&self->fd)) == 0 || throw_write(self, error);
}

static gboolean abort_matrix(SpfStorage *storage, const SpfRecord *record, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    close(g_steal_fd(&self->fd));
    return unlinkat(self->staging_fd, self->name, 0) == 0 || throw_write(self, error);
}

gboolean spf_npy_storage_adopt(SpfStorage *storage, const char *folder, const char *key,
                               GError **error)
{
    g_autofree char *name = spf_npy_file_name(key);
    g_autofree char *from = g_build_filename(folder, name, NULL);
    g_autofree char *to = g_build_filename(((NpyStorage *)storage)->staging, name, NULL);
    return spf_link_or_copy(from, to, error);
}

static gboolean sync_files(NpyStorage *self)
{
    if (!self->unsynced)
        return syncfs(self->staging_fd) == 0;
    for (guint i = 0; i < self->unsynced->len; i++) {
        g_auto(SpfFd) fd = openat(self->staging_fd, self->unsynced->pdata[i], O_RDONLY | O_CLOEXEC);
        if (fd < 0 || fdatasync(fd) != 0)
            return FALSE;
    }
    return fsync(self->staging_fd) == 0 || errno == EINVAL;
}

static gboolean flush(SpfStorage *storage, gboolean sync, GError **error)
{
    NpyStorage *self = (NpyStorage *)storage;
    if (!sync)
        return TRUE;
    if (!sync_files(self))
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot sync '%s'", self->staging);
    g_clear_pointer(&self->unsynced, g_ptr_array_unref);
    self->unsynced = g_ptr_array_new_with_free_func(g_free);
    return TRUE;
}

static char *address(SpfStorage *storage, const SpfRecord *record, const char *location)
{
    g_autofree char *name = spf_npy_file_name(record->key);
    return g_build_filename(location, name, NULL);
}

/* Has the commit remove the old file of a key that has no new one. */
static gboolean retire_if_skipped(NpyStorage *self, const char *name, GError **error)
{
    if (faccessat(self->staging_fd, name, F_OK, 0) == 0)
        return TRUE;
    g_free(self->name);
    self->name = g_strconcat(name, SPF_GONE_SUFFIX, NULL);
    g_auto(SpfFd) fd = openat(self->staging_fd, self->name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return fd >= 0 || throw_write(self, error);
}

static gboolean is_being_written(const char *folder, const char *name)
{
    g_autofree char *partial = g_strconcat(folder, "/", name, SPF_PARTIAL_SUFFIX, NULL);
    return g_str_has_suffix(name, SPF_PARTIAL_SUFFIX) ||
           g_str_has_suffix(name, SPF_JOURNAL_SUFFIX) || g_file_test(partial, G_FILE_TEST_EXISTS);
}

static gboolean survey(SpfStorage *storage, GHashTable *keys, char **warning, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(storage->location, 0, NULL);
    guint others = 0;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!is_file_of(name, keys))
            others += !is_being_written(storage->location, name);
        else if (!retire_if_skipped((NpyStorage *)storage, name, error))
            return FALSE;
    }
    if (others)
        *warning = g_strdup_printf("'%s' holds %u other file%s, which this run leaves alone",
                                   storage->location, others, others == 1 ? "" : "s");
    return TRUE;
}

SpfStorage *spf_npy_storage_new(const char *location, GError **error)
{
    static const SpfStorageFuncs funcs = {
        .open = open_staging,
        .close = close_staging,
        .holds = holds,
        .rewind = rewind_staging,
        .check_key = check_key,
        .begin = begin,
        .append = append,
        .seal = seal,
        .end = end,
        .abort = abort_matrix,
        .flush = flush,
        .survey = survey,
        .address = address,
    };
    g_autofree char *folder = g_strdup(location);
    for (gsize last = strlen(folder) - 1; last > 0 && folder[last] == '/'; last--)
        folder[last] = '\0';
    if (g_file_test(folder, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) &&
        !g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS, "location '%s' is not a folder", folder);
        return NULL;
    }

    /* A run that began beside the folder goes on there, and keeps others out, even if the folder
     * has appeared since. */
    g_autofree char *journal = g_strconcat(folder, SPF_JOURNAL_SUFFIX, NULL);
    g_autofree char *record = g_strconcat(folder, SPF_COMMIT_SUFFIX, NULL);
    const gboolean inside = g_file_test(folder, G_FILE_TEST_IS_DIR) &&
                            !g_file_test(journal, G_FILE_TEST_EXISTS) &&
                            !g_file_test(record, G_FILE_TEST_EXISTS);
    NpyStorage *self = g_new0(NpyStorage, 1);
    self->fd = self->staging_fd = -1;
    self->storage = (SpfStorage){
        .funcs = &funcs,
        .location = g_strdup(folder),
        .stem = g_strconcat(folder, inside ? "/" : "", NULL),
        .role = SPF_ROLE_FOLDER,
        .can_stream = TRUE,
        .can_abort = TRUE,
    };
    return &self->storage;
}
