#include "gst/system/command.h"

#include "gst/system/log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define QUOTED_BYTES 1000
#define CHECKED_BYTES (4 << 20)

/* Runs its arguments, and talks to us on descriptor 3. It sends their exit status, which waitpid()
 * cannot give in a host that ignores SIGCHLD. Unless we then answer, it ends its process group: so
 * a command never outlives us, however we die. */
#define SUPERVISOR                                                                                 \
    "{ \"$@\" 3>&-; echo $? >&3; } & exec >&-; read -r answer <&3 || kill -KILL 0; wait"
#define SUPERVISOR_FD 3

int spf_pipe_capture(int fd, const SpfCancel *cancel, SpfPipeCheck check, gint64 *size,
                     GError **error)
{
    g_auto(SpfFd) file = spf_open_temporary(error);
    char block[1 << 16];
    *size = 0;
    for (gssize count; file >= 0 && (count = spf_read_some(fd, block, sizeof(block), cancel));) {
        if (count < 0) {
            spf_set_errno_error(error, SPF_ERROR_READ, "cannot read from the pipe");
            return -1;
        }
        if (!spf_write_temporary(file, block, count, *size, error))
            return -1;
        *size += count;
        const gboolean has_just_enough = *size >= CHECKED_BYTES && *size - count < CHECKED_BYTES;
        if (check && has_just_enough && !check(file, *size, error))
            return -1;
    }
    return g_steal_fd(&file);
}

/* Starts the shell in a process group of its own, so that all of a pipeline can be ended. Bash is
 * preferred for its pipefail: a failure early in a pipeline must not pass for short audio. */
static gboolean spawn(const char *command, int output, int errors, int line, pid_t *child,
                      GError **error)
{
    const char *bash[] = {"/bin/sh",  "-c", SUPERVISOR, "sh",    "/bin/bash", "-o",
                          "pipefail", "-c", "--",       command, NULL};
    const char *sh[] = {"/bin/sh", "-c", SUPERVISOR, "sh", "/bin/sh", "-c", "--", command, NULL};
    const char **arguments = access("/bin/bash", X_OK) == 0 ? bash : sh;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t defaults;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, line, SUPERVISOR_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    sigaddset(&defaults, SIGCHLD);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    const int cause =
        posix_spawn(child, arguments[0], &actions, &attributes, (char **)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = cause;
    return !cause || spf_throw_errno(error, SPF_ERROR_FAILED, "cannot start %s", arguments[0]);
}

/* Returns the command's exit status, or -1 if it is abandoned or its supervisor is killed. The
 * command may outlive its output, so this can be cancelled. */
static int reap(pid_t child, int line, gboolean abandon, const SpfCancel *cancel)
{
    char status[16] = "";
    const gssize count = abandon ? -1 : spf_read_some(line, status, sizeof(status) - 1, cancel);
    if (count > 0)
        send(line, "\n", 1, MSG_NOSIGNAL);
    else if (count < 0)
        kill(-child, SIGKILL);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return count > 0 ? (int)g_ascii_strtoll(status, NULL, 10) : -1;
}

/* A stage dies of SIGPIPE when the next has all that it wants, as SoX's trim does. With pipefail,
 * that status also means that every later stage succeeded. */
static gboolean reader_stopped_early(const char *command, int status)
{
    const char *pipeline = strchr(command, '|');
    return status == 128 + SIGPIPE && pipeline && !strchr(pipeline, ';') && !strstr(pipeline, "&&");
}

static gboolean check_status(const char *command, int status, int errors, GError **error)
{
    if (status == 0 || reader_stopped_early(command, status))
        return TRUE;
    if (status < 0)
        return spf_throw(error, SPF_ERROR_READ, "the command '%s' was killed", command);

    char tail[QUOTED_BYTES], or_signal[48] = "";
    const gint64 from = lseek(errors, 0, SEEK_END) - QUOTED_BYTES;
    const gssize count = spf_read_at(errors, tail, sizeof(tail), MAX(from, 0));
    g_autofree char *said = g_strstrip(g_utf8_make_valid(tail, MAX(count, 0)));
    if (status > 128 && status < 128 + NSIG)
        g_snprintf(or_signal, sizeof(or_signal), ", as if killed by signal %d", status - 128);
    return spf_throw(error, SPF_ERROR_READ, "the command '%s' exited with status %d%s%s%s", command,
                     status, or_signal, *said ? ": " : "", said);
}

int spf_command_capture(const char *command, const SpfAccess *access, SpfPipeCheck check,
                        gint64 *size, GError **error)
{
    if (!access->allow_commands) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS,
                    "'%s |' is a command; set allow-commands=true if you trust this list", command);
        return -1;
    }
    spf_debug(SPF_LOG_SYSTEM, "running '%s'", command);
    g_auto(SpfFd) errors = spf_open_temporary(error);
    if (errors < 0)
        return -1;
    int pipe_ends[2] = {-1, -1}, line_ends[2] = {-1, -1};
    pid_t child = 0;
    gboolean ok = pipe2(pipe_ends, O_CLOEXEC) == 0 &&
                  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line_ends) == 0;
    g_auto(SpfFd) reading = pipe_ends[0];
    g_auto(SpfFd) line = line_ends[0];
    {
        g_auto(SpfFd) writing = pipe_ends[1];
        g_auto(SpfFd) far_end = line_ends[1];
        ok = ok ? spawn(command, writing, errors, far_end, &child, error)
                : spf_throw_errno(error, SPF_ERROR_FAILED, "cannot make a pipe");
    }
    if (!ok)
        return -1;

    g_auto(SpfFd) output = spf_pipe_capture(reading, access->cancel, check, size, error);
    const int status = reap(child, line, output < 0, access->cancel);
    if (output < 0)
        g_prefix_error(error, "'%s |': ", command);
    return output >= 0 && check_status(command, status, errors, error) ? g_steal_fd(&output) : -1;
}
