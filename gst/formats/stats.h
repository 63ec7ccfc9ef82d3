/* Files of CMVN statistics: one Kaldi matrix, an archive or scp of them, WeNet's JSON or FunASR's
 * am.mvn. */
#pragma once

#include "gst/system/error.h"

/* Each matrix is double[2][dim + 1]. */
typedef struct {
    int dim;
    gboolean has_squares; /* otherwise the second row is zeros */
    gboolean is_mvn;      /* it states a scale for each column, and not a variance */
    double *global;       /* if the file is one matrix */
    GHashTable *by_key;   /* otherwise */
    char *digest;         /* changes with the keys and the values */
    char *path;           /* of the file that holds the first matrix */
} SpfStatsFile;

SpfStatsFile *spf_stats_file_read(const char *location, GError **error);
void spf_stats_file_free(SpfStatsFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfStatsFile, spf_stats_file_free)
