#include "gst/system/command.h"

#include "gst/system/fork.h"
#include "gst/system/log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#define QUOTED_BYTES 1000

static gboolean copy_pipe(int from, int to, const SpfCancel *cancel, gint64 *size, GError **error)
{
    char block[1 << 16];
    *size = 0;
    for (gssize count; (count = spf_read_some(from, block, sizeof(block), cancel));
         *size += count) {
        if (count < 0)
            return spf_throw_errno(error, SPF_ERROR_READ, "cannot read from the pipe");
        if (!spf_write_temporary(to, block, count, *size, error))
            return FALSE;
    }
    return TRUE;
}

int spf_pipe_capture(int fd, const SpfCancel *cancel, gint64 *size, GError **error)
{
    g_auto(SpfFd) file = spf_open_temporary(error);
    return file >= 0 && copy_pipe(fd, file, cancel, size, error) ? g_steal_fd(&file) : -1;
}

/* Starts the shell in a process group of its own, so that all of a pipeline can be ended. Bash is
 * preferred for its pipefail: a failure early in a pipeline must not pass for short audio. */
static gboolean spawn(const char *command, int output, int errors, pid_t *child, GError **error)
{
    const char *bash[] = {"/bin/bash", "-o", "pipefail", "-c", "--", command, NULL};
    const char *sh[] = {"/bin/sh", "-c", "--", command, NULL};
    const char **arguments = access(bash[0], X_OK) == 0 ? bash : sh;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t defaults;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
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

/* Returns the wait status, or -1. The command may outlive its output, so this can be cancelled. */
static int reap(pid_t child, gboolean abandon, const SpfCancel *cancel)
{
    for (gulong pause = 20;; pause = MIN(2 * pause, 20000)) {
        int status;
        if (abandon || spf_is_cancelled(cancel))
            kill(-child, SIGKILL);
        const pid_t result = waitpid(child, &status, WNOHANG);
        if (result)
            return result == child ? status : -1;
        spf_fork_allow();
        g_usleep(pause);
        spf_fork_forbid();
    }
}

/* A stage dies of SIGPIPE when the next has all that it wants, as SoX's trim does. With pipefail,
 * that status also means that every later stage succeeded. */
static gboolean reader_stopped_early(const char *command, int status)
{
    const char *pipeline = strchr(command, '|');
    return status > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 128 + SIGPIPE && pipeline &&
           !strchr(pipeline, ';') && !strstr(pipeline, "&&");
}

static gboolean check_status(const char *command, int status, int errors, GError **error)
{
    if (status == 0 || reader_stopped_early(command, status))
        return TRUE;
    if (status < 0)
        return spf_throw_errno(error, SPF_ERROR_FAILED, "cannot get the status of '%s'", command);

    char tail[QUOTED_BYTES];
    const gint64 from = lseek(errors, 0, SEEK_END) - QUOTED_BYTES;
    const gssize count = spf_read_at(errors, tail, sizeof(tail), MAX(from, 0));
    g_autofree char *said = g_strstrip(g_utf8_make_valid(tail, MAX(count, 0)));
    return spf_throw(error, SPF_ERROR_READ, "the command '%s' %s %d%s%s", command,
                     WIFEXITED(status) ? "exited with status" : "was killed by signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), *said ? ": " : "",
                     said);
}

int spf_command_capture(const char *command, const SpfAccess *access, gint64 *size, GError **error)
{
    if (!access->allow_commands) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS,
                    "'%s |' is a command; set allow-commands=true if you trust this list", command);
        return -1;
    }
    spf_debug(SPF_LOG_SYSTEM, "running '%s'", command);
    g_auto(SpfFd) errors = spf_open_temporary(error);
    int ends[2];
    if (errors < 0)
        return -1;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        spf_set_errno_error(error, SPF_ERROR_FAILED, "cannot make a pipe");
        return -1;
    }

    g_auto(SpfFd) reading = ends[0];
    pid_t child;
    const gboolean started = spawn(command, ends[1], errors, &child, error);
    close(ends[1]);
    if (!started)
        return -1;
    g_auto(SpfFd) output = spf_pipe_capture(reading, access->cancel, size, error);
    const int status = reap(child, output < 0, access->cancel);
    return output >= 0 && check_status(command, status, errors, error) ? g_steal_fd(&output) : -1;
}

char *spf_command_flac_file(const char *command)
{
    static const char *const long_options[] = {"--stdout", "--decode", "--silent",
                                               "--totally-silent", NULL};
    g_auto(GStrv) words = NULL;
    if (strpbrk(command, "|&;<>$`*?[{(~#") || !g_shell_parse_argv(command, NULL, &words, NULL) ||
        !(g_str_equal(words[0], "flac") || g_str_has_suffix(words[0], "/flac")))
        return NULL;

    g_autoptr(GString) flags = g_string_new(NULL);
    const char *file = NULL;
    for (char **word = words + 1; *word; word++) {
        if (g_strv_contains(long_options, *word))
            g_string_append_c(flags, g_str_equal(*word, "--stdout") ? 'c' : (*word)[2]);
        else if (**word == '-' && (*word)[1] && !(*word)[1 + strspn(*word + 1, "cds")])
            g_string_append(flags, *word);
        else if (**word == '-' || file)
            return NULL;
        else
            file = *word;
    }
    return strchr(flags->str, 'c') && strchr(flags->str, 'd') ? g_strdup(file) : NULL;
}
