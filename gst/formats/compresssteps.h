/* The steps of compressing a matrix, which compress.c and compresslong.c share. */
#pragma once

#include "gst/formats/compressed.h"

#define KNOTS 4 /* the quantiles of a column in SPF_CM */
#define TILE 16 /* columns that are worked on together, one in each vector lane */

/* floor(position + 0.499) as double precision gives it, without leaving single. */
static inline int round_code(float position)
{
    const int whole = (int)position;
    return whole + (position - (float)whole > 0.501f);
}

/* The range is that of the data, so nothing needs clamping. */
static inline int code_in_range(float value, float min, float range)
{
    return round_code((value - min) / range * 65535);
}

/* The extremes so far, in each lane. Which lane sees a value decides between 0 and -0. */
typedef struct {
    float first;
    float low[TILE], high[TILE], poison[TILE];
} Extremes;

/* All that comes before the compressed values. */
typedef struct {
    SpfCompressedType type;
    SpfCompressedHeader header;
    guint8 bytes[sizeof("\0BCM2 ") + sizeof(SpfCompressedHeader)];
    gsize size;
} Head;

Extremes spf_extremes_begin(float first);
/* `count` is a multiple of TILE, unless these are the last values. */
void spf_extremes_extend(Extremes *restrict extremes, const float *restrict values, gsize count);
gboolean spf_compressed_head_make(const Extremes *extremes, int rows, int columns, int method,
                                  Head *head, GError **error);
/* Which of a column's sorted values a knot is. With few rows, some knots lie past the end. */
int spf_rank_of_knot(int knot, int rows);
/* Turns the codes of those ranks into quantiles, each of which is above the one before. */
void spf_separate_quantiles(guint16 quantiles[KNOTS], int rows);
/* `known` has the quantiles of each column, or is NULL if they are to be found. */
gboolean spf_compress_columns(const SpfCompressedHeader *header, const float *values,
                              const guint16 *known, guint8 *data, GError **error);
void spf_compress_uniformly(SpfCompressedType type, const SpfCompressedHeader *header,
                            const float *restrict values, guint8 *restrict data);
