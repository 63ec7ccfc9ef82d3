/* Features as a picture: time to the right, columns upwards, and values as colours. */
#pragma once

#include "gst/elements/canvas.h"
#include "gst/elements/scales.h"

typedef struct {
    const float *values; /* a ring of `capacity` rows */
    const double *times; /* of each of those, in seconds */
    int dim;
    gint64 capacity;
    gint64 first, count; /* the rows that span the picture; those before row 0 are blank */
    double row_seconds;
    const SpfColumns *columns;
    const SpfScales *scales;
} SpfHeatMap;

/* The box must lie within the canvas. */
void spf_heat_map_draw(const SpfHeatMap *map, const SpfCanvas *canvas, SpfBox box);
