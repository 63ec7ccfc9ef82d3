/* Writing CMVN statistics as Kaldi does. */
#pragma once

#include "gst/system/output.h"

/* A file of statistics as Kaldi's double matrices, in the byte order of their keys, so that it does
 * not depend on the order of the list. It has its name once it is finished. */
typedef struct SpfStatsWriter SpfStatsWriter;

SpfStatsWriter *spf_stats_writer_new(const char *location, GError **error);
void spf_stats_writer_free(SpfStatsWriter *writer);
/* `key` is NULL for a file of one matrix. */
gboolean spf_stats_writer_add(SpfStatsWriter *writer, const char *key, int dim, const double *stats,
                              GError **error);
gboolean spf_stats_writer_finish(SpfStatsWriter *writer, GError **error);
