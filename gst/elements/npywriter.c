/* npywriter stores each utterance as KEY.npy, a 2-D float32 array, in a folder.
 *
 *   gst-launch-1.0 filesrc location=a.flac ! decodebin ! fbank ! npywriter location=out
 *
 * The files gather in a folder of their own until all are complete. When they are, it posts a
 * progress message with the code "summary". */
#include "gst/base/writer.h"
#include "gst/formats/npy.h"
#include "gst/system/file.h"
#include "gst/system/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

G_DECLARE_FINAL_TYPE(GstNpyWriter, spf_npy_writer, SPF, NPY_WRITER, SpfWriter)
struct _GstNpyWriter {
    SpfWriter parent;
    char *folder;
    const char *staging; /* beside the folder or, if that exists already, inside it */
    int staging_fd;

    /* The open matrix. */
    char *name;
    int fd;
    gint64 size;
    gboolean needs_rows;
};
G_DEFINE_FINAL_TYPE(GstNpyWriter, spf_npy_writer, SPF_TYPE_WRITER)

#define SPF_SETTINGS SpfWriterSettings
static const SpfOption options[] = {
    {SPF_STRING("location", location), "The folder, which is made if need be", .neutral = TRUE},
    {0},
};

static gboolean throw_write(const GstNpyWriter *self, GError **error)
{
    return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write '%s/%s'", self->staging,
                           self->name ? self->name : "");
}

static gboolean holds_side_file(const char *folder, const SpfWriterSettings *settings)
{
    g_autofree char *whole = g_canonicalize_filename(folder, NULL);
    for (int i = 0; i < SPF_SIDE_COUNT; i++) {
        g_autofree char *parent = g_path_get_dirname(settings->sides[i] ? settings->sides[i] : "/");
        g_autofree char *place = g_canonicalize_filename(parent, NULL);
        if (g_str_equal(place, whole))
            return TRUE;
    }
    return FALSE;
}

static gboolean locate(SpfWriter *writer, SpfWriterLayout *layout, GError **error)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    const SpfWriterSettings *settings = spf_writer_settings(writer);
    g_free(self->folder);
    self->folder = g_strdup(settings->location);
    for (gsize end = strlen(self->folder); end > 1 && self->folder[end - 1] == '/';)
        self->folder[--end] = '\0';

    if (g_file_test(self->folder, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) &&
        !g_file_test(self->folder, G_FILE_TEST_IS_DIR))
        return spf_throw(error, SPF_ERROR_SETTINGS, "location '%s' is not a folder", self->folder);
    g_autofree char *needed = holds_side_file(self->folder, settings)
                                  ? g_strdup(self->folder)
                                  : g_path_get_dirname(self->folder);
    if (g_mkdir_with_parents(needed, 0777) != 0)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot create '%s'", needed);

    /* A run that began beside the folder goes on there, and keeps others out, even if the folder
     * has appeared since. */
    g_autofree char *beside = g_strconcat(self->folder, SPF_JOURNAL_SUFFIX, NULL);
    const gboolean inside =
        g_file_test(self->folder, G_FILE_TEST_IS_DIR) && !g_file_test(beside, G_FILE_TEST_EXISTS);
    layout->journal = g_strconcat(self->folder, inside ? "/" : "", SPF_JOURNAL_SUFFIX, NULL);
    layout->partial = g_strconcat(self->folder, inside ? "/" : "", SPF_PARTIAL_SUFFIX, NULL);
    layout->can_stream = layout->can_abort = TRUE;
    return TRUE;
}

static gboolean open_staging(SpfWriter *writer, SpfWriterLayout *layout, GError **error)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    self->staging = layout->partial;
    if (mkdir(self->staging, 0777) == 0 || errno == EEXIST)
        self->staging_fd = open(self->staging, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return self->staging_fd >= 0 || throw_write(self, error);
}

/* Removes the staged files, but for those of `keys`, which may be NULL. */
static gboolean remove_staged(GstNpyWriter *self, GHashTable *keys, GError **error)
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

static void close_staging(SpfWriter *writer, gboolean keep_partial)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    if (self->staging && self->staging_fd >= 0 && !keep_partial && remove_staged(self, NULL, NULL))
        rmdir(self->staging);
    if (self->fd >= 0)
        close(g_steal_fd(&self->fd));
    if (self->staging_fd >= 0)
        close(g_steal_fd(&self->staging_fd));
    g_clear_pointer(&self->name, g_free);
    self->staging = NULL;
}

