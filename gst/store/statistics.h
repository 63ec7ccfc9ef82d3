/* Writing CMVN statistics as Kaldi does. */
#pragma once

#include "gst/store/table.h"

/* A file of statistics as Kaldi's double matrices, in the byte order of their keys, so that it does
 * not depend on the order of the list. It is binary, unless a write specifier says otherwise. */
typedef struct SpfStatsWriter SpfStatsWriter;

SpfStatsWriter *spf_stats_writer_new(const char *location, SpfPatience patience, GError **error);
void spf_stats_writer_free(SpfStatsWriter *writer);
/* `key` is NULL for a file of one matrix. */
gboolean spf_stats_writer_add(SpfStatsWriter *writer, const char *key, int dim, const double *stats,
                              GError **error);
/* Completes the file and hands it to the commit. `front_end` is its description, or NULL. */
gboolean spf_stats_writer_stage(SpfStatsWriter *writer, const char *front_end,
                                SpfEmptiness emptiness, SpfCommit *commit, GError **error);
