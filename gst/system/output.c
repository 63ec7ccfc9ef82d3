#include "gst/system/output.h"

#include "gst/system/file.h"
#include "gst/system/log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define BUFFER_BYTES (64 << 10)
#define WRITEBACK_BYTES (8 << 20)
#define MAX_LINKS 40

static gboolean throw_write(const SpfOutput *self, GError **error)
{
    return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write '%s'",
                           self->partial ? self->partial : self->path);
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
        /* Some cluster file systems have no locks at all, which must not stop a job. */
        if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            g_set_error(error, SPF_ERROR, SPF_ERROR_WRITE,
                        "'%s' is being written by another job, or is named twice in this one",
                        path);
            return -1;
        }
        /* Its last holder may have renamed or removed it between the two calls. */
        if (fstat(fd, &held) != 0 || (stat(path, &named) == 0 && held.st_ino == named.st_ino))
            return g_steal_fd(&fd);
    }
}

gboolean spf_is_standard_output(const char *location)
{
    return g_str_equal(location, "-") || g_str_equal(location, "/dev/stdout");
}

/* Links are followed even to a file that does not exist yet: Kaldi's recipes spread archives over
 * disks that way. */
char *spf_output_resolve(const char *location)
{
    g_autofree char *path = g_strdup(location);
    struct stat status;
    if (spf_is_standard_output(location) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return NULL;
    for (int i = 0; i < MAX_LINKS; i++) {
        if (g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/"))
            return NULL;
        g_autofree char *target = g_file_read_link(path, NULL);
        if (!target)
            return g_steal_pointer(&path);
        g_autofree char *folder = g_path_get_dirname(path);
        g_free(path);
        path =
            g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return NULL;
}

static int open_in_place(SpfOutput *self, GError **error)
{
    const gboolean standard = spf_is_standard_output(self->path);
    struct stat status;
    const int fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(self->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        throw_write(self, error);
    else
        self->seekable =
            fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
    return fd;
}

SpfOutput *spf_output_open(const char *location, GError **error)
{
    SpfOutput *self = g_new0(SpfOutput, 1);
    self->buffer = g_string_new(NULL);
    if ((self->path = spf_output_resolve(location))) {
        self->partial = g_strconcat(self->path, SPF_PARTIAL_SUFFIX, NULL);
        self->seekable = TRUE;
        self->fd = spf_open_locked(self->partial, error);
        self->size = self->fd >= 0 ? lseek(self->fd, 0, SEEK_END) : 0;
    } else {
        self->path = g_strdup(location);
        self->fd = open_in_place(self, error);
    }
    if (self->fd >= 0) {
        spf_info(SPF_LOG_SYSTEM, "writing '%s' %s", self->path,
                 self->partial ? "under a temporary name" : "in place");
        return self;
    }
    spf_output_close(self, TRUE);
    return NULL;
}

void spf_output_close(SpfOutput *self, gboolean keep_partial)
{
    if (self->partial && !self->committed && !keep_partial)
        unlink(self->partial);
    if (self->fd >= 0)
        close(self->fd);
    g_string_free(self->buffer, TRUE);
    g_free(self->path);
    g_free(self->partial);
    g_free(self);
}

static gboolean write_all(int fd, struct iovec parts[2])
{
    while (parts[0].iov_len + parts[1].iov_len) {
        gssize count = writev(fd, parts, 2);
        if (count < 0 && errno != EINTR)
            return FALSE;
        for (int i = 0; i < 2 && count > 0; i++) {
            const gsize done = MIN((gsize)count, parts[i].iov_len);
            parts[i] = (struct iovec){(char *)parts[i].iov_base + done, parts[i].iov_len - done};
            count -= (gssize)done;
        }
    }
    return TRUE;
}

/* A reader that has gone must give an error, not a signal that ends the application. */
static gboolean write_to_pipe(int fd, struct iovec parts[2])
{
    sigset_t broken, before;
    sigemptyset(&broken);
    sigaddset(&broken, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken, &before);
    const gboolean ok = write_all(fd, parts);
    const int cause = errno;
    if (!ok && cause == EPIPE)
        sigtimedwait(&broken, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return ok;
}

/* Writes the buffer, and then `data`, which is counted in the size already. */
static gboolean write_through(SpfOutput *self, const void *data, gsize size, GError **error)
{
    struct iovec parts[] = {{self->buffer->str, self->buffer->len}, {(void *)data, size}};
    if (!self->buffer->len && !size)
        return TRUE;
    if (!(self->seekable ? write_all : write_to_pipe)(self->fd, parts))
        return throw_write(self, error);
    g_string_truncate(self->buffer, 0);

    /* The disk then works while we compute, and the final sync has little left to wait for. */
    const gint64 end = self->size / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (self->partial && end > self->written_back) {
        sync_file_range(self->fd, self->written_back, end - self->written_back,
                        SYNC_FILE_RANGE_WRITE);
        self->written_back = end;
    }
    return TRUE;
}

gboolean spf_output_write(SpfOutput *self, const void *data, gsize size, GError **error)
{
    self->size += (gint64)size;
    if (self->buffer->len + size > BUFFER_BYTES)
        return write_through(self, data, size, error);
    g_string_append_len(self->buffer, data, (gssize)size);
    return TRUE;
}

gboolean spf_output_printf(SpfOutput *self, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return spf_output_write(self, text, strlen(text), error);
}

gboolean spf_output_flush(SpfOutput *self, GError **error)
{
    return write_through(self, "", 0, error);
}

gboolean spf_output_sync(SpfOutput *self, GError **error)
{
    return spf_output_flush(self, error) &&
           (!self->partial || fdatasync(self->fd) == 0 || throw_write(self, error));
}

gboolean spf_output_patch(SpfOutput *self, gint64 offset, const void *data, gsize size,
                          GError **error)
{
    return spf_output_flush(self, error) &&
           (spf_write_at(self->fd, data, size, offset) || throw_write(self, error));
}

gboolean spf_output_truncate(SpfOutput *self, gint64 size, GError **error)
{
    if (!spf_output_flush(self, error))
        return FALSE;
    if (self->partial && (ftruncate(self->fd, size) != 0 || lseek(self->fd, size, SEEK_SET) < 0))
        return throw_write(self, error);
    self->size = size;
    self->written_back = MIN(self->written_back, size);
    return TRUE;
}

gboolean spf_output_remove_old(SpfOutput *self, GError **error)
{
    return !self->partial || unlink(self->path) == 0 || errno == ENOENT ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot remove the old '%s'", self->path);
}

gboolean spf_rename(const char *from, const char *to, GError **error)
{
    if (rename(from, to) != 0)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot rename '%s' to '%s'", from, to);
    spf_info(SPF_LOG_SYSTEM, "renamed '%s' to '%s'", from, to);
    g_autofree char *folder = g_path_get_dirname(to);
    g_auto(SpfFd) fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || fsync(fd) == 0 || errno == EINVAL ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot sync the folder '%s'", folder);
}

gboolean spf_output_commit(SpfOutput *self, GError **error)
{
    const gboolean ok = !self->partial || spf_rename(self->partial, self->path, error);
    /* Once the partial name is free, it may be another job's. */
    self->committed = ok || !g_file_test(self->partial, G_FILE_TEST_EXISTS);
    return ok;
}