static gboolean holds(SpfWriter *writer, const SpfRecord *record)
{
    g_autofree char *name = spf_npy_file_name(record->key);
    struct stat status;
    return fstatat(SPF_NPY_WRITER(writer)->staging_fd, name, &status, 0) == 0 &&
           status.st_size == record->end;
}

static gboolean rewind_staging(SpfWriter *writer, GHashTable *keys, gint64 end, GError **error)
{
    return remove_staged(SPF_NPY_WRITER(writer), keys, error);
}

static gboolean write_header(GstNpyWriter *self, gint64 rows, int dim, GError **error)
{
    char header[SPF_NPY_HEADER_BYTES];
    spf_npy_header(header, rows, dim);
    return spf_write_at(self->fd, header, sizeof(header), 0) || throw_write(self, error);
}

static gboolean begin(SpfWriter *writer, SpfRecord *record, gint64 rows, int dim, GError **error)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    g_free(self->name);
    self->name = spf_npy_file_name(record->key);
    self->size = SPF_NPY_HEADER_BYTES;
    self->needs_rows = rows < 0;
    /* Exclusive, because on some file systems keys that differ in case name one file. */
    self->fd = openat(self->staging_fd, self->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return self->fd >= 0 ? write_header(self, MAX(rows, 0), dim, error) : throw_write(self, error);
}

static gboolean append(SpfWriter *writer, const float *values, gint64 rows, int dim, GError **error)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    const gsize size = rows * dim * sizeof(float);
    if (!spf_write_at(self->fd, values, size, self->size))
        return throw_write(self, error);
    self->size += (gint64)size;
    return TRUE;
}

static gboolean seal(SpfWriter *writer, const SpfRecord *record, int dim, GError **error)
{
    return write_header(SPF_NPY_WRITER(writer), record->rows, dim, error);
}

static gboolean end(SpfWriter *writer, SpfRecord *record, int dim, GError **error)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    record->end = self->size;
    if (self->needs_rows && !seal(writer, record, dim, error))
        return FALSE;
    sync_file_range(self->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return close(g_steal_fd(&self->fd)) == 0 || throw_write(self, error);
}

static gboolean abort_matrix(SpfWriter *writer, const SpfRecord *record, GError **error)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    close(g_steal_fd(&self->fd));
    return unlinkat(self->staging_fd, self->name, 0) == 0 || throw_write(self, error);
}

/* One sync of the file system costs far less than one for each file. */
static gboolean flush(SpfWriter *writer, gboolean sync, GError **error)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    return !sync || syncfs(self->staging_fd) == 0 ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot sync '%s'", self->staging);
}

static char *address(SpfWriter *writer, const SpfRecord *record)
{
    g_autofree char *name = spf_npy_file_name(record->key);
    return g_build_filename(SPF_NPY_WRITER(writer)->folder, name, NULL);
}

static gboolean move_file(const SpfRecord *record, gpointer writer, GError **error)
{
    g_autofree char *name = spf_npy_file_name(record->key);
    g_autofree char *path = address(writer, record);
    return record->skipped ||
           renameat(SPF_NPY_WRITER(writer)->staging_fd, name, AT_FDCWD, path) == 0 ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot rename a file to '%s'", path);
}

static gboolean commit(SpfWriter *writer, SpfJournal *journal, GError **error)
{
    GstNpyWriter *self = SPF_NPY_WRITER(writer);
    if (g_file_test(self->folder, G_FILE_TEST_EXISTS))
        return spf_journal_replay(journal, move_file, self, error) && flush(writer, TRUE, error);
    return spf_rename(g_steal_pointer(&self->staging), self->folder, error);
}

static void finalize(GObject *object)
{
    g_free(SPF_NPY_WRITER(object)->folder);
    G_OBJECT_CLASS(spf_npy_writer_parent_class)->finalize(object);
}

static void spf_npy_writer_init(GstNpyWriter *self)
{
    self->fd = self->staging_fd = -1;
}

static void spf_npy_writer_class_init(GstNpyWriterClass *class)
{
    static const SpfOptionSet set = {sizeof(SpfWriterSettings), {options, spf_writer_options}};
    SpfWriterClass *writer_class = SPF_WRITER_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    writer_class->locate = locate;
    writer_class->open = open_staging;
    writer_class->close = close_staging;
    writer_class->holds = holds;
    writer_class->rewind = rewind_staging;
    writer_class->begin = begin;
    writer_class->append = append;
    writer_class->seal = seal;
    writer_class->end = end;
    writer_class->abort = abort_matrix;
    writer_class->flush = flush;
    writer_class->commit = commit;
    writer_class->address = address;
    spf_writer_class_describe(class, &set, "NumPy writer", "Stores each utterance as KEY.npy");
}
