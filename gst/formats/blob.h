/* A blob is where some bytes are: in a file, in memory, or in a command's output. */
#pragma once

#include "gst/system/command.h"

typedef enum {
    SPF_BLOB_FILE,
    SPF_BLOB_COMMAND,
    SPF_BLOB_MEMORY,
} SpfBlobKind;

/* It owns nothing. */
typedef struct {
    const char *name;   /* as its list spells it, for messages */
    const char *source; /* the path, the command without its '|', or the bytes */
    gint64 offset;
    gint64 size; /* or -1 for all that follows the offset */
    SpfBlobKind kind;
    guint range; /* where "[rows,columns]" begins in the name, or 0 */
} SpfBlob;

/* A whole file, whatever its name looks like. */
SpfBlob spf_blob_of_file(const char *path);
SpfBlob spf_blob_of_memory(const char *name, const void *bytes, gsize size);
/* Takes an scp location apart: a path, path:offset or "command |", with any [range]. The blob
 * points into `location`, and into `strings` where it needs a part of it. */
SpfBlob spf_blob_parse(const char *location, GStringChunk *strings);

/* What stands between the square brackets, or NULL. Release it with g_free(). */
char *spf_blob_get_range(const SpfBlob *blob);

/* Returns a descriptor in which a file's or a command's blob lies from its offset to `end`, or -1.
 * If `end` is -1, it is a pipe or a device. */
int spf_blob_open(const SpfBlob *blob, const SpfAccess *access, gint64 *end, GError **error);
