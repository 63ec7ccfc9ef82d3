#include "gst/elements/heatmap.h"

/* Pixel `pixel` of `pixels` lies over the cells from `first` to before `end`, of `cells`. Lengths
 * count in parts, of which a cell has `pixels` and a pixel has `cells`, so that they are exact. */
typedef struct {
    gint64 first, end, from, to, cell_size;
} Cover;

static Cover cover(gint64 pixel, gint64 pixels, gint64 cells)
{
    const gint64 from = pixel * cells, to = from + cells;
    return (Cover){from / pixels, (to + pixels - 1) / pixels, from, to, pixels};
}

static double share_of(const Cover *cover, gint64 cell)
{
    return (double)(MIN(cover->to, (cell + 1) * cover->cell_size) -
                    MAX(cover->from, cell * cover->cell_size)) /
           (double)(cover->to - cover->from);
}

/* A column's value v lies at (v - low) gain on its scale. */
typedef struct {
    double low, gain;
} Slope;

static Slope *find_slopes(const SpfHeatMap *map)
{
    Slope *slopes = g_new(Slope, map->dim);
    for (int c = 0; c < map->dim; c++) {
        const SpfScale *scale = spf_scales_of_column(map->scales, c);
        slopes[c] = (Slope){.low = scale->low, .gain = 1 / (scale->high - scale->low)};
    }
    return slopes;
}

/* Where each column lies on the scale, from 0 to 1, as a mean over the rows under one pixel. */
static void find_levels(const SpfHeatMap *map, const Slope *slopes, const Cover *rows,
                        double *levels)
{
    memset(levels, 0, map->dim * sizeof(double));
    for (gint64 i = MAX(rows->first, -map->first); i < rows->end; i++) {
        const float *row = map->values + (map->first + i) % map->capacity * map->dim;
        const double share = share_of(rows, i);
        for (int c = 0; c < map->dim; c++) {
            const double level = (row[c] - slopes[c].low) * slopes[c].gain;
            levels[c] += level > 0 ? share * MIN(level, 1) : 0; /* NaN is as dark as can be */
        }
    }
}

/* A pixel is the mean of the area that it covers. So no value is passed over in a small picture,
 * and cells do not flicker between two widths as they scroll across a large one. */
void spf_heat_map_draw(const SpfHeatMap *map, const SpfCanvas *canvas, SpfBox box)
{
    const int width = box.width, height = box.height;
    guint32 *corner = canvas->pixels + (gsize)box.y * canvas->width + box.x;
    guint32 palette[SPF_COLOURS];
    spf_canvas_get_palette(canvas, palette);

    g_autofree Slope *slopes = find_slopes(map);
    g_autofree double *levels = g_new(double, map->dim);
    g_autofree Cover *columns = g_new(Cover, height);
    for (int y = 0; y < height; y++)
        columns[y] = cover(height - 1 - y, height, map->dim);

    for (int x = 0; x < width; x++) {
        const Cover rows = cover(x, width, map->count);
        find_levels(map, slopes, &rows, levels);
        for (gint64 y = 0; y < height; y++) {
            const Cover *under = &columns[y];
            double level = levels[under->first];
            for (gint64 c = under->first + 1; c < under->end; c++)
                level += share_of(under, c) * (levels[c] - levels[under->first]);
            corner[y * canvas->width + x] = palette[(int)(level * (SPF_COLOURS - 1) + 0.5)];
        }
    }
}
