/* Adding up CMVN statistics. */
#pragma once

#include "gst/system/error.h"

/* Where sums are kept. Beyond a limit of memory, those that were used longest ago wait in a
 * temporary file. It must outlive its sums. */
typedef struct SpfStatsPool SpfStatsPool;

SpfStatsPool *spf_stats_pool_new(gint64 max_memory);
void spf_stats_pool_free(SpfStatsPool *pool);

/* A sum of statistics that does not depend on the order in which they are added. */
typedef struct SpfStatsSum SpfStatsSum;

SpfStatsSum *spf_stats_sum_new(SpfStatsPool *pool);
void spf_stats_sum_free(SpfStatsSum *sum);
/* Fails if the width differs from that of the statistics so far. */
gboolean spf_stats_sum_add(SpfStatsSum *sum, int dim, const double *stats, GError **error);
/* Sets `stats` to double[2][dim + 1], valid until the next call for any sum of the pool; or to NULL
 * if nothing was added. */
gboolean spf_stats_sum_get(SpfStatsSum *sum, const double **stats, int *dim, GError **error);
