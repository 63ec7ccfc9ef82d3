/* A file that only appears under its name when it is complete. It is written as NAME.partial, which
 * is locked against other jobs, and then synced and renamed. Devices, FIFOs and "-" are written in
 * place. */
#pragma once

#include "gst/system/error.h"

#define SPF_PARTIAL_SUFFIX ".partial"

typedef struct {
    char *path;    /* past any symbolic links */
    char *partial; /* NULL if it is written in place */
    gboolean seekable;
    gint64 size; /* with what is still buffered */

    /*< private >*/
    int fd;
    GString *buffer;
    gint64 written_back;
    gboolean committed;
} SpfOutput;

/* What a partial file holds from an earlier run stays until it is truncated. */
SpfOutput *spf_output_open(const char *location, GError **error);
/* Removes the partial file, unless it was committed or is to be kept. */
void spf_output_close(SpfOutput *output, gboolean keep_partial);

gboolean spf_is_standard_output(const char *location);
/* The path that a location would be renamed to, or NULL if it would be written in place. */
char *spf_output_resolve(const char *location);

gboolean spf_output_write(SpfOutput *output, const void *data, gsize size, GError **error);
gboolean spf_output_printf(SpfOutput *output, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
gboolean spf_output_flush(SpfOutput *output, GError **error);
gboolean spf_output_sync(SpfOutput *output, GError **error);
/* For a seekable output. Neither moves the end forward. */
gboolean spf_output_patch(SpfOutput *output, gint64 offset, const void *data, gsize size,
                          GError **error);
gboolean spf_output_truncate(SpfOutput *output, gint64 size, GError **error);

/* Removes what an earlier run left under the final name. */
gboolean spf_output_remove_old(SpfOutput *output, GError **error);
/* Renames a synced output. */
gboolean spf_output_commit(SpfOutput *output, GError **error);

/* Opens or creates a file and locks it. Fails if another job holds it. Returns -1 on error. */
int spf_open_locked(const char *path, GError **error);
/* Renames, and makes the new name durable. */
gboolean spf_rename(const char *from, const char *to, GError **error);
