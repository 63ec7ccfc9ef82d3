/* File descriptors without short reads, short writes or EINTR. */
#pragma once

#include "gst/system/error.h"

#include <stdio.h>
#include <unistd.h>

/* A descriptor that g_auto() closes. */
typedef int SpfFd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(SpfFd, close, -1)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Set to 1, atomically and from any thread, to make a wait for input give up. */
typedef int SpfCancel;

/* These set errno on failure. Reading returns fewer bytes only at the end of the file. */
gssize spf_read_at(int fd, void *data, gsize size, gint64 offset);
gboolean spf_write_at(int fd, const void *data, gsize size, gint64 offset);
/* Reads what a pipe has, waiting for it unless cancelled, which gives ECANCELED. */
gssize spf_read_some(int fd, void *data, gsize size, const SpfCancel *cancel);

/* Opens a file for reading, without waiting for a FIFO's writer. "-" is standard input. The size
 * is -1 for anything but a regular file. Returns -1 on error. */
int spf_open_input(const char *path, gint64 *size, GError **error);
/* The same as a stream. */
FILE *spf_open_stream(const char *path, gint64 *size, const SpfCancel *cancel, GError **error);

/* A file without a name, in $TMPDIR. Returns -1 on error. */
int spf_open_temporary(GError **error);
gboolean spf_write_temporary(int fd, const void *data, gsize size, gint64 offset, GError **error);
/* Gives the space of a range back, where the file system can. */
void spf_discard_range(int fd, gint64 offset, gint64 size);
