#include "gst/system/file.h"

#include "gst/system/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* This only matters for an SpfCancel without a descriptor. */
#define CANCEL_POLL_MS 1000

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
    while (!spf_is_cancelled(cancel)) {
        struct pollfd waits[] = {{.fd = fd, .events = POLLIN},
                                 {.fd = cancel ? cancel->fd : -1, .events = POLLIN}};
        spf_fork_allow();
        poll(waits, G_N_ELEMENTS(waits), CANCEL_POLL_MS);
        spf_fork_forbid();
        if (!waits[0].revents)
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
    /* Another process, such as a file server, holds a lease, and has been asked to give it up. */
    if (fd < 0 && errno == EWOULDBLOCK)
        fd = open(path, O_RDONLY | O_CLOEXEC);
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
    gint64 position;
} Cookie;

static ssize_t read_pipe(void *data, char *bytes, size_t size)
{
    const Cookie *cookie = data;
    return spf_read_some(cookie->fd, bytes, size, cookie->cancel);
}

static ssize_t read_privately(void *data, char *bytes, size_t size)
{
    Cookie *cookie = data;
    const gssize count = spf_read_at(cookie->fd, bytes, size, cookie->position);
    cookie->position += MAX(count, 0);
    return count;
}

static int seek_privately(void *data, off64_t *offset, int whence)
{
    Cookie *cookie = data;
    if (whence == SEEK_END)
        return -1;
    if (whence == SEEK_CUR)
        *offset += cookie->position;
    cookie->position = *offset;
    return 0;
}

static int close_cookie(void *data)
{
    g_autofree Cookie *cookie = data;
    return close(cookie->fd);
}

static FILE *open_cookie(Cookie cookie, cookie_io_functions_t functions)
{
    g_autofree Cookie *copy = g_memdup2(&cookie, sizeof(cookie));
    functions.close = close_cookie;
    FILE *stream = fopencookie(copy, "r", functions);
    if (stream)
        copy = NULL;
    return stream;
}

static FILE *check_stream(FILE *stream, int fd, GError **error)
{
    if (!stream) {
        spf_set_errno_error(error, SPF_ERROR_FAILED, "cannot open a stream");
        close(fd);
    }
    return stream;
}

FILE *spf_stream_of(int fd, gint64 size, const SpfCancel *cancel, GError **error)
{
    if (size >= 0)
        return check_stream(fdopen(fd, "r"), fd, error);
    const cookie_io_functions_t functions = {.read = read_pipe};
    return check_stream(open_cookie((Cookie){.fd = fd, .cancel = cancel}, functions), fd, error);
}

FILE *spf_private_stream_of(int fd, GError **error)
{
    const cookie_io_functions_t functions = {.read = read_privately, .seek = seek_privately};
    return check_stream(open_cookie((Cookie){.fd = fd}, functions), fd, error);
}

static gboolean is_memory(const char *folder)
{
    struct statfs status;
    return statfs(folder, &status) == 0 &&
           (status.f_type == TMPFS_MAGIC || (guint32)status.f_type == RAMFS_MAGIC);
}

const char *spf_prefer_disk(const char *usual, const char *other)
{
    if (is_memory(usual) && !is_memory(other) && access(other, W_OK | X_OK) == 0)
        return other;
    return usual;
}

/* What is put there is meant to leave memory. Keeps errno, for the sake of error messages. */
static const char *temporary_folder(void)
{
    const int cause = errno;
    const char *chosen = g_getenv("TMPDIR");
    const char *folder = chosen && *chosen ? chosen : spf_prefer_disk("/tmp", "/var/tmp");
    errno = cause;
    return folder;
}

int spf_open_temporary(GError **error)
{
    g_autofree char *path = g_build_filename(temporary_folder(), "speechfeat-XXXXXX", NULL);
    const int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        spf_set_errno_error(error, SPF_ERROR_WRITE, "cannot create a temporary file in %s (TMPDIR)",
                            temporary_folder());
    else
        unlink(path);
    return fd;
}

gboolean spf_write_temporary(int fd, const void *data, gsize size, gint64 offset, GError **error)
{
    return spf_write_at(fd, data, size, offset) ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write a temporary file in %s (TMPDIR)",
                           temporary_folder());
}
