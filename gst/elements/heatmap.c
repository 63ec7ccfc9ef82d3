#include "gst/elements/heatmap.h"

#include <math.h>
#include <stdlib.h>

#define COLOURS 256
#define RANGE_SAMPLES 4096
#define GOLDEN_SECTION 0.6180339887498949

static guint32 srgb_byte(double linear)
{
    linear = CLAMP(linear, 0, 1);
    return (guint32)lround(
        255 * (linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* A path through the Oklab colour space, from dark violet over red to pale yellow. Its lightness
 * rises evenly, so equal steps in value look equal, in grey too. */
static gpointer make_palette(gpointer unused)
{
    static guint32 palette[COLOURS];
    for (int i = 0; i < COLOURS; i++) {
        const double t = i / (COLOURS - 1.0), lightness = 0.14 + 0.82 * t;
        const double chroma = 0.04 + 0.05 * t + 0.105 * sin(G_PI * t),
                     hue = (275 + 190 * t) * G_PI / 180;
        const double a = chroma * cos(hue), b = chroma * sin(hue);
        const double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
        const double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
        const double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
        palette[i] = 0xff000000 |
                     srgb_byte(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s) << 16 |
                     srgb_byte(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s) << 8 |
                     srgb_byte(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s);
    }
    return palette;
}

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

/* Where each column lies on the scale, from 0 to 1, as a mean over the rows under one pixel. */
static void find_levels(const SpfHeatMap *map, const Cover *rows, double *levels)
{
    const double scale = 1 / (map->high - map->low);
    memset(levels, 0, map->dim * sizeof(double));
    for (gint64 i = MAX(rows->first, -map->first); i < rows->end; i++) {
        const float *row = map->values + (map->first + i) % map->capacity * map->dim;
        const double share = share_of(rows, i);
        for (int c = 0; c < map->dim; c++) {
            const double level = (row[c] - map->low) * scale;
            levels[c] += level > 0 ? share * MIN(level, 1) : 0; /* NaN is as dark as can be */
        }
    }
}

/* A pixel is the mean of the area that it covers. So no value is passed over in a small picture,
 * and cells do not flicker between two widths as they scroll across a large one. */
void spf_heat_map_draw(const SpfHeatMap *map, gboolean red_first, guint32 *pixels, int width,
                       int height)
{
    static GOnce once = G_ONCE_INIT;
    guint32 palette[COLOURS];
    memcpy(palette, g_once(&once, make_palette, NULL), sizeof(palette));
    for (int i = 0; red_first && i < COLOURS; i++)
        palette[i] = GUINT32_SWAP_LE_BE(palette[i]) >> 8 | 0xff000000;

    g_autofree double *levels = g_new(double, map->dim);
    g_autofree Cover *columns = g_new(Cover, height);
    for (int y = 0; y < height; y++)
        columns[y] = cover(height - 1 - y, height, map->dim);

    for (int x = 0; x < width; x++) {
        const Cover rows = cover(x, width, map->count);
        find_levels(map, &rows, levels);
        for (gint64 y = 0; y < height; y++) {
            const Cover *under = &columns[y];
            double level = levels[under->first];
            for (gint64 c = under->first + 1; c < under->end; c++)
                level += share_of(under, c) * (levels[c] - levels[under->first]);
            pixels[y * width + x] = palette[(int)(level * (COLOURS - 1) + 0.5)];
        }
    }
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Digital silence gives rows at the logarithm's floor, far below any sound. */
static gboolean is_flat(const float *row, int dim)
{
    return dim > 1 && memcmp(row, row + 1, (dim - 1) * sizeof(float)) == 0;
}

gboolean spf_heat_map_range(const float *values, gint64 rows, int dim, double *low, double *high)
{
    const gint64 count = rows * dim, samples = MIN(count, RANGE_SAMPLES);
    g_autofree float *sorted = g_new(float, samples);
    gsize kept = 0;
    for (gint64 i = 0; i < samples; i++) {
        /* Equal steps could meet the same few columns again and again. */
        const gint64 row = i * rows / samples;
        const gint64 column =
            samples == count ? i % dim : (gint64)((double)i * GOLDEN_SECTION * dim) % dim;
        if (isfinite(values[row * dim + column]) && !is_flat(values + row * dim, dim))
            sorted[kept++] = values[row * dim + column];
    }
    if (!kept)
        return FALSE;
    qsort(sorted, kept, sizeof(float), compare_floats);
    *low = sorted[kept / 50];
    *high = MAX(sorted[kept * 499 / 500], *low + 1e-3 * (1 + fabs(*low)));
    return TRUE;
}
