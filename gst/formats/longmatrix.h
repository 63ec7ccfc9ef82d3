/* A matrix that is too long to hold whole. Its values stay in a file as Kaldi stores them, and any
 * rows can be read from there. */
#pragma once

#include "gst/formats/compress.h"

typedef struct {
    int fd;        /* its own */
    gint64 offset; /* of the values, after any header */

    /* As it is stored. */
    gint64 rows;
    int columns;
    gsize value_size; /* of floats or doubles; 0 if it is compressed */
    SpfCompressedType compression;
    SpfCompressedHeader header;

    /* The part that is wanted, which an scp file's range narrows. */
    gint64 first_row;
    int first_column, width;
} SpfLongMatrix;

void spf_long_matrix_free(SpfLongMatrix *matrix);

/* Reads `count` rows of the wanted part, from its row `first` on. */
gboolean spf_long_matrix_read(const SpfLongMatrix *matrix, gint64 first, gint64 count,
                              float *values, GError **error);
