#include "gst/elements/scales.h"

#include <math.h>
#include <stdlib.h>

#define RANGE_SAMPLES 4096
#define GOLDEN_SECTION 0.6180339887498949

static SpfScale *scale_at(const SpfScales *self, guint index)
{
    return &g_array_index(self->all, SpfScale, index);
}

static guint find_or_add(SpfScales *self, SpfColumn what)
{
    for (guint i = self->all->len; i-- > 0;) {
        const SpfColumn *other = &scale_at(self, i)->what;
        if (other->kind == what.kind && other->number == what.number && other->order == what.order)
            return i;
    }
    const SpfScale scale = {.what = what,
                            .columns = g_array_new(FALSE, FALSE, sizeof(int)),
                            .low = INFINITY,
                            .high = -INFINITY};
    if (what.kind == SPF_COLUMN_VALUE && !what.order)
        self->main = self->all->len;
    g_array_append_val(self->all, scale);
    return self->all->len - 1;
}

SpfScales *spf_scales_new(const SpfColumns *columns, gboolean apart, double low, double high)
{
    SpfScales *self = g_new0(SpfScales, 1);
    self->all = g_array_new(FALSE, FALSE, sizeof(SpfScale));
    self->by_column = g_new(guint, columns->len);
    for (int c = 0; c < (int)columns->len; c++) {
        self->by_column[c] =
            find_or_add(self, apart ? g_array_index(columns, SpfColumn, c) : (SpfColumn){0});
        g_array_append_val(scale_at(self, self->by_column[c])->columns, c);
    }
    if (low < high) {
        SpfScale *main = scale_at(self, self->main);
        main->low = low;
        main->high = high;
        main->is_fixed = TRUE;
    }
    return self;
}

void spf_scales_free(SpfScales *self)
{
    for (guint i = 0; i < self->all->len; i++)
        g_array_unref(scale_at(self, i)->columns);
    g_array_unref(self->all);
    g_free(self->by_column);
    g_free(self);
}

const SpfScale *spf_scales_of_column(const SpfScales *self, int column)
{
    return scale_at(self, self->by_column[column]);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Digital silence gives rows at the logarithm's floor, far below any sound. */
static gboolean is_flat(const SpfScales *self, const float *row)
{
    const GArray *columns = scale_at(self, self->main)->columns;
    for (guint i = 1; i < columns->len; i++)
        if (row[g_array_index(columns, int, i)] != row[g_array_index(columns, int, 0)])
            return FALSE;
    return columns->len > 1;
}

/* Fills `sorted` with finite values from the rows that are not flat, and returns their number. */
static gsize take_samples(const SpfScales *self, const SpfScale *scale, const float *values,
                          gint64 rows, int dim, float sorted[RANGE_SAMPLES])
{
    const gint64 width = scale->columns->len;
    const gint64 count = rows * width, samples = MIN(count, RANGE_SAMPLES);
    gsize kept = 0;
    for (gint64 i = 0; i < samples; i++) {
        /* Equal steps could meet the same few columns again and again. */
        const float *row = values + i * rows / samples * dim;
        const gint64 step =
            samples == count ? i : (gint64)((double)i * GOLDEN_SECTION * (double)width);
        const float value = row[g_array_index(scale->columns, int, step % width)];
        if (isfinite(value) && !is_flat(self, row))
            sorted[kept++] = value;
    }
    qsort(sorted, kept, sizeof(float), compare_floats);
    return kept;
}

/* The range leaves out the lowest 2% and the highest 0.2%. That of a derivative leaves out 1% at
 * each end and has 0 in its middle, so that a rise and a fall look equally strong. */
static void widen(SpfScale *scale, const float *sorted, gsize count, gboolean settled)
{
    double low = sorted[count / 50],
           high = MAX(sorted[count * 499 / 500], low + 1e-3 * (1 + fabs(low)));
    if (scale->what.order) {
        high = MAX(MAX(-sorted[count / 100], sorted[count * 99 / 100]), 1e-6);
        low = -high;
    }
    const double slack = settled ? MAX((scale->high - scale->low) / 4, 0) : 0;
    if (low < scale->low - slack)
        scale->low = low;
    if (high > scale->high + slack)
        scale->high = high;
}

void spf_scales_widen(SpfScales *self, const float *values, gint64 rows, int dim, gboolean settled)
{
    float sorted[RANGE_SAMPLES];
    for (guint i = 0; i < self->all->len; i++) {
        SpfScale *scale = scale_at(self, i);
        const gsize count =
            scale->is_fixed ? 0 : take_samples(self, scale, values, rows, dim, sorted);
        if (count)
            widen(scale, sorted, count, settled);
    }
}
