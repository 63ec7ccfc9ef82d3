/* Features as a picture: time to the right, columns upwards, and values as colours. */
#pragma once

#include <glib.h>

typedef struct {
    const float *values; /* a ring of `capacity` rows */
    int dim;
    gint64 capacity;
    gint64 first, count; /* the rows that span the picture; those before row 0 are blank */
    double low, high;    /* the values at the ends of the colour scale */
} SpfHeatMap;

/* Fills width times height pixels, as the bytes B, G, R and 255, or R, G, B and 255. */
void spf_heat_map_draw(const SpfHeatMap *map, gboolean red_first, guint32 *pixels, int width,
                       int height);

/* The range that leaves out the lowest 2% and the highest 0.2% of some rows' values. Rows of one
 * value throughout do not count. FALSE, with nothing set, if that leaves no finite value. */
gboolean spf_heat_map_range(const float *values, gint64 rows, int dim, double *low, double *high);
