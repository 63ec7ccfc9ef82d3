/* Reads CSV and TSV files, through libcsv. The header is the first row with a required column, and
 * tells whether commas, semicolons or tabs part the cells. Its names are taken in lower case,
 * with '_' for a space. */
#pragma once

#include "gst/formats/node.h"

typedef struct {
    const char *const *required; /* the header has one of these names */
    gboolean is_unquoted;        /* '"' is an ordinary character, unless the header has one */
} SpfDialect;

gboolean spf_is_header(const char *line, const SpfDialect *dialect);
/* Gives each row that is not empty as an object of its cells, until `take` fails. */
gboolean spf_read_delimited(const char *path, const SpfDialect *dialect, SpfRowFunc take,
                            gpointer data, GError **error);
