/* Preloaded into a run, this makes one call that changes a file go wrong.
 *
 *   FAULT_DIR   only calls on paths below this count
 *   FAULT_CALLS "all" to count also the calls that create, remove, lock or change a mode, and
 *               plain write(); otherwise only a writer's writes, syncs and renames count
 *   FAULT_LOG   file that gets a line for each such call, with "!" before the one that goes wrong
 *   FAULT_AT    number of the call that goes wrong, from 1
 *   FAULT       "kill" for SIGKILL; otherwise the call fails. A write is half done first.
 *               With "interrupt" or "terminate", SIGINT or SIGTERM is sent and the call is made.
 *
 * Syncs that are to succeed do nothing, which only a real power cut could tell. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static bool is_set_to(const char *variable, const char *value)
{
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

/* Counts a call on a descriptor, or on a name relative to one, and tells whether it must fail. */
static bool strikes(const char *call, int fd, const char *name)
{
    static atomic_int count;
    const char *folder = getenv("FAULT_DIR"), *log = getenv("FAULT_LOG"), *at = getenv("FAULT_AT");
    char link[32], base[PATH_MAX] = "", path[2 * PATH_MAX];
    snprintf(link, sizeof(link), fd == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", fd);
    if (!folder || (*name != '/' && readlink(link, base, sizeof(base) - 1) < 0))
        return false;
    snprintf(path, sizeof(path), "%s%s%s", base, *base && *name ? "/" : "", name);
    if (strncmp(path, folder, strlen(folder)) != 0)
        return false;

    const bool chosen = ++count == (at ? atoi(at) : 0);
    FILE *file = log ? fopen(log, "ae") : NULL;
    if (file) {
        fprintf(file, "%s%s %s\n", chosen ? "!" : "", call, path + strlen(folder));
        fclose(file);
    }
    if (chosen && (is_set_to("FAULT", "interrupt") || is_set_to("FAULT", "terminate"))) {
        kill(getpid(), is_set_to("FAULT", "interrupt") ? SIGINT : SIGTERM);
        /* The call is slow, so that the program's answer to the signal can overtake it. */
        usleep(2000);
        return false;
    }
    return chosen;
}

static bool strikes_if_all(const char *call, int fd, const char *name)
{
    return is_set_to("FAULT_CALLS", "all") && strikes(call, fd, name);
}

static int go_wrong(int cause)
{
    if (is_set_to("FAULT", "kill"))
        raise(SIGKILL);
    errno = cause;
    return -1;
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
    if (!strikes("write", fd, ""))
        return REAL(writev)(fd, parts, count);
    REAL(writev)(fd, &(struct iovec){parts->iov_base, parts->iov_len / 2}, 1);
    return go_wrong(ENOSPC);
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    if (!strikes("write", fd, ""))
        return REAL(pwrite64)(fd, data, size, offset);
    REAL(pwrite64)(fd, data, size / 2, offset);
    return go_wrong(ENOSPC);
}

int ftruncate64(int fd, off64_t size)
{
    return strikes("truncate", fd, "") ? go_wrong(EIO) : REAL(ftruncate64)(fd, size);
}

int fsync(int fd)
{
    return strikes("sync", fd, "") ? go_wrong(EIO) : 0;
}

int fdatasync(int fd)
{
    return strikes("sync", fd, "") ? go_wrong(EIO) : 0;
}

int syncfs(int fd)
{
    return strikes("sync", fd, "") ? go_wrong(EIO) : 0;
}

int renameat(int from_fd, const char *from, int to_fd, const char *to)
{
    return strikes("rename", to_fd, to) ? go_wrong(EIO) : REAL(renameat)(from_fd, from, to_fd, to);
}

int rename(const char *from, const char *to)
{
    return strikes("rename", AT_FDCWD, to) ? go_wrong(EIO) : REAL(rename)(from, to);
}

ssize_t write(int fd, const void *data, size_t size)
{
    if (!strikes_if_all("write", fd, ""))
        return REAL(write)(fd, data, size);
    REAL(write)(fd, data, size / 2);
    return go_wrong(ENOSPC);
}

static int open_in(int fd, const char *name, int flags, va_list arguments)
{
    const bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    if (creates && strikes_if_all("create", fd, name))
        return go_wrong(ENOSPC);
    return REAL(openat64)(fd, name, flags, mode);
}

int open64(const char *name, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const int opened = open_in(AT_FDCWD, name, flags, arguments);
    va_end(arguments);
    return opened;
}

int openat64(int fd, const char *name, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const int opened = open_in(fd, name, flags, arguments);
    va_end(arguments);
    return opened;
}

int unlink(const char *name)
{
    return strikes_if_all("unlink", AT_FDCWD, name) ? go_wrong(EIO) : REAL(unlink)(name);
}

int unlinkat(int fd, const char *name, int flags)
{
    return strikes_if_all("unlink", fd, name) ? go_wrong(EIO) : REAL(unlinkat)(fd, name, flags);
}

int mkdir(const char *name, mode_t mode)
{
    return strikes_if_all("mkdir", AT_FDCWD, name) ? go_wrong(ENOSPC) : REAL(mkdir)(name, mode);
}

int rmdir(const char *name)
{
    return strikes_if_all("rmdir", AT_FDCWD, name) ? go_wrong(EIO) : REAL(rmdir)(name);
}

int chmod(const char *name, mode_t mode)
{
    return strikes_if_all("chmod", AT_FDCWD, name) ? go_wrong(EIO) : REAL(chmod)(name, mode);
}

int fchmod(int fd, mode_t mode)
{
    return strikes_if_all("chmod", fd, "") ? go_wrong(EIO) : REAL(fchmod)(fd, mode);
}

int fchmodat(int fd, const char *name, mode_t mode, int flags)
{
    return strikes_if_all("chmod", fd, name) ? go_wrong(EIO)
                                             : REAL(fchmodat)(fd, name, mode, flags);
}

int flock(int fd, int operation)
{
    return strikes_if_all("lock", fd, "") ? go_wrong(ENOLCK) : REAL(flock)(fd, operation);
}
