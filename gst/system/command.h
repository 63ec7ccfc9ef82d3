/* The "command |" entries of an scp file. */
#pragma once

#include "gst/system/file.h"

/* What a reader of locations is allowed, and how it is stopped. */
typedef struct {
    gboolean allow_commands;
    const SpfCancel *cancel;
} SpfAccess;

/* Looks at the first megabytes of a pipe that has given that much, and may refuse the rest. */
typedef gboolean (*SpfPipeCheck)(int fd, gint64 size, GError **error);

/* Runs a command in the shell and returns a temporary file with its output, or -1. A command that
 * exits with any status but 0 is an error, which quotes the end of its standard error. `check` may
 * be NULL. */
int spf_command_capture(const char *command, const SpfAccess *access, SpfPipeCheck check,
                        gint64 *size, GError **error);

/* Copies a pipe into a temporary file, which it returns, or -1. */
int spf_pipe_capture(int fd, const SpfCancel *cancel, SpfPipeCheck check, gint64 *size,
                     GError **error);
