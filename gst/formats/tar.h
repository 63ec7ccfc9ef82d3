/* The index of a tar, made through libarchive and kept in the cache. A member is then a range of
 * the file, and its name is only ever data. */
#pragma once

#include "gst/system/error.h"

typedef struct {
    const char *name; /* without a leading "./" */
    gint64 offset;    /* -1 for a symbolic link or a sparse file, which cannot be read in place */
    gint64 size;
    const char *text; /* its bytes, if they are few and hold no NUL; else NULL */
} SpfMember;

typedef struct {
    GArray *members; /* SpfMember, without folders and devices */
    char *damage;    /* why there may be more members than these, or NULL */

    /*< private >*/
    GBytes *index;
} SpfTar;

/* A tar that cannot be read in place, such as a compressed one, gives SPF_ERROR_SETTINGS. */
SpfTar *spf_tar_open(const char *path, GError **error);
void spf_tar_free(SpfTar *tar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfTar, spf_tar_free)

/* Whether the name ends as that of a tar does, compressed or not. */
gboolean spf_is_tar_name(const char *name);
