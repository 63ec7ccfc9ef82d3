/* File descriptors without short reads, short writes or EINTR. */
#pragma once

#include "gst/system/cancel.h"
#include "gst/system/error.h"

#include <stdio.h>
#include <unistd.h>

/* A descriptor that g_auto() closes. */
typedef int SpfFd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(SpfFd, close, -1)

/* These set errno on failure. Reading returns fewer bytes only at the end of the file. */
gssize spf_read_at(int fd, void *data, gsize size, gint64 offset);
gboolean spf_write_at(int fd, const void *data, gsize size, gint64 offset);
/* Reads what a pipe has, waiting for it unless cancelled, which gives ECANCELED. */
gssize spf_read_some(int fd, void *data, gsize size, const SpfCancel *cancel);

/* Opens a file for reading, without waiting for a FIFO's writer. "-" is standard input. The size
 * is -1 for anything but a regular file. Returns -1 on error. */
int spf_open_input(const char *path, gint64 *size, GError **error);
/* Takes over a descriptor with that size, and returns a stream that reads it, or NULL. */
FILE *spf_stream_of(int fd, gint64 size, const SpfCancel *cancel, GError **error);
/* The same for a regular file. The stream keeps its own position, where one from spf_stream_of()
 * shares it with forked children. That costs a copy of the data. */
FILE *spf_private_stream_of(int fd, GError **error);

/* `usual`, unless its files are held in memory and `other` is a folder on a disk that can be
 * written. */
const char *spf_prefer_disk(const char *usual, const char *other);
/* A file without a name, in $TMPDIR. If that is not set it is in /tmp, or in /var/tmp where /tmp is
 * memory. Returns -1 on error. */
int spf_open_temporary(GError **error);
gboolean spf_write_temporary(int fd, const void *data, gsize size, gint64 offset, GError **error);
