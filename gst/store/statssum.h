/* Adding up CMVN statistics. */
#pragma once

#include "gst/system/error.h"

/* A sum of statistics that does not depend on the order in which they are added. */
typedef struct SpfStatsSum SpfStatsSum;

SpfStatsSum *spf_stats_sum_new(void);
void spf_stats_sum_free(SpfStatsSum *sum);
/* Fails if the width differs from that of the statistics so far. */
gboolean spf_stats_sum_add(SpfStatsSum *sum, int dim, const double *stats, GError **error);
/* double[2][dim + 1], valid until the next call; or NULL if nothing was added. */
const double *spf_stats_sum_get(SpfStatsSum *sum, int *dim);
