/* Reads a text file in blocks of whole lines, so that a list need not fit into memory. The file may
 * be compressed with gzip, and may be a pipe. */
#pragma once

#include "gst/formats/lines.h"

typedef struct SpfLineStream SpfLineStream;

SpfLineStream *spf_line_stream_open(const char *path, GError **error);
void spf_line_stream_free(SpfLineStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfLineStream, spf_line_stream_free)

/* Gives the next block, whose lines are numbered as in the file. At the end it succeeds, and sets
 * `block` to NULL. */
gboolean spf_line_stream_next(SpfLineStream *stream, SpfLines **block, GError **error);

/* Calls `take` with every line that is not blank, until it fails. */
typedef gboolean (*SpfLineFunc)(gpointer data, const SpfLines *lines, char *line, GError **error);
gboolean spf_read_each_line(const char *path, SpfLineFunc take, gpointer data, GError **error);
