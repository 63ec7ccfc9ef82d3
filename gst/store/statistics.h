/* Adding up CMVN statistics, and writing them as Kaldi does. */
#pragma once

#include "gst/system/output.h"

/* A sum of statistics that does not depend on the order in which they are added. */
typedef struct SpfStatsSum SpfStatsSum;

SpfStatsSum *spf_stats_sum_new(void);
void spf_stats_sum_free(SpfStatsSum *sum);
/* Fails if the width differs from that of the statistics so far. */
gboolean spf_stats_sum_add(SpfStatsSum *sum, int dim, const double *stats, GError **error);
/* double[2][dim + 1], valid until the next call; or NULL if nothing was added. */
const double *spf_stats_sum_get(SpfStatsSum *sum, int *dim);

/* A file of statistics as Kaldi's double matrices, in the byte order of their keys, so that it does
 * not depend on the order of the list. It has its name once it is finished. */
typedef struct SpfStatsWriter SpfStatsWriter;

SpfStatsWriter *spf_stats_writer_new(const char *location, GError **error);
void spf_stats_writer_free(SpfStatsWriter *writer);
/* `key` is NULL for a file of one matrix. */
gboolean spf_stats_writer_add(SpfStatsWriter *writer, const char *key, int dim, const double *stats,
                              GError **error);
gboolean spf_stats_writer_finish(SpfStatsWriter *writer, GError **error);
