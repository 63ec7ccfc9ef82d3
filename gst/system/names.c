#include "gst/system/names.h"

#include "gst/system/file.h"
#include "gst/system/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

#define COPY_BYTES (1 << 20)

static gboolean lock(int fd, const char *path, GError **error)
{
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return TRUE;
    if (errno == EWOULDBLOCK)
        return spf_throw(error, SPF_ERROR_WRITE,
                         "'%s' is being written by another job, or is named twice in this one",
                         path);
    if (errno != ENOSYS && errno != EOPNOTSUPP && errno != ENOLCK)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot lock '%s'", path);
    /* Some cluster file systems have no locks at all, which must not stop a job. */
    spf_info(SPF_LOG_SYSTEM, "'%s' lies where there are no locks", path);
    return TRUE;
}

int spf_open_locked(const char *path, GError **error)
{
    for (;;) {
        g_auto(SpfFd) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        struct stat held, named;
        if (fd < 0) {
            spf_set_errno_error(error, SPF_ERROR_WRITE, "cannot create '%s'", path);
            return -1;
        }
        if (!lock(fd, path, error))
            return -1;
        /* Its last holder may have renamed or removed it between the two calls. */
        if (fstat(fd, &held) != 0 || (stat(path, &named) == 0 && held.st_ino == named.st_ino))
            return g_steal_fd(&fd);
    }
}

gboolean spf_make_folder_for(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return TRUE;
    spf_info(SPF_LOG_SYSTEM, "making the folder '%s'", folder);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot make the folder for '%s'", path);
    return TRUE;
}

gboolean spf_rename(const char *from, const char *to, GError **error)
{
    if (rename(from, to) != 0)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot rename a file to '%s'", to);
    spf_debug(SPF_LOG_SYSTEM, "renamed '%s' to '%s'", from, to);
    return TRUE;
}

gboolean spf_set_mode(const char *path, int mode, GError **error)
{
    /* Some file systems have no modes. */
    if (mode >= 0 && chmod(path, mode) != 0 && errno != EPERM && errno != EOPNOTSUPP)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot set the mode of '%s'", path);
    return TRUE;
}

gboolean spf_sync_folder(const char *folder, GError **error)
{
    /* One may write to a folder that one cannot read, and some file systems sync no folders. */
    g_auto(SpfFd) fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && fsync(fd) != 0 && errno != EINVAL)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot sync the folder '%s'", folder);
    return TRUE;
}

gboolean spf_is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    g_autofree char *whole_a = g_canonicalize_filename(a, NULL);
    g_autofree char *whole_b = g_canonicalize_filename(b, NULL);
    return g_str_equal(whole_a, whole_b);
}

gboolean spf_overwrites(const char *output, const char *path, gboolean by_name)
{
    static const char *const suffixes[] = {"", SPF_PARTIAL_SUFFIX, SPF_JOURNAL_SUFFIX,
                                           SPF_COMMIT_SUFFIX};
    for (guint i = by_name ? 0 : 1; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *name = g_strconcat(output, suffixes[i], NULL);
        if (spf_is_same_file(name, path))
            return TRUE;
    }
    return FALSE;
}

int spf_mode_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return (int)(status.st_mode & 0777);
}

char *spf_absolute_path(const char *path)
{
    if (g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *real = realpath(folder, NULL);
    return real ? g_build_filename(real, name, NULL) : g_canonicalize_filename(path, NULL);
}

char *spf_path_beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    if (!slash || g_path_is_absolute(name))
        return g_strdup(name);
    GString *beside = g_string_new_len(path, slash + 1 - path);
    return g_string_free(g_string_append(beside, name), FALSE);
}

static gboolean copy_bytes(const char *from, int to)
{
    g_auto(SpfFd) fd = open(from, O_RDONLY | O_CLOEXEC);
    g_autofree char *block = g_malloc(COPY_BYTES);
    for (gint64 offset = 0; fd >= 0; offset += COPY_BYTES) {
        const gssize count = spf_read_at(fd, block, COPY_BYTES, offset);
        if (count < 0 || !spf_write_at(to, block, count, offset))
            break;
        if (count < COPY_BYTES)
            return TRUE;
    }
    return FALSE;
}

gboolean spf_link_or_copy(const char *from, const char *to, GError **error)
{
    if (unlink(to) != 0 && errno != ENOENT)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot remove '%s'", to);
    if (from && link(from, to) == 0)
        return TRUE;
    g_auto(SpfFd) fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || (from && !copy_bytes(from, fd)) || fdatasync(fd) != 0)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write '%s'", to);
    return TRUE;
}
