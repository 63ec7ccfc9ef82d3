/* Files that only save time, in $SPEECHFEAT_CACHE or else in the user's cache folder. One appears
 * whole or not at all, so any number of processes may use them at once. A cache that is damaged,
 * or cannot be read or written, is no error: the work is just done again. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

/* `kind` names a subfolder, and `subject` is the path of what the bytes are about. */
GBytes *spf_cache_load(const char *kind, const char *subject);
void spf_cache_save(const char *kind, const char *subject, const void *data, gsize size);

/* Mixes in what changes when a file is written to or replaced. */
guint64 spf_mix_file_status(guint64 digest, const struct stat *status);
guint64 spf_mix_bytes(guint64 digest, const void *data, gsize size);
