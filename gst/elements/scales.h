/* Which values get which colours. Columns that measure the same thing share a scale. */
#pragma once

#include "gst/engine/columns.h"

typedef struct {
    SpfColumn what;   /* its first column */
    GArray *columns;  /* int, rising */
    double low, high; /* the values at its ends; high < low until they are found */
    gboolean is_fixed;
} SpfScale;

typedef struct {
    GArray *all; /* SpfScale, by their first columns */
    guint main;  /* the one of the features themselves */
    guint *by_column;
} SpfScales;

/* With one scale for all columns, unless they are to be kept `apart`. If `low` is less than `high`,
 * those are the ends of the main one. */
SpfScales *spf_scales_new(const SpfColumns *columns, gboolean apart, double low, double high);
void spf_scales_free(SpfScales *scales);
const SpfScale *spf_scales_of_column(const SpfScales *scales, int column);

/* Widens the scales to hold all but the extremes of some rows. If they are `settled`, that is done
 * only for values far outside, so that a colour keeps its meaning. */
void spf_scales_widen(SpfScales *scales, const float *values, gint64 rows, int dim,
                      gboolean settled);
