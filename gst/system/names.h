/* Locking, renaming and syncing the names in a folder. */
#pragma once

#include "gst/system/error.h"

/* What lies beside an output while it is written. */
#define SPF_PARTIAL_SUFFIX ".partial"
#define SPF_JOURNAL_SUFFIX ".journal"
#define SPF_COMMIT_SUFFIX ".commit" SPF_JOURNAL_SUFFIX

/* Opens or creates a file and locks it. Fails if another job holds it. Returns -1 on error. */
int spf_open_locked(const char *path, GError **error);
/* Makes the folder that a file is to lie in, with its parents. */
gboolean spf_make_folder_for(const char *path, GError **error);
gboolean spf_rename(const char *from, const char *to, GError **error);
/* A mode of -1 leaves it as it is. */
gboolean spf_set_mode(const char *path, int mode, GError **error);
/* Makes the names in it durable. */
gboolean spf_sync_folder(const char *folder, GError **error);

/* Whether two paths name one file, which need not exist. */
gboolean spf_is_same_file(const char *a, const char *b);
/* Whether writing `output` changes the file at `path`: under its name, if `by_name`, or under a
 * temporary one. */
gboolean spf_overwrites(const char *output, const char *path, gboolean by_name);

/* The permissions of a regular file, or -1. */
int spf_mode_of(const char *path);
/* The file of this name in the folder of `path`. An absolute name stays as it is. */
char *spf_path_beside(const char *path, const char *name);
/* The path from the root. Links are followed in its folder, if that exists, but not at its end. */
char *spf_absolute_path(const char *path);
/* Gives a synced file a second name, in place of any file there; or else makes a synced copy. With
 * `from` as NULL, it makes an empty file. */
gboolean spf_link_or_copy(const char *from, const char *to, GError **error);
