/* Kaldi's compressed matrices, byte for byte. */
#pragma once

#include "gst/formats/compressed.h"
#include "gst/system/error.h"

/* The bytes that follow the header. */
gint64 spf_compressed_size(SpfCompressedType type, const SpfCompressedHeader *header);
void spf_decompress(SpfCompressedType type, const SpfCompressedHeader *header, const guint8 *data,
                    float *values);

/* The whole binary object for a matrix that is not empty. `method` is Kaldi's compression-method,
 * from 1 to 7. Fails on values that are not finite. */
GBytes *spf_compress(const float *values, int rows, int columns, int method, GError **error);

/* Where spf_compress_long() gets the values, and where it puts the object. */
typedef struct {
    /* Any bytes of the matrix, which is floats by rows. Each is asked for up to four times. */
    gboolean (*read)(gpointer owner, gint64 offset, void *data, gsize size, GError **error);
    /* The object's next bytes. */
    gboolean (*write)(gpointer owner, const void *data, gsize size, GError **error);
    gpointer owner;
} SpfCompressIo;

/* Gives the bytes of spf_compress(), in memory that does not depend on the number of rows. It may
 * use a temporary file. Values that are not finite are found before anything is written. */
gboolean spf_compress_long(const SpfCompressIo *io, int rows, int columns, int method,
                           GError **error);
