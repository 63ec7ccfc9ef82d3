/* A heat map with axes and a colour key. Each of those is left out where it has no room. */
#pragma once

#include "gst/elements/heatmap.h"

typedef enum {
    SPF_AXES_NONE,
    SPF_AXES_COLUMN,
    SPF_AXES_FREQUENCY,
} SpfAxes;

/* Fills the whole canvas. */
void spf_chart_draw(const SpfHeatMap *map, SpfAxes axes, gboolean has_key, const SpfCanvas *canvas);
