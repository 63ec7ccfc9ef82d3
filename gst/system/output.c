#include "gst/system/output.h"

#include "gst/system/file.h"
#include "gst/system/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define BUFFER_BYTES (64 << 10)
#define WRITEBACK_BYTES (8 << 20)
#define MAX_LINKS 40
#define PATIENCE_MS 100

static gboolean throw_write(const SpfOutput *self, GError **error)
{
    return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write '%s'",
                           self->partial ? self->partial : self->path);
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

/* If the process was started without one, the descriptor may be anything by now. What GLib and
 * GStreamer open is closed on exec, as an inherited descriptor cannot be. */
static gboolean has_standard_output(void)
{
    const int flags = fcntl(STDOUT_FILENO, F_GETFD);
    return flags >= 0 && !(flags & FD_CLOEXEC) &&
           (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* A FIFO without a reader is opened later, when that wait can be given up. */
static gboolean open_in_place(SpfOutput *self, GError **error)
{
    struct stat status;
    if (!spf_is_standard_output(self->path))
        self->fd = open(self->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);
    else if (has_standard_output())
        self->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else
        return spf_throw(error, SPF_ERROR_WRITE, "standard output is closed");

    if (self->fd < 0 && errno == ENXIO && stat(self->path, &status) == 0 &&
        S_ISFIFO(status.st_mode))
        return TRUE;
    if (self->fd < 0)
        return throw_write(self, error);
    self->seekable = fstat(self->fd, &status) == 0 && S_ISCHR(status.st_mode) &&
                     lseek(self->fd, 0, SEEK_CUR) == 0;
    return TRUE;
}

static gboolean open_partial(SpfOutput *self, GError **error)
{
    self->partial = g_strconcat(self->path, SPF_PARTIAL_SUFFIX, NULL);
    self->seekable = TRUE;
    if (!spf_make_folder_for(self->path, error) || !spf_commit_recover(self->path, NULL, error))
        return FALSE;
    self->fd = spf_open_locked(self->partial, error);
    if (self->fd < 0)
        return FALSE;
    self->size = lseek(self->fd, 0, SEEK_END);
    self->is_foreign = self->size > 0;

    /* What replaces a private file is private from the start. The commit sets the exact mode. */
    struct stat old;
    return stat(self->path, &old) != 0 ||
           spf_set_mode(self->partial, (int)(old.st_mode & 0777) | S_IRUSR | S_IWUSR, error);
}

static SpfOutput *open_output(const char *path, gboolean in_place, SpfPatience patience,
                              GError **error)
{
    SpfOutput *self = g_new(SpfOutput, 1);
    *self = (SpfOutput){
        .path = g_strdup(path), .fd = -1, .patience = patience, .buffer = g_string_new(NULL)};
    spf_info(SPF_LOG_SYSTEM, "writing '%s' %s", self->path,
             in_place ? "in place" : "under a temporary name");
    if (in_place ? open_in_place(self, error) : open_partial(self, error))
        return self;
    spf_output_close(self, self->fd < 0);
    return NULL;
}

SpfOutput *spf_output_open(const char *location, SpfPatience patience, GError **error)
{
    g_autofree char *path = spf_output_resolve(location);
    return open_output(path ? path : location, !path, patience, error);
}

SpfOutput *spf_output_open_name(const char *path, GError **error)
{
    return open_output(path, FALSE, (SpfPatience){0}, error);
}

void spf_output_close(SpfOutput *self, gboolean keep_partial)
{
    if (self->partial && !self->is_foreign && !keep_partial)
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
static gssize write_without_signal(int fd, const void *data, gsize size)
{
    sigset_t broken, before;
    sigemptyset(&broken);
    sigaddset(&broken, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken, &before);
    const gssize count = write(fd, data, size);
    const int cause = errno;
    if (count < (gssize)size)
        sigtimedwait(&broken, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return count;
}

/* How much can be written without blocking, or 0 if a short wait has brought no room. Standard
 * output is shared with other processes, so it cannot be made non-blocking. */
static gsize wait_for_room(int fd)
{
    int queued;
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, PATIENCE_MS) <= 0)
        return 0;
    const int capacity = fcntl(fd, F_GETPIPE_SZ);
    if (capacity > 0)
        return ioctl(fd, FIONREAD, &queued) == 0 && queued == 0 ? (gsize)capacity : PIPE_BUF;
    return lseek(fd, 0, SEEK_CUR) >= 0 ? G_MAXSIZE : PIPE_BUF;
}

static gboolean write_to_pipe(SpfOutput *self, const char *data, gsize size, GError **error)
{
    const SpfPatience *patience = &self->patience;
    while (size) {
        if (self->fd < 0 && !open_in_place(self, error))
            return FALSE;
        const gsize room = wait_for_room(self->fd);
        if (!room && patience->keep_waiting && !patience->keep_waiting(patience->owner))
            return spf_throw(error, SPF_ERROR_STOPPED, "stopped while nothing read from '%s'",
                             self->path);
        const gssize count = room ? write_without_signal(self->fd, data, MIN(size, room)) : 0;
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return throw_write(self, error);
        data += MAX(count, 0);
        size -= MAX(count, 0);
    }
    return TRUE;
}

/* Writes the buffer, and then `data`, which is counted in the size already. */
static gboolean write_through(SpfOutput *self, const void *data, gsize size, GError **error)
{
    struct iovec parts[] = {{self->buffer->str, self->buffer->len}, {(void *)data, size}};
    if (!self->buffer->len && !size)
        return TRUE;
    if (self->seekable && !write_all(self->fd, parts))
        return throw_write(self, error);
    if (!self->seekable && !(write_to_pipe(self, self->buffer->str, self->buffer->len, error) &&
                             write_to_pipe(self, data, size, error)))
        return FALSE;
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
    self->is_foreign = FALSE;
    self->size = size;
    self->written_back = MIN(self->written_back, size);
    return TRUE;
}

static void close_staged(gpointer output, SpfCommitState state)
{
    spf_output_close(output, state != SPF_COMMIT_OPEN);
}

gboolean spf_output_stage(SpfOutput *self, SpfOutputRole role, SpfCommit *commit, GError **error)
{
    spf_commit_adopt(commit, self, close_staged);
    if (self->partial)
        spf_commit_add(commit, role, self->path);
    return spf_output_sync(self, error);
}

gboolean spf_output_stage_bytes(SpfOutput *self, const void *data, gsize size, SpfOutputRole role,
                                SpfCommit *commit, GError **error)
{
    if (spf_output_truncate(self, 0, error) && spf_output_write(self, data, size, error))
        return spf_output_stage(self, role, commit, error);
    spf_output_close(self, FALSE);
    return FALSE;
}

gboolean spf_stage_removal(const char *path, SpfCommit *commit, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
        return TRUE;
    SpfOutput *output = spf_output_open_name(path, error);
    return output && spf_output_stage(output, SPF_ROLE_GONE, commit, error);
}
