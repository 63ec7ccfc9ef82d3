/* A file that only appears under its name when it is complete. It is written as NAME.partial, which
 * is locked against other jobs, and then synced and handed to a commit. Devices, FIFOs and "-" are
 * written in place. */
#pragma once

#include "gst/system/commit.h"

/* Is asked again and again while a pipe takes nothing. FALSE gives the write up, with the error
 * SPF_ERROR_STOPPED. Without a function, a write waits for ever. */
typedef struct {
    gboolean (*keep_waiting)(gpointer owner);
    gpointer owner;
} SpfPatience;

typedef struct {
    char *path;    /* past any symbolic links */
    char *partial; /* NULL if it is written in place */
    gboolean seekable;
    gint64 size; /* with what is still buffered */

    /*< private >*/
    int fd; /* -1 for a FIFO that has no reader yet */
    SpfPatience patience;
    GString *buffer;
    gint64 written_back;
    gboolean is_foreign; /* the partial file was there before, and has not been changed */
} SpfOutput;

/* Makes its folder, and completes any interrupted commit. What a partial file holds from an earlier
 * run stays until it is truncated. */
SpfOutput *spf_output_open(const char *location, SpfPatience patience, GError **error);
/* The same for a regular file. A link of that name is replaced, and not what it points to. */
SpfOutput *spf_output_open_name(const char *path, GError **error);
/* Removes the partial file, unless it is to be kept or has not been touched. */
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

/* Syncs the output and gives it to the commit, even on error. */
gboolean spf_output_stage(SpfOutput *output, SpfOutputRole role, SpfCommit *commit, GError **error);
/* Makes these bytes all that it holds, and stages it. The output is taken, even on error. */
gboolean spf_output_stage_bytes(SpfOutput *output, const void *data, gsize size, SpfOutputRole role,
                                SpfCommit *commit, GError **error);
/* Has the commit remove a file or a link, if there is one. */
gboolean spf_stage_removal(const char *path, SpfCommit *commit, GError **error);
