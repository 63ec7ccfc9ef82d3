#include "gst/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#define CANCEL_POLL_MS 50

gssize spf_read_at(int fd, void *data, gsize size, gint64 offset)
{
    gsize done = 0;
    while (done < size) {
        const gssize count = pread(fd, (char *)data + done, size - done, offset + done);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += MAX(count, 0);
    }
    return done;
}

gboolean spf_write_at(int fd, const void *data, gsize size, gint64 offset)
{
    for (gsize done = 0; done < size;) {
        const gssize count = pwrite(fd, (const char *)data + done, size - done, offset + done);
        if (count < 0 && errno != EINTR)
            return FALSE;
        done += MAX(count, 0);
    }
    return TRUE;
}

gssize spf_read_some(int fd, void *data, gsize size, const SpfCancel *cancel)
{
    while (!cancel || !g_atomic_int_get(cancel)) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, CANCEL_POLL_MS) <= 0)
            continue;
        const gssize count = read(fd, data, size);
        if (count >= 0 || (errno != EINTR && errno != EAGAIN))
            return count;
    }
    errno = ECANCELED;
    return -1;
}

int spf_open_input(const char *path, gint64 *size, GError **error)
{
    const gboolean standard = g_str_equal(path, "-");
    g_auto(SpfFd) fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0) {
        *size = S_ISREG(status.st_mode) && !standard ? status.st_size : -1;
        if (!S_ISDIR(status.st_mode))
            return g_steal_fd(&fd);
        errno = EISDIR;
    }
    spf_set_errno_error(error, SPF_ERROR_READ, "cannot open '%s'", path);
    return -1;
}

typedef struct {
    int fd;
    const SpfCancel *cancel;
} Pipe;

static ssize_t read_pipe(void *cookie, char *data, size_t size)
{
    const Pipe *pipe = cookie;
    return spf_read_some(pipe->fd, data, size, pipe->cancel);
}

static int close_pipe(void *cookie)
{
    g_autofree Pipe *pipe = cookie;
    return close(pipe->fd);
}

FILE *spf_open_stream(const char *path, gint64 *size, const SpfCancel *cancel, GError **error)
{
    const int fd = spf_open_input(path, size, error);
    if (fd < 0)
        return NULL;
    FILE *stream =
        *size >= 0 ? fdopen(fd, "r")
                   : fopencookie(g_memdup2(&(Pipe){fd, cancel}, sizeof(Pipe)), "r",
                                 (cookie_io_functions_t){.read = read_pipe, .close = close_pipe});
    if (!stream) {
        spf_set_errno_error(error, SPF_ERROR_READ, "cannot open '%s'", path);
        close(fd);
    }
    return stream;
}

int spf_open_temporary(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "speechfeat-XXXXXX", NULL);
    const int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        spf_set_errno_error(error, SPF_ERROR_WRITE, "cannot create a temporary file in %s (TMPDIR)",
                            g_get_tmp_dir());
    else
        unlink(path);
    return fd;
}

gboolean spf_write_temporary(int fd, const void *data, gsize size, gint64 offset, GError **error)
{
    return spf_write_at(fd, data, size, offset) ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write a temporary file in %s (TMPDIR)",
                           g_get_tmp_dir());
}

void spf_discard_range(int fd, gint64 offset, gint64 size)
{
    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}
